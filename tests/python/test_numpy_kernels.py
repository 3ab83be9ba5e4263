"""harken.kernels against NumPy. The kernels' own tests cover shapes and variants."""

import math

import numpy as np
import pytest

import harken
from harken import kernels


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def assert_near(found, expected, share=0.003):
    """By default, within a few roundings to float16, which a GPU's matrix units make."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= share * np.abs(expected).max()


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    if not any(d.id.startswith(request.param) and not d.problem for d in harken.devices()):
        pytest.skip(f"there is no {request.param} device")
    return request.param


def test_matmul(device):
    a, b, bias = random(2, 5, 70), random(70, 9), random(9)
    assert_near(kernels.matmul(a, b, device=device), a @ b)
    turned = kernels.matmul(a.swapaxes(1, 2), b.T, bias, True, True, device, gelu=True)
    assert turned.dtype == np.float32
    assert_near(turned, gelu(a @ b + bias))
    half = kernels.matmul(a.astype(np.float16), b.astype(np.float16), device=device)
    assert half.dtype == np.float16
    assert_near(half, a @ b)


@pytest.mark.parametrize(("weights", "share"), [("f32", 1e-5), ("int8", 0.02), ("int4", 0.15)])
def test_linear(weights, share):
    x, weight, bias = random(3, 64), random(40, 64), random(40)
    layer = kernels.Linear(weight, bias, weights=weights, device="cpu")
    assert_near(layer(x), x @ weight.T + bias, share)
    assert_near(layer(x[:1], gelu=True), gelu(x[:1] @ weight.T + bias), 2 * share)


def test_repeats_leave_their_arguments_alone():
    x, small, other = random(4, 6).astype(np.float32), random(2, 3), random(4, 6)[::-1]
    before, tiled = x.copy(), np.tile(small, (2, 2))
    added = kernels.add_repeat(x, small, other, scale=0.5, gelu=True, device="cpu")
    assert_near(added, gelu((x + tiled + other) / 2))
    assert_near(kernels.fma_repeat(x, small, -small, device="cpu"), x * tiled - tiled)
    assert np.array_equal(x, before)


def test_layer_norm_and_attention():
    x, gain = random(1, 7, 64), random(64)
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    assert_near(kernels.layer_norm(x, gain, -gain, device="cpu"), normal * gain - gain)
    k, v = x[:, ::-1], x * gain
    weights = np.exp(x @ k.swapaxes(1, 2) / 8)
    expected = weights / weights.sum(-1, keepdims=True) @ v
    assert_near(kernels.attention(x, k, v, device="cpu"), expected)


@pytest.mark.parametrize("b", [random(4, 2), random(3, 0), random(3, 2) * 1j, 1.0, [["a"]]])
def test_bad_operands_are_refused(b):
    with pytest.raises(harken.InvalidArgumentError):
        kernels.matmul(random(2, 3), b, device="cpu")
