"""Containers, pipes, damage, tracks and channels."""

import json
import random
import shutil
import subprocess

import numpy as np
import pytest

from checks import TINY, Batch, assert_says, assert_sound, complaints, transcribe, words
from clips import OTHER, RATE, SENTENCE, ffmpeg, join, save, seconds, speak, wav, zeros

BOTH = f"{SENTENCE} {OTHER}"
QUICK = ("-l", "en", "--beam-size", 1)
PICTURE = ("-f", "lavfi", "-i", "color=size=16x16:rate=5:duration=12")


@pytest.mark.parametrize(
    ("extension", "rate"), [("wav", 8000), ("flac", 44100), ("m4a", 48000), ("mp3", 48000)]
)
def test_a_pipe_gives_the_words_and_the_duration(harken, tmp_path, extension, rate):
    clip = save(tmp_path / f"s.{extension}", speak(SENTENCE), "-ar", rate)
    result = transcribe(harken, "-", *QUICK, stdin=clip.read_bytes())
    assert_says(result["text"])
    assert result["duration"] == pytest.approx(seconds(speak(SENTENCE)), abs=0.1)


def test_unusual_but_legal_files(harken, test_data, tmp_path):
    harken(*TINY, *QUICK, test_data / "formats", "-f", "json", "-o", tmp_path)
    rows = [line.split("\t") for line in (test_data / "formats/index.tsv").read_text().splitlines()]
    assert len(list(tmp_path.glob("*.json"))) == len(rows)
    for name, duration, *_, remark in rows:
        path = tmp_path / f"{name}.json"
        path = path if path.exists() else (tmp_path / name).with_suffix(".json")
        result = json.loads(path.read_text())
        assert_sound(result)
        assert result["duration"] == pytest.approx(float(duration), abs=0.1), name
        assert result["text"] or "speech" not in remark, name
        assert "your country" in result["text"] or "jfk" not in name, name


@pytest.fixture(scope="module")
def batch(harken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    inputs, scratch = folder / "in", folder / "scratch"
    sentence, other = speak(SENTENCE), speak(OTHER)
    both = join(sentence, zeros(5), other)

    inputs.mkdir()
    whole = save(scratch / "whole.mp3", both, "-b:a", "64k").read_bytes()
    middle = len(whole) // 2
    garbage = random.Random(1).randbytes(2048)
    (inputs / "overwritten.mp3").write_bytes(whole[:middle] + garbage + whole[middle + 2048 :])
    (inputs / "truncated.mp3").write_bytes(whole[: middle + 7])
    save(inputs / "headerless.mp3", both, "-ar", 44100, "-q:a", 2, "-write_xing", 0)
    for kind in ("mp3", "ogg", "opus"):
        halves = [save(scratch / f"{n}.{kind}", a) for n, a in enumerate((sentence, other))]
        (inputs / f"joined {kind}.{kind}").write_bytes(b"".join(p.read_bytes() for p in halves))

    speech = save(scratch / "s.wav", sentence)
    for kind in ("mkv", "mp4"):
        late = ("-itsoffset", 5, "-i", speech, "-c:v", "mpeg4", "-c:a", "aac")
        ffmpeg(*PICTURE, *late, inputs / f"late {kind}.{kind}")

    quiet = np.zeros_like(sentence)
    channels = {
        "opposed": np.stack([sentence, -sentence], axis=1),
        "one side": np.stack([quiet, sentence], axis=1),
        "centre": np.stack([quiet, quiet, sentence, -sentence, quiet, quiet], axis=1),
    }
    return Batch(harken, folder, channels, *QUICK)


@pytest.mark.parametrize("name", ["headerless", "joined mp3", "joined ogg", "joined opus"])
def test_all_the_audio_is_read_whatever_the_header_says(batch, name):
    assert_says(batch[name]["text"], BOTH)
    assert batch[name]["warnings"] == []


@pytest.mark.parametrize(("name", "said"), [("overwritten", BOTH), ("truncated", SENTENCE)])
def test_damage_is_reported_and_the_rest_transcribed(batch, name, said):
    assert_says(batch[name]["text"], said)
    assert batch[name]["warnings"]
    assert any(f"{name}.mp3" in line for line in complaints(batch.result))
    assert f"{name}.mp3" in batch.result.err.partition("Doubtful")[2]


@pytest.mark.parametrize("name", ["late mkv", "late mp4"])
def test_times_follow_the_videos_clock(batch, name):
    assert_says(batch[name]["text"])
    assert batch[name].words[0]["start"] == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize("name", ["opposed", "one side", "centre"])
def test_speech_that_a_plain_average_loses_is_heard(batch, name):
    assert_says(batch[name]["text"])


def test_tracks_are_named_and_can_be_chosen(harken, tmp_path):
    film = tmp_path / "film.mkv"
    one, two = (save(tmp_path / f"{n}.wav", speak(t)) for n, t in enumerate((SENTENCE, OTHER)))
    tracks = ("-i", one, "-i", two, "-map", 0, "-map", 1, "-map", 2)
    ffmpeg(*PICTURE, *tracks, "-metadata:s:a:1", "title=Commentary", "-c:v", "mpeg4", film)

    default = harken(*TINY, *QUICK, film)
    assert_says(default.out)
    assert "Commentary" in default.err and "--track" in default.err
    assert_says(harken(*TINY, *QUICK, film, "--track", 1).out, OTHER)
    absent = harken(*TINY, film, "--track", 2, check=False)
    assert absent.code == 1 and "track" in complaints(absent)[0]


def test_the_language_chooses_a_track_and_a_channel_can_be_named(harken, tmp_path):
    film = tmp_path / "film.mp4"
    one, two = (save(tmp_path / f"{n}.wav", speak(t)) for n, t in enumerate((SENTENCE, OTHER)))
    tags = ("-metadata:s:a:0", "language=ger", "-metadata:s:a:1", "language=eng")
    ffmpeg("-i", one, "-i", two, "-map", 0, "-map", 1, *tags, film)
    assert_says(harken(*TINY, *QUICK, film).out, OTHER)

    call = tmp_path / "call.flac"
    ffmpeg("-i", one, "-i", two, "-lavfi", "[0]apad=whole_dur=9[a];[1]apad[b];[a][b]amerge", call)
    for channel, said in enumerate((SENTENCE, OTHER)):
        assert_says(harken(*TINY, *QUICK, call, "--channel", channel).out, said)
    absent = harken(*TINY, call, "--channel", 2, check=False)
    assert absent.code == 1 and "no channel 2" in complaints(absent)[0]


def test_odd_paths_work_like_plain_ones(harken, tmp_path):
    names = ["my talk.mp3", "речь.mp3", "🎙️.mp3", "http:x.m4a", "-dash.m4a", "LOUD.MP3", "[a,b].mp3"]
    mislabelled = {"really m4a.wav": "m4a", "really mp3.txt": "mp3", "bare": "m4a"}
    clips = {kind: save(tmp_path / f"clip.{kind}", speak(SENTENCE)) for kind in ("mp3", "m4a")}
    folder = tmp_path / "папка 1"
    folder.mkdir()
    for name, kind in {**{name: name[-3:].lower() for name in names}, **mislabelled}.items():
        shutil.copy(clips[kind], folder / name)

    named = [*names, *mislabelled]
    harken(*TINY, *QUICK, *named, "-o", "../out", cwd=folder)
    outputs = sorted((tmp_path / "out").glob("*.txt"))
    assert len(outputs) == len(named)
    for output in outputs:
        assert_says(output.read_text())
    assert f"skipped {len(named)} " in harken(*TINY, *QUICK, folder, "-o", tmp_path / "out").err


def peak_and_result(harken, model, tmp_path, minutes):
    """Pipes a sentence every ten minutes, and one at the very end."""
    sentence = wav(speak(SENTENCE))[44:]
    block = sentence.rjust(600 * RATE * 2, b"\0")
    header = wav(zeros(0))
    peak, out = tmp_path / "peak", tmp_path / "out.json"
    # How many slots of a larger batch these few windows touch would depend on timing.
    flags = ("-m", model, "-d", "cpu", "--batch", "1", "-l", "en", "-f", "json")
    command = ["time", "-f", "%M", "-o", peak, harken.path, *flags, "-"]
    with out.open("wb") as sink, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sink) as p:
        p.stdin.write(header[:4] + b"\xff" * 4 + header[8:40] + b"\xff" * 4)
        for _ in range(minutes // 10):
            p.stdin.write(block)
    assert p.returncode == 0
    return int(peak.read_text()), json.loads(out.read_text())


@pytest.mark.parametrize("hours", [1, pytest.param(10, marks=pytest.mark.full)])
def test_hours_through_a_pipe_take_the_memory_of_ten_minutes(harken, tmp_path, hours):
    # Quantising takes more memory than transcribing, by an amount that varies from run to run.
    model = tmp_path / "tiny.safetensors"
    harken("convert", "-m", "tiny", "--weights", "int8", "-o", model)
    short_peak, _ = peak_and_result(harken, model, tmp_path, 10)
    long_peak, result = peak_and_result(harken, model, tmp_path, 60 * hours)
    assert long_peak < 1.15 * short_peak
    assert result["duration"] == 3600 * hours
    assert result["segments"][-1]["end"] == pytest.approx(3600 * hours, abs=1)
    assert words(result["text"]).count("welcome") == 6 * hours
