"""Files that appear whole, and are no more readable than what they were made from."""

from __future__ import annotations

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Readers:
    """Who may read a file. On Windows a file takes its folder's permissions instead."""

    everyone: bool = True
    group: int | None = None
    """Where not everyone may: the group that may, besides the owner."""

    @staticmethod
    def of(path: str | os.PathLike[str]) -> Readers:
        """Everyone, for what is absent or is no regular file."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return Readers()
        if not stat.S_ISREG(status.st_mode):
            return Readers()
        if not status.st_mode & stat.S_IRGRP:
            return Readers(False)
        return Readers() if status.st_mode & stat.S_IROTH else Readers(False, status.st_gid)

    def __and__(self, other: Readers) -> Readers:
        if self.everyone:
            return other
        return self if other.everyone or other == self else Readers(False)

    def create(self, path: str, flags: int) -> int:
        """An `opener` for `open`."""
        mode = 0o666 if self.everyone else 0o600 if self.group is None else 0o660
        descriptor = os.open(path, flags, mode)
        if self.group is not None and os.fstat(descriptor).st_gid != self.group:
            try:
                os.fchown(descriptor, -1, self.group)
            except OSError:
                with contextlib.suppress(OSError):  # Some file systems have no modes.
                    os.fchmod(descriptor, 0o600)
        return descriptor


def write_whole(path: Path, content: bytes, readers: Readers, draft: Path | None = None) -> None:
    """If it fails, what was at `path` is still there."""
    draft = draft or path.with_name(f".harken-{os.urandom(8).hex()}.tmp")
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=(readers & Readers.of(path)).create) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
