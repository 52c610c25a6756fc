"""The options of the `tfattack` commands, beside those of the recipe, the victim and the data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..errors import SetupError, validate_choice
from ..text.labels import parse_label_aliases
from . import defaults
from .data import DataOptions
from .field_types import (
    Fraction,
    NonEmptyString,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Probability,
    StringList,
)
from .options import Options, ServerOptions, VictimOptions
from .urls import BaseUrl
from .validation import ConfigModel, declare_option

# The accuracies that `compare` tests. docs/metrics.md defines them.
Measure = Literal["clean", "attack", "one-edit", "two-edits", "one-typo", "two-typos"]


class ProgressOptions(ConfigModel):
    quiet: bool = declare_option(False, "print no notices and no progress bar")


class BudgetOptions(ConfigModel):
    query_budget: PositiveInt | None = declare_option(
        None,
        "maximum queries per example "
        f"(default: that of the recipe, or {defaults.REMOTE_QUERY_BUDGET} for a remote victim)",
        "N",
    )


class RunOptions(BudgetOptions):
    # A name, or a function from a model wrapper to an attack.
    recipe: str | Callable[[Any], Any] = declare_option(
        defaults.RECIPE_NAME, "tf-attack or a TextAttack recipe, such as deepwordbug", "NAME"
    )
    judge: bool = declare_option(
        True, "measure the validity and perplexity of successes, with 2.2 GB of models"
    )


class TryOptions(RunOptions):
    judge: bool = Field(False, description=RunOptions.model_fields["judge"].description)
    label: str | int | StringList | None = declare_option(
        None, "true label of the text (default: the victim's prediction)", "NAME"
    )
    choices: StringList = declare_option((), "options of a multiple-choice question", "A,B")


class SampleOptions(ConfigModel):
    limit: PositiveInt | None = declare_option(None, "attack only the first N rows", "N")
    data_labels: StringList = declare_option(
        (),
        "class names of the data's labels 0, 1, ..., or entries such as 1=negative,5=positive",
        "A,B",
    )

    @property
    def mapped_labels(self) -> list[str]:
        """The labels of the data that `data_labels` maps."""
        return list(parse_label_aliases(self.data_labels))


class SelectionOptions(SampleOptions):
    sample: PositiveInt | None = declare_option(
        None, "attack N random rows, stratified by label; a larger N adds rows to the run", "N"
    )
    sample_seed: NonNegativeInt | None = declare_option(
        None, "random seed of --sample (default: --seed)", "N"
    )

    @model_validator(mode="after")
    def _validate_combinations(self) -> Self:
        if self.sample and self.limit:
            raise SetupError("--sample cannot be combined with --limit.")
        if self.sample_seed is not None and not self.sample:
            raise SetupError("--sample-seed applies only with --sample.")
        return self

    def get_sample_seed(self, default_seed: int) -> int | None:
        """Return the seed that draws the rows, or None without `sample`."""
        if not self.sample:
            return None
        return default_seed if self.sample_seed is None else self.sample_seed


class GateOptions(ConfigModel):
    fail_under: Fraction | None = declare_option(
        None,
        "exit with status 1 if accuracy under attack is below this fraction, and with 2 for a "
        "mistake or an incomplete run",
        "FRACTION",
    )


class CompareOptions(ConfigModel):
    max_regression: Fraction = declare_option(
        0.0,
        "largest significant fall in accuracy that passes, such as 0.02 for 2 points "
        "(default: none passes)",
        "FRACTION",
    )
    measure: Measure | None = declare_option(
        None, "the only accuracy that decides (default: the one with the clearest fall)"
    )
    replay: bool = declare_option(True, "ask each victim the other run's valid examples")
    base_url: BaseUrl | None = declare_option(
        None, "server of the openai: victims (default: OPENAI_BASE_URL)", "URL"
    )
    new_base_url: BaseUrl | None = declare_option(
        None, "server of the new victim (default: --base-url)", "URL"
    )
    grading: NonEmptyString | Callable[..., Any] | None = declare_option(
        None, "the runs' own grading function, if they have one", "py:FILE"
    )


class ExecutionConfig(ConfigModel):
    """How the work is distributed. It does not affect the results."""

    concurrency: PositiveInt = declare_option(16, "examples in progress at once per worker", "N")
    ray: NonEmptyString | None = declare_option(
        None, "run on the Ray cluster at this address", "ADDRESS"
    )
    workers: PositiveInt | None = declare_option(
        None,
        "number of worker processes, which share the GPUs and the cores "
        "(default: none, or with --ray one per GPU or machine)",
        "N",
    )

    @model_validator(mode="after")
    def _validate_ray_options(self) -> Self:
        if self.ray == "local":
            raise SetupError(
                "ray must be the address of a running cluster, not 'local'. "
                "Start one with `ray start --head`."
            )
        return self


class DefenseOptions(ConfigModel):
    defences: StringList = declare_option(defaults.DEFENSES, "defences to evaluate", "A,B")
    false_refusals: Probability = declare_option(
        defaults.FALSE_REFUSALS, "fraction of clean texts that a filter may refuse", "FRACTION"
    )
    clean: str | Path | None = declare_option(
        None, "clean texts that calibrate the filters (default: the run's other rows)", "FILE"
    )

    @field_validator("defences")
    @classmethod
    def _validate_defenses(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names or [""]:
            validate_choice("defence", name, defaults.DEFENSES)
        return tuple(dict.fromkeys(names))


class TrainingConfig(ConfigModel):
    epochs: PositiveFloat = declare_option(2, "training epochs per round", "N")
    learning_rate: PositiveFloat | None = declare_option(
        None, "peak learning rate (default: 1.5e-4, less for a hidden size above 384)", "X"
    )
    batch_size: PositiveInt = declare_option(32, "training batch size", "N")


class AugmentationOptions(ConfigModel):
    copies: PositiveInt = declare_option(4, "variants of each training row", "N")


class PerturbationOptions(ConfigModel):
    """The fields of `Options` that determine random variants. `Options` validates the values."""

    seed: Any = Options.model_fields["seed"]
    field: Any = Options.model_fields["field"]
    ratios: Any = declare_option(
        "auto", "ratios of character, word and sentence edits, or 'auto' for any", "C,W,S"
    )
    max_edit_rate: Any = Options.model_fields["max_edit_rate"]
    protected_terms: Any = Options.model_fields["protected_terms"]
    language: Any = Options.model_fields["language"]


class HardeningOptions(SampleOptions, AugmentationOptions):
    limit: PositiveInt | None = declare_option(
        None,
        "also attack N random training rows per round, and train on their valid examples "
        "(default: none, or all with --preset words)",
        "N",
    )
    copies: PositiveInt = declare_option(
        AugmentationOptions.model_fields["copies"].default,
        "variants of each training row, for a scikit-learn estimator",
        "N",
    )
    eval_limit: PositiveInt | None = declare_option(None, "evaluate on N random rows", "N")
    eval_split: NonEmptyString = declare_option(
        "test", "split of a hub data set for --eval", "NAME"
    )
    rounds: PositiveInt = declare_option(1, "rounds of attack and training", "N")
    # DeepWordBug is the strongest peer, and it downloads nothing.
    other_recipe: NonEmptyString = declare_option(
        "deepwordbug", "second recipe to evaluate with, which training does not use", "NAME"
    )
    thorough: bool = declare_option(False, "also evaluate with the preset thorough")
    control: bool = declare_option(
        False, "also train a control model for as long on the original rows"
    )
    judge: bool = Field(True, description=RunOptions.model_fields["judge"].description)


class SheetOptions(ConfigModel):
    sample: PositiveInt = declare_option(100, "number of successes to rate", "N")
    seed: int = declare_option(0, "random seed of the sample", "N")


# The models that declare the options of each command.
TRY_MODELS = (VictimOptions, TryOptions, Options)
RUN_MODELS = (
    VictimOptions,
    DataOptions,
    SelectionOptions,
    RunOptions,
    Options,
    ExecutionConfig,
    GateOptions,
)
DEFEND_MODELS = (DefenseOptions, ServerOptions, DataOptions)
AUGMENT_MODELS = (DataOptions, AugmentationOptions, PerturbationOptions)
HARDEN_MODELS = (
    VictimOptions,
    DataOptions,
    HardeningOptions,
    TrainingConfig,
    BudgetOptions,
    Options,
    ExecutionConfig,
)
