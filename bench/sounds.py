"""Seeded sounds with no speech in them, and ways to spoil a recording of speech."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

RATE = 16000

Signal = NDArray[np.float64]
Random = np.random.Generator


def level(signal: Signal) -> float:
    return float(np.sqrt(np.mean(signal**2)))


def decibels(gain: float) -> float:
    return float(10 ** (gain / 20))


def filtered(signal: Signal, response: Callable[[Signal], Signal]) -> Signal:
    hertz = np.fft.rfftfreq(len(signal), 1 / RATE).astype(np.float64)
    return np.fft.irfft(np.fft.rfft(signal) * response(np.maximum(hertz, 20)), len(signal))


def harmonics(random: Random, hertz: float, count: int, overtones: int) -> Signal:
    phase = 2 * np.pi * hertz * np.arange(count) / RATE
    total = np.zeros(count)
    for n in range(1, min(overtones, int(RATE / 2 / hertz)) + 1):
        total += random.uniform(0.2, 1) / n * np.sin(n * phase)
    return total


def noise(random: Random, count: int) -> Signal:
    """From blue to brown, steady or swelling like surf."""
    slope = random.uniform(-1, 0.5)
    swell = random.choice([0, 0.8]) * np.sin(np.arange(count) / RATE * random.uniform(1, 25))
    shaped: Signal = filtered(random.normal(size=count), lambda hertz: hertz**slope) * (1 + swell)
    return shaped


def hum(random: Random, count: int) -> Signal:
    mains = harmonics(random, random.choice([50, 60, 100, 120]), count, int(random.integers(1, 30)))
    return mains + random.uniform(0, 0.1) * random.normal(size=count)


def tone(random: Random, count: int) -> Signal:
    """Steady, sweeping or wailing, and perhaps beeping."""
    time = np.arange(count) / RATE
    bend = [0 * time, time / time[-1], np.sin(time * random.uniform(1, 30))][random.integers(3)]
    hertz = 100 * 2 ** (random.uniform(0, 5) + random.uniform(0.05, 1) * bend)
    beeps = np.sin(time * random.choice([0, random.uniform(3, 20)])) >= 0
    wave: Signal = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * beeps
    return wave


def chords(random: Random, count: int) -> Signal:
    """A progression of held or plucked triads."""
    beat, fade = int(random.uniform(0.25, 2) * RATE), random.choice([0.3, 4])
    envelope = np.exp(-fade * np.arange(beat) / RATE) * np.minimum(np.arange(beat) / 160, 1)
    bars = []
    for _ in range(count // beat + 1):
        root = 110 * 2 ** (random.integers(24) / 12)
        notes = [root * 2 ** (step / 12) for step in (0, random.choice([3, 4]), 7)]
        bars.append(envelope * sum(harmonics(random, note, beat, 6) for note in notes))
    return np.concatenate(bars)[:count]


def clicks(random: Random, count: int) -> Signal:
    """Ticks, knocks and claps, regular or not."""
    signal = np.zeros(count + RATE)
    gap, jitter, length = random.uniform(0.05, 1), random.choice([0, 0.9]), random.integers(8, 2000)
    at = 0.0
    while at < count:
        burst = random.normal(size=length) * np.exp(-5 * np.arange(length) / length)
        signal[int(at) : int(at) + length] += burst
        at += RATE * gap * (1 + jitter * random.uniform(-1, 1))
    centre = 200 * 2 ** random.uniform(0, 4)
    return filtered(signal[:count], lambda hertz: 1 / (1 + np.log2(hertz / centre) ** 2))


def silence(random: Random, count: int) -> Signal:
    """Zeros, an offset, or the last bit flickering."""
    flicker: Signal = random.choice([0, 1]) * random.integers(-1, 2, count) / 32768
    return flicker + float(random.choice([0, 0.01]))


def non_speech(index: int) -> tuple[str, Signal]:
    """A kind's name and a clip of 2 to 35 seconds, between -55 and -12 dB."""
    kinds = [noise, hum, tone, chords, clicks, noise, tone, chords, clicks, silence]
    kind, random = kinds[index % len(kinds)], np.random.default_rng(index)
    signal = kind(random, int(random.uniform(2, 35) * RATE))
    if kind is not silence:
        signal = signal * decibels(random.uniform(-55, -12)) / level(signal)
    return kind.__name__, np.clip(signal, -1, 1)


def beneath(speech: Signal, masker: Signal) -> Signal:
    """At a signal-to-noise ratio of 5 dB."""
    return speech + masker * level(speech) / level(masker) * decibels(-5)


def reverberant(speech: Signal, random: Random) -> Signal:
    """A room that takes 0.8 s to fall 60 dB, with as much echo as direct sound."""
    tail = random.normal(size=RATE) * 10 ** (-3 * np.arange(RATE) / RATE / 0.8)
    tail /= np.sqrt(np.sum(tail**2))
    tail[0] = 1
    size = len(speech) + RATE
    return np.fft.irfft(np.fft.rfft(speech, size) * np.fft.rfft(tail, size), size) / 2


def telephone(speech: Signal) -> Signal:
    return filtered(speech, lambda hertz: ((hertz >= 300) & (hertz <= 3400)).astype(np.float64))


def pink(random: Random, count: int) -> Signal:
    return filtered(random.normal(size=count), lambda hertz: hertz**-0.5)


DEGRADATIONS: dict[str, Callable[[Signal, Random], Signal]] = {
    "quiet": lambda speech, _: speech * decibels(-40),
    "noise": lambda speech, random: beneath(speech, pink(random, len(speech))),
    "music": lambda speech, random: beneath(speech, chords(random, len(speech))),
    "reverberation": reverberant,
    "telephone": lambda speech, _: telephone(speech),
}
