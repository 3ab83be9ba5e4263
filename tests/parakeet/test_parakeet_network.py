"""Parakeet's mel, encoder output and tokens against transformers in fp32.

Our clips share a batch, and those of transformers are alone. docs/accuracy.md derives the
tolerances.
"""

import json
import shutil
import subprocess
from math import sqrt
from pathlib import Path

import numpy as np
import pytest

import random_parakeet
from speech_sets import clips

MEL_TOLERANCE = 1e-3
ROUNDINGS = {"subsampling": 12, "block": 33, "transducer": 14}
MARGIN = 2
NEEDS_NVIDIA = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")


def insides(harken, folder, device, weights, samples, scratch):
    paths = [scratch / str(i) for i in range(len(samples))]
    for path, clip in zip(paths, samples, strict=True):
        clip.tofile(path)
    probe = harken.path.with_stem("parakeet_probe")
    subprocess.run([probe, folder, device, weights, *paths], check=True)
    encoder = json.loads((folder / "config.json").read_text())["encoder_config"]
    widths = {"mel": encoder["num_mel_bins"], "encoder": encoder["hidden_size"], "tokens": 2}
    return [
        {part: np.fromfile(f"{path}.{part}", "f4").reshape(-1, n) for part, n in widths.items()}
        for path in paths
    ]


def root_mean_square(values):
    return sqrt(np.mean(np.square(values, dtype=np.float64)))


def compare(folder, weights, ours, theirs):
    encoder = json.loads((folder / "config.json").read_text())["encoder_config"]
    each = 2**-11 if weights == "f16" else 2**-24 * sqrt(encoder["intermediate_size"])
    roundings = ROUNDINGS["subsampling"] + ROUNDINGS["block"] * encoder["num_hidden_layers"]
    assert ours["tokens"][:, 0].tolist() == theirs["tokens"][:, 0].tolist()
    logit_size = 10  # A token's log-probability is a difference of logits of about this size.
    errors = {
        "mel": (np.abs(ours["mel"] - theirs["mel"]).max(), MEL_TOLERANCE),
        "encoder": (
            root_mean_square(ours["encoder"] - theirs["encoder"]) / theirs["encoder"].std(),
            MARGIN * each * sqrt(roundings),
        ),
        "log-probabilities": (
            root_mean_square(ours["tokens"][:, 1] - theirs["tokens"][:, 1]) / logit_size,
            MARGIN * each * sqrt(roundings + ROUNDINGS["transducer"]),
        ),
    }
    print(*(f"{part} {error:.1e} of {limit:.1e};" for part, (error, limit) in errors.items()))
    assert all(error <= limit for error, limit in errors.values()), errors


@pytest.mark.parametrize(
    ("layout", "device", "weights"),
    [(layout, "cpu", weights) for layout in random_parakeet.LAYOUTS for weights in ["f32", "f16"]]
    + [("plain", "vulkan", "f16")]
    + [
        pytest.param(*case, marks=pytest.mark.full)
        for case in [
            ("biased", "vulkan", "f32"),
            ("plain", "opencl", "f16"),
            ("biased", "opencl", "f32"),
        ]
    ]
    + [
        pytest.param(layout, "cuda", weights, marks=NEEDS_NVIDIA)
        for layout in random_parakeet.LAYOUTS
        for weights in ["f32", "f16"]
    ],
)
def test_stored_values(harken, parakeet, tmp_path, layout, device, weights):
    folder, theirs = parakeet(layout), random_parakeet.stored(layout)
    assert len(set(theirs["tokens"][:, 0])) > 5
    ours = insides(harken, folder, device, weights, random_parakeet.chirps(), tmp_path)
    compare(folder, weights, random_parakeet.kept(ours), theirs)


def test_a_clip_is_the_same_beside_any_others(harken, parakeet, tmp_path):
    first, second, third = random_parakeet.chirps()
    (alone,) = insides(harken, parakeet(), "cpu", "int8", [third], tmp_path)
    for others in ([first], [second, 100 * first, second]):
        shared = insides(harken, parakeet(), "cpu", "int8", [*others, third, second], tmp_path)[-2]
        for part, values in alone.items():
            np.testing.assert_array_equal(shared[part], values)


@pytest.mark.full
@pytest.mark.parametrize("layout", random_parakeet.LAYOUTS)
def test_the_stored_values_are_the_oracles(parakeet, layout):
    live = random_parakeet.transformers_insides(parakeet(layout), random_parakeet.chirps())
    compare(parakeet(layout), "f32", random_parakeet.stored(layout), random_parakeet.kept(live))


@pytest.fixture(scope="module")
def real_case(harken, test_data):
    folder = Path(harken("models", "pull", "parakeet").out.strip())
    samples = [clip.samples() for clip in clips("librispeech")[3:6]]
    return folder, samples, random_parakeet.transformers_insides(folder, samples)


@pytest.mark.full
@pytest.mark.parametrize("weights", ["f32", "f16"])
def test_real_weights_on_speech(harken, real_case, tmp_path, weights):
    folder, samples, theirs = real_case
    ours = insides(harken, folder, "cpu", weights, samples, tmp_path)
    compare(folder, weights, random_parakeet.kept(ours), random_parakeet.kept(theirs))
