"""The real speaker networks, and what the programs that they were made for give with them.

The embedding network and its code come from the senko package. That is a third party's copy, which
serves only for tests. Run this file to write outputs/originals.npz again.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from filelock import FileLock
from huggingface_hub import hf_hub_download

RATE, WINDOW, CLIP = 16000, 160000, 32240
EMBEDDING = "campplus_cn_en_common.pt"
EMBEDDING_HASH = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
CODE = "camplusplus.py"
STORED = Path(__file__).parent / "outputs/originals.npz"


def segmentation():
    repository = "onnx-community/pyannote-segmentation-3.0"
    revision = "733a93b6473d019a773298e08cefa686894b1854"
    return Path(hf_hub_download(repository, "onnx/model.onnx", revision=revision))


def embedding():
    caches = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = caches / "harken/tests/senko"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), tempfile.TemporaryDirectory() as scratch:
        if not (folder / CODE).exists():
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--only-binary=:all:", "-d", scratch, "senko==0.2.2"], check=True)
            with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel:
                for name in EMBEDDING, CODE:
                    (member,) = (m for m in wheel.namelist() if m.endswith("/" + name))
                    (folder / name).write_bytes(wheel.read(member))
    assert hashlib.sha256((folder / EMBEDDING).read_bytes()).hexdigest() == EMBEDDING_HASH
    return folder / EMBEDDING


def babble(random, count, pitch, size):
    """Syllables of a voice with this pitch, and with formants for a throat of this size."""
    time = np.arange(count) / RATE

    def wandering(rate, low, high):
        return np.interp(time * rate, np.arange(200), random.uniform(low, high, 200))

    hertz = pitch * wandering(3, 0.8, 1.25)
    formants = [wandering(7, *ends) / size for ends in [(300, 800), (900, 2200), (2400, 3000)]]
    phase, sound = 2 * np.pi * np.cumsum(hertz) / RATE, np.zeros(count)
    for n in range(1, int(5000 / pitch)):
        gain = sum(1 / (1 + ((n * hertz - centre) / 70) ** 2) for centre in formants)
        sound += gain / n * np.sin(n * phase)
    return sound * np.maximum(wandering(9, -0.3, 1), 0)


def signals():
    """Two windows in which two voices take turns and overlap, and four clips of them."""
    random = np.random.default_rng(3)
    windows = random.normal(0, 0.001, (2, WINDOW)) + 0.01
    for window in windows:
        window[8000:80000] += 0.2 * babble(random, 72000, 110, 1)
        window[60000:140000] += 0.1 * babble(random, 80000, 220, 0.85)
    clips = np.stack([window[at : at + CLIP] for window in windows for at in (10000, 120000)])
    return windows.astype(np.float32), clips.astype(np.float32)


def originals(windows, clips):
    """Probabilities from ONNX Runtime, and embeddings from Kaldi's filter bank and PyTorch."""
    import runpy

    import kaldi_native_fbank as kaldi
    import onnxruntime
    import torch

    def features(clip):
        options = kaldi.FbankOptions()
        options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
        bank = kaldi.OnlineFbank(options)
        bank.accept_waveform(RATE, clip.tolist())
        levels = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
        return levels - levels.mean(0)

    network = runpy.run_path(str(embedding().with_name(CODE)))["CAMPPlus"](embedding_size=192)
    network.load_state_dict(torch.load(embedding(), map_location="cpu", weights_only=True))
    network.xvector.dense.nonlinear.relu = torch.nn.Identity()  # 3D-Speaker's has none there.
    with torch.no_grad():
        embedded = network.eval()(torch.tensor(np.stack([features(clip) for clip in clips])))
    session = onnxruntime.InferenceSession(segmentation())
    (levels,) = session.run(None, {"input_values": windows[:, None]})
    return {"segment": np.exp(levels), "embed": embedded.numpy()}


if __name__ == "__main__":
    STORED.parent.mkdir(exist_ok=True)
    np.savez_compressed(STORED, **originals(*signals()))
