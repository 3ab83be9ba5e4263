"""Mel, encoder output and logits against transformers in fp32.

docs/accuracy.md derives the tolerances.
"""

import json
from functools import cache
from math import sqrt

import numpy as np
import pytest

from oracle import checkpoint_folder
from probe import Probe
from speech_sets import clips

# A software rasteriser stands in for the GPU in CI, and is slow.
SETUPS = [
    ("cpu", "f32"),
    ("cpu", "f16"),
    ("vulkan", "f16"),
    pytest.param("vulkan", "f32", marks=pytest.mark.full),
]
MEL_TOLERANCE = 1e-3
ROUNDINGS_PER_LAYER = {"encoder": 16, "decoder": 26}
MARGIN = 2


def tolerance(config, part, weights):
    """Of the root mean square error, relative to that of the values."""
    sides = ["encoder"] if part == "encoder" else ["encoder", "decoder"]
    roundings = sum(ROUNDINGS_PER_LAYER[side] * config[f"{side}_layers"] for side in sides)
    each = 2**-11 if weights == "f16" else 2**-24 * sqrt(config["encoder_ffn_dim"])
    return MARGIN * each * sqrt(roundings)


def relative_error(ours, theirs):
    # Softmax and layer norm ignore a row's mean, so it does not count towards the values' size.
    size = np.linalg.norm(theirs - theirs.mean(axis=1, keepdims=True))
    return np.linalg.norm(ours - theirs) / size


def transformers_insides(folder, window):
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    extract = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    mel = extract(window[0], sampling_rate=16000, return_tensors="pt").input_features
    with torch.no_grad():
        result = model(mel, decoder_input_ids=torch.tensor([window[1]]))
    parts = {"mel": mel.mT, "encoder": result.encoder_last_hidden_state, "logits": result.logits}
    return {name: values[0].numpy() for name, values in parts.items()}


@cache
def speech_case(folder):
    from whisper.tokenizer import get_tokenizer

    (clip,) = [clip for clip in clips("longform") if clip.path.name == "jfk.flac"]
    tokenizer = get_tokenizer(True, language="en", task="transcribe")
    start = tokenizer.sot_sequence_including_notimestamps
    window = (clip.samples(), [*start, *tokenizer.encode(" " + clip.text)])
    return window, transformers_insides(folder, window)


@cache
def noise_case(folder):
    rng = np.random.default_rng(0)
    time = np.arange(400_003) / 16000
    samples = 0.3 * np.sin(900 * time**2) + 0.1 * np.sin(time) * rng.standard_normal(len(time))
    last = json.loads((folder / "config.json").read_text())["vocab_size"] - 1
    window = (samples.astype(np.float32), [*rng.integers(last, size=35).tolist(), 0, last])
    return window, transformers_insides(folder, window)


def check(harken, folder, device, weights, case):
    window, theirs = case(folder)
    program = harken.path.with_stem("network_probe")
    ours = Probe(program, str(folder), device, weights).insides(window)
    config = json.loads((folder / "config.json").read_text())
    errors = {"mel": (np.abs(ours["mel"] - theirs["mel"]).max(), MEL_TOLERANCE)}
    for part in ["encoder", "logits"]:
        errors[part] = relative_error(ours[part], theirs[part]), tolerance(config, part, weights)
    print(*(f"{part} {error:.1e} of {limit:.1e};" for part, (error, limit) in errors.items()))
    assert all(error <= limit for error, limit in errors.values()), errors


@pytest.mark.parametrize(("device", "weights"), SETUPS)
def test_real_tiny_on_speech(harken, test_data, device, weights):
    check(harken, checkpoint_folder("tiny"), device, weights, speech_case)


@pytest.mark.parametrize("weights", ["f32", "f16"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("vulkan", marks=pytest.mark.full)])
def test_real_base_on_speech(harken, test_data, device, weights):
    check(harken, checkpoint_folder("base"), device, weights, speech_case)


@pytest.mark.parametrize(("device", "weights"), SETUPS)
@pytest.mark.parametrize("layout", ["turbo", "distil", "english", "sharded"])
def test_random_weights_in_each_layout(harken, random_checkpoint, layout, device, weights):
    check(harken, random_checkpoint(layout), device, weights, noise_case)
