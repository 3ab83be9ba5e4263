"""Loads a running `harken serve` on loopback: the delay of live text, or the speed of uploads."""

import argparse
import asyncio
import base64
import json
import statistics
import subprocess
import time
import urllib.request
import wave
from array import array
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from websockets.asyncio.client import ClientConnection, connect

RATE = 16000
BYTES_A_SECOND = 2 * RATE
PIECE_SECONDS = 0.02
PAUSE_SECONDS = 2.0
TEXT = "conversation.item.input_audio_transcription."


def read_pcm(path: Path) -> bytes:
    """16 kHz mono WAV needs no ffmpeg."""
    if path.suffix == ".wav":
        with wave.open(str(path)) as file:
            if file.getparams()[:3] == (1, 2, RATE):
                return bytes(file.readframes(file.getnframes()))
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-ac", "1", "-ar", str(RATE)]
    return subprocess.run([*command, "-f", "s16le", "-"], capture_output=True, check=True).stdout


def speech_end(pcm: bytes) -> float:
    """The end of the last 20 ms within 30 dB of the loudest: a pause as no detector judges it."""
    samples, size = array("h", pcm), RATE // 50
    power = [sum(s * s for s in samples[i : i + size]) for i in range(0, len(samples), size)]
    floor = max(power) / 1000
    return (max(i for i, value in enumerate(power) if value >= floor) + 1) * size / RATE


@dataclass
class Utterance:
    name: str
    start: float  # In the stream.
    end: float
    text: str = ""
    last_text_at: float | None = None


@dataclass
class Stream:
    """One speaker, who reads clips at their own pace with a pause after each."""

    audio: bytearray = field(default_factory=bytearray)
    utterances: list[Utterance] = field(default_factory=list)
    began: float = 0.0

    def add(self, name: str, pcm: bytes, end: float) -> None:
        start = len(self.audio) / BYTES_A_SECOND
        self.utterances.append(Utterance(name, start, start + end))
        self.audio += pcm + bytes(int(PAUSE_SECONDS * BYTES_A_SECOND))

    async def speak(self, socket: ClientConnection, update: str) -> None:
        size = int(PIECE_SECONDS * BYTES_A_SECOND)
        for at in range(0, len(self.audio), size):
            # A microphone delivers a piece once all of it has been spoken.
            await asyncio.sleep(self.began + (at + size) / BYTES_A_SECOND - time.monotonic())
            piece = base64.b64encode(self.audio[at : at + size]).decode()
            await socket.send(f'{{"type": "input_audio_buffer.append", "audio": "{piece}"}}')
        await socket.send(update)  # It is answered once all the text has come.

    async def run(self, port: int, delay: float, previews: bool) -> None:
        await asyncio.sleep(delay)
        audio = {"input": {"format": {"type": "audio/pcm", "rate": RATE}}}
        session = {"audio": audio, "include": ["harken.previews"] if previews else []}
        update = json.dumps({"type": "session.update", "session": session})
        async with connect(f"ws://127.0.0.1:{port}/v1/realtime", proxy=None) as socket:
            await socket.send(update)
            while json.loads(await socket.recv())["type"] != "session.updated":
                pass
            self.began = time.monotonic()
            speaking = asyncio.create_task(self.speak(socket, update))
            owners: dict[str, Utterance] = {}
            while (event := json.loads(await socket.recv()))["type"] != "session.updated":
                if event["type"] == "error":
                    raise SystemExit(event["error"]["message"])
                if event["type"] == "input_audio_buffer.speech_started":
                    start = event["audio_start_ms"] / 1000 + 0.1
                    owners[event["item_id"]] = [u for u in self.utterances if u.start <= start][-1]
                    owners[event["item_id"]].text += " "
                elif event["type"] == TEXT + "delta":
                    owners[event["item_id"]].text += event["delta"]
                    owners[event["item_id"]].last_text_at = time.monotonic() - self.began
            await speaking


async def measure_delay(args: argparse.Namespace) -> dict[str, float]:
    clips = [(path.name, pcm, speech_end(pcm)) for path in args.clips for pcm in [read_pcm(path)]]
    streams = [Stream() for _ in range(args.streams)]
    for number, stream in enumerate(streams):
        for i in range(args.each or len(clips)):
            stream.add(*clips[(number + i) % len(clips)])
    stagger = 5 / len(streams)
    await asyncio.gather(
        *(s.run(args.port, i * stagger, args.previews) for i, s in enumerate(streams))
    )

    spoken = [utterance for stream in streams for utterance in stream.utterances]
    if args.texts:
        args.texts.write_text(json.dumps({u.name: u.text.strip() for u in spoken}, indent=1))
    delays = sorted(u.last_text_at - u.end for u in spoken if u.last_text_at is not None)
    return {
        "utterances": len(spoken),
        "without_text": len(spoken) - len(delays),
        "median_delay_s": round(statistics.median(delays), 3),
        "p95_delay_s": round(delays[int(0.95 * len(delays))], 3),
    }


def measure_uploads(args: argparse.Namespace) -> dict[str, float]:
    fields = {"beam_size": args.beam_size, "vad_filter": "false", "language": "en"}
    part = '--edge\r\nContent-Disposition: form-data; name="{}"\r\n\r\n'
    head = "".join(f"{part.format(name)}{value}\r\n" for name, value in fields.items())
    bodies = [
        (head + part.format("file")).encode() + path.read_bytes() + b"\r\n--edge--\r\n"
        for path in args.clips
    ]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def upload(number: int) -> float:
        request = urllib.request.Request(
            f"http://127.0.0.1:{args.port}/v1/audio/transcriptions",
            bodies[number % len(bodies)],
            {"Content-Type": "multipart/form-data; boundary=edge"},
        )
        with direct.open(request) as response:
            return float(json.load(response)["usage"]["seconds"])

    with ThreadPoolExecutor(args.clients) as pool:
        list(pool.map(upload, range(args.clients)))  # To warm up.
        began = time.monotonic()
        seconds = sum(pool.map(upload, range(args.requests)))
        return {"requests": args.requests, "x_realtime": seconds / (time.monotonic() - began)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    modes = parser.add_subparsers(dest="mode", required=True)
    live = modes.add_parser("live", help="seconds from a speaker's pause to the last final text")
    live.add_argument("--streams", type=int, default=1)
    live.add_argument("--each", type=int, help="clips a stream (default: all)")
    live.add_argument("--previews", action="store_true")
    live.add_argument("--texts", type=Path, help="write each clip's text here, as JSON")
    uploads = modes.add_parser("uploads", help="times real time, with the speech detector off")
    uploads.add_argument("--clients", type=int, default=8)
    uploads.add_argument("--requests", type=int, default=64)
    uploads.add_argument("--beam-size", type=int, default=1)
    for mode in (live, uploads):
        mode.add_argument("clips", type=Path, nargs="+")
    args = parser.parse_args()
    live_mode = args.mode == "live"
    print(json.dumps(asyncio.run(measure_delay(args)) if live_mode else measure_uploads(args)))


if __name__ == "__main__":
    main()
