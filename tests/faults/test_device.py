"""A GPU that is lost or full, behind the real Vulkan back end, and scores that are not numbers."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from checks import complaints, names_in
from clips import save, tone, wav
from serving import form, reply, serve, wait_until
from toy_model import FLAGS, GREETING, START_TOKENS, greeter, save_model

DEVICE_LOST, OUT_OF_DEVICE_MEMORY = -4, -2
FAULTS = [
    (DEVICE_LOST, "GPU was lost"),
    pytest.param(OUT_OF_DEVICE_MEMORY, "ran out of memory", marks=pytest.mark.full),
]


@pytest.fixture(scope="module")
def gpu(harken, tmp_path_factory):
    """The environment in which `-d vulkan` is lavapipe behind failing_vulkan.cpp."""
    loader = harken.path.parents[1] / "faults"
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not (loader / "libvulkan.so.1").exists() or not drivers:
        pytest.skip("it needs a build with Vulkan and the tests, and lavapipe")
    return {
        "LD_LIBRARY_PATH": str(loader),
        "VK_DRIVER_FILES": ":".join(map(str, drivers)),
        "GALLIVM_PERF": "nopt",
        "HARKEN_CACHE": str(tmp_path_factory.mktemp("cache")),
    }


def failing(gpu, result, trigger):
    return {**gpu, "FAULT_RESULT": str(result), "FAULT_WHILE": str(trigger)}


@pytest.mark.parametrize(("result", "cause"), FAULTS)
def test_a_folder_stops_at_a_failed_device_and_goes_on_later(
    harken, toy, gpu, tmp_path, result, cause
):
    for number in range(30):
        save(tmp_path / f"in/{number:02}.wav", tone(1))
    out = tmp_path / "out"
    command = ("-m", toy, *FLAGS, "--batch", 1, tmp_path / "in", "-o", out)
    run = harken(*command, "-d", "vulkan", env=failing(gpu, result, out / "00.txt"), check=False)
    *causes, remedy = complaints(run)
    assert run.code == 1 and "run the same command again" in remedy
    assert 1 <= len(causes) <= 2 and all(cause in line for line in causes)
    kept = len(list(out.glob("*.txt")))
    assert 1 <= kept < 30

    assert f"skipped {kept} " in harken(*command, "-d", "cpu").err
    assert [(out / name).read_text() for name in names_in(out)] == [GREETING + "\n"] * 30


def test_two_processes_fill_one_empty_cache(harken, toy, gpu, tmp_path):
    clip = save(tmp_path / "a.wav", tone(1))
    env = {**gpu, "HARKEN_CACHE": str(tmp_path / "cache")}

    def transcribe(_):
        run = harken("-m", toy, *FLAGS, "--batch", 1, "-d", "vulkan", clip, env=env)
        return run.out, complaints(run)

    with ThreadPoolExecutor(2) as pool:  # The third reads what the first two left.
        assert list(pool.map(transcribe, range(3))) == [(GREETING + "\n", [])] * 3
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert files and not any(path.suffix for path in files)


def test_a_long_recording_keeps_its_text_when_the_device_is_lost(harken, toy, gpu, tmp_path):
    command = ("-m", toy, *FLAGS, "--batch", 1, save(tmp_path / "a.wav", tone(600)), "-o")
    harken(*command, tmp_path / "whole", "-d", "cpu")
    out = tmp_path / "out"
    env = failing(gpu, DEVICE_LOST, out / "a.txt.harken-part")
    assert harken(*command, out, "-d", "vulkan", env=env, check=False).code == 1
    assert not (out / "a.txt").exists() and GREETING in (out / "a.txt.harken-part").read_text()

    assert "Resuming" in harken(*command, out, "-d", "cpu").err
    assert (out / "a.txt").read_text() == (tmp_path / "whole/a.txt").read_text()


def test_a_device_with_less_memory_than_it_claims_gets_a_smaller_batch(harken, toy, gpu, tmp_path):
    command = (
        "-m",
        toy,
        *FLAGS,
        "-d",
        "vulkan",
        "--batch",
        1024,
        save(tmp_path / "a.wav", tone(1)),
    )
    run = harken(*command, env={**gpu, "FAULT_MEGABYTES": 200})
    assert run.out == GREETING + "\n"
    assert int(re.search(r"holds a batch of (\d+), not 1024", run.err)[1]) <= 512

    run = harken(*command, env={**gpu, "FAULT_MEGABYTES": 1}, check=False)
    assert (run.code, run.out) == (1, "")
    assert "ran out of memory" in run.err and "smaller model" in run.err


def test_a_server_is_unhealthy_until_its_device_is_back(harken, toy, gpu, tmp_path):
    lost = tmp_path / "lost"
    request = form(wav(tone(1)), language="en", vad_filter="false", beam_size=1, temperature=1)
    flags = ("-m", toy, "-d", "vulkan", "--batch", 1)
    with serve(harken, tmp_path, *flags, env=failing(gpu, DEVICE_LOST, lost)) as server:
        assert server.request("/health").status == 200
        lost.touch()
        for _ in range(2):
            status, answer = reply(server.connect(request))
            assert status == 503 and "GPU was lost" in answer["error"]["message"]
            assert server.request("/health").status == 503
        lost.unlink()
        wait_until(lambda: server.request("/health").status == 200)
        assert reply(server.connect(request))[0] == 200
        assert "has stopped: the GPU was lost" in server.log


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("search", [(), ("--beam-size", 5), ("--temperature", 0.5)])
def test_scores_that_are_not_numbers_never_become_text(harken, tmp_path, value, search):
    tensors = greeter()
    tensors["decoder.embed_positions.weight"][START_TOKENS + 2] = value
    model = save_model(tmp_path / "model", tensors)
    clip = save(tmp_path / "a.wav", tone(1))
    run = harken("-m", model, "-d", "cpu", "--weights", "f32", *FLAGS, *search, clip, check=False)
    assert (run.code, run.out) == (1, "")
    assert "not numbers" in run.err and "another device" in run.err


@pytest.mark.parametrize("weights", ["f16", "int8", "int4"])
def test_a_damaged_matrix_is_not_quantised_into_nonsense(harken, tmp_path, weights):
    tensors = greeter()
    tensors["decoder.layers.0.fc2.weight"][32:40, 0] = np.nan
    model = save_model(tmp_path / "model", tensors)
    clip = save(tmp_path / "a.wav", tone(1))
    run = harken("-m", model, "-d", "cpu", "--weights", weights, *FLAGS, clip, check=False)
    assert (run.code, run.out) == (1, "")
    assert "damaged" in run.err


@pytest.mark.full
def test_live_captions_close_their_files_when_the_device_is_lost(harken, toy, gpu, tmp_path):
    lost = tmp_path / "talk.vtt"  # It is made once the model is loaded.
    command = ("live", "-m", toy, "-d", "vulkan", "-l", "en", "--vad-threshold", 0, "--file", lost)
    env = failing(gpu, DEVICE_LOST, lost)
    run = harken(*command, "-", stdin=wav(tone(3))[44:], env=env, check=False)
    assert run.code == 1 and "GPU was lost" in run.err
    assert lost.read_text().startswith("WEBVTT")
