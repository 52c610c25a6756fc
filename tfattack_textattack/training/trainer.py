"""A transformers `Trainer` that fine-tunes a classifier on texts and their true outputs."""

from collections.abc import Sequence
from typing import Any, override

import torch
import transformers

from ..text.columns import Text
from ..victims.batched import get_max_length
from ..victims.prediction import Output
from .losses import compute_log_probs, compute_task_losses


class ClassifierTrainer(transformers.Trainer):
    """Minimizes the task loss of a softmax, single-logit or multi-label head."""

    def __init__(
        self,
        model: Any,
        arguments: transformers.TrainingArguments,
        tokenizer: Any,
        examples: Sequence[tuple[Text, Output]],
    ) -> None:
        self._tokenizer, self._max_length = tokenizer, get_max_length(model, tokenizer)
        self._examples, self._is_multi_label = examples, isinstance(examples[0][1], tuple)
        # The sampler groups the rows by the length of `input_ids`.
        token_ids = self._tokenize([text for text, _ in examples])["input_ids"]
        super().__init__(
            model,
            arguments,
            data_collator=_collate_indices,
            train_dataset=[{"input_ids": ids, "index": i} for i, ids in enumerate(token_ids)],
        )
        # Otherwise the loss is expected to be divided by the number of tokens.
        self.model_accepts_loss_kwargs = False

    @override
    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
        texts, truths = zip(*(self._examples[i] for i in inputs["indices"].tolist()), strict=True)
        return self._compute_example_losses(model, texts, truths).mean()

    def _compute_example_losses(
        self, model: Any, texts: Sequence[Text], truths: Sequence[Output]
    ) -> torch.Tensor:
        logits = model(**self._create_batch(texts)).logits
        return compute_task_losses(compute_log_probs(logits, self._is_multi_label), truths)

    def _create_batch(self, texts: Sequence[Text]) -> Any:
        return self._tokenize(texts, padding=True, return_tensors="pt").to(self.args.device)

    def _tokenize(self, texts: Sequence[Text], **options: Any) -> Any:
        return self._tokenizer(list(texts), truncation=True, max_length=self._max_length, **options)


def _collate_indices(rows: Sequence[dict[str, Any]]) -> dict[str, torch.Tensor]:
    return {"indices": torch.tensor([row["index"] for row in rows])}
