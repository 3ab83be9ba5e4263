"""Measures the memory of `harken serve` at each of its limits, and with every slot taken.

Each case gets a server of its own on the toy model, so the figure is the server's and not a
model's: the peak resident memory, less what it held when idle. It runs on Linux, needs ffmpeg and
espeak-ng, and uses about 9 GB under TMPDIR, where it keeps its M4A files for the next run.
"""

import argparse
import base64
import http.client
import json
import re
import resource
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toy_model import save_model

UPLOAD, DAY, FIELDS, PARTS, HEADERS = 8 << 30, 86_400, 1_000_000, 2_000, 32_768
MESSAGE, MESSAGE_VALUES = 24_000_000, 100_000
TRANSCRIPT, TRANSCRIPT_VALUES = 100_000_000, 8_000_000
QUEUE, STREAMS, CONNECTIONS, PLACES, PARSINGS = 512, 256, 1024, 16, 2
LARGE_INDEXES, LONGEST_LIGHT = 4, 10_000  # Seconds of M4A whose index is just short of large.
PART = '--edge\r\nContent-Disposition: form-data; name="{}"\r\n\r\n'
GREET = {"language": "en", "vad_filter": "false", "beam_size": "1"}
DETAILED = {"response_format": "verbose_json", "timestamp_granularities[]": "word"}


@dataclass
class Server:
    pid: int
    port: int
    wyoming_port: int
    connections: ExitStack

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6

    def send(self, pieces: Iterable[bytes], wyoming: bool = False) -> socket.socket:
        address = ("127.0.0.1", self.wyoming_port if wyoming else self.port)
        connection = self.connections.enter_context(socket.create_connection(address, 600))
        for piece in pieces:
            connection.sendall(piece)
        return connection

    def ask(self, pieces: Iterable[bytes]) -> None:
        answered(self.send(pieces))


def answered(connection: socket.socket) -> None:
    response = http.client.HTTPResponse(connection)
    response.begin()
    body = response.read()
    if response.status != 200:
        raise SystemExit(f"the server answered {response.status}: {body[:300]!r}")


def await_bytes(connection: socket.socket, wanted: bytes) -> None:
    seen = b""
    while wanted not in seen:
        if not (more := connection.recv(65536)):
            raise SystemExit(f"the server closed a connection before {wanted!r}: {seen[-300:]!r}")
        seen = seen[-len(wanted) :] + more


@contextmanager
def serve(harken: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        log = Path(folder) / "log"
        flags = ["-m", str(save_model(Path(folder) / "toy")), "-d", "cpu", "--batch", "8"]
        flags += ["--port", "0", "--wyoming-port", "0", "--max-stall", "1:00:00", "-l", "en"]
        process = subprocess.Popen([harken, "serve", *flags], stderr=log.open("w"))
        try:
            while "Listening" not in log.read_text() and process.poll() is None:
                time.sleep(0.1)
            wyoming_port, port = map(int, re.findall(r"127\.0\.0\.1:(\d+)", log.read_text()))
            yield Server(process.pid, port, wyoming_port, stack)
        finally:
            process.kill()
            process.wait()


def ffmpeg(*arguments: str, stdin: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


@cache
def m4a(seconds: int) -> bytes:
    """Of all containers this takes most memory, for an index with 47 entries a second."""
    kept = Path(tempfile.gettempdir()) / f"harken-memory-{seconds}.m4a"
    if not kept.exists():
        clip = ffmpeg("-f", "lavfi", "-i", "sine=r=48000:d=60", "-b:a", "8k", "-f", "adts", "-")
        loop, draft = clip * (seconds // 60 + 1), kept.with_suffix(".part.m4a")
        ffmpeg("-f", "aac", "-i", "-", "-t", str(seconds - 1), "-c", "copy", str(draft), stdin=loop)
        draft.replace(kept)
    return kept.read_bytes()


def wave_head(channels: int, rate: int) -> bytes:
    shape = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    return b"RIFF\xff\xff\xff\xffWAVEfmt " + shape + b"data\xff\xff\xff\xff"


def post(path: str, pieces: list[bytes], padding: int = 0) -> list[bytes]:
    head = f"POST {path} HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=edge\r\n"
    head += f"Padding: {'a' * padding}\r\nContent-Length: {sum(map(len, pieces))}\r\n\r\n"
    return [head.encode(), *pieces]


def upload(file: list[bytes], fields: dict[str, str], padding: int = 0) -> list[bytes]:
    text = "".join(f"{PART.format(name)}{value}\r\n" for name, value in (GREET | fields).items())
    pieces = [(text + PART.format("file")).encode(), *file, b"\r\n--edge--\r\n"]
    return post("/v1/audio/transcriptions", pieces, padding)


def widest_audio(size: int) -> list[bytes]:
    megabyte = (b"\0\x10" * 64 * 1024 + b"\0\xf0" * 64 * 1024) * 4
    return [wave_head(64, 768_000), *[megabyte] * ((size >> 20) - 1)]


def fullest_form() -> dict[str, str]:
    return {"prompt": "a " * (FIELDS // 2 - 6000)} | {f"f{i}": "" for i in range(PARTS - 10)}


def frame(text: str) -> bytes:
    """A client's WebSocket message, under a mask of zeros."""
    size = len(text)
    length = bytes([128 + size]) if size < 126 else struct.pack(">BQ", 255, size)
    return b"\x81" + length + bytes(4) + text.encode()


@cache
def append(message_bytes: int = MESSAGE) -> bytes:
    """Mu-law, the most audio that fits a message: 37 minutes of speech in the largest."""
    text = "We walked down the road to the old house by the river, and opened the door."
    spoken = subprocess.check_output(["espeak-ng", "--stdout", text])
    clip = ffmpeg(
        "-i", "-", "-ar", "8000", "-af", "apad=pad_dur=1", "-f", "mulaw", "-", stdin=spoken
    )
    size = (message_bytes - 100) // 4 * 3
    audio = base64.b64encode((clip * (size // len(clip) + 1))[:size]).decode()
    return frame(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))


def session(server: Server, *messages: bytes) -> socket.socket:
    head = "GET /v1/realtime HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\n"
    head += "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
    connection = server.send([head.encode(), base64.b64encode(bytes(16)), b"\r\n\r\n"])
    await_bytes(connection, b"session.created")
    mu_law = {"type": "session.update", "session": {"input_audio_format": "g711_ulaw"}}
    for message in [frame(json.dumps(mu_law)), *messages]:
        connection.sendall(message)
    return connection


def most_values() -> str:
    return json.dumps({"type": "ping", "data": {"list": [{}] * (MESSAGE_VALUES // 2 - 10)}})


def wyoming_upload() -> list[bytes]:
    chunk = {"type": "audio-chunk", "payload_length": MESSAGE}
    line = json.dumps(chunk | {"data": {"rate": 16000, "width": 2, "channels": 1}}).encode()
    return [line, b"\n", bytes(MESSAGE), b'{"type": "audio-stop"}\n']


@cache
def transcript(kind: str) -> list[bytes]:
    """As many segments or words as the limits allow, or as much text."""
    count = TRANSCRIPT_VALUES // 4 - 10
    if kind == "segments":
        items = (f'{{"start":{i},"end":{i + 1},"text":" Hi you."}}' for i in range(count))
        segments = ",".join(items)
    elif kind == "words":
        words = ",".join(f'{{"word":" a","start":{i},"end":{i + 1}}}' for i in range(count))
        segments = f'{{"start":0,"end":{count},"text":"{" a" * count}","words":[{words}]}}'
    else:
        segments = f'{{"start":0,"end":{DAY},"text":"{" a" * (TRANSCRIPT // 2 - 50)}"}}'
    return [f'{{"segments":[{segments}]}}'.encode()]


def formatting(kind: str, into: str = "srt") -> list[bytes]:
    return post(f"/harken/format?format={into}", transcript(kind))


def format_every_way(server: Server, kind: str) -> None:
    for into in ("json", "srt", "csv"):
        server.ask(formatting(kind, into))


def every_slot(server: Server) -> None:
    """Fills the connections of both ports, the queue and the sessions, and lets them work.

    What waits lies on disk, where its size costs no memory. So only the uploads, messages and
    transcripts that can be in memory at once are at their limits.
    """
    for _ in range(CONNECTIONS):
        server.send([most_values().encode(), b"\n", b" " * (FIELDS - 1)], wyoming=True)
    whole = [formatting("segments", "json")]
    unfinished = [[whole[0][0], b" " * 200_000]] * (CONNECTIONS - QUEUE - STREAMS - len(whole))
    for request in unfinished:
        server.send(request)
    streamed = fullest_form() | DETAILED | {"stream": "true"}
    opened = [(DAY, LARGE_INDEXES), (LONGEST_LIGHT, 2 * PLACES), (1200, PLACES)]
    for seconds, count in opened:
        for connection in [server.send(upload([m4a(seconds)], streamed)) for _ in range(count)]:
            await_bytes(connection, b"transcript.text.delta")
    arriving = upload([m4a(1200)], fullest_form(), HEADERS - 300)[:-1]
    for _ in range(QUEUE - sum(count for _, count in opened)):
        server.send(arriving)
    sessions = [session(server, append(MESSAGE // 16)) for _ in range(STREAMS - PARSINGS)]
    for connection in sessions:
        await_bytes(connection, b"speech_started")
    for _ in range(PARSINGS):
        session(server, append())
    formats = [server.send(request) for request in whole]
    for connection in formats:
        answered(connection)


def realtime_audio(server: Server) -> None:
    connection = session(server, append())
    for _ in range(40):
        await_bytes(connection, b"transcription.completed")


SECOND = [wave_head(1, 16000), b"\0\x10\0\xf0" * 8000]
CASES: dict[str, Callable[[Server], object]] = {
    "second": lambda s: s.ask(upload(SECOND, {})),
    "form": lambda s: s.ask(upload(SECOND, fullest_form(), HEADERS - 300)),
    "upload": lambda s: s.ask(upload(widest_audio(UPLOAD), {})),
    "day": lambda s: s.ask(upload([m4a(DAY)], DETAILED)),
    "realtime-audio": realtime_audio,
    "realtime-values": lambda s: await_bytes(session(s, frame(most_values())), b"only transcribes"),
    "wyoming": lambda s: await_bytes(s.send(wyoming_upload(), wyoming=True), b"transcript"),
    "format-segments": lambda s: format_every_way(s, "segments"),
    "format-words": lambda s: format_every_way(s, "words"),
    "format-text": lambda s: format_every_way(s, "text"),
    "every-slot": every_slot,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harken", type=Path, default=Path("build/bin/harken"))
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    args = parser.parse_args()
    with suppress(ValueError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )
    for name in args.cases or CASES:
        with serve(args.harken) as server:
            idle, began = server.megabytes("VmRSS"), time.monotonic()
            CASES[name](server)
            added, took = server.megabytes("VmHWM") - idle, time.monotonic() - began
            print(f"{name}: {added:.0f} MB above {idle:.0f} MB idle, in {took:.0f} s", flush=True)


if __name__ == "__main__":
    main()
