"""The row that each recording gets. A change to it needs a new FORMAT_VERSION in store.py."""

import os
from typing import Any

import pyarrow as pa

from harken import Error, Segment, Transcript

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
    ]
)


def spelled(text: str) -> str:
    """Valid UTF-8, in which the bytes of a file's name that are not are written as \\xNN."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def size_of(path: str) -> int | None:
    try:
        return os.path.getsize(path)
    except OSError:
        return None


def _segment(segment: Segment) -> Row:
    fields = {field.name: getattr(segment, field.name) for field in _SEGMENT}
    return {**fields, "words": [vars(word) for word in segment.words]}


def make_row(path: str, size: int | None, outcome: Transcript | Error) -> Row:
    row = {**dict.fromkeys(SCHEMA.names), "path": spelled(path), "bytes": size}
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
