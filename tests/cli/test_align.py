"""`harken align`."""

import json

import numpy as np
import pytest

import check_subtitles
from clips import OTHER, SENTENCE, save, speak, zeros

FALSE = "Nobody ever said a word of this."


@pytest.fixture
def heard(tmp_path):
    words = [
        {"word": f" {word}", "start": n, "end": n + 1} for n, word in enumerate(SENTENCE.split())
    ]
    segment = {"start": 0, "end": len(words), "text": SENTENCE, "words": words}
    (tmp_path / "talk.json").write_text(json.dumps({"segments": [segment]}))
    return tmp_path / "talk.json"


def test_a_script_is_timed_against_speech(harken, tmp_path):
    audio = np.concatenate([zeros(2), speak(SENTENCE), zeros(3), speak(OTHER)])
    script = [SENTENCE.upper(), FALSE, OTHER.replace("window", "<window>")]
    (tmp_path / "script.txt").write_text("\r\n".join(script), "utf-16")
    save(tmp_path / "talk.wav", audio)
    flags = ("-m", "tiny", "-d", "cpu", "-l", "en", "--beam-size", 1)
    result = harken("align", "talk.wav", "script.txt", *flags, "-f", "txt,vtt", cwd=tmp_path)
    assert "line 2 was not spoken" in result.err and FALSE in result.err
    assert (tmp_path / "talk.txt").read_text().splitlines() == script
    first, second = check_subtitles.parse((tmp_path / "talk.vtt").read_text())
    assert (first.text, second.text) == (script[0], script[2])
    recognised = check_subtitles.parse(harken(tmp_path / "talk.wav", *flags, "-f", "vtt").out)
    assert [first.start, second.start] == [cue.start for cue in recognised]
    assert first.start == pytest.approx(2000, abs=300)


def test_neither_input_is_replaced_and_a_private_script_stays_private(harken, heard, tmp_path):
    late = f"1\n00:01:00,000 --> 00:01:05,000\n{SENTENCE}\n\n"
    (tmp_path / "talk.srt").write_text(late)
    (tmp_path / "talk.srt").chmod(0o600)
    before = heard.read_text()
    harken("align", heard, tmp_path / "talk.srt", "-f", "srt,json", "--overwrite")
    assert (heard.read_text(), (tmp_path / "talk.srt").read_text()) == (before, late)
    timed = tmp_path / "talk.json.srt"
    assert timed.read_text() == f"1\n00:00:00,000 --> 00:00:08,000\n{SENTENCE}\n\n"
    assert timed.stat().st_mode & 0o077 == 0
    assert harken("align", heard, tmp_path / "talk.srt").out == timed.read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["talk.json"], 2, "one recording and its text"),
        (["script.txt", "talk.wav"], 2, "the recording first"),
        (["talk.json", "none.txt"], 1, "none.txt: No such file"),
        (["none.wav", "script.txt"], 1, "none.wav: No such file"),
        (["talk.json", "empty.txt"], 1, "empty.txt: the script has no text"),
        (["talk.json", "huge.txt"], 1, "limit of 5000000 bytes"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_loaded(harken, heard, arguments, status, cause):
    for name, text in dict(script=SENTENCE, empty="\n", huge="word " * 1_100_000).items():
        (heard.parent / f"{name}.txt").write_text(text)
    result = harken("align", *arguments, "-m", "no-such-model", cwd=heard.parent, check=False)
    assert result.code == status and cause in result.err
