"""Speech for the module's tests, and ways to run Python as a user would."""

import functools
import os
import re
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np

import harken

ROOT = Path(__file__).resolve().parents[2]
RATE = 16000
MORNING = "Good morning everyone, and welcome to the meeting."
WINDOW = "Please remember to close the window before you leave."


@functools.cache
def speak(text):
    command = ["espeak-ng", "-v", "en-us", "-s", "145", "--stdout", text]
    return harken.load_audio(subprocess.check_output(command)) * np.float32(0.7)


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def pcm(samples):
    return (samples * 32767).astype("<i2")


def save(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm(samples).tobytes())
    return path


def words(text):
    return re.findall(r"\w+", text.lower())


def start_python(*arguments, **options):
    """A Python that imports the module under test."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(Path(harken.__file__).parents[1])},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
    )


def run_python(*arguments):
    """Its exit status, output and errors."""
    with start_python(*arguments) as process:
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
    return process.returncode, out, err


def examples(page):
    """The page's Python, with `tiny` in place of the larger models."""
    blocks = re.findall(r"^ *```py(?:thon)?\n(.*?)^ *```", page.read_text(), re.M | re.S)
    return [re.sub(r'"(base|small|turbo|large-v3)"', '"tiny"', block) for block in blocks]
