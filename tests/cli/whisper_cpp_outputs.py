"""Strict readers of what whisper.cpp writes. Each gives (start, end, text), in milliseconds."""

import csv
import io
import json
import re
from typing import Any

Row = tuple[int, int, str]

CLOCK = r"\d\d:\d\d:\d\d"
MODEL_KEYS = ["type", "multilingual", "vocab", "audio", "text", "mels", "ftype"]
SEGMENT_KEYS = {"id", "text", "start", "end", "tokens", "words"}
SEGMENT_KEYS |= {"temperature", "avg_logprob", "no_speech_prob"}


def milliseconds(clock: str) -> int:
    hours, minutes, seconds, rest = map(int, re.split("[:.,]", clock))
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + rest


def _rows(opening: str, entry: str, text: str) -> list[Row]:
    assert re.fullmatch(f"{opening}(?:{entry})*", text), text
    return [(milliseconds(a), milliseconds(b), said) for a, b, said in re.findall(entry, text)]


def printed(text: str) -> list[Row]:
    return _rows("\n", rf"\[({CLOCK}\.\d{{3}}) --> ({CLOCK}\.\d{{3}})\]  (.*)\n", text)


def srt(text: str) -> list[Row]:
    return _rows("", rf"\d+\n({CLOCK},\d{{3}}) --> ({CLOCK},\d{{3}})\n(.*)\n\n", text)


def vtt(text: str) -> list[Row]:
    return _rows("WEBVTT\n\n", rf"({CLOCK}\.\d{{3}}) --> ({CLOCK}\.\d{{3}})\n(.*)\n\n", text)


def table(text: str) -> list[Row]:
    assert re.fullmatch(r'start,end,text\n(\d+,\d+,".*"\n)*', text), text
    return [(int(a), int(b), said) for a, b, said in list(csv.reader(io.StringIO(text)))[1:]]


def lyrics(text: str) -> list[tuple[int, str]]:
    """These have only starts, in hundredths of a second."""
    line = r"\[(\d\d):(\d\d)\.(\d\d)\](.*)\n"
    assert re.fullmatch(rf"\[by:whisper\.cpp\]\n(?:{line})*", text), text
    return [(int(m) * 6000 + int(s + c), said) for m, s, c, said in re.findall(line, text)]


def _timed(entry: dict[str, Any]) -> Row:
    start, end = entry["offsets"]["from"], entry["offsets"]["to"]
    assert [start, end] == [milliseconds(entry["timestamps"][key]) for key in ("from", "to")]
    return start, end, entry["text"]


def json_file(text: str) -> list[Row]:
    whole = json.loads(text)
    assert list(whole) == ["systeminfo", "model", "params", "result", "transcription"]
    assert list(whole["model"]) == MODEL_KEYS
    assert list(whole["params"]) == ["model", "language", "translate"]
    assert f'\n\t"result": {{\n\t\t"language": "{whole["result"]["language"]}"\n\t}},\n' in text
    for entry in whole["transcription"]:
        assert list(entry)[:3] == ["timestamps", "offsets", "text"]
    return [_timed(entry) for entry in whole["transcription"]]


def json_tokens(text: str) -> list[Row]:
    """Those of -ojf, but for the control tokens."""
    tokens = [token for entry in json.loads(text)["transcription"] for token in entry["tokens"]]
    for token in tokens:
        assert list(token) == ["text", "timestamps", "offsets", "id", "p", "t_dtw"]
        assert 0 <= token["p"] <= 1
    return [_timed(token) for token in tokens if not token["text"].startswith("[_")]


def verbose_reply(text: str) -> list[Row]:
    whole = json.loads(text)
    assert {"task", "language", "duration", "text", "segments"} <= set(whole)
    assert whole["text"] == "".join(segment["text"] + "\n" for segment in whole["segments"])
    for index, segment in enumerate(whole["segments"]):
        assert set(segment) == SEGMENT_KEYS and segment["id"] == index
        assert "".join(word["word"] for word in segment["words"]) == segment["text"]
        for word in segment["words"]:
            assert set(word) == {"word", "start", "end", "t_dtw", "probability"}
    return [
        (round(s["start"] * 1000), round(s["end"] * 1000), s["text"]) for s in whole["segments"]
    ]
