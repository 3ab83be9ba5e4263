"""A folder in which the toy model is run, and ways to catch a run at a known point."""

import fcntl
import json
import os
import stat
import subprocess
import time
from collections.abc import Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clips import save, tone
from toy_model import FLAGS

JOURNAL = ".harken-journal"


def until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None or condition(), process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.002)


def text_of(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def duration(path):
    """The toy says the same of every recording, so its length tells whose a transcript is."""
    return json.loads(path.read_text())["duration"]


def correct(path, text):
    transcript = json.loads(path.read_text())
    transcript["segments"][0]["text"] = text
    path.write_text(json.dumps(transcript))


@dataclass
class Desk:
    harken: object
    model: Path
    folder: Path
    options: Sequence[str] = FLAGS

    def __truediv__(self, name):
        return self.folder / name

    def record(self, name, seconds=1, hertz=440):
        """As a recorder with no clock does: every file has the same time."""
        path = save(self / name, tone(seconds, hertz))
        os.utime(path, (1_700_000_000, 1_700_000_000))
        return path

    @property
    def flags(self):
        return ("-m", self.model, "-d", "cpu", "--threads", 1, "--batch", 1, *self.options)

    def run(self, *arguments, **options):
        return self.harken(*arguments, cwd=self.folder, umask=0o022, **options)

    def transcribe(self, *arguments, **options):
        return self.run(*self.flags, *arguments, **options)

    @contextmanager
    def started(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.harken.path, *map(str, arguments)]
        with subprocess.Popen(
            command, cwd=self.folder, umask=0o022, bufsize=0, **pipes | options
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def held(self, *arguments, out=".", draft="*.harken-part"):
        """Runs a command, which has a draft but cannot deliver it until the block ends."""
        (self / out).mkdir(exist_ok=True)
        with (self / out / JOURNAL).open("a") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX)
            with self.started(*arguments) as process:
                until(lambda: any((self / out).glob(draft)), process)
                yield process
                fcntl.flock(journal, fcntl.LOCK_UN)
                process.said = process.communicate()[1].decode()

    def kill_before_delivery(self, *arguments, out="."):
        """The last draft is JSON, which shows when the whole recording has been transcribed."""
        with self.held(*self.flags, *arguments, out=out) as process:
            drafts = (self / out).glob
            until(lambda: any("duration" in text_of(p) for p in drafts("*.json.*-part")), process)
            process.kill()
            process.wait()
