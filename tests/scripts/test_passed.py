"""clang-tidy and the sweeps run again exactly when what they depend on changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# It stands in for clang-tidy and for a sweep: it logs its last argument, and fails if told to.
CHECKER = """#!/bin/sh
for last; do :; done
echo "${last##*/}$HARKEN_TEST_VARIANT" >>"$LOG"
[ "${last##*/}" != "$FAIL" ]
"""
SOURCES = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.22)
project(toy LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_library(kernel_tests OBJECT a.cpp b.cpp)
target_compile_definitions(kernel_tests PRIVATE HERE="${CMAKE_SOURCE_DIR}" ${EXTRA})
enable_testing()
foreach(name one two)
  add_test(NAME kernels_${name} COMMAND clang-tidy-22 ${name})
  set_tests_properties(kernels_${name} PROPERTIES LABELS sweep ENVIRONMENT HARKEN_MASK=${EXTRA})
endforeach()
""",
    "a.cpp": '#include "a.h"\n',
    **dict.fromkeys(["a.h", "b.cpp", ".clang-tidy", "kernels/core/shared.h"], ""),
    **dict.fromkeys(["kernels/one/tests.cmake", "kernels/two/tests.cmake"], ""),
}


def make_clone(folder):
    for name, text in {**SOURCES, "bin/clang-tidy-22": CHECKER}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/clang-tidy-22").chmod(0o755)
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    return folder


def checked(clone, script, *arguments, extra="", **variables):
    """Builds, runs the script, and gives the names of what it checked."""
    log = clone / "log"
    log.write_text("")
    env = {**os.environ, "PATH": f"{clone}/bin:{os.environ['PATH']}", "LOG": log, **variables}
    for cmake in [["-B", "build", "-G", "Ninja", f"-DEXTRA={extra}"], ["--build", "build"]]:
        subprocess.run(["cmake", *cmake], cwd=clone, check=True)
    run = subprocess.run(
        [sys.executable, f"scripts/{script}", "build", *arguments], cwd=clone, env=env
    )
    assert run.returncode == ("FAIL" in variables)
    return sorted(log.read_text().split())


@pytest.mark.parametrize(
    ("script", "both", "first_only", "shared"),
    [
        ("tidy.py", ["a.cpp", "b.cpp"], "a.h", ".clang-tidy"),
        ("sweeps.py", ["one", "two"], "kernels/one/new.comp", "kernels/core/shared.h"),
    ],
)
def test_only_what_has_not_passed_runs(tmp_path, script, both, first_only, shared):
    first = make_clone(tmp_path / "first")
    assert checked(first, script) == both
    clone = make_clone(tmp_path / "another place")
    shutil.copytree(first / ".ci", clone / ".ci")
    assert checked(clone, script) == []

    (clone / first_only).write_text("// Changed.\n")
    assert checked(clone, script, FAIL=both[0]) == both[:1]
    assert checked(clone, script) == both[:1]
    (clone / shared).write_text("// Changed.\n")
    assert checked(clone, script) == both

    assert checked(clone, script, "--full", FAIL=both[1]) == both
    assert checked(clone, script) == both[1:]
    assert checked(clone, script, extra="FLAG") == both


def test_the_callers_settings_do_not_narrow_a_sweep(tmp_path):
    clone = make_clone(tmp_path)
    assert checked(clone, "sweeps.py", HARKEN_TEST_VARIANT="default") == ["one", "two"]
