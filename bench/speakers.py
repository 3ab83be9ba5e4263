"""Scores --diarize voices on the recordings in $HARKEN_TEST_DATA. Other flags go to harken.

meetings: the diarization error rate on speech/ami, and with --peer, that of sherpa-onnx and the
    processor time of both on one thread. The peer needs the same two networks as ONNX files, with
    the metadata that its own export scripts add.
words: the share of words with the right speaker in speech/spliced and in new conversations, and the
    number of speakers that are found there and in chapters by one reader.
"""

import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import conversations
from arguments import harken_parser
from conversations import Turn, diarization_error, read_rttm, right_words
from speech_sets import Clip, clips
from toy_model import FLAGS, save_model

CONVERSATIONS = 16


def transcribe(command: Sequence[str], paths: Sequence[Path]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, *paths, "-q", "-f", "json", "--output-dir", folder], check=True)
        return [json.loads(Path(folder, f"{path.stem}.json").read_bytes()) for path in paths]


def turns_of(transcript: dict[str, Any]) -> list[Turn]:
    return [Turn(**turn) for turn in transcript.get("turns", [])]


def report_errors(name: str, meetings: list[Clip], found: list[list[Turn]], seconds: float) -> None:
    truths = [read_rttm(clip.path.with_suffix(".rttm")) for clip in meetings]
    errors = np.array(list(map(diarization_error, truths, found)))
    minutes = sum(len(clip.samples()) for clip in meetings) / 16000 / 60
    rate = np.divide(*errors.sum(axis=0))
    print(f"{name}: {rate:.1%}, in {seconds / minutes:.2f} processor seconds a minute")


def score_meetings(harken: list[str], peer: list[Path] | None) -> None:
    """The turns do not depend on the words, so a toy recogniser keeps its own time out of ours."""
    meetings = clips("ami")
    with tempfile.TemporaryDirectory() as folder:
        command = [*harken, "-m", str(save_model(Path(folder))), *FLAGS, "--threads", "1"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        ours = transcribe(command, [clip.path for clip in meetings])
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    report_errors("Harken", meetings, list(map(turns_of, ours)), seconds)
    if not peer:
        return
    import sherpa_onnx as sherpa

    pyannote = sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(str(peer[0]))
    diarizer = sherpa.OfflineSpeakerDiarization(
        sherpa.OfflineSpeakerDiarizationConfig(
            segmentation=sherpa.OfflineSpeakerSegmentationModelConfig(pyannote, num_threads=1),
            embedding=sherpa.SpeakerEmbeddingExtractorConfig(str(peer[1]), num_threads=1),
            clustering=sherpa.FastClusteringConfig(),
        )
    )
    start = time.process_time()
    results = [diarizer.process(clip.samples()).sort_by_start_time() for clip in meetings]
    theirs = [[Turn(t.start, t.end, str(t.speaker)) for t in result] for result in results]
    report_errors("sherpa-onnx", meetings, theirs, time.process_time() - start)


def report_words(name: str, truth: list[Turn], transcript: dict[str, Any]) -> tuple[int, int]:
    words = [
        Turn(word["start"], word["end"], segment["speaker"])
        for segment in transcript["segments"]
        for word in segment["words"]
    ]
    right = right_words(truth, words)
    found, real = (len({turn.speaker for turn in turns}) for turns in (turns_of(transcript), truth))
    print(f"{name:18} {found} of {real} speakers, {right / len(words):.1%} of {len(words)} words")
    return right, len(words)


def score_words(harken: list[str], first_seed: int) -> None:
    command = [*harken, "-l", "en", "--word-timestamps"]
    cases = {clip.path: read_rttm(clip.path.with_suffix(".rttm")) for clip in clips("spliced")}
    two = next(path for path in cases if path.stem == "two")
    report_words("two, --speakers 2", cases[two], *transcribe([*command, "--speakers", "2"], [two]))
    cases |= {clip.path: [Turn(0, np.inf, "reader")] for clip in clips("chapters")}
    with tempfile.TemporaryDirectory() as folder:
        voices = conversations.readers()
        for seed in range(first_seed, first_seed + CONVERSATIONS):
            path = Path(folder, f"conversation-{seed}.wav")
            samples, cases[path] = conversations.conversation(voices, seed)
            conversations.write_wav(path, samples)
        transcripts = transcribe(command, list(cases))
    counts = list(map(report_words, (path.stem for path in cases), cases.values(), transcripts))
    print(f"All conversations: {np.divide(*np.sum(counts[-CONVERSATIONS:], axis=0)):.1%} of words")


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("what", choices=["meetings", "words"])
    parser.add_argument("--peer", nargs=2, type=Path, metavar=("SEGMENTATION", "EMBEDDING"))
    parser.add_argument("--first-seed", type=int, default=100, help="0 to 15 served for tuning")
    arguments, flags = parser.parse_known_args()
    harken = [str(arguments.harken), "--diarize", "voices", *flags]
    if arguments.what == "meetings":
        score_meetings(harken, arguments.peer)
    else:
        score_words(harken, arguments.first_seed)


if __name__ == "__main__":
    main()
