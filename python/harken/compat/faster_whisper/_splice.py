"""A recording with its silences cut out."""

import bisect
import itertools

import numpy as np

from harken.audio import SAMPLE_RATE, Samples


class Splice:
    def __init__(self, audio: Samples, spans: list[dict[str, int]]) -> None:
        pieces = [audio[span["start"] : span["end"]] for span in spans]
        self.samples: Samples = np.concatenate([audio[:0], *pieces])
        self._origins = [span["start"] / SAMPLE_RATE for span in spans]
        self._joins = [n / SAMPLE_RATE for n in itertools.accumulate(map(len, pieces), initial=0)]

    def span(self, start: float, end: float) -> tuple[float, float]:
        """A stretch on the recording's clock. A time at a join stays on the stretch's side."""
        first = self._on_clock(start, self._piece(start + 0.001))
        return first, max(first, self._on_clock(end, self._piece(end - 0.001)))

    def word(self, start: float, end: float) -> tuple[float, float]:
        """The same, but within one piece, since no word holds a long silence."""
        piece = self._piece((start + end) / 2)
        return self._on_clock(start, piece), self._on_clock(end, piece)

    def _piece(self, time: float) -> int:
        return min(max(bisect.bisect(self._joins, time) - 1, 0), len(self._origins) - 1)

    def _on_clock(self, time: float, piece: int) -> float:
        inside = min(max(time, self._joins[piece]), self._joins[piece + 1]) - self._joins[piece]
        return round(self._origins[piece] + inside, 3)
