"""An output folder: numbered parts of rows, and `_harken.json`, which says how they were made.

The parts are the only record of what is finished, and each appears whole or not at all. One
process writes them, so a file has at most one row whenever a run is stopped. A part is no
more readable than any of its recordings.
"""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from harken._files import Readers, write_whole
from harken.errors import BadInputError, FileError, InvalidArgumentError
from harken.ray.rows import SCHEMA, Recording, Row, review, spelled

FORMAT_VERSION = 2
FORMATS = ("parquet", "jsonl")

_PART = re.compile(r"part-(\d+)\.(parquet|jsonl)")
_OF_FILE = ["path", "bytes", "identity", "error"]


def _is_of(row: Row, now: Recording) -> bool:
    return now.identity is not None and now.bytes == row["bytes"]


def _is_finished(row: Row, now: Recording) -> bool:
    """A recording that is out of reach stays finished."""
    return row["error"] is None and (now.bytes is None or _is_of(row, now))


def _renewed(row: Row, now: Recording) -> Row:
    """With the identity that version 1 lacked, or the new time of a file that was touched."""
    return {**row, "identity": now.identity or row["identity"]}


class Store:
    """Readers of Parquet pass over names that start with "_" or ".", as all but the parts do."""

    def __init__(self, folder: str | os.PathLike[str], settings: Mapping[str, Any]) -> None:
        """`settings` holds "format", and all else that would change the rows."""
        if settings["format"] not in FORMATS:
            raise InvalidArgumentError(f"the format is parquet or jsonl, not {settings['format']}")
        if "://" in os.fspath(folder):
            raise InvalidArgumentError(f"{folder} is an address; the output must be a folder")
        self._folder = Path(folder)
        self._settings: dict[str, Any] = json.loads(json.dumps(settings))
        self._lock = filelock.FileLock(self._folder / ".lock", timeout=0)
        self._last_number = 0
        self._paths: dict[str, str] = {}  # Those that a row spells otherwise, by that spelling.

    def __enter__(self) -> "Store":
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except filelock.Timeout:
            raise FileError(f"another run is writing to {self._folder}") from None
        except OSError as error:
            raise FileError(f"cannot write to {self._folder}: {error.strerror}") from None
        try:
            self._check_settings()
        except BaseException:
            self._lock.release()
            raise
        self._last_number = max(self._parts(), default=0)
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def claim(
        self, paths: Iterable[str], review: Callable[[list[Recording]], list[Recording]] = review
    ) -> list[str]:
        """Those with no row, an error or other audio now. The old rows of these are removed.

        `review` reads the files that have rows, wherever it likes.
        """
        wanted = {spelled(path): path for path in paths}
        self._paths = {name: path for name, path in wanted.items() if name != path}
        stored = {
            part: [row for row in self._read(part, _OF_FILE) if row["path"] in wanted]
            for part in self._parts().values()
        }
        rows = itertools.chain(*stored.values())
        known = [Recording(wanted[row["path"]], row["bytes"], row["identity"]) for row in rows]
        files = {spelled(now.path): now for now in review(known)}
        for part, its_rows in stored.items():
            finished = [row for row in its_rows if _is_finished(row, files[row["path"]])]
            for row in finished:
                wanted.pop(row["path"], None)
            if [_renewed(row, files[row["path"]]) for row in finished] != its_rows:
                self._revise(part, files)
        return list(wanted.values())

    def add(self, rows: Iterable[Row]) -> None:
        """Writes them as one part."""
        if rows := list(rows):
            self._last_number += 1
            name = f"part-{self._last_number:06}.{self._settings['format']}"
            readers = Readers()
            for row in rows:
                readers &= Readers.of(self._paths.get(row["path"]) or row["path"])
            self._write(self._folder / name, rows, readers)

    def _revise(self, part: Path, files: Mapping[str, Recording]) -> None:
        """Keeps only the finished rows of `files`, and all those of other files.

        A row with text may be all that is left of a recording whose name was used again, so it
        moves to a part in the folder `_replaced`.
        """
        kept, replaced = [], []
        for row in self._read(part):
            now = files.get(row["path"])
            if now is None or _is_finished(row, now):
                kept.append(_renewed(row, now) if now else row)
            elif row["text"] is not None and not _is_of(row, now):
                replaced.append(row)
        if replaced:
            self._write(self._free_replaced(part.suffix), replaced, Readers.of(part))
        self._write(part, kept, Readers())

    def _free_replaced(self, suffix: str) -> Path:
        paths = (self._folder / f"_replaced/part-{n:06}{suffix}" for n in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def _parts(self) -> dict[int, Path]:
        matches = map(_PART.fullmatch, sorted(os.listdir(self._folder)))
        return {int(match[1]): self._folder / match[0] for match in matches if match}

    def _check_settings(self) -> None:
        """Also brings a folder of version 1 up to date, so that all parts have the same columns."""
        path = self._folder / "_harken.json"
        if self._parts() and self._stored_version(path) == FORMAT_VERSION:
            return
        for part in self._parts().values():
            self._write(part, self._read(part), Readers())
        ours = {"format_version": FORMAT_VERSION, **self._settings}
        self._replace(path, json.dumps(ours, indent=2).encode() + b"\n", Readers())

    def _stored_version(self, path: Path) -> int:
        """Raises unless this run may add to the folder."""
        try:
            stored = json.loads(path.read_bytes())
            version = int(stored.pop("format_version"))
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            raise BadInputError(
                f"{self._folder} holds parts, but no readable {path.name}; use another folder"
            ) from None
        if version > FORMAT_VERSION:
            raise BadInputError(f"{self._folder} was written by a newer Harken; upgrade to add")
        for name in sorted(stored.keys() | self._settings.keys()):
            if stored.get(name) != self._settings.get(name):
                raise InvalidArgumentError(
                    f"{self._folder} was made with {name} {stored.get(name)!r}, not "
                    f"{self._settings.get(name)!r}; use the same, or another folder"
                )
        return version

    def _read(self, part: Path, columns: list[str] = SCHEMA.names) -> list[Row]:
        try:
            if part.suffix == ".parquet":
                rows: list[Row] = pq.ParquetFile(part).read(columns).to_pylist()
            else:
                rows = [json.loads(line) for line in part.read_bytes().splitlines() if line.strip()]
            whole = ({"identity": None, **row} for row in rows)  # Version 1 lacks that column.
            return [{name: row[name] for name in columns} for row in whole]
        except (OSError, ValueError, TypeError, KeyError):
            raise BadInputError(f"{part} is damaged; remove it, and its files are redone") from None

    def _write(self, part: Path, rows: list[Row], readers: Readers) -> None:
        if not rows:
            part.unlink()
        elif part.suffix == ".parquet":
            sink = pa.BufferOutputStream()
            pq.write_table(pa.Table.from_pylist(rows, SCHEMA), sink, compression="zstd")
            self._replace(part, sink.getvalue().to_pybytes(), readers)
        else:
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            self._replace(part, "".join(lines).encode(), readers)

    def _replace(self, path: Path, content: bytes, readers: Readers) -> None:
        try:
            path.parent.mkdir(exist_ok=True)
            write_whole(path, content, readers, draft=self._folder / ".draft")
        except OSError as error:
            raise FileError(f"cannot write {path}: {error.strerror}") from None
