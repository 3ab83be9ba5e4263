"""Runs each page's shell commands as they are written, in order, in a stand-in for a checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manual import PAGES, ROOT, commands
from oracle import checkpoint_folder

# Commands that this test does not run, and what does or what they need.
ELSEWHERE = {
    r"^scripts/(test|lint)\b|^\.ci/run|^(pytest|ctest) ": "they are the tests",
    r"^scripts/package|^tar -xf build/packages|^harken-\*/": "scripts/full/packages",
    r"HARKEN_ENGINE=OFF|^build-kernels/": "scripts/full/packages",
    r"^scripts/(full/|fuzz|wheel|windows)|\bpip install|\.exe\b": "the scripts in scripts/full",
    r"^sudo apt-get install": "scripts/full/debootstrap",
    r"^ray ": "scripts/full/ray, since Ray must start in a network namespace",
    r"harken live$": "tests/server/test_live.py, with a virtual microphone",
    r"--diarize voices": "tests/speakers, with a stand-in hub",
    r"-m ggml-": "tests/whisper/ggml_test.cpp",
    r"-m openai/whisper-tiny\.en": "tests/hub, with a stand-in hub",
    r"^python3? (bench/|-m harken)": "a measurement, on recordings or peers that are not ours",
    r"-d cuda|=cuda|HARKEN_TEST_LARGE|bench kernels -d vulkan$": "a GPU",
    r"^docker ": "a Docker engine",
    r"^sudo systemctl|/etc/default/harken": "a machine of its own, with systemd",
}


def runnable(page):
    return [line for line in commands(page) if not re.search("|".join(ELSEWHERE), line)]


@pytest.fixture
def checkout(harken, build, talk, tmp_path):
    shutil.copytree(talk, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(build)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/harken").symlink_to(harken.path)
    (tmp_path / "scripts/sample").write_text(f'exec {shlex.quote(str(ROOT))}/scripts/sample "$@"')
    (tmp_path / "scripts/sample").chmod(0o755)
    (tmp_path / "my-fine-tune").symlink_to(checkpoint_folder("tiny"))
    return tmp_path


def until_listening(line):
    """Stops a server once it is up. It gets a free port, in case the usual one is taken."""
    return f"""{line} --port 0 2>log &
        until grep 'Listening on' log; do kill -0 $!; sleep 0.1; done; kill $!; wait $!"""


@pytest.mark.full
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_commands(page, harken, checkout, home):
    lines = [until_listening(line) if "harken serve" in line else line for line in runnable(page)]
    variables = {
        "XDG_CACHE_HOME": Path.home() / ".cache",
        **os.environ,
        "HOME": home,
        "PATH": f"{harken.path.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    script = ["bash", "-exo", "pipefail", "-c", "\n".join(lines)]
    run = subprocess.run(script, cwd=checkout, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    if any(re.search(r"talk\.mp3|sample\.wav", line) for line in lines):
        assert re.search("good morning|short test", run.stdout, re.I), run.stdout


@pytest.mark.parametrize("page", PAGES)
def test_links_and_the_files_that_commands_name_exist(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", text):
        file = (ROOT / page).parent / (target or Path(page).name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
    for path in re.findall(r"(?<!\S)(?:scripts|bench|tests)/[\w./]+", "\n".join(commands(page))):
        assert (ROOT / path).exists(), path
