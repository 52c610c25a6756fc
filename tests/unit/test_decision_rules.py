"""The victim's own decision rule decides success: estimators, thresholds and targets."""

import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from textattack.attack_results import SuccessfulAttackResult

from tests.support.fakes import TableOracle
from tests.support.recipes import MODEL_FREE_OPTIONS, parametrize_recipes
from tests.support.runs import list_records, predict_by_keyword, run_model_free, write_rows
from tests.support.samples import LABELS, SAMPLE_ROWS
from tfattack_textattack import (
    ClassificationTask,
    FunctionClassifier,
    SetupError,
    TFAttackLi2024,
    run_attack,
)
from tfattack_textattack.evaluation.metrics import compute_metrics

TEXTS = [text for text, _ in SAMPLE_ROWS]
NAMES = [LABELS[label] for _, label in SAMPLE_ROWS]
SPAM_TEXT = "claim the free cash prize today from our little office in the middle of this old town"
SPAM_ORACLE = TableOracle(dict.fromkeys(["free", "cash", "prize"], 1))


def fit_estimator(classifier):
    return make_pipeline(TfidfVectorizer(), classifier).fit(TEXTS, NAMES)


def score_spam(texts):
    """Return 0.05, plus 0.25 for each of three words."""
    return [0.05 + 0.25 * len({"free", "cash", "prize"} & set(text.split())) for text in texts]


@pytest.mark.parametrize("classifier", [LogisticRegression(C=100), LinearSVC()])
@pytest.mark.parametrize("labels", [None, LABELS[::-1]])
def test_estimator_outputs_follow_predict_in_any_label_order(classifier, labels):
    estimator = fit_estimator(classifier)
    victim = FunctionClassifier(estimator, labels)
    assert [victim.labels[i] for i in victim(TEXTS).argmax(1)] == list(estimator.predict(TEXTS))
    predictions = victim.predict(TEXTS)
    assert all(p.scores[p.output] > 0.5 for p in predictions)


@pytest.mark.parametrize("recipe", ["tf-attack", "deepwordbug"])
def test_run_follows_predict_of_thresholded_estimator(tmp_path, recipe):
    estimator = fit_estimator(FixedThresholdClassifier(LogisticRegression(), threshold=0.45))
    data = write_rows(tmp_path / "a.csv", list(zip(TEXTS, NAMES, strict=True))[:14])
    options = (
        MODEL_FREE_OPTIONS | {"patience": 100} if recipe == "tf-attack" else {"similarity": None}
    )
    run = run_attack(estimator, data, tmp_path / "run", recipe=recipe, judge=False, **options)
    records = list_records(run)
    assert [record.prediction for record in records] == list(estimator.predict(TEXTS[:14]))
    successes = [record for record in records if record.adversarial]
    assert [r.new_prediction for r in successes] == list(
        estimator.predict([r.adversarial for r in successes])
    )
    assert all(record.new_prediction != record.label for record in successes)
    # Under the argmax, these would be failures.
    assert any(record.new_confidence > 0.5 for record in successes)
    for record in successes:
        probability = estimator.predict_proba([record.adversarial])[0, LABELS.index(record.label)]
        assert record.new_confidence == pytest.approx(probability, abs=1e-4)


@parametrize_recipes
def test_threshold_decides_under_any_recipe(build):
    attack = pickle.loads(
        pickle.dumps(build(FunctionClassifier(score_spam, "ham,spam", threshold=0.15)))
    )
    result = attack.attack("free cash for the people", 1)
    assert isinstance(result, SuccessfulAttackResult)
    assert score_spam([result.perturbed_text()]) == [0.05]


def test_threshold_option_does_not_change_the_given_victim():
    victim = FunctionClassifier(score_spam, "ham,spam")
    attack = TFAttackLi2024.build(victim, threshold=0.15, **MODEL_FREE_OPTIONS)
    result = attack.attack("free entry for all the people here", "spam")
    assert result.goal_function_result_str() == "Spam (30%) --> Ham (95%)"
    assert victim.predict(["free"])[0].output == 0


def test_stock_goal_gets_scores_in_the_order_of_the_probabilities():
    probabilities = np.linspace(0.01, 0.99, 50)
    rows = FunctionClassifier(lambda _: probabilities, LABELS, threshold=0.15)(["a"] * 50)
    assert rows.argmax(1).tolist() == (probabilities >= 0.15).tolist()
    assert (rows[:, 1].diff() > 0).all()


def test_threshold_needs_two_classes():
    with pytest.raises(SetupError, match=r"threshold=0\.3 needs a binary.*3 classes"):
        TFAttackLi2024.build(FunctionClassifier(list, "a,b,c"), threshold=0.3)


@pytest.mark.parametrize("target", [0, "0", "Negative"])
def test_rows_in_target_class_count_as_correct(tmp_path, target):
    rows = [
        (f"a {word} story {i}", int(word == "warm")) for word in ("cold", "warm") for i in range(6)
    ]
    data = write_rows(tmp_path / "a.csv", rows)
    run = run_model_free(predict_by_keyword, data, tmp_path / "run", labels=LABELS, target=target)
    metrics = compute_metrics(list_records(run))
    assert (metrics.clean_accuracy, metrics.accuracy_under_attack) == ((12, 12), (6, 12))
    assert metrics.success == (6, 6)


def test_targeted_attack_skips_misclassified_rows(tmp_path):
    data = write_rows(tmp_path / "a.csv", [("some text", "a")])
    run = run_model_free(
        lambda ts: ["b"] * len(ts), data, tmp_path / "run", labels="a,b,c", target="c"
    )
    assert [(r.status, r.correct) for r in run.records()] == [("skipped", False)]


def test_custom_task_defines_correctness(tmp_path):
    class StarRating(ClassificationTask):
        def is_correct(self, output, truth):
            return abs(output - truth) <= 1

    def count_stars(texts):
        return [len({"free", "cash", "prize"} & set(text.split())) for text in texts]

    data = write_rows(tmp_path / "a.csv", [(SPAM_TEXT, "top"), ("free cash", "top")])
    run = run_model_free(
        count_stars,
        data,
        tmp_path / "run",
        labels="none,low,mid,top",
        task_type=StarRating,
        oracle=SPAM_ORACLE,
    )
    assert [(r.prediction, r.correct, r.new_prediction) for r in list_records(run)] == [
        ("top", True, "low"),
        ("mid", True, "low"),
    ]
