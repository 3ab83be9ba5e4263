"""Times `harken format` on ordinary and extreme transcripts, and reports its peak memory."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

SENTENCE = " We left the harbour before dawn, while the town slept."
THAI = "วันนี้เราจะเดินทางไปเที่ยวที่จังหวัดเชียงใหม่"
JAPANESE = "新しいコミュニケーションの道具を東京で発表しました"
Segments = Iterable[dict[str, object]]


def speech(hours: int) -> Segments:
    for start in range(0, hours * 3600, 4):
        words = [
            {"word": f" {word}", "start": start + at / 4, "end": start + (at + 1) / 4}
            for at, word in enumerate(SENTENCE.split())
        ]
        timed = [word | {"probability": 0.912345} for word in words]
        text = {"text": SENTENCE, "tokens": [1234] * 14, "words": timed}
        yield {"start": start, "end": words[-1]["end"], **text}


def one_segment(unit: str, megabytes: int) -> Segments:
    yield {"start": 0, "end": 86400, "text": unit * (megabytes * 10**6 // len(unit.encode()))}


def speakers(count: int) -> Segments:
    for index in range(count):
        yield {"start": 0, "end": 60, "speaker": str(index), "text": SENTENCE * 3}


def at_the_limit_of_values() -> Segments:
    for index in range(1_999_000):
        yield {"start": index * 7 % 1_999_000, "end": 2_000_000, "text": "a"}


INPUTS: dict[str, Callable[[], Segments]] = {
    "day": lambda: speech(24),
    "four-days": lambda: speech(96),
    "segment-15mb": lambda: one_segment(SENTENCE, 15),
    "segment-99mb": lambda: one_segment(SENTENCE, 99),
    "thai-15mb": lambda: one_segment(THAI, 15),
    "japanese-15mb": lambda: one_segment(JAPANESE, 15),
    "speakers-40k": lambda: speakers(40_000),
    "speakers-80k": lambda: speakers(80_000),
    "segments-2m": at_the_limit_of_values,
}


def save(path: Path, segments: Segments) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"segments":[')
        for index, segment in enumerate(segments):
            file.write("," * (index > 0))
            file.write(json.dumps(segment, ensure_ascii=False, separators=(",", ":")))
        file.write("]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="It needs GNU time.")
    parser.add_argument("inputs", nargs="*", help=f"of {', '.join(INPUTS)}; default: all")
    parser.add_argument("--harken", default="build/bin/harken")
    parser.add_argument("--format", default="srt")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "a.json"
        for name in arguments.inputs or INPUTS:
            save(path, INPUTS[name]())
            command = ["time", "-f", "%U %S %M", arguments.harken, "format", str(path)]
            result = subprocess.run(
                [*command, "-f", arguments.format],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
            *messages, figures = result.stderr.splitlines()
            user, system, kilobytes = map(float, figures.split())
            size = f"{name:14} {path.stat().st_size / 1e6:5.1f} MB in"
            print(f"{size} {user + system:6.2f} s {kilobytes / 1000:6.0f} MB", *messages[:1])


if __name__ == "__main__":
    main()
