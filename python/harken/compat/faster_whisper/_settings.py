"""Turns faster-whisper's arguments into Harken's, and warns of those with no counterpart."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import harken
from harken.compat.faster_whisper.utils import warn
from harken.options import Weights

TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
OPENING_MARKS = "\"'“¿([{-"
CLOSING_MARKS = "\"'.。,，!！?？:：”)]}、"

# Harken does what these values ask for, and has no way to do otherwise.
_FIXED: dict[str, tuple[Any, ...]] = {
    "length_penalty": (1,),
    "repetition_penalty": (1,),
    "no_repeat_ngram_size": (0,),
    "prompt_reset_on_temperature": (0.5,),
    "prefix": (None, ""),
    "suppress_blank": (True,),
    "max_initial_timestamp": (1.0,),
    "prepend_punctuations": (OPENING_MARKS,),
    "append_punctuations": (CLOSING_MARKS,),
    "max_new_tokens": (None,),
    "chunk_length": (None, 30),
    "hallucination_silence_threshold": (None,),
}
_SAME = ("task", "beam_size", "best_of", "patience", "temperature", "hotwords", "word_timestamps")
_THRESHOLDS = ("compression_ratio_threshold", "no_speech_threshold")
_WEIGHTS: dict[str, Weights] = {
    "default": "auto",
    "auto": "auto",
    "float32": "f32",
    "float16": "f16",
    "int8": "int8",
    "int8_float32": "int8",
    "int8_float16": "int8",
    "int8_bfloat16": "int8",
}


def weights_for(compute_type: str) -> Weights:
    if compute_type in ("bfloat16", "int16"):
        warn(f"compute_type={compute_type!r} runs as float16")
        return "f16"
    if compute_type not in _WEIGHTS:
        raise harken.InvalidArgumentError(
            f"compute_type is one of {', '.join(_WEIGHTS)}, not {compute_type!r}"
        )
    return _WEIGHTS[compute_type]


def device_for(device: str, device_index: int | Sequence[int]) -> str:
    indices = list(device_index) if isinstance(device_index, Iterable) else [device_index]
    if device == "cuda" or (device == "auto" and indices != [0]):
        if any(found.id.startswith("cuda") and not found.problem for found in harken.devices()):
            return ",".join(f"cuda:{index}" for index in indices)
        warn(f"there is no usable CUDA device {device_index}, so Harken takes the fastest other")
        return "auto"
    if device in ("vulkan", "opencl"):
        return ",".join(f"{device}:{index}" for index in indices)
    if indices != [0]:
        warn(f"device_index={device_index} is ignored for device={device!r}")
    return device


def threads_for(cpu_threads: int) -> int:
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return cpu_threads or (int(first) if first.isdecimal() else 0)


def options_for(given: Mapping[str, Any]) -> dict[str, Any]:
    """For `harken.Model.stream`, less the language and the choice of audio."""
    for name, honoured in _FIXED.items():
        if given[name] not in honoured:
            warn(f"{name}={given[name]!r} is ignored: Harken has no such setting")
    prompt = given["initial_prompt"]
    if not isinstance(prompt, str | None):
        warn("initial_prompt is ignored: Harken takes text, not token ids")
        prompt = None
    return {
        **{name: given[name] for name in (*_SAME, *_THRESHOLDS)},
        "logprob_threshold": given["log_prob_threshold"],
        "timestamps": not given["without_timestamps"],
        "suppress_tokens": list(given["suppress_tokens"] or ()),
        "prompt": prompt,
    }


def clips_for(typed: str | Sequence[Any] | None) -> list[tuple[float, float | None]]:
    """Starts and ends in seconds, from "1,5,9", [1, 5, 9] or [{"start": 1, "end": 5}]."""
    items: Any = typed.replace(",", " ").split() if isinstance(typed, str) else typed
    if items and isinstance(items[0], Mapping):
        return [(float(clip["start"]), float(clip["end"])) for clip in items]
    times = [float(item) for item in items or ()]
    ends: list[float | None] = [*times[1::2], None]
    return [] if times == [0] else list(zip(times[::2], ends, strict=False))
