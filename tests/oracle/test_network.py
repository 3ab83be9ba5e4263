"""Mel, encoder output and logits against transformers in fp32.

The ordinary tests hold them against its stored values, and the full ones against all that it
computes now. docs/accuracy.md derives the tolerances.
"""

import json
from functools import cache
from math import sqrt

import numpy as np
import pytest

import stored
from oracle import checkpoint_folder
from probe import Probe
from random_checkpoints import LAYOUTS

SETUPS = [(device, weights) for device in ["cpu", "vulkan"] for weights in ["f32", "f16"]]
MEL_TOLERANCE = 1e-3
ROUNDINGS_PER_LAYER = {"encoder": 16, "decoder": 26}
MARGIN = 2


def tolerance(config, part, weights):
    """Of the root mean square error, relative to that of the values."""
    sides = ["encoder"] if part == "encoder" else ["encoder", "decoder"]
    roundings = sum(ROUNDINGS_PER_LAYER[side] * config[f"{side}_layers"] for side in sides)
    each = 2**-11 if weights == "f16" else 2**-24 * sqrt(config["encoder_ffn_dim"])
    return MARGIN * each * sqrt(roundings)


def compare(folder, weights, ours, theirs):
    config = json.loads((folder / "config.json").read_text())
    errors = {"mel": (np.abs(ours["mel"] - theirs["mel"]).max(), MEL_TOLERANCE)}
    for part in ["encoder", "logits"]:
        error = np.sqrt(np.mean(np.square(ours[part] - theirs[part], dtype=np.float64)))
        errors[part] = error / theirs[f"{part}_size"], tolerance(config, part, weights)
    print(*(f"{part} {error:.1e} of {limit:.1e};" for part, (error, limit) in errors.items()))
    assert all(error <= limit for error, limit in errors.values()), errors


def insides(harken, folder, device, weights, window):
    return Probe(harken.path.with_stem("network_probe"), str(folder), device, weights).insides(
        window
    )


@pytest.fixture
def case(request, random_checkpoint):
    """A name, its model's folder, and the window for which its values are stored."""
    if request.param in LAYOUTS:
        folder = random_checkpoint(request.param)
        return request.param, folder, stored.noise_window(folder)
    request.getfixturevalue("test_data")
    return request.param, checkpoint_folder(request.param), stored.speech_window()


# A software rasteriser stands in for the GPU in CI, and is slow, so it gets the smallest model.
@pytest.mark.parametrize(
    ("case", "device", "weights"),
    [(name, "cpu", weights) for name in stored.MODELS for weights in ["f32", "f16"]]
    + [("distil", "vulkan", "f16")],
    indirect=["case"],
)
def test_stored_values(harken, case, device, weights):
    name, folder, window = case
    ours = stored.sampled(insides(harken, folder, device, weights, window))
    compare(folder, weights, ours, stored.network(name))


@pytest.mark.full
@pytest.mark.parametrize("case", stored.MODELS, indirect=True)
def test_the_stored_values_are_the_oracles(case):
    name, folder, window = case
    live, kept = stored.sampled(stored.transformers_insides(folder, window)), stored.network(name)
    compare(folder, "f32", kept, live)
    for size in ["encoder_size", "logits_size"]:
        assert kept[size] == pytest.approx(live[size], rel=1e-4)


@cache
def real_case(model):
    folder, window = checkpoint_folder(model), stored.speech_window("longform", "jfk.flac")
    return folder, window, stored.transformers_insides(folder, window)


@pytest.mark.full
@pytest.mark.parametrize(("device", "weights"), SETUPS)
@pytest.mark.parametrize("model", ["tiny", "base"])
def test_real_weights_on_speech(harken, test_data, model, device, weights):
    folder, window, theirs = real_case(model)
    compare(folder, weights, insides(harken, folder, device, weights, window), theirs)


@pytest.fixture(scope="module", params=LAYOUTS)
def saved_by_transformers(request, random_checkpoint, tmp_path_factory):
    from transformers import WhisperForConditionalGeneration

    ours, folder = random_checkpoint(request.param), tmp_path_factory.mktemp("saved")
    model = WhisperForConditionalGeneration.from_pretrained(ours, dtype="auto")
    model.save_pretrained(folder, max_shard_size="1MB" if request.param == "sharded" else "1GB")
    for file in [*ours.glob("vocab.json"), *ours.glob("tokenizer.json")]:
        (folder / file.name).write_bytes(file.read_bytes())
    window = stored.noise_window(folder)
    return folder, window, stored.transformers_insides(folder, window)


@pytest.mark.full
@pytest.mark.parametrize(("device", "weights"), SETUPS)
def test_random_weights_in_each_layout(harken, saved_by_transformers, device, weights):
    folder, window, theirs = saved_by_transformers
    compare(folder, weights, insides(harken, folder, device, weights, window), theirs)
