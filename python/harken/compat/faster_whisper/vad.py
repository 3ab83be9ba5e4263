"""faster_whisper.vad"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harken import _core, _jobs
from harken.audio import SAMPLE_RATE, Samples, load_audio

FRAME_SECONDS = _core.speech_frame_samples / SAMPLE_RATE


@dataclass
class VadOptions:
    """How probabilities of speech become stretches of it."""

    threshold: float = 0.5
    """Speech starts at this probability."""
    neg_threshold: float | None = None
    """And pauses below this one. Default: 0.15 less."""
    min_speech_duration_ms: int = 0
    max_speech_duration_s: float = math.inf
    """A longer stretch is split where speech is least likely."""
    min_silence_duration_ms: int = 2000
    """A shorter pause does not end a stretch."""
    speech_pad_ms: int = 400


def _stretches(speech: list[float], options: VadOptions) -> list[list[int]]:
    """The first frame of each, and the one after its last."""
    lower = options.neg_threshold
    lower = max(options.threshold - 0.15, 0.01) if lower is None else lower
    found: list[list[int]] = []
    speaking = False
    for frame, probability in enumerate(speech):
        speaking = probability >= (lower if speaking else options.threshold)
        if not speaking:
            continue
        pause = (frame - found[-1][1]) * FRAME_SECONDS if found else math.inf
        if pause * 1000 > options.min_silence_duration_ms:
            found.append([frame, frame])
        found[-1][1] = frame + 1
    shortest = options.min_speech_duration_ms / 1000 / FRAME_SECONDS
    return [stretch for stretch in found if stretch[1] - stretch[0] > shortest]


def _split(speech: list[float], first: int, end: int, longest: float) -> Iterator[tuple[int, int]]:
    while end - first > longest:
        cut = min(
            range(first + int(longest), first + int(longest) // 2, -1), key=speech.__getitem__
        )
        yield first, cut
        first = cut
    yield first, end


def get_speech_timestamps(
    audio: Samples,
    vad_options: VadOptions | None = None,
    sampling_rate: int = SAMPLE_RATE,
    **kwargs: Any,
) -> list[dict[str, int]]:
    """The "start" and "end" sample of each stretch of speech."""
    options = vad_options or VadOptions(**kwargs)
    samples = load_audio(audio, sample_rate=sampling_rate)
    speech = _jobs.run(_core.detect_speech, samples).tolist()
    pad = options.speech_pad_ms / 1000
    longest = max((options.max_speech_duration_s - 2 * pad) / FRAME_SECONDS, 1)
    spans = [
        [start * FRAME_SECONDS - pad, stop * FRAME_SECONDS + pad]
        for first, end in _stretches(speech, options)
        for start, stop in _split(speech, first, end, longest)
    ]
    for earlier, later in itertools.pairwise(spans):
        if earlier[1] > later[0]:
            earlier[1] = later[0] = (earlier[1] + later[0]) / 2
    length = round(len(samples) * sampling_rate / SAMPLE_RATE)
    return [
        {
            "start": max(round(start * sampling_rate), 0),
            "end": min(round(end * sampling_rate), length),
        }
        for start, end in spans
    ]
