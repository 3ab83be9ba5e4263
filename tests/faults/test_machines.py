"""Other people's machines, made of stand-in drivers, and what harken doctor says of them."""

import getpass
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from checks import complaints
from clips import save, tone
from toy_model import FLAGS, GREETING

OLD_NVIDIA_DRIVER = """
int cuDriverGetVersion(int* version) { *version = 11080; return 0; }
int cuInit(unsigned flags) { return 0; }
"""


@pytest.fixture
def bare(tmp_path: Path) -> dict[str, str]:
    """The environment of a machine with no GPU and no driver."""
    (tmp_path / "root").mkdir()
    nothing = str(tmp_path / "root")
    return {
        "HARKEN_SYSTEM_ROOT": nothing,
        "HARKEN_CACHE": str(tmp_path / "cache"),
        "VK_DRIVER_FILES": f"{nothing}/none.json",
        "OCL_ICD_VENDORS": nothing,
        "CUDA_VISIBLE_DEVICES": "",
    }


@pytest.fixture
def old_nvidia(harken, bare: dict[str, str], tmp_path: Path) -> dict[str, str]:
    if "no cuda back end" in harken("bench", "kernels", "-d", "cuda:99", check=False).err:
        pytest.skip("it needs a build with CUDA")
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", str(tmp_path / "libcuda.so.1")]
    subprocess.run(command, input=OLD_NVIDIA_DRIVER.encode(), check=True)
    return {**bare, "LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def integrated(harken, env: dict[str, str], drivers: list[Path]) -> dict[str, str]:
    """Lavapipe behind failing_vulkan.cpp, which calls it an integrated GPU."""
    loader = harken.path.parents[1] / "faults"
    if not (loader / "libvulkan.so.1").exists() or not drivers:
        pytest.skip("it needs a build with Vulkan and the tests, and lavapipe")
    return env | {
        "LD_LIBRARY_PATH": f"{loader}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "VK_DRIVER_FILES": ":".join(map(str, drivers)),
        "GALLIVM_PERF": "nopt",
        "FAULT_INTEGRATED": "1",
    }


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def plug_in(env: dict[str, str], vendor: str, kind: str = "0x030000") -> None:
    folder = Path(env["HARKEN_SYSTEM_ROOT"], "sys/bus/pci/devices", vendor + kind)
    write(folder / "vendor", vendor + "\n")
    write(folder / "class", kind + "\n")


def test_a_driver_that_is_too_old_is_named(harken, toy, old_nvidia, tmp_path) -> None:
    clip = save(tmp_path / "a.wav", tone(1))
    for device in ("auto", "all"):
        run = harken("-m", toy, *FLAGS, "-d", device, clip, env=old_nvidia)
        assert run.out == GREETING + "\n"
        (warning,) = complaints(run)
        assert "cuda:0 was passed over: the NVIDIA driver offers CUDA 11.8" in warning
    assert complaints(harken("-m", toy, *FLAGS, "-d", "cpu", clip, env=old_nvidia)) == []

    advice = harken("doctor", "--no-timings", env=old_nvidia).out.partition("\nAdvice\n")[2]
    assert "offers CUDA 11.8" in advice and "update the driver" in advice


def test_a_machine_with_no_gpu_hears_no_warning(harken, toy, bare, tmp_path) -> None:
    assert complaints(harken("-m", toy, *FLAGS, save(tmp_path / "a.wav", tone(1)), env=bare)) == []


@pytest.mark.full
def test_a_gpu_that_is_slower_than_the_cpu_is_not_the_default(harken, toy, bare, tmp_path) -> None:
    env = integrated(harken, bare, sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")))
    assert json.loads(harken("devices", "--json", env=env).out)[0]["id"] == "vulkan:0"
    run = harken("-m", toy, *FLAGS, save(tmp_path / "a.wav", tone(1)), env=env)
    assert " on cpu" in run.err and complaints(run) == []

    first, second = json.loads(harken("devices", "--json", env=env).out)[:2]
    assert (first["id"], second["id"]) == ("cpu", "vulkan:0")
    assert "so auto takes the CPU" in second["warnings"][0]


@pytest.mark.full
def test_matrix_units_are_used_only_where_they_are_faster(harken, bare) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "harken")
    tools = Path(os.environ.get("HARKEN_CACHE", cache), "tools/vulkan-test")
    env = integrated(harken, bare, sorted(tools.glob("share/vulkan/icd.d/lvp_icd*.json")))
    env["LD_LIBRARY_PATH"] += f":{tools}/lib"  # This lavapipe needs a newer C++ library.
    env["HARKEN_MASK"] = "coopmat2"  # Its shaders take lavapipe long to compile.
    if "coopmat" not in harken("devices", env=env).out:
        pytest.skip("it needs a build with matrix units")
    for slow, tier in [("units", "base"), ("plain", "coopmat")]:
        report = harken("doctor", "--no-timings", env={**env, "FAULT_SLOW": slow}).out
        assert re.search(rf"Tier +{tier}.*\n +Self-check +passed", report), report
        shutil.rmtree(Path(env["HARKEN_CACHE"], "rates"))


def test_the_doctor_times_a_sound_machine(harken, bare) -> None:
    report = harken("doctor", env=bare).out
    assert report.startswith(harken("--version").out)
    assert re.search(r"Default +cpu \(", report)
    for label, unit in [("GEMM", "GFLOP/s"), ("One row", "GB/s"), ("Attention", "GFLOP/s")]:
        rate = re.search(rf"{label} +([\d.]+) {unit}", report)
        assert rate and float(rate[1]) > 0, report
    assert report.endswith("There is nothing to mend.\n")


def test_the_doctor_finds_gpus_that_have_no_driver(harken, bare) -> None:
    plug_in(bare, "0x1002")
    plug_in(bare, "0x10de", "0x030200")
    plug_in(bare, "0x8086", "0x020000")  # A network card.
    Path(bare["HARKEN_SYSTEM_ROOT"], "dev/dri/renderD128").mkdir(parents=True)  # Nobody opens it.
    report, _, advice = harken("doctor", "--no-timings", env=bare).out.partition("\nAdvice\n")
    assert re.search(r"GPUs by +AMD, NVIDIA\n", report)
    assert "mesa-vulkan-drivers" in advice and "nvidia-smi" in advice and "group render" in advice
    assert "Intel" not in advice


def test_the_doctors_report_is_fit_to_publish(harken, bare, toy, tmp_path) -> None:
    root = Path(bare["HARKEN_SYSTEM_ROOT"])
    write(root / "etc/os-release", 'NAME=Some\nPRETTY_NAME="Some Linux 9"\n')
    write(root / "proc/sys/kernel/osrelease", "6.1.2-zelda\n")
    repository = tmp_path / "zelda/hub/models--zelda--diary"
    write(repository / "refs/main", "c" * 40)
    (repository / "snapshots").mkdir()
    (repository / "snapshots" / ("c" * 40)).symlink_to(toy)
    secrets = {
        "HF_HOME": str(tmp_path / "zelda"),
        "HF_HUB_CACHE": str(repository.parent),
        "HF_TOKEN": "hf_zelda",
        "HARKEN_MODEL": "zelda",
        "HARKEN_API_KEY": "zelda",
        "HF_ENDPOINT": "http://zelda:zelda@localhost:1",
        "HTTPS_PROXY": "http://zelda:zelda@localhost:1",
    }
    run = harken("doctor", "--no-timings", env={**bare, **secrets, "HARKEN_MASK": "coopmat"})
    for private in ("zelda", "localhost", str(tmp_path), f"/{getpass.getuser()}"):
        assert private not in run.out + run.err
    assert all(f"{name} is set" in run.out for name in secrets)
    assert "Some Linux 9, Linux 6.1.2\n" in run.out and "HARKEN_MASK=coopmat" in run.out
    assert re.search(r"Models +1 other model\n", run.out)
