"""The row that each recording gets. A change to it needs a new FORMAT_VERSION in store.py."""

import os
from typing import Any, NamedTuple

import pyarrow as pa

from harken import Error, Segment, Transcript, _core

Row = dict[str, Any]

_TIMES = [("start", pa.float64()), ("end", pa.float64())]
_WORD = pa.struct([*_TIMES, ("word", pa.string()), ("probability", pa.float64())])
_SEGMENT = pa.struct(
    [
        *_TIMES,
        ("text", pa.string()),
        ("speaker", pa.string()),
        ("language", pa.string()),
        ("avg_logprob", pa.float64()),
        ("no_speech_prob", pa.float64()),
        ("words", pa.list_(_WORD)),
    ]
)
SCHEMA = pa.schema(
    [
        ("path", pa.string()),
        ("bytes", pa.int64()),
        ("text", pa.string()),
        ("language", pa.string()),
        ("duration", pa.float64()),
        ("segments", pa.list_(_SEGMENT)),
        ("warnings", pa.list_(pa.string())),
        ("error", pa.string()),
        ("identity", pa.string()),
    ]
)


def spelled(text: str) -> str:
    """Valid UTF-8, in which the bytes of a file's name that are not are written as \\xNN."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


class Recording(NamedTuple):
    """What a row remembers of its file: only the path, if the file could not be read."""

    path: str
    bytes: int | None = None
    identity: str | None = None
    """The hashes by which the command knows a recording. Version 1 had only the size."""


def identify(path: str, known: str | None = None) -> Recording:
    """Reads the file. It has a size and no identity if it is not the recording that is `known`."""
    try:
        return Recording(path, os.path.getsize(path), _core.identify(path, known))
    except OSError:
        return Recording(path)


def review(known: list[Recording]) -> list[Recording]:
    return [identify(recording.path, recording.identity) for recording in known]


def _segment(segment: Segment) -> Row:
    fields = {field.name: getattr(segment, field.name) for field in _SEGMENT}
    return {**fields, "words": [vars(word) for word in segment.words]}


def make_row(recording: Recording, outcome: Transcript | Error) -> Row:
    row = {**dict.fromkeys(SCHEMA.names), **recording._asdict(), "path": spelled(recording.path)}
    if isinstance(outcome, Error):
        return {**row, "error": spelled(str(outcome))}
    return {
        **row,
        "text": outcome.text,
        "language": outcome.language,
        "duration": outcome.duration,
        "segments": [_segment(segment) for segment in outcome.segments],
        "warnings": outcome.warnings,
        "error": "a recording in it was passed over" if outcome.incomplete else None,
    }
