"""Subtitles as a player draws them, and from transcripts of unusual size."""

import json
import resource
import subprocess

import numpy as np
import pytest

import check_subtitles

WIDTH, HEIGHT = 960, 360


def transcript(folder, *segments):
    path = folder / "a.json"
    path.write_text(json.dumps({"segments": segments}))
    return path


def ink_of(folder, name):
    """The pixels that libass draws at the start."""
    picture = ["-f", "lavfi", "-i", f"color=s={WIDTH}x{HEIGHT}:d=1", "-frames:v", "1"]
    drawn = ["-vf", f"subtitles={name}:force_style='FontSize=32',format=gray", "-f", "rawvideo"]
    command = ["ffmpeg", "-v", "error", *picture, *drawn, "-"]
    pixels = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH) > 128


def closing_mark_side(folder, name):
    """Where the full stop of one line is: at the end whose ink is the lower."""
    ink = ink_of(folder, name)
    ink = ink[:, ink.any(axis=0)]
    left, right = (ink[:, end].any(axis=1).argmax() for end in (slice(3), slice(-3, None)))
    return "left" if left > right else "right"


@pytest.mark.parametrize("extension", ["srt", "vtt"])
@pytest.mark.parametrize("text", ["הכל טוב היום.", "الكل هنا.", "PIN הוא קוד סודי."])
def test_libass_closes_a_right_to_left_line_on_the_left(harken, tmp_path, text, extension):
    path = transcript(tmp_path, {"start": 0, "end": 3, "text": text})
    written = harken("format", path, "-f", extension).out
    (tmp_path / f"a.{extension}").write_text(written)
    (tmp_path / f"bare.{extension}").write_text(written.replace("\u202b", ""))
    assert closing_mark_side(tmp_path, f"a.{extension}") == "left"
    assert closing_mark_side(tmp_path, f"bare.{extension}") == "right"


@pytest.mark.parametrize("text", ["שלום, (PIN code) קוד 15 סודי.", "Say שלום לכם to all of us."])
def test_a_highlight_moves_no_word_in_libass(harken, tmp_path, text):
    path = transcript(tmp_path, {"start": 0, "end": 3, "text": text})

    def letters(line):
        (tmp_path / "a.srt").write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{line}\n\n")
        return ink_of(tmp_path, "a.srt")

    plain = letters(harken("format", path, "-f", "srt").out.splitlines()[2])
    highlighted = harken("format", path, "-f", "srt", "--highlight-words").out.splitlines()[2::4]
    assert len(highlighted) == len(text.split())
    for line in highlighted:
        ink = letters(line)
        # A pixel either way allows for kerning, which does not reach across a tag.
        near = ink | np.roll(ink, 1, axis=1) | np.roll(ink, -1, axis=1)
        assert ink.sum() > plain.sum() and (plain & near).sum() > 0.95 * plain.sum()


def test_moved_and_overlapping_segments_keep_their_times(harken, tmp_path):
    words = [{"word": " Two.", "start": 1, "end": 2}]
    path = transcript(
        tmp_path,
        {"start": 10, "end": 13, "text": " Two.", "words": words, "tokens": [7]},
        {"start": 0, "end": 600, "text": "[Music]"},
        {"start": 5, "end": 8, "text": "One."},
    )
    for extension in ("srt", "vtt"):
        cues = check_subtitles.parse(harken("format", path, "-f", extension).out)
        shown = [(cue.start / 1000, cue.end / 1000, cue.text) for cue in cues]
        assert shown == [(0, 600, "[Music]"), (5, 8, "One."), (10, 13, "Two.")]


def within(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))


@pytest.mark.parametrize("extension", ["txt", "srt"])
def test_a_huge_segment_takes_little_memory(harken, tmp_path, extension):
    path = transcript(tmp_path, {"start": 0, "end": 200_000, "text": " word" * 1_000_000})
    written = harken("format", path, "-f", extension, preexec_fn=within(80)).out
    assert written.count("word") == 1_000_000


@pytest.mark.parametrize(("overlapped", "limit"), [(True, "220000000"), (False, "250000000")])
def test_subtitles_that_would_fill_the_memory_are_refused(harken, tmp_path, overlapped, limit):
    long = {"start": 0, "end": 9000, "speaker": "x" * 100_000, "text": " word" * 9000}
    after = 1 if overlapped else 9000
    path = transcript(tmp_path, long, {"start": after, "end": 9001, "text": "Yes."})
    result = harken("format", path, "-f", "vtt", "--max-words", 1, check=False)
    assert result.code == 1 and limit in result.err
