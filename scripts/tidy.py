"""Runs clang-tidy on a finished Ninja build's C++, but for files that have passed as they are."""

import argparse
import functools
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

from passed import RECORDS, ROOT, Check, key_of, output_of, run_unless_passed

# Version 22 skips system headers, which halves its time.
TIDY = "clang-tidy-22" if shutil.which("clang-tidy-22") else "clang-tidy-19"
# The flags that change what the code means, less any that holds a path.
FLAG = re.compile(r"-([DUWOfm]|std=)[^/]*")
# Clang cannot read GCC's precompiled header, and without it a missing #include shows.
PRECOMPILED = re.compile(r" -Winvalid-pch -include .*?cmake_pch\.hxx(\\\")?")


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """The repository's files that the compiler read for each source."""

    @functools.cache
    def ours(name: str) -> list[Path]:
        path = (build / name).resolve()
        return [path] if path.is_relative_to(ROOT) and not path.is_relative_to(build) else []

    inputs: dict[Path, list[Path]] = {}
    if (build / "build.ninja").exists():
        for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
            names = [line.strip() for line in record.splitlines()[1:]]
            if names:
                read = inputs.setdefault((build / names[0]).resolve(), [])
                read += [path for name in names for path in ours(name)]
    return inputs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("only", type=Path, nargs="*", default=[ROOT], help="files or folders")
    parser.add_argument("--full", action="store_true", help="those that have passed too")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    flags: dict[Path, set[str]] = {}
    commands = PRECOMPILED.sub("", (build / "compile_commands.json").read_text())
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(commands)
    for entry in json.loads(commands):
        source = Path(entry["file"]).resolve()
        wanted = any(source.is_relative_to(only.resolve()) for only in arguments.only)
        if wanted and source.suffix == ".cpp" and not source.is_relative_to(build):
            words = shlex.split(entry["command"])
            flags.setdefault(source, set()).update(filter(FLAG.fullmatch, words))
    if not flags:
        parser.error("the build has no such C++ files")

    inputs = inputs_by_source(build)

    def check(source: Path) -> Check:
        name = source.relative_to(ROOT)
        read = [ROOT / folder / ".clang-tidy" for folder in name.parents] + inputs.get(source, [])
        key = key_of([TIDY, *sorted(flags[source])], read) if source in inputs else None
        return Check(name.as_posix(), key, [TIDY, "-p", database, "--quiet", source])

    checks = [check(source) for source in flags]
    return not run_unless_passed(RECORDS / "clang-tidy", checks, arguments.full, names_files=True)


if __name__ == "__main__":
    sys.exit(main())
