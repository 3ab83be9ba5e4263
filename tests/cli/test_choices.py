"""Options that narrow what is heard or written: clips, listed languages and suppressed tokens."""

import json
from typing import Any

import pytest

from checks import TINY, assert_says
from clips import OTHER, SENTENCE, join, save, seconds, speak, wav, zeros
from desk import Desk
from toy_model import GREETING

THANKS = "Thank you very much for your time."


@pytest.mark.parametrize("mode", ["--vad", "--no-vad", "--sequential"])
def test_only_the_clips_are_heard_and_keep_their_times(harken: Any, mode: str) -> None:
    texts = (THANKS, SENTENCE, " ".join([THANKS] * 20), OTHER, THANKS)
    parts = [join(speak(text), zeros(1)) for text in texts]
    times = [round(seconds(join(*parts[: count + 1])) - 0.5, 2) for count in range(4)]
    flags = ("-f", "json", "--clip_timestamps", ",".join(map(str, times)), mode)
    segments = json.loads(harken(*TINY, "-", *flags, stdin=wav(join(*parts))).out)["segments"]
    for said, start, end in [(SENTENCE, *times[:2]), (OTHER, *times[2:])]:
        inside = [one for one in segments if start <= one["start"] <= one["end"] <= end]
        assert_says("".join(one["text"] for one in inside), said)
        segments = segments[len(inside) :]
    assert segments == []


def test_other_clips_are_another_recording(desk: Desk) -> None:
    desk.record("a.wav", 3)
    desk.transcribe("a.wav", "-o", ".")
    for whole in "0", "":
        assert "already done" in desk.transcribe("a.wav", "-o", ".", "--clip_timestamps", whole).err
    assert "a.wav.txt" in desk.transcribe("a.wav", "-o", ".", "--clip_timestamps", "1,2").err


def test_a_suppressed_token_is_never_written(desk: Desk) -> None:
    desk.record("a.wav")
    letter = ord("e") - ord("!")
    flags = ("a.wav", "--no-fallback", "--suppress_tokens")
    assert desk.transcribe(*flags, "").out.strip() == GREETING
    without = desk.transcribe(*flags, f"-1,{letter}").out.strip()
    assert without.startswith("H") and without.endswith("llo.") and "e" not in without


def test_detection_keeps_to_a_list(harken: Any, tmp_path: Any) -> None:
    clip = save(tmp_path / "s.wav", speak(SENTENCE))
    flags = (*TINY, clip, "-f", "json", "--no-fallback", "--beam-size", 1, "-l")
    assert json.loads(harken(*flags, "German, en").out)["language"] == "en"
    assert json.loads(harken(*flags, "de,nl").out)["language"] in ("de", "nl")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-l de,xx", "'xx'"),
        ("-l de,yue", "'yue'"),
        ("--clip_timestamps 20,10", "must rise"),
        ("--clip_timestamps 1,2 --start 5", "outside"),
        ("--suppress_tokens 5000", "ids below 1864"),
        ("--suppress_tokens a", "whole number"),
    ],
)
def test_a_bad_choice_is_refused(desk: Desk, flags: str, cause: str) -> None:
    desk.record("a.wav")
    result = desk.transcribe("a.wav", *flags.split(), check=False)
    assert (result.code, result.out) == (2, "") and cause in result.err


def test_earlier_text_is_said_to_need_sequential_mode(desk: Desk) -> None:
    desk.record("a.wav")
    assert "--sequential" in desk.transcribe("a.wav", "--condition_on_previous_text", "True").err
