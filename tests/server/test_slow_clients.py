"""Clients that are slow, silent, half-closed or gone, and stopping in spite of them."""

import json
import select
import socket
import time
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosedOK

from realtime_client import TEXT, append_event, events_until, plain_socket
from serving import GREET, MORNING, TINY, form, hum, pcm, reply, serve, wait_until, wav

CHUNK = {"type": "audio-chunk", "data": {"rate": 1000, "width": 1, "channels": 1}}


def transcript(segments):
    lines = [{"start": i, "end": i + 1, "text": " Hello there."} for i in range(segments)]
    return json.dumps({"segments": lines}).encode()


def format_request(body, version="1.1"):
    head = f"POST /harken/format?format=srt HTTP/{version}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def wyoming(server, first_bytes):
    connection = socket.create_connection(("127.0.0.1", server.wyoming_port), timeout=300)
    connection.sendall(first_bytes)
    return connection


def line(event):
    return json.dumps(event).encode() + b"\n"


def utterance(audio):
    chunk = CHUNK | {"payload_length": len(audio)}
    return line(chunk) + audio + line({"type": "audio-stop"})


def wyoming_event(file):
    head = json.loads(file.readline())
    return head["type"], json.loads(file.read(head["data_length"]))


def unfinished(server, stack):
    """Eight of each kind of request that has a body, and a Wyoming client, all under way."""
    chunked = (
        b"POST /harken/format?format=srt HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n"
    )
    beginnings = [format_request(transcript(999))[:200], form(hum(99))[:400], chunked] * 8
    http = [stack.enter_context(server.connect(beginning)) for beginning in beginnings]
    speaker = stack.enter_context(wyoming(server, utterance(hum(99))[:400]))
    wait_until(lambda: server.metric("harken_jobs") == 9)
    return http, speaker


def drip_until_answered(connections):
    waiting = set(connections)
    for _ in range(1000):
        waiting -= set(select.select(waiting, [], [], 0)[0])
        if not waiting:
            return
        for connection in waiting:
            connection.sendall(b" ")
        time.sleep(0.1)
    pytest.fail("a slow sender was never answered")


def test_a_trickle_is_refused_and_a_slow_steady_upload_is_not(toy_server):
    with toy_server("--wyoming-port", 0, "--max-stall", 3) as server, ExitStack() as stack:
        http, speaker = unfinished(server, stack)
        drip_until_answered([*http, speaker])
        assert [reply(connection)[0] for connection in http] == [408] * len(http)
        assert wyoming_event(speaker.makefile("rb"))[1]["code"] == "408"

        request = form(hum(5), **GREET)
        with server.connect() as steady:
            for at in range(0, len(request), 130):
                steady.sendall(request[at : at + 130])
                time.sleep(0.1)
            assert reply(steady)[0] == 200


def test_slow_clients_block_neither_formatting_nor_stopping(toy_server):
    patient = ["--wyoming-port", 0, "--max-stall", "1:00:00", "--max-stop", 1]
    with toy_server(*patient) as server, ExitStack() as stack:
        http, speaker = unfinished(server, stack)
        deaf = stack.enter_context(server.connect(format_request(transcript(200_000))))
        assert deaf.recv(12) == b"HTTP/1.1 200"
        assert "Hello" in server.request("/harken/format?format=srt", "POST", transcript(1)).text

        working = stack.enter_context(server.connect(form(hum(36000), **GREET)))
        streaming = stack.enter_context(server.connect(form(hum(36000), stream="true", **GREET)))
        events = stack.enter_context(streaming.makefile("rb"))
        assert events.read(12) == b"HTTP/1.1 200"
        assert any(b"Hello." in event for event in events)
        server.process.terminate()
        drip_until_answered([*http, speaker])
        assert [reply(connection)[0] for connection in [*http, working]] == [503] * (len(http) + 1)
        assert wyoming_event(speaker.makefile("rb"))[1]["code"] == "503"
        assert b"had to stop" in events.read()
        assert server.process.wait(120) == 0


def test_a_huge_transcript_blocks_neither_small_ones_nor_stopping(toy_server):
    huge = json.dumps({"segments": [{"start": 0, "end": 86400, "text": " a" * 45_000_000}]})
    with toy_server("--max-stop", 0) as server, server.connect() as busy:
        before = server.peak_megabytes
        busy.sendall(format_request(huge.encode()))
        wait_until(lambda: server.peak_megabytes > before + 150)
        assert "Hello" in server.request("/harken/format?format=srt", "POST", transcript(1)).text
        server.process.terminate()
        assert server.process.wait(120) == 0 and busy.recv(12) == b""


def test_a_live_backlog_does_not_block_stopping(harken, tmp_path):
    speech = pcm(MORNING, 24000) + bytes(48000)
    with serve(harken, tmp_path, *TINY, "--max-stop", 1) as server, plain_socket(server) as live:
        for _ in range(300):
            live.send(append_event(speech))
        events_until(live, TEXT + "completed")
        server.process.terminate()
        assert "had to stop" in events_until(live, "error")[-1]["error"]["message"]
        with pytest.raises(ConnectionClosedOK):
            live.recv(120)
        assert server.process.wait(120) == 0


def test_a_client_that_half_closes_gets_its_answer(toy_server):
    def answer_to(connection):
        with connection:
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    with toy_server("--wyoming-port", 0, "-l", "en") as server:
        for request in [
            form(hum(600), **GREET),
            form(hum(600), stream="true", **GREET),
            form(hum(600), stream="true", **GREET).replace(b"HTTP/1.1", b"HTTP/1.0", 1),
            format_request(transcript(1)),
            format_request(transcript(1), "1.0"),
        ]:
            answer = answer_to(server.connect(request))
            assert answer.startswith(b"HTTP/1.1 200 OK\r\n") and b"Hello" in answer
            assert (b"transcript.text.done" in answer) == (b'"stream"' in request)

        with wyoming(server, utterance(hum(600)[44:])) as speaker:
            speaker.shutdown(socket.SHUT_WR)
            assert wyoming_event(speaker.makefile("rb"))[0] == "transcript"


@pytest.mark.parametrize("stream", ["false", "true"])
def test_a_client_that_closes_cancels_its_work(toy_server, stream):
    with toy_server() as server:
        with server.connect(form(hum(36000), stream=stream, **GREET)):
            wait_until(lambda: server.metric("harken_jobs") == 1)
        wait_until(lambda: " 499 " in server.log)
        assert server.metric("harken_audio_seconds_total") == 0


def test_wyoming_answers_pings_while_it_works(server):
    speech = wav(pcm(MORNING) * 100)[44:]
    chunk = {"type": "audio-chunk", "data": {"rate": 16000, "width": 2, "channels": 1}}
    events = line(chunk | {"payload_length": len(speech)}) + speech + line({"type": "audio-stop"})
    with wyoming(server, events + line({"type": "ping"}) + line({"type": "describe"})) as speaker:
        with speaker.makefile("rb") as file:
            assert [wyoming_event(file)[0] for _ in range(2)] == ["pong", "info"]
    wait_until(lambda: server.metric("harken_jobs") == 0)


def test_openais_client_does_not_time_out_while_its_work_goes_on(toy_server):
    with toy_server() as server, ExitStack() as stack:
        busy = stack.enter_context(server.connect(form(hum(36000), **GREET)))
        client = server.client().with_options(timeout=2)
        upload = {"file": ("a.wav", hum(3600)), "model": "whisper-1", "extra_body": GREET}
        assert client.audio.transcriptions.create(**upload).usage.seconds == 3600
        assert not select.select([busy], [], [], 0)[0]  # Other clients get no interim response.
