"""Recordings with known speakers' turns, and how far a labelling is from them."""

import wave
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from sounds import RATE, Random, Signal, decibels, filtered, level
from speech_sets import clips

STEP = 0.01  # Seconds.


@dataclass(frozen=True)
class Turn:
    start: float
    end: float
    speaker: str


def read_rttm(path: Path) -> list[Turn]:
    rows = [line.split() for line in path.read_text("utf-8").splitlines()]
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def activity(turns: Sequence[Turn], steps: int) -> tuple[list[str], NDArray[np.int64]]:
    names = sorted({turn.speaker for turn in turns})
    active = np.zeros((steps, len(names)), np.int64)
    for turn in turns:
        active[round(turn.start / STEP) : round(turn.end / STEP), names.index(turn.speaker)] = 1
    return names, active


def diarization_error(truth: Sequence[Turn], found: Sequence[Turn]) -> tuple[float, float]:
    """The seconds that are missed, invented or confused, and those of speech. Overlap is scored,
    and there is no collar."""
    steps = round(max(turn.end for turn in [*truth, *found]) / STEP) + 1
    (_, real), (_, ours) = activity(truth, steps), activity(found, steps)
    shared = real.T @ ours
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return (np.maximum(real.sum(1), ours.sum(1)).sum() - right) * STEP, real.sum() * STEP


def right_words(truth: Sequence[Turn], words: Sequence[Turn]) -> int:
    """How many words went to someone who was speaking at their middle, or else nearest to it."""
    real, ours = sorted({t.speaker for t in truth}), sorted({w.speaker for w in words})
    starts, ends = np.array([t.start for t in truth]), np.array([t.end for t in truth])
    shared = np.zeros((len(real), len(ours)), np.int64)
    for word in words:
        middle = (word.start + word.end) / 2
        away = np.maximum(np.maximum(starts - middle, middle - ends), 0)
        for speaker in {truth[int(index)].speaker for index in np.flatnonzero(away == away.min())}:
            shared[real.index(speaker), ours.index(word.speaker)] += 1
    return int(shared[linear_sum_assignment(shared, maximize=True)].sum())


def readers() -> list[Signal]:
    """All that each of LibriSpeech's readers here says, where that is half a minute or more."""
    parts = defaultdict(list)
    for clip in clips("librispeech"):
        parts[clip.path.name.split("-")[0]].append(clip.samples())
    for clip in clips("spliced"):
        samples = clip.samples()
        for turn in read_rttm(clip.path.with_suffix(".rttm")):
            parts[turn.speaker].append(samples[round(turn.start * RATE) : round(turn.end * RATE)])
    joined = [np.concatenate(parts[name]).astype(np.float64) for name in sorted(parts)]
    return [speech for speech in joined if len(speech) >= 30 * RATE]


def short_turns(speech: Signal, random: Random) -> list[Signal]:
    """Pieces of about 0.5 to 5 s, cut at quiet moments, with no silence at their ends."""
    hop = round(STEP * RATE)
    power = (speech[: len(speech) // hop * hop].reshape(-1, hop) ** 2).mean(1)
    smooth = np.convolve(power, np.ones(5), "same")
    pieces, first = [], 0
    while first + 100 < len(power):
        aim = min(first + int(random.uniform(50, 450)), len(power) - 1)
        end = aim + int(smooth[aim : aim + 50].argmin())
        loud = first + np.flatnonzero(power[first:end] > power.mean() * decibels(-40))
        if len(loud) >= 30:
            pieces.append(speech[loud[0] * hop : (loud[-1] + 1) * hop] / level(speech))
        first = end
    return pieces


def conversation(voices: Sequence[Signal], seed: int) -> tuple[Signal, list[Turn]]:
    """Two to five readers take short turns, for three minutes at most. A third of the turns start
    up to 0.7 s early, levels differ by up to 6 dB, and pink noise lies 10 to 20 dB below."""
    random = np.random.default_rng(seed)
    chosen = random.choice(len(voices), 2 + seed // 2 % 4, replace=False)
    left = {int(who): short_turns(voices[who], random) for who in chosen}
    gains = {who: 0.04 * decibels(random.uniform(-3, 3)) for who in left}
    mix, turns, clock, last = np.zeros(200 * RATE), list[Turn](), 1.0, -1
    while clock < 180 and (others := [who for who in left if left[who] and who != last]):
        last = int(random.choice(others))
        piece = left[last].pop(0)
        own = max((turn.end for turn in turns if turn.speaker == str(last)), default=0)
        start = max(clock + random.uniform(*random.choice([(-0.7, 0), (0, 0.6), (0, 0.6)])), own)
        mix[round(start * RATE) :][: len(piece)] += gains[last] * piece
        turns.append(Turn(start, start + len(piece) / RATE, str(last)))
        clock = max(clock, turns[-1].end)
    mix = mix[: round((clock + 1) * RATE)]
    noise = filtered(random.normal(size=len(mix)), lambda hertz: hertz**-0.5)
    return mix + noise * level(mix) / level(noise) * decibels(-random.uniform(10, 20)), turns


def write_wav(path: Path, samples: Signal) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
