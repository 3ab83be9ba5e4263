"""Starts the real server, and makes speech to send to it."""

import http.client
import io
import json
import os
import re
import socket
import subprocess
import time
import wave
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import openai

MORNING = "Good morning, and welcome to the show."
THANKS = "Thank you very much for your time."
TINY = ("-m", "tiny", "-d", "cpu")
# With these fields the toy model greets each window of a hum.
GREET = {"language": "en", "vad_filter": "false", "beam_size": 1}


@cache
def pcm(text, rate=16000, voice="en-us"):
    spoken = subprocess.run(
        ["espeak-ng", "-v", voice, "-s", "150", "--stdout", text], capture_output=True, check=True
    )
    convert = ["ffmpeg", "-v", "error", "-i", "-", "-ar", str(rate), "-f", "s16le", "-"]
    return subprocess.run(convert, input=spoken.stdout, capture_output=True, check=True).stdout


def silence(seconds, rate=16000):
    return bytes(2 * round(seconds * rate))


def wav(samples):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 16000, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()


@cache
def hum(seconds):
    """A WAV file in which an hour is only 3.6 MB."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 1, 1000, 0, "NONE", ""))
        writer.writeframes(bytes([128, 188, 165, 91, 68]) * round(200 * seconds))
    return file.getvalue()


def words(text):
    return re.findall(r"\w+", text.lower())


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def form(audio, **fields):
    """The bytes of a whole request to transcribe."""
    parts = [(name, "", str(value).encode()) for name, value in fields.items()]
    body = b"".join(
        f'--edge\r\nContent-Disposition: form-data; name="{name}"{extra}\r\n\r\n'.encode()
        + value
        + b"\r\n"
        for name, extra, value in [*parts, ("file", '; filename="a.wav"', audio)]
    )
    body += b"--edge--\r\n"
    head = (
        "POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: multipart/form-data; boundary=edge\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


def reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.spool = folder / "spool"
        self.port = int(wait_until(self._announced).group(1))
        self.url = f"http://127.0.0.1:{self.port}"

    def _announced(self):
        assert self.process.poll() is None, self.log
        return re.search(r"Listening on http://\S+:(\d+)\n", self.log)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def wyoming_port(self):
        return int(re.search(r"Wyoming on tcp://\S+:(\d+)", self.log).group(1))

    @property
    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status).group(1)) / 1000

    def client(self, key="none"):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0)

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=300)
        connection.sendall(first_bytes)
        return connection

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.request("/metrics").text, re.M)
        return float(found.group(1)) if found else 0


@contextmanager
def serve(harken, folder, *arguments, env=None, **options):
    (folder / "spool").mkdir()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [harken.path, "serve", "--port", "0", *map(str, arguments)],
            stderr=log,
            env={**os.environ, "TMPDIR": str(folder / "spool"), **(env or {})},
            **options,
        )
    try:
        server = Server(process, folder)
        yield server
        process.terminate()
        assert process.wait(120) == 0, server.log
    finally:
        process.kill()
        process.wait()
