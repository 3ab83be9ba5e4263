"""Scores Harken against OpenAI's fp32 models on the recordings in $HARKEN_TEST_DATA/speech.

  tokens        how often our top token is transformers', on its own text of librispeech/
  librispeech   word error rate, greedy, against transformers
  longform      word error rate on chapters/ and longform/, against openai-whisper
  multilingual  error rate and languages on multilingual/, against openai-whisper
  words         word starts on alignments/, against the aligners' and openai-whisper's

Flags that this script does not know go to harken. The oracles run once, and their results are kept
in $HARKEN_ORACLE_CACHE (build/oracle).
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import oracle
from arguments import harken_parser
from probe import Probe
from scoring import Comparison, compare, start_errors
from speech_sets import Clip, Result

GREEDY = ["-l", "en", "--beam-size", "1", "--no-fallback", "--no-timestamps", "--no-vad"]
NEAR_SECONDS = 0.1

Row = tuple[Clip, Result, Result]  # Our result, then the oracle's.


@dataclass(frozen=True)
class Subject:
    """One way to run Harken."""

    harken: Path
    model: str
    device: str = "cpu"
    weights: str = "auto"
    flags: Sequence[str] = ()
    file: str = ""  # Holds `model` in another format, and is run in its place.

    def transcribe(self, clips: Sequence[Clip], flags: Sequence[str]) -> list[Result]:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(self.harken), "-m", self.file or self.model, "-d", self.device]
            command += ["--weights", self.weights, "-f", "json", "-o", folder, *flags, *self.flags]
            subprocess.run(command + [str(clip.path) for clip in clips], check=True)
            written = {path.stem: path for path in Path(folder).rglob("*.json")}
            return [json.loads(written[clip.path.stem].read_text("utf-8")) for clip in clips]

    def beside_oracle(self, task: str, flags: Sequence[str] = ()) -> list[Row]:
        clips, expected = zip(*oracle.results(task, self.model), strict=True)
        return list(zip(clips, self.transcribe(clips, flags), expected, strict=True))


def error_rates(rows: Sequence[Row]) -> Comparison:
    return compare([(clip, ours["text"], theirs["text"]) for clip, ours, theirs in rows])


def agreeing_tokens(subject: Subject) -> tuple[int, int]:
    """How many top tokens are the oracle's, and out of how many."""
    expected = oracle.results("greedy", subject.model)
    program = subject.harken.with_stem("network_probe")
    weights = "f16" if subject.weights == "auto" else subject.weights
    probe = Probe(program, subject.file or subject.model, subject.device, weights)
    tops = probe.top_tokens(
        [(clip.samples(), result["prompt"] + result["tokens"][:-1]) for clip, result in expected]
    )
    same = [
        ours == theirs
        for top, (_, result) in zip(tops, expected, strict=True)
        for ours, theirs in zip(top[len(result["prompt"]) - 1 :], result["top"], strict=True)
    ]
    return sum(same), len(same)


def print_rates(rows: Sequence[Row], group: Callable[[Clip], str]) -> None:
    for name in sorted({group(clip) for clip, _, _ in rows}):
        print(f"{name:24}", error_rates([row for row in rows if group(row[0]) == name]))
    print(f"{'all':24}", error_rates(rows))


def report_tokens(subject: Subject) -> None:
    same, total = agreeing_tokens(subject)
    print(f"{same} of {total} top tokens agree: {100 * same / total:.2f}%")


def report_librispeech(subject: Subject) -> None:
    print(error_rates(subject.beside_oracle("greedy", GREEDY)))


def report_longform(subject: Subject) -> None:
    print_rates(subject.beside_oracle("longform"), lambda clip: clip.name)


def report_multilingual(subject: Subject) -> None:
    rows = subject.beside_oracle("multilingual")
    print_rates(rows, lambda clip: clip.language)
    for column, who in enumerate(["ours", "oracle"]):
        wrong = [clip.name for clip, *both in rows if both[column]["language"] != clip.language]
        print(f"{who}: {len(rows) - len(wrong)} of {len(rows)} languages named", *wrong)


def report_words(subject: Subject) -> None:
    rows = subject.beside_oracle("words", ["-l", "en", "--word-timestamps"])
    for column, who in enumerate(["ours", "oracle"]):
        errors: list[float] = []
        for clip, *both in rows:
            lines = clip.path.with_suffix(".words.tsv").read_text("utf-8-sig").splitlines()
            aligned = [(float(line.split("\t")[0]), line.split("\t")[2]) for line in lines]
            words = [word for segment in both[column]["segments"] for word in segment["words"]]
            errors += start_errors(aligned, [(word["start"], word["word"]) for word in words])
        near = sum(round(abs(error), 3) <= NEAR_SECONDS for error in errors)
        print(
            f"{who}: {near} of {len(errors)} matching words start within 100 ms "
            f"({100 * near / len(errors):.1f}%); median error {1000 * np.median(errors):+.0f} ms"
        )


REPORTS = {
    "tokens": report_tokens,
    "librispeech": report_librispeech,
    "longform": report_longform,
    "multilingual": report_multilingual,
    "words": report_words,
}


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("report", choices=REPORTS)
    parser.add_argument("-m", "--model", default="base", help="one of OpenAI's, by name")
    parser.add_argument("--file", default="", help="that model as a converted or ggml file")
    parser.add_argument("-d", "--device", default="cpu")
    parser.add_argument("--weights", default="auto")
    args, flags = parser.parse_known_args()
    REPORTS[args.report](
        Subject(args.harken, args.model, args.device, args.weights, flags, args.file)
    )


if __name__ == "__main__":
    main()
