"""faster-whisper 1.2's interface. An option that Harken cannot honour gives a warning.

>>> from harken.compat.faster_whisper import WhisperModel
>>> segments, info = WhisperModel("small").transcribe("talk.mp3")
"""

from harken.compat.faster_whisper.audio import decode_audio
from harken.compat.faster_whisper.transcribe import BatchedInferencePipeline, WhisperModel
from harken.compat.faster_whisper.utils import (
    UnsupportedOptionWarning,
    available_models,
    download_model,
    format_timestamp,
)

__version__ = "1.2.1"
"""That of the interface, since programs test it."""

__all__ = [
    "BatchedInferencePipeline",
    "UnsupportedOptionWarning",
    "WhisperModel",
    "available_models",
    "decode_audio",
    "download_model",
    "format_timestamp",
]
