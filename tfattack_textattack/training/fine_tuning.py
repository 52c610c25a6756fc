"""Fine-tunes a classifier, with checkpoints from which an interrupted job resumes."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
import transformers

from ..config.commands import TrainingConfig
from ..inference.devices import get_auxiliary_dtype, get_default_device
from ..runner.progress import create_progress_bar
from ..text.columns import Text
from ..victims.huggingface import load_classifier
from ..victims.prediction import Output
from .distillation import DistillationTrainer
from .perturbation import Perturber
from .trainer import ClassifierTrainer

_CHECKPOINT_COUNT = 10
# The default learning rate up to this hidden size. Above it, the rate is inversely proportional.
_REFERENCE_LEARNING_RATE, _REFERENCE_HIDDEN_SIZE = 1.5e-4, 384
# The trainer writes this file last.
_COMPLETE_CHECKPOINT_GLOB = "checkpoint-*/trainer_state.json"


class _ProgressCallback(transformers.TrainerCallback):
    def __init__(self, bar: Any) -> None:
        self._bar = bar

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self._bar.update()


@dataclass(frozen=True, kw_only=True)
class FineTuningJob:
    source_model: str
    examples: Sequence[tuple[Text, Output]]
    step_count: int
    config: TrainingConfig
    seed: int
    # The source of the variants that are trained on. None is plain fine-tuning.
    perturber: Perturber | None = None
    # The text that each adversarial text of `examples` was made from.
    original_texts: Mapping[Text, Text] = field(default_factory=dict)
    # Deleted once `output_directory` has the model.
    checkpoint_directory: Path
    output_directory: Path


def fine_tune_classifier(job: FineTuningJob, quiet: bool) -> None:
    classifier = load_classifier(job.source_model)
    model, tokenizer = classifier.model, classifier.tokenizer
    inputs = model, _create_arguments(job, model.config.get_text_config()), tokenizer, job.examples
    trainer = (
        DistillationTrainer(*inputs, job.perturber, job.original_texts)
        if job.perturber
        else ClassifierTrainer(*inputs)
    )
    trainer.remove_callback(transformers.PrinterCallback)
    states = job.checkpoint_directory.glob(_COMPLETE_CHECKPOINT_GLOB)
    saved_steps = (int(path.parent.name.rpartition("-")[2]) for path in states)
    start_step = max((step for step in saved_steps if step < job.step_count), default=0)
    checkpoint = str(job.checkpoint_directory / f"checkpoint-{start_step}") if start_step else None
    with create_progress_bar(job.step_count, quiet, "step", start_step) as bar:
        trainer.add_callback(_ProgressCallback(bar))
        trainer.train(resume_from_checkpoint=checkpoint)
    # A tokenizer saves the truncation of its last call, so a fresh one is saved.
    _save_model(model, transformers.AutoTokenizer.from_pretrained(job.source_model), job)
    shutil.rmtree(job.checkpoint_directory)


def _create_arguments(job: FineTuningJob, model_config: Any) -> Any:
    learning_rate = job.config.learning_rate or _REFERENCE_LEARNING_RATE * min(
        1, _REFERENCE_HIDDEN_SIZE / model_config.hidden_size
    )
    device = get_default_device()
    has_cuda_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(
        including_emulation=False
    )
    # transformers 4 and 5 name this option differently.
    sampling = {"group_by_length": True, "train_sampling_strategy": "group_by_length"}
    names = {option.name for option in fields(transformers.TrainingArguments)}
    return transformers.TrainingArguments(
        str(job.checkpoint_directory),
        max_steps=job.step_count,
        per_device_train_batch_size=job.config.batch_size,
        learning_rate=learning_rate,
        warmup_steps=job.step_count // 10,
        weight_decay=0.01,
        seed=job.seed,
        use_cpu=device.type == "cpu",
        bf16=has_cuda_bf16 or get_auxiliary_dtype(device) == torch.bfloat16,
        fp16=device.type == "cuda" and not has_cuda_bf16,
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        save_steps=max(1, job.step_count // _CHECKPOINT_COUNT),
        save_total_limit=2,
        logging_strategy="no",
        disable_tqdm=True,
        # By default, transformers 4 reports to every tracking service that is installed.
        report_to="none",
        **{name: value for name, value in sampling.items() if name in names},
    )


def _save_model(model: Any, tokenizer: Any, job: FineTuningJob) -> None:
    """Move config.json into place last, so that a directory that has it is complete."""
    staging_directory = job.checkpoint_directory / "model"
    model.save_pretrained(staging_directory)
    tokenizer.save_pretrained(staging_directory)
    job.output_directory.mkdir(parents=True, exist_ok=True)
    for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == "config.json"):
        path.replace(job.output_directory / path.name)
