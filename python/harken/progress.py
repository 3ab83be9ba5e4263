"""How far long work has come."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harken._jobs import Message

QUIET_SECONDS = 1.0


@dataclass(frozen=True)
class Progress:
    """What a `progress=` function is given."""

    done: float
    total: float | None
    """An estimate; None where it is unknown."""
    unit: str
    """It is "s" of one recording, "file" for many, and "B" for a download."""


ProgressChoice = bool | Callable[[Progress], object] | None
"""None draws a bar on a terminal or in a notebook once the work has taken a second."""


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Meter:
    """Passes progress to the caller's function, or draws it."""

    def __init__(self, choice: ProgressChoice, title: str, unit: str) -> None:
        self._report = choice if callable(choice) else None
        self._draws = _is_watched() if choice is None else not callable(choice) and bool(choice)
        self._from = time.monotonic() + (QUIET_SECONDS if choice is None else 0)
        self._transient = choice is None
        self._title = title
        self._unit = unit
        self._bar: Any = None

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, done: float, total: float | None) -> None:
        if self._report is not None:
            self._report(Progress(done, total, self._unit))
        elif self._draws and time.monotonic() >= self._from:
            self._draw(round(done), round(max(done, total)) if total else None)

    def show_download(self, message: Message) -> None:
        if message.second:
            self.update(message.first, message.second)

    def _draw(self, done: int, total: int | None) -> None:
        if self._bar is None:
            from tqdm import tqdm  # Late, like NumPy: either would double the time to import.

            self._bar = tqdm(
                desc=self._title,
                initial=done,
                total=total,
                unit=self._unit,
                unit_scale=self._unit == "B",
                leave=not self._transient,
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)
