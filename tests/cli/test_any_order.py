"""Random things that people do in one folder, in random orders. Nothing of theirs is ever lost.

Each recording has a length of its own, which its JSON and its table state. Each thing that a person
writes holds a word of its own.
"""

import csv
import json
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from desk import Desk, correct, text_of

NAMES = ["a.wav", "b.wav", "a.WAV", "sub/a.wav"]
OUTPUTS = (".txt", ".json", ".tsv")
STEPS = 12


class Person:
    def __init__(self, desk, seed):
        self.desk, self.random = desk, random.Random(seed)
        self.out = ("-o", "out") if seed % 2 else ()
        self.lengths = {}  # Of the recordings that are there now, by name.
        self.count = 0
        self.done = []

    def files(self):
        return sorted(path for path in self.desk.folder.rglob("*") if path.suffix in OUTPUTS)

    def word(self):
        self.count += 1
        return f"mine{self.count}x"

    def record(self, name=None):
        """One in five is long enough to be resumed."""
        self.count += 1
        name = name or self.random.choice(NAMES)
        self.lengths[name] = self.count / 100 + self.random.choice([1, 1, 1, 1, 61])
        self.desk.record(name, self.lengths[name])

    def rerecord(self):
        self.record(self.random.choice(sorted(self.lengths)))

    def rename(self):
        """Over another recording, if need be; or an output, to a name that is free."""
        if self.files() and self.random.random() < 0.3:
            path = self.random.choice(self.files())
            target = path.with_stem(self.random.choice(["a", "b", "a.wav"]))
            if not target.exists():
                self.move_output(path, target)
            return
        old, new = self.random.choice(sorted(self.lengths)), self.random.choice(NAMES)
        (self.desk / new).parent.mkdir(exist_ok=True)
        (self.desk / old).replace(self.desk / new)
        self.lengths[new] = self.lengths.pop(old)

    def move_output(self, path, target):
        # A file in the place of one of Harken's passes for a correction of it.
        if f'"{target.name}"' not in text_of(target.parent / ".harken-journal"):
            path.rename(target)

    def edit(self):
        """Corrects an output, or saves notes under a name that Harken is about to want."""
        folder = self.desk / ("out" if self.out else ".")
        folder.mkdir(exist_ok=True)
        notes = folder / self.random.choice(["a.txt", "b.txt", "a.wav.txt", "a.json.txt"])
        path = self.random.choice([*self.files(), notes])
        if path.suffix == ".json":
            correct(path, json.loads(path.read_text())["segments"][0]["text"] + self.word())
        else:
            with path.open("a") as file:
                file.write(self.word() + "\n")

    def command(self):
        inputs = self.random.choice([["."], [self.random.choice(sorted(self.lengths))]])
        formats = self.random.choice(["txt,json", "json,tsv", "txt,tsv", "txt,json,tsv"])
        return (*inputs, *self.out, "-f", formats, "--seed", self.random.choice([0, 0, 1]))

    def transcribe(self):
        self.desk.transcribe(*self.command())

    def format(self):
        if transcripts := [path for path in self.files() if path.suffix == ".json"]:
            out = self.random.choice([(), ("-o", "out"), ("-o", ".")])
            self.desk.run("format", self.random.choice(transcripts), "-f", "txt,tsv", *out)

    def kill(self):
        how = self.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGHUP])
        with self.desk.started(*self.desk.flags, *self.command()) as process:
            process.stderr.readline()  # The model is loaded, or there is nothing to do.
            time.sleep(self.random.expovariate(1 / 0.03))
            process.send_signal(how)
            process.communicate()

    def snapshot(self):
        return {path: path.read_text() for path in self.files()}

    def check(self, step, before):
        """No file goes, none loses a person's word, and none comes to be of another recording."""
        after = self.snapshot()
        for path, text in before.items():
            assert path in after, path
            assert words_in(text) <= words_in(after[path]), path
            assert length_in(path, text) == length_in(path, after[path]), path
            if words_in(text) and step != self.format:
                assert after[path] == text, path

    def live(self):
        self.record()
        by_hand = [self.record, self.rerecord, self.rename, self.edit, self.edit]
        by_harken = [self.transcribe, self.transcribe, self.format, self.kill]
        for step in self.random.choices(by_hand + by_harken, k=STEPS):
            self.done.append(step.__name__)
            before = self.snapshot()
            step()
            if step in by_harken:
                self.check(step, before)

        last = (".", *self.out, "-f", "txt,json,tsv")
        before = self.snapshot()
        self.desk.transcribe(*last)
        self.check(self.transcribe, before)
        for name, length in self.lengths.items():
            self.check_transcript_of(Path(*self.out[1:], name), length)
        before = self.snapshot()
        assert "Transcribed 0 files" in self.desk.transcribe(*last).err
        assert self.snapshot() == before

    def check_transcript_of(self, path, length):
        found = (self.desk / path.parent).glob(f"{path.stem}.*")
        lengths = [(p.suffix, length_in(p, p.read_text())) for p in found if p.suffix in OUTPUTS]
        for suffix in (".json", ".tsv"):
            assert (suffix, round(length * 1000)) in lengths, (path, suffix)


def words_in(text):
    return set(re.findall(r"mine\d+x", text))


def length_in(path, text):
    """Milliseconds, by the end of the last segment. Plain text does not say."""
    if path.suffix == ".json":
        return round(json.loads(text)["duration"] * 1000)
    if path.suffix == ".tsv":
        rows = csv.DictReader(text.splitlines(), dialect="excel-tab")
        return max(int(row["end"]) for row in rows if row["end"])
    return None


def run_sequences(harken, toy, tmp_path, seeds):
    for seed in seeds:
        folder = tmp_path / str(seed)
        folder.mkdir()
        person = Person(Desk(harken, toy, folder), seed)
        try:
            person.live()
        except AssertionError as failure:
            raise AssertionError(f"in {folder}, after {person.done}") from failure
        shutil.rmtree(folder)


def test_a_few_sequences(harken, toy, tmp_path):
    run_sequences(harken, toy, tmp_path, range(16))


@pytest.mark.full
@pytest.mark.parametrize("first", range(1000, 3000, 250))
def test_two_thousand_sequences(harken, toy, tmp_path, first):
    run_sequences(harken, toy, tmp_path, range(first, first + 250))
