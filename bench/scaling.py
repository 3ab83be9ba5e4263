"""Checks that time is linear and memory flat, from 1 hour to 10 and from 1,000 files to 10,000.

The model is a toy, so what is measured is everything around the network. Time is processor time.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import wave
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toy_model import FLAGS, GREETING, save_model

RATE = 16000
MOST_TIME, MOST_MEMORY = 13.0, 1.25  # For ten times the work.


@dataclass
class Cost:
    seconds: float
    megabytes: float


def tone(seconds: float) -> bytes:
    return (8000 * np.sin(np.arange(round(seconds * RATE)) / 6)).astype("<i2").tobytes()


def wav(samples: bytes) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()


class Runner:
    def __init__(self, harken: Path, folder: Path) -> None:
        self.folder = folder
        self.command = [harken, "-q", "-d", "cpu", "-m", save_model(folder / "model"), *FLAGS]

    def measure(self, *arguments: str | Path, piped: Iterable[bytes] = ()) -> Cost:
        report = self.folder / "cost"
        command = ["time", "-f", "%U %S %M", "-o", report, *self.command, "--threads=1", *arguments]
        with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE) as process:
            assert process.stdin
            process.stdin.writelines(piped)
        if process.returncode != 0:
            sys.exit("harken failed")
        user, system, kilobytes = map(float, report.read_text().split())
        return Cost(user + system, kilobytes / 1000)

    def hours(self, count: int) -> Cost:
        """Sound throughout, so that every window has text for every format."""
        out = self.folder / f"hours{count}"
        header = wav(b"")[:40] + b"\xff" * 4
        cost = self.measure("-", "-f", "all", "-o", out, piped=[header, *[tone(60)] * 60 * count])
        assert (out / "stdin.txt").read_text().count(GREETING) >= 120 * count
        return cost

    def files(self, count: int) -> Cost:
        """All in one folder, with one journal. One in a hundred is not silent."""
        folder = self.folder / f"files{count}"
        folder.mkdir()
        for number in range(count):
            samples = bytes(3200) if number % 100 else tone(1)
            (folder / f"recording {number}.wav").write_bytes(wav(samples))
        cost = self.measure(folder)
        assert len(list(folder.glob("*.txt"))) == count
        return cost

    def finished_files(self, count: int) -> Cost:
        return self.measure(self.folder / f"files{count}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harken", type=Path, default=Path("build/bin/harken"))
    parser.add_argument("--only", choices=["hours", "files"])
    arguments = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(arguments.harken.resolve(), Path(folder))
        for job, size in [(runner.hours, 1), (runner.files, 1000), (runner.finished_files, 1000)]:
            if arguments.only and not job.__name__.endswith(arguments.only):
                continue
            small, large = job(size), job(10 * size)
            print(
                f"{size:,} to {10 * size:,} {job.__name__.replace('_', ' ')}: "
                f"{small.seconds:.2f} to {large.seconds:.2f} s, "
                f"{small.megabytes:.0f} to {large.megabytes:.0f} MB",
                flush=True,
            )
            failed |= large.seconds > MOST_TIME * max(small.seconds, 0.1)
            # Without a model in memory, the list of the files is all that there is.
            failed |= (
                job != runner.finished_files and large.megabytes > MOST_MEMORY * small.megabytes
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
