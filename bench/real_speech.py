"""Error rates and language detection on every set of real recordings, for one command line.

    bench/real_speech.py hard-english languages -- -m parakeet

The flags after "--" go to harken, so with none it scores what a newcomer gets. Each set is also
given as two halves, so that whatever is tuned on the first can be judged on the second.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from scoring import normaliser
from speech_sets import Clip, Result, clips

GROUPS = {"hard-english": ["crowd-en", "calls", "accents", "learners", "ami"]}
WITHOUT_SPACES = {"ja", "th", "yue", "zh"}  # They are scored by characters.
WITHOUT_SPEECH = {"sounds", "music"}


def transcribe(recordings: Sequence[Clip], flags: Sequence[str], folder: Path) -> list[Result]:
    command = [os.environ.get("HARKEN_BINARY", "harken"), "-q", "-f", "json", "-o", f"{folder}/"]
    subprocess.run([*command, *flags, *(str(clip.path) for clip in recordings)], check=True)
    return [json.loads((folder / f"{clip.path.stem}.json").read_bytes()) for clip in recordings]


def units(text: str, clip: Clip) -> list[str]:
    """English after the Whisper paper's normaliser, and the rest without case or punctuation."""
    if clip.language == "en":
        return normaliser("en")(text).split()
    plain = unicodedata.normalize("NFKC", text).lower()
    words = "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in plain).split()
    return list("".join(words)) if clip.language in WITHOUT_SPACES else words


def error_rate(rows: Sequence[tuple[Clip, Result]]) -> str:
    pairs = [(units(clip.text, clip), units(result["text"], clip)) for clip, result in rows]
    words = sum(len(reference) for reference, _ in pairs)
    wrong = sum(Levenshtein.distance(*pair) for pair in pairs)
    return f"{100 * wrong / words:5.2f}% of {words:4}"


def report(name: str, rows: Sequence[tuple[Clip, Result]]) -> str:
    if name in WITHOUT_SPEECH:
        return f"{name:13} text in {sum(bool(r['text']) for _, r in rows)} of {len(rows)} clips"
    mistaken = sum(result["language"] not in (clip.language, None) for clip, result in rows)
    halves = ", ".join(error_rate(rows[half::2]) for half in (0, 1))
    return f"{name:13} {error_rate(rows)} ({halves}), wrong language {mistaken} of {len(rows)}"


def main() -> None:
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    flags = sys.argv[len(own) + 2 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="folders of speech/, or hard-english")
    parser.add_argument("--keep", type=Path, help="a folder for the transcripts")
    arguments = parser.parse_args(own)
    with tempfile.TemporaryDirectory() as scratch:
        for group in arguments.sets:
            pooled: list[tuple[Clip, Result]] = []
            for name in GROUPS.get(group, [group]):
                recordings = [clip for clip in clips(name) if "-stereo" not in clip.name]
                results = transcribe(recordings, flags, Path(arguments.keep or scratch, name))
                rows = list(zip(recordings, results, strict=True))
                print(report(name, rows), flush=True)
                pooled += rows
            if group in GROUPS:
                print(report(group, pooled))


if __name__ == "__main__":
    main()
