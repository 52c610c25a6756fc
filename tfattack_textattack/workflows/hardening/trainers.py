"""Trains one round of a hardening job, for a Hugging Face checkpoint or for an estimator."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from ...config.commands import TrainingConfig
from ...errors import SetupError
from ...runner.config import RunConfig
from ...runner.labeling import LabeledDataset
from ...runner.progress import create_progress_bar, log_notices
from ...text.columns import Text
from ...training.cross_validation import list_ungrouped_validators
from ...training.estimator_files import VICTIM_FILE, save_estimator, serialize_estimator
from ...training.perturbation import Perturber
from ...training.refitting import clone_estimator, refit_estimator
from ...victims.estimator import EstimatorAdapter
from ...victims.function import FunctionClassifier
from ...victims.prediction import Output

# Adversarial examples are repeated up to this often, while they do not outnumber the originals.
_MAX_REPEATS = 4
# A checkpoint learns more in each step from variants with more edits than the attack may make.
_CHECKPOINT_EDIT_RATE_FACTOR = 1.5


class StoredExample(NamedTuple):
    """A valid adversarial text of the training row `row_index`."""

    row_index: int
    text: Text


@dataclass(frozen=True, kw_only=True)
class TrainingRound:
    name: str
    round_index: int
    # The model of the previous round, or None in the first.
    source_directory: Path | None
    stored_examples: Sequence[StoredExample]
    # A control trains as long as it would with the examples, but on the original rows alone.
    is_control: bool
    checkpoint_directory: Path
    output_directory: Path


class Trainer(Protocol):
    def is_saved(self, directory: Path) -> bool:
        """Return whether `directory` has a complete model."""

    def get_victim_name(self, directory: Path) -> str:
        """Return the value of --victim that loads the model in `directory`."""

    def train_round(self, training_round: TrainingRound, quiet: bool) -> None:
        """Save a new model in the round's output directory."""


@dataclass(frozen=True)
class CheckpointTrainer:
    config: RunConfig
    data: LabeledDataset
    training: TrainingConfig
    # False for a job that was started in plan format 1.
    uses_perturber: bool

    def is_saved(self, directory: Path) -> bool:
        return (directory / "config.json").exists()

    def get_victim_name(self, directory: Path) -> str:
        return f"hf:{directory}"

    def train_round(self, training_round: TrainingRound, quiet: bool) -> None:
        from ...training.fine_tuning import FineTuningJob, fine_tune_classifier

        originals = _list_originals(self.data)
        stored = [(text, originals[index][1]) for index, text in training_round.stored_examples]
        stored *= max(1, min(_MAX_REPEATS, len(originals) // max(1, len(stored))))
        example_count = self.training.epochs * (len(originals) + len(stored))
        examples = originals if training_round.is_control else originals + stored
        is_perturbed = self.uses_perturber and not training_round.is_control
        perturber = _create_perturber(self.config, training_round, _CHECKPOINT_EDIT_RATE_FACTOR)
        log_notices([f"{training_round.name}: training on {len(examples):,} examples."], quiet)
        job = FineTuningJob(
            source_model=str(training_round.source_directory or self.config.victim.source),
            examples=examples,
            step_count=math.ceil(example_count / self.training.batch_size),
            config=self.training,
            seed=self.config.options.seed,
            perturber=perturber if is_perturbed else None,
            original_texts={text: originals[i][0] for i, text in training_round.stored_examples},
            checkpoint_directory=training_round.checkpoint_directory,
            output_directory=training_round.output_directory,
        )
        fine_tune_classifier(job, quiet)


@dataclass(frozen=True)
class EstimatorTrainer:
    """Each round fits a new clone of the estimator of `victim`."""

    config: RunConfig
    data: LabeledDataset
    victim: FunctionClassifier
    copy_count: int

    def validate_estimator(self) -> None:
        """Raise `SetupError` if a clone cannot be refitted with the same classes, or be saved."""
        clone_estimator(self.victim.model)
        serialize_estimator(self.victim.model)
        indices = set(self.data.output_indices.values())
        names = self.data.task.labels.names
        if missing := [name for index, name in enumerate(names) if index not in indices]:
            raise SetupError(
                f"{self.data.dataset.name} has no row with the label {missing[0]!r}. The estimator "
                "is fitted from scratch, so --data must be its whole training set."
            )

    def iter_notices(self) -> Iterator[str]:
        for name in list_ungrouped_validators(self.victim.model):
            yield (
                f"{name} draws its own validation rows, which may be variants of its training "
                "rows. Its validation scores are then too high."
            )

    def is_saved(self, directory: Path) -> bool:
        return (directory / VICTIM_FILE).exists()

    def get_victim_name(self, directory: Path) -> str:
        return f"py:{directory / VICTIM_FILE}"

    def train_round(self, training_round: TrainingRound, quiet: bool) -> None:
        victim, spec = self.victim, self.config.victim
        texts, outputs = zip(*_list_originals(self.data), strict=True)
        count = len(texts) * (1 + self.copy_count) + len(training_round.stored_examples)
        log_notices([f"{training_round.name}: fitting on {count:,} examples."], quiet)
        rows = self._build_rows(texts, training_round, quiet)
        targets = EstimatorAdapter(victim.model, victim.labels).encode_targets(outputs)
        has_own_labels = victim.labels != EstimatorAdapter(victim.model, None).labels
        save_estimator(
            refit_estimator(victim.model, rows, targets, self.config.options.seed),
            training_round.output_directory,
            labels=victim.labels if has_own_labels else None,
            threshold=victim.decision_threshold,
            source_directory=Path(spec.source).parent if spec.victim_type.is_source_file else None,
        )

    def _build_rows(
        self, texts: Sequence[Text], training_round: TrainingRound, quiet: bool
    ) -> list[list[Text]]:
        """Return each text with its variants and stored examples, or with as many repetitions."""
        rows = [[text] * (1 + self.copy_count) for text in texts]
        for index, text in training_round.stored_examples:
            rows[index].append(texts[index] if training_round.is_control else text)
        if not training_round.is_control:
            # The worst of several variants costs more clean accuracy, and gains no robustness.
            perturber, count = _create_perturber(self.config, training_round), self.copy_count
            with create_progress_bar(len(rows), quiet, "row") as bar:
                for index, row in enumerate(rows):
                    row[1 : 1 + count] = perturber.draw_variants(row[0], count, index)
                    bar.update()
        return rows


def _list_originals(data: LabeledDataset) -> list[tuple[Text, Output]]:
    inputs = map(data.create_input, data.dataset.samples)
    return [(item.text, item.truth) for item in inputs if item.truth is not None]


def _create_perturber(
    config: RunConfig, training_round: TrainingRound, edit_rate_factor: float = 1
) -> Perturber:
    """Return a perturber whose variants differ from those of the other rounds."""
    changes = {
        "seed": config.options.seed + training_round.round_index,
        "max_edit_rate": min(1, edit_rate_factor * config.options.max_edit_rate),
    }
    return Perturber(config.options.model_copy(update=changes), config.field_index)
