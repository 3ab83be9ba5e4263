"""Times Harken against whisper.cpp, taking turns, with the same threads.

  window   30 s of audio encoded and then decoded for 100 steps, by each side's own benchmark
  clip     a whole process that transcribes one short recording: its wall time and peak memory

Build whisper.cpp natively from its source: packaged builds may be many times slower. Its benchmark
also times prompts, so a round of `window` takes it about ten windows. It runs on the device that it
was built for, so name the same one with -d.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from arguments import harken_parser

STEPS = 100

Figures = dict[str, float]
Side = Callable[[], Figures]


def window_figures(encode_ms: float, step_ms: float) -> Figures:
    return {"encode, ms": encode_ms, "step, ms": step_ms, "window, ms": encode_ms + STEPS * step_ms}


def our_window(flags: list[str], harken: Path) -> Figures:
    command = [str(harken), "bench", *flags, "--tokens", str(STEPS), "--json"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return window_figures(result["encode_ms"], result["step_ms"])


def their_window(flags: list[str], folder: Path) -> Figures:
    command = [str(folder / "whisper-bench"), *flags]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    per_run = dict(re.findall(r"(\w+) time =.*\(\s*([\d.]+) ms per run\)", log))
    return window_figures(float(per_run["encode"]), float(per_run["decode"]))


def process_figures(command: list[str]) -> Figures:
    with tempfile.TemporaryFile() as text:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=text, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        text.seek(0)
        if process.returncode != 0 or not text.read().strip():
            raise SystemExit(f"This failed or wrote no text: {' '.join(command)}")
    return {"start to text, ms": 1000 * seconds, "peak resident, MB": usage.ru_maxrss * 1024 / 1e6}


def sides(args: argparse.Namespace) -> tuple[Side, Side]:
    ours = ["-m", args.model, "-d", args.device, "--weights", args.weights]
    ours += ["--threads", str(args.threads)]
    theirs = ["-m", str(args.peer_model), "-t", str(args.threads)]
    if args.report == "window":
        return lambda: our_window(ours, args.harken), lambda: their_window(theirs, args.peer)
    # Each searches as it does by default: with five beams, but for parakeet-cli, which is greedy.
    program = ["parakeet-cli"] if "parakeet" in args.model else ["whisper-cli", "-l", "en"]
    peer = [str(args.peer / program[0]), *program[1:], *theirs, str(args.clip)]
    return (
        lambda: process_figures([str(args.harken), *ours, "-l", "en", str(args.clip)]),
        lambda: process_figures(peer),
    )


def main() -> None:
    parser = harken_parser(__doc__)
    parser.add_argument("report", choices=["window", "clip"])
    parser.add_argument("--peer", type=Path, required=True, help="whisper.cpp's folder of programs")
    parser.add_argument("--peer-model", type=Path, required=True, help="the model as a ggml file")
    parser.add_argument("-m", "--model", default="base")
    parser.add_argument("-d", "--device", default="cpu")
    parser.add_argument("--weights", default="int8")
    parser.add_argument("--clip", type=Path, help="English speech, for `clip`")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.report == "clip" and args.clip is None:
        parser.error("`clip` needs --clip")

    ours, theirs = sides(args)
    rounds = [(ours(), theirs()) for _ in range(args.rounds)]
    print(f"{f'median of {args.rounds}':20}{'Harken':>10}{'whisper.cpp':>13}{'ratio':>8}")
    for name in rounds[0][0]:
        mine, peer = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        print(f"{name:20}{mine:10.2f}{peer:13.2f}{peer / mine:8.2f}")


if __name__ == "__main__":
    main()
