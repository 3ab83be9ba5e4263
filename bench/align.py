"""Measures `harken align` on the recordings in $HARKEN_TEST_DATA/speech.

  words    word starts against a reference, beside those of the recognised words. Then the same with
           a tenth of the sentences removed and as many false ones added, and what was reported
  length   CPU time and memory of aligning 1 to 10 hours, apart from their transcription

timit/ is joined into one recording, and has its corpus's word times. chapters/ has no times and no
punctuation, so PocketSphinx aligns it (pip install pocketsphinx), and a sentence ends at a pause.
Each recording is transcribed once, into --work. Flags that this script does not know go to harken.
"""

import json
import random
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from arguments import harken_parser
from speech_sets import Clip, Result, clips

RATE = 16000
SENTENCE_PAUSE = 0.4
# Rough sounds for the names that PocketSphinx's dictionary lacks.
SOUNDS = "AE B K D EH F G HH IH JH K L M N OW P K R S T AH V W S IY Z".split()

Timed = list[tuple[float, str]]  # Words with their starts.


@dataclass
class Sentence:
    text: str
    words: Timed = field(default_factory=list)  # A false one has none.


@dataclass
class Recording:
    name: str
    sentences: list[Sentence]
    heard: Path


def spelled(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def pairs(reference: Timed, found: Timed) -> dict[int, float]:
    """Our start for each word of the reference that we have too."""
    spellings = [[spelled(word) for _, word in words] for words in (reference, found)]
    runs = Levenshtein.editops(*spellings).as_matching_blocks()
    return {run.a + i: found[run.b + i][0] for run in runs for i in range(run.size)}


def words_of(transcript: Result) -> Timed:
    segments = transcript["segments"]
    return [(word["start"], word["word"]) for one in segments for word in one.get("words", [])]


def force(clip: Clip) -> list[tuple[float, float, str]]:
    from pocketsphinx import Decoder

    decoder = Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    for word in set(clip.text.lower().split()):
        if decoder.lookup_word(word) is None:
            decoder.add_word(word, " ".join(SOUNDS[ord(c) - ord("a")] for c in spelled(word)))
    decoder.set_align_text(clip.text.lower())
    decoder.start_utt()
    decoder.process_raw((clip.samples() * 32767).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    spans = [one for one in decoder.seg() if one.word[0].isalpha()]
    timed = zip(spans, clip.text.split(), strict=True)
    return [(one.start_frame / 100, (one.end_frame + 1) / 100, word) for one, word in timed]


def chapter_sentences(clip: Clip, work: Path) -> list[Sentence]:
    path = work / f"{clip.path.stem}.forced.json"
    if not path.exists():
        path.write_text(json.dumps(force(clip)))
    runs: list[Timed] = [[]]
    for (_, end, _), (start, _, word) in pairwise([(0, 0, ""), *json.loads(path.read_text())]):
        if start - end >= SENTENCE_PAUSE and len(runs[-1]) >= 4:
            runs.append([])
        runs[-1].append((start, word))
    return [Sentence(" ".join(word for _, word in run), run) for run in runs]


def joined_timit() -> tuple[NDArray[np.float32], list[Sentence]]:
    parts: list[NDArray[np.float32]] = []
    sentences = []
    for clip in clips("timit"):
        offset = sum(map(len, parts)) / RATE
        rows = clip.path.with_suffix(".words.tsv").read_text("utf-8-sig").splitlines()
        words = [(offset + float(row.split("\t")[0]), row.split("\t")[2]) for row in rows]
        sentences.append(Sentence(clip.text, words))
        parts.append(clip.samples())
    return np.concatenate(parts), sentences


@dataclass
class Bench:
    harken: Path
    work: Path
    flags: Sequence[str]

    def transcribed(self, audio: Path) -> Path:
        path = self.work / f"{audio.stem}.{spelled(''.join(self.flags))}.json"
        if not path.exists():
            command = [self.harken, audio, "-f", "json", "--word-timestamps", *self.flags]
            path.write_bytes(subprocess.check_output(list(map(str, command))))
        return path

    def recordings(self) -> Iterator[Recording]:
        samples, sentences = joined_timit()
        soundfile.write(self.work / "timit.wav", samples, RATE)
        yield Recording("timit", sentences, self.transcribed(self.work / "timit.wav"))
        for clip in clips("chapters"):
            sentences = chapter_sentences(clip, self.work)
            yield Recording("chapters", sentences, self.transcribed(clip.path))

    def command(self, heard: Path, script: Sequence[Sentence]) -> list[str]:
        path = self.work / "script.txt"
        path.write_text("".join(sentence.text + "\n" for sentence in script), "utf-8")
        return [str(self.harken), "align", str(heard), str(path), "-f", "json"]

    def align(self, heard: Path, script: Sequence[Sentence]) -> Result:
        run = subprocess.run(self.command(heard, script), capture_output=True, check=True)
        result: Result = json.loads(run.stdout)
        assert result["text"].split() == " ".join(one.text for one in script).split()
        return result


@dataclass
class Tally:
    errors: list[float] = field(default_factory=list)  # Infinite for a word with no time.
    counts: dict[str, list[bool]] = field(default_factory=dict)

    def count(self, name: str, holds: bool) -> None:
        self.counts.setdefault(name, []).append(holds)

    def __str__(self) -> str:
        sizes = np.abs(self.errors).round(3)
        shares = [f"{100 * np.mean(sizes <= limit):5.1f}% in {limit} s" for limit in (0.1, 0.3)]
        counts = [f"{name} {sum(them)} of {len(them)}" for name, them in self.counts.items()]
        return ", ".join([f"{len(sizes):6} words", *shares, *counts])


def damaged(
    sentences: Sequence[Sentence], false: Sequence[str], seed: int, in_place: bool
) -> list[Sentence]:
    """`in_place` puts each false sentence where a true one was, so that there is speech for it."""
    rng = random.Random(seed)
    removed = set(rng.sample(range(len(sentences)), round(len(sentences) / 10)))
    added = [Sentence(text) for text in rng.sample(false, len(removed))]
    if in_place:
        return [added.pop() if index in removed else one for index, one in enumerate(sentences)]
    script = [one for index, one in enumerate(sentences) if index not in removed]
    for sentence in added:
        script.insert(rng.randint(0, len(script)), sentence)
    return script


def score(result: Result, script: Sequence[Sentence], recording: Recording, tally: Tally) -> None:
    warnings = "\n".join(result["warnings"])
    reported = set(map(int, re.findall(r"line (\d+) was not spoken", warnings)))
    spans = re.findall(r"lacks the speech from (\d+):(\d+) to (\d+):(\d+)", warnings)
    lacking = [(60 * int(a) + int(b), 60 * int(c) + int(d) + 1) for a, b, c, d in spans]
    starts = iter(
        word["start"]
        for segment in result["segments"]
        for word in segment.get("words") or [{"start": np.inf}] * len(segment["text"].split())
    )
    for number, sentence in enumerate(script, 1):
        found = [(next(starts), word) for word in sentence.text.split()]
        tally.count("true lines reported" if sentence.words else "false", number in reported)
        for index, start in pairs(sentence.words, found).items():
            tally.errors.append(start - sentence.words[index][0])
    for sentence in recording.sentences:
        if sentence not in script:
            middle = sentence.words[len(sentence.words) // 2][0]
            tally.count("removed", any(start <= middle <= end for start, end in lacking))


def report_words(bench: Bench, rounds: int) -> None:
    false = [clip.text for clip in clips("crowd-en", "librispeech")]
    tallies: dict[tuple[str, str], Tally] = {}
    for recording in bench.recordings():

        def tally(row: str, name: str = recording.name) -> Tally:
            return tallies.setdefault((name, row), Tally())

        reference = [word for sentence in recording.sentences for word in sentence.words]
        recognised = pairs(reference, words_of(json.loads(recording.heard.read_text("utf-8"))))
        whole = bench.align(recording.heard, recording.sentences)
        for index, start in recognised.items():
            tally("recognised").errors.append(start - reference[index][0])
        score(whole, recording.sentences, recording, tally("aligned"))
        spoken = spelled(" ".join(sentence.text for sentence in recording.sentences))
        unsaid = [text for text in false if spelled(text)[:40] not in spoken]
        for row, in_place in (("a tenth changed", False), ("a tenth replaced", True)):
            for seed in range(rounds):
                script = damaged(recording.sentences, unsaid, seed, in_place)
                score(bench.align(recording.heard, script), script, recording, tally(row))
    for (name, row), figures in tallies.items():
        print(f"{name:9}{row:21}{figures}")


def repeated(recordings: Sequence[Recording], hours: float) -> tuple[Result, list[Sentence]]:
    """Again and again, so that no phrase is unique, which is the hard case."""
    segments: list[dict[str, Any]] = []
    sentences: list[Sentence] = []
    offset = 0.0
    while offset < 3600 * hours:
        for recording in recordings:
            heard = json.loads(recording.heard.read_text("utf-8"))
            for segment in heard["segments"]:
                for timed in (segment, *segment["words"]):
                    timed["start"] += offset
                    timed["end"] += offset
                segments.append(segment)
            for one in recording.sentences:
                sentences.append(Sentence(one.text, [(offset + t, w) for t, w in one.words]))
            offset += heard["duration"]
    return {"segments": segments, "duration": offset}, sentences


def report_length(bench: Bench) -> None:
    recordings = list(bench.recordings())
    false = [clip.text for clip in clips("crowd-en")] * 100
    path = bench.work / "long.json"
    for hours in (1, 2, 5, 10):
        heard, sentences = repeated(recordings, hours)
        path.write_text(json.dumps(heard))
        script = damaged(sentences, false, 0, False)
        timed = ["time", "-f", "%U %S %M", *bench.command(path, script)]
        runs = [subprocess.run(timed, capture_output=True, check=True) for _ in range(3)]
        user, system, kilobytes = np.median(
            [list(map(float, run.stderr.splitlines()[-1].split())) for run in runs], axis=0
        )
        tally = Tally()
        score(json.loads(runs[0].stdout), script, Recording("", [], path), tally)
        length = heard["duration"] / 3600
        print(f"{length:5.2f} h {user + system:5.2f} s {kilobytes / 1000:4.0f} MB {tally}")


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("report", choices=["words", "length"])
    parser.add_argument("--rounds", type=int, default=20, help="damaged scripts of each kind")
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[1] / "build" / "align")
    args, flags = parser.parse_known_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.harken, args.work, flags)
    if args.report == "words":
        report_words(bench, args.rounds)
    else:
        report_length(bench)


if __name__ == "__main__":
    main()
