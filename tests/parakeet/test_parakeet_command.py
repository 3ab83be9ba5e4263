"""Parakeet through the command: its files, its options, and its place as the default."""

import json
import os
import shutil

import numpy as np
import pytest
import soundfile

import random_parakeet
from speech_sets import clips
from toy_model import greeter, model_files


@pytest.fixture
def noise(tmp_path):
    soundfile.write(tmp_path / "noise.wav", random_parakeet.chirps()[0], 16000)
    return tmp_path / "noise.wav"


@pytest.fixture
def transcribe(harken, noise):
    def run(*flags, **options):
        result = harken(noise, "-d", "cpu", "--no-vad", "-f", "json", "-o", "-", *flags, **options)
        return json.loads(result.out) | {"log": result.err}

    return run


def tokens(transcript):
    return [segment["tokens"] for segment in transcript["segments"]]


def test_json_has_its_own_tokens_and_no_temperature(transcribe, parakeet):
    result = transcribe("-m", parakeet(), "--word-timestamps")
    assert result["model"] == parakeet().name
    for segment in result["segments"]:
        spelt = "".join(random_parakeet.PIECES[token] for token in segment["tokens"])
        assert segment["text"].strip() == spelt.replace("▁", " ").strip()
        assert (segment["temperature"], segment["no_speech_prob"]) == (0, 0)
        assert all(0 < word["probability"] < 1 for word in segment["words"])
    assert result["segments"]


@pytest.mark.parametrize("weights", ["f32", "f16", "int8"])
def test_a_converted_file_gives_the_same_tokens(harken, transcribe, parakeet, tmp_path, weights):
    file = tmp_path / "converted.safetensors"
    harken("convert", "-m", parakeet("biased"), "--weights", weights, "-o", file)
    original = transcribe("-m", parakeet("biased"), "--weights", weights)
    assert tokens(transcribe("-m", file, "--weights", weights)) == tokens(original) != []


def test_hotwords_steer_the_search(transcribe, parakeet):
    assert "mu mu" not in transcribe("-m", parakeet())["text"]
    assert "Mu Mu" in transcribe("-m", parakeet(), "--hotwords", "Mu Mu")["text"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--task", "translate"],
        ["-l", "ja"],
        ["--prompt", "Dear all"],
        ["--temperature", "0.4"],
        ["--sequential"],
        ["--patience", "2"],
        ["--logprob-threshold", "-2"],
        ["--suppress_tokens", "5"],
    ],
)
def test_whispers_options_are_refused_or_served(harken, transcribe, parakeet, toy, noise, flags):
    refusal = harken(noise, "-m", parakeet(), "-o", "-", *flags, check=False)
    assert (refusal.code, refusal.out) == (2, "")
    assert transcribe("-m", f"{parakeet()}+{toy}", *flags)["model"] == toy.name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "parakeet_ctc"}, "only parakeet_tdt"),
        ({"vocab_size": 40, "blank_token_id": 39}, "tokenizer"),
        ({"durations": []}, "durations"),
        ({"decoder_hidden_size": 72}, "as its configuration requires"),
        ({"encoder_config": [1]}, "wrong type"),
    ],
)
def test_a_wrong_configuration_is_named(harken, parakeet, noise, tmp_path, change, cause):
    folder = shutil.copytree(parakeet(), tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(random_parakeet.configuration("plain") | change))
    result = harken(noise, "-m", folder, "-o", "-", check=False)
    assert result.code == 1
    assert cause in result.err


@pytest.fixture
def caches(tmp_path, monkeypatch, parakeet):
    """Puts models into the caches of a machine that is offline."""
    for name in [name for name in os.environ if name.startswith(("HF_", "HARKEN_MODEL"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))

    def add(repository):
        name = "models--" + repository.replace("/", "--")
        snapshot = tmp_path / "hub/hub" / name / "snapshots" / ("0" * 40)
        if "parakeet" in repository:
            return shutil.copytree(parakeet(), snapshot)
        snapshot.mkdir(parents=True)
        for file, content in model_files(greeter()).items():
            (snapshot / file).write_bytes(content)
        return snapshot

    return add


def test_the_default_uses_what_an_offline_machine_has(transcribe, caches, toy):
    caches("openai/whisper-base")
    assert "base stands in for parakeet" in transcribe()["log"]
    caches("nvidia/parakeet-tdt-0.6b-v3")
    assert "Model parakeet+small" in transcribe()["log"]
    assert transcribe("-l", "ja")["model"] == "base"
    assert transcribe(env={"HARKEN_MODEL": toy})["model"] == toy.name


def test_converted_weights_are_kept_mended_and_removed(harken, transcribe, caches, tmp_path):
    caches("nvidia/parakeet-tdt-0.6b-v3")
    first = tokens(transcribe("-m", "parakeet"))
    (kept,) = (tmp_path / "cache").rglob("*.safetensors")
    before, content = kept.stat(), kept.read_bytes()
    assert tokens(transcribe("-m", "parakeet")) == first
    assert kept.stat().st_mtime_ns == before.st_mtime_ns
    kept.write_bytes(content[:-1000])
    assert tokens(transcribe("-m", "parakeet")) == first
    assert kept.read_bytes() == content
    harken("models", "remove", "parakeet")
    assert not kept.exists()


@pytest.mark.full
@pytest.mark.parametrize("command", ["transcribe", "live"])
def test_a_change_to_japanese_is_followed(harken, test_data, tmp_path, command):
    japanese = [clip for clip in clips("multilingual") if clip.language == "ja"]
    spoken = [clips("librispeech")[0], max(japanese, key=lambda clip: len(clip.text))]
    soundfile.write(tmp_path / "a.wav", np.concatenate([c.samples() for c in spoken]), 16000)
    piped = (tmp_path / "a.wav").read_bytes()
    text = harken(command, "-", "-d", "cpu", stdin=piped, env={"HARKEN_MODEL": ""}).out
    assert "studious of division" in text
    assert len(set(text) & set(spoken[1].text)) > len(set(spoken[1].text)) / 2


@pytest.mark.full
def test_digital_silence_costs_no_words(harken, test_data, tmp_path):
    for index, clip in enumerate(clips("librispeech")[:34]):
        part = clip.samples()[8000:40000].tolist()
        soundfile.write(tmp_path / f"{index}.wav", [0] * 8000 + part, 16000)
    harken(tmp_path, "-m", "parakeet", "--no-vad", "-f", "txt", "-o", f"{tmp_path}/")
    assert sum(bool(path.read_text().strip()) for path in tmp_path.glob("*.txt")) == 34


@pytest.mark.full
@pytest.mark.parametrize(
    ("language", "model"), [("pt", "parakeet"), ("ru", "parakeet"), ("ko", "small")]
)
def test_nobody_has_to_name_a_language(harken, test_data, language, model):
    clip = max((c for c in clips("languages") if c.language == language), key=lambda c: len(c.text))
    printed = harken(clip.path, "-d", "cpu", "-f", "json", "-o", "-", env={"HARKEN_MODEL": ""})
    result = json.loads(printed.out)
    assert (result["language"], result["model"]) == (language, model)


@pytest.mark.full
def test_a_large_whisper_is_converted_once_for_a_cpu(harken, test_data, tmp_path):
    clip = test_data / "speech/longform/jfk.flac"

    def transcript(model):
        flags = ["-m", model, "-d", "cpu", "-l", "en", "--word-timestamps", "-f", "json", "-o", "-"]
        return json.loads(harken(clip, *flags, env={"HARKEN_CACHE": str(tmp_path)}).out)["segments"]

    first = transcript("small")
    (kept,) = (tmp_path / "models").rglob("*.safetensors")
    written = kept.stat().st_mtime_ns
    assert transcript("small") == first
    assert kept.stat().st_mtime_ns == written
    harken("convert", "-m", "small", "--weights", "int8", "-o", tmp_path / "plain.safetensors")
    assert transcript(tmp_path / "plain.safetensors") == first
