"""Mirroring, names, the journal, resuming, and runs that are cut short."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from checks import TINY, Outputs, assert_says, complaints, names_in, words
from clips import OTHER, SENTENCE, first, join, save, speak, wav, zeros

QUICK = (*TINY, "-l", "en", "--beam-size", "1")


def silent(folder, *names):
    """Each is a tenth of a second longer than the last, so its JSON tells which it was."""
    return [save(folder / name, zeros(0.1 * n)) for n, name in enumerate(names, 1)]


def which(path):
    return round(json.loads(path.read_text())["duration"] * 10)


def start(harken, *args):
    command = [harken.path, *QUICK, *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stop_when(process, condition, how):
    while not condition():
        assert process.poll() is None, "it ended before it could be stopped"
        time.sleep(0.005)
    process.send_signal(how)
    return process.communicate()[1]


def test_a_folder_is_mirrored_and_a_second_run_skips_it(harken, tmp_path):
    silent(tmp_path / "in", "a.wav", "deep/er/b.wav", ".hidden/c.wav", "._a.wav")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    command = (*QUICK, tmp_path / "in", "-o", tmp_path / "out")
    assert "Transcribed 2 files" in harken(*command).err
    assert names_in(tmp_path / "out") == ["a.txt", "deep/er/b.txt"]

    again = harken(*command)
    assert "skipped 2" in again.err and "Model" not in again.err
    (tmp_path / "in").rename(tmp_path / "moved")
    assert "skipped 2" in harken(*QUICK, tmp_path / "moved", "-o", tmp_path / "out").err


def test_only_what_changed_is_done_again(harken, tmp_path):
    a, _, _ = silent(tmp_path, "a.wav", "b.wav", "c.wav")
    harken(*QUICK, tmp_path)
    save(a, zeros(2))
    (tmp_path / "b.txt").unlink()
    assert "Transcribed 2 files" in harken(*QUICK, tmp_path).err
    assert "Transcribed 3 files" in harken(*QUICK, tmp_path, "-f", "txt,srt").err
    assert "skipped 3" in harken(*QUICK, tmp_path, "--max-line-width", 20).err
    assert "Transcribed 3 files" in harken(*QUICK, tmp_path, "--seed", 1).err
    assert "Transcribed 3 files" in harken(*QUICK, tmp_path, "--seed", 1, "--overwrite").err
    assert len(names_in(tmp_path)) == 10  # The transcript of the first a.wav is still there.


def test_an_edited_output_is_the_users(harken, tmp_path):
    silent(tmp_path, "a.wav")
    harken(*QUICK, tmp_path)
    (tmp_path / "a.txt").write_text("corrected")
    assert "skipped 1" in harken(*QUICK, tmp_path).err
    assert "a.wav.txt" in harken(*QUICK, tmp_path, "--seed", 1).err
    assert (tmp_path / "a.txt").read_text() == "corrected"


@pytest.mark.parametrize("runs", ["one", "several"])
@pytest.mark.parametrize("place", ["beside", "together"])
def test_recordings_of_one_name_overwrite_nothing(harken, tmp_path, runs, place):
    sources = silent(tmp_path, "a/x.mp3", "b/x.mp3", "a/x.wav")
    (tmp_path / "a/x.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(500))
    own = tmp_path / "b/x.txt"
    own.write_text("my notes")
    flags = (*QUICK, "-f", "txt,json", *(("-o", own.parent) if place == "together" else ()))
    for group in [sources] if runs == "one" else [[source] for source in sources]:
        harken(*flags, *group)
    assert sorted(map(which, tmp_path.rglob("*.json"))) == [1, 2, 3]
    assert len(list(tmp_path.rglob("*.txt"))) == 4
    assert own.read_text() == "my notes"
    assert "skipped 3" in harken(*flags, *reversed(sources)).err


def test_a_photo_is_counted_and_ignored(harken, tmp_path):
    silent(tmp_path, "x.wav")
    (tmp_path / "x.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(500))
    assert "ignored 1 other file" in harken(*QUICK, tmp_path).err


def test_overwrite_replaces_the_users_file_but_never_a_recording(harken, tmp_path):
    _, disguised = silent(tmp_path, "a.wav", "b.wav")
    disguised = disguised.rename(tmp_path / "b.txt")
    recording = disguised.read_bytes()
    (tmp_path / "a.txt").write_text("my notes")
    harken(*QUICK, tmp_path, "--overwrite")
    assert (tmp_path / "a.txt").read_text() == ""
    assert disguised.read_bytes() == recording


def test_names_that_are_very_long_or_not_utf8(harken, tmp_path):
    silent(tmp_path, "é" * 125 + "x.wav", os.fsdecode(b"caf\xe9\n100%.wav"))
    assert "Transcribed 2 files" in harken(*QUICK, tmp_path, "-f", "json").err
    assert "skipped 2" in harken(*QUICK, tmp_path, "-f", "json").err


def test_each_stream_is_a_new_recording(harken, tmp_path):
    for clip in silent(tmp_path, "a.wav", "b.wav"):
        harken(*QUICK, "-", "-f", "json", "-o", tmp_path / "out", stdin=clip.read_bytes())
    assert sorted(map(which, tmp_path.glob("out/*.json"))) == [1, 2]


def test_bad_inputs_get_a_line_each_and_the_others_finish(harken, tmp_path):
    good = save(tmp_path / "a.wav", speak(SENTENCE))
    bad = {
        "random.wav": random.Random(1).randbytes(50000),
        "empty.wav": b"",
        "truncated.wav": good.read_bytes()[:20],
        "notes.txt": b"This is not a recording.\n" * 50,
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    save(tmp_path / "z.wav", speak(OTHER))

    named = ("a.wav", *bad, "missing.wav", "z.wav")
    result = harken(*QUICK, *named, "-o", "out", cwd=tmp_path, check=False)
    assert result.code == 1
    assert len(complaints(result)) == 5
    for name in named[1:-1]:
        assert sum(line.count(name) for line in complaints(result)) == 1
        assert name in result.err.partition("Failed")[2]
    assert names_in(tmp_path / "out") == ["a.txt", "z.txt"]
    assert_says((tmp_path / "out/z.txt").read_text(), OTHER)


def test_an_unwritable_folder_is_named_and_the_others_finish(harken, tmp_path):
    silent(tmp_path / "in", "a/x.wav", "b/x.wav")
    blocked = tmp_path / "out/a"
    blocked.parent.mkdir()
    blocked.write_text("A file is in the way, which stops root too.")
    for folder in (blocked, blocked.parent):
        result = harken(*QUICK, tmp_path / "in", "-o", folder, check=False)
        assert result.code == 1
        assert [str(blocked) in line for line in complaints(result)] == [True]
    assert names_in(tmp_path / "out") == ["a", "b/x.txt"]


def test_a_full_disk_leaves_no_half_written_output(harken, tmp_path):
    clip = save(tmp_path / "a.wav", speak(SENTENCE))
    command = (*QUICK, clip, "-f", "json", "-o", tmp_path / "out")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    result = harken(*command, preexec_fn=limit, check=False)
    assert result.code == 1 and "File too large" in complaints(result)[0]
    assert not (tmp_path / "out/a.json").exists()
    harken(*command)
    assert names_in(tmp_path / "out") == ["a.json"]


def test_a_journal_of_the_first_release_is_read_and_a_newer_one_refused(harken, tmp_path):
    (clip,) = silent(tmp_path, "a.wav")
    clip.write_bytes(wav(zeros(0)))  # The size and the time that the journal has.
    os.utime(clip, (0, 0))
    (tmp_path / "a.txt").write_text("old words\n")
    journal = tmp_path / ".harken-journal"
    shutil.copy(Path(__file__).parent / "journal-v1.jsonl", journal)
    with journal.open("a") as file:
        for recipe in ("1e30", "-1.5"):
            file.write('{"version": 1, "file": "a.txt", "source": "a.wav", "stamp": "", ')
            file.write(f'"recipe": {recipe}, "checksum": 1}}\n')
        file.write('{"torn by a cra')
    harken(*QUICK, tmp_path)
    assert names_in(tmp_path) == ["a.txt", "a.wav"]
    assert (tmp_path / "a.txt").read_text() == ""
    assert "skipped 1" in harken(*QUICK, tmp_path).err

    journal.write_text('{"version": 3}\n')
    assert "newer release" in harken(*QUICK, tmp_path, check=False).err


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_recording_resumes_near_where_it_stopped(harken, tmp_path, how):
    clip = save(tmp_path / "long.wav", join(*[first(40, join(speak(SENTENCE), zeros(40)))] * 6))
    command = (clip, "-f", "all", "-o", tmp_path / "out", "--batch", 1)
    draft = tmp_path / "out/long.txt.harken-part"
    process = start(harken, *command)
    stop_when(process, lambda: draft.exists() and draft.read_text().count("welcome") >= 3, how)
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    assert not (tmp_path / "out/long.txt").exists()

    assert "Resuming" in harken(*QUICK, *command).err
    outputs = Outputs(tmp_path / "out/long").checked()
    assert words(outputs["text"]).count("welcome") == 6
    assert (outputs["duration"], outputs["language"]) == (240, "en")
    assert len(names_in(tmp_path / "out")) == 7


def test_skipping_clears_a_spent_resume_log_and_spares_a_useful_one(harken, tmp_path):
    clip = save(tmp_path / "long.wav", join(*[first(40, join(speak(SENTENCE), zeros(40)))] * 6))
    out = tmp_path / "out"
    command = (clip, "-o", out, "--batch", 1, "-f")
    harken(*QUICK, *command, "srt")
    draft = out / "long.txt.harken-part"
    process = start(harken, *command, "txt")
    stop_when(
        process, lambda: draft.exists() and draft.read_text().count("welcome") >= 3, signal.SIGKILL
    )
    (log,) = out.glob(".harken-resume-*")
    progress = log.read_bytes()
    assert "already done" in harken(*QUICK, *command, "srt").err
    assert "Resuming" in harken(*QUICK, *command, "txt").err

    log.write_bytes(progress)  # As a kill just after the last output's delivery leaves it.
    assert "already done" in harken(*QUICK, *command, "txt").err
    assert names_in(out) == ["long.srt", "long.txt"]


def make_archive(folder, count, spoken_every):
    """Returns how many recordings there are. A tenth of the files are something else."""
    kinds = ("wav", "mp3", "flac", "ogg", "WAV")
    quiet = [save(folder.parent / f"quiet{n}.{k}", zeros(0.2)) for n, k in enumerate(kinds)]
    spoken = save(folder.parent / "spoken.m4a", speak(SENTENCE))
    for n in range(count):
        clip = spoken if n % spoken_every == 0 else quiet[n % len(quiet)]
        path = folder / f"{n // 100}" / f"{n // 2}{clip.suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, path)
        if n % 10 == 0:
            path.with_suffix(".jpg").write_bytes(b"\xff\xd8\xff\xe0")


def test_1800_files_killed_twice_are_each_transcribed_once(harken, tmp_path):
    make_archive(tmp_path / "in", 1800, spoken_every=301)
    out = tmp_path / "out"
    finished = {}
    for folder in ("5", "11"):
        process = start(harken, tmp_path / "in", "-o", out)
        stop_when(process, (out / folder / ".harken-journal").exists, signal.SIGKILL)
        finished = {path: path.stat().st_mtime_ns for path in out.rglob("*.txt")} | finished
    assert 500 < len(finished) < 1800

    result = harken(*QUICK, tmp_path / "in", "-o", out)
    assert f"Transcribed {1800 - len(finished)} files" in result.err
    assert f"skipped {len(finished)} " in result.err and "ignored 180 " in result.err
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert len(names_in(out)) == 1800
    assert sum("welcome" in (out / name).read_text() for name in names_in(out)) == 6


def test_two_processes_share_a_folder(harken, tmp_path):
    make_archive(tmp_path / "in", 200, spoken_every=101)
    processes = [start(harken, tmp_path / "in", "-o", tmp_path / "out") for _ in range(2)]
    reports = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], reports
    assert sum(int(report.partition("Transcribed ")[2].split()[0]) for report in reports) == 200
    assert len(names_in(tmp_path / "out")) == 200
