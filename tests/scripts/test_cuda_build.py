"""A CUDA back end that does not compile costs only itself. The compilers here are stand-ins."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONDA_COMPILER = f"{platform.machine()}-conda-linux-gnu-g++"

# It fails on any command line that matches the pattern in the file `rejects` beside it.
NVCC = r"""
[ "$1" != --version ] || { echo "Cuda compilation tools, release 12.4, V12.4.131"; exit; }
echo "$*" >>"$0.log"
if echo "$*" | grep -qPf "$(dirname "$0")/rejects"; then echo "nvcc: unsupported" >&2; exit 1; fi
while [ $# -gt 0 ]; do
  case $1 in -o) output=$2 ;; -MF) depfile=$2 ;; *.cu) source=$1 ;; esac
  shift
done
echo image >"$output"
escaped() { echo "$1" | sed 's/ /\\ /g'; }
echo "$(escaped "$output"): $(escaped "$source")" >"${depfile:-/dev/null}"
"""
NOTHING, EVERYTHING, SYSTEM_COMPILER = "^$", ".", "^(?!.*-ccbin .*conda)"

# Harken's own build files, around sources that take no time to compile.
SOURCES = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.22)
project(harken LANGUAGES CXX)
set(HARKEN_ENGINE ON)
include(cmake/common.cmake)
add_subdirectory(base)
add_subdirectory(kernels)
add_executable(program program.cpp)
target_link_libraries(program PRIVATE harken::kernels)
""",
    "program.cpp": 'extern "C" int puts(const char*);\nconst char* best();\n'
    "int main() { puts(best()); }",
    "base/files.cpp": "",
    "kernels/core/drivers.cpp": """
const char* cuda();
const char* best() {
#ifdef HARKEN_WITH_CUDA
  return cuda();
#endif
  return "none";
}
""",
    "kernels/cuda/backend.cpp": """
#include <cuda.h>
extern "C" const char harken_cuda_first[], harken_cuda_second[];
const char* cuda() { return *harken_cuda_first ? harken_cuda_second : "empty"; }
""",
    "kernels/cuda/device/first.cu": "",
    "kernels/cuda/device/second.cu": "",
    "kernels/bench/main/kernel_bench.cpp": "int main() {}",
    "kernels/examples/sine_network.cpp": "int main() {}",
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_program(path, text):
    write(path, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def write_toolkit(folder, rejects):
    write_program(folder / "bin/nvcc", NVCC)
    write(folder / "bin/rejects", rejects)
    write(folder / "include/cuda.h", "")


class Project:
    def __init__(self, folder, generator):
        self.folder, self.generator, self.toolkit = folder, generator, folder / "toolkit"
        shutil.copytree(ROOT / "cmake", folder / "cmake")
        for name, text in SOURCES.items():
            write(folder / name, text)
        for name in [
            "base/CMakeLists.txt",
            "kernels/CMakeLists.txt",
            "kernels/cuda/CMakeLists.txt",
        ]:
            shutil.copy(ROOT / name, folder / name)

    def cmake(self, *arguments, succeeds=True):
        env = {name: value for name, value in os.environ.items() if name != "CONDA_PREFIX"}
        run = subprocess.run(
            ["cmake", *arguments], cwd=self.folder, env=env, capture_output=True, text=True
        )
        assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
        return run.stdout + run.stderr

    def configure(self, rejects, *options):
        write_toolkit(self.toolkit, rejects)
        nvcc = f"-DHARKEN_NVCC={self.toolkit}/bin/nvcc"
        return self.cmake("-B", "build", "-G", self.generator, nvcc, *options)

    def build(self):
        return self.cmake("--build", "build", "--target", "program")

    def back_end(self):
        return subprocess.check_output(self.folder / "build/bin/program", text=True).strip()


@pytest.fixture
def project(tmp_path, request):
    return Project(tmp_path / "my project", getattr(request, "param", "Ninja"))


def test_an_nvcc_that_rejects_the_system_is_left_out_with_its_reasons(project):
    assert "harken: the CUDA back end is left out" in project.configure(SYSTEM_COMPILER)
    assert "unsupported" in (project.folder / "build/kernels/cuda/probe.log").read_text()
    project.build()
    assert project.back_end() == "none"


def test_condas_compiler_mends_it(project):
    write_program(project.folder / "tool/bin" / CONDA_COMPILER, "")
    said = project.configure(SYSTEM_COMPILER, f"-DHARKEN_TOOLS={project.folder}/tool")
    assert "left out" not in said + project.build()
    assert project.back_end() == "image"


@pytest.mark.parametrize("project", ["Ninja", "Unix Makefiles"], indirect=True)
@pytest.mark.parametrize("broken", ["kernel", "host code"])
def test_a_later_failure_is_named_and_tried_again(project, broken):
    project.configure("second.cu" if broken == "kernel" else NOTHING)
    if broken == "host code":
        write(project.toolkit / "include/cuda.h", "#error changed")
    name = "second.fatbin" if broken == "kernel" else "backend.cpp.o"
    assert f"harken: the CUDA back end is left out, because {name}" in project.build()
    assert project.back_end() == "none"

    write_toolkit(project.toolkit, NOTHING)
    assert "left out" not in project.build()
    assert project.back_end() == "image"
    calls = (project.toolkit / "bin/nvcc.log").read_text()
    project.build()
    assert (project.toolkit / "bin/nvcc.log").read_text() == calls


def test_a_build_of_all_the_tests_does_fail(project):
    project.configure("second.cu", "-DHARKEN_TESTS=ON")
    assert "cuda_required" in project.cmake("--build", "build", succeeds=False)
    project.build()
    assert project.back_end() == "none"
    write_toolkit(project.toolkit, NOTHING)
    project.cmake("--build", "build")


MICROMAMBA = f"""
mkdir -p "$4/bin"
case $* in
  *gxx*) touch "$4/bin/{CONDA_COMPILER}" ;;
  *) cp "$HOME"/conda/bin/* "$4/bin" ;;
esac
"""


def set_up(folder: Path, banner: str) -> subprocess.CompletedProcess[str]:
    """Prints the options for CMake, on a machine whose nvidia-smi prints `banner`."""
    write_program(folder / "bin/nvidia-smi", f"echo '| {banner} |'")
    write_program(folder / "bin/micromamba", MICROMAMBA)
    script = (
        "set -eu; . scripts/setup.sh; . scripts/setup.d/cuda.sh; cuda_prepare;"
        'echo "${cmake_options[*]:-}"'
    )
    env = {"PATH": f"{folder}/bin:{os.defpath}", "HARKEN_CACHE": f"{folder}/cache"}
    env |= dict.fromkeys(["HOME", "CUDA_PATH", "HARKEN_BUILD"], str(folder))
    run = subprocess.run(["bash", "-c", script], cwd=ROOT, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run


@pytest.mark.parametrize(
    ("system", "conda", "chosen", "installed"),
    [
        (NOTHING, NOTHING, "bin/nvcc", []),
        (SYSTEM_COMPILER, NOTHING, "bin/nvcc", ["cuda-host"]),
        (EVERYTHING, NOTHING, "cache/tools/cuda/bin/nvcc", ["cuda", "cuda-host"]),
        (EVERYTHING, SYSTEM_COMPILER, "cache/tools/cuda/bin/nvcc", ["cuda", "cuda-host"]),
        (EVERYTHING, EVERYTHING, None, ["cuda", "cuda-host"]),
    ],
)
def test_set_up_takes_the_first_nvcc_that_works(tmp_path, system, conda, chosen, installed):
    write_toolkit(tmp_path, system)
    write_toolkit(tmp_path / "conda", conda)
    run = set_up(tmp_path, "CUDA Version: 12.4")
    assert run.stdout.strip() == (f"-DHARKEN_NVCC={tmp_path}/{chosen}" if chosen else "")
    assert ("no CUDA back end" in run.stderr) == (chosen is None)
    assert sorted(path.name for path in tmp_path.glob("cache/tools/*")) == installed


@pytest.mark.parametrize(
    ("banner", "newest"),
    [
        ("KMD Version: 610.43.02     CUDA UMD Version: 13.3", "13.3"),
        ("Driver Version: 535.216.01   CUDA Version: 12.2", "12.3"),
        ("Driver Version: 525.147.05   CUDA Version: 12.0", "12.3"),
        ("Driver Version: 470.256.02   CUDA Version: 11.4", None),
    ],
)
def test_set_up_reads_each_drivers_version(tmp_path: Path, banner: str, newest: str | None) -> None:
    write_toolkit(tmp_path / "conda", NOTHING)
    write_program(tmp_path / "bin/nvcc", "exit 1")
    run = set_up(tmp_path, banner)
    if newest:
        assert (tmp_path / "cache/tools/cuda/.specs").read_text().endswith(f"<={newest}")
        assert "-DHARKEN_NVCC=" in run.stdout
    else:
        assert "only CUDA 11.4" in run.stderr and run.stdout.strip() == ""


@pytest.mark.parametrize("processor", ["aarch64", "x86_64"])
def test_a_build_for_arm_has_code_for_jetson_orin(project: Project, processor: str) -> None:
    project.configure(NOTHING, "-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={processor}")
    rules = (project.folder / "build/build.ninja").read_text()
    assert ("arch=compute_87,code=sm_87" in rules) == (processor == "aarch64")


@pytest.mark.full
def test_no_kernel_calls_into_the_driver_on_a_geforce_50(harken, tmp_path: Path) -> None:
    """The driver would reserve gigabytes for such a call. This one uses the real compiler."""
    build = harken.path.parents[1]
    nvcc = re.search(r"HARKEN_NVCC:\w+=(.+)", (build / "CMakeCache.txt").read_text())
    if not nvcc or not (nvcc_path := shutil.which(nvcc[1])):
        pytest.skip("it needs a build with CUDA")
    if "sm_120" not in subprocess.check_output([nvcc_path, "--list-gpu-code"], text=True):
        pytest.skip("it needs nvcc 12.8 or later")
    kernels, image = ROOT / "kernels", tmp_path / "image"
    flags = ["-cubin", "-std=c++20", "--expt-relaxed-constexpr", "-arch=compute_90", "-code=sm_120"]
    flags += [f"-I{path}" for path in (kernels, kernels / "include", build / "kernels/generated")]
    users = [path for path in kernels.glob("cuda/device/*.cu") if "ptx_sm90" in path.read_text()]
    general = [path for path in users if not path.stem.endswith("_sm90")]
    assert general
    for source in general:
        subprocess.run([nvcc_path, *flags, source, "-o", image], check=True)
        assert b"__cuda_syscall" not in image.read_bytes(), source
