"""Checks the CUDA back end, then prints its speed beside a vendor-library baseline and the floor.

The baseline is a script that takes --model and --batches and prints, for each batch, a line of the
form `batch | encode ms (floor) | step ms (floor) | times real time (floor)`. Its floors assume a
cache of keys and values, so the folded form of cross-attention can beat them.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probe import Floats, Probe

BASELINE_ROW = re.compile(r"\s*(\d+)" + 3 * r"\s*\|\s*([\d.]+) \(([\d.]+)\)")
# Relative to the logits' norm. Each of some 400 products rounds its operands to f16.
LOGIT_TOLERANCE = 1e-2
START_OF_TRANSCRIPT = 50258


@dataclass(frozen=True)
class Speed:
    encode_ms: float
    step_ms: float
    x_realtime: float


def check_kernels(programs: Path) -> None:
    """Runs the table of cases, large shapes included, in one shard for each core."""
    shards = min(os.cpu_count() or 1, 16)

    def run_shard(index: int) -> subprocess.CompletedProcess[str]:
        settings = {
            "HARKEN_TEST_DEVICE": "cuda",
            "HARKEN_TEST_LARGE": "1",
            "GTEST_TOTAL_SHARDS": str(shards),
            "GTEST_SHARD_INDEX": str(index),
        }
        command = [str(programs / "kernel_tests"), "--gtest_brief=1"]
        return subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True, check=False
        )

    with ThreadPoolExecutor(shards) as pool:
        for result in pool.map(run_shard, range(shards)):
            if result.returncode != 0:
                sys.exit(f"{result.stdout}{result.stderr}the kernel tests failed")
    print("The kernel tests pass.", flush=True)


def check_logits(programs: Path, model: str) -> None:
    """Holds the logits of the model that is about to be timed against the CPU's."""
    samples = np.random.default_rng(0).normal(0, 0.1, 480_000).astype(np.float32)
    window = (samples, range(START_OF_TRANSCRIPT, START_OF_TRANSCRIPT + 4))

    def logits(device: str) -> Floats:
        probe = Probe(programs / "network_probe", f"synthetic:{model}", device, "f16")
        return probe.insides(window)["logits"]

    with ThreadPoolExecutor(2) as pool:
        ours, expected = pool.map(logits, ["cuda", "cpu"])
    error = float(np.linalg.norm(ours - expected) / np.linalg.norm(expected))
    print(f"The logits differ from the CPU's by {error:.1e} of their norm.", flush=True)
    if not error < LOGIT_TOLERANCE:
        sys.exit(f"that is more than {LOGIT_TOLERANCE}")


def time_harken(programs: Path, model: str, batch: int) -> Speed:
    command = [str(programs / "harken"), "bench", "-m", f"synthetic:{model}", "-d", "cuda"]
    command += ["--weights", "f16", "--batch", str(batch), "--rounds", "2", "--json"]
    figures = json.loads(subprocess.check_output(command))
    if figures["batch"] != batch:
        sys.exit(f"a batch of {batch} does not fit this GPU; pass smaller --batches")
    return Speed(figures["encode_ms"], figures["step_ms"], figures["x_realtime"])


def time_baseline(script: Path, model: str, batches: str) -> dict[int, tuple[Speed, Speed]]:
    """The baseline and the floor, by batch."""
    command = [sys.executable, str(script), "--model", model, "--batches", batches]
    rows = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        if match := BASELINE_ROW.match(line):
            figures = [float(text) for text in match.groups()[1:]]
            rows[int(match[1])] = (Speed(*figures[0::2]), Speed(*figures[1::2]))
        elif "TFLOP/s" in line:
            print(line)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the baseline's script")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--model", default="large-v3")
    parser.add_argument("--batches", default="1,32,256", help="a comma list")
    args = parser.parse_args()

    check_kernels(args.programs)
    check_logits(args.programs, args.model)
    peers = time_baseline(args.baseline, args.model, args.batches)
    print(f"{args.model}, each as Harken / baseline / floor")
    print(f"batch {'encode, ms a window':>24} {'step, ms':>24} {'times real time':>24}")
    for batch, (baseline, floor) in peers.items():
        speeds = (time_harken(args.programs, args.model, batch), baseline, floor)
        encode = " / ".join(f"{speed.encode_ms:.2f}" for speed in speeds)
        step = " / ".join(f"{speed.step_ms:.2f}" for speed in speeds)
        overall = " / ".join(f"{speed.x_realtime:.0f}" for speed in speeds)
        print(f"{batch:5} {encode:>24} {step:>24} {overall:>24}", flush=True)


if __name__ == "__main__":
    main()
