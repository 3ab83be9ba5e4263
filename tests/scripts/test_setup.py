"""Set-up on a machine with Homebrew and no apt. HARKEN_TEST_BASH names another bash to try."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BASH = os.environ.get("HARKEN_TEST_BASH") or shutil.which("bash")
# No nproc or flock, which macOS lacks.
UTILITIES = (
    "basename cat chmod cmp cp dirname find getconf head mkdir mv readlink rm sed tail touch"
)

BREW = """
[ "$1" = --prefix ] && echo "$HOME/brew" && exit
[ -z "$BREW_FAILS" ] || { echo "Error: $BREW_FAILS"; exit 1; }
echo "$*" >>"$HOME/brew.log"
for formula; do mkdir -p "$HOME/brew/opt/$formula"; done
"""
CMAKE = """
echo "$*" >>"$HOME/cmake.log"
mkdir -p "$HARKEN_BUILD/bin"
touch "$HARKEN_BUILD/CMakeCache.txt"
[ "$1" != --build ] || cp "$HOME/bin/arguments" "$HARKEN_BUILD/bin/harken"
"""
STAND_INS = {
    "brew": BREW,
    "cmake": CMAKE,
    "c++": "",
    "arguments": "printf '[%s]' \"$@\"",
    "ctest": 'echo "ctest $*"',
}


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "my home"
    for name, text in STAND_INS.items():
        write_program(folder / "bin" / name, text)
    for name in UTILITIES.split():
        (folder / "bin" / name).symlink_to(shutil.which(name))
    (folder / "bin/bash").symlink_to(BASH)
    return folder


def run(home, script, *arguments, **variables):
    variables |= {"HOME": home, "PATH": home / "bin", "HARKEN_BUILD": home / "build"}
    command = [ROOT / "scripts" / script, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def test_it_installs_only_what_is_missing_then_builds_once(home):
    (home / "brew/opt/fmt").mkdir(parents=True)
    first = run(home, "harken", "a b.wav", "")
    assert (first.returncode, first.stdout) == (0, "[a b.wav][]"), first.stderr
    assert "knows no" not in first.stderr, "add it to scripts/homebrew.sh"
    (command,) = (home / "brew.log").read_text().splitlines()
    formulae = command.split()
    assert {"highway", "molten-vk", "shaderc", "ffmpeg", "icu4c"} <= set(formulae)
    assert not {"fmt", "cmake"} & set(formulae) and len(formulae) == len(set(formulae))
    calls = (home / "cmake.log").read_text()
    assert f"-DCMAKE_PREFIX_PATH={home}/brew;{home}/brew/opt/icu4c" in calls

    second = run(home, "harken")
    assert (second.returncode, second.stderr) == (0, "")
    assert (home / "cmake.log").read_text() == calls


def test_a_failure_of_homebrew_is_shown_and_nothing_is_built(home):
    result = run(home, "harken", BREW_FAILS="no space left")
    assert result.returncode == 1 and "no space left" in result.stderr
    assert not (home / "cmake.log").exists()


def test_the_test_script_reaches_both_suites(home):
    venv = home / ".cache/harken/venv"
    write_program(venv / "bin/python", 'echo "python $*"')
    write_program(home / "bin/python3", "")
    result = run(home, "test")
    assert result.returncode == 0, result.stderr
    assert "ctest --test-dir" in result.stdout and "pytest -m not full" in result.stdout
    assert "python scripts/sweeps.py" in result.stdout and "pytest took" in result.stderr
    assert "googletest" in (home / "brew.log").read_text()
    assert (venv / "requirements.txt").exists()
