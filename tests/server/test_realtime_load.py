"""Realtime sessions that are sent far more than a speaker would."""

import json

import pytest
from websockets.exceptions import ConnectionClosedError

from realtime_client import TEXT, append_event, events_until, plain_socket
from serving import MORNING, THANKS, pcm, silence, wait_until, words

UPDATE = json.dumps({"type": "session.update", "session": {}})
COMMIT = json.dumps({"type": "input_audio_buffer.commit"})
CLEAR = json.dumps({"type": "input_audio_buffer.clear"})


def turn(text):
    return pcm(text, 24000) + silence(1, 24000)


def configure(socket, **settings):
    socket.send(json.dumps({"type": "session.update", "session": {"audio": {"input": settings}}}))
    return events_until(socket, "session.updated")[-1]


def received_so_far(socket):
    events = []
    try:
        while True:
            events.append(json.loads(socket.recv(0)))
    except TimeoutError:
        return events


@pytest.mark.parametrize(
    ("seconds", "piece", "ending"),
    [(290, 1, [UPDATE]), (290, 290, [UPDATE]), (290, 1, [COMMIT, CLEAR]), (1000, 5, [UPDATE])],
)
def test_the_socket_stays_served_behind_a_backlog(server, seconds, piece, ending):
    audio = (turn(MORNING) * seconds)[: seconds * 48000]
    with plain_socket(server) as socket:
        for at in range(0, len(audio), piece * 48000):
            socket.send(append_event(audio[at : at + piece * 48000]))
        for message in ending:
            socket.send(message)
        events = []
        for _ in range(2):
            events += events_until(socket, TEXT + "completed")
            assert socket.ping().wait(120)
        events += received_so_far(socket)
    kinds = [event["type"] for event in events]
    assert not {"session.updated", "input_audio_buffer.cleared", "error"} & set(kinds)
    assert kinds.count(TEXT + "completed") < seconds / 8
    wait_until(lambda: server.metric("harken_streams") == 0)


def test_a_backlog_loses_nothing_and_keeps_its_order(server):
    texts = [MORNING, THANKS] * 3
    with plain_socket(server) as socket:
        socket.send(append_event(b"".join(turn(text) + silence(3, 24000) for text in texts[:5])))
        socket.send(append_event(turn(texts[5])))
        socket.send(UPDATE)
        events = events_until(socket, "session.updated")
    heard = [event["transcript"] for event in events if event["type"] == TEXT + "completed"]
    assert list(map(words, heard)) == list(map(words, texts))
    assert max(event["seconds"] for event in events if event["type"] == "harken.behind") > 25


def test_the_largest_messages_take_bounded_memory(toy_server):
    samples = 17_250_000  # 36 minutes of mu-law, in 23 MB of base64.
    with toy_server() as server, plain_socket(server) as socket:
        before = server.peak_megabytes
        long_text = "ab " * 7_500_000
        updated = configure(socket, transcription={"prompt": long_text})
        assert "prompt is cut" in updated["warnings"][0]
        socket.send(json.dumps({"type": "unknown", "event_id": long_text}))
        assert len(socket.recv(120)) < 100_000

        configure(socket, format={"type": "audio/pcmu"})
        socket.send(append_event(b"\xff" * samples))
        wait_until(lambda: server.metric("harken_audio_seconds_total") > 400)
        assert server.peak_megabytes - before < 250


def test_a_message_past_the_limit_ends_the_session_after_its_text(server):
    with plain_socket(server) as socket:
        configure(socket, turn_detection=None)
        socket.send(append_event(turn(THANKS)))
        socket.send(append_event(bytes(18_000_000)))
        *_, completed, error = events_until(socket, "error")
        assert words(completed["transcript"]) == words(THANKS)
        assert "24000000" in error["error"]["message"]
        with pytest.raises(ConnectionClosedError, match="1009"):
            socket.recv(120)


def test_uncommitted_text_is_not_lost_when_turn_detection_begins(server):
    with plain_socket(server) as socket:
        configure(socket, turn_detection=None)
        socket.send(append_event(turn(THANKS)))
        detection = {"audio": {"input": {"turn_detection": {"type": "server_vad"}}}}
        socket.send(json.dumps({"type": "session.update", "session": detection}))
        socket.send(append_event(turn(MORNING)))
        heard = [events_until(socket, TEXT + "completed")[-1]["transcript"] for _ in range(2)]
    assert list(map(words, heard)) == [words(THANKS), words(MORNING)]
