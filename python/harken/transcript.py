"""Results. They are plain data: change them, pickle them, and write them in any format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from harken import _core
from harken._files import Readers, write_whole
from harken._jobs import logger
from harken.errors import InvalidArgumentError

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass
class Word:
    """A word with its leading space and its punctuation. Times are seconds."""

    word: str
    start: float
    end: float
    probability: float = 0.0


@dataclass
class Segment:
    """A phrase. Its fields are openai-whisper's, and its text has a leading space."""

    start: float
    end: float
    text: str
    words: list[Word] = field(default_factory=list, repr=False)
    """Empty without `word_timestamps=True`."""
    speaker: str | None = None
    """Set with `diarize`."""
    language: str | None = None
    """Set unless one language was named."""
    id: int = field(default=0, repr=False)
    seek: int = field(default=0, repr=False)
    tokens: list[int] = field(default_factory=list, repr=False)
    temperature: float = field(default=0.0, repr=False)
    avg_logprob: float = field(default=0.0, repr=False)
    compression_ratio: float = field(default=0.0, repr=False)
    no_speech_prob: float = field(default=0.0, repr=False)
    markup: str | None = field(default=None, repr=False)
    """Of a cue from subtitles: its line breaks and tags, which are kept until `text` changes."""
    placement: str | None = field(default=None, repr=False)
    """The settings of a WebVTT cue."""
    unspoken: bool = field(default=False, repr=False)
    """Part of a script that was not heard."""


@dataclass
class Turn:
    """A stretch in which one person speaks, whether or not its words were made out."""

    start: float
    end: float
    speaker: str


def segment_from(fields: dict[str, Any]) -> Segment:
    return Segment(**{**fields, "words": [Word(**word) for word in fields.get("words", ())]})


def transcript_from(fields: dict[str, Any], segments: list[Segment]) -> Transcript:
    names = ("language", "language_probability", "duration", "warnings")
    plain = {name: fields[name] for name in names}
    turns = [Turn(**turn) for turn in fields.get("turns", ())]
    return Transcript(segments, **plain, model=fields.get("model"), turns=turns)


class SubtitleOptions(TypedDict, total=False):
    max_line_width: int
    """Columns. Default: 42."""
    max_line_count: int
    """Default: 2."""
    max_words: int
    """In a cue. Default: no limit."""
    max_seconds: float
    """Default: 7."""
    highlight_words: bool
    """Marks each word as it is spoken."""
    reshape: bool
    """Applies even the default limits to cues that were read from subtitles."""
    min_seconds: float | None
    """A rule that cues are stretched into silence to keep, like the next."""
    max_reading_speed: float | None
    """Columns a second."""
    max_lead: float
    """Seconds that a cue may come early to keep those two. Default: 0.5."""
    min_gap: float
    """Seconds between cues."""
    offset: float
    """Seconds that are added to every time, also in documents."""
    dialogue: bool
    """Leaves speakers' names out, and shows a quick exchange as one subtitle with dashes."""


@dataclass
class Transcript:
    """What was said in one recording."""

    segments: list[Segment] = field(repr=False)
    language: str | None = None
    """A code; None when nothing was spoken."""
    language_probability: float = 0.0
    duration: float = 0.0
    warnings: list[str] = field(default_factory=list)
    """Reasons for doubt, such as damaged audio."""
    incomplete: bool = False
    """A whole recording that was joined into the input could not be read."""
    model: str | None = None
    """The one that wrote the text, or both of a pair with "+" between them."""
    turns: list[Turn] = field(default_factory=list, repr=False)
    """With `diarize="voices"`. They overlap where people do."""

    _readers = Readers()  # Its recording's. Being no field, it is neither compared nor written.

    @property
    def text(self) -> str:
        """All the segments' text, with no space at either end."""
        return "".join(segment.text for segment in self.segments).strip()

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    def __str__(self) -> str:
        return self.text

    def format(self, format: str, **options: Unpack[SubtitleOptions]) -> str:
        """The file that `harken -f` writes for txt, srt, vtt, json, tsv, csv, lrc, md or rttm."""
        if format.strip(" .").lower() == "docx":
            raise InvalidArgumentError("docx is not text; use to_docx or save")
        return self._file(format, options).decode()

    def _file(self, format: str, options: SubtitleOptions) -> bytes:
        content, warnings = _core.render(json.dumps(asdict(self), default=float), format, options)
        for warning in warnings:
            logger.warning("%s", warning)
        return content

    def to_srt(self, **options: Unpack[SubtitleOptions]) -> str:
        """SubRip subtitles. Their times are best after `word_timestamps=True`."""
        return self.format("srt", **options)

    def to_vtt(self, **options: Unpack[SubtitleOptions]) -> str:
        """WebVTT subtitles. Their times are best after `word_timestamps=True`."""
        return self.format("vtt", **options)

    def to_docx(self, *, offset: float = 0) -> bytes:
        """A Word document, in paragraphs with their times and speakers."""
        return self._file("docx", {"offset": offset})

    def to_json(self) -> str:
        return self.format("json")

    def to_dict(self) -> dict[str, Any]:
        """The shape that openai-whisper's `transcribe` returns."""
        fields: dict[str, Any] = json.loads(self.to_json())
        return fields

    def save(self, path: str | os.PathLike[str], **options: Unpack[SubtitleOptions]) -> None:
        """Writes the format that the extension names.

        The file appears whole, and is no more readable than the recording or the file it replaces.
        """
        content = self._file(Path(path).suffix, options)
        real = Path(os.path.realpath(path))
        replaceable = real.is_file() and all(os.access(p, os.W_OK) for p in (real, real.parent))
        if replaceable or not os.path.exists(path):
            write_whole(real, content, self._readers)
        else:  # A pipe, a device, or a file that must stay the one it is.
            Path(path).write_bytes(content)

    def align(self, script: Script) -> Transcript:
        """As `Model.align`, for a recording that was transcribed with `word_timestamps=True`."""
        timed = transcript_of(_core.align(script_text(script), self.to_json()))
        timed.incomplete = self.incomplete
        timed._readers = self._readers & script_readers(script)
        for warning in timed.warnings[len(self.warnings) :]:
            logger.warning("%s", warning)
        return timed

    @staticmethod
    def from_json(text: str | bytes) -> Transcript:
        """Reads our JSON, openai-whisper's, SRT or WebVTT. Bytes are UTF-8, or marked UTF-16."""
        source = _core.decode_text(text) if isinstance(text, bytes) else text
        return transcript_of(_core.render(source, "json", {})[0])

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Transcript:
        """Reads a JSON, SRT or WebVTT file."""
        transcript = Transcript.from_json(Path(path).read_bytes())
        transcript._readers = Readers.of(path)
        return transcript


Script = str | bytes | os.PathLike[str] | Transcript


def script_text(script: Script) -> str:
    if isinstance(script, Transcript):
        return script.to_json()
    content = Path(script).read_bytes() if isinstance(script, os.PathLike) else script
    return _core.decode_text(content) if isinstance(content, bytes) else content


def script_readers(script: Script) -> Readers:
    if isinstance(script, Transcript):
        return script._readers
    return Readers.of(script) if isinstance(script, os.PathLike) else Readers()


def transcript_of(text: str | bytes) -> Transcript:
    fields = json.loads(text)
    return transcript_from(fields, [segment_from(item) for item in fields["segments"]])
