"""Makes recordings. Audio is a float array at 16 kHz."""

import functools
import io
import subprocess

import numpy as np
import soundfile

RATE = 16000
SENTENCE = "Good morning everyone, and welcome to the meeting."
OTHER = "Please remember to close the window before you leave."
STORY = (
    "the old man walked down to the river in the morning and he looked at the water for a long "
    "time because he wanted to know if the weather would change before the children came home "
    "from school so he sat under a large tree and started to read a book about the history of "
    "the world until the sun was high in the sky and then he went back to his house where his "
    "wife was making bread and they talked about their friends in the city and about the money "
    "that they would need for the winter and about the new road that the government had promised"
)


def ffmpeg(*args, stdin=None):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, args)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def load(path):
    return np.frombuffer(ffmpeg("-i", path, "-ac", 1, "-ar", RATE, "-f", "f32le", "-"), np.float32)


@functools.cache
def speak(text, pace=145):
    """Speech with no silence at either end."""
    wave = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", f"{pace}", "--stdout", text])
    audio = np.frombuffer(
        ffmpeg("-i", "-", "-ar", RATE, "-f", "f32le", "-", stdin=wave), np.float32
    )
    loud = np.flatnonzero(np.abs(audio) > 0.005)
    return audio[loud[0] : loud[-1]] * 0.7


def seconds(audio):
    return len(audio) / RATE


def first(duration, audio):
    assert seconds(audio) >= duration
    return audio[: round(duration * RATE)]


def zeros(duration):
    return np.zeros(round(duration * RATE), np.float32)


def noise(duration, level=0.01):
    return np.random.default_rng(1).normal(0, level, round(duration * RATE)).astype(np.float32)


def tone(duration, hertz=440):
    return 0.3 * np.sin(np.arange(round(duration * RATE)) * (2 * np.pi * hertz / RATE))


def join(*parts):
    return np.concatenate(parts)


def wav(audio):
    buffer = io.BytesIO()
    soundfile.write(buffer, audio, RATE, "PCM_16", format="WAV")
    return buffer.getvalue()


def save(path, audio, *options):
    """Encodes by the path's extension, with ffmpeg's output `options`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".wav" and not options:
        path.write_bytes(wav(audio))
    else:
        ffmpeg("-i", "-", *options, path, stdin=wav(audio))
    return path
