"""Flags, exit codes, the standard streams and the smaller commands."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest

from checks import TINY, assert_says, transcribe
from clips import SENTENCE, save, speak, zeros


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return save(tmp_path_factory.mktemp("usage") / "s.wav", speak(SENTENCE))


def test_one_input_prints_its_words_and_names_the_model_and_device(harken, clip):
    result = harken(*TINY, clip, "--profile")
    assert_says(result.out)
    assert "tiny" in result.err.splitlines()[0] and "cpu" in result.err.splitlines()[0]
    assert "GB/s" in result.err and "TFLOP/s" in result.err and "\r" not in result.err


def test_openai_whispers_spellings(harken, clip, tmp_path):
    flags = "--model tiny --device cpu --output_format json --language English --fp16 False"
    flags += " --beam_size None --verbose False --condition_on_previous_text False"
    for value in ("True", "False"):
        extra = ("--initial_prompt", "", "--word_timestamps", value, "--output_dir", tmp_path)
        assert harken("transcribe", *flags.split(), *extra, clip).err == ""
        segment = json.loads((tmp_path / "s.json").read_text())["segments"][0]
        assert ("words" in segment) == (value == "True")
    assert set(segment) == {
        *("id", "seek", "start", "end", "text", "tokens", "temperature"),
        *("avg_logprob", "compression_ratio", "no_speech_prob"),
    }


def test_a_hotword_file_is_the_same_as_typed_hotwords(harken, tmp_path):
    clip = save(tmp_path / "s.wav", zeros(1))
    (tmp_path / "names").write_bytes("\ufeffZoë \r\n\r\n Harken\r\n".encode())
    harken(*TINY, clip, "-o", tmp_path, "--hotwords", "Zoë, Harken")
    from_file = harken(*TINY, clip, "-o", tmp_path, "--hotwords-file", tmp_path / "names")
    assert "already done" in from_file.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a recording"),
        ("x.wav --colour", "unknown option --colour"),
        ("x.wav --model", "needs a value"),
        ("x.wav -f doc", "srt, vtt"),
        ("x.wav -l Klingon", "Klingon"),
        ("x.wav --beam-size 0", "from 1 to"),
        ("x.wav --temperature nan", "not a number"),
        ("x.wav --vad-threshold 0,5", "with a point"),
        ("x.wav --start 1:75", "not a time"),
        ("x.wav --start 1:00 --end 30", "after --start"),
        ("x.wav --max-memory lots", "not a size"),
        ("x.wav --weights int3", "int8"),
        ("x.wav --prompt-file /dev/zero", "limit"),
        ("models fetch", "pull"),
        ("convert -m tiny", "-o FILE"),
        ("devices cpu", "unexpected"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(harken, arguments, cause):
    result = harken(*arguments.split(), check=False)
    assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert cause in result.err


@pytest.mark.parametrize(
    "flags", [("-d", "cpu", "-m", "enormous"), ("-m", "tiny", "-d", "cuda:63"), ("-d", "abacus")]
)
def test_an_unknown_model_or_absent_device_gets_one_line_and_status_1(harken, clip, flags):
    result = harken(*flags, clip, check=False)
    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1)
    assert flags[-1].partition(":")[0] in result.err


@pytest.mark.parametrize("command", ["transcribe", "format"])
@pytest.mark.parametrize(
    ("flag", "ours"),
    [
        *((f"-o{name}", f"-f {name}") for name in ("txt", "srt", "vtt", "csv", "lrc", "json")),
        ("-oj", "-f json"),
        ("-ojf", "--word-timestamps"),
        ("-owts", "--highlight-words"),
        ("-of talk", "-o DIR"),
        ("-ot 500", "--start"),
        ("-on 1", "leave it out"),
        ("-oout", "-o, a space"),
        ("-oSRT", "-f srt"),
        ("-osrt=true", "-f srt"),
        ("-qosrt", "-f srt"),
        ("-ml 20", "--max-line-width"),
    ],
)
def test_the_glued_flags_of_whisper_cpp_make_no_folder(desk, command, flag, ours):
    desk.record("talk.wav")
    flags = desk.flags if command == "transcribe" else ()
    result = desk.run(command, *flags, "talk.wav", *flag.split(), check=False)
    assert result.code == 2 and ours in result.err
    assert os.listdir(desk.folder) == ["talk.wav"]


def test_every_command_has_help(harken):
    summary = harken("--help").out.partition("Commands")[2].partition("Examples")[0]
    commands = [line.split()[1] for line in summary.splitlines()[1:] if line]
    assert {"transcribe", "format", "devices", "models", "convert", "bench"} <= set(commands)
    for command in commands:
        assert command in harken("help", command).out.partition("Usage: harken")[2].splitlines()[0]


def test_devices_lists_the_cpu(harken):
    (cpu,) = [d for d in json.loads(harken("devices", "--json").out) if d["id"] == "cpu"]
    assert cpu["usable"] and cpu["memory_mb"] > 0
    assert cpu["tier"] in harken("devices").out


def test_bench_reports_its_figures(harken):
    flags = "-m synthetic:tiny -d cpu --weights int8 --batch 2 --tokens 3 --rounds 1 --json"
    figures = json.loads(harken("bench", *flags.split()).out)
    assert (figures["model"], figures["weights"], figures["batch"]) == ("synthetic:tiny", "int8", 2)
    assert all(figures[k] > 0 for k in ("encode_ms", "step_ms", "x_realtime", "device_memory_mb"))


def test_bench_kernels_times_a_named_case(harken):
    name = harken("bench", "kernels", "--list").out.splitlines()[-1]
    flags = "-d cpu --variant default --no-ceilings --seconds 0.001 --json"
    lines = harken("bench", "kernels", name, *flags.split()).out.splitlines()
    assert lines and all(name in r["name"] and r["seconds"] > 0 for r in map(json.loads, lines))


@pytest.mark.full
def test_tuning_leaves_the_words_unchanged(harken, clip, tmp_path):
    cache = {"HARKEN_CACHE": tmp_path}
    assert "matmul" in harken("tune", *TINY, "--batch", 1, env=cache).out.lower()
    assert_says(harken(*TINY, clip, env=cache).out)


def test_a_converted_model_transcribes(harken, clip, tmp_path):
    convert = ("convert", "-m", "tiny", "--weights", "int8", "-o", tmp_path / "tiny.safetensors")
    harken(*convert)
    assert_says(transcribe(harken, clip, "-m", convert[-1])["text"])


def test_base_in_int8_stays_under_400_mb(harken, clip):
    command = [
        "time",
        "-f",
        "%M",
        harken.path,
        "-m",
        "base",
        "-d",
        "cpu",
        "--weights",
        "int8",
        clip,
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert_says(run.stdout)
    assert int(run.stderr.splitlines()[-1]) * 1024 < 400e6


@pytest.mark.parametrize("cause", ["Broken pipe", "No space left"])
def test_output_that_cannot_be_written_is_an_error(harken, clip, cause):
    if cause == "Broken pipe":
        reader, sink = os.pipe()
        os.close(reader)
    else:
        sink = os.open("/dev/full", os.O_WRONLY)
    run = subprocess.run([harken.path, *TINY, clip], stdout=sink, stderr=subprocess.PIPE, text=True)
    os.close(sink)
    assert run.returncode == 1 and cause in run.stderr.splitlines()[-1]


def test_ctrl_c_while_waiting_for_input(harken):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([harken.path, *TINY, "-"], **pipes) as process:
        assert b"Model" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


def test_a_terminal_gets_a_bar_that_is_erased_afterwards(harken, clip, tmp_path):
    screen, terminal = pty.openpty()
    command = [harken.path, *TINY, clip, "-o", tmp_path]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert b"100% [####" in shown and b"real time" in shown
    assert shown.endswith(b" \r")
