"""Error rates and language detection on every set of real recordings, for one command line.

    bench/real_speech.py --bilingual FOLDER -- -m turbo -d cuda
    bench/real_speech.py hard-english languages -- -m parakeet

The flags after "--" go to harken, so with none it scores what a newcomer gets. Each set is also
given as two halves, so that whatever is tuned on the first can be judged on the second.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from rapidfuzz.distance import Indel, Levenshtein

from scoring import normaliser
from speech_sets import Clip, Result, clips

GROUPS = {"hard-english": ["crowd-en", "calls", "accents", "learners", "ami"]}
EVERY_SET = ["hard-english", "librispeech", "chapters", "longform", "languages", "multilingual"]
EVERY_SET += ["code-switch", "songs", "sounds", "music"]
WITHOUT_SPACES = {"ja", "th", "yue", "zh"}  # They are scored by characters.
WITHOUT_SPEECH = {"sounds", "music"}
WORD_OR_CHARACTER = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")

Rows = Sequence[tuple[Clip, Result]]


def transcribe(recordings: Sequence[Clip], flags: Sequence[str], folder: Path) -> dict[str, Result]:
    """By the clips' names. One process takes them all, so the model is loaded once."""
    command = [os.environ.get("HARKEN_BINARY", "harken"), "-q", "-f", "json", "-o", f"{folder}/"]
    with tempfile.TemporaryDirectory() as scratch:
        links = {clip.name: Path(scratch, clip.name.replace("/", "-")) for clip in recordings}
        for clip in recordings:
            links[clip.name].symlink_to(clip.path.resolve())
        subprocess.run([*command, *flags, *links.values()], check=True)
    return {
        name: json.loads((folder / f"{link.stem}.json").read_bytes())
        for name, link in links.items()
    }


def plain(text: str) -> str:
    """Without case or punctuation."""
    lower = unicodedata.normalize("NFKC", text).lower()
    return "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in lower)


def units(text: str, clip: Clip) -> list[str]:
    if clip.language == "en":
        return normaliser("en")(text).split()
    words = plain(text).split()
    return list("".join(words)) if clip.language in WITHOUT_SPACES else words


def error_rate(rows: Rows) -> str:
    pairs = [(units(clip.text, clip), units(result["text"], clip)) for clip, result in rows]
    words = sum(len(reference) for reference, _ in pairs)
    wrong = sum(Levenshtein.distance(*pair) for pair in pairs)
    return f"{100 * wrong / words:5.2f}% of {words:4}"


def times_written(sentence: str, text: str) -> int:
    """How often at least half of the sentence's words stand in the text, in their order."""
    wanted, left = (WORD_OR_CHARACTER.findall(plain(each)) for each in (sentence, text))
    times = 0
    while Indel.similarity(wanted, left) >= len(wanted):  # It counts a match on both sides.
        left = [left[edit.dest_pos] for edit in Indel.editops(wanted, left) if edit.tag == "insert"]
        times += 1
    return times


def bilingual_clips(folder: Path) -> list[Clip]:
    """The manifest names a file, and the language and text of each half. Tabs part the texts."""
    rows = [line.split("\t") for line in (folder / "manifest.tsv").read_text("utf-8").splitlines()]
    return [
        Clip(f"bilingual/{file}", folder / file, language, f"{first}\t{second}")
        for file, language, first, _, second in rows
    ]


def loses_a_sentence(clip: Clip, result: Result) -> bool:
    return any(times_written(sentence, result["text"]) != 1 for sentence in clip.text.split("\t"))


def count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags[::2])}, {sum(flags[1::2])})"


def report(name: str, rows: Rows) -> str:
    if name in WITHOUT_SPEECH:
        return f"{name:13} text in {count([bool(result['text']) for _, result in rows])}"
    if name == "bilingual":
        lost = count([loses_a_sentence(*row) for row in rows])
        return f"{name:13} a sentence is lost or doubled in {lost}"
    mistaken = count([result["language"] not in (clip.language, None) for clip, result in rows])
    halves = ", ".join(error_rate(rows[half::2]) for half in (0, 1))
    return f"{name:13} {error_rate(rows)} ({halves}), wrong language {mistaken}"


def main() -> None:
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    flags = sys.argv[len(own) + 2 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="folders of speech/, or hard-english; default all")
    parser.add_argument("--bilingual", type=Path, help="a folder of recordings in two languages")
    parser.add_argument("--keep", type=Path, help="a folder for the transcripts")
    arguments = parser.parse_args(own)
    groups = {group: GROUPS.get(group, [group]) for group in arguments.sets or EVERY_SET}
    sets = {
        name: [clip for clip in clips(name) if "-stereo" not in clip.name]
        for names in groups.values()
        for name in names
    }
    if arguments.bilingual:
        groups["bilingual"] = ["bilingual"]
        sets["bilingual"] = bilingual_clips(arguments.bilingual)
    with tempfile.TemporaryDirectory() as scratch:
        recordings = [clip for each in sets.values() for clip in each]
        results = transcribe(recordings, flags, Path(arguments.keep or scratch))
    for group, names in groups.items():
        rows = {name: [(clip, results[clip.name]) for clip in sets[name]] for name in names}
        for name in names:
            print(report(name, rows[name]))
        if group in GROUPS:
            print(report(group, [row for name in names for row in rows[name]]))


if __name__ == "__main__":
    main()
