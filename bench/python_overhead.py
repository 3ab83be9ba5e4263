"""Times whole processes: the command, and the Python module, on one recording."""

import argparse
import statistics
import subprocess
import sys
import time

TRANSCRIBE = """
import sys, harken
print(harken.Model(sys.argv[2], sys.argv[3], beam_size=int(sys.argv[4])).transcribe(sys.argv[1]))
"""
IMPORT = "import time; t = time.perf_counter(); import harken; print(time.perf_counter() - t)"


def timed(*command: str) -> tuple[float, list[str]]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, output.split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("recording")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--beam-size", default="5")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    imports = [float(timed(sys.executable, "-c", IMPORT)[1][0]) for _ in range(5)]
    print(f"import harken: {statistics.median(imports):.3f} s")
    values = [given.model, given.device, given.beam_size]
    flags = ["-m", given.model, "-d", given.device, "--beam-size", given.beam_size]
    for _ in range(given.rounds):
        command, its_words = timed(given.binary, given.recording, *flags)
        module, words = timed(sys.executable, "-c", TRANSCRIBE, given.recording, *values)
        print(
            f"command {command:.2f} s, module {module:.2f} s ({module / command - 1:+.1%}), "
            f"{'the same' if words == its_words else 'different'} text",
            flush=True,
        )


if __name__ == "__main__":
    main()
