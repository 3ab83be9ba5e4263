"""Audio, from wherever it is to what the engine takes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from harken import _core, _jobs
from harken.errors import InvalidArgumentError, MissingFileError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SAMPLE_RATE = 16000
MOST_CHANNELS = 8
MEMORY_BYTES = 64 << 20  # A file object that holds more is copied to a temporary file.

Samples: TypeAlias = "NDArray[np.float32]"


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Array(Protocol):
    def __array__(self) -> Any: ...


Audio: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Readable | Array
"""A path, the bytes of a media file, a file opened with "rb", or an array of samples."""


def to_samples(audio: object) -> Samples:
    """[samples] or [samples, channels] at full scale 1, from an array of floats or of PCM."""
    import numpy as np

    array = np.asarray(audio)
    if array.ndim == 0:
        raise TypeError(f"audio is a path, bytes, a file or an array, not {type(audio).__name__}")
    if array.dtype.kind == "i" and array.dtype.itemsize in (2, 4):
        array = array.astype(np.float32) / -float(np.iinfo(array.dtype).min)
    elif array.dtype.kind != "f":
        raise InvalidArgumentError(f"samples must be floats, int16 or int32, not {array.dtype}")
    if array.ndim == 2 and 0 < array.shape[0] < array.shape[1]:
        array = array.T
    if array.ndim > 2 or (array.ndim == 2 and not 0 < array.shape[1] <= MOST_CHANNELS):
        raise InvalidArgumentError(
            f"an array of shape {array.shape} is not one recording of up to {MOST_CHANNELS} "
            "channels; pass several to transcribe_many"
        )
    return np.ascontiguousarray(array[:, 0] if array.shape[1:] == (1,) else array, np.float32)


def _read(file: Readable, cleanup: contextlib.ExitStack) -> str | bytes:
    held = bytearray()
    while len(held) <= MEMORY_BYTES:
        more = file.read(1 << 20)
        if isinstance(more, str):
            raise TypeError('open the recording with mode "rb"')
        if not more:
            return bytes(held)
        held += more
    import tempfile

    path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), "audio")
    with open(path, "wb") as copy:
        copy.write(held)
        while more := file.read(1 << 20):
            copy.write(more)
    return path


def for_engine(
    audio: Audio, sample_rate: int | None, cleanup: contextlib.ExitStack
) -> str | bytes | tuple[Samples, int]:
    """An array comes with its rate. The result is good until `cleanup` is closed."""
    if isinstance(audio, str | os.PathLike):
        path = os.fsdecode(audio)
        if not os.path.exists(path):
            advice = "; download it, and pass the bytes" if "://" in path else ""
            raise MissingFileError(f"{path}: no such file{advice}")
        return path
    if isinstance(audio, bytes | bytearray | memoryview):
        return bytes(audio)
    if hasattr(audio, "read"):
        return _read(audio, cleanup)  # type: ignore[arg-type]
    rate = SAMPLE_RATE if sample_rate is None else sample_rate
    if not 1000 <= rate <= 768000 or rate != int(rate):
        raise InvalidArgumentError(f"the sample rate must be from 1000 to 768000 Hz, not {rate}")
    return to_samples(audio), int(rate)


def load_channels(audio: Audio, sample_rate: int | None, separate: bool) -> list[Samples]:
    with contextlib.ExitStack() as cleanup:
        source = for_engine(audio, sample_rate, cleanup)
        if isinstance(source, tuple) and source[1] == SAMPLE_RATE and source[0].ndim == 1:
            return [source[0]]
        channels: list[Samples] = _jobs.run(_core.decode_audio, source, separate)
        return channels


def load_audio(audio: Audio, *, sample_rate: int | None = None) -> Samples:
    """A whole recording as 16 kHz mono float32. `sample_rate` is that of an array."""
    return load_channels(audio, sample_rate, separate=False)[0]


def microphone(name: str = "") -> Iterator[Samples]:
    """Endless 16 kHz audio for `Model.live`. `name` is part of a device's. It needs PortAudio."""
    device = _core.Microphone(name)
    while True:
        yield device.read()
