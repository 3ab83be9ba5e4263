"""Runs network_probe, the test program that shows the network's insides."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Window = tuple[Floats, Sequence[int]]  # Samples, and the tokens to force.


@dataclass(frozen=True)
class Probe:
    program: Path
    model: str
    device: str
    weights: str

    def top_tokens(self, windows: Sequence[Window]) -> list[list[int]]:
        """For each window, the likeliest token after each forced one."""
        with tempfile.TemporaryDirectory() as folder:
            outputs = self._run("top", windows, Path(folder))
            return [np.fromfile(f"{out}.top", np.int32).tolist() for out in outputs]

    def insides(self, window: Window) -> dict[str, Floats]:
        """The mel, encoder output and logits by name, each with a row for a frame or a token."""
        rows = {"mel": 3000, "encoder": 1500, "logits": len(window[1])}
        with tempfile.TemporaryDirectory() as folder:
            (out,) = self._run("all", [window], Path(folder))
            return {
                part: np.fromfile(f"{out}.{part}", np.float32).reshape(count, -1)
                for part, count in rows.items()
            }

    def _run(self, mode: str, windows: Sequence[Window], folder: Path) -> list[Path]:
        command = [str(self.program), self.model, self.device, self.weights, mode]
        outputs = [folder / str(index) for index in range(len(windows))]
        for (samples, tokens), out in zip(windows, outputs, strict=True):
            samples.tofile(f"{out}.samples")
            np.array(tokens, np.int32).tofile(f"{out}.tokens")
            command += [f"{out}.samples", f"{out}.tokens", str(out)]
        subprocess.run(command, check=True)
        return outputs
