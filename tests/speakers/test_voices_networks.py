"""Both networks, with their real weights, against ONNX Runtime and PyTorch.

The tolerances are derived as in docs/accuracy.md: each rounding on the way to a result adds its own
relative error, and those add as independent errors do.
"""

import os
import subprocess
from math import sqrt

import numpy as np
import pytest

import voice_models
from speech_sets import clips

# A layer rounds its weights, its input and its output. The segmentation has 3 convolutions with a
# norm each, 4 LSTM layers of two products, and 3 linear layers. The embedding has 10 convolutions,
# 52 layers of a norm, two products and a gate, and 5 more products.
ROUNDINGS = {"segment": 3 * (2 * 3 + 2 * 4 + 3), "embed": 3 * (10 + 4 * 52 + 5)}
LONGEST_SUM = 1600
MARGIN = 2
EACH = {"f32": 2**-24 * sqrt(LONGEST_SUM), "f16": 2**-11, "int8": 2**-8}
DEVICE = os.environ.get("HARKEN_TEST_DEVICE", "cpu")


def ours(harken, networks, device, weights, inputs, scratch):
    results = {}
    for task, samples in zip(ROUNDINGS, inputs, strict=True):
        samples.tofile(scratch / "in")
        files = [*networks.values(), device, weights, task, scratch / "in", scratch / "out"]
        subprocess.run([harken.path.with_stem("speakers_probe"), *files], check=True)
        results[task] = np.fromfile(scratch / "out", "f4").reshape(len(samples), -1)
    return {"segment": results["segment"].reshape(-1, 589, 7), "embed": results["embed"][:, :192]}


def compare(weights, got, expected):
    for task, roundings in ROUNDINGS.items():
        a, b = (np.log(x[task]) if task == "segment" else x[task] for x in (got, expected))
        error, limit = (
            sqrt(np.mean((a - b) ** 2)) / b.std(),
            MARGIN * EACH[weights] * sqrt(roundings),
        )
        print(f"{task} {error:.1e} of {limit:.1e}")
        assert error <= limit, task


@pytest.mark.parametrize(
    ("device", "weights"),
    [(DEVICE, weights) for weights in EACH]
    + [pytest.param(device, "f16", marks=pytest.mark.full) for device in ["vulkan", "opencl"]],
)
def test_stored_values(harken, networks, tmp_path, device, weights):
    stored = np.load(voice_models.STORED)
    assert len(np.unique(stored["segment"].argmax(2))) > 2
    compare(
        weights, ours(harken, networks, device, weights, voice_models.signals(), tmp_path), stored
    )


@pytest.mark.full
def test_the_stored_values_are_the_originals():
    compare("f32", np.load(voice_models.STORED), voice_models.originals(*voice_models.signals()))


@pytest.mark.full
@pytest.mark.parametrize("weights", EACH)
def test_meetings(harken, networks, test_data, tmp_path, weights):
    speech = np.stack([clip.samples()[100000:260000] for clip in clips("ami")[4:12]])
    inputs = speech, speech[:, : voice_models.CLIP].copy()
    got = ours(harken, networks, DEVICE, weights, inputs, tmp_path)
    compare(weights, got, voice_models.originals(*inputs))
