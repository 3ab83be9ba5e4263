"""Transcription of speech while it is being spoken."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from harken import _core, _jobs
from harken.audio import Array, Samples, to_samples
from harken.errors import InvalidArgumentError
from harken.options import for_engine

Chunk: TypeAlias = bytes | bytearray | memoryview | Array
"""An array of samples, or the bytes of mono 16-bit little-endian PCM."""

PUSH_SAMPLES = 16000  # A push waits while five minutes are undone, so each must be brief.


@dataclass(frozen=True)
class LiveEvent:
    """Times are seconds since the first sample."""

    type: str
    """A "partial" is a guess at what follows the final text, and replaces the guess before it.
    A "final" is never taken back. The others have no text: "speech_started", "speech_stopped",
    "turn_ended", and "behind" while the device cannot keep up."""
    text: str
    start: float
    end: float
    language: str | None


class LiveSession:
    """One stream of audio, from `Model.open_live`. Use it from one thread at a time."""

    def __init__(self, engine: _core.Engine, options: Mapping[str, Any]) -> None:
        live = _core.Live(engine, for_engine(options))
        self._live: _core.Live | None = _jobs.track(live)
        self._odd_byte = b""
        self._flushes = 0  # Asked for, and not yet done.
        self._events: list[LiveEvent] = []

    def __enter__(self) -> LiveSession:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def push(self, chunk: Chunk) -> list[LiveEvent]:
        """Adds audio, and returns the events so far without waiting for its text."""
        samples = self._samples(chunk)
        for start in range(0, len(samples), PUSH_SAMPLES):
            self._open().push(samples[start : start + PUSH_SAMPLES])
        return self.events()

    def events(self, timeout: float = 0) -> list[LiveEvent]:
        """The events since the last call, after waiting up to `timeout` seconds for one."""
        while not self._events and timeout > _jobs.WAIT_SECONDS:
            self._collect(_jobs.WAIT_SECONDS)
            timeout -= _jobs.WAIT_SECONDS
        self._collect(0 if self._events else timeout)
        events, self._events = self._events, []
        return events

    def flush(self) -> list[LiveEvent]:
        """Ends the turn, waits until all text is final, and returns the events. More may follow."""
        self._open().flush()
        self._flushes += 1
        while self._flushes:
            self._collect(_jobs.WAIT_SECONDS)
        return self.events()

    def close(self) -> None:
        """Drops what is not yet final."""
        self._live = None

    def _open(self) -> _core.Live:
        if self._live is None:
            raise InvalidArgumentError("the live session is closed")
        return self._live

    def _collect(self, seconds: float) -> None:
        self._open().check()
        for kind, text, start, end, language in self._open().take(seconds):
            if kind == "flushed":
                self._flushes -= 1
            else:
                self._events.append(LiveEvent(kind, text, start, end, language or None))

    def _samples(self, chunk: Chunk) -> Samples:
        import numpy as np

        if isinstance(chunk, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(chunk)
            self._odd_byte = data[len(data) // 2 * 2 :]
            return to_samples(np.frombuffer(data, "<i2", len(data) // 2))
        samples = to_samples(chunk)
        mono: Samples = samples.mean(axis=1) if samples.ndim == 2 else samples
        return mono
