"""A scikit-learn pipeline, for `textattack attack --model-from-file`."""

from pathlib import Path

import pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tfattack_textattack import FunctionClassifier

rows = pandas.read_csv(Path(__file__).parents[1] / "sample.csv")
estimator = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(rows.text, rows.label)

model = FunctionClassifier(estimator)
