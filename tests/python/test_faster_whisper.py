"""Each use that faster-whisper's README describes, with `tiny` in place of its larger models."""

import contextlib
import inspect
import json
import logging
import os
import warnings

import numpy as np
import pytest

import harken
from harken.compat import faster_whisper
from harken.compat.faster_whisper import (
    BatchedInferencePipeline,
    UnsupportedOptionWarning,
    WhisperModel,
)
from harken.compat.faster_whisper.vad import get_speech_timestamps
from spoken import MORNING, RATE, WINDOW, pause, save, speak, words

pytestmark = pytest.mark.filterwarnings("error")
QUICK = {"language": "en", "beam_size": 1}
GAP = 1.0


def said(segments):
    return words("".join(segment.text for segment in segments))


@contextlib.contextmanager
def caught_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


@pytest.fixture(scope="module")
def whisper():
    return WhisperModel("tiny", device="cpu", compute_type="int8")


@pytest.fixture(scope="module")
def two():
    """Two sentences with silence around them, and the time at which the second starts."""
    first = np.concatenate([pause(3), speak(MORNING), pause(GAP)])
    return np.concatenate([first, speak(WINDOW), pause(3)]), len(first) / RATE


def test_the_language_comes_at_once_and_the_segments_when_read(whisper, talk, caplog):
    caplog.set_level(logging.DEBUG, "faster_whisper")
    segments, info = whisper.transcribe(str(talk), beam_size=5)
    assert (info.language, info.language_probability) == info.all_language_probs[0]
    assert info.language == "en" and info.language_probability > 0.5
    assert info.duration == info.duration_after_vad == len(speak(MORNING)) / RATE
    assert info.transcription_options.beam_size == 5
    assert inspect.getgeneratorstate(segments) == inspect.GEN_CREATED
    assert {record.levelname for record in caplog.records} == {"INFO"}

    found = list(segments)
    assert said(found) == words(MORNING)
    assert (found[0].id, found[0].words, found[0]._asdict()["temperature"]) == (1, None, 0)
    assert caplog.records[-1].levelname == "DEBUG"


@pytest.mark.parametrize("compute_type", ["float16", "int8_float16"])
def test_cuda_is_used_or_its_absence_is_told(compute_type):
    has_cuda = any(d.id.startswith("cuda") and not d.problem for d in harken.devices())
    with caught_warnings() as caught:
        model = WhisperModel("tiny", device="cuda", compute_type=compute_type).harken
    assert model.device.startswith("cuda") == has_cuda != bool(caught)
    assert model.weights == {"float16": "f16", "int8_float16": "int8"}[compute_type]


def test_the_batched_pipeline(whisper, two):
    audio, second = two
    with pytest.warns(UnsupportedOptionWarning, match="batch_size=16"):
        segments, info = BatchedInferencePipeline(model=whisper).transcribe(audio, batch_size=16)
    found = list(segments)
    assert said(found) == words(MORNING + WINDOW)
    assert found[0].start == pytest.approx(3, abs=0.5)
    assert info.duration_after_vad < info.duration - 4
    assert json.loads(json.dumps(info._asdict()))["transcription_options"]["beam_size"] == 5


def test_the_batched_pipeline_prompts_every_window(whisper, two, monkeypatch):
    asked = {}
    monkeypatch.setattr(harken.Model, "stream", lambda *_, **options: asked.update(options))
    pipeline = BatchedInferencePipeline(whisper)
    pipeline.transcribe(two[0], initial_prompt="um, so", hotwords="Harken", language="en")
    assert (asked["hotwords"], asked.get("prompt")) == ("Harken um, so", None)


def test_vad_parameters_are_obeyed_and_words_keep_their_times(whisper, two):
    audio, second = two
    segments, info = whisper.transcribe(
        audio,
        word_timestamps=True,
        condition_on_previous_text=False,
        vad_filter=True,
        vad_parameters=dict(min_silence_duration_ms=500),
        **QUICK,
    )
    timed = {words(word.word)[0]: word for segment in segments for word in segment.words}
    assert timed["good"].start == pytest.approx(3, abs=0.45)
    assert timed["please"].start == pytest.approx(second, abs=0.45)
    assert timed["leave"].end == pytest.approx(len(audio) / RATE - 3.3, abs=0.45)
    by_default = whisper.transcribe(audio, vad_filter=True, **QUICK)[1]
    assert info.duration_after_vad < by_default.duration_after_vad - (GAP - 0.8)


def test_stretches_of_speech(two):
    audio, second = two
    assert len(get_speech_timestamps(audio)) == 1
    _, later = get_speech_timestamps(audio, min_silence_duration_ms=1000, speech_pad_ms=0)
    assert later["start"] / RATE == pytest.approx(second, abs=0.15)
    short = get_speech_timestamps(audio, max_speech_duration_s=2)
    assert max(span["end"] - span["start"] for span in short) <= 2 * RATE
    assert get_speech_timestamps(audio, min_speech_duration_ms=60000) == []


def test_clips_and_silence(whisper, two):
    audio, second = two
    segments = list(whisper.transcribe(audio, clip_timestamps=f"{second - 0.3}", **QUICK)[0])
    assert said(segments) == words(WINDOW) and segments[0].start > second - 0.31
    segments, info = whisper.transcribe(pause(2), vad_filter=True, **QUICK)
    assert (list(segments), info.duration_after_vad) == ([], 0)


def test_no_option_is_silently_ignored(whisper, monkeypatch):
    """Any other value must warn, or change what is asked of the engine or told of the language."""
    others = {"language": "fr", "task": "translate", "clip_timestamps": "0.2", "temperature": 0}
    others |= {"suppress_tokens": [], "vad_parameters": {"threshold": 0.1}, "chunk_length": 10}
    asked = []
    monkeypatch.setattr(whisper.harken, "stream", lambda _, **options: asked.append(options))
    monkeypatch.setattr(
        whisper, "detect_language", lambda _, **options: asked.append(options) or ("de", 1, [])
    )

    def effect(**options):
        asked.clear()
        with caught_warnings() as caught:
            info = whisper.transcribe(pause(1), **options)[1]
        assert all(warning.filename == __file__ for warning in caught)
        return len(caught), list(asked), info.duration_after_vad

    plain = effect()
    for name, parameter in list(inspect.signature(whisper.transcribe).parameters.items())[1:]:
        default = parameter.default
        other = not default if isinstance(default, bool) else "x" if default is None else 3
        assert effect(**{name: others.get(name, other)}) != plain, name


def test_loading_options(tmp_path, monkeypatch):
    threads = []
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with pytest.raises(harken.NetworkError, match=f"whisper-tiny is not in {tmp_path}"):
        WhisperModel(
            "Systran/faster-whisper-tiny", "cpu", download_root=tmp_path, local_files_only=True
        )
    assert os.environ.get("HF_HUB_CACHE") != str(tmp_path)
    monkeypatch.setattr(harken, "Model", lambda *_, **options: threads.append(options["threads"]))
    with pytest.warns(UnsupportedOptionWarning) as caught:
        WhisperModel("tiny", "cpu", 1, "bfloat16", revision="v2", flash_attention=True)
    WhisperModel("tiny", "cpu", cpu_threads=2)
    assert (len(caught), threads) == (4, [1, 2])


def test_the_helpers(tmp_path):
    assert {"large-v3", "turbo", "distil-large-v3"} <= set(faster_whisper.available_models())
    assert faster_whisper.format_timestamp(59.9996) == "01:00.000"
    assert faster_whisper.format_timestamp(1.5, True, ",") == "00:00:01,500"
    stereo = save(tmp_path / "stereo.wav", np.stack([pause(1) + 0.5, pause(1)], axis=1))
    left, right = faster_whisper.decode_audio(stereo, split_stereo=True)
    assert (left[8000], right[8000]) == pytest.approx((0.5, 0), abs=0.001)
    folder = faster_whisper.download_model("tiny")
    assert WhisperModel(folder, "cpu").supported_languages[0] == "en"
