"""docs/limits.md, held against the code, and against input that goes past it."""

import json
import math
import os
import re
import resource
import struct
from pathlib import Path

import pytest

from clips import save, tone, wav
from realtime_client import connect
from serving import form, reply, serve
from toy_model import FLAGS, WEIGHTS, save_model

ROOT = Path(__file__).parents[2]
# The section on memory holds measurements, and no limits.
MANUAL = re.sub(r"(?s)\n#+ Memory\n.*?\n#", "\n#", (ROOT / "docs/limits.md").read_text())
ROWS = re.findall(r"^\| (.+?) \| ([\d,]+) \|", MANUAL, re.M)
STATED = {what: int(limit.replace(",", "")) for what, limit in ROWS}
CONSTANTS = {
    "Channels": "src/audio max_channels",
    "Lowest sample rate": "src/audio min_sample_rate",
    "Highest sample rate": "src/audio max_sample_rate",
    "A prompt or hotwords": "src/options max_prompt_bytes",
    "A prompt or hotword file": "apps/cli max_prompt_file_bytes",
    "Tokens of prompt and hotwords that are used": "src/models/whisper max_prompt_tokens",
    "Beams or samples": "include max_beam_size",
    "Temperatures": "src/options max_temperatures",
    "Clip timestamps, or suppressed tokens": "src/options max_listed",
    "Speakers by voice, or samples of them": "include most_speakers",
    "A speaker's name": "include max_speaker_name_bytes",
    "A speaker's sample": "include max_speaker_sample_bytes",
    "Windows in a batch": "src/options max_batch",
    "Threads": "src/options max_threads",
    "A JSON transcript": "base max_transcript_bytes",
    "Values in it": "base max_transcript_values",
    "Nesting, also in a server's messages": "base max_json_depth",
    "A subtitle file": "src/output max_subtitle_bytes",
    "Memory for cues that overlap": "src/output max_waiting_bytes",
    "Cues in SRT or WebVTT that is read": "src/output max_cues",
    "One of those cues": "src/output max_cue_bytes",
    "A script's file": "include max_script_bytes",
    "Its text": "src/output max_script_text",
    "Its lines": "src/output max_script_lines",
    "Width": "src/checkpoint/limits.h width",
    "Layers each way": "src/checkpoint/limits.h layers",
    "Mel bins": "src/checkpoint/limits.h mel_bins",
    "Tokens": "src/checkpoint/limits.h vocabulary",
    "A token": "src/checkpoint/limits.h token_bytes",
    "Tensors in a ggml, PyTorch or ONNX file": "src/checkpoint/limits.h tensors",
    "Values in a PyTorch file's pickle": "src/checkpoint/limits.h pickled_values",
    "Shards": "src/checkpoint/limits.h shards",
    "A header or configuration file": "src/checkpoint/limits.h header_bytes",
    "A vocabulary file": "src/checkpoint/limits.h vocabulary_file_bytes",
    "Redirects in a download": "src/hub max_redirects",
    "An upload": "apps/server/server.h max_upload_bytes",
    "Seconds in a recording": "apps/server/server.h max_seconds",
    "Uploads arriving, waiting or running": "apps/server/server.h max_queue",
    "Realtime sessions": "apps/server/server.h max_streams",
    "Connections on a port": "apps/server/server.h max_connections",
    "Transcripts being formatted, under 4 MB and over": "apps/server max_formattings",
    "Open MP4 files with over 2 MB of tables, such as three hours of sound": (
        "apps/server max_large_indexes"
    ),
    "Recordings being decoded for the page's sound or waveform": "apps/server max_decodings",
    "Large messages being parsed": "apps/server max_parsings",
    "Known speakers' samples in a form, in base64": "apps/server max_reference_bytes",
    "Requests that hold over 1 MB of those": "apps/server max_requests_with_references",
    "A form's other fields": "apps/server max_form_text_bytes",
    "Parts in a form": "apps/server max_form_parts",
    "Headers": "apps/server max_header_bytes",
    "A WebSocket or Wyoming message": "apps/server max_message_bytes",
    "Values in a message": "apps/server max_message_values",
    "Seconds for the headers": "apps/server header_timeout",
    "Least bytes a second, sent or read": "apps/server/net/socket.h min_rate",
    "Seconds that a client may fall behind that": "apps/server/net/socket.h max_stall",
    "Seconds for stopping": "apps/server/server.h max_stop",
    "A prompt or hotwords in a request": "apps/server max_setting_bytes",
    "Minutes that a session may be silent": "apps/server idle_session_timeout",
    "An API key's file": "apps/cli max_key_file_bytes",
    "Viewers of `harken live --captions`": "apps/server max_viewers",
}


def constant(place, name):
    """The value of a C++ definition that is a number, a product or a shift."""
    files = [ROOT / place, *(ROOT / place).rglob("*")]
    text = "".join(path.read_text() for path in files if path.suffix in (".h", ".cpp"))
    (expression,) = re.findall(rf"\w {name} = ([^;]+);", text)
    numbers = [int(number) for number in re.findall(r"\b\d+\b", expression.replace("'", ""))]
    return numbers[0] << numbers[1] if "<<" in expression else math.prod(numbers)


def test_the_manual_states_the_limits_in_the_code():
    assert {what: constant(*where.split()) for what, where in CONSTANTS.items()} == STATED


@pytest.fixture
def refusal(harken):
    """What a command says as it fails, with little memory and five seconds of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (150 << 20, 150 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    def run(*arguments):
        result = harken(*arguments, preexec_fn=cap, check=False)
        assert result.code in (1, 2) and result.out == ""
        return result.err.splitlines()[-1]

    return run


def test_a_transcript_that_is_too_large_deep_or_wide(refusal, tmp_path):
    path = tmp_path / "a.json"
    path.write_text("[" * 1_000_000)
    assert str(STATED["Nesting, also in a server's messages"]) in refusal("format", path)
    path.write_text('{"segments": [' + "0," * STATED["Values in it"] + "0]}")
    assert str(STATED["Values in it"]) in refusal("format", path)
    os.truncate(path, 5 << 30)
    assert str(STATED["A JSON transcript"]) in refusal("format", path)


@pytest.mark.parametrize(
    ("what", "key"),
    [
        ("Width", "d_model"),
        ("Layers each way", "decoder_layers"),
        ("Mel bins", "num_mel_bins"),
        ("Tokens", "vocab_size"),
    ],
)
def test_a_model_that_claims_too_much(refusal, tmp_path, what, key):
    model = save_model(tmp_path / "model")
    config = json.loads((model / "config.json").read_text()) | {key: 2 * STATED[what]}
    if key == "d_model":
        config |= {f"{side}_attention_heads": config[key] // 64 for side in ("encoder", "decoder")}
    (model / "config.json").write_text(json.dumps(config))
    assert str(STATED[what]) in refusal("convert", "-m", model, "-o", tmp_path / "out")


@pytest.mark.parametrize(
    ("what", "name"),
    [
        ("A header or configuration file", "config.json"),
        ("A header or configuration file", WEIGHTS),
        ("A vocabulary file", "vocab.json"),
    ],
)
def test_a_model_file_that_is_too_large(refusal, tmp_path, what, name):
    model = save_model(tmp_path / "model")
    (model / name).write_bytes(struct.pack("<Q", 1 << 30) + b"{")
    os.truncate(model / name, 2 << 30)
    assert str(STATED[what]) in refusal("convert", "-m", model, "-o", tmp_path / "out")


def test_options_and_audio_past_their_limits(refusal, toy, tmp_path):
    clip = save(tmp_path / "a.wav", tone(1))
    quick = ("-m", toy, "-d", "cpu", "--threads", 1, "--batch", 1, *FLAGS, clip)
    for what, flag in [
        ("Beams or samples", "--best-of"),
        ("Windows in a batch", "--batch"),
        ("Threads", "--threads"),
    ]:
        assert f"to {STATED[what]}" in refusal(*quick, flag, STATED[what] + 1)
    ladder = ",".join(["0"] * (STATED["Temperatures"] + 1))
    assert str(STATED["Temperatures"]) in refusal(*quick, "--temperature", ladder)
    assert str(STATED["A prompt or hotword file"]) in refusal(*quick, "--prompt-file", "/dev/zero")

    for what, channels, rate in [
        ("Channels", 30000, 16000),
        ("Lowest sample rate", 1, 1),
        ("Highest sample rate", 1, 2_000_000_000),
    ]:
        shape = struct.pack("<HIIH", channels, rate, 0, 2 * channels)
        clip.write_bytes(wav(tone(5))[:22] + shape + wav(tone(5))[34:])
        assert str(STATED[what]) in refusal(*quick)


def test_requests_past_the_servers_limits(harken, toy, tmp_path):
    with serve(harken, tmp_path, "-m", toy, "-d", "cpu") as server:
        audio = wav(tone(0.1))
        prompt = "a" * STATED["A form's other fields"]
        assert reply(server.connect(form(audio, prompt=prompt)))[0] == 413
        parts = {f"f{number}": "" for number in range(STATED["Parts in a form"])}
        assert reply(server.connect(form(audio, **parts)))[0] == 413
        assert server.request("/health", Padding="a" * STATED["Headers"]).status == 431

        for route, what in [
            ("/v1/audio/transcriptions", "An upload"),
            ("/harken/format?format=srt", "A JSON transcript"),
        ]:
            head = f"POST {route} HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\n"
            head += f"Content-Length: {STATED[what] + 1}\r\n\r\n"
            assert reply(server.connect(head.encode()))[0] == 413

        with connect(server.url) as live:
            live.recv()
            live.send({"type": "session.update", "list": [{}] * STATED["Values in a message"]})
            assert str(STATED["Values in a message"]) in live.recv().error.message
