"""Misspellings that leave a word readable."""

import random
import re
import string
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, zip_longest

from textattack.transformations import WordSwap

from ..text import lexicon
from ..text.edits import Edit
from ..text.keyboard import ADJACENT_KEYS, SURROUNDING_KEYS
from ..text.protected import is_editable_word
from ..text.typos import LONG_WORD_LENGTH, is_readable_misspelling
from ..text.word_lists import CONTRAST_AND_DEGREE_WORDS, FUNCTION_WORDS
from ..textattack_compat.text_builder import TextBuilder
from .base import EditTransformation

# The maximum number of misspellings per word, from level 1 to level 5.
_CANDIDATE_COUNTS = (6, 5, 4, 3, 2)
_LETTER_SEQUENCE = re.compile(r"[^\W\d_]{3,}")
_STEM_LENGTH = 5
# A change from this index on rarely has an effect, so it is not tried with every letter.
_MAX_EDIT_INDEX = 8
_DOUBLED_LETTER_COST = 0.4
# The number of misspellings among which `draw_edit` looks for a readable one.
_DRAW_POOL_SIZE = 16
# How often `draw_edit` draws from this many of a search's first candidates. 0 stands for the
# misspellings with any letter.
_DRAW_WEIGHTS = {1: 0.2, _DRAW_POOL_SIZE: 0.25, 0: 0.55}
_VOWELS = "aeiou"
# Consonants that sound or look alike. Each group is a set of mutual substitutes.
_SIMILAR_CONSONANTS = ("bp", "ck", "cs", "dt", "fv", "gj", "mn", "sz")


def _compute_readability_cost(word: str, misspelling: str) -> float:
    """Return 0 if `misspelling` contains `word`, a low cost for a doubled letter, or else 1."""
    if word in misspelling:
        return 0.0
    old, new = ([letter for letter, _ in groupby(text)] for text in (word, misspelling))
    return _DOUBLED_LETTER_COST if old == new else 1.0


def _get_alphabet(word: str) -> Iterable[str]:
    """Return the Latin alphabet, or the word's own letters if it has none of that alphabet."""
    return string.ascii_lowercase if re.search("[a-z]", word) else dict.fromkeys(word)


class _Misspelling(EditTransformation, WordSwap):
    """Makes one character edit in a word, and keeps its first letter.

    The result is not a known word, and no other common word is as close to it as the original.
    """

    kind = "character"
    prior_effect_scale = 1.0
    prior_effect_std = 0.4
    deterministic = False

    def __init__(self, *, language: str = "en") -> None:
        super().__init__()
        self.language = language

    @abstractmethod
    def _list_misspellings(self, word: str, index: int) -> list[str]:
        """Return the misspellings of the lowercase `word` that affect the letter at `index`."""

    @abstractmethod
    def _list_other_misspellings(self, word: str) -> list[str]:
        """Return the misspellings of the lowercase `word` that use any letter of the alphabet."""

    def _iter_candidates(self, word: str) -> Iterator[str]:
        """Yield the misspellings of the stem in random order, and then those of the other letters.

        A change near the end of a word leaves its stem, and therefore its evidence, as one token.
        """
        stem_end = max(2, min(len(word) - 1, _STEM_LENGTH))
        for indices in (range(1, stem_end), range(stem_end, len(word))):
            candidates = [new for i in indices for new in self._list_misspellings(word, i)]
            yield from random.sample(candidates, len(candidates))

    def propose_edits(
        self, builder: TextBuilder, word_indices: Sequence[int], level: int
    ) -> list[Edit]:
        count = _CANDIDATE_COUNTS[level - 1]
        return [e for i in word_indices for e in islice(self._iter_edits(builder, i, False), count)]

    def iter_extra_edits(self, builder: TextBuilder, word_index: int) -> Iterator[Edit]:
        return self._iter_edits(builder, word_index, uses_any_letter=True)

    def draw_edit(self, builder: TextBuilder, word_index: int) -> Edit | None:
        if part := self._find_part(builder, word_index):
            word = part[0].lower()
            (count,) = random.choices(list(_DRAW_WEIGHTS), list(_DRAW_WEIGHTS.values()))
            candidates = list(islice(self._iter_candidates(word), count))
            candidates = candidates or self._list_other_misspellings(word)
            for new in random.sample(candidates, min(len(candidates), _DRAW_POOL_SIZE)):
                if new != word and is_readable_misspelling(new, word, self.language):
                    return self._create_edit(part, new, word_index)
        return None

    def _find_part(self, builder: TextBuilder, word_index: int) -> re.Match[str] | None:
        """Return the letters to misspell: in a compound or a possessive, the longest part."""
        span = builder.word_spans[word_index]
        parts = _LETTER_SEQUENCE.finditer(builder.text, *span)
        part = max(parts, key=lambda match: len(match[0]), default=None)
        is_allowed = (
            part
            and self._can_misspell(part[0])
            and is_editable_word(builder.text, span, self.language)
        )
        return part if is_allowed else None

    def _create_edit(self, part: re.Match[str], misspelling: str, word_index: int) -> Edit:
        replacement = lexicon.match_case(misspelling, part[0])
        cost = _compute_readability_cost(part[0].lower(), misspelling)
        return Edit(*part.span(), replacement, word_index, source=self, readability_cost=cost)

    def _iter_edits(
        self, builder: TextBuilder, word_index: int, uses_any_letter: bool
    ) -> Iterator[Edit]:
        if not (part := self._find_part(builder, word_index)):
            return
        word = part[0].lower()
        candidates = self._iter_candidates(word)
        if uses_any_letter:
            others = self._list_other_misspellings(word)
            random.shuffle(others)
            candidates = filter(None, chain.from_iterable(zip_longest(candidates, others)))
        seen = {word}
        for new in candidates:
            if new not in seen and is_readable_misspelling(new, word, self.language):
                seen.add(new)
                yield self._create_edit(part, new, word_index)

    def _can_misspell(self, word: str) -> bool:
        """Return False for a mixed-case or unknown word: it may be a name or already misspelled."""
        lowercase = word.lower()
        if lexicon.match_case(lowercase, word) != word:
            return False
        if self.language != "en":
            return lexicon.is_known_word(lowercase, self.language)
        return (
            lexicon.is_english_word(lowercase)
            or lowercase in FUNCTION_WORDS
            or lowercase in CONTRAST_AND_DEGREE_WORDS
        )


class Typo(_Misspelling):
    """Doubles or deletes a letter, transposes two, or inserts the letter of an adjacent key."""

    def _iter_candidates(self, word: str) -> Iterator[str]:
        # A doubled first letter is the most readable typo, so it is always the first candidate.
        yield word[0] + word
        yield from super()._iter_candidates(word)
        # Most typos of a short word are ambiguous, so it needs more candidates.
        insertions = [
            word[:i] + key + word[i:]
            for i in range(1, len(word))
            for letter in word[i - 1 : i + 1]
            for key in SURROUNDING_KEYS.get(letter, "")
        ]
        yield from random.sample(insertions, len(insertions))

    def _list_misspellings(self, word: str, index: int) -> list[str]:
        prefix, letter, suffix = word[:index], word[index], word[index + 1 :]
        typos = [prefix + letter + key + suffix for key in letter + ADJACENT_KEYS.get(letter, "")]
        if len(word) >= LONG_WORD_LENGTH and suffix:
            typos += [prefix + suffix, prefix + suffix[0] + letter + suffix[1:]]
        return typos

    def _list_other_misspellings(self, word: str) -> list[str]:
        indices = range(1, min(len(word), _MAX_EDIT_INDEX))
        return [word[:i] + letter + word[i:] for i in indices for letter in _get_alphabet(word)]


class LetterChange(_Misspelling):
    """Replaces one inner letter of a word of four letters or more.

    A vowel becomes another vowel. In a long word, a consonant can become a similar consonant, or
    the consonant of an adjacent key.
    """

    def _list_misspellings(self, word: str, index: int) -> list[str]:
        prefix, letter, suffix = word[:index], word[index], word[index + 1 :]
        if len(word) <= 3 or not suffix:
            return []
        if letter in _VOWELS:
            return [prefix + vowel + suffix for vowel in _VOWELS]
        similar = "".join(group for group in _SIMILAR_CONSONANTS if letter in group)
        letters = similar + ADJACENT_KEYS.get(letter, "") if len(word) >= LONG_WORD_LENGTH else ""
        return [prefix + new + suffix for new in letters if new not in _VOWELS]

    def _list_other_misspellings(self, word: str) -> list[str]:
        indices = (
            range(1, min(len(word) - 1, _MAX_EDIT_INDEX)) if len(word) >= LONG_WORD_LENGTH else ()
        )
        return [
            word[:i] + letter + word[i + 1 :] for i in indices for letter in _get_alphabet(word)
        ]
