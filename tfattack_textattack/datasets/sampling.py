"""Samples rows, and checks that training and evaluation data are disjoint."""

import random
from collections import defaultdict
from dataclasses import replace

from ..errors import SetupError
from .dataset import Dataset, Sample, normalize_text


def sample_rows(dataset: Dataset, count: int | None, seed: int, round_index: int = 0) -> Dataset:
    """Return `count` random rows. Each `round_index` takes the next rows of one shuffled order."""
    if count is None or count >= len(dataset.samples):
        return dataset
    shuffled = random.Random(seed).sample(dataset.samples, len(dataset.samples))
    indices = range(round_index * count, (round_index + 1) * count)
    return replace(dataset, samples=sorted(shuffled[index % len(shuffled)] for index in indices))


def order_stratified(dataset: Dataset, seed: int) -> list[Sample]:
    """Return the samples in a random order in which every prefix is stratified by label.

    A larger sample therefore contains each smaller one. A label set is one stratum.
    """
    # Only `random()` is guaranteed to give the same sequence in every Python version.
    draw = random.Random(seed).random
    strata: dict[object, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        labels = sample.label if isinstance(sample.label, tuple) else (sample.label or "",)
        strata[frozenset(map(str.lower, labels))].append(sample)
    quantiles = {}
    for samples in strata.values():
        offset = draw()
        for rank, sample in enumerate(sorted(samples, key=lambda _: draw())):
            quantiles[sample.index] = (rank + offset) / len(samples)
    return sorted(dataset.samples, key=lambda sample: quantiles[sample.index])


def validate_no_train_test_overlap(train_set: Dataset, eval_set: Dataset) -> None:
    """Raise `SetupError` unless both are labeled, have as many columns, and share no text."""
    for dataset in (train_set, eval_set):
        if not dataset.labels:
            raise SetupError(
                f"{dataset.name} has no labels. Name their column with --label-column."
            )
    if len(train_set.columns) != len(eval_set.columns):
        raise SetupError(
            f"{eval_set.name} has {len(eval_set.columns)} text columns, "
            f"but {train_set.name} has {len(train_set.columns)}."
        )
    train_texts = {normalize_text(sample.texts) for sample in train_set.samples}
    if shared := [s for s in eval_set.samples if normalize_text(s.texts) in train_texts]:
        raise SetupError(
            f"{len(shared):,} of the evaluation rows of {eval_set.name} also occur in the training "
            f"data {train_set.name}, which would overstate the new model's accuracy. Remove them "
            f"from one file. The first is {shared[0].texts[-1][:80]!r}."
        )
