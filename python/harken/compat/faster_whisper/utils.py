"""faster_whisper.utils"""

import contextlib
import logging
import os
import re
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator

import harken
from harken import _core

# The conversions that faster-whisper downloads. Harken takes the originals, which the same
# names give everywhere else, so that the cache holds each model once.
_CONVERSION = re.compile(
    r"(?:Systran|guillaumekln|mobiuslabsgmbh)/faster-(distil-)?whisper-(.+)", re.IGNORECASE
)
_environment_lock = threading.Lock()


class UnsupportedOptionWarning(UserWarning):
    """An option of faster-whisper's has no effect in Harken, or a different one."""


def warn(message: str) -> None:
    """Points at the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UnsupportedOptionWarning, stacklevel=level)


def get_logger() -> logging.Logger:
    return logging.getLogger("faster_whisper")


def available_models() -> list[str]:
    """The names that `WhisperModel` takes."""
    named = [name for name, repository, _ in _core.models() if name != repository]
    return [*named, "large", "large-v3-turbo"]


def _name_of(model: str) -> str:
    match = _CONVERSION.fullmatch(model)
    name = (match[1] or "") + match[2] if match else model
    return {"large": "large-v3", "large-v3-turbo": "turbo"}.get(name, name)


def original_of(model: str) -> str:
    """Harken's name for the model, unless only faster-whisper's conversion of it is cached."""
    name = _name_of(model)
    if os.path.exists(model) or name not in available_models():
        return model
    cached = [found for found, _, path in _core.models() if path]
    return name if name in cached else next((c for c in cached if _name_of(c) == name), name)


@contextlib.contextmanager
def hub_settings(
    cache_dir: str | None, local_files_only: bool, revision: str | None, token: str | bool | None
) -> Iterator[None]:
    """The engine takes these from the environment, so it holds them for one load."""
    if revision not in (None, "main"):
        warn(f"revision={revision!r} is ignored: Harken downloads the main branch")
    if token is False:
        warn("use_auth_token=False is ignored: Harken sends the hub a token if there is one")
    wanted = {
        "HF_HUB_CACHE": cache_dir and os.fspath(cache_dir),
        "HF_HUB_OFFLINE": local_files_only and "1",
        "HF_TOKEN": token,
    }
    changes = {name: value for name, value in wanted.items() if value and isinstance(value, str)}
    with _environment_lock:
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name in changes.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)


def download_model(
    size_or_id: str,
    output_dir: str | None = None,
    local_files_only: bool = False,
    cache_dir: str | None = None,
    revision: str | None = None,
    use_auth_token: str | bool | None = None,
) -> str:
    """Downloads a model, and returns a folder that `WhisperModel` takes."""
    with hub_settings(cache_dir, local_files_only, revision, use_auth_token):
        folder = harken.download_model(original_of(size_or_id))
    if output_dir is not None:
        shutil.copytree(folder, output_dir, dirs_exist_ok=True)
    return os.fspath(output_dir or folder)


def format_timestamp(
    seconds: float, always_include_hours: bool = False, decimal_marker: str = "."
) -> str:
    """[hh:]mm:ss.mmm"""
    if seconds < 0:
        raise harken.InvalidArgumentError(f"a time cannot be negative, as {seconds} is")
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    fields = [whole // 3600, whole // 60 % 60, whole % 60]
    shown = fields if fields[0] or always_include_hours else fields[1:]
    return ":".join(f"{field:02}" for field in shown) + f"{decimal_marker}{milliseconds:03}"
