"""What runs on each device."""

import logging
import os
from typing import Any

import pyarrow as pa

import harken
from harken.options import Weights
from harken.ray.rows import SCHEMA, identify, make_row


def _own_gpu() -> str | None:
    """Ray hides the other GPUs from CUDA only, so for Vulkan its index picks this actor's."""
    import ray

    if not (granted := ray.get_gpu_ids()):
        return None
    usable = [device.id for device in harken.devices() if not device.problem]
    return "cuda:0" if "cuda:0" in usable else f"vulkan:{granted[0]}"


class Transcriber:
    """An actor for `Dataset.map_batches`: a batch with a "path" column gives a table of rows."""

    def __init__(
        self,
        model: str,
        *,
        device: str | None = None,
        weights: Weights = "auto",
        threads: int = 0,
        **options: Any,
    ) -> None:
        """`device` is by default the GPU that Ray gave the actor, else the fastest of its node."""
        self._options = options
        self._model: harken.Model | harken.Error
        try:
            self._model = harken.Model(
                model,
                device or _own_gpu() or "auto",
                weights=weights,
                threads=threads,
                beam_size=options.get("beam_size", 5),
                progress=False,
            )
        except harken.Error as error:
            self._model = error  # From a call it reaches the driver with its type.

    def __call__(self, batch: Any) -> pa.Table:
        if isinstance(self._model, harken.Error):
            raise self._model
        column = batch["path"]
        names = column.to_pylist() if isinstance(column, pa.ChunkedArray) else column
        paths = [os.fsdecode(name) for name in names]
        recordings = [identify(path) for path in paths]
        outcomes = self._model.transcribe_many(
            paths, errors="return", progress=False, **self._options
        )
        rows = []
        for recording, outcome in zip(recordings, outcomes, strict=True):
            if isinstance(outcome, harken.DeviceError):
                # No fault of the file's. Ray gives the batch to a new process, or another device.
                logging.getLogger("harken").error("%s", outcome)
                os._exit(1)
            rows.append(make_row(recording, outcome))
        return pa.Table.from_pylist(rows, SCHEMA)
