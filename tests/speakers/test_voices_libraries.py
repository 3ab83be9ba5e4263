"""Speakers by voice from Python, from a Ray worker, and from C."""

import ctypes as c
import importlib
import os
import sys

import pytest

import first_release as abi

NAMED = {"Ada": {"Ada"}, "Bo": {"Speaker 1"}}


def labels(items):
    return [(item.start, item.end, item.speaker) for item in items]


@pytest.fixture
def module(harken, monkeypatch):
    if not os.environ.get("HARKEN_INSTALLED"):
        monkeypatch.syspath_prepend(harken.path.parents[1] / "python")
    return importlib.import_module("harken")


def test_python(module, networks, talk):
    files = {name.removeprefix("HARKEN_").lower(): path for name, path in networks.items()}
    with module.Model("tiny", "cpu", beam_size=1, **files) as model:
        known = {"Ada": talk.samples["Ada"]}
        transcript = model.transcribe(talk.path, speakers=(2, 3), known_speakers=known)
        with pytest.raises(module.MissingFileError, match=r"nowhere\.wav"):
            model.transcribe(talk.path, known_speakers={"Ada": "nowhere.wav"})
        with pytest.raises(module.InvalidArgumentError, match="voices, channels, none"):
            model.transcribe(talk.path, diarize="faces")
    assert talk.names(labels(transcript.segments)) == talk.names(labels(transcript.turns)) == NAMED
    assert module.Transcript.from_json(transcript.to_json()).turns == transcript.turns
    assert len(transcript.format("rttm").splitlines()) == len(transcript.turns)


def test_a_ray_worker(module, networks, talk, tmp_path, monkeypatch):
    """Ray itself is left out: the driver hands its arguments straight to one worker."""
    for name, value in networks.items():
        monkeypatch.setenv(name, value)
    job = importlib.import_module("harken.ray.job")
    monkeypatch.setattr(
        job,
        "_spread",
        lambda paths, arguments, *_: [job.Transcriber(**arguments)({"path": paths}).to_pylist()],
    )

    def run(sample):
        options = {"device": "cpu", "beam_size": 1, "known_speakers": {"Ada": sample}}
        return job.transcribe(talk.path, tmp_path, "tiny", **options)

    assert run(talk.samples["Ada"]).done == 1
    (row,) = importlib.import_module("pyarrow.parquet").read_table(tmp_path).to_pylist()
    assert talk.names([(s["start"], s["end"], s["speaker"]) for s in row["segments"]]) == NAMED
    with pytest.raises(module.InvalidArgumentError, match="known_speakers"):
        run(talk.samples["Bo"])


def test_c(harken, networks, talk):
    def extended(first, *groups):
        return abi.struct(*((kind, name) for name, kind in first._fields_), *groups)

    known = abi.struct((abi.TEXT, "name sample"), (abi.SIZE, "sample_bytes"))
    turn = abi.struct((abi.TEXT, "speaker"), (abi.REAL, "start end"))
    engine_options = extended(
        abi.EngineOptions, (c.c_int64, "beam_size"), (abi.TEXT, "speaker_model segmentation_model")
    )(model=b"tiny", device=b"cpu", speaker_model=networks["HARKEN_SPEAKER_MODEL"].encode())
    engine_options.segmentation_model = networks["HARKEN_SEGMENTATION_MODEL"].encode()
    engine_options.size = c.sizeof(engine_options)
    options = extended(
        abi.Options,
        (abi.INT, "use_channel channel"),
        (c.c_int64, "speakers_by_voice"),
        (abi.INT, "min_speakers max_speakers"),
        (c.POINTER(known), "known_speakers"),
        (abi.SIZE, "known_speaker_count"),
    )()
    name = "libharken.0.dylib" if sys.platform == "darwin" else "libharken.so.0"
    library = c.CDLL(harken.path.parents[1] / "src/c_api" / name)
    library.harken_options_init(c.byref(options), abi.SIZE(c.sizeof(options)))
    sample = talk.samples["Ada"].read_bytes()
    options.known_speakers = c.pointer(known(b"Ada", sample, len(sample)))
    options.known_speaker_count, options.max_speakers, options.beam_size = 1, 2, 1

    engine, transcript = abi.HANDLE(), abi.HANDLE()
    assert library.harken_engine_open(c.byref(engine_options), None, c.byref(engine)) == abi.OK
    arguments = bytes(talk.path), c.byref(options), None, c.byref(transcript)
    assert library.harken_transcribe_file(engine, *arguments) == abi.OK
    library.harken_transcript_turn.restype = c.POINTER(turn)
    turns = []
    while found := library.harken_transcript_turn(transcript, abi.SIZE(len(turns))):
        turns.append((found[0].start, found[0].end, found[0].speaker.decode()))
    library.harken_transcript_free(transcript)
    library.harken_engine_close(engine)
    assert talk.names(turns) == NAMED
