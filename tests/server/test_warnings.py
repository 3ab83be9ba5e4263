"""Every warning reaches the client and the log, and the upload fields that choose the audio."""

import json
import subprocess

import numpy as np
import openai
import pytest

from clips import ffmpeg
from realtime_client import TEXT, configure, connect, send, until
from serving import GREET, MORNING, THANKS, form, hum, pcm, reply, silence, wav, words

FORMATS = ["json", "verbose_json", "text", "srt", "vtt"]


@pytest.fixture(scope="module")
def uploads(tmp_path_factory):
    """Files that deserve a warning, by kind."""
    folder = tmp_path_factory.mktemp("uploads")
    first, second = folder / "1.wav", folder / "2.wav"
    first.write_bytes(wav(pcm(MORNING)))
    second.write_bytes(wav(pcm(THANKS)))
    # The title would recolour a terminal and reverse what follows, or end a header.
    title = ["-metadata:s:a:1", "title=caf\u00e9\u009b31m\u202e\r\nSet-Cookie: a=b"]
    ffmpeg("-i", first, "-i", second, "-map", 0, "-map", 1, *title, folder / "two.mka")
    ffmpeg("-i", first, folder / "1.flac")
    ffmpeg("-i", first, folder / "1.m4a")
    flac = (folder / "1.flac").read_bytes()
    return {
        "cut": flac[: len(flac) * 3 // 4],
        "tracks": (folder / "two.mka").read_bytes(),
        # The second recording has lost its index, without which nothing can read it.
        "joined": (m4a := (folder / "1.m4a").read_bytes()) + m4a[: m4a.index(b"moov") - 4],
    }


def logged(server):
    lines = [line.split(" ", 2) for line in server.log.splitlines()]
    return [json.loads(line[2]) for line in lines if line[:2] == ["127.0.0.1", "warning"]]


@pytest.mark.parametrize("kind", ["cut", "tracks", "joined"])
def test_warnings_reach_the_client_and_the_log_in_every_format(toy_server, uploads, kind):
    with toy_server() as server:
        create = server.client().audio.transcriptions.with_raw_response.create
        upload = {"file": ("a", uploads[kind]), "model": "whisper-1", "extra_body": GREET}
        replies = {name: create(**upload, response_format=name) for name in FORMATS}
        streamed = create(**upload, stream=True, include=["segments"])
        *_, summary, done = streamed.parse()

        warnings = json.loads(replies["json"].text)["warnings"]
        assert warnings and not any("/proc/" in w or str(server.spool) in w for w in warnings)
        bodies = [json.loads(replies[name].text) for name in ("json", "verbose_json")]
        for body in [*bodies, summary.model_dump(), done.model_dump()]:
            assert body["warnings"] == warnings
            assert body.get("incomplete", False) == (kind == "joined")
        for response in [*replies.values(), streamed]:
            header = response.headers["Harken-Warnings"]
            assert header.isascii() and header.isprintable() and json.loads(header) == warnings
            assert "Set-Cookie" not in response.headers
        for response in replies.values():
            assert ("Harken-Incomplete" in response.headers) == (kind == "joined")
        assert logged(server) == warnings * (len(FORMATS) + 1) and server.log.isascii()


def test_curl_shows_the_header_and_a_sound_file_has_none(toy_server, uploads, tmp_path):
    def head_for(content):
        (tmp_path / "upload").write_bytes(content)
        fields = [f"-F{name}={value}" for name, value in GREET.items()]
        command = ["curl", "-sS", "--noproxy", "*", "-D-", "-o", tmp_path / "body", *fields]
        address = f"{server.url}/v1/audio/transcriptions"
        return subprocess.check_output([*command, f"-Ffile=@{tmp_path}/upload", address], text=True)

    with toy_server() as server:
        assert "Harken-Warnings: [" in head_for(uploads["cut"])
        # At this size curl waits for leave to send the body.
        head = head_for(hum(1) + b"junk" + (2_000_000).to_bytes(4, "little") + bytes(2_000_000))
        assert head.startswith("HTTP/1.1 100 Continue") and "HTTP/1.1 200 OK" in head
        assert "Harken-" not in head_for(hum(1))
        assert json.loads((tmp_path / "body").read_text())["warnings"] == []


def test_a_refusal_carries_the_warnings_so_far(toy_server):
    with toy_server("--max-duration", 50) as server:
        status, answer = reply(server.connect(form(hum(99), prompt="word " * 300, **GREET)))
    assert status == 413 and "prompt is trimmed" in answer["warnings"][0]


def test_a_formatted_transcript_keeps_its_warnings_in_a_header_that_proxies_take(server):
    warnings = [f"the text is doubtful from 0:{i:02} to 1:00 \u202e" for i in range(100)]
    body = json.dumps({"segments": [], "warnings": warnings})
    header = server.request("/harken/format?format=srt", "POST", body).headers["Harken-Warnings"]
    *shown, rest = json.loads(header)
    assert len(header) < 2100 and header.isascii() and shown == warnings[: len(shown)]
    assert rest.startswith(f"{100 - len(shown)} more")


def test_a_realtime_session_hears_that_its_prompt_was_trimmed(server):
    with connect(server.url) as connection:
        configure(connection, transcription={"prompt": "A radio programme. " * 100})
        send(connection, pcm(MORNING, 24000) + silence(1, 24000))
        warning = until(connection, TEXT + "completed")[-1].warnings[0]
    assert "trimmed" in warning and warning in logged(server)


def test_a_track_or_a_channel_can_be_chosen(server, uploads):
    def heard(upload, **fields):
        create = server.client().audio.transcriptions.create
        return words(create(file=("a", upload), model="whisper-1", extra_body=fields).text)

    voices = [np.frombuffer(pcm(text).ljust(128000, b"\0"), "<i2") for text in (MORNING, THANKS)]
    raw = ["-f", "s16le", "-ar", 16000, "-ac", 2, "-i", "-", "-f", "wav", "-"]
    stereo = ffmpeg(*raw, stdin=np.stack(voices, axis=1).tobytes())
    for field, upload in [("track", uploads["tracks"]), ("channel", stereo)]:
        assert [heard(upload, **{field: n}) for n in (0, 1)] == [words(MORNING), words(THANKS)]
        for wrong in (2, -1, "left"):
            with pytest.raises(openai.BadRequestError, match=field):
                heard(upload, **{field: wrong})
