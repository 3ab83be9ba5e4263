"""Two-layer random models, in the layouts that transformers gives to ones too large to test."""

import json
import struct
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oracle import openai_module

WIDTH, HEADS, HIDDEN = 128, 2, 512
# The vocabulary, mel bins, decoder layers and stored type.
LAYOUTS = {
    "turbo": (51866, 128, 2, "float16"),
    "distil": (51866, 128, 1, "float16"),
    "english": (51864, 80, 2, "float32"),
    "sharded": (51865, 80, 2, "bfloat16"),
}


def openai_tokenizer(vocabulary: int) -> Any:
    languages = 100 if vocabulary == 51866 else 99
    return openai_module("tokenizer").get_tokenizer(vocabulary > 51864, num_languages=languages)


@cache
def spelt_vocabulary(vocabulary: int) -> dict[str, int]:
    """OpenAI's text tokens, spelt as vocab.json spells them."""
    spare = count(256)
    spelling = [chr(b if 32 < b < 127 or b > 160 and b != 173 else next(spare)) for b in range(256)]
    tokenizer = openai_tokenizer(vocabulary)
    pieces = tokenizer.encoding.decode_tokens_bytes(range(tokenizer.eot))
    return {"".join(spelling[byte] for byte in piece): i for i, piece in enumerate(pieces)}


def random_tensors(config: dict[str, Any]) -> dict[str, NDArray[np.float32]]:
    shapes = {
        "encoder.conv1": [WIDTH, config["num_mel_bins"], 3],
        "encoder.conv2": [WIDTH, WIDTH, 3],
        "encoder.embed_positions": [1500, WIDTH],
        "decoder.embed_positions": [448, WIDTH],
        "decoder.embed_tokens": [config["vocab_size"], WIDTH],
    }
    for side, attentions in [("encoder", ["self"]), ("decoder", ["self", "encoder"])]:
        shapes[f"{side}.layer_norm"] = [WIDTH]
        for layer in (f"{side}.layers.{i}" for i in range(config[f"{side}_layers"])):
            shapes |= {f"{layer}.fc1": [HIDDEN, WIDTH], f"{layer}.fc2": [WIDTH, HIDDEN]}
            shapes[f"{layer}.final_layer_norm"] = [WIDTH]
            for name in (f"{layer}.{kind}_attn" for kind in attentions):
                shapes |= {f"{name}.{part}_proj": [WIDTH, WIDTH] for part in ["q", "k", "v", "out"]}
                shapes[f"{name}_layer_norm"] = [WIDTH]
    # Unlike default_rng, this gives the same numbers in every release of NumPy.
    random = np.random.RandomState(0)
    tensors = {}
    # Biases of 0, gains of 1 and even attention would hide mistakes.
    for name, shape in shapes.items():
        mean, deviation = (1, 0.2) if len(shape) == 1 else (0, np.prod(shape[1:]) ** -0.5)
        tensors[f"model.{name}.weight"] = random.normal(mean, deviation, shape)
        if "embed" not in name and "k_proj" not in name:
            tensors[f"model.{name}.bias"] = random.normal(0, 0.2, shape[:1])
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def safetensors(tensors: dict[str, NDArray[np.float32]], dtype: str) -> bytes:
    """Written here because NumPy, and so the safetensors package, lacks bfloat16."""
    stored = {"float32": "F32", "float16": "F16", "bfloat16": "BF16"}[dtype]
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    data = bytearray()
    for name, values in tensors.items():
        start = len(data)
        data += (
            values.view("<u2")[..., 1::2] if stored == "BF16" else values.astype(dtype)
        ).tobytes()
        header[name] = {"dtype": stored, "shape": values.shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def save(layout: str, folder: Path) -> Path:
    vocabulary, bins, layers, dtype = LAYOUTS[layout]
    config = {"model_type": "whisper", "dtype": dtype, "d_model": WIDTH, "vocab_size": vocabulary}
    config |= {"num_mel_bins": bins, "encoder_layers": 2, "decoder_layers": layers}
    for side in ["encoder", "decoder"]:
        config |= {f"{side}_attention_heads": HEADS, f"{side}_ffn_dim": HIDDEN}
    tensors, table = random_tensors(config), spelt_vocabulary(vocabulary)
    texts: dict[str, Any] = {"config.json": config}
    if layout == "sharded":
        files = {
            name: f"model-{i % 3 + 1:05}-of-00003.safetensors" for i, name in enumerate(tensors)
        }
        texts["model.safetensors.index.json"] = {"metadata": {}, "weight_map": files}
        texts["tokenizer.json"] = {"model": {"vocab": table}}  # Newer fine-tunes have only this.
    else:
        files = dict.fromkeys(tensors, "model.safetensors")
        texts["vocab.json"] = table
    for file in set(files.values()):
        shard = {name: values for name, values in tensors.items() if files[name] == file}
        (folder / file).write_bytes(safetensors(shard, dtype))
    for file, content in texts.items():
        (folder / file).write_text(json.dumps(content))
    return folder
