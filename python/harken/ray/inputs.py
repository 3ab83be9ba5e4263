"""Finds the recordings that folders and manifests name."""

import csv
import io
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from harken import _core, _jobs
from harken.archive import Inputs
from harken.errors import BadInputError, MissingFileError

# In order of preference.
PATH_COLUMNS = "path audio_filepath audio_path filepath file_path audio file filename file_name"
LISTS = (".txt", ".lst", ".list")
TABLES = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITERS = "\t,;|"
HEADER_ROWS = 10  # A title and notes may come above the header.


def find_recordings(inputs: Inputs) -> list[str]:
    """The absolute path of each recording, once, in the order given.

    Each input is a folder, a recording or a manifest. What a manifest lists need not exist.
    """
    found: dict[str, None] = {}
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        path = Path(os.path.abspath(given))
        if not path.exists():
            raise MissingFileError(f"{given}: no such file or folder")
        if path.is_dir():
            paths = _walk(path)
        elif path.suffix.lower() in LISTS + TABLES + JSON_LINES:
            paths = _read_manifest(path)
        else:
            paths = [str(path)]
        if not paths:
            raise BadInputError(f"{given}: there are no recordings in it")
        found.update(dict.fromkeys(paths))
    return list(found)


def _walk(folder: Path) -> list[str]:
    """The command's walk. A file that it cannot read is listed too, and will get an error row."""
    found, failures = _jobs.run(_core.find_recordings, folder)
    for path, *_, error in failures:
        if os.path.isdir(path):
            raise BadInputError(error)
        found.append(path)
    return [str(path) for path in sorted(found)]


def _read_manifest(path: Path) -> list[str]:
    try:
        text = _core.decode_text(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
        if path.suffix.lower() in JSON_LINES:
            names = list(_json_lines(text))
        elif path.suffix.lower() in TABLES:
            names = _table(text, path.parent)
        else:
            names = _lines(text)
    except (OSError, ValueError, csv.Error) as error:
        raise BadInputError(f"{path}: {error}") from None
    if address := next((name for name in names if "://" in name), None):
        raise BadInputError(f"{path}: {address} is an address; mount the storage, and give paths")
    paths = [os.path.abspath(os.path.join(path.parent, os.path.expanduser(n))) for n in names]
    if paths and not any(map(os.path.exists, paths)):
        raise BadInputError(
            f"{path}: none of its files exists, such as {paths[0]}; paths are taken from the "
            "manifest's folder"
        )
    return paths


def _lines(text: str) -> list[str]:
    """Windows puts a copied path in quotes."""
    lines = (line.strip() for line in text.split("\n"))
    return [line.strip('"') for line in lines if line and not line.startswith("# ")]


def _path_column(names: Iterable[str]) -> int | None:
    plain = [name.strip().lower().replace(" ", "_") for name in names]
    return next((plain.index(name) for name in PATH_COLUMNS.split() if name in plain), None)


def _json_lines(text: str) -> Iterator[str]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            raise ValueError(f"line {number} is not JSON; write one object on each line") from None
        column = _path_column(record) if isinstance(record, dict) else None
        name = None if column is None else list(record.values())[column]
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f'line {number} has no "path"')
        yield name.strip()


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """Between tabs quotes are text, so that one in a transcript cannot swallow the rows below."""
    if delimiter == "\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE)
    else:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ([cell.strip().strip('"') for cell in row] for row in rows if "".join(row).strip())


def _table(text: str, folder: Path) -> list[str]:
    """The column that the header names as the path; with no header, the first."""
    for delimiter in DELIMITERS:
        first = next(_rows(text, delimiter), [""])[0]
        if first and os.path.isfile(os.path.join(folder, os.path.expanduser(first))):
            return _column(list(_rows(text, delimiter)), 0, text)
    for delimiter in DELIMITERS:
        rows = _rows(text, delimiter)
        for row in itertools.islice(rows, HEADER_ROWS):
            if (column := _path_column(row)) is not None:
                return _column(list(rows), column, text)
    raise ValueError('no column is headed "path", and the first cell is not a file')


def _column(rows: list[list[str]], column: int, text: str) -> list[str]:
    if text.count('"') % 2 and any("\n" in cell for row in rows for cell in row):
        raise ValueError("a quotation mark is never closed, which would hide the rows below it")
    return [row[column] for row in rows if row[column:] and row[column]]
