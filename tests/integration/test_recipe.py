"""The whole attack, on real models."""

import csv
import pickle
import re
import runpy
from collections import OrderedDict
from functools import partial

import pytest
import textattack
from textattack.attack_results import SuccessfulAttackResult
from textattack.goal_functions import MinimizeBleu, TargetedClassification, UntargetedClassification
from textattack.search_methods import GreedyWordSwapWIR

from tests.support.constraints import satisfies_constraint
from tests.support.fakes import LinearVictim, SuffixSwap, TableOracle, build_attack
from tests.support.samples import REPOSITORY_ROOT, SAMPLE_ROWS
from tfattack_textattack import (
    BatchedModelWrapper,
    EditableField,
    ErroredAttackResult,
    ImportanceLevelSearch,
    LevelParallelSearch,
    MaxEditRate,
    MeaningPreserved,
    MultiDisturb,
    PyramidWordSwap,
    SetupError,
    TFAttackLi2024,
    evaluate_transfer,
    make_transferable,
)
from tfattack_textattack.inference.cache import clear_output_cache
from tfattack_textattack.text.lexicon import get_zipf_frequency
from tfattack_textattack.text.words import WORD_PATTERN

PAIRS = [
    ("A man is playing a guitar on a small stage.", "A man is performing music for a crowd."),
    ("Two dogs run across a muddy field.", "The animals are playing outside."),
    ("A woman slices onions in a busy kitchen.", "A cook prepares a tasty dinner."),
    ("A child builds a tower from wooden blocks.", "A kid is making something tall."),
]
SHORT_ROWS = [("A slight and obvious effort, even for a family film.", 0), ("A modest comedy.", 1)]
UNUSUAL_TEXTS = [
    "",
    "   ",
    "?!...",
    "😀😀",
    "10/10",
    "I don’t love this “dull” film’s tired plot",
    "A slow start.<br /><br />Then a slight and obvious story.",
    "A slight <SPLIT> and obvious effort",
    "İstanbul makes a slight 电影 and obvious фильм effort",
    "Der Film war leider sehr langweilig und viel zu lang für mich.",
    "=cmd|'/c calc'!A1 a slight and obvious effort \x1b[2J<script>",
]
LONG_TEXT = "The story drags and the jokes are stale. " * 625
parametrize_searches = pytest.mark.parametrize(
    "search", [LevelParallelSearch, ImportanceLevelSearch]
)


def assemble_parts(goal_class, wrapper, search_class):
    victim = BatchedModelWrapper(wrapper.model, wrapper.tokenizer, wrapper.max_length)
    constraints = [EditableField(), MaxEditRate(), MeaningPreserved()]
    return textattack.Attack(goal_class(victim), constraints, MultiDisturb(), search_class())


def select_successes(results):
    successes = [result for result in results if isinstance(result, SuccessfulAttackResult)]
    assert successes
    return successes


def test_successes_fool_victim_and_satisfy_all_constraints(sentiment):
    attack = TFAttackLi2024.build(sentiment, preset="words", min_synonym_score=-2.5)
    # Like the low synonym score, this makes successes frequent on the sample rows.
    (guard,) = (c for c in attack.constraints if isinstance(c, MeaningPreserved))
    guard.min_swap_score = -10
    attack.goal_function.query_budget = 25
    rows = [SHORT_ROWS[0], SAMPLE_ROWS[1]]
    successes = select_successes(attack.attack(*row) for row in rows)
    assert len(successes) == 2
    for result in successes:
        old, new = result.original_text(), result.perturbed_text()
        assert sentiment([new]).argmax() != result.original_result.ground_truth_output
        assert all(satisfies_constraint(constraint, old, new) for constraint in attack.constraints)
        assert WORD_PATTERN.split(old) == WORD_PATTERN.split(new)


def test_results_are_same_in_any_order_and_after_pickling(sentiment):
    def attack_rows(attack, rows):
        clear_output_cache()
        results = (attack.attack(*row) for row in rows)
        return {r.original_text(): (r.perturbed_text(), r.num_queries) for r in results}

    attack = TFAttackLi2024.build(sentiment, seed=3)
    attack.goal_function.query_budget = 30
    expected = attack_rows(attack, SAMPLE_ROWS[:2])
    pickled = pickle.dumps(attack)
    assert attack_rows(pickle.loads(pickled), SAMPLE_ROWS[1::-1]) == expected
    assert len(pickled) < 1.05 * len(pickle.dumps(sentiment))


@parametrize_searches
def test_search_works_with_untargeted_goal(sentiment, search):
    attack = assemble_parts(UntargetedClassification, sentiment, search)
    attack.goal_function.query_budget = 30
    for result in select_successes(attack.attack(*row) for row in SAMPLE_ROWS[:2]):
        assert result.perturbed_result.output != result.original_result.output


@parametrize_searches
def test_search_works_with_targeted_goal_and_fixed_premise(nli, search):
    attack = assemble_parts(partial(TargetedClassification, target_class=2), nli, search)
    results = [
        attack.attack(OrderedDict(premise=p, hypothesis=h), int(nli([(p, h)]).argmax()))
        for p, h in PAIRS[:2]
    ]
    for result in select_successes(results):
        premise, hypothesis = result.perturbed_result.attacked_text.tokenizer_input
        assert premise == result.original_result.attacked_text.tokenizer_input[0]
        assert nli([(premise, hypothesis)]).argmax() == 2


def test_recipe_takes_target_and_pairs(nli):
    attack = TFAttackLi2024.build(nli, target="neutral")
    results = [attack.attack(OrderedDict(a=p, b=h), "entailment") for p, h in PAIRS]
    assert {result.perturbed_result.output for result in select_successes(results)} == {2}
    premises = [result.perturbed_result.attacked_text.tokenizer_input[0] for result in results]
    assert premises == [premise for premise, _ in PAIRS]


@parametrize_searches
@pytest.mark.filterwarnings("ignore:(?s).*n-gram order:UserWarning")
def test_search_works_with_translation_goal(translator, search):
    class PrefixedWrapper(BatchedModelWrapper):
        def __call__(self, texts):
            return super().__call__([f"translate English to German: {text}" for text in texts])

    victim = PrefixedWrapper(translator.model, translator.tokenizer, 32)
    text = "The old house stands beside a quiet river."
    (reference,) = victim([text])
    goal = MinimizeBleu(victim, target_bleu=0.3, query_budget=60)
    attack = textattack.Attack(goal, [MaxEditRate()], PyramidWordSwap(min_score=-2.5), search())
    result = attack.attack(text, reference)
    assert isinstance(result, SuccessfulAttackResult)
    assert victim([result.perturbed_text()]) == [result.perturbed_result.output] != [reference]


def test_text_generator_needs_goal(translator):
    with pytest.raises(SetupError, match="needs a goal"):
        TFAttackLi2024.build(translator)
    assert isinstance(
        TFAttackLi2024.build(translator, goal=MinimizeBleu).goal_function, MinimizeBleu
    )


def test_truncated_words_cost_no_queries(sentiment):
    visible = "!" * 505 + " a great film ! ! "
    text = visible + "with wonderful music and superb acting " * 800
    attack, queries = TFAttackLi2024.build(sentiment, oracle="victim", patience=3), []
    query_victim = attack.goal_function.query_victim
    attack.goal_function.query_victim = lambda texts: queries.extend(texts) or query_victim(texts)
    attack.goal_function.query_budget = 6
    attack.attack(text, int(sentiment([text]).argmax()))
    assert len(queries) > 4
    assert all(query.endswith(text[len(visible) :]) for query in queries)


@pytest.mark.parametrize("preset", ["words", "default"])
def test_loggers_render_results_for_unusual_texts(preset, sentiment, tmp_path, capsys):
    # Few words have a synonym that passes the guard, and these texts must be edited.
    options = {"guard": False, "min_synonym_score": -2.5} if preset == "words" else {}
    attack = TFAttackLi2024.build(sentiment, preset=preset, **options)
    texts = UNUSUAL_TEXTS if preset == "words" else [*UNUSUAL_TEXTS, LONG_TEXT]
    predictions = attack.goal_function.model(texts).argmax(1).tolist()
    dataset = textattack.datasets.Dataset(list(zip(texts, predictions, strict=True)))
    logs = {f"log_to_{kind}": str(tmp_path / f"log.{kind}") for kind in ("csv", "txt")}
    arguments = textattack.AttackArgs(
        num_examples=-1, query_budget=6, log_summary_to_json=str(tmp_path / "s.json"), **logs
    )
    results = textattack.Attacker(attack, dataset, arguments).attack_dataset()

    assert [r.original_text() for r in results] == texts
    assert [r.original_text()[:3] for r in results if isinstance(r, ErroredAttackResult)] == ["Der"]
    assert [r.num_queries for r in results[:5]] == [1] * 5
    for result in results[5:9]:
        old, new = result.original_text(), result.perturbed_text()
        assert old != new
        expected, actual = (re.sub(r"\b([a-z]{3,}|[aA]n?)\b", "", text) for text in (old, new))
        assert actual == expected if preset == "words" else actual.startswith(expected)
    with open(logs["log_to_csv"], newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["result_type"] for row in rows].count("Errored") == 1
    assert rows[10]["original_text"].startswith("'=")
    assert "<script>" not in "".join(results[10].diff_color("html"))
    assert "\x1b[2J" not in results[10].__str__("ansi")
    assert "masked_lm" in capsys.readouterr().out


def test_text_over_limit_is_error():
    result = TFAttackLi2024.build(LinearVictim({}, 1)).attack("word " * 50_000, 1)
    assert "the limit is 200,000" in result.error


def test_other_language_works_with_its_own_models():
    attack = TFAttackLi2024.build(
        LinearVictim({"Geschichte": 3}, bias=-1),
        preset="words",
        language="de",
        oracle=TableOracle({"Geschichte": 1}),
        masked_lm="google-bert/bert-base-multilingual-cased",
        nli_model="cross-encoder/nli-MiniLM2-L6-H768",
        similarity=None,
    )
    result = attack.attack("Der Film ist gut gemacht und die Geschichte ist spannend.", 1)
    word = result.perturbed_text().split()[7]
    assert word.istitle()
    assert word != "Geschichte"
    assert get_zipf_frequency(word.lower(), "de") > get_zipf_frequency(word.lower(), "en")


@pytest.mark.parametrize("preset", ["default", "transfer", "paper"])
def test_examples_of_preset_transfer_to_their_own_victim(sentiment, preset):
    attack = TFAttackLi2024.build(sentiment, preset=preset)
    attack.goal_function.query_budget = 40
    results = [attack.attack(*row) for row in SHORT_ROWS]
    (metrics,) = evaluate_transfer(results, {"same": sentiment}).values()
    assert metrics.accuracy_before == 1
    assert 0 < metrics.transfer_yield == pytest.approx(1 - metrics.accuracy_after)


def test_make_transferable_applies_guard_and_similarity():
    text = "the warm cast and a smart Hitchcock script make this old tale lovely and never dull"
    oracle = TableOracle({"warm": 1, "smart": 1, "lovely": 1})

    def attack_text(text=text, **options):
        first = build_attack(LinearVictim({"warm": 2}, -1), GreedyWordSwapWIR(), SuffixSwap(1))
        attack = make_transferable(first, oracle=oracle, pyramid=(0,) * 5, **options)
        return attack.attack(text, 1).perturbed_text()

    assert "smart" not in attack_text().split()
    assert attack_text(min_similarity=0.999) == text.replace("warm", "warm0")
    # A misspelling needs no NLI model, but a deleted filler does.
    with pytest.raises(SetupError, match="missing"):
        attack_text(text.replace("old", "really old"), ratios=(0, 1, 0), nli_model="./missing")
    assert "smart" not in attack_text(nli_model="./missing", guard=False).split()


def test_python_example_finds_success(capsys):
    runpy.run_path(str(REPOSITORY_ROOT / "examples/one_sentence.py"))
    assert re.search(r"\[\[Negative \(\d+%\)\]\] --> \[\[Positive ", capsys.readouterr().out)
