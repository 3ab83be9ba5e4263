"""Who can read what a command writes, and what it shows on a terminal."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from desk import JOURNAL, Desk, mode
from toy_model import save_model


def modes(folder):
    return {path.name: mode(path) for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("source", "output"),
    [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o604, 0o600), (0o777, 0o644)],
)
def test_nothing_is_more_readable_than_the_recording(desk, source, output):
    desk.record("a.wav", 40).chmod(source)
    command = ("a.wav", "-f", "txt,srt,json", "-o", "out")
    desk.kill_before_delivery(*command, out="out")
    (desk / "out/.harken-journal").unlink()
    unfinished = modes(desk / "out")
    assert len(unfinished) == 4 and set(unfinished.values()) == {output}
    desk.transcribe(*command)
    desk.run("format", "out/a.json", "-f", "vtt", "-o", "formatted")
    for folder in ("out", "formatted"):
        shared = desk / folder / JOURNAL
        assert ("a.json" in shared.read_text()) == (output == 0o644)
        if output != 0o644:
            shared.unlink()  # Its annex is counted instead.
    finished = [*modes(desk / "out").values(), *modes(desk / "formatted").values()]
    assert finished == [output] * 6


def test_an_open_journal_says_nothing_of_a_private_recording(desk):
    desk.record("a.wav")
    desk.transcribe(".")
    desk.record("b.wav").chmod(0o600)
    desk.transcribe(".")
    assert [mode(desk / n) for n in ("a.txt", "b.txt", JOURNAL)] == [0o644, 0o600, 0o644]
    assert [mode(p) for p in desk.folder.glob(".*") if '"b.' in p.read_text()] == [0o600]
    assert "skipped 2" in desk.transcribe(".").err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(("source", "umask"), [(0o600, 0o002), (0o600, 0o022), (0o644, 0o077)])
def test_colleagues_share_a_folder_and_not_their_secrets(harken, toy, order, source, umask):
    with tempfile.TemporaryDirectory() as name:
        desk = Desk(harken, shutil.copytree(toy, Path(name, "toy")), Path(name))
        # Other users may not be able to reach the build folder.
        binary = shutil.copy(harken.path, name)
        for library in harken.path.parents[1].glob("carried/lib/*.so.*"):
            shutil.copy(library, name)
        (desk / "team").mkdir()
        os.chown(desk / "team", 0, 4242)
        for path, wanted in {".": 0o755, "toy": 0o755, "team": 0o2775}.items():
            (desk / path).chmod(wanted)
        users = {"a": (4001, "secret/talk.wav"), "b": (4002, "public/talk.wav")}
        for seconds, (user, recording) in enumerate(users.values(), 1):
            os.chown(desk.record(recording, seconds), user, 4242)
        (desk / "secret/talk.wav").chmod(source)

        def run(who, *more):
            user, recording = users[who]
            result = subprocess.run(
                [binary, *map(str, desk.flags), recording, "-o", "team", *more],
                **{"cwd": name, "user": user, "group": 4242, "extra_groups": [], "umask": umask},
                env={**os.environ, "LD_LIBRARY_PATH": name},
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, result.stderr
            return result.stderr

        assert all("Wrote" in run(who).title() for who in order)
        run("b", "--overwrite")
        assert all("already done" in run(who) for who in order)
        assert len(list(desk.folder.glob("team/*.txt"))) == 2
        assert [mode(p) for p in desk.folder.glob("team/.*") if "secret" in p.read_text()] == [
            0o600
        ]


@pytest.mark.parametrize(
    ("folder", "output"), [(0o700, 0o600), (0o744, 0o600), (0o750, 0o640), (0o711, 0o644)]
)
def test_a_recording_is_as_private_as_the_folders_above_it(desk, folder, output):
    path = desk.record("private/deep/a.wav")
    (desk / "private").chmod(folder)
    (desk / "link.wav").symlink_to(path)
    for out in ("o", "private/deep", "private/texts"):
        desk.transcribe(path, "-f", "json", "-o", out)
    desk.transcribe("link.wav", "-o", ".")
    desk.run("format", "private/deep/a.json", "-o", "o")
    with path.open("rb") as audio, desk.started(*desk.flags, "-", "-o", "o", stdin=audio) as run:
        run.communicate()
    assert {mode(desk / n) for n in ("o/a.json", "o/a.txt", "o/stdin.txt", "link.txt")} == {output}
    assert {mode(desk / f"private/{name}/a.json") for name in ("deep", "texts")} == {0o644}


def test_an_output_is_for_the_recordings_group_and_no_other(desk):
    others = [4242] if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not others:
        pytest.skip("this user is in one group only")
    path = desk.record("a.wav")
    os.chown(path, -1, min(others))
    path.chmod(0o640)
    desk.transcribe(".")
    assert (mode(desk / "a.txt"), (desk / "a.txt").stat().st_gid) == (0o640, min(others))


@pytest.mark.parametrize("redo", ["options", "overwrite", "format", "corrected", "meanwhile"])
def test_an_output_that_was_made_private_stays_so(desk, redo):
    desk.record("a.wav")
    desk.transcribe(".", "-f", "txt,json")
    again = (*desk.flags, ".", "--seed", 1)
    if redo == "meanwhile":
        with desk.held(*again):
            (desk / "a.txt").chmod(0o600)
    else:
        (desk / "a.txt").chmod(0o600)
    if redo == "corrected":
        (desk / "a.txt").write_text("corrected")
    commands = {"overwrite": (*again, "--overwrite"), "format": ("format", "a.json", "-o", ".")}
    desk.run(*commands.get(redo, again))
    assert {mode(path) for path in desk.folder.glob("*.txt")} == {0o600}
    assert mode(desk / "a.json") == 0o644


@pytest.mark.parametrize("inputs", [("in",), ("in/", "open")])
def test_the_mirror_of_a_private_folder_is_private(desk, inputs):
    for name in ("in/a.wav", "in/diary/may/b.wav", "open/c.wav"):
        desk.record(name)
    for name, wanted in {"in": 0o750, "in/diary": 0o700, "in/diary/may": 0o755}.items():
        (desk / name).chmod(wanted)
    desk.transcribe(*inputs, "-o", "new/out/")
    mirror = desk / "new/out" / ("in" if len(inputs) > 1 else "")
    made = (desk / "new", mirror, mirror / "diary", mirror / "diary/may")
    assert list(map(mode, made)) == [0o755, 0o750, 0o700, 0o755]


def test_standard_input_from_a_private_file(desk):
    path = desk.record("a.wav")
    path.chmod(0o600)
    live = ("live", "-m", desk.model, "-d", "cpu", "--file", "live.txt", "-")
    for command in ((*desk.flags, "-", "-o", "."), live):
        with path.open("rb") as audio, desk.started(*command, stdin=audio) as process:
            process.communicate()
    assert (mode(desk / "stdin.txt"), mode(desk / "live.txt")) == (0o600, 0o600)


def test_convert_and_live_keep_things_private(desk):
    (save_model(desk / "m") / "model.safetensors").chmod(0o600)
    desk.run("convert", "-m", "m", "-o", "secret")
    for name in ("old", "old.txt"):
        (desk / name).touch(0o600)
    desk.run("convert", "-m", desk.model, "-o", "old", "--overwrite")
    desk.run("live", "-m", desk.model, "-d", "cpu", "--file", "old.txt", "--overwrite", "-")
    assert [mode(desk / name) for name in ("secret", "old", "old.txt")] == [0o600] * 3


CODES = {
    "\x1b": r"\x1b",
    "\n": r"\n",
    "\x7f": r"\x7f",
    "\x85": r"\u0085",
    "\x9b": r"\u009b",
    "\u061c": r"\u061c",
    "\u200f": r"\u200f",
    "\u2028": r"\u2028",
    "\u202e": r"\u202e",
    "\u2066": r"\u2066",
    os.fsdecode(b"\x9b"): r"\x9b",
}


@pytest.mark.parametrize(
    "command", ["good.wav -o .", "bad.wav", "in", "format bad.wav", "x.wav -m bad.wav", "--bad.wav"]
)
def test_control_codes_in_names_are_shown_as_text(desk, command):
    plain = "é שלום 👩\u200d💻"
    name = "".join(CODES) + plain + ".wav"
    desk.record("x.wav")
    desk.record(f"good{name}")
    (desk / "in").mkdir()
    for folder in (".", "in"):
        (desk / folder / f"bad{name}").write_text("not a recording")
    typed = [w if w == "x.wav" else w.replace(".wav", name) for w in command.split()]
    with desk.started(*(() if typed[0] == "format" else desk.flags), *typed) as process:
        said = process.communicate()[1].decode()
    # A complaint about a model has question marks for ASCII's codes.
    assert "".join(list(CODES.values())[2 if "-m" in typed else 0 :]) + plain in said
    assert not set(said.replace("\n", "")) & set(CODES)


def test_a_transcript_cannot_command_a_terminal(desk):
    segment = {"start": 0, "end": 1, "text": "a\x9b2Jb \u202bשלום\u202c"}
    (desk / "a.json").write_text(json.dumps({"segments": [segment]}))
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [desk.harken.path, "format", desk / "a.json", "-f", "json"], stdout=terminal
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert "\x9b" not in shown.decode()
    assert json.loads(shown)["segments"][0]["text"].strip() == segment["text"]
