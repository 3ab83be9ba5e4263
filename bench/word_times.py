"""Word times against those of a corpus, for the words that were recognised correctly.

The sets are folders of $HARKEN_TEST_DATA/speech in which each recording has a .words.tsv. The last
figures are for the two halves of a set, so that a rule tuned on the first is judged on the second.
Flags that this script does not know go to harken.
"""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from arguments import harken_parser
from speech_sets import Clip, Result, clips

NEAR_SECONDS = 0.1


def spelled(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def errors(clip: Clip, transcript: Result) -> NDArray[np.float64]:
    """Seconds from the corpus's start and end to ours, in a row for each word that both have."""
    lines = clip.path.with_suffix(".words.tsv").read_text("utf-8-sig").splitlines()
    said = [line.split("\t") for line in lines]
    heard = [word for segment in transcript["segments"] for word in segment.get("words", [])]
    edits = Levenshtein.editops([spelled(w[2]) for w in said], [spelled(w["word"]) for w in heard])
    pairs = [
        (said[run.a + i], heard[run.b + i])
        for run in edits.as_matching_blocks()
        for i in range(run.size)
    ]
    rows = [(ours["start"] - float(true[0]), ours["end"] - float(true[1])) for true, ours in pairs]
    return np.array(rows).reshape(-1, 2)


def near(by_clip: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    return np.abs(np.concatenate(by_clip)).round(3) <= NEAR_SECONDS


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("--sets", nargs="+", default=["timit", "ami"])
    args, flags = parser.parse_known_args()
    for name in args.sets:
        recordings = clips(name)
        with tempfile.TemporaryDirectory() as folder:
            command = [
                args.harken.resolve(),
                "-q",
                "-f",
                "json",
                "--word-timestamps",
                "-o",
                f"{folder}/",
            ]
            subprocess.run([*command, *flags, *(clip.path for clip in recordings)], check=True)
            found = [
                errors(clip, json.loads(Path(folder, f"{clip.path.stem}.json").read_bytes()))
                for clip in recordings
            ]
        hits = near(found)
        halves = ", ".join(f"{near(found[half::2]).all(axis=1).mean():.1%}" for half in (0, 1))
        print(
            f"{name}: of {len(hits)} words, within 100 ms: start {hits[:, 0].mean():.1%}, "
            f"end {hits[:, 1].mean():.1%}, both {hits.all(axis=1).mean():.1%} ({halves})"
        )


if __name__ == "__main__":
    main()
