"""Harken's neural-network kernels, on NumPy arrays.

Arrays have up to four axes. float16 is kept, and any other real type becomes float32. Sums are
float32, and a result has the type of the first argument. Each call copies its arrays to the device
and back. `device` is "auto", "reference" (plain loops), or an id or part of a name from
`harken.devices()`.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from harken import _core, _jobs
from harken.errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["Linear", "add_repeat", "attention", "fma_repeat", "layer_norm", "matmul"]

_FORMATS = ("f32", "f16", "int8", "int4")
# By process too, since a forked child has none of a device's threads.
_devices: dict[tuple[int, str], tuple[_core.Ops, threading.Lock]] = {}


class _Call:
    """Moves one call's arrays to a device and back."""

    def __init__(self, ops: _core.Ops) -> None:
        self.ops = ops
        self._result_type: str | None = None

    def upload(self, values: ArrayLike, keep_half: bool = True) -> _core.Tensor:
        import numpy as np

        array = np.asarray(values)
        if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 4 or array.size == 0:
            raise InvalidArgumentError(
                "kernels take real arrays of one to four axes, none of them empty, not "
                f"{array.dtype} {array.shape}"
            )
        half = keep_half and array.dtype == np.float16
        self._result_type = self._result_type or ("float16" if half else "float32")
        return self.ops.upload(np.ascontiguousarray(array, np.float32), half)

    def optional(self, values: ArrayLike | None) -> _core.Tensor | None:
        return None if values is None else self.upload(values)

    def download(self, tensor: _core.Tensor) -> NDArray[Any]:
        return self.ops.download(tensor).astype(self._result_type, copy=False)


@contextlib.contextmanager
def _on(device: str) -> Iterator[_Call]:
    key = (os.getpid(), device)
    if key not in _devices:
        _devices.setdefault(key, (_jobs.track(_core.open_device(device)), threading.Lock()))
    ops, lock = _devices[key]
    with lock:
        yield _Call(ops)


def matmul(
    a: ArrayLike,
    b: ArrayLike,
    bias: ArrayLike | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    device: str = "auto",
    *,
    gelu: bool = False,
) -> NDArray[Any]:
    """`a @ b + bias`, then GELU if asked, for [..., M, K] and [..., K, N].

    Outer axes of size 1 broadcast, and so does `bias`. A transposition swaps the last two axes.
    """
    with _on(device) as call:
        left, right = call.upload(a), call.upload(b)
        left = left.transposed() if transpose_a else left
        right = right.transposed() if transpose_b else right
        return call.download(call.ops.matmul(left, right, call.optional(bias), bool(gelu)))


class Linear:
    """A layer whose weights [outputs, inputs] stay on the device, packed and perhaps quantised."""

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        weights: Literal["f32", "f16", "int8", "int4"] = "f32",
        device: str = "auto",
    ) -> None:
        if weights not in _FORMATS:
            raise InvalidArgumentError(f"weights is one of {', '.join(_FORMATS)}, not {weights!r}")
        self._device = device
        with _on(device) as call:
            self._packed = call.ops.pack(call.upload(weight).transposed(), _FORMATS.index(weights))
            self._bias = call.optional(bias)

    def __call__(self, x: ArrayLike, *, gelu: bool = False) -> NDArray[Any]:
        """`x @ weight.T + bias`, then GELU if asked."""
        with _on(self._device) as call:
            product = call.ops.matmul(call.upload(x), self._packed, self._bias, bool(gelu))
            return call.download(product)


def add_repeat(
    x: ArrayLike,
    pattern: ArrayLike,
    residual: ArrayLike | None = None,
    scale: float = 1.0,
    gelu: bool = False,
    device: str = "auto",
) -> NDArray[Any]:
    """`(x + pattern + residual) * scale`, then GELU if asked. `pattern` is tiled over `x`."""
    with _on(device) as call:
        result = call.upload(x)
        call.ops.add_repeat(
            result, call.upload(pattern), call.optional(residual), scale, bool(gelu)
        )
        return call.download(result)


def fma_repeat(x: ArrayLike, mul: ArrayLike, add: ArrayLike, device: str = "auto") -> NDArray[Any]:
    """`x * mul + add`, with `mul` and `add` tiled over `x`."""
    with _on(device) as call:
        result = call.upload(x)
        call.ops.fma_repeat(result, call.upload(mul), call.upload(add))
        return call.download(result)


def layer_norm(
    x: ArrayLike, gain: ArrayLike, bias: ArrayLike, epsilon: float = 1e-5, device: str = "auto"
) -> NDArray[Any]:
    """Gives the last axis a mean of 0 and a variance of 1, then applies `gain` and `bias`."""
    with _on(device) as call:
        tensors = call.upload(x), call.upload(gain, False), call.upload(bias, False)
        return call.download(call.ops.layer_norm(*tensors, epsilon))


def attention(q: ArrayLike, k: ArrayLike, v: ArrayLike, device: str = "auto") -> NDArray[Any]:
    """Unmasked, scaled attention on [clips, positions, heads * 64]."""
    with _on(device) as call:
        return call.download(call.ops.attention(call.upload(q), call.upload(k), call.upload(v)))
