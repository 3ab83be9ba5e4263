"""Runs OpenAI's models in fp32 on the test recordings and caches what they say.

Usage: oracle.py TASK:MODEL...    for example: oracle.py greedy:tiny longform:base
"""

import json
import re
import sys
from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from typing import Any

from speech_sets import Clip, Result, Results, clips

Oracle = Callable[[Clip], Result]

CHECKPOINT_FILES = [
    "added_tokens.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "model.safetensors",
    "normalizer.json",
    "preprocessor_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
]

# Hugging Face's tensor names to openai-whisper's, applied in order.
RENAMES = [
    (r"^model\.", ""),
    (r"^encoder\.layer_norm", "encoder.ln_post"),
    (r"^decoder\.layer_norm", "decoder.ln"),
    (r"embed_positions\.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
    ("layers", "blocks"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
]


def openai_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def openai_module(name: str) -> Any:
    """A part of openai-whisper, without the package's __init__, which imports PyTorch."""
    package = util.find_spec("whisper")
    if not package or not package.origin:
        raise ModuleNotFoundError("openai-whisper is not installed")
    # A module that is made but never run still shows where its parts are.
    sys.modules.setdefault("whisper_parts", util.module_from_spec(package))
    return import_module(f"whisper_parts.{name}")


def checkpoint_folder(model: str) -> Path:
    """Asks for each file by name, since a mirror of the hub may be unable to list them."""
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(f"openai/whisper-{model}", name) for name in CHECKPOINT_FILES]
    (folder,) = {Path(path).parent for path in paths}
    return folder


def openai_model(model: str) -> Any:
    """openai-whisper's network with the Hugging Face weights and alignment heads."""
    import torch
    from safetensors.torch import load_file
    from whisper.model import ModelDimensions, Whisper

    folder = checkpoint_folder(model)
    config = json.loads((folder / "config.json").read_text())
    width, heads = config["d_model"], config["encoder_attention_heads"]
    encoder = (1500, width, heads, config["encoder_layers"])
    decoder = (448, width, heads, config["decoder_layers"])
    network = Whisper(
        ModelDimensions(config["num_mel_bins"], *encoder, config["vocab_size"], *decoder)
    )
    state = load_file(folder / "model.safetensors")
    network.load_state_dict({openai_name(name): tensor for name, tensor in state.items()})
    mask = torch.zeros(config["decoder_layers"], heads, dtype=torch.bool)
    generation = json.loads((folder / "generation_config.json").read_text())
    for layer, head in generation["alignment_heads"]:
        mask[layer, head] = True
    network.register_buffer("alignment_heads", mask.to_sparse(), persistent=False)
    return network.eval()


def greedy(model: str) -> Oracle:
    """transformers, English, no timestamps. `top` is the likeliest token before suppression."""
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    folder = checkpoint_folder(model)
    network: Any = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    processor: Any = WhisperProcessor.from_pretrained(folder)
    rules = network.generation_config
    prompt = [rules.decoder_start_token_id, rules.lang_to_id["<|en|>"]]
    prompt += [rules.task_to_id["transcribe"], rules.no_timestamps_token_id]

    def run(clip: Clip) -> Result:
        mel = processor(clip.samples(), sampling_rate=16000, return_tensors="pt").input_features
        encoded = network.model.encoder(mel)
        tokens: list[int] = []
        top: list[int] = []
        cache = None
        while len(tokens) < 224 and rules.eos_token_id not in tokens:
            rows = torch.tensor([tokens[-1:] or prompt])
            step = network(encoder_outputs=encoded, decoder_input_ids=rows, cache=cache)
            cache, logits = step.cache, step.logits[0, -1]
            top.append(int(logits.argmax()))
            logits[rules.suppress_tokens] = -torch.inf
            if not tokens:
                logits[rules.begin_suppress_tokens] = -torch.inf
            tokens.append(int(logits.argmax()))
        text = processor.tokenizer.decode(tokens, skip_special_tokens=True)
        return {"text": text, "language": "en", "prompt": prompt, "tokens": tokens, "top": top}

    return run


def transcriber(model: str, word_timestamps: bool = False) -> Oracle:
    """openai-whisper's long-form algorithm with its command's defaults: beam 5 and fallback."""
    import torch

    network = openai_model(model)

    def run(clip: Clip) -> Result:
        torch.manual_seed(0)
        options = {"beam_size": 5, "best_of": 5, "fp16": False, "language": "en"}
        return dict(network.transcribe(clip.samples(), word_timestamps=word_timestamps, **options))

    return run


def multilingual(model: str) -> Oracle:
    """openai-whisper on one window, beam 5, detecting the language."""
    import whisper

    network = openai_model(model)

    def run(clip: Clip) -> Result:
        mel = whisper.log_mel_spectrogram(whisper.pad_or_trim(clip.samples()))
        result = network.decode(mel, whisper.DecodingOptions(beam_size=5, fp16=False))
        return {"text": result.text, "language": result.language}

    return run


TASKS: dict[str, tuple[list[str], Callable[[str], Oracle]]] = {
    "greedy": (["librispeech"], greedy),
    "longform": (["chapters", "longform"], transcriber),
    "words": (["alignments"], lambda model: transcriber(model, word_timestamps=True)),
    "multilingual": (["multilingual"], multilingual),
}


def results(task: str, model: str) -> list[tuple[Clip, Result]]:
    """The oracle's result for each clip of the task, computing those that are not cached."""
    sets, make = TASKS[task]
    cached = Results(task, model)
    missing = [clip for clip in clips(*sets) if clip.name not in cached.by_clip]
    if missing:
        import torch

        oracle = make(model)
        for done, clip in enumerate(missing):
            print(f"oracle {task}:{model} {done + 1}/{len(missing)}", file=sys.stderr)
            with torch.no_grad():
                cached.add(clip, oracle(clip))
    return [(clip, cached.by_clip[clip.name]) for clip in clips(*sets)]


if __name__ == "__main__":
    jobs = [argument.partition(":") for argument in sys.argv[1:]]
    if not jobs or any(task not in TASKS or not model for task, _, model in jobs):
        raise SystemExit(f"{__doc__}Tasks: {', '.join(TASKS)}")
    for task, _, model in jobs:
        results(task, model)
