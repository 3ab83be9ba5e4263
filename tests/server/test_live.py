"""`harken live`, and what it feeds."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from serving import MORNING, THANKS, TINY, free_port, pcm, silence, wait_until, words

UNBROKEN = (
    "we walked down the road to the old house by the river and we opened the door and went inside "
    "to see if there was anyone at home but the rooms were empty so we sat down at the table and "
    "waited for the rest of the family to come back from the market with the food for our dinner"
)


@contextmanager
def live(harken, *arguments, **options):
    command = [harken.path, "live", *TINY, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def test_audio_faster_than_real_time_loses_nothing(harken):
    audio = silence(1) + pcm(MORNING) + silence(9) + pcm(UNBROKEN) + silence(1) + pcm(THANKS)
    result = harken("live", *TINY, "-f", "json", "-", stdin=audio)
    finals = [e for e in map(json.loads, result.out.splitlines()) if e["type"] == "final"]
    heard = words("".join(event["text"] for event in finals))
    assert heard[:7] == words(MORNING) and heard[-7:] == words(THANKS)
    assert abs(len(heard) - 14 - len(words(UNBROKEN))) <= 3
    times = [event[edge] for event in finals for edge in ("start", "end")]
    assert times == sorted(times) and times[-1] <= len(audio) / 32000
    assert times[0] == pytest.approx(1, abs=0.2)
    assert "behind" in result.err


@pytest.mark.parametrize("kind", ["wav", "wav -c:a pcm_f32le", "ogg", "flac", "mp3", "webm"])
def test_audio_with_a_header_is_captioned_before_its_pipe_closes(harken, kind):
    encode = f"ffmpeg -v error -f s16le -ar 16000 -i - -ar 48000 -ac 2 -f {kind} -".split()
    raw = silence(1) + pcm(MORNING) + silence(4) + pcm(THANKS)
    encoded = subprocess.run(encode, input=raw, capture_output=True, check=True).stdout
    with live(harken, "-f", "json", "--no-previews", "-") as process, ThreadPoolExecutor() as pool:
        writing = pool.submit(process.stdin.write, encoded)
        first = next(e for e in map(json.loads, process.stdout) if e["type"] == "final")
        assert words(first["text"]) == words(MORNING)
        assert first["start"] == pytest.approx(1, abs=0.3)
        writing.result()
        process.stdin.close()
        assert words(THANKS)[-1] in process.stdout.read().decode().lower()
        assert process.wait() == 0


def test_unbroken_speech_has_previews_and_becomes_final_without_a_pause(harken):
    audio = pcm(UNBROKEN)
    with live(harken, "-f", "json", "-l", "en", "-") as process:
        process.stdin.write(audio[: 3 * 32000])
        preview = json.loads(process.stdout.readline())
        assert preview["type"] == "partial" and words(preview["text"])[0] == "we"
        process.stdin.write(audio[3 * 32000 : 8 * 32000])
        final = next(e for e in map(json.loads, process.stdout) if e["type"] == "final")
        assert final["start"] < 0.3 and 4 < final["end"] < 8
        rest = map(json.loads, process.communicate(audio[8 * 32000 :])[0].splitlines())
    text = final["text"] + "".join(event["text"] for event in rest if event["type"] == "final")
    assert abs(len(words(text)) - len(words(UNBROKEN))) <= 3
    assert words(text)[-2:] == ["our", "dinner"]


def test_silence_gives_nothing_and_a_file_is_not_replaced(harken, tmp_path):
    assert harken("live", *TINY, "-", stdin=silence(60) + b"\0").out.strip() == ""
    (tmp_path / "mine.txt").write_text("mine")
    assert "mine.2.txt" in harken("live", *TINY, "--file", tmp_path / "mine.txt", "-").err
    assert (tmp_path / "mine.txt").read_text() == "mine"


def chat_text(packet):
    head = b"/chatbox/input\0\0,sTF\0\0\0\0"
    assert packet.startswith(head) and packet.endswith(b"\0") and len(packet) % 4 == 0
    return packet[len(head) :].rstrip(b"\0").decode()


def test_one_process_feeds_files_a_chat_box_and_a_page(harken, browser, tmp_path):
    port = free_port()
    page = browser.new_page()
    with socket.socket(type=socket.SOCK_DGRAM) as chat:
        chat.bind(("127.0.0.1", 0))
        chat.settimeout(120)
        outputs = ["--file", tmp_path / "a.srt", "--file", tmp_path / "a.txt", "--captions", port]
        with live(harken, *outputs, "--osc", f"127.0.0.1:{chat.getsockname()[1]}", "-") as process:
            next(line for line in process.stderr if b"OBS" in line)
            page.goto(f"http://127.0.0.1:{port}")
            process.stdin.write(pcm(UNBROKEN) + silence(1) + pcm(MORNING) + silence(1))
            while words(message := chat_text(chat.recv(999)))[-7:] != words(MORNING):
                assert len(message) <= 144
            assert 100 < len(message) <= 144
            expect(page.locator("#text")).to_contain_text("the show", timeout=120_000)
            wait_until(lambda: "show" in (tmp_path / "a.txt").read_text())
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
    assert re.match(r"1\n00:00:00,\d+ --> .*show", (tmp_path / "a.srt").read_text(), re.S)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgba(0, 0, 0, 0)"

    with live(harken, "--captions", port, "-") as process:
        process.stdin.write(pcm(THANKS) + silence(1))
        expect(page.locator("#text")).to_contain_text("very", timeout=120_000)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
def test_captions_for_other_machines_demand_a_key(harken, host):
    result = harken("live", *TINY, "--captions", f"{host}:0", "-", check=False)
    assert result.code == 2 and "--no-api-key" in result.err


@pytest.mark.parametrize("source", ["flag", "file", "variable"])
def test_the_captions_need_the_key_and_their_page_does_not(harken, browser, tmp_path, source):
    key, port = "open+sesame&%", free_port()
    (tmp_path / "key").write_text(key)
    flags = {"flag": ["--api-key", key], "file": ["--api-key-file", tmp_path / "key"]}
    env = os.environ | ({"HARKEN_API_KEY": key} if source == "variable" else {})

    def status(path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    with live(harken, "--captions", port, *flags.get(source, []), "-", env=env) as process:
        assert key.encode() not in next(line for line in process.stderr if b"OBS" in line)
        assert status("/events") == status("/events", Authorization="Bearer open") == 401
        assert status("/") == status("/events", Authorization=f"Bearer {key}") == 200
        assert status("/events", Authorization=f"Bearer {key}", Host="rebound.example") == 403

        stranger, owner = browser.new_page(), browser.new_page()
        stranger.goto(f"http://127.0.0.1:{port}/")
        owner.goto(f"http://127.0.0.1:{port}/#key={key}")
        process.stdin.write(pcm(THANKS) + silence(1))
        expect(owner.locator("#text")).to_contain_text("very", timeout=120_000)
        expect(stranger.locator("#text")).to_contain_text("#key=")
        stranger.close()
        owner.close()


@contextmanager
def sound_server(folder, environment):
    """PulseAudio, whose one source hears what is played into its one sink."""
    modules = [f"module-native-protocol-unix socket={folder}/socket", "module-null-sink"]
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
    (folder / "socket").unlink(missing_ok=True)
    with subprocess.Popen([*command, *(f"--load={m}" for m in modules)], env=environment) as daemon:
        try:
            info = {"args": ["pactl", "info"], "env": environment, "capture_output": True}
            wait_until(lambda: subprocess.run(**info).returncode == 0)
            yield
        finally:
            daemon.kill()


@pytest.mark.full
def test_a_microphone_that_is_unplugged_and_comes_back(harken, tmp_path):
    assert shutil.which("pulseaudio"), "scripts/test --full installs it"
    (tmp_path / ".asoundrc").write_text("pcm.desk_microphone { type pulse }")
    environment = {
        **os.environ,
        "ALSA_CONFIG_PATH": f"/usr/share/alsa/alsa.conf:{tmp_path}/.asoundrc",
        "PULSE_SERVER": f"unix:{tmp_path}/socket",
        "XDG_RUNTIME_DIR": str(tmp_path),
    }

    def say(text):
        play = ["pacat", "--rate=16000", "--channels=1", "--format=s16le"]
        subprocess.run(play, input=silence(2) + pcm(text) + silence(1), env=environment, check=True)

    def await_line(stream, text):
        assert any(text in line for line in stream)

    with ExitStack() as plugged_in:
        plugged_in.enter_context(sound_server(tmp_path, environment))
        assert "desk_microphone" in harken("live", "--list-mics", env=environment).out
        assert harken("live", "--mic", "absent", env=environment, check=False).code == 1
        with live(harken, "--mic", "DESK", env=environment) as process:
            await_line(process.stderr, b"Listening to desk_microphone")
            say(MORNING)
            await_line(process.stdout, b"show")
            plugged_in.close()
            await_line(process.stderr, b"is gone")
            plugged_in.enter_context(sound_server(tmp_path, environment))
            await_line(process.stderr, b"Listening to desk_microphone")
            say(THANKS)
            await_line(process.stdout, b"time")
