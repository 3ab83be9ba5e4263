"""Runs clang-tidy on a Ninja build's C++, skipping files that passed with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Version 22 skips system headers, which halves its time.
TIDY = "clang-tidy-22" if shutil.which("clang-tidy-22") else "clang-tidy-19"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "absent"


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """Every file that the compiler read for each source, when it was last built."""
    inputs: dict[Path, list[Path]] = {}
    if (build / "build.ninja").exists():
        for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
            paths = [build / line.strip() for line in record.splitlines()[1:]]
            if paths:
                inputs.setdefault(paths[0].resolve(), []).extend(paths)
    return inputs


@dataclass
class Checker:
    build: Path
    stamps: Path
    version: str
    inputs: dict[Path, list[Path]]

    def stamp(self, source: Path, command: str) -> Path | None:
        """Named by content and not by place, so that clones can share it."""
        if source not in self.inputs:
            return None
        settings = [folder / ".clang-tidy" for folder in source.parents]
        read = [*filter(Path.exists, settings), *self.inputs[source]]
        command = command.replace(str(self.build), "BUILD").replace(str(ROOT), "ROOT")
        key = "\n".join([self.version, command, *map(digest, read)])
        return self.stamps / hashlib.sha256(key.encode()).hexdigest()

    def check(self, source: Path, command: str) -> bool:
        stamp = self.stamp(source, command)
        if stamp and stamp.exists():
            return True
        run = subprocess.run(
            [TIDY, "-p", self.build, "--quiet", source], check=False, capture_output=True, text=True
        )
        if run.returncode != 0:
            print(run.stdout or run.stderr, flush=True)
        elif stamp:
            stamp.touch()
        return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("only", type=Path, nargs="*", default=[ROOT], help="files or folders")
    parser.add_argument("--stamps", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    arguments.stamps.mkdir(parents=True, exist_ok=True)
    commands = {
        source: entry["command"]
        for entry in json.loads((build / "compile_commands.json").read_text())
        if (source := Path(entry["file"]).resolve()).suffix == ".cpp"
        and not source.is_relative_to(build)
        and any(source.is_relative_to(only.resolve()) for only in arguments.only)
    }
    version = output_of(TIDY, "--version").splitlines()[0]
    checker = Checker(build, arguments.stamps, version, inputs_by_source(build))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(checker.check, commands, commands.values()))
    print(f"clang-tidy: {passed} of {len(commands)} files passed")
    return 0 if commands and passed == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main())
