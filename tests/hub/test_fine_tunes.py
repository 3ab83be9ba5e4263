"""What other people's variants of Whisper state in their files, or leave out of them."""

import json
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

from clips import save, tone
from stand_in_hub import StandInHub
from toy_model import FLAGS, GREETING, WEIGHTS, Tensors, greeter, model_files, safetensors

DETECTING = FLAGS[2:]


@pytest.fixture
def clip(tmp_path: Path) -> Path:
    return save(tmp_path / "a.wav", tone(1))


def variant(folder: Path, layers: tuple[int, int] = (1, 1), **generation: object) -> Path:
    """The greeter, with more layers in its encoder and decoder. The added ones do nothing."""
    tensors = greeter()
    files = model_files(tensors)
    config = json.loads(files["config.json"])
    for side, count in zip(("encoder", "decoder"), layers, strict=True):
        config[f"{side}_layers"] = count
        for name in [name for name in tensors if name.startswith(f"{side}.layers.0.")]:
            for layer in range(1, count):
                tensors[name.replace(".0.", f".{layer}.")] = 0 * tensors[name]
    files |= {WEIGHTS: safetensors(tensors), "config.json": json.dumps(config).encode()}
    files["generation_config.json"] = json.dumps(generation).encode()
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def ctranslate2_file(tensors: Tensors) -> bytes:
    """A model of one layer each way, in version 6 of CTranslate2's format."""
    variables: dict[str, NDArray[np.generic]] = {}

    def linear(name: str, *parts: str) -> None:
        for kind in ("weight", "bias"):
            variables[f"{name}/{kind}"] = np.concatenate([tensors[f"{p}.{kind}"] for p in parts])

    def norm(name: str, source: str) -> None:
        variables[f"{name}/layer_norm/gamma"] = tensors[f"{source}.weight"]
        variables[f"{name}/layer_norm/beta"] = tensors[f"{source}.bias"]

    def attention(name: str, source: str, *stacks: str) -> None:
        norm(name, f"{source}_layer_norm")
        for index, stack in enumerate(stacks):
            linear(f"{name}/linear_{index}", *(f"{source}.{p}_proj" for p in stack.split()))

    for side in ("encoder", "decoder"):
        layer, source = f"{side}/layer_0", f"{side}.layers.0"
        variables[f"{side}/num_heads"] = np.array(1, "<i2")
        positions = tensors[f"{side}.embed_positions.weight"]
        variables[f"{side}/position_encodings/encodings"] = positions
        norm(side, f"{side}.layer_norm")
        norm(f"{layer}/ffn", f"{source}.final_layer_norm")
        attention(f"{layer}/self_attention", f"{source}.self_attn", "q k v", "out")
        for index in (0, 1):
            linear(f"{layer}/ffn/linear_{index}", f"{source}.fc{index + 1}")
            linear(f"encoder/conv{index + 1}", f"encoder.conv{index + 1}")
    attention("decoder/layer_0/attention", "decoder.layers.0.encoder_attn", "q", "k v", "out")
    variables["decoder/embeddings/weight"] = tensors["decoder.embed_tokens.weight"]

    def text(value: str) -> bytes:
        return struct.pack("<H", len(value) + 1) + value.encode() + b"\0"

    file = struct.pack("<I", 6) + text("WhisperSpec") + struct.pack("<II", 3, len(variables))
    for name, values in variables.items():
        kind, data = (0, values.astype("<f4")) if values.ndim else (2, values)
        layout = f"<B{data.ndim}IBI"
        file += text(name) + struct.pack(layout, data.ndim, *data.shape, kind, data.nbytes)
        file += data.tobytes()
    alias = text("decoder/projection/weight") + text("decoder/embeddings/weight")
    return file + struct.pack("<I", 1) + alias


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ctranslate2_with_only_a_list_of_lines(harken, clip, tmp_path, line_end: str) -> None:
    tokens = list(json.loads(model_files(greeter())["vocab.json"]))
    tokens[-1] = ""  # As the last text token of Whisper's own is.
    lines = line_end.join([*tokens, "<|endoftext|>", "<|startoftranscript|>"])
    with closing(StandInHub()) as hub:
        hub.files = {
            "config.json": b'{"suppress_ids": [], "lang_ids": []}',
            "vocabulary.txt": lines.encode(),
            "model.bin": ctranslate2_file(greeter()),
        }
        env = {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": ""}
        env |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HOME": str(tmp_path)}
        command = ("-m", "someone/toy-int8", "-d", "cpu", *FLAGS, clip)
        assert harken(*command, env=env).out == GREETING + "\n"

    (cached,) = tmp_path.rglob("vocabulary.txt")
    cached.write_bytes(lines.encode()[:100])
    assert "damaged or truncated" in harken("-m", cached.parent, clip, check=False).err
    harken("models", "remove", "someone/toy-int8", env=env)
    assert not list(tmp_path.rglob("vocabulary.txt"))


def language_of(harken, model: Path, clip: Path, *flags: str) -> str:
    run = harken("-m", model, "-d", "cpu", *DETECTING, "-f", "json", *flags, clip)
    return str(json.loads(run.out)["language"])


@pytest.mark.parametrize(
    ("stated", "used"),
    [
        ("hindi", "hi"),
        ("<|sv|>", "sv"),
        (None, None),
        (["it", "fr"], None),
        ("klingon", None),
        ("yue", None),  # Only large-v3's vocabulary has it.
    ],
)
def test_a_fine_tunes_language_is_not_detected(harken, toy, clip, tmp_path, stated, used) -> None:
    detected = language_of(harken, toy, clip)
    assert detected not in ("hi", "sv", "it", "fr")
    assert language_of(harken, variant(tmp_path / "m", language=stated), clip) == (used or detected)


def test_that_language_is_converted_and_can_be_overridden(harken, clip, tmp_path) -> None:
    model = tmp_path / "m.safetensors"
    harken("convert", "-m", variant(tmp_path / "m", language="hi"), "-o", model)
    assert language_of(harken, model, clip) == "hi"
    assert language_of(harken, model, clip, "-l", "it") == "it"
    assert language_of(harken, model, clip, "-l", "it,fr") in ("it", "fr")


@pytest.mark.parametrize(
    ("name", "layers", "task", "translates"),
    [
        ("bilingual", (32, 2), "transcribe", True),
        ("Distil-Large-v3", (32, 2), None, False),
        ("distil-teacher", (2, 2), None, True),
        ("renamed", (32, 4), None, False),
        ("retrained", (32, 4), "translate", True),
    ],
)
def test_which_short_decoders_translate(harken, clip, tmp_path, name, layers, task, translates):
    folder, converted = variant(tmp_path / name, layers, task=task), tmp_path / "m.safetensors"
    harken("convert", "-m", folder, "-o", converted)
    for model in (folder, converted):
        run = harken("-m", model, "-d", "cpu", *FLAGS, "--task", "translate", clip, check=False)
        assert run.out == (GREETING + "\n" if translates else ""), run.err
        assert ("cannot translate" in run.err) != translates
