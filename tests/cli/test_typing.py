"""Arguments as they come from pasting, and from scripts and lists that were saved on Windows."""

import json

import pytest

from checks import names_in
from clips import save, tone
from toy_model import FLAGS, GREETING


@pytest.fixture
def run(harken, toy, tmp_path):
    save(tmp_path / "a.wav", tone(1))
    return lambda *args, **options: harken(
        "-m", toy, "-d", "cpu", *FLAGS, *args, cwd=tmp_path, **options
    )


@pytest.mark.parametrize("shape", ["{}\r", " {} ", "\ufeff{}", "{}\u00a0"])
def test_margins_are_ignored_everywhere(run, toy, tmp_path, shape):
    (tmp_path / "names").write_text("Zoë")
    options = {"-m": toy, "-o": "out", "-f": "JSON,", "-l": "English", "--task": "Transcribe"}
    options |= {"--hotwords-file": "names", "--End": "0.5", "--batch": 1, "--overwrite": "True"}
    words = [word for flag, value in options.items() for word in (flag, shape.format(value))]
    run(*words, shape.format("a.wav"), "--no-fallback\r")
    assert json.loads((tmp_path / "out/a.json").read_text())["duration"] == 1


def test_quotes_and_a_tilde_that_no_shell_took_away(run, tmp_path):
    run('"a.wav"', "--output-dir=~/texts", env={"HOME": tmp_path / "home"})
    assert names_in(tmp_path) == ["a.wav", "home/texts/a.txt"]


def test_a_name_that_really_ends_in_a_space_is_kept(run, tmp_path):
    (tmp_path / "a.wav").rename(tmp_path / "a.wav ")
    (tmp_path / "a.wav").write_text("not a recording")
    assert run("a.wav ").out == GREETING + "\n"


@pytest.mark.parametrize(
    "time", ["3723", "3723s", "62:03", "1:02:03", "01:02:03,000", "1h2m3s", "1 H 2 min 3 s"]
)
def test_times(run, time):
    assert "the start, 1:02:03, is past the end" in run("a.wav", "--start", time).err


@pytest.mark.parametrize("time", ["1,5", "0x10", "1.5:30", "1m30", "3s2m", "h", "-1", "1:2:3:4"])
def test_doubtful_times_are_refused(run, time):
    assert "is not a time" in run("a.wav", "--start", time, check=False).err
