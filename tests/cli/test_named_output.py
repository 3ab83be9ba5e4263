"""-o with a file's name, or with - for standard output."""

import os

import pytest

from desk import Desk, duration
from toy_model import GREETING


def visible(desk: Desk) -> list[str]:
    return sorted(name for name in os.listdir(desk.folder) if not name.startswith("."))


def test_the_extension_gives_the_format_and_a_dash_prints(desk: Desk) -> None:
    desk.record("a.wav")
    assert desk.transcribe("a.wav", "-o", "new/Talk.SRT").out == ""
    subtitles = (desk / "new/Talk.SRT").read_text()
    assert subtitles.startswith("1\n00:00:00,") and GREETING in subtitles
    assert "already done" in desk.transcribe("a.wav", "-o", "new/Talk.SRT", "-f", "srt").err
    assert desk.transcribe("a.wav", "-qo", "-", "-f", "srt").out == subtitles
    assert desk.transcribe("a.wav", "-o", "/dev/stdout", "-f", "srt").out == subtitles
    assert visible(desk) == ["a.wav", "new"]


def test_each_name_is_written_though_the_recording_is_done_under_another(desk: Desk) -> None:
    desk.record("a.wav")
    for output in ["one.json", "two.json", "."]:
        assert "warning" not in desk.transcribe("a.wav", "-f", "json", "-o", output).err
    assert desk.run("format", "one.json", "-o", "three.txt").out == ""
    assert desk.run("format", "one.json", "-o", "-").out == (desk / "three.txt").read_text()
    assert visible(desk) == ["a.json", "a.wav", "one.json", "three.txt", "two.json"]


def test_it_replaces_other_work_only_with_overwrite(desk: Desk) -> None:
    desk.record("a.wav", 1)
    desk.record("b.wav", 2)
    (desk / "x.json").write_text("mine")
    for said in ("x.2.json", "already done"):
        result = desk.transcribe("a.wav", "-o", "x.json", check=False)
        assert result.code == 1 and said in result.err and "x.json holds something" in result.err
    assert ((desk / "x.json").read_text(), duration(desk / "x.2.json")) == ("mine", 1)
    desk.transcribe("b.wav", "-o", "x.2.json", "--overwrite")
    assert duration(desk / "x.2.json") == 2
    assert "warning" not in desk.transcribe("a.wav", "-o", "x.2.txt").err


def test_format_and_align_fail_when_the_named_file_is_kept(desk: Desk) -> None:
    desk.record("a.wav")
    desk.transcribe("a.wav", "-o", "a.json")
    (desk / "script.txt").write_text(GREETING)
    for command in (["format", "a.json"], ["align", *desk.flags, "a.wav", "script.txt"]):
        (desk / "x.srt").write_text("mine")
        result = desk.run(*command, "-o", "x.srt", check=False)
        assert result.code == 1 and "--overwrite" in result.err
        assert (desk / "x.srt").read_text() == "mine"
        desk.run(*command, "-o", "x.srt", "--overwrite")
        assert GREETING in (desk / "x.srt").read_text()


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("command", ["transcribe", "format", "align"])
def test_overwrite_spares_a_name_that_is_only_fallen_back_to(
    desk: Desk, command: str, named: bool
) -> None:
    desk.record("a.wav")
    desk.transcribe("a.wav", "-o", "a.json")
    (desk / "script.txt").write_text(GREETING)
    words = {
        "transcribe": [*desk.flags, "a.wav"],
        "format": ["a.json"],
        "align": [*desk.flags, "a.wav", "script.txt"],
    }[command]
    source = "a.json" if command == "format" else "a.wav"
    second, third = ("a.2.srt", "a.3.srt") if named else (f"{source}.srt", f"{source}.2.srt")
    for name in "a.srt", second:
        (desk / name).write_text("mine")
    (desk / "a.srt").chmod(0o444)
    flags = ["-f", "srt", "-o", "a.srt" if named else ".", "--overwrite"]
    result = desk.run(command, *words, *flags, check=False)
    assert (result.code, "a.srt is read-only" in result.err) == (int(named), named)
    assert [(desk / name).read_text() for name in ("a.srt", second)] == ["mine", "mine"]
    assert GREETING in (desk / third).read_text()

    # Without a name from the user, the outputs now live there.
    (desk / third).write_text("corrected")
    desk.run(command, *words, *flags, check=False)
    assert ((desk / third).read_text() == "corrected") == named


def test_an_input_that_is_named_as_the_output_is_said_to_be_one(desk: Desk) -> None:
    desk.record("a.wav")
    desk.transcribe("a.wav", "-o", "x.srt")
    before = (desk / "x.srt").read_text()
    for command in (["format"], ["align", *desk.flags, "a.wav"]):
        (desk / "x.2.srt").write_text("mine")
        result = desk.run(*command, "x.srt", "-o", "x.srt", "--overwrite", check=False)
        assert result.code == 1 and "x.srt is an input" in result.err
        assert [(desk / name).read_text() for name in ("x.srt", "x.2.srt")] == [before, "mine"]


def test_align_takes_a_name_too(desk: Desk) -> None:
    desk.record("a.wav")
    (desk / "script.txt").write_text(GREETING)
    desk.run("align", *desk.flags, "a.wav", "script.txt", "-o", "timed.vtt")
    assert (desk / "timed.vtt").read_text().startswith("WEBVTT")


def test_a_folder_may_have_a_formats_extension(desk: Desk) -> None:
    desk.record("a.wav")
    (desk / "there.srt").mkdir()
    for flag, folder in [("-o", "there.srt"), ("-o", "slash.srt/"), ("--output_dir", "long.srt")]:
        desk.transcribe("a.wav", flag, folder)
        assert (desk / folder / "a.txt").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.wav -o x.srt -f vtt", "disagrees"),
        ("a.wav -f srt,txt -o x.srt", "disagrees"),
        ("a.wav -o - -f all", "one format"),
        ("a.wav -o /dev/null", "redirect"),
        ("a.wav b.wav -o x.srt", "one input"),
        ("a.wav b.wav -o -", "one input"),
        (". -o x.srt", "one input"),
        ("a.wav -o x.srt --output-dir out", "one of the two"),
        ("format a.json b.json -o x.srt", "one input"),
    ],
)
def test_what_one_file_cannot_hold_is_bad_usage(desk: Desk, arguments: str, cause: str) -> None:
    result = desk.run(*arguments.split(), check=False)
    assert result.code == 2 and cause in result.err
    assert os.listdir(desk.folder) == []
