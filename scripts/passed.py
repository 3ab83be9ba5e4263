"""The committed records of which slow checks passed, and on what content.

A record has a line for each check: its name, and a hash of the repository's files and the flags
that it depends on. Nothing of the machine enters a hash, so a fresh clone skips what has not
changed. A line is written only after a pass, and any check without its line runs.
"""

import functools
import hashlib
import os
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / ".ci" / "passed"
VERSION = "1"


@dataclass(frozen=True)
class Check:
    name: str
    key: str | None  # None when its inputs are unknown, so that it always runs.
    command: Sequence[str | Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "absent"


def key_of(flags: Iterable[str], files: Iterable[Path]) -> str:
    contents = sorted({f"{file.relative_to(ROOT).as_posix()} {digest(file)}" for file in files})
    return hashlib.sha256("\n".join([VERSION, *flags, *contents]).encode()).hexdigest()[:16]


def run_unless_passed(
    record: Path, checks: Sequence[Check], full: bool, names_files: bool = False
) -> bool:
    """Whether all pass. With `names_files`, the lines of files that are gone are dropped."""
    lines = set(record.read_text().splitlines()) if record.exists() else set()
    if names_files:
        lines = {line for line in lines if (ROOT / line.rpartition(" ")[0]).exists()}
    due = [check for check in checks if full or f"{check.name} {check.key}" not in lines]
    run = functools.partial(subprocess.run, check=False, capture_output=True, text=True)
    failures = 0
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        running = {pool.submit(run, check.command): check for check in due}
        for future in as_completed(running):
            check, result = running[future], future.result()
            lines = {line for line in lines if line.rpartition(" ")[0] != check.name}
            if result.returncode != 0:
                failures += 1
                print(result.stdout, result.stderr, f"{check.name} failed", sep="", flush=True)
            elif check.key:
                lines.add(f"{check.name} {check.key}")
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text("".join(f"{line}\n" for line in sorted(lines)))
    finally:
        pool.shutdown(cancel_futures=True)
    unchanged = len(checks) - len(due)
    print(f"{record.name}: {len(due) - failures} passed, {failures} failed, {unchanged} unchanged")
    return failures == 0
