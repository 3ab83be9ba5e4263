"""Whisper speech-to-text on any GPU or CPU.

>>> import harken
>>> model = harken.Model("small")
>>> print(model.transcribe("talk.mp3").text)
"""

from harken import _core, kernels
from harken.archive import FileResult, transcribe_folder
from harken.audio import Audio, load_audio, microphone
from harken.device import Device, devices
from harken.errors import (
    BadInputError,
    BadModelError,
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    MissingFileError,
    NetworkError,
    NoDeviceError,
    OutOfMemoryError,
    TooLargeError,
)
from harken.live import LiveEvent, LiveSession
from harken.model import Model, download_model, languages
from harken.options import LiveOptions, Options
from harken.progress import Progress
from harken.transcript import Segment, Transcript, Turn, Word

__version__: str = _core.version

__all__ = [
    "Audio",
    "BadInputError",
    "BadModelError",
    "CancelledError",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "FileResult",
    "InvalidArgumentError",
    "LiveEvent",
    "LiveOptions",
    "LiveSession",
    "MissingFileError",
    "Model",
    "NetworkError",
    "NoDeviceError",
    "Options",
    "OutOfMemoryError",
    "Progress",
    "Segment",
    "TooLargeError",
    "Transcript",
    "Turn",
    "Word",
    "devices",
    "download_model",
    "kernels",
    "languages",
    "load_audio",
    "microphone",
    "transcribe_folder",
]
