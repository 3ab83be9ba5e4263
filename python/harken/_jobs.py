"""Waits for work on the engine's threads in short steps, between which Python handles signals."""

from __future__ import annotations

import atexit
import logging
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from harken import _core

WAIT_SECONDS = 0.05

logger = logging.getLogger("harken")
_threaded: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
_exiting = threading.Event()
_Held = TypeVar("_Held")


def _spell_out(record: logging.LogRecord) -> bool:
    """A file's name may hold codes that a terminal would obey."""
    message = record.getMessage().encode(errors="backslashreplace")
    record.msg, record.args = _core.visible(message), ()
    return True


logger.addFilter(_spell_out)


def track(held: _Held) -> _Held:
    """Notes an object of the engine's that owns threads."""
    _threaded[id(held)] = held
    return held


def _tracked() -> list[object]:
    return [held for reference in _threaded.valuerefs() if (held := reference()) is not None]


def _abandon_all() -> None:
    """A forked child has none of its parent's threads, and would wait for their end forever."""
    for held in _tracked():
        _core.never_destroy(held)
    _threaded.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_all)


@atexit.register
def _stop_all() -> None:
    """No job may still run when the process destroys its libraries."""
    _exiting.set()
    jobs = [held for held in _tracked() if isinstance(held, _core.Call)]
    for job in jobs:
        job.cancel()
    for job in jobs:
        job.join()


class Message(NamedTuple):
    sender: int
    kind: str
    text: str
    first: float
    second: float | None


class Jobs:
    """A group of jobs that ring one bell. Leaving its `with` block cancels those that are left."""

    def __init__(self) -> None:
        self._bell = _core.Bell()
        self._running: dict[int, _core.Call] = {}

    def __enter__(self) -> Jobs:
        return self

    def __exit__(self, *exception: object) -> None:
        for job in self._running.values():
            job.cancel()
        while self._running:
            self._running.popitem()[1].join()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, sender: int, begin: Callable[..., None], *arguments: object) -> None:
        job = track(_core.Call(self._bell))
        begin(job, *arguments)
        self._running[sender] = job

    def collect(self) -> list[Message]:
        self._bell.wait(WAIT_SECONDS)
        if _exiting.is_set() and threading.current_thread().daemon:
            raise SystemExit  # Which ends a thread without a word.
        return [
            Message(sender, *event) for sender, job in self._running.items() for event in job.take()
        ]

    def finish(self, sender: int) -> Any:
        """The result of a job that has posted "done"."""
        return self._running.pop(sender).result()


def log_warning(message: Message) -> None:
    if message.kind == "warning":
        logger.warning("%s", message.text)


def run(
    begin: Callable[..., None],
    *arguments: object,
    on_message: Callable[[Message], None] = log_warning,
) -> Any:
    """Runs one job to its end."""
    with Jobs() as jobs:
        jobs.start(0, begin, *arguments)
        while True:
            for message in jobs.collect():
                if message.kind == "done":
                    return jobs.finish(0)
                on_message(message)
