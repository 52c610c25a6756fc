"""The variants, the losses and the trainer of adversarial training."""

from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from tests.support.bert import save_tiny_bert
from tests.support.samples import SAMPLE_ROWS
from tests.support.tiny_models import build_tiny_tokenizer, save_tiny_checkpoint
from tfattack_textattack.config.options import Options
from tfattack_textattack.text.words import compute_edit_budget
from tfattack_textattack.training.distillation import DistillationTrainer
from tfattack_textattack.training.label_evidence import LabelEvidence
from tfattack_textattack.training.losses import (
    compute_divergences,
    compute_log_probs,
    compute_task_losses,
)
from tfattack_textattack.training.perturbation import Perturber
from tfattack_textattack.training.token_alignment import TokenAlignment, count_shared_characters
from tfattack_textattack.training.trainer import ClassifierTrainer
from tfattack_textattack.victims import huggingface

LOGITS = torch.tensor([[2.0, -1.0, 0.5], [-0.5, 0.0, 3.0]])
sample_texts = st.sampled_from([text for text, _ in SAMPLE_ROWS])


@settings(max_examples=40)
@given(sample_texts, st.integers(0, 99), st.sampled_from([0.1, 0.25, 0.5]))
def test_variants_are_reproducible_and_within_edit_budget(text, seed, max_edit_rate):
    options = Options(seed=seed, max_edit_rate=max_edit_rate, ratios=(1, 0, 0))
    variants = Perturber(options, 0).draw_variants(text, 3)
    assert variants == Perturber(options, 0).draw_variants(text, 3)
    for variant in variants:
        # Stray characters follow the last word.
        distances = list(map(OSA.distance, text.split(), variant.split(), strict=False))
        assert variant != text
        assert max(distances) <= 1
        assert sum(distances) <= compute_edit_budget(text, max_edit_rate)


def test_variants_keep_protected_words_and_other_columns():
    pair = "A fixed premise.", "The savings account of Maria never charges 25 dollars monthly."
    perturber = Perturber(Options(protected_terms=["savings account"], max_edit_rate=1), 1)
    variants = perturber.draw_variants(pair, 50)
    assert set(variants) != set(perturber.draw_variants(pair, 50, draw_index=1))
    for premise, hypothesis in variants:
        assert premise == pair[0]
        assert all(term in hypothesis for term in ("savings account", "Maria", "never", "25"))


@pytest.mark.parametrize("text", ["", "?!", "10/10"])
def test_variant_of_uneditable_text_is_that_text(text):
    assert Perturber(Options(), 0).draw_variants(text, 2) == [text, text]


def test_task_losses_equal_those_of_torch():
    def compute_losses(logits, truths):
        log_probs = compute_log_probs(logits, isinstance(truths[0], tuple))
        return compute_task_losses(log_probs, truths)

    def compute_binary_losses(logits, targets):
        criterion = torch.nn.BCEWithLogitsLoss(reduction="none")
        return criterion(logits, torch.tensor(targets).float()).sum(1)

    softmax_losses = torch.nn.CrossEntropyLoss(reduction="none")(LOGITS, torch.tensor([1, 2]))
    for actual, expected in [
        (compute_losses(LOGITS, [1, 2]), softmax_losses),
        (compute_losses(LOGITS[:, :1], [0, 1]), compute_binary_losses(LOGITS[:, :1], [[0], [1]])),
        (compute_losses(LOGITS, [(0, 2), ()]), compute_binary_losses(LOGITS, [[1, 0, 1], [0] * 3])),
    ]:
        assert torch.allclose(actual, expected)


def test_multi_label_divergence_is_sum_over_labels():
    log_probs, targets = (compute_log_probs(logits, True) for logits in (LOGITS, -LOGITS))
    distributions = (torch.distributions.Bernoulli(logits=logits) for logits in (-LOGITS, LOGITS))
    expected = torch.distributions.kl_divergence(*distributions).sum(1)
    assert torch.allclose(compute_divergences(log_probs, targets), expected)


@pytest.mark.parametrize(
    ("truths", "truth"), [([1, 1, 0, 0], 1), ([(0, 1), (1,), (0,), ()], (1,))], ids=str
)
def test_word_that_indicates_the_label_is_edited_most(truths, truth):
    texts = ["Superb camera", "superb script", "boring camera", "boring script"]
    evidence = LabelEvidence(list(zip(texts, truths, strict=True)))
    weigh_words = partial(evidence.compute_weights, truth=truth)
    assert weigh_words(["SUPERB", "camera", "boring", "unseen"]) == [1.15, 0.15, 0.15, 0.15]
    perturber = Perturber(Options(ratios=(1, 0, 0)), 0)
    variants = perturber.draw_variants("camera script superb boring", 100, 0, weigh_words)
    counts = Counter(word for variant in variants for word in variant.split())
    assert 3 * counts["superb"] < min(counts["camera"], counts["script"], counts["boring"])


def test_misspelled_word_is_aligned_with_its_pieces_and_inserted_word_with_nothing():
    original = ["[CLS]", "my", "transfer", "failed", "[SEP]"]
    variant = ["[CLS]", "my", "tt", "##ran", "##sfer", "just", "failed", "[SEP]"]
    expected = {(0, 0): 5, (1, 1): 2, (2, 2): 1, (2, 3): 3, (2, 4): 4, (3, 6): 6, (4, 7): 5}
    assert count_shared_characters(original, variant) == expected


@settings(max_examples=20)
@given(st.lists(sample_texts, min_size=1, max_size=3), st.sampled_from(["left", "right"]))
def test_unchanged_tokens_are_paired_with_themselves_under_any_padding(texts, side):
    tokenizer = build_tiny_tokenizer(padding_side=side)
    originals = tokenizer(texts, padding=True, return_tensors="pt")
    variants = tokenizer(texts, padding="max_length", max_length=256, return_tensors="pt")
    states = (batch["input_ids"][..., None].float() for batch in (originals, variants))
    targets, means = TokenAlignment(tokenizer, originals, variants).pair_states(*states)
    expected = [token_id for ids in tokenizer(texts)["input_ids"] for token_id in ids]
    assert targets.flatten().tolist() == means.flatten().tolist() == expected


def test_state_of_split_token_is_mean_of_its_pieces_by_length():
    tokenizer = SimpleNamespace(
        convert_ids_to_tokens=lambda ids: [["card", "c", "ard"][i] for i in ids]
    )
    batches = ({"input_ids": torch.tensor([ids])} for ids in ([0], [1, 2]))
    states = torch.tensor([[[9.0]]]), torch.tensor([[[8.0], [4.0]]])
    assert list(map(float, TokenAlignment(tokenizer, *batches).pair_states(*states))) == [9, 5]


class TablePerturber(dict):
    def draw_variants(self, text, *_):
        return [self.get(text, text)]


def create_arguments(directory, step_count, **options):
    return transformers.TrainingArguments(
        directory / "checkpoints",
        max_steps=step_count,
        learning_rate=0.01,
        use_cpu=True,
        remove_unused_columns=False,
        save_strategy="no",
        report_to="none",
        **options,
    )


@pytest.mark.parametrize("is_stored", [False, True], ids=["variants", "stored examples"])
def test_distillation_gives_perturbed_text_the_state_of_its_original(tmp_path, is_stored):
    texts, variants = ["a good film", "a bad film"], ["a anna film", "a unknown film"]
    classifier = huggingface.load_classifier(save_tiny_bert(tmp_path / "model"))
    model, tokenizer = classifier.model, classifier.tokenizer
    inputs = model, create_arguments(tmp_path, 100), tokenizer

    def predict_texts(batch):
        output = model.eval()(**tokenizer(batch, return_tensors="pt"), output_hidden_states=True)
        return output.logits.argmax(1).tolist(), output.hidden_states[-1][:, 0].detach()

    ClassifierTrainer(*inputs, list(zip(texts, [1, 0], strict=True))).train()
    labels, expected_states = predict_texts(texts)
    assert labels == [1, 0]
    if predict_texts(variants)[0] == labels:
        variants.reverse()
    examples = list(zip(variants if is_stored else texts, labels, strict=True))
    perturber = TablePerturber(zip(texts, variants, strict=True))
    DistillationTrainer(
        *inputs, examples, perturber, dict(zip(variants, texts, strict=True))
    ).train()
    actual_labels, actual_states = predict_texts(variants)
    assert actual_labels == labels
    assert (actual_states - expected_states).norm() < 0.2 * expected_states.norm()


def test_step_trains_on_worst_candidate_and_on_every_fifth_text_unchanged(tmp_path):
    classifier = huggingface.load_classifier(save_tiny_bert(tmp_path / "model"))
    model, tokenizer = classifier.model, classifier.tokenizer
    candidates = ["a good", "a bad", "a anna", "a a"]
    logits = model(**tokenizer(candidates, return_tensors="pt")).logits
    worst = [candidates[index] for index in logits.log_softmax(1).argmin(0)]
    assert worst[0] != worst[1]
    perturber = SimpleNamespace(draw_variants=lambda *_: candidates)
    examples = [("a film", label) for label in (0, 1, 1, 0, 1)]
    inputs = model, create_arguments(tmp_path, 1), tokenizer, examples
    trainer, trained_texts = DistillationTrainer(*inputs, perturber, {}), []

    def record_texts(_, __, batch):
        if torch.is_grad_enabled():
            trained_texts.extend(
                tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True)
            )

    model.register_forward_pre_hook(record_texts, with_kwargs=True)
    trainer.compute_loss(model, {"indices": torch.arange(5)})
    assert trained_texts == [worst[0], worst[1], worst[1], worst[0], "a film"]


@pytest.mark.parametrize("model_type", ["distilbert", "modernbert", "llama", "t5"])
def test_distillation_updates_embeddings_most(tmp_path, model_type):
    name = save_tiny_checkpoint(tmp_path / "model", model_type, "SequenceClassification")
    classifier = huggingface.load_classifier(name)
    model, perturber = classifier.model, Perturber(Options(), 0)
    initial_weights = {weight: weight.detach().clone() for weight in model.parameters()}
    inputs = model, create_arguments(tmp_path, 1), classifier.tokenizer, SAMPLE_ROWS[:4]
    DistillationTrainer(*inputs, perturber, {}).train()
    # Adam's first step is the learning rate, in the direction of the gradient's sign.
    steps = {new: float((new.detach() - old).abs().max()) for new, old in initial_weights.items()}
    assert steps.pop(model.get_input_embeddings().weight) == pytest.approx(0.05, rel=0.01)
    assert max(steps.values()) == pytest.approx(0.01, rel=0.01)


def test_mixed_precision_updates_every_weight_after_the_passes_without_gradients(tmp_path):
    classifier = huggingface.load_classifier(save_tiny_bert(tmp_path / "model"))
    model, perturber = classifier.model, Perturber(Options(), 0)
    initial_weights = {name: weight.detach().clone() for name, weight in model.named_parameters()}
    inputs = model, create_arguments(tmp_path, 1, bf16=True), classifier.tokenizer, SAMPLE_ROWS[:3]
    DistillationTrainer(*inputs, perturber, {}).train()
    assert [n for n, w in model.named_parameters() if torch.equal(w, initial_weights[n])] == []
