"""The driver: it finds what is left to do, spreads that over the cluster, and stores the rows."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from harken.archive import Inputs
from harken.errors import DeviceError, Error, InvalidArgumentError
from harken.options import Options, Weights, for_engine
from harken.progress import Meter, ProgressChoice
from harken.ray.inputs import find_recordings
from harken.ray.rows import Recording, Row, review
from harken.ray.store import Store
from harken.ray.worker import Transcriber

if TYPE_CHECKING:
    from typing_extensions import Unpack

GPU_TASK_FILES = 256
CPU_TASK_FILES = 16
REVIEW_TASK_FILES = 256  # The driver reads as many itself, sooner than start Ray for them.
LEAST_TASKS = 8  # For each worker, so that they all end at about the same time.
RETRIES = 10  # Of a task whose worker died. Ray's default would retry a fatal file forever.


@dataclass
class Summary:
    """What one run did."""

    done: int = 0
    failed: int = 0
    skipped: int = 0
    """Finished by an earlier run."""
    audio_seconds: float = 0.0


def transcribe(
    inputs: Inputs,
    output: str | os.PathLike[str],
    model: str,
    *,
    format: Literal["parquet", "jsonl"] = "parquet",
    weights: Weights = "auto",
    device: str | None = None,
    threads: int = 0,
    workers: int | None = None,
    address: str | None = None,
    progress: ProgressChoice = None,
    **options: Unpack[Options],
) -> Summary:
    """Gives each recording one row in the folder `output`, skipping those that have one.

    Args:
        inputs: Folders, recordings or manifests. Every node must see them at the same paths.
        output: A folder on this machine.
        model: As for `harken.Model`, like `weights` and `threads`.
        device: Default: each worker's GPU. "cpu" leaves the cluster's GPUs alone.
        workers: Default: one for each GPU, or in a cluster with none, for each node.
        address: For `ray.init`, unless that has been called.
        progress: As for `Model.transcribe`, in files.
        options: See `harken.Options`.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no option {min(unknown)!r}")
    if workers is not None and workers < 1:
        raise InvalidArgumentError(f"there must be at least one worker, not {workers}")
    paths = find_recordings(inputs)
    recipe: dict[str, Any] = {"model": os.fspath(model), "weights": weights, **options}
    settings = {"format": format, **recipe}
    if options.get("known_speakers"):
        # Workers get the samples themselves, and the folder remembers their hashes.
        samples = dict(for_engine(options)["known_speakers"])
        recipe["known_speakers"] = samples
        settings["known_speakers"] = {
            name: hashlib.sha256(sample).hexdigest() for name, sample in samples.items()
        }
    with Store(output, settings) as store:
        left = store.claim(paths, lambda known: _review(known, address))
        summary = Summary(skipped=len(paths) - len(left))
        if not left:
            return summary
        batches = _spread(left, {**recipe, "device": device, "threads": threads}, workers, address)
        with Meter(progress, "Transcribing", "file") as meter:
            for rows in batches:
                store.add(rows)
                summary.failed += sum(row["error"] is not None for row in rows)
                summary.done += sum(row["error"] is None for row in rows)
                summary.audio_seconds += sum(row["duration"] or 0 for row in rows)
                meter.update(summary.done + summary.failed, len(left))
    return summary


def _nodes(address: str | None) -> list[dict[str, float]]:
    """Joins the cluster if need be, and returns each node's resources."""
    import ray

    if not ray.is_initialized():
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(address=address)
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _review(known: list[Recording], address: str | None) -> list[Recording]:
    """Has the cluster's CPUs read the files. Without one, a task would wait forever."""
    size = REVIEW_TASK_FILES
    if len(known) <= size or all(node.get("CPU", 0) < 1 for node in _nodes(address)):
        return review(known)
    import ray

    task = ray.remote(review)
    results = ray.get([task.remote(known[at : at + size]) for at in range(0, len(known), size)])
    return [recording for result in results for recording in result]


def _placement(
    nodes: list[dict[str, float]], wants_gpus: bool, workers: int | None
) -> tuple[int, dict[str, Any]]:
    """How many actors there are, and what each asks Ray for."""
    gpus = int(sum(node.get("GPU", 0) for node in nodes)) if wants_gpus else 0
    if gpus:
        count = workers or gpus
        return count, {"num_gpus": 1 / math.ceil(count / gpus), "num_cpus": 0}
    cpus = [node["CPU"] for node in nodes if node.get("CPU", 0) > 0]
    if not cpus:
        raise InvalidArgumentError("the cluster has no node with a CPU to spare; start a worker")
    count = workers or len(cpus)
    # Ray hangs when actors hold every CPU. A share of more than one must be whole.
    share = max(min(cpus) - 1, 0.9 * min(*cpus, 1)) / math.ceil(count / len(cpus))
    return count, {"num_cpus": share if share < 1 else int(share)}


def _spread(
    paths: list[str], arguments: dict[str, Any], workers: int | None, address: str | None
) -> Iterator[list[Row]]:
    import ray

    count, resources = _placement(_nodes(address), arguments["device"] != "cpu", workers)
    most = GPU_TASK_FILES if "num_gpus" in resources else CPU_TASK_FILES
    size = min(most, math.ceil(len(paths) / (count * LEAST_TASKS)))
    names = pa.array([os.fsencode(path) for path in paths], pa.binary())
    tasks = [pa.table({"path": names[at : at + size]}) for at in range(0, len(paths), size)]

    dataset = ray.data.from_arrow(tasks)
    dataset.context.enable_progress_bars = False
    dataset.context.raise_original_map_exception = True
    # With two tasks at once, one fills the device's batch while the other's last files drain.
    pool = ray.data.ActorPoolStrategy(
        size=min(count, len(tasks)),
        max_tasks_in_flight_per_actor=2,
        max_concurrent_calls_per_actor=2,
        enable_true_multi_threading=True,
    )
    results = dataset.map_batches(
        Transcriber,
        fn_constructor_kwargs=arguments,
        batch_format="pyarrow",
        compute=pool,
        max_task_retries=RETRIES,
        **resources,
    )
    try:
        for table in results.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            yield table.to_pylist()
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, Error) else error from None
    except ray.exceptions.RayActorError as error:
        raise DeviceError(
            "workers keep dying, for reasons that Ray's log gives; what is finished is kept"
        ) from error
