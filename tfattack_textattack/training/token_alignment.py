"""Aligns the tokens of a variant with those of its original, for any tokenizer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from rapidfuzz.distance import Levenshtein


def count_shared_characters(
    original_tokens: Sequence[str], variant_tokens: Sequence[str]
) -> Counter[tuple[int, int]]:
    """Return, for each pair of token indices, how many characters an edit script leaves equal."""
    old, new = (
        [index for index, token in enumerate(tokens) for _ in token]
        for tokens in (original_tokens, variant_tokens)
    )
    script = Levenshtein.editops("".join(original_tokens), "".join(variant_tokens))
    return Counter(
        pair
        for block in script.as_matching_blocks()
        for pair in zip(
            old[block.a : block.a + block.size], new[block.b : block.b + block.size], strict=True
        )
    )


class TokenAlignment:
    """Links each token of the batch `originals` to the tokens that spell it in `variants`."""

    def __init__(self, tokenizer: Any, originals: Any, variants: Any) -> None:
        rows = zip(_iter_rows(tokenizer, originals), _iter_rows(tokenizer, variants), strict=True)
        links = [
            (old_indices[i], new_indices[j], count)
            for (old_indices, old_tokens), (new_indices, new_tokens) in rows
            for (i, j), count in count_shared_characters(old_tokens, new_tokens).items()
        ]
        table = torch.tensor(links, dtype=torch.long, device=originals["input_ids"].device)
        original_indices, self._variant_indices, counts = table.view(-1, 3).unbind(1)
        self._original_indices, self._groups = original_indices.unique(return_inverse=True)
        self._weights = (counts / self._groups.bincount(counts.float())[self._groups])[:, None]

    def pair_states(
        self, original_states: torch.Tensor, variant_states: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the state of each linked original token, and the mean state of its variant tokens.

        The mean is weighted by the shared characters. A deleted or inserted word has no link.
        """
        targets = original_states.flatten(0, 1)[self._original_indices].float()
        terms = variant_states.flatten(0, 1).index_select(0, self._variant_indices) * self._weights
        return targets, torch.zeros_like(targets).index_add(0, self._groups, terms.float())


def get_attention_mask(batch: Any) -> torch.Tensor:
    return batch.get("attention_mask", torch.ones_like(batch["input_ids"]))


def _iter_rows(tokenizer: Any, batch: Any) -> Iterator[tuple[list[int], list[str]]]:
    """Yield each row's tokens without padding, with their indices in the flattened batch."""
    token_ids, mask = batch["input_ids"].cpu(), get_attention_mask(batch).cpu().bool()
    flat_indices = torch.arange(token_ids.numel()).view_as(token_ids)
    for indices, ids, is_token in zip(flat_indices, token_ids, mask, strict=True):
        yield indices[is_token].tolist(), tokenizer.convert_ids_to_tokens(ids[is_token].tolist())
