"""Error rates after the Whisper paper's text normaliser, and how far two of them really differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from oracle import openai_module
from speech_sets import Clip

SCORED_BY_CHARACTERS = {"zh", "ja"}
BLOCK_WORDS = 50  # Long recordings are resampled in blocks of about this many.
RESAMPLES = 10_000


@cache
def normaliser(language: str) -> Callable[[str], str]:
    module = openai_module("normalizers")
    kind = module.EnglishTextNormalizer if language == "en" else module.BasicTextNormalizer
    chosen: Callable[[str], str] = kind()
    return chosen


def units(text: str, language: str) -> list[str]:
    words = normaliser(language)(text).split()
    return list("".join(words)) if language in SCORED_BY_CHARACTERS else words


def block_errors(reference: Sequence[str], heard: Sequence[str]) -> NDArray[np.int64]:
    """[blocks, 2]: the length of each block of the reference, and the errors that fall in it."""
    counts = np.zeros((max(len(reference), 1), 2), np.int64)
    counts[: len(reference), 0] = 1
    for edit in Levenshtein.editops(reference, heard):
        counts[min(edit.src_pos, len(counts) - 1), 1] += 1
    blocks = np.array_split(counts, max(1, len(reference) // BLOCK_WORDS))
    return np.array([block.sum(axis=0) for block in blocks])


@dataclass(frozen=True)
class Comparison:
    """Error rates in percent. `low` to `high` is the 90% interval of ours minus the oracle's."""

    units: int
    ours: float
    oracle: float
    low: float
    high: float

    def misses(self, margin: float) -> bool:
        """By the measured difference: a small set's wide interval excuses nothing."""
        return self.ours - self.oracle > margin

    def __str__(self) -> str:
        return (
            f"{self.units:5} units  ours {self.ours:5.2f}%  oracle {self.oracle:5.2f}%  difference "
            f"{self.ours - self.oracle:+.2f} ({self.low:+.2f} to {self.high:+.2f})"
        )


def errors(clip: Clip, text: str) -> NDArray[np.int64]:
    return block_errors(units(clip.text, clip.language), units(text, clip.language))


def compare(rows: Sequence[tuple[Clip, str, str]]) -> Comparison:
    """A paired bootstrap over rows of a clip, our text and the oracle's."""
    sizes, ours = np.concatenate([errors(clip, text) for clip, text, _ in rows]).T
    _, oracle = np.concatenate([errors(clip, text) for clip, _, text in rows]).T
    picks = np.random.default_rng(0).integers(len(sizes), size=(RESAMPLES, len(sizes)))
    differences = 100 * (ours - oracle)[picks].sum(axis=1) / sizes[picks].sum(axis=1)
    low, high = np.percentile(differences, [5, 95])
    total = int(sizes.sum())
    return Comparison(total, 100 * ours.sum() / total, 100 * oracle.sum() / total, low, high)


def start_errors(
    aligned: Sequence[tuple[float, str]], heard: Sequence[tuple[float, str]]
) -> list[float]:
    """Seconds from the aligner's start to ours, for the words of (start, word) that both have."""

    def spellings(words: Sequence[tuple[float, str]]) -> list[str]:
        return ["".join(filter(str.isalnum, word.lower())) for _, word in words]

    runs = Levenshtein.editops(spellings(aligned), spellings(heard)).as_matching_blocks()
    return [heard[run.b + i][0] - aligned[run.a + i][0] for run in runs for i in range(run.size)]
