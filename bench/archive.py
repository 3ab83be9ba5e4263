"""Times `harken` on an archive, from files on disk to finished subtitles, start-up included.

The archive is the given recordings, copied in turn until it is long enough. Flags that this script
does not know go to harken.
"""

import json
import math
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from arguments import harken_parser


def seconds_of(command: list[str], recording: Path) -> float:
    answer = subprocess.run(
        [*command, "-f", "json", str(recording)], capture_output=True, check=True
    )
    return float(json.loads(answer.stdout)["duration"])


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_run(command: list[str], archive: Path, files: int) -> float:
    with tempfile.TemporaryDirectory() as output:
        start, spent = time.perf_counter(), cpu_seconds()
        subprocess.run([*command, "-f", "srt", "-o", output, str(archive)], check=True)
        seconds = time.perf_counter() - start
        written = sum(path.stat().st_size > 0 for path in Path(output).rglob("*.srt"))
    if written != files:
        raise SystemExit(f"Only {written} of {files} recordings got subtitles.")
    print(f"{seconds:.2f} s, with {(cpu_seconds() - spent) / seconds:.1f} cores busy")
    return seconds


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("--recordings", type=Path, nargs="+", required=True)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    args, flags = parser.parse_known_args()

    command = [str(args.harken.resolve()), *flags]
    one_turn = sum(seconds_of(command, recording) for recording in args.recordings)
    turns = math.ceil(args.hours * 3600 / one_turn)
    files = turns * len(args.recordings)
    with tempfile.TemporaryDirectory() as archive:
        for index in range(files):
            recording = args.recordings[index % len(args.recordings)]
            shutil.copyfile(recording, Path(archive, f"{index:05}{recording.suffix}"))
        times = [timed_run(command, Path(archive), files) for _ in range(args.rounds)]
    speed = turns * one_turn / statistics.median(times)
    print(f"{files} files, {turns * one_turn / 3600:.1f} hours: {speed:,.0f} times real time")


if __name__ == "__main__":
    main()
