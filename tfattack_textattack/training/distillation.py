"""Trains a classifier to give, on a perturbed text, its initial outputs on the original text."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, override

import torch
import transformers

from ..text.columns import Text
from ..victims.prediction import Output
from .label_evidence import LabelEvidence
from .losses import (
    compute_divergences,
    compute_log_probs,
    compute_relative_errors,
    compute_task_losses,
)
from .perturbation import Perturber
from .token_alignment import TokenAlignment, get_attention_mask
from .trainer import ClassifierTrainer

_END_LOSS_WEIGHT, _TOKEN_LOSS_WEIGHT = 1.0, 4.0
_CANDIDATE_COUNT = 4
# One text in this many is not perturbed, which preserves the accuracy on clean text.
_CLEAN_TEXT_PERIOD = 5
# A misspelling consists of rare tokens, whose embeddings get few updates.
_EMBEDDING_LEARNING_RATE_FACTOR = 5


class _Activations(NamedTuple):
    log_probs: torch.Tensor
    # The final states of the first and the last token, which the head of a model reads.
    end_states: torch.Tensor
    # The states of all tokens after each third of the layers, by layer index.
    token_states: dict[int, torch.Tensor]


class DistillationTrainer(ClassifierTrainer):
    """Trains on the worst of several variants. The teacher is a frozen copy of `model`.

    `original_texts` maps each example that is itself adversarial to the text for the teacher.
    """

    def __init__(
        self,
        model: Any,
        arguments: transformers.TrainingArguments,
        tokenizer: Any,
        examples: Sequence[tuple[Text, Output]],
        perturber: Perturber,
        original_texts: Mapping[Text, Text],
    ) -> None:
        super().__init__(model, arguments, tokenizer, examples)
        self._teacher = copy.deepcopy(model).eval()
        self._perturber, self._original_texts = perturber, original_texts
        self._evidence = LabelEvidence(examples)
        self.optimizer = _create_optimizer(model, arguments)

    @override
    def _compute_example_losses(
        self, model: Any, texts: Sequence[Text], truths: Sequence[Output]
    ) -> torch.Tensor:
        originals = self._create_batch([self._original_texts.get(text, text) for text in texts])
        # Dropout would add noise to the states that are to match the teacher's.
        model.eval()
        variants = self._create_batch(self._select_variants(model, texts, truths))
        with torch.no_grad(), self.accelerator.autocast():
            teacher = self._run_model(self._teacher, originals)
        student = self._run_model(model, variants)
        alignment = TokenAlignment(self._tokenizer, originals, variants)
        token_errors = [
            compute_relative_errors(*alignment.pair_states(states, student.token_states[layer]))
            for layer, states in teacher.token_states.items()
            if layer in student.token_states
        ]
        error_count = sum(map(len, token_errors))
        token_loss = sum(errors.sum() for errors in token_errors) / max(1, error_count)
        return (
            compute_task_losses(student.log_probs, truths)
            + compute_divergences(student.log_probs, teacher.log_probs)
            + _END_LOSS_WEIGHT * compute_relative_errors(teacher.end_states, student.end_states)
            + _TOKEN_LOSS_WEIGHT * token_loss
        )

    @torch.no_grad()
    def _select_variants(
        self, model: Any, texts: Sequence[Text], truths: Sequence[Output]
    ) -> list[Text]:
        """Return each text's candidate with the highest task loss, or periodically the text."""
        step, variants = self.state.global_step, list(texts)
        indices = [i for i in range(len(texts)) if (i + step + 1) % _CLEAN_TEXT_PERIOD]
        if indices:
            candidates = [self._draw_candidates(texts[i], truths[i]) for i in indices]
            losses = [
                super()._compute_example_losses(model, batch, [truths[i] for i in indices])
                for batch in zip(*candidates, strict=True)
            ]
            choices = torch.stack(losses).argmax(0).tolist()
            for index, row, choice in zip(indices, candidates, choices, strict=True):
                variants[index] = row[choice]
        return variants

    def _draw_candidates(self, text: Text, truth: Output) -> list[Text]:
        weigh_words = partial(self._evidence.compute_weights, truth=truth)
        step = self.state.global_step
        return self._perturber.draw_variants(text, _CANDIDATE_COUNT, step, weigh_words)

    def _run_model(self, model: Any, batch: Any) -> _Activations:
        output, mask = model(**batch, output_hidden_states=True), get_attention_mask(batch)
        final_states = (output.get("hidden_states") or output["decoder_hidden_states"])[-1]
        indices = torch.stack([mask.argmax(1), mask.cumsum(1).argmax(1)], dim=1)
        # Some encoders pool the sequence, which shortens it.
        indices = indices.clamp(max=final_states.shape[1] - 1)
        states = output.get("hidden_states") or output["encoder_hidden_states"]
        layers = (math.ceil((len(states) - 1) * third / 3) for third in (1, 2, 3))
        return _Activations(
            compute_log_probs(output.logits, self._is_multi_label),
            final_states.take_along_dim(indices[..., None], dim=1).flatten(1).float(),
            {layer: states[layer] for layer in layers if states[layer].shape[:2] == mask.shape},
        )


def _create_optimizer(model: Any, arguments: Any) -> torch.optim.Optimizer:
    embeddings, rate = model.get_input_embeddings().weight, arguments.learning_rate
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.parameters() if weight is not embeddings]},
        {"params": [embeddings], "lr": _EMBEDDING_LEARNING_RATE_FACTOR * rate},
    ]
    return torch.optim.AdamW(groups, rate, weight_decay=arguments.weight_decay, fused=True)
