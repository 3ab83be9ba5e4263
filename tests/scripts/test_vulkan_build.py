"""Vulkan's base tier on a system that has no glslc, as Ubuntu 22.04 has not."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("programs", [["apt-get"], ["apt-get", "glslc"]])
def test_set_up_installs_glslang_where_apt_gave_no_glslc(programs: list[str]) -> None:
    script = f"""
        set -eu; . scripts/setup.sh; . scripts/setup.d/vulkan.sh
        have() {{ [[ " {" ".join(programs)} " = *" $1 "* ]]; }}
        install_with_apt() {{ echo "$@"; }}
        conda_install() {{ false; }}
        vulkan_prepare"""
    installed = subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split()
    assert installed == ([] if "glslc" in programs else ["glslang-tools"])


@pytest.mark.full
def test_glslang_compiles_the_base_tier(tmp_path: Path) -> None:
    if not shutil.which("glslangValidator"):
        pytest.skip("it needs glslang")
    options = ["-DHARKEN_ENGINE=OFF", "-DHARKEN_CUDA=OFF", "-DHARKEN_GLSLC=OFF", "-GNinja"]
    env = {name: value for name, value in os.environ.items() if name != "VULKAN_SDK"}
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *options], env=env, check=True)
    targets = subprocess.check_output(["ninja", "-t", "targets", "all"], cwd=tmp_path, text=True)
    names = [line.partition(":")[0] for line in targets.splitlines()]
    modules = [name for name in names if name.endswith(".spv") and not name.startswith("/")]
    assert "kernels/vulkan/matmul_tiled.spv" in modules
    log = subprocess.check_output(["ninja", "-v", *modules], cwd=tmp_path, text=True)
    assert log.count("glslangValidator") == len(modules)
