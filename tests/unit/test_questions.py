"""Attacks and runs on questions, with victims whose answers are known."""

import json
import pickle

import pytest
import textattack
import torch
from textattack.attack_recipes import DeepWordBugGao2018
from textattack.attack_results import FailedAttackResult, SuccessfulAttackResult

from tests.support.chat_server import build_choice, build_logprob_tokens
from tests.support.recipes import MODEL_FREE_OPTIONS
from tests.support.runs import list_records, mark_successes_valid, run_model_free
from tests.support.tiny_models import build_tiny_model, build_tiny_tokenizer
from tfattack_textattack import (
    ExampleError,
    FunctionAnswerer,
    LLMAnswerer,
    OpenAIAnswerer,
    Question,
    SetupError,
    TFAttackLi2024,
    attack_text,
    defend_run,
    load_questions,
    run_attack,
    transfer_run,
    write_report,
)
from tfattack_textattack.text.columns import attach_guide

CHOICE_QUESTION = Question(
    "Which heavy tools would you swing at three nails for Peter within minutes?",
    ["saw", "a tool", "glue"],
)
OPEN_QUESTION = Question("Which animal guards the farm animals?", context="A dog guards the farm.")
CHOICE_ROW = {"question": CHOICE_QUESTION.text, "choices": CHOICE_QUESTION.choices, "answer": "B"}
OPEN_ROW = {"context": OPEN_QUESTION.context, "question": OPEN_QUESTION.text, "answers": ["a dog"]}


def choose_by_keyword(questions):
    return ["a tool" if "swing" in question.text.split() else 0 for question in questions]


def answer_by_keyword(questions):
    return ["Dog." if "guards" in question.text.split() else "a goose" for question in questions]


def write_json_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def get_columns(question):
    return tuple(question.to_columns().values())


def attack_question(model, question, truth, budget=60, **options):
    victim = FunctionAnswerer(model, "multiple-choice" if question.choices else "generation")
    attack = TFAttackLi2024.build(victim, **MODEL_FREE_OPTIONS | options)
    attack.goal_function.query_budget = budget
    return attack.attack(question, truth)


@pytest.mark.parametrize("truth", ["B", "b", 1, "a tool"])
def test_option_is_named_by_letter_index_or_text(truth):
    result = attack_question(choose_by_keyword, CHOICE_QUESTION, truth)
    assert isinstance(result, SuccessfulAttackResult)
    assert "B (100%) --> A (100%)" in str(result)


@pytest.mark.parametrize("recipe", ["tf-attack", "deepwordbug"])
def test_options_and_the_words_that_the_answer_depends_on_are_never_edited(recipe, tmp_path):
    queries = []

    def choose_second(questions):
        queries.extend(questions)
        return [[0.1, 0.8 + len(set(q.text)) / 1000, 0.1] for q in questions]

    data = write_json_lines(tmp_path / "a.jsonl", [CHOICE_ROW])
    options = MODEL_FREE_OPTIONS if recipe == "tf-attack" else {"recipe": recipe}
    run_attack(choose_second, data, tmp_path / "run", judge=False, query_budget=80, **options)
    attack_queries = [q for q in queries if q.choices != ("yes", "no")]
    assert len({question.text for question in attack_queries}) > 10
    assert {question.choices for question in attack_queries} == {("saw", "a tool", "glue")}
    for word in ("tools", "Peter", "three", "minutes"):
        assert all(word in question.text for question in attack_queries)


def test_context_is_edited_only_on_request_and_keeps_the_answer():
    def collect_queries(**options):
        queries = []
        attack_question(
            lambda qs: queries.extend(qs) or ["dog"] * len(qs), OPEN_QUESTION, "dog", **options
        )
        return {q.context for q in queries}, {q.text for q in queries}

    contexts, texts = collect_queries()
    assert (len(contexts), len(texts) > 5) == (1, True)
    contexts, texts = collect_queries(field="context")
    assert (len(contexts) > 5, len(texts)) == (True, 1)
    assert all(" dog " in context for context in contexts)


@pytest.mark.parametrize("answer", ["It is a big dog", "I don't know.", "The one that…"])
def test_rewording_refusal_and_cut_off_answer_are_no_success(answer):
    def answer_questions(questions):
        return ["dog" if question == OPEN_QUESTION else answer for question in questions]

    assert isinstance(attack_question(answer_questions, OPEN_QUESTION, "dog"), FailedAttackResult)


@pytest.mark.parametrize(
    ("model", "row", "expected"),
    [
        (choose_by_keyword, CHOICE_ROW, ("multiple-choice", "B", "B", "A")),
        (answer_by_keyword, OPEN_ROW, ("generation", ["a dog"], "Dog.", "a goose")),
    ],
)
def test_run_resumes_transfers_and_rejects_another_victim(model, row, expected, tmp_path):
    data = write_json_lines(tmp_path / "a.jsonl", [row] * 2)
    run_model_free(model, data, tmp_path / "run", limit=1)
    run = mark_successes_valid(run_model_free(model, data, tmp_path / "run"))
    outcomes = [
        (run.metadata.task_type, r.label, r.prediction, r.new_prediction) for r in list_records(run)
    ]
    assert outcomes == [expected] * 2

    def answer_robustly(questions):
        return [expected[2]] * len(questions)

    transfers = transfer_run(run.folder, {"same": model, "robust": answer_robustly}).transfers
    assert (transfers["same"].transfer_yield, transfers["robust"].transfer_yield) == (1, 0)
    with pytest.raises(SetupError, match="is not the victim"):
        run_model_free(answer_robustly, data, run.folder)
    with pytest.raises(SetupError, match="defend applies to classifiers"):
        defend_run(run.folder, model)


def test_verdict_names_the_grading_for_answers_in_sentences(tmp_path):
    data = write_json_lines(tmp_path / "a.jsonl", [OPEN_ROW])
    run = run_model_free(
        lambda questions: ["It is the dog."] * len(questions), data, tmp_path / "a"
    )
    assert "rejected 1 answer that --grading contains" in write_report(run.folder).read_text()


def test_grading_file_must_be_named_again_for_transfer(tmp_path):
    path = tmp_path / "grade.py"
    path.write_text("def is_correct(answer, references):\n    return answer == 'Dog.'\n")
    data = write_json_lines(tmp_path / "a.jsonl", [OPEN_ROW | {"answers": ["hound"]}])
    run = run_model_free(answer_by_keyword, data, tmp_path / "run", grading=f"py:{path}")
    mark_successes_valid(run)
    with pytest.raises(SetupError, match="grading again"):
        transfer_run(run.folder, [answer_by_keyword])
    transfer_run(run.folder, [answer_by_keyword], grading=f"py:{path}")
    assert run.transfers["answer_by_keyword"].transfer_yield == 1


@pytest.mark.parametrize(
    ("victim", "options", "message"),
    [
        ("hf:missing/model", {}, "is a classifier"),
        ("llm:missing/model", {"target": "A"}, "target does not apply"),
        ("llm:missing/model", {"labels": "a,b"}, "--labels does not apply"),
        ("llm:missing/model", {"field": "context"}, "options are never edited"),
        ("llm:missing/model", {"grading": "numeric"}, "grading applies only"),
    ],
)
def test_inapplicable_option_is_refused_before_a_model_loads(victim, options, message, tmp_path):
    data = write_json_lines(tmp_path / "a.jsonl", [CHOICE_ROW])
    with pytest.raises(SetupError, match=message):
        run_attack(victim, data, tmp_path / "run", **options)


@pytest.mark.parametrize(
    ("model", "row", "answer_column"),
    [(choose_by_keyword, CHOICE_ROW, "answer"), (answer_by_keyword, OPEN_ROW, "answers")],
)
def test_unlabeled_question_is_asked_once_within_the_budget(model, row, answer_column, tmp_path):
    row = {name: value for name, value in row.items() if name != answer_column}
    data = write_json_lines(tmp_path / "a.jsonl", [row])
    options = MODEL_FREE_OPTIONS | {"judge": False}
    run = run_attack(model, data, tmp_path / "run", query_budget=2, **options)
    assert [record.queries for record in run.records()] == [2]


def test_single_question_is_attacked_without_its_answer():
    record = attack_text(choose_by_keyword, CHOICE_QUESTION, **MODEL_FREE_OPTIONS)
    assert (record.label, record.new_prediction) == ("B", "A")
    texts = OPEN_QUESTION.context, OPEN_QUESTION.text
    record = attack_text(answer_by_keyword, texts, task_type="generation", **MODEL_FREE_OPTIONS)
    assert (record.label, record.new_prediction) == (["Dog."], "a goose")


def test_attacker_logs_questions_and_stock_goals_refuse_them(tmp_path):
    victim = FunctionAnswerer(answer_by_keyword, "generation")
    attack = pickle.loads(pickle.dumps(TFAttackLi2024.build(victim, **MODEL_FREE_OPTIONS)))
    arguments = textattack.AttackArgs(log_to_csv=str(tmp_path / "log.csv"), silent=True)
    for source in ([(OPEN_QUESTION, "dog")], write_json_lines(tmp_path / "a.jsonl", [OPEN_ROW])):
        (result,) = textattack.Attacker(attack, load_questions(source), arguments).attack_dataset()
        assert result.perturbed_result.output == "a goose"
        assert "a goose" in (tmp_path / "log.csv").read_text()
    with pytest.raises(SetupError, match="cannot grade"):
        DeepWordBugGao2018.build(victim).attack("Why?", 0)


def test_chat_model_chooses_by_letter_with_scores_from_logprobs(chat_server_mock):
    tokens = build_logprob_tokens({"B": 0.6, "A": 0.3, "C": 0.1})
    chat_server_mock.reply = lambda _: build_choice("B", tokens=tokens)
    victim = OpenAIAnswerer("one", "multiple-choice", base_url=chat_server_mock.url)
    (prediction,) = victim.predict([get_columns(CHOICE_QUESTION)])
    assert prediction.scores.tolist() == pytest.approx([0.3, 0.6, 0.1])
    assert "B. a tool" in chat_server_mock.requests[0]["messages"][0]["content"]


def test_reasoning_chat_model_is_attacked_after_a_notice(chat_server_mock, tmp_path, capsys):
    def reply(body):
        if body["max_tokens"] < 900:
            return build_choice("<think>It may be a goose", "length")
        has_keyword = "animal guards" in body["messages"][0]["content"]
        return f"<think>A goose or a dog?</think>{'A dog' if has_keyword else 'A goose'}"

    chat_server_mock.reply = reply
    data = write_json_lines(tmp_path / "a.jsonl", [OPEN_ROW])
    run = run_model_free("openai:one", data, tmp_path / "run", base_url=chat_server_mock.url)
    assert [(r.prediction, r.new_prediction) for r in run.records()] == [("A dog", "A goose")]
    assert "tokens, or" in capsys.readouterr().err


@pytest.mark.parametrize(("model_type", "head"), [("llama", "CausalLM"), ("t5", "Seq2SeqLM")])
def test_local_answers_equal_greedy_decoding_with_or_without_a_guide(model_type, head):
    model = build_tiny_model(model_type, head)
    tokenizer = build_tiny_tokenizer(add_delimiters=False)
    victim = LLMAnswerer(model, "generation", tokenizer=tokenizer, max_answer_tokens=4)
    texts = [("A dog guards the farm.", text) for text in ("Who?", "Who guards the old farm?")]
    for text, prediction in zip(texts, victim.predict(texts), strict=True):
        prompt = torch.tensor([victim.encode(text)])
        (ids,) = model.generate(prompt, max_new_tokens=4, do_sample=False)
        expected = tokenizer.decode(ids[-4:], skip_special_tokens=True).strip()
        assert prediction.output.removesuffix("…") == expected.partition("\n")[0].strip()
        assert victim.predict([attach_guide(text, "other")])[0].output == prediction.output


def test_local_model_scores_each_question_over_its_own_letters():
    model, tokenizer = build_tiny_model("llama", "CausalLM"), build_tiny_tokenizer()
    victim = LLMAnswerer(model, "multiple-choice", tokenizer=tokenizer)
    texts = [get_columns(Question("Why?", ["x"] * count)) for count in (2, 30, 3)]
    predictions = victim.predict(texts)
    assert [len(prediction.scores) for prediction in predictions] == [2, 30, 3]
    assert victim.predict(texts[2:])[0].scores == pytest.approx(predictions[2].scores, abs=1e-4)
    victim.max_length = 60
    with pytest.raises(ExampleError, match="exceed the model's context length"):
        victim.predict(texts[1:2])
