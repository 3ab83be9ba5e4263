"""Two-layer random Parakeets as transformers saves them, and what transformers makes of them.

Run as a script, it writes outputs/ again, which takes tests/requirements-full.txt.
"""

import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

OUTPUTS = Path(__file__).with_name("outputs")
HIDDEN, CHANNELS, PREDICTOR = 192, 72, 64
# The first is shaped as v3. The second has what older checkpoints have, and a narrower head.
LAYOUTS = {
    "plain": {"hidden_size": 128, "num_attention_heads": 1, "num_mel_bins": 128},
    "biased": {"hidden_size": 96, "num_attention_heads": 2, "num_mel_bins": 80},
}
PIECES = ["▁" + a + b for a, b in product("bdkmt", "aeiou")] + [*"lnrs", "▁да"]
LENGTHS = [70_001, 2_600, 33_279]  # In samples. The last ends one short of a frame.


def configuration(layout):
    biased = layout == "biased"
    encoder = LAYOUTS[layout] | {
        "model_type": "parakeet_encoder",
        "num_hidden_layers": 2,
        "intermediate_size": HIDDEN,
        "subsampling_conv_channels": CHANNELS,
        "conv_kernel_size": 9,
        **dict.fromkeys(["attention_bias", "convolution_bias", "scale_input"], biased),
    }
    return {
        "model_type": "parakeet_tdt",
        "encoder_config": encoder,
        "decoder_hidden_size": PREDICTOR,
        "num_decoder_layers": 1 if biased else 2,
        "vocab_size": len(PIECES) + 1,
        "blank_token_id": len(PIECES),
        "durations": [0, 1, 2, 3, 4],
    }


def shapes(config):
    encoder = config["encoder_config"]
    width, heads = encoder["hidden_size"], encoder["num_attention_heads"]
    found = {}

    def add(name, *shape, bias=True):
        found[f"{name}.weight"] = shape
        if bias:
            found[f"{name}.bias"] = shape[:1]

    for index in (0, 2, 5):
        add(f"encoder.subsampling.layers.{index}", CHANNELS, 1, 3, 3)
    for index in (3, 6):
        add(f"encoder.subsampling.layers.{index}", CHANNELS, CHANNELS, 1, 1)
    add("encoder.subsampling.linear", width, CHANNELS * encoder["num_mel_bins"] // 8)
    biased = encoder["attention_bias"]
    for layer in (f"encoder.layers.{i}" for i in range(encoder["num_hidden_layers"])):
        for norm in ["feed_forward1", "self_att", "conv", "feed_forward2", "out"]:
            add(f"{layer}.norm_{norm}", width)
        for number in (1, 2):
            add(f"{layer}.feed_forward{number}.linear1", HIDDEN, width, bias=biased)
            add(f"{layer}.feed_forward{number}.linear2", width, HIDDEN, bias=biased)
        for part in "qkvo":
            add(f"{layer}.self_attn.{part}_proj", width, width, bias=biased)
        add(f"{layer}.self_attn.relative_k_proj", width, width, bias=False)
        add(f"{layer}.conv.pointwise_conv1", 2 * width, width, 1, bias=biased)
        add(f"{layer}.conv.depthwise_conv", width, 1, 9, bias=biased)
        add(f"{layer}.conv.pointwise_conv2", width, width, 1, bias=biased)
        add(f"{layer}.conv.norm", width)
        found |= {f"{layer}.conv.norm.running_{part}": (width,) for part in ("mean", "var")}
        found |= {f"{layer}.self_attn.bias_{part}": (heads, width // heads) for part in "uv"}
    add("encoder_projector", PREDICTOR, width)
    add("decoder.embedding", config["vocab_size"], PREDICTOR, bias=False)
    for layer, part in product(range(config["num_decoder_layers"]), ("ih", "hh")):
        found[f"decoder.lstm.weight_{part}_l{layer}"] = (4 * PREDICTOR, PREDICTOR)
        found[f"decoder.lstm.bias_{part}_l{layer}"] = (4 * PREDICTOR,)
    add("decoder.decoder_projector", PREDICTOR, PREDICTOR)
    add("joint.head", config["vocab_size"] + len(config["durations"]), PREDICTOR)
    return found


def save(layout, folder):
    config, random = configuration(layout), np.random.RandomState(1)
    tensors = {}
    for name, shape in shapes(config).items():
        values = random.standard_normal(shape)
        if len(shape) == 1:
            scale = "norm" in name and name.endswith(("weight", "var"))
            values = np.exp(0.2 * values) if scale else 0.2 * values
        elif "bias_" not in name and "embedding" not in name:
            # The transducer is made decisive, so that rounding changes no choice.
            gain = 3 if name.startswith(("decoder", "joint")) else 1
            values *= gain / np.sqrt(np.prod(shape[1:]))
        tensors[name] = values.astype(np.float32)
    head = tensors["joint.head.weight"]
    head -= head.mean(axis=1, keepdims=True)  # Or one token would win after every ReLU.
    tensors["joint.head.bias"][config["blank_token_id"]] = 3
    # transformers does not limit the tokens on one frame, so staying there is made rare.
    tensors["joint.head.bias"][config["vocab_size"]] = -2
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    return folder


def chirps():
    random = np.random.RandomState(0)
    clips = []
    for length in LENGTHS:
        time = np.arange(length) / 16000
        noise = (0.06 + 0.05 * np.sin(9 * time)) * random.standard_normal(length)
        clips.append((0.3 * np.sin(4000 * time**2) + noise).astype(np.float32))
    return clips


def transformers_insides(folder, clips):
    """For each clip alone: its mel, its encoder output, and its greedy tokens."""
    import torch
    from transformers import ParakeetFeatureExtractor, ParakeetForTDT

    model = ParakeetForTDT.from_pretrained(folder, dtype=torch.float32).eval()
    config = model.config
    extract = ParakeetFeatureExtractor(feature_size=config.encoder_config.num_mel_bins)
    blank, insides = config.blank_token_id, []
    for clip in clips:
        inputs = extract(clip, sampling_rate=16000, return_tensors="pt")
        logits = []
        hook = model.joint.register_forward_hook(lambda *call: logits.append(call[-1].ravel()))  # noqa: B023
        with torch.no_grad():
            encoded = model.encoder(**inputs)
            chosen = model.generate(
                **inputs,
                decoder_start_token_id=blank,
                eos_token_id=None,
                suppress_tokens=list(range(blank + 1, blank + 1 + len(config.durations))),
            ).sequences[0, 1:]
        hook.remove()
        tokens = [
            (int(token), float(scores[: blank + 1].log_softmax(0)[token]))
            for token, scores in zip(chosen, logits, strict=True)
            if token != blank
        ]
        insides.append(
            {
                "mel": inputs.input_features[0][inputs.attention_mask[0].bool()].numpy(),
                "encoder": encoded.last_hidden_state[0][encoded.attention_mask[0].bool()].numpy(),
                "tokens": np.array(tokens, np.float32).reshape(-1, 2),
            }
        )
    return insides


def kept(insides):
    """Of the clips end to end, every seventh row of the mel and all the rest."""
    joined = {part: np.concatenate([clip[part] for clip in insides]) for part in insides[0]}
    return joined | {"mel": joined["mel"][::7]}


def stored(layout):
    with np.load(OUTPUTS / f"{layout}.npz") as file:
        return dict(file)


if __name__ == "__main__":
    OUTPUTS.mkdir(exist_ok=True)
    for name in LAYOUTS:
        with tempfile.TemporaryDirectory() as scratch:
            values = kept(transformers_insides(save(name, Path(scratch)), chirps()))
        np.savez(OUTPUTS / f"{name}.npz", **values)
