"""Two synthetic voices in conversation."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from serving import pcm, silence, wav

VOICES = {"Ada": "en-us+f4", "Bo": "en-gb+m1"}
DIALOGUE = [
    ("Ada", "Good morning everyone, and welcome to the meeting about the new library."),
    ("Bo", "Thank you very much. I would like to begin with the question of money."),
    ("Ada", "We have enough for the building, but not for all of the books."),
    ("Bo", "Then we should ask the people of the town to help us with that."),
]
SAMPLE = "The weather was cold last winter, and the river was covered with ice for many weeks."


@dataclass
class Talk:
    path: Path
    turns: list[tuple[float, float, str]]
    samples: dict[str, Path]

    def speaker_at(self, start, end):
        return next(name for _, until, name in self.turns if (start + end) / 2 < until)

    def names(self, segments):
        """The labels that each real speaker was given, from (start, end, label)."""
        given = {name: set() for name in VOICES}
        for start, end, label in segments:
            given[self.speaker_at(start, end)].add(label)
        return given

    def repeated(self, times, path):
        loop = ["ffmpeg", "-v", "error", "-stream_loop", str(times - 1), "-i", self.path, path]
        subprocess.run(loop, check=True)
        return path


def record(folder, lines):
    sound, turns = b"", []
    for name, text in lines:
        start = len(sound) / 32000
        sound += pcm(text, voice=VOICES[name]) + silence(0.1)
        turns.append((start, len(sound) / 32000, name))
    talk = Talk(folder / "our talk.wav", turns, {name: folder / f"{name}.wav" for name in VOICES})
    talk.path.write_bytes(wav(sound))
    for name, path in talk.samples.items():
        path.write_bytes(wav(pcm(SAMPLE, voice=VOICES[name])))
    return talk
