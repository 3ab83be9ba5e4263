"""Folders of recordings into folders of transcripts, as the command does it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from harken import _core, _jobs
from harken.options import Options, Weights, for_engine
from harken.progress import Meter, ProgressChoice
from harken.transcript import SubtitleOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class FileResult:
    """What became of one recording, or of an input that could not be read."""

    path: Path
    status: Literal["done", "skipped", "failed"]
    written: list[Path]
    """The files that this run made of it."""
    doubt: str
    """Its first warning, or that no speech was heard; also when it is skipped. Usually empty."""
    error: str
    """Empty unless it failed."""


def transcribe_folder(
    inputs: Inputs,
    output: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    *,
    formats: str | Iterable[str] = "txt",
    subtitles: SubtitleOptions | None = None,
    overwrite: bool = False,
    device: str = "auto",
    weights: Weights = "auto",
    threads: int = 0,
    batch: int = 0,
    max_memory: int = 0,
    speaker_model: str | os.PathLike[str] | None = None,
    segmentation_model: str | os.PathLike[str] | None = None,
    progress: ProgressChoice = None,
    **options: Unpack[Options],
) -> list[FileResult]:
    """Writes each recording's transcript, as `harken INPUTS -o OUTPUT` does. Repeat it to resume.

    A recording that fails gets a result, and the others go on. The results are in order of path.

    Args:
        inputs: A folder, or several folders and recordings.
        output: The folder that mirrors them. Default: beside each recording.
        model: As for `Model`, like `device`, `weights`, `threads`, `batch`, `max_memory` and the
            two other models. It is loaded only if there is work to do.
        formats: One or several of those of `Transcript.format`.
        subtitles: The options of `Transcript.format`. Subtitles of another shape are made again.
        overwrite: Redoes finished recordings, and replaces files that a person wrote or edited.
        progress: As for `Model.transcribe`, in files.
        options: See `Options`.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    paths = [os.path.expanduser(path) for path in paths]
    folder = None if output is None else os.path.expanduser(output)
    shape = dict(subtitles or {})
    names = [formats] if isinstance(formats, str) else list(formats)
    engine = {
        "model": None if model is None else os.fspath(model),
        "device": device,
        "weights": weights,
        "threads": threads,
        "batch": batch,
        "max_memory": max_memory,
        "speaker_model": os.fspath(speaker_model or ""),
        "segmentation_model": os.fspath(segmentation_model or ""),
    }
    with (
        Meter(progress, "Downloading", "B") as download,
        Meter(progress, "Transcribing", "file") as files,
    ):

        def show(message: _jobs.Message) -> None:
            _jobs.log_warning(message)
            if message.kind == "download":
                download.show_download(message)
            elif message.kind == "progress":
                files.update(message.first, message.second)

        arguments = paths, folder, names, shape, bool(overwrite), engine, for_engine(options)
        results = _jobs.run(_core.run_folder, *arguments, on_message=show)
    return sorted((FileResult(*fields) for fields in results), key=lambda result: result.path)
