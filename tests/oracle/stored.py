"""What transformers computes in fp32, kept in outputs/ so that the ordinary tests need no PyTorch.

Run as a script, it writes them again. That takes tests/requirements-full.txt, HARKEN_TEST_DATA, and
bench/ on PYTHONPATH.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import oracle
import random_checkpoints
from probe import Floats, Window
from scoring import errors
from speech_sets import Clip, clips

OUTPUTS = Path(__file__).with_name("outputs")
WORD_ERRORS = OUTPUTS / "word-errors-tiny.json"
MODELS = [*random_checkpoints.LAYOUTS, "tiny", "base"]
PARTS = ["mel", "encoder", "logits"]
SAMPLES = 4100  # Of each part: more than it has rows, so that every row is sampled.


def speech_window(folder: str = "librispeech", file: str = "1320-122617-0036.flac") -> Window:
    """The default is lossless at 16 kHz, so every FFmpeg decodes it to the same samples."""
    (clip,) = [clip for clip in clips(folder) if clip.path.name == file]
    tokenizer = oracle.openai_module("tokenizer").get_tokenizer(
        True, language="en", task="transcribe"
    )
    start = tokenizer.sot_sequence_including_notimestamps
    return clip.samples(), [*start, *tokenizer.encode(" " + clip.text)]


def noise_window(folder: Path) -> Window:
    random = np.random.RandomState(0)
    time = np.arange(400_003) / 16000
    samples = 0.3 * np.sin(900 * time**2) + 0.1 * np.sin(time) * random.standard_normal(len(time))
    last = json.loads((folder / "config.json").read_text())["vocab_size"] - 1
    return samples.astype(np.float32), [*random.randint(last, size=35).tolist(), 0, last]


def transformers_insides(folder: Path, window: Window) -> dict[str, Floats]:
    """Each part by name, and as PART_size the root mean square of its values."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    model: Any = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    extract = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    mel = extract(window[0], sampling_rate=16000, return_tensors="pt").input_features
    with torch.no_grad():
        result = model(mel, decoder_input_ids=torch.tensor([window[1]]))
    parts = {"mel": mel.mT, "encoder": result.encoder_last_hidden_state, "logits": result.logits}
    insides = {name: values[0].numpy() for name, values in parts.items()}
    # Softmax and layer norm ignore a row's mean, so it does not count towards the values' size.
    return insides | {f"{name}_size": np.sqrt(insides[name].var(axis=1).mean()) for name in PARTS}


def sampled(insides: dict[str, Floats]) -> dict[str, Floats]:
    """Evenly spaced values of each part, from its first to its last."""
    places = {
        name: np.arange(SAMPLES) * (insides[name].size - 1) // (SAMPLES - 1) for name in PARTS
    }
    return insides | {name: insides[name].ravel()[places[name]] for name in PARTS}


def network(model: str) -> dict[str, Floats]:
    with np.load(OUTPUTS / f"network-{model}.npz") as file:
        return dict(file)


def scored_clips() -> list[Clip]:
    return clips("librispeech")[::10]


def transformers_word_errors() -> dict[str, int]:
    """Of greedy `tiny`, by clip. Only the counts are kept, since the text is not ours."""
    import torch

    run = oracle.greedy("tiny")
    with torch.no_grad():
        return {
            clip.name: int(errors(clip, run(clip)["text"])[:, 1].sum()) for clip in scored_clips()
        }


def word_errors() -> dict[str, int]:
    return dict(json.loads(WORD_ERRORS.read_text()))


def main() -> None:
    OUTPUTS.mkdir(exist_ok=True)
    for model in MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            if model in random_checkpoints.LAYOUTS:
                folder = random_checkpoints.save(model, Path(scratch))
                window = noise_window(folder)
            else:
                folder, window = oracle.checkpoint_folder(model), speech_window()
            values: dict[str, Any] = sampled(transformers_insides(folder, window))
        np.savez(OUTPUTS / f"network-{model}.npz", **values)
    WORD_ERRORS.write_text(json.dumps(transformers_word_errors(), indent=2) + "\n")


if __name__ == "__main__":
    main()
