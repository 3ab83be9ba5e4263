"""Models from CTranslate2's own converter, as faster-whisper's README makes and loads them."""

import dataclasses
import functools
import shutil
import sys

import pytest

import harken
from harken.compat.faster_whisper import WhisperModel
from spoken import MORNING, ROOT, words

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    from ctranslate2.converters import TransformersConverter

    @functools.cache
    def convert(quantization, *copied):
        converter = TransformersConverter("openai/whisper-tiny", copy_files=list(copied))
        folder = tmp_path_factory.mktemp(quantization)
        converter.convert(str(folder), quantization=quantization, force=True)
        return folder

    return convert


def test_a_folder_gives_its_originals_result(converted, talk):
    folder = converted("float16", "tokenizer.json", "preprocessor_config.json")
    results = [
        harken.Model(model, "cpu", weights="f16").transcribe(talk, word_timestamps=True)
        for model in (folder, "tiny")
    ]
    assert words(results[0].text) == words(MORNING)
    assert results[0] == dataclasses.replace(results[1], model=folder.name)


def test_int8_with_no_tokenizer_from_a_hub(converted, talk, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "tests/hub"), *sys.path])
    from stand_in_hub import StandInHub

    hub = StandInHub()
    hub.files = {path.name: path.read_bytes() for path in converted("int8").iterdir()}
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    try:
        WhisperModel("someone/tiny-ct2", "cpu", download_root=tmp_path, use_auth_token="secret")
    finally:
        hub.close()
    assert hub.requests[0].headers["Authorization"] == "Bearer secret"
    model = WhisperModel("someone/tiny-ct2", "cpu", download_root=tmp_path, local_files_only=True)
    assert words("".join(segment.text for segment in model.transcribe(talk)[0])) == words(MORNING)


def test_damage_is_refused(converted, tmp_path):
    folder = shutil.copytree(converted("int8"), tmp_path / "damaged")
    whole = (folder / "model.bin").read_bytes()
    cases = [whole[:length] for length in (0, 3, 17, 40, len(whole) // 2, len(whole) - 1)]
    cases += [b"\7" + whole[1:], whole[:22] + b"\xff" * 4 + whole[26:]]
    cases += [whole.replace(b"conv2/bias", b"conv2/beas"), whole.replace(b"_scale", b"_scald")]
    for content in cases:
        (folder / "model.bin").write_bytes(content)
        with pytest.raises(harken.BadModelError, match="damaged"):
            harken.Model(folder, "cpu")
