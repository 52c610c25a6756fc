"""Questions against real language models, and the oracle's ranking of their words."""

from unittest import mock

import pytest

from tests.support.recipes import MODEL_FREE_OPTIONS
from tests.support.samples import REPOSITORY_ROOT
from tfattack_textattack import Example, LLMAnswerer, LocalOracle, Question, run_attack
from tfattack_textattack.text.columns import attach_guide

EXAMPLES = REPOSITORY_ROOT / "examples/questions"
PASSAGE = "The farmer owns a dog and a goat. The dog guards the gate, and the goat eats the weeds."


def test_confident_answer_is_confirmed_without_generating():
    victim = LLMAnswerer("google/flan-t5-base", "generation")
    (original,) = victim.predict([(PASSAGE, "What does the dog guard?")])
    assert "gate" in original.output
    texts = [(PASSAGE, "What does the dog gguard?"), (PASSAGE, "What does the goat eat?")]
    with mock.patch.object(victim.model, "generate", wraps=victim.model.generate) as generate:
        same, other = victim.predict([attach_guide(text, original.output) for text in texts])
    assert [len(call.kwargs["input_ids"]) for call in generate.call_args_list] == [1]
    assert (same.output, other.output) == tuple(p.output for p in victim.predict(texts))
    assert other.scores[0] < 0.1 < 0.5 < same.scores[0]


def test_real_model_chooses_the_right_option():
    victim = LLMAnswerer("google/flan-t5-base", "multiple-choice")
    questions = [
        Question("Where is milk kept cold?", choices)
        for choices in (["oven", "refrigerator"], ["refrigerator", "oven", "drawer"])
    ]
    predictions = victim.predict([tuple(q.to_columns().values()) for q in questions])
    assert [prediction.output for prediction in predictions] == [1, 0]


def test_oracle_ranks_the_word_that_selects_the_answer_above_fillers():
    text = "Which animal actually eats today?"
    example = Example.of(text)
    locations = [("question", offset) for _, offset in example.locations]
    fields = {"context": PASSAGE, "question": text}
    example = Example(fields=fields, words=example.words, locations=locations, answer="goat")
    levels = dict(zip(example.words, LocalOracle().levels(example), strict=True))
    assert levels["eats"] < min(levels["actually"], levels["today"])


# The served model chooses options near chance, so its own choice is attacked.
@pytest.mark.parametrize(
    ("name", "options"),
    [("choices.jsonl", {"label_column": "none"}), ("answers.jsonl", {"grading": "contains"})],
)
def test_chat_server_answers_and_is_attacked(llama_server, name, options, tmp_path):
    options = MODEL_FREE_OPTIONS | options | {"base_url": llama_server, "judge": False}
    run = run_attack("openai:smollm", EXAMPLES / name, tmp_path, limit=1, query_budget=3, **options)
    (record,) = run.records()
    assert record.prediction
    assert record.is_attacked
    assert 1 < record.queries <= 3
    assert record.tokens > 0
