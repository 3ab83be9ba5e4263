"""Whisper's weights as PyTorch saves them."""

import re
from contextlib import closing

import numpy as np
import pytest

from clips import save, tone
from stand_in_hub import StandInHub
from torch_files import torch_file
from toy_model import FLAGS, GREETING, TOKENS, WEIGHTS, WIDTH, greeter, model_files

OPENAI_NAMES = [
    (r"layers\.", "blocks."),
    (r"(self_attn|encoder_attn)_layer_norm", r"\1_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("final_layer_norm", "mlp_ln"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    *((f"{part[0]}_proj", part) for part in ("query", "key", "value")),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
]


def openai_checkpoint():
    """Its MLP is four times as wide as the greeter's, and its matrices lie column by column."""
    state = {}
    for name, values in greeter().items():
        padding = [(0, 0)] * values.ndim
        if "fc1" in name or "fc2.weight" in name:
            padding["fc2" in name] = (0, 3 * WIDTH)
        for pattern, theirs in OPENAI_NAMES:
            name = re.sub(pattern, theirs, name)
        state[name] = np.asfortranarray(np.pad(values, padding), np.float16)
    dims = {"n_mels": 80, "n_vocab": TOKENS, "n_audio_ctx": 1500, "n_text_ctx": 448}
    for side in "audio", "text":
        dims |= {f"n_{side}_state": WIDTH, f"n_{side}_head": 1, f"n_{side}_layer": 1}
    return {"dims": dims, "model_state_dict": state}


def fine_tune(**more):
    state = {f"model.{name}": values.astype(np.float32) for name, values in greeter().items()}
    files = model_files(greeter()) | {"pytorch_model.bin": torch_file(state | more)}
    del files[WEIGHTS]
    return files


@pytest.fixture
def run(harken, tmp_path):
    clip = save(tmp_path / "a.wav", tone(1))

    def transcribe(model, files, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return harken(clip, "-m", model, *FLAGS, cwd=tmp_path, **options)

    return transcribe


def test_openais_file_opens(run):
    files = {"toy.pt": torch_file(openai_checkpoint()), "vocab.json": fine_tune()["vocab.json"]}
    assert run("toy.pt", files).out == GREETING + "\n"


def test_openais_file_says_what_it_lacks_offline(run, tmp_path):
    env = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "empty"}
    result = run("toy.pt", {"toy.pt": torch_file(openai_checkpoint())}, env=env, check=False)
    assert result.code == 1 and "needs a vocab.json beside it" in result.err


@pytest.mark.parametrize("model", [".", "pytorch_model.bin"])
def test_a_fine_tune_opens_and_none_of_its_code_runs(run, tmp_path, model):
    files = fine_tune(hook=b"cos\nmkdir\nX\x03\0\0\0ran\x85R")
    assert run(model, files).out == GREETING + "\n"
    assert not (tmp_path / "ran").exists()


def test_a_fine_tune_is_downloaded(run, tmp_path):
    with closing(StandInHub()) as hub:
        hub.files = fine_tune()
        env = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": tmp_path / "cache", "no_proxy": "*"}
        assert run("someone/old", {}, env=env).out == GREETING + "\n"


ONE = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (torch_file({"a": ONE})[:-30], "truncated or damaged"),
        (torch_file({"a": ONE}).replace(b"J\x03\0\0\0", b"J\x04\0\0\0"), "does not fit"),
        (torch_file({"a": ONE}).replace(b"data.pkl", b"data.txt"), "unpack it"),
        (torch_file((ONE,)), "no dictionary of tensors"),
        (torch_file(b"}q\0X\x01\0\0\0ah\0s"), "no dictionary of tensors"),
        (torch_file(b"h\x05"), "cannot be read"),
        (torch_file(b"N" * 500_000), "more than 400000 values"),
        (b"\x80\x02\x8a\x0a" + bytes(20), "before version 1.6"),
    ],
    ids=["cut", "outside", "other", "tuple", "cycle", "memo", "many", "old"],
)
def test_a_bad_file_is_refused(run, content, message):
    result = run("bad.pt", {"bad.pt": content}, check=False)
    assert result.code == 1 and message in result.err, result.err
