"""OpenAI's `tiny` in whisper.cpp's file format."""

import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from oracle import checkpoint_folder, openai_name
from random_checkpoints import openai_tokenizer

# The header's type, whose thousands are the version of the blocks' layout.
FILE_TYPES = {"f16": 1, "q8_0": 2007}


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def q8_0(values: NDArray[np.float32]) -> bytes:
    """Blocks of an f16 scale and 32 signed bytes."""
    blocks = values.reshape(-1, 32)
    scales = np.abs(blocks).max(axis=1, keepdims=True) / 127
    levels = np.rint(blocks / np.where(scales, scales, 1)).astype(np.int8)
    return np.hstack([scales.astype("<f2").view(np.int8), levels]).tobytes()


def tensor(name: str, values: NDArray[np.float32], kind: str) -> bytes:
    if values.ndim == 1 or "positional" in name:
        values = values[:, None] if "conv" in name else values
        type_id, data = 0, values.tobytes()
    elif kind == "q8_0" and values.ndim == 2:
        type_id, data = 8, q8_0(values)
    else:
        type_id, data = 1, values.astype("<f2").tobytes()
    return integers(values.ndim, len(name), type_id, *values.shape[::-1]) + name.encode() + data


def save_tiny(folder: Path, kind: str) -> Path:
    source = checkpoint_folder("tiny")
    config = json.loads((source / "config.json").read_text())
    vocabulary, bins = config["vocab_size"], config["num_mel_bins"]
    tokenizer = openai_tokenizer(vocabulary)
    pieces = tokenizer.encoding.decode_tokens_bytes(range(tokenizer.eot))
    parts = [b"lmgg", integers(vocabulary)]
    for side, positions in [("encoder", 1500), ("decoder", 448)]:
        heads, layers = config[f"{side}_attention_heads"], config[f"{side}_layers"]
        parts.append(integers(positions, config["d_model"], heads, layers))
    # Harken computes the mel filters itself, so zeros stand for them.
    parts += [integers(bins, FILE_TYPES[kind], bins, 201), bytes(4 * bins * 201)]
    parts += [integers(len(pieces)), *(integers(len(piece)) + piece for piece in pieces)]
    for name, values in load_file(source / "model.safetensors").items():
        parts.append(tensor(openai_name(name), values, kind))
    file = folder / f"ggml-tiny-{kind}.bin"
    file.write_bytes(b"".join(parts))
    return file
