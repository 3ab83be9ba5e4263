"""Runs real `tiny` through the command, and checks what must hold of every output."""

import csv
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import check_subtitles
import clips
from check_subtitles import Rules

TINY = ("-m", "tiny", "-d", "cpu")


def words(text):
    return re.findall(r"[\w']+", text.lower())


def share_heard(said, heard):
    """The share of the words said that were heard, in order."""
    heard = words(heard)
    row = [0] * (len(heard) + 1)
    for word in words(said):
        above = row.copy()
        for at, other in enumerate(heard):
            row[at + 1] = above[at] + 1 if word == other else max(above[at + 1], row[at])
    return row[-1] / len(words(said))


def assert_says(heard, said=clips.SENTENCE):
    """Allows for the small model's slips, but not for lost or invented phrases."""
    assert share_heard(said, heard) >= 0.75, heard
    assert len(words(heard)) <= 1.3 * len(words(said)) + 1, heard


def squeezed(text):
    return re.sub(r"[\s\u2060\u200e\u202b\u202c]", "", text)


def assert_sound(result):
    duration = result["duration"]
    assert result["text"] == "".join(segment["text"] for segment in result["segments"])
    assert "\ufffd" not in result["text"]
    starts = [segment["start"] for segment in result["segments"]]
    assert starts == sorted(starts)
    reached = {}
    for index, segment in enumerate(result["segments"]):
        assert segment["id"] == index
        speaker = segment.get("speaker")
        assert reached.get(speaker, 0) <= segment["start"] <= segment["end"] <= duration, segment
        times = [word[key] for word in segment.get("words", []) for key in ("start", "end")]
        times = [segment["start"], *times, segment["end"]]
        assert times == sorted(times), segment
        if "words" in segment:
            assert "".join(word["word"] for word in segment["words"]) == segment["text"]
        reached[speaker] = segment["end"]


@dataclass
class Outputs:
    """All formats of one recording."""

    stem: Path

    def read(self, extension):
        return Path(f"{self.stem}.{extension}").read_bytes().decode()

    def __getitem__(self, key):
        return json.loads(self.read("json"))[key]

    @property
    def words(self):
        return [word for segment in self["segments"] for word in segment["words"]]

    @property
    def cues(self):
        return check_subtitles.parse(self.read("vtt"))

    def table(self, extension):
        dialect = "excel" if extension == "csv" else "excel-tab"
        return list(csv.DictReader(io.StringIO(self.read(extension)), dialect=dialect, strict=True))

    def checked(self, rules=None):
        assert_sound(json.loads(self.read("json")))
        for extension in ("srt", "vtt"):
            cues = check_subtitles.parse(self.read(extension))
            assert check_subtitles.faults(cues, rules or Rules(), self["duration"]) == []
        assert sorted(squeezed("".join(c.text for c in self.cues))) == sorted(
            squeezed(self["text"])
        )
        for extension in ("csv", "tsv"):
            times = [(int(row["start"]), int(row["end"])) for row in self.table(extension)]
            assert times == [
                (round(segment["start"] * 1000), round(segment["end"] * 1000))
                for segment in self["segments"]
            ]
        stamps = [re.match(r"\[(\d+):(\d\d\.\d\d)\]", x) for x in self.read("lrc").splitlines()]
        lyric_times = [int(stamp[1]) * 60 + float(stamp[2]) for stamp in stamps]
        assert lyric_times == sorted(lyric_times)
        assert len(self.read("txt").splitlines()) == len(self["segments"])
        return self


class Batch:
    """Many recordings in one run, which shares the model's loading and its batches."""

    def __init__(self, harken, folder, recordings, *flags):
        for name, audio in recordings.items():
            clips.save(folder / "in" / f"{name}.wav", audio)
        self.out = folder / "out"
        self.result = harken(*TINY, folder / "in", "-o", self.out, "-f", "all", *flags)

    def __getitem__(self, name):
        return Outputs(self.out / name).checked()


def transcribe(harken, *args, **options):
    result = json.loads(harken(*TINY, "-f", "json", *args, **options).out)
    assert_sound(result)
    return result


def complaints(result):
    return [line for line in result.err.splitlines() if line.startswith("harken: ")]


def names_in(folder):
    """Of all files below it but journals."""
    files = [
        p for p in folder.rglob("*") if p.is_file() and not p.name.startswith(".harken-journal")
    ]
    return sorted(path.relative_to(folder).as_posix() for path in files)
