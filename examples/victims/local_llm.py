"""A local language model, for `textattack attack --model-from-file`."""

from tfattack_textattack import LLMClassifier

model = LLMClassifier("HuggingFaceTB/SmolLM2-360M-Instruct", labels=["negative", "positive"])
