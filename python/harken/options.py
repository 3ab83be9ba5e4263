"""The keyword arguments that steer a transcription."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, SupportsIndex, TypedDict

from harken.errors import FileError, MissingFileError

Task = Literal["transcribe", "translate"]
Weights = Literal["auto", "f32", "f16", "int8", "int4", "fp8"]


class _Shared(TypedDict, total=False):
    language: str | None
    """A code or an English name. Default: detected. "multi" looks harder for switches, and a list
    such as "de,en" limits the choice."""
    task: Task
    """Default: "transcribe". "translate" gives English."""
    prompt: str | None
    """Context and style for the whole recording."""
    hotwords: str | Sequence[str] | None
    """Names and terms to expect throughout."""
    vad_threshold: float
    """How sure the speech detector must be, from 0 to 1. Default: 0.5."""
    beam_size: int
    """Default: 5. 1 is greedy, and faster."""
    best_of: int
    """Samples drawn above temperature 0. Default: 5."""
    temperature: float | Sequence[float]
    """Tried in turn until a window passes. Default: 0 to 1 by 0.2. One number never retries."""
    patience: float
    length_penalty: float | None
    compression_ratio_threshold: float | None
    logprob_threshold: float | None
    no_speech_threshold: float | None
    suppress_tokens: Sequence[int]
    """Ids that are never written. Default: [-1], the model's list of non-speech symbols."""
    seed: int


class Options(_Shared, total=False):
    """For recordings. Those with no note here mean what they do in openai-whisper."""

    word_timestamps: bool
    """Fills `Segment.words`, which also makes better subtitles."""
    timestamps: bool
    """False decodes without timestamp tokens."""
    vad: bool
    """False transcribes everything, with no speech detector."""
    sequential: bool
    """The reference algorithm: one window after another, each prompted with the text before."""
    condition_on_previous_text: bool
    """Only with `sequential`."""
    start: float
    """Seconds. Times stay in the recording's clock."""
    end: float | None
    clip_timestamps: Sequence[float]
    """Only these parts: start, end, start and so on, in seconds."""
    track: int | None
    """The audio track, from 0. Default: the one that suits `language` and the file's flags."""
    channel: int | None
    """Uses one channel, from 0, in place of a mix."""
    speakers_by_channel: bool
    """Labels each segment with the channel that it is on."""
    diarize: Literal["voices", "channels", "none"] | None
    """Labels each segment with its speaker. "voices" also fills `Transcript.turns`."""
    speakers: int | tuple[int, int] | str | None
    """How many voices there are: a number, or the least and the most. Default: found."""
    known_speakers: Mapping[str, str | os.PathLike[str] | bytes] | None
    """Names, each with a media file, or its bytes, in which that person speaks the most."""
    speakers_by_voice: bool
    """The same as `diarize="voices"`. The two above and the two below imply it."""
    min_speakers: int | None
    max_speakers: int | None
    urgent: bool
    """Goes ahead of other threads' work."""


class LiveOptions(_Shared, total=False):
    """For live audio."""

    sample_rate: int
    """Of the audio that is pushed. Default: 16000."""
    pause: float
    """The seconds of silence that end a turn. Default: 0.5."""
    previews: bool
    """False leaves out "partial" events, and saves their work."""


def _sample(source: object) -> object:
    if not isinstance(source, str | os.PathLike):
        return source
    try:
        return Path(source).expanduser().read_bytes()
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"{os.fspath(source)}: {error.strerror}") from None


def for_engine(options: Mapping[str, Any]) -> dict[str, Any]:
    """Gives each option the one type that the engine takes for it."""
    plain = dict(options)
    if (temperature := plain.get("temperature")) is not None:
        plain["temperature"] = (
            list(temperature) if isinstance(temperature, Iterable) else [temperature]
        )
    if isinstance(hotwords := plain.get("hotwords"), list | tuple):
        plain["hotwords"] = ", ".join(hotwords)
    if isinstance(speakers := plain.get("speakers"), list | tuple):
        plain["speakers"] = "-".join(map(str, speakers))
    elif isinstance(speakers, SupportsIndex):
        plain["speakers"] = str(speakers)
    if isinstance(known := plain.get("known_speakers"), Mapping):
        plain["known_speakers"] = [(name, _sample(source)) for name, source in known.items()]
    return plain
