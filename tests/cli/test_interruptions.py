"""Runs that are stopped: what they keep, what they leave, and how they go on."""

import json
import os
import pty
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import check_subtitles
from checks import names_in
from clips import SENTENCE, STORY, join, speak, tone, wav, zeros
from desk import duration, text_of, until
from toy_model import GREETING

REQUESTS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def feed_part_of_a_stream(process):
    process.stdin.write(wav(tone(600))[: 100 * 32000])


@pytest.mark.parametrize("how", REQUESTS)
def test_a_stopped_stream_is_delivered_as_it_stands(desk, how):
    command = ("-", "-f", "txt,srt,json", "-o", ".")
    with desk.started(*desk.flags, *command) as process:
        feed_part_of_a_stream(process)
        until(lambda: GREETING in text_of(desk / "stdin.txt.harken-part"), process)
        process.send_signal(how)
        assert process.wait() == 128 + how
        assert b"stdin.srt" in process.stderr.read()
    assert names_in(desk.folder) == ["stdin.json", "stdin.srt", "stdin.txt"]
    kept = {name: (desk / name).read_text() for name in names_in(desk.folder)}
    assert kept["stdin.srt"].count(GREETING) == kept["stdin.txt"].count(GREETING) > 0
    assert "stopped" in json.loads(kept["stdin.json"])["warnings"][-1]

    desk.transcribe(*command, stdin=wav(tone(1)))
    assert duration(desk / "stdin.2.json") == 1
    assert all((desk / name).read_text() == text for name, text in kept.items())


def test_a_stopped_stream_prints_a_whole_document(desk):
    with desk.started(*desk.flags, "-", "-f", "json") as process:
        feed_part_of_a_stream(process)
        printed = b""
        while GREETING.encode() not in printed:
            printed += process.stdout.read(1) or pytest.fail("it ended early")
        process.terminate()
        printed += process.stdout.read()
    assert GREETING in json.loads(printed)["text"]


def test_the_draft_of_a_killed_stream_outlasts_the_next_run(desk):
    draft = desk / "stdin.txt.harken-part"
    with desk.started(*desk.flags, "-", "-o", ".") as process:
        feed_part_of_a_stream(process)
        until(lambda: GREETING in text_of(draft), process)
    desk.transcribe("-", "-o", ".", stdin=wav(tone(1)))
    assert GREETING in draft.read_text() and (desk / "stdin.2.txt").exists()


def test_the_draft_of_another_recording_is_neither_resumed_nor_removed(desk):
    command = ("a.wav", "-f", "json", "-o", ".")
    desk.record("a.wav", 70)
    desk.kill_before_delivery(*command)
    desk.record("a.wav", 70, hertz=500)
    assert "Resuming" not in desk.transcribe(*command).err
    desk.record("a.wav", 70)
    assert "Resuming" in desk.transcribe(*command).err
    assert names_in(desk.folder) == ["a.json", "a.wav", "a.wav.json"]


def test_a_draft_that_was_corrected_is_set_aside(desk):
    command = ("a.wav", "-f", "txt,srt,json", "-o", ".")
    desk.record("a.wav", 70)
    desk.kill_before_delivery(*command)
    draft = desk / "a.txt.harken-part"
    draft.write_text(corrected := draft.read_text().replace("Hello", "Hallo"))
    said = desk.transcribe(*command).err
    assert "Resuming" in said and "a.edited.txt" in said
    assert (desk / "a.edited.txt").read_text() == corrected
    assert names_in(desk.folder) == ["a.edited.txt", "a.json", "a.srt", "a.txt", "a.wav"]


@pytest.mark.parametrize("text", ["Hello.\n", "Hallo.\n", "Hello.\nmy note\n"])
def test_a_draft_of_the_first_release_is_set_aside_if_it_was_corrected(desk, text):
    (log,) = (Path(__file__).parents[1] / "formats/v1").glob("harken-resume-*")
    shutil.copy(log, desk / f".{log.name}")
    (desk / "toy").symlink_to(desk.model)
    desk.record("é.wav", 100)
    (desk / "é.txt.harken-part").write_text(text)
    assert "Resuming" in desk.transcribe("-m", "toy", "é.wav", "-f", "txt,srt").err
    assert text_of(desk / "é.edited.txt") == ("" if text == "Hello.\n" else text)


def test_a_draft_with_no_log_is_set_aside(desk):
    """The first release left one when it was stopped on a stream."""
    (desk / "stdin.txt.harken-part").write_text("the only copy")
    desk.transcribe("-", "-o", ".", stdin=wav(tone(1)))
    assert text_of(desk / "stdin.edited.txt") == "the only copy"
    assert names_in(desk.folder) == ["stdin.edited.txt", "stdin.txt"]


@pytest.mark.parametrize("how", REQUESTS)
def test_a_stopped_file_resumes(desk, how):
    desk.record("a.wav", 300)
    with desk.held(*desk.flags, "a.wav", "-o", ".") as process:
        (log,) = desk.folder.glob(".harken-resume-*")
        until(lambda: "\n@" in log.read_text(), process)
        process.send_signal(how)
        assert process.wait() == 128 + how
    assert "Resuming" in desk.transcribe("a.wav", "-o", ".").err
    assert names_in(desk.folder) == ["a.txt", "a.wav"]


@pytest.mark.parametrize("lead", [0, 70])
@pytest.mark.parametrize(
    "flags",
    [
        "--prompt a",
        "--prompt a --hotwords b",
        "--prompt a --sequential",
        "--prompt a --sequential --condition-on-previous-text False",
        "--sequential",
    ],
)
def test_a_resumed_run_gives_the_text_of_an_unbroken_one(desk, flags, lead):
    """The toy drops a letter for each token of context, so its text shows every window's."""
    (desk / "a.wav").write_bytes(wav(join(zeros(lead), tone(100))))
    command = ("a.wav", *flags.split(), "-f", "json")
    check_every_resumption(desk, command)


def test_a_resumed_run_cuts_speech_where_an_unbroken_one_does(desk):
    (desk / "a.wav").write_bytes(wav(join(*[speak(STORY), zeros(0.7), speak(SENTENCE)] * 3)))
    desk.options = [flag for flag in desk.options if flag != "--no-vad"]
    check_every_resumption(desk, ("a.wav", "-f", "json"))


def check_every_resumption(desk, command):
    unbroken = json.loads(desk.transcribe(*command).out)["segments"]
    desk.kill_before_delivery(*command, "-o", ".")
    (log,) = desk.folder.glob(".harken-resume-*")
    lines = log.read_text().splitlines(keepends=True)
    marks = [at for at, line in enumerate(lines) if line.startswith("@")]
    assert len(marks) >= 2
    for at in marks:
        for path in desk.folder.glob("a.json*"):
            path.unlink()
        log.write_text("".join(lines[: at + 1]))
        assert "Resuming" in desk.transcribe(*command, "-o", ".").err
        assert json.loads((desk / "a.json").read_text())["segments"] == unbroken


def phrase():
    return (join(speak(SENTENCE), zeros(1.5)) * 32767).astype(np.int16).tobytes()


def live(desk, *arguments, **options):
    model = ("-m", "tiny", "-d", "cpu", "-l", "en", "--beam-size", 1, "--no-previews")
    return desk.started("live", *model, *arguments, "-", **options)


def say(desk, process, name, times):
    process.stdin.write(phrase())
    until(lambda: text_of(desk / name).count("welcome") == times, process)


@pytest.mark.parametrize("how", [*REQUESTS, "closed terminal"])
def test_live_keeps_all_its_text(desk, how):
    screen, terminal = pty.openpty()
    files = ("--file", "x.txt", "--file", "x.srt", "--file", "x.vtt")
    with live(desk, *files, "-f", "srt", stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        say(desk, process, "x.txt", 1)
        if how == "closed terminal":
            os.close(screen)
        sent = signal.SIGHUP if how == "closed terminal" else how
        for _ in range(2):  # A shell, or `timeout`, passes it on as well.
            process.send_signal(sent)
        assert process.wait() == 128 + sent
    if how != "closed terminal":
        os.close(screen)
    assert sorted(os.listdir(desk.folder)) == ["x.srt", "x.txt", "x.vtt"]
    for name in ("x.srt", "x.vtt"):
        assert "welcome" in "".join(cue.text for cue in check_subtitles.parse(text_of(desk / name)))


def test_live_keeps_its_text_when_the_user_will_not_wait(desk):
    with live(desk, "--file", "x.txt", "--file", "x.srt") as process:
        say(desk, process, "x.txt", 1)
        process.stdin.write(phrase() * 30)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
    assert text_of(desk / "x.srt").count("welcome") == text_of(desk / "x.txt").count("welcome")


def test_live_finishes_its_files_when_nobody_reads_its_output(desk):
    with live(desk, "--file", "x.srt") as process:
        process.stdout.close()
        process.stdin.write(phrase())
        assert process.wait() == 1
    assert "welcome" in text_of(desk / "x.srt")


def test_live_leaves_files_that_are_there_or_are_saved_meanwhile(desk):
    (desk / "x.txt").write_text("mine")
    with live(desk, "--file", "x.txt") as process:
        say(desk, process, "x.2.txt", 1)
        (desk / "saved").write_text("corrected")
        (desk / "saved").replace(desk / "x.2.txt")
        say(desk, process, "x.3.txt", 2)
        assert b"x.3.txt" in process.communicate()[1]
    assert (text_of(desk / "x.txt"), text_of(desk / "x.2.txt")) == ("mine", "corrected")


@pytest.mark.parametrize("name", ["k.txt", "k.srt", "k.vtt"])
def test_live_replaces_a_file_only_when_it_has_text(desk, name):
    (desk / name).write_text("mine")
    for audio, status in ((b"RIFFxxxxWAVEjunk", 1), (b"", 0), (phrase(), 0)):
        assert text_of(desk / name) == "mine"
        with live(desk, "--file", name, "--overwrite") as process:
            process.communicate(audio)
        assert process.returncode == status
    assert "welcome" in text_of(desk / name) and os.listdir(desk.folder) == [name]


def test_a_hang_up_is_ignored_under_nohup(desk):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with desk.started(*desk.flags, "-", preexec_fn=nohup) as process:
        assert b"Model" in process.stderr.readline()
        process.send_signal(signal.SIGHUP)
        assert GREETING.encode() in process.communicate(wav(tone(1)))[0]
    assert process.returncode == 0


@pytest.mark.parametrize("how", REQUESTS)
def test_a_stopped_conversion_leaves_nothing(desk, how):
    (desk / "m.bin").write_text("the old one")
    with desk.started("convert", "-m", "synthetic:medium", "-o", "m.bin", "--overwrite") as process:
        until(lambda: any(path.stat().st_size for path in desk.folder.glob("*/.*")), process)
        process.send_signal(how)
        assert process.wait() == 128 + how
    assert os.listdir(desk.folder) == ["m.bin"] and text_of(desk / "m.bin") == "the old one"
