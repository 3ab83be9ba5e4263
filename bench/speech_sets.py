"""The test recordings and the oracles' cached results for them."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESULTS_VERSION = 1

Result = dict[str, Any]


@dataclass(frozen=True)
class Clip:
    name: str  # "librispeech/1188-133604-0002.flac"
    path: Path
    language: str
    text: str

    def samples(self) -> NDArray[np.float32]:
        """Mono at 16 kHz, decoded as openai-whisper decodes it."""
        command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(self.path)]
        command += ["-f", "s16le", "-ac", "1", "-ar", "16000", "-"]
        pcm = subprocess.run(command, capture_output=True, check=True).stdout
        return np.frombuffer(pcm, np.int16).astype(np.float32) / np.float32(32768)


def clips(*sets: str) -> list[Clip]:
    """The transcribed recordings of these folders of $HARKEN_TEST_DATA/speech."""
    if not os.environ.get("HARKEN_TEST_DATA"):
        raise SystemExit("Set HARKEN_TEST_DATA to the folder that holds speech/.")
    found = []
    for name in sets:
        folder = Path(os.environ["HARKEN_TEST_DATA"], "speech", name)
        for line in (folder / "manifest.tsv").read_text("utf-8-sig").splitlines():
            file, _, language, _, text = line.split("\t")
            found.append(Clip(f"{name}/{file}", folder / file, language, text))
    return found


class Results:
    """One oracle's results by clip, kept as JSON lines so that an interrupted run resumes."""

    def __init__(self, task: str, model: str) -> None:
        default = Path(__file__).resolve().parents[1] / "build" / "oracle"
        self.path = Path(os.environ.get("HARKEN_ORACLE_CACHE", default), f"{task}-{model}.jsonl")
        text = self.path.read_text("utf-8") if self.path.exists() else ""
        rows = [json.loads(line) for line in text.split("\n")[:-1]]
        self.by_clip = {row["clip"]: row for row in rows if row["version"] == RESULTS_VERSION}

    def add(self, clip: Clip, result: Result) -> None:
        row = {"version": RESULTS_VERSION, "clip": clip.name, **result}
        self.by_clip[clip.name] = row
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
