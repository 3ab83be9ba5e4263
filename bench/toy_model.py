"""A Whisper with one narrow layer each way, whose text tokens are the 256 bytes.

It runs through the whole product for next to nothing, on any device.
"""

import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[np.float64]]

WEIGHTS = "model.safetensors"
WIDTH, TOKENS, END = 64, 1864, 256
GREETING = "Hello."
# With these, `greeter` says GREETING once for each window.
FLAGS = ("-l", "en", "--no-timestamps", "--no-vad", "--beam-size", "1")
START_TOKENS = 4


def tensor_shapes() -> dict[str, list[int]]:
    shapes = {
        "encoder.conv1.weight": [WIDTH, 80, 3],
        "encoder.conv2.weight": [WIDTH, WIDTH, 3],
        "encoder.embed_positions.weight": [1500, WIDTH],
        "decoder.embed_positions.weight": [448, WIDTH],
        "decoder.embed_tokens.weight": [TOKENS, WIDTH],
    }
    attentions = ["encoder.layers.0.self_attn", "decoder.layers.0.self_attn"]
    attentions += ["decoder.layers.0.encoder_attn"]
    norms = [f"{name}_layer_norm" for name in attentions]
    linears = [f"{name}.{part}_proj" for name in attentions for part in ["q", "k", "v", "out"]]
    for side in ["encoder", "decoder"]:
        norms += [f"{side}.layer_norm", f"{side}.layers.0.final_layer_norm"]
        linears += [f"{side}.layers.0.fc1", f"{side}.layers.0.fc2"]
    shapes |= {f"{name}.weight": [WIDTH] for name in norms}
    shapes |= {f"{name}.weight": [WIDTH, WIDTH] for name in linears}
    biased = [*norms, *linears, "encoder.conv1", "encoder.conv2"]
    return shapes | {f"{name}.bias": [WIDTH] for name in biased}


def greeter() -> Tensors:
    """Ignores the audio. Each position lights one column, which the MLP moves to a token's."""
    tensors = {
        name: np.full(shape, float(name.endswith("norm.weight")))
        for name, shape in tensor_shapes().items()
    }
    positions = tensors["decoder.embed_positions.weight"]
    half = WIDTH // 2
    for column, token in enumerate([*(ord(c) - ord("!") for c in GREETING), END]):
        positions[START_TOKENS - 1 + column, column] = 32
        tensors["decoder.layers.0.fc1.weight"][column, column] = 1
        tensors["decoder.layers.0.fc2.weight"][half + column, column] = 8
        tensors["decoder.embed_tokens.weight"][token, half + column] = 4
    positions[START_TOKENS + len(GREETING) :, len(GREETING)] = 32
    return tensors


def safetensors(tensors: Tensors) -> bytes:
    header, data = {}, b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + 2 * values.size]
        header[f"model.{name}"] = {"dtype": "F16", "shape": values.shape, "data_offsets": offsets}
        data += values.astype("<f2").tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def model_files(tensors: Tensors) -> dict[str, bytes]:
    config = {"model_type": "whisper", "d_model": WIDTH, "vocab_size": TOKENS}
    for side in ["encoder", "decoder"]:
        config |= {f"{side}_layers": 1, f"{side}_attention_heads": 1, f"{side}_ffn_dim": WIDTH}
    characters = [*range(33, 127), *range(161, 173), *range(174, 324)]
    return {
        "config.json": json.dumps(config).encode(),
        "vocab.json": json.dumps({chr(c): i for i, c in enumerate(characters)}).encode(),
        WEIGHTS: safetensors(tensors),
    }


def save_model(folder: Path, tensors: Tensors | None = None) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(tensors or greeter()).items():
        (folder / name).write_bytes(content)
    return folder
