"""Transcribes the recording named on the command line with an installed package."""

import sys
from pathlib import Path

import harken
from harken.compat.faster_whisper import WhisperModel

package = Path(harken.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert harken.kernels.matmul([[1, 2]], [[3], [4]], device="cpu").tolist() == [[11]]
segments, info = WhisperModel("tiny", device="cpu").transcribe(sys.argv[1])
assert info.language == "en" and next(segments).text
print(harken.Model("tiny", device="cpu").transcribe(sys.argv[1], progress=True).text)
