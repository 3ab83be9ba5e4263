"""Checks that Harken invents no text, and that its speech detector loses none.

  non-speech  how many synthetic clips with no speech in them give text
  degraded    words lost from spoilt copies of $HARKEN_TEST_DATA/speech/librispeech, by default
              and with --sequential, which has no detector

Flags that this script does not know go to harken. It exits with 1 when a check fails.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

from accuracy import Subject
from arguments import harken_parser
from scoring import compare, units
from sounds import DEGRADATIONS, RATE, Signal, non_speech
from speech_sets import Clip, clips


def saved(folder: Path, name: str, signal: Signal, text: str = "") -> Clip:
    path = folder / f"{name}.wav"
    soundfile.write(path, signal / max(1, np.abs(signal).max()), RATE, "PCM_16")
    return Clip(name, path, "en", text)


def check_non_speech(subject: Subject, folder: Path, count: int) -> bool:
    sounds = (non_speech(index) for index in range(count))
    made = [saved(folder, f"{index}-{kind}", clip) for index, (kind, clip) in enumerate(sounds)]
    texts = [result["text"] for result in subject.transcribe(made, [])]
    for clip, text in zip(made, texts, strict=True):
        if text:
            print(f"{clip.name}: {text}")
    print(f"{sum(map(bool, texts))} of {count} clips without speech gave text")
    return not any(texts)


def conversation(seconds: float) -> tuple[Signal, str]:
    """Utterances by many speakers, in a fixed shuffle, with pauses of up to four seconds."""
    random = np.random.default_rng(0)
    everything = clips("librispeech")
    parts: list[Signal] = []
    texts: list[str] = []
    for index in random.permutation(len(everything)):
        parts += [everything[index].samples().astype(np.float64)]
        parts += [np.zeros(int(random.choice([0, 0, 1, 4]) * RATE))]
        texts.append(everything[index].text)
        if sum(map(len, parts)) >= seconds * RATE:
            break
    return np.concatenate(parts), " ".join(texts)


def lost_words(clip: Clip, heard: str) -> int:
    """Those of the reference that are missing or wrong."""
    edits = Levenshtein.editops(units(clip.text, "en"), units(heard, "en"))
    return sum(edit.tag != "insert" for edit in edits)


def check_degraded(subject: Subject, folder: Path, seconds: float) -> bool:
    speech, text = conversation(seconds)
    made = [
        saved(folder, name, spoil(speech, np.random.default_rng(1)), text)
        for name, spoil in DEGRADATIONS.items()
    ]
    sequential = replace(subject, flags=[*subject.flags, "--sequential"])
    texts = [
        [result["text"] for result in way.transcribe(made, ["-l", "en"])]
        for way in (subject, sequential)
    ]
    rows = list(zip(made, texts[0], texts[1], strict=True))
    print(f"words lost of {len(units(text, 'en'))}: default, sequential")
    for clip, ours, theirs in rows:
        print(f"{clip.name:16}{lost_words(clip, ours):6}{lost_words(clip, theirs):6}")
    print("error rates, with sequential as the oracle")
    for row in rows:
        print(f"{row[0].name:16}", compare([row]))
    print(f"{'all':16}", compare(rows))
    return not any(compare([row]).misses(0) for row in rows)


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("check", choices=["non-speech", "degraded"])
    parser.add_argument("-m", "--model", default="base")
    parser.add_argument("-d", "--device", default="cpu")
    parser.add_argument("--weights", default="auto")
    parser.add_argument("--clips", type=int, default=200, help="without speech")
    parser.add_argument("--seconds", type=float, default=180, help="of speech to spoil")
    args, flags = parser.parse_known_args()
    subject = Subject(args.harken, args.model, args.device, args.weights, flags)
    with tempfile.TemporaryDirectory() as folder:
        if args.check == "non-speech":
            passed = check_non_speech(subject, Path(folder), args.clips)
        else:
            passed = check_degraded(subject, Path(folder), args.seconds)
    raise SystemExit(0 if passed else 1)


if __name__ == "__main__":
    main()
