"""What a run may replace, and what it counts as done."""

import fcntl
import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest

from checks import complaints, names_in
from clips import ffmpeg, save, tone, zeros
from desk import correct, duration, until
from toy_model import FLAGS, GREETING, greeter, save_model

HELLO = GREETING + "\n"


@pytest.mark.parametrize("extension", ["txt", "srt", "json"])
@pytest.mark.parametrize("before", ["nothing", "ours", "given up"])
def test_a_file_saved_during_the_run_stays(desk, extension, before):
    desk.record("talk.wav")
    command = ("talk.wav", "-f", "txt,srt,json")
    if before != "nothing":
        desk.transcribe(*command, "--seed", 1)
    overwrite = ("--overwrite",) if before == "given up" else ()
    with desk.held(*desk.flags, *command, *overwrite, "-q") as process:
        (desk / f"talk.{extension}").write_text("my notes")
    assert process.returncode == 0 and f"talk.wav.{extension}" in process.said
    assert (desk / f"talk.{extension}").read_text() == "my notes"
    assert (desk / "talk.wav.txt").read_text() == HELLO
    assert "already done" in desk.transcribe(*command).err
    assert not [name for name in names_in(desk.folder) if "harken" in name]


@pytest.mark.parametrize("kind", ["folder", "link", "dangling link", "pipe"])
def test_what_is_no_plain_file_is_never_replaced(desk, kind):
    desk.record("talk.wav")
    desk.transcribe("talk.wav", "-o", ".")
    path = desk / "talk.txt"
    path.rename(desk / "kept")
    makers = {"folder": path.mkdir, "pipe": lambda: os.mkfifo(path)}
    makers.get(kind, lambda: path.symlink_to("kept" if kind == "link" else "gone"))()
    before = path.lstat().st_mode
    desk.transcribe("talk.wav", "-o", ".", "--seed", 1)
    assert path.lstat().st_mode == before and (desk / "talk.wav.txt").read_text() == HELLO


@pytest.mark.parametrize("flags", [(), ("--overwrite",), ("--seed", 1)])
@pytest.mark.parametrize("out", ["card", "out"])
def test_a_reused_name_is_another_recording(desk, out, flags):
    command = ("card", "-f", "json,txt", "-o", out)
    for day in (1, 2, 3):
        desk.record("card/REC001.wav", day)
        desk.transcribe(*command, *(flags if day > 1 else ()))
    stems = ("REC001", "REC001.wav", "REC001.wav.2")
    assert [duration(desk / out / f"{stem}.json") for stem in stems] == [1, 2, 3]
    desk.record("card/REC001.wav", 1)
    assert "skipped 1" in desk.transcribe(*command).err


@pytest.mark.parametrize("seconds", [1, 100])
@pytest.mark.parametrize("where", [0, 0.5, 0.97])
def test_other_audio_of_the_same_name_size_and_time_is_transcribed(desk, seconds, where):
    path = desk.record("a.wav", seconds)
    desk.transcribe("a.wav", "-o", ".")
    audio, stamp = bytearray(path.read_bytes()), path.stat()
    start, length = 44 + int(where * len(audio)), len(audio) // 50
    audio[start : start + length] = bytes(length)
    path.write_bytes(audio)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert path.stat().st_size == stamp.st_size
    desk.transcribe("a.wav", "-o", ".")
    assert names_in(desk.folder) == ["a.txt", "a.wav", "a.wav.txt"]


def test_a_touched_or_copied_recording_is_done_and_a_slightly_edited_one_is_not(desk):
    path = desk.record("old/a.wav", 100)
    desk.transcribe("old")
    shutil.copytree(desk / "old", desk / "new", copy_function=shutil.copy)
    assert "skipped 1" in desk.transcribe("new").err
    with path.open("r+b") as file:
        file.seek(20_000)  # Between the first two pieces of the sample.
        file.write(bytes(100))
    assert "Transcribed 1 file" in desk.transcribe("old").err


def test_a_recording_that_changes_during_its_run_is_not_taken_for_done(desk):
    command = ("a.wav", "-f", "json", "-o", ".")
    desk.record("a.wav", 1)
    desk.kill_before_delivery(*command)
    (log,) = desk.folder.glob(".harken-resume-*")
    with log.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with desk.started(*desk.flags, *command) as process:
            until(
                lambda: str(log) in subprocess.getoutput(f"ls -l /proc/{process.pid}/fd"), process
            )
            desk.record("a.wav", 2)
            fcntl.flock(lock, fcntl.LOCK_UN)
            assert b"changed while" in process.communicate()[1]
    desk.record("a.wav", 1)
    assert "already done" not in desk.transcribe(*command).err


@pytest.mark.parametrize("kind", ["folder", "weights", "converted", "vocabulary"])
def test_a_named_model_is_known_by_what_it_holds(desk, kind):
    def install(name, tensors=None):
        folder = save_model(desk / f"{name}-folder", tensors)
        if kind == "converted":
            desk.run("convert", "-m", folder, "-o", name, "--overwrite")
            return desk / name
        return folder / "model.safetensors" if kind == "weights" else folder

    desk.record("a.wav")
    desk.model = install("m")
    desk.transcribe("a.wav", "-o", ".")
    assert "already done" in desk.transcribe("a.wav", "-o", ".", "-m", install("copy")).err

    if kind == "vocabulary":
        pieces = json.loads((desk.model / "vocab.json").read_text())
        pieces["H"], pieces["J"] = pieces["J"], pieces["H"]
        (desk.model / "vocab.json").write_text(json.dumps(pieces))
    else:
        tensors = greeter()
        rows = [ord(letter) - ord("!") for letter in "HJ"]
        embedding = tensors["decoder.embed_tokens.weight"]
        embedding[rows] = embedding[rows[::-1]]
        install("m", tensors)
    desk.transcribe("a.wav", "-o", ".")
    assert (desk / "a.txt").read_text() == "Jello.\n"

    shutil.rmtree(desk / "m-folder")
    (desk / "m").unlink(missing_ok=True)
    assert "already done" in desk.transcribe("a.wav", "-o", ".").err


def test_work_done_with_no_model_named_stays_done_whatever_the_default_is(desk):
    snapshots = desk / "cache/models--openai--whisper-base/snapshots"
    env = {"HF_HUB_CACHE": desk / "cache", "HF_HUB_OFFLINE": 1}
    command = ("-d", "cpu", *FLAGS, desk.record("a.wav"), "-o", ".")
    save_model(snapshots / ("a" * 40))
    assert "Model base" in desk.run(*command, env=env).err
    save_model(snapshots / ("a" * 40), {name: 2 * values for name, values in greeter().items()})
    assert "already done" in desk.run(*command, env=env).err
    shutil.rmtree(snapshots)
    assert "already done" in desk.run(*command, env=env).err


def test_doubtful_and_speechless_recordings_are_listed_on_every_run(desk):
    desk.record("in/good.wav")
    save(desk / "in/silent.wav", zeros(1))
    spoilt = np.concatenate([tone(1), np.full(9, np.nan), tone(1)]).astype("<f4").tobytes()
    raw = ("-f", "f32le", "-ar", 16000, "-i", "-")
    ffmpeg(*raw, "-c:a", "pcm_f32le", desk / "in/spoilt.wav", stdin=spoilt)
    for summary in ("Transcribed 3", "skipped 3"):
        said = desk.transcribe("in").err
        speechless, _, doubtful = said.partition("No speech: 1")[2].partition("Doubtful: 1")
        assert summary in said and "good.wav" not in said
        assert "silent.wav" in speechless and "spoilt.wav: some samples" in doubtful
    alone = desk.transcribe("in/spoilt.wav", "-o", "in")
    assert "already done" in alone.err and "some samples" in complaints(alone)[0]


def two_days(desk):
    for day, seconds in (("mon", 1), ("tue", 2)):
        desk.record(f"{day}/talk.wav", seconds)
        desk.transcribe(f"{day}/talk.wav", "-f", "json", "-o", day)
        correct(desk / day / "talk.json", f" It is {day}.")


@pytest.mark.parametrize("origin", ["transcribed", "formatted", "unknown", "same path", "one run"])
def test_format_spares_the_output_of_another_recording(desk, origin):
    two_days(desk)
    tuesday = "tue/talk.json"
    if origin == "unknown":
        for day in ("mon", "tue"):
            (desk / day / ".harken-journal").unlink()
    if origin == "transcribed":
        desk.transcribe("mon/talk.wav", "-o", "out")
    elif origin == "one run":
        desk.run("format", "mon/talk.json", tuesday, "-o", "out", "--overwrite")
    else:
        desk.run("format", "mon/talk.json", "-o", "out")
    if origin == "same path":
        tuesday = shutil.copy(desk / tuesday, desk / "mon/talk.json")
    monday = (desk / "out/talk.txt").read_text()
    assert monday == (HELLO if origin == "transcribed" else "It is mon.\n")

    for text in ("It is tue.", "Corrected."):
        correct(desk / tuesday, text)
        assert "talk.json.txt" in complaints(desk.run("format", tuesday, "-o", "out", "-q"))[0]
        assert (desk / "out/talk.json.txt").read_text() == text + "\n"
    assert (desk / "out/talk.txt").read_text() == monday
    assert names_in(desk / "out") == ["talk.json.txt", "talk.txt"]


@pytest.mark.parametrize("out", [".", "out"])
def test_corrections_made_through_format_outlast_a_rerun(desk, out):
    desk.record("talk.wav")
    desk.transcribe("talk.wav", "-f", "json", "-o", ".")
    command = ("talk.wav", "-f", "txt,srt", "-o", out)
    desk.transcribe(*command)
    for text in ("Corrected.", "Corrected twice."):
        correct(desk / "talk.json", text)
        assert complaints(desk.run("format", "talk.json", "-f", "txt,srt", "-o", out)) == []
    assert "already done" in desk.transcribe(*command).err
    desk.transcribe(*command, "--seed", 1)
    assert all("twice" in (desk / out / f"talk.{kind}").read_text() for kind in ("txt", "srt"))
    assert (desk / out / "talk.wav.txt").read_text() == HELLO


def test_format_replaces_its_own_files_and_not_the_users(desk):
    path = desk / "a.json"
    path.write_text('{"segments": [{"start": 0, "end": 3, "text": " First try."}]}')
    desk.run("format", path, "-f", "all")
    path.write_text(path.read_text().replace("3", "4"))
    desk.run("format", path, "-f", "all")
    correct(path, " Corrected.")
    original = path.read_text()
    assert complaints(desk.run("format", path, "-f", "all")) == []
    assert ((desk / "a.txt").read_text(), path.read_text()) == ("Corrected.\n", original)

    with desk.held("format", path, "-o", ".", draft=".harken-*.tmp") as process:
        (desk / "a.txt").write_text("mine")
    assert "a.json.txt" in process.said and (desk / "a.txt").read_text() == "mine"
    desk.run("format", path, "-o", ".", "--overwrite")
    assert (desk / "a.txt").read_text() == "Corrected.\n"


def test_convert_replaces_nothing_unasked(desk):
    command = ("convert", "-m", desk.model, "-o", "m.bin")
    for _ in range(2):
        assert complaints(desk.run(*command)) == []
    first = (desk / "m.bin").read_bytes()
    assert "m.2.bin" in complaints(desk.run(*command, "--weights", "int8"))[0]
    assert (desk / "m.bin").read_bytes() == first
    desk.run(*command, "--weights", "int8", "--overwrite")
    assert (desk / "m.bin").read_bytes() == (desk / "m.2.bin").read_bytes() != first
    assert sorted(os.listdir(desk.folder)) == ["m.2.bin", "m.bin"]


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_a_file_saved_during_a_conversion_stays(desk, flags):
    with desk.started("convert", "-m", "synthetic:base", "-o", "m.bin", *flags) as process:
        until(lambda: any(desk.folder.glob("*.harken-part")), process)
        process.send_signal(signal.SIGSTOP)
        with (desk / "m.bin").open("x") as file:
            file.write("mine")
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert (desk / "m.bin").read_text() == "mine" and (desk / "m.2.bin").stat().st_size > 1e8


def test_a_passed_over_recording_fails_the_run_and_is_never_done(desk):
    good = save(desk / "good.m4a", tone(70)).read_bytes()
    (desk / "good.m4a").unlink()
    broken = good[: good.rindex(b"moov") - 4]
    (desk / "a.m4a").write_bytes(good + broken)
    (desk / "b.m4a").write_bytes(good + broken + good)

    printed = desk.transcribe("a.m4a", check=False)
    assert (printed.code, printed.out) == (1, HELLO * 3)
    for _ in range(2):
        result = desk.transcribe("a.m4a", "-o", ".", check=False)
        assert result.code == 1 and "passed over" in result.err
        assert (desk / "a.txt").read_text() == HELLO * 3
    assert "a.m4a" in desk.transcribe(".", check=False).err.partition("Failed")[2]

    desk.kill_before_delivery("b.m4a", "-f", "json", "-o", "out", out="out")
    resumed = desk.transcribe("b.m4a", "-f", "json", "-o", "out", check=False)
    assert resumed.code == 1 and "Resuming b.m4a at 1:5" in resumed.err
    assert duration(desk / "out/b.json") > 139
    assert names_in(desk.folder) == ["a.m4a", "a.txt", "b.m4a", "b.txt", "out/b.json"]


@pytest.mark.parametrize("how", ["deleted", "deleted and corrected", "restored", "one step back"])
def test_format_keeps_corrections_that_the_transcript_has_lost(desk, how):
    command, again = ("a.wav", "-f", "txt,json", "-o", "."), ("format", "a.json", "-o", ".")
    desk.record("a.wav")
    desk.transcribe(*command)
    path, states = desk / "a.json", []
    for text in ("First.", "Second."):
        states.append(path.read_text())
        correct(path, text)
        assert complaints(desk.run(*again)) == []
    if how.startswith("deleted"):
        path.unlink()
    else:
        path.write_text(states[how == "one step back"])
    desk.transcribe(*command)
    if how == "deleted and corrected":
        correct(path, "Other.")
    assert "a.json.txt" in complaints(desk.run(*again))[0]
    correct(path, "Third.")
    desk.run(*again)
    assert [(desk / n).read_text() for n in ("a.txt", "a.json.txt")] == ["Second.\n", "Third.\n"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("--track 0", "--track 1"),
        ("", "--track 1 --overwrite"),
        ("--track 1", ""),
        ("-l en", "-l de"),
        ("--channel 0", "--channel 1"),
        ("--end 1", "--start 1"),
        ("", "--end 1"),
    ],
)
def test_other_speech_of_the_same_file_takes_another_name(desk, one, other):
    tracks = ("-i", desk.record("2.wav", 2), "-i", desk.record("3.wav", 3), "-map", 0, "-map", 1)
    tags = ("-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=ger")
    ffmpeg(*tracks, *tags, "-ac", 2, "-c:a", "flac", desk / "a.mka")

    def run(flags, out="o"):
        return desk.transcribe("a.mka", "-f", "json,txt", "-o", out, *flags.split()).err

    run(one)
    first = (desk / "o/a.json").read_text()
    assert "a.mka.json" in run(other)
    assert "already done" in run(one)
    run(other + " --seed 1")
    assert (desk / "o/a.json").read_text() == first
    run(one + " --seed 1")
    assert names_in(desk / "o") == ["a.json", "a.mka.json", "a.mka.txt", "a.txt"]

    run(other, "p")
    correct(desk / "p/a.json", "Other.")
    desk.run("format", "p/a.json", "-o", "o")
    assert (desk / "o/a.txt").read_text() == HELLO


def test_another_language_for_the_only_track_replaces_its_transcript(desk):
    desk.record("a.wav")
    for language in ("en", "de"):
        assert "Wrote" in desk.transcribe("a.wav", "-o", ".", "-l", language).err
    assert names_in(desk.folder) == ["a.txt", "a.wav"]


@pytest.mark.parametrize("redo", ["options", "overwrite", "format"])
def test_a_read_only_output_is_kept(desk, redo):
    desk.record("a.wav")
    desk.transcribe(".", "-f", "txt,json")
    (desk / "a.txt").chmod(0o444)
    before = (desk / "a.txt").stat()
    assert "skipped 1" in desk.transcribe(".").err
    correct(desk / "a.json", "Corrected.")
    again = (*desk.flags, ".", "--prompt", "a")
    commands = {"overwrite": (*again, "--overwrite"), "format": ("format", "a.json", "-o", ".")}
    assert "is taken" in desk.run(*commands.get(redo, again)).err
    after = (desk / "a.txt").stat()
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
@pytest.mark.parametrize("command", ["convert -o", "live - --file"])
def test_a_named_output_must_be_a_regular_file(desk, command, flags):
    os.mkfifo(desk / "pipe.txt")
    (desk / "link.txt").symlink_to("pipe.txt")
    for name in ("pipe.txt", "link.txt"):
        result = desk.run(*command.split(), name, "-m", desk.model, *flags, check=False)
        assert result.code == 1 and "not a regular file" in result.err
    assert sorted(os.listdir(desk.folder)) == ["link.txt", "pipe.txt"]
