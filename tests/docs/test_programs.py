"""Compiles each C and C++ example in the manual against the installed package, and runs it."""

import re
import subprocess

import pytest

from manual import PAGES, blocks

pytestmark = pytest.mark.full

KERNELS = "#include <harken/kernels/ops.h>\n#include <iostream>\nusing namespace harken::kernels;\n"
# This microphone says talk.mp3, then falls silent. tests/server/test_live.py uses the real class.
LIVE = """
#include <harken/live.h>
#include <harken/microphone.h>
#include <fstream>
#include <iostream>
#include <thread>
struct harken::Microphone::State {};
harken::Microphone::Microphone(const std::string&) {}
harken::Microphone::~Microphone() = default;
std::vector<float> harken::Microphone::read() {
  static std::ifstream voice("talk.f32", std::ios::binary);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::vector<float> samples(1600);
  voice.read(reinterpret_cast<char*>(samples.data()), 6400);
  return samples;
}
"""
# For each fragment, by a phrase in it: what precedes main, it, and follows it; and what is printed.
SETTINGS = {
    "ops.matmul(a, b.transposed()": (
        KERNELS,
        "std::vector<float> a_values(8 * 100 * 64, 1), b_values(50 * 64, 0.5);",
        'std::cout << c.size() << " of " << c.back() << std::endl;',
        "40000 of 32",
    ),
    "Program program(": (
        KERNELS,
        """Device device("cpu");
        Ops ops(device);
        const std::vector<float> ones(64 * 64, 1), zeros(64), tens(64, 10);
        std::vector<float> output(64);
        Tensor x = device.allocate(DType::f32, {1, 64}), y = device.allocate(DType::f32, {1, 64});
        Tensor up_bias = ops.upload(tens, {64});
        Norm norm{ops.upload(tens, {64}), ops.upload(zeros, {64})};
        HostMatrix matrix{.rows = 64, .columns = 64, .data = std::as_bytes(std::span(ones))};
        PackedMatrix up = device.pack(matrix, WeightFormat::f32), down = up;
        auto input_bytes = std::as_bytes(std::span(ones).first(64));
        auto output_bytes = std::as_writable_bytes(std::span(output));""",
        "std::cout << output[0] << std::endl;",
        "641",
    ),
    "HostMatrix mine": (
        KERNELS,
        """Device device("cpu");
        const std::vector<std::byte> nibbles(4096 * 512, std::byte{0x33});
        const std::vector<float> scales(4096 * 16, 2), offsets(4096 * 16, -1), ones(1024, 1);""",
        """Ops ops(device);
        std::cout << ops.download(ops.linear(ops.upload(ones, {1, 1024}), weights))[0] << '\\n';""",
        "5120",
    ),
    "harken::LiveStream stream": (LIVE, "", "", "good"),
}
EXAMPLES = {
    f"{page[:-3].replace('/', '_')}_{index}.{language}": code
    for page in PAGES
    for language in ["c", "cpp"]
    for index, code in enumerate(blocks(page, language))
}


def completed(code):
    """A whole program, and what it prints."""
    if "int main(" in code:
        return code, "good morning"
    found = [setting for phrase, setting in SETTINGS.items() if phrase in code]
    assert len(found) == 1, f"SETTINGS needs an entry for:\n{code}"
    head, before, after, printed = found[0]
    includes = "".join(re.findall(r"^#include.*\n", code, re.M))
    body = re.sub(r"^#include.*\n", "", code, flags=re.M)
    return f"{includes}{head}int main() {{\n{before}\n{body}{after}\n}}\n", printed


@pytest.fixture(scope="module")
def project(home, talk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(manual)", "find_package(harken)"]
    for name, code in EXAMPLES.items():
        (folder / name).write_text(completed(code)[0])
        lines.append(f"add_executable({name}.run {name})")
        lines.append(f"target_link_libraries({name}.run harken::harken)")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    configure = ["cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={home}/.local", "."]
    subprocess.run(configure, cwd=folder, check=True)
    samples = ["ffmpeg", "-v", "error", "-i", "talk.mp3", "-ar", "16000", "-f", "f32le", "talk.f32"]
    subprocess.run(samples, cwd=talk, check=True)
    return folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, project, talk):
    subprocess.run(["cmake", "--build", project, "--target", f"{name}.run"], check=True)
    expected = completed(EXAMPLES[name])[1]
    command = ["timeout", "600", project / f"{name}.run"]
    with subprocess.Popen(command, cwd=talk, stdout=subprocess.PIPE, text=True) as program:
        if ";;)" in EXAMPLES[name]:  # It never ends.
            printed = program.stdout.read(len(expected) + 1)
            program.terminate()
        else:
            printed = program.stdout.read()
            assert program.wait() == 0
    assert expected in printed.lower()
