"""--diarize voices, with the real networks and `tiny`."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from desk import Desk
from serving import TINY, silence, wav
from stand_in_hub import StandInHub

QUICK = (*TINY, "-l", "en", "--beam-size", 1)
NUMBERED = {"Ada": {"Speaker 1"}, "Bo": {"Speaker 2"}}


def labels(items):
    return [(item["start"], item["end"], item["speaker"]) for item in items]


@pytest.fixture
def heard(harken, networks):
    def run(*arguments, **options):
        return json.loads(harken(*QUICK, "-f", "json", *arguments, env=networks, **options).out)

    return run


def test_every_format_has_the_speakers(harken, networks, talk, tmp_path):
    flags = ["--diarize", "voices", "--word-timestamps", "-f", "all,md,rttm", "-o", tmp_path]
    harken(*QUICK, talk.path, *flags, env=networks)
    files = {path.suffix[1:]: path.read_text() for path in tmp_path.glob("our talk.*")}
    transcript = json.loads(files["json"])
    segments = transcript["segments"]
    words = [(w["start"], w["end"], s["speaker"]) for s in segments for w in s["words"]]
    assert len(words) > 40 and talk.names(words) == NUMBERED
    assert talk.names(labels(transcript["turns"])) == NUMBERED
    assert [s["id"] for s in segments] == list(range(len(segments)))
    for name in "txt", "srt", "vtt", "tsv", "csv", "lrc", "md":
        assert "Speaker 1" in files[name] and "Speaker 2" in files[name], name
    rows = [line.split() for line in files["rttm"].splitlines()]
    assert {(row[0], row[1], len(row)) for row in rows} == {("SPEAKER", "our_talk", 10)}
    assert [float(row[3]) for row in rows] == [turn["start"] for turn in transcript["turns"]]
    assert harken("format", tmp_path / "our talk.json", "-f", "rttm").out == files["rttm"]
    assert harken(*QUICK, talk.path, "-f", "rttm", env=networks).out == files["rttm"]
    harken(*QUICK, talk.path, "-o", tmp_path / "other.rttm", env=networks)
    assert (tmp_path / "other.rttm").read_text() == files["rttm"]


def test_samples_name_their_speakers(heard, talk):
    named = heard(talk.path, "--speaker", f"Bö <b>={talk.samples['Bo']}")
    assert talk.names(labels(named["segments"])) == {"Ada": {"Speaker 1"}, "Bo": {"Bö <b>"}}
    assert "words" not in named["segments"][0]
    absent = heard(talk.samples["Ada"], "--speaker", f"Bo={talk.samples['Bo']}")
    assert {segment["speaker"] for segment in absent["segments"]} == {"Speaker 1"}
    assert absent["warnings"] == ["nobody sounds like the sample of Bo"]
    twice = [f"--speaker={name}={talk.samples['Ada']}" for name in ("A", "B")]
    assert "nobody else sounds like" in heard(talk.samples["Ada"], *twice)["warnings"][0]


@pytest.mark.parametrize(("bounds", "count"), [("1", 1), ("3", 3), ("1-5", 2)])
def test_the_number_of_speakers_can_be_bounded(heard, talk, bounds, count):
    turns = heard(talk.path, "--speakers", bounds)["turns"]
    assert len({turn["speaker"] for turn in turns}) == count


@pytest.mark.parametrize(
    "flags",
    [
        "--speakers 2-6 --min-speakers 3",
        "--max-speakers 1 --speakers 2",
        "--diarize none --speakers 2",
        "--speakers 2 --diarize none",
        "--diarize none --max-speakers 2",
    ],
)
def test_flags_that_contradict_each_other_are_refused(harken, talk, flags):
    refusal = harken(*QUICK, talk.path, *flags.split(), check=False)
    assert refusal.code == 2 and "speakers" in refusal.err


def test_a_scripts_line_is_split_between_its_speakers(harken, heard, networks, talk, tmp_path):
    (tmp_path / "script.txt").write_text(heard(talk.path)["text"])
    flags = [*QUICK, "--diarize", "voices", "-f", "json", "-o", "-"]
    timed = harken("align", talk.path, tmp_path / "script.txt", *flags, env=networks)
    segments = json.loads(timed.out)["segments"]
    words = [(w["start"], w["end"], s["speaker"]) for s in segments for w in s.get("words", [])]
    assert len(words) > 40 and talk.names(words) == NUMBERED


def test_a_pipe_and_an_excerpt_keep_the_recordings_clock(heard, talk):
    start = talk.turns[1][0]
    piped = heard("-", "--diarize", "voices", "--start", start, stdin=talk.path.read_bytes())
    assert piped["turns"][0]["start"] == pytest.approx(start, abs=0.3)
    assert talk.names(labels(piped["segments"])) == {"Bo": {"Speaker 1"}, "Ada": {"Speaker 2"}}


@pytest.mark.parametrize("seconds", [0.01, 12])
def test_silence_has_no_turns(heard, seconds):
    transcript = heard("-", "--speakers", 2, stdin=wav(silence(seconds)))
    assert transcript["segments"] == [] and "turns" not in transcript


def test_a_resumed_run_has_the_same_labels(harken, networks, talk, tmp_path, monkeypatch):
    for name, value in networks.items():
        monkeypatch.setenv(name, value)
    desk = Desk(harken, "tiny", tmp_path, (*QUICK[4:], "--diarize", "voices", "-f", "rttm,json"))
    talk.repeated(8, desk / "long.wav")  # More windows than end together in one batch.
    desk.transcribe("long.wav", "-o", "whole")
    desk.kill_before_delivery("long.wav", "-o", "resumed", out="resumed")
    assert "Resuming" in desk.transcribe("long.wav", "-o", "resumed").err
    for name in "long.json", "long.rttm":
        assert (desk / "resumed" / name).read_text() == (desk / "whole" / name).read_text()


def test_another_sample_is_other_work(harken, networks, toy, talk, tmp_path):
    def run(name):
        shutil.copy(talk.samples[name], tmp_path / "x.wav")
        flags = ["-m", toy, "-l", "en", "--speaker", f"X={tmp_path}/x.wav", "-o", tmp_path / "out"]
        return harken(talk.samples["Ada"], *flags, env=networks).err

    assert ["already done" in run(name) for name in ("Ada", "Ada", "Bo")] == [False, True, False]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--speakers", "0"], 2, "from 1 to 64"),
        (["--speakers", "4-2"], 2, "from 4 to 64"),
        (["--speakers", "2-"], 2, "write 2 or 2-4"),
        (["--speakers", "2", "--diarize", "channels"], 2, "by voice or by channel"),
        (["--speaker", "Ada"], 2, "Ada=ada.wav"),
        (["--speaker", "Ada=missing.wav"], 2, "missing.wav"),
        (["--speaker", "=quiet.wav"], 2, "name must be"),
        (["--speaker", "Ada=notes.txt"], 1, "the sample of Ada"),
        (["--speaker", "Ada=quiet.wav"], 1, "the sample of Ada: no speech"),
        (["--speakers", "2", "--speaker-model", "missing.pt"], 1, "no file 'missing.pt'"),
        (["--speakers", "2", "--speaker-model", "quiet.wav"], 1, "quiet.wav"),
        (["--speakers", "2", "--segmentation-model", "notes.txt"], 1, "not an ONNX file"),
        (["--speakers", "2", "--max-memory", "10M"], 1, "labelling speakers needs"),
    ],
)
def test_bad_input_gets_one_clear_line(harken, networks, toy, talk, tmp_path, flags, code, message):
    (tmp_path / "notes.txt").write_text("no sound")
    (tmp_path / "quiet.wav").write_bytes(wav(silence(3)))
    result = harken(talk.path, "-m", toy, *flags, env=networks, cwd=tmp_path, check=False)
    assert (result.code, result.out) == (code, "") and message in result.err, result.err


def test_the_networks_are_downloaded_by_their_hashes(harken, networks, toy, talk, tmp_path):
    paths = [Path(path) for path in networks.values()]
    real = {path.name: path.read_bytes() for path in paths}
    with closing(StandInHub()) as hub, closing(StandInHub()) as modelscope:
        env = {name: "" for name in os.environ if name.upper().endswith("_PROXY")}
        env |= {"HF_ENDPOINT": hub.url, "MODELSCOPE_ENDPOINT": modelscope.url, "HF_TOKEN": "secret"}
        env |= {"HF_HUB_CACHE": tmp_path, "HARKEN_SPEAKER_MODEL": ""}
        hub.files = real
        modelscope.files = {name: bytes(len(content)) for name, content in real.items()}
        command = [talk.path, "-m", toy, "-f", "rttm"]
        refusal = harken(*command, env=env, check=False).err
        assert "wrong checksum" in refusal and "--speaker-model" in refusal
        assert "speakers" not in harken("models", env=env).out

        modelscope.files = real
        assert "Speaker_2" in harken(*command, env=env).out
        assert not any("Authorization" in request.headers for request in modelscope.requests)
        offline = {**env, "HF_HUB_OFFLINE": 1}
        assert "Speaker_2" in harken(*command, env=offline).out
        assert "speakers" in harken("models", env=env).out

        cached = Path(harken("models", "pull", "speakers", env=offline).out.strip())
        cached.write_bytes(bytes(cached.stat().st_size))
        harken("models", "pull", "speakers", env=env)
        assert cached.read_bytes() == real[cached.name]
        harken("models", "remove", "speakers", env=env)
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) == 0
