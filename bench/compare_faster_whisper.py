"""Times and scores Harken's CPU back end against faster-whisper on real speech, taking turns.

Both transcribe $HARKEN_TEST_DATA/speech/chapters in int8, with five beams and the same threads.
faster-whisper runs its batched pipeline. Its clock starts once its model is loaded; Harken's covers
the whole process.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence

from faster_whisper import BatchedInferencePipeline, WhisperModel

from accuracy import Subject
from arguments import harken_parser
from scoring import compare
from speech_sets import Clip, clips

Side = Callable[[Sequence[Clip]], list[str]]


def our_side(args: argparse.Namespace) -> Side:
    subject = Subject(args.harken, args.model, weights="int8")
    flags = ["-l", "en", "--beam-size", "5", "--threads", str(args.threads)]
    return lambda speech: [result["text"] for result in subject.transcribe(speech, flags)]


def their_side(args: argparse.Namespace) -> Side:
    model = WhisperModel(args.peer_model, "cpu", compute_type="int8", cpu_threads=args.threads)
    pipeline = BatchedInferencePipeline(model)

    def text(clip: Clip) -> str:
        segments, _ = pipeline.transcribe(
            str(clip.path), language="en", beam_size=5, batch_size=args.peer_batch
        )
        return "".join(segment.text for segment in segments)

    return lambda speech: [text(clip) for clip in speech]


def main() -> None:
    parser = harken_parser(__doc__)
    parser.add_argument("-m", "--model", default="small")
    parser.add_argument("--peer-model", default="small", help="a name or a CTranslate2 folder")
    parser.add_argument("--peer-batch", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()

    speech = clips("chapters")
    sides = {"Harken": our_side(args), "faster-whisper": their_side(args)}
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    texts = {}
    for _ in range(args.rounds):
        for name, side in sides.items():
            start = time.perf_counter()
            texts[name] = side(speech)
            seconds[name].append(time.perf_counter() - start)

    ours, theirs = (statistics.median(times) for times in seconds.values())
    print(f"Harken {ours:.1f} s, faster-whisper {theirs:.1f} s: {theirs / ours:.2f} times as fast")
    rates = compare(list(zip(speech, *texts.values(), strict=True)))
    print(f"Errors in {rates.units} words: {rates.ours:.2f}% against {rates.oracle:.2f}%", end=" ")
    print(f"(difference {rates.low:+.2f} to {rates.high:+.2f})")


if __name__ == "__main__":
    main()
