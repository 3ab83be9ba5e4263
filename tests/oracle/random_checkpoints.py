"""Two-layer random models, saved by transformers in the layouts of ones too large to test."""

import json
from functools import cache
from itertools import count

import torch
from transformers import WhisperConfig, WhisperForConditionalGeneration
from whisper.tokenizer import get_tokenizer

V3 = {"vocab_size": 51866, "num_mel_bins": 128}
# Sizes, the stored type, and the largest file.
LAYOUTS = {
    "turbo": ({**V3, "encoder_layers": 2, "decoder_layers": 2}, torch.float16, "1GB"),
    "distil": ({**V3, "encoder_layers": 2, "decoder_layers": 1}, torch.float16, "1GB"),
    "english": (
        {"vocab_size": 51864, "encoder_layers": 2, "decoder_layers": 2},
        torch.float32,
        "1GB",
    ),
    "sharded": (
        {"vocab_size": 51865, "encoder_layers": 2, "decoder_layers": 2},
        torch.bfloat16,
        "1MB",
    ),
}


def openai_tokenizer(vocabulary):
    return get_tokenizer(vocabulary > 51864, num_languages=100 if vocabulary == 51866 else 99)


@cache
def spelt_vocabulary(vocabulary):
    """OpenAI's text tokens, spelt as vocab.json spells them."""
    spare = count(256)
    spelling = [chr(b if 32 < b < 127 or b > 160 and b != 173 else next(spare)) for b in range(256)]
    tokenizer = openai_tokenizer(vocabulary)
    pieces = tokenizer.encoding.decode_tokens_bytes(range(tokenizer.eot))
    return {"".join(spelling[byte] for byte in piece): i for i, piece in enumerate(pieces)}


def save(layout, folder):
    sizes, dtype, shard = LAYOUTS[layout]
    for side in ["encoder", "decoder"]:
        sizes = {**sizes, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 512}
    torch.manual_seed(0)
    model = WhisperForConditionalGeneration(WhisperConfig(d_model=128, **sizes))
    # transformers starts with biases of 0, gains of 1 and even attention, which hide mistakes.
    for name, values in model.named_parameters():
        deviation = values[0].numel() ** -0.5 if values.dim() > 1 else 0.2
        values.data.normal_(1 if name.endswith("layer_norm.weight") else 0, deviation)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    table = spelt_vocabulary(sizes["vocab_size"])
    if layout == "sharded":  # Newer fine-tunes have only this file.
        (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": table}}))
    else:
        (folder / "vocab.json").write_text(json.dumps(table))
    return folder
