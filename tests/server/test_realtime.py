"""The realtime WebSocket, through OpenAI's own client."""

import subprocess

import pytest

from realtime_client import TEXT, configure, connect, send, until
from serving import MORNING, THANKS, pcm, silence, words


def test_the_server_finds_the_turns(server):
    with connect(server.url) as connection:
        assert connection.recv().type == "session.created"
        for text in (MORNING, THANKS):
            send(connection, silence(1, 24000) + pcm(text, 24000) + silence(1, 24000))
        events = until(connection, TEXT + "completed") + until(connection, TEXT + "completed")

    items = list(dict.fromkeys(event.item_id for event in events))
    for item, text in zip(items, (MORNING, THANKS), strict=True):
        own = [event for event in events if event.item_id == item]
        deltas = [event.delta for event in own if event.type == TEXT + "delta"]
        steps = [event.type.split(".")[-1] for event in own if event.type != TEXT + "delta"]
        assert steps == ["speech_started", "speech_stopped", "committed", "completed"]
        assert "".join(deltas) == own[-1].transcript
        assert words(own[-1].transcript) == words(text)
    assert events[0].audio_start_ms == pytest.approx(1000, abs=200)
    assert [e.previous_item_id for e in events if e.type.endswith("committed")] == [None, items[0]]


@pytest.mark.parametrize(("kind", "codec"), [("audio/pcmu", "mulaw"), ("audio/pcma", "alaw")])
def test_the_client_commits_and_clears_telephone_audio(server, kind, codec):
    def encoded(text):
        command = f"ffmpeg -v error -f s16le -ar 8000 -i - -f {codec} -".split()
        return subprocess.run(command, input=pcm(text, 8000), capture_output=True).stdout

    with connect(server.url) as connection:
        updated = configure(
            connection, format={"type": kind}, turn_detection=None, transcription={"language": "en"}
        )
        assert updated.session.audio.input.format.type == kind
        send(connection, encoded(THANKS))
        connection.input_audio_buffer.clear()
        until(connection, "input_audio_buffer.cleared")
        send(connection, encoded(MORNING))
        connection.input_audio_buffer.commit()
        committed, *_, completed = until(connection, TEXT + "completed")
    assert (committed.type, committed.item_id) == (
        "input_audio_buffer.committed",
        completed.item_id,
    )
    assert words(completed.transcript) == words(MORNING)


def test_bad_events_get_errors_and_the_session_goes_on(server):
    bad = [
        {"type": "input_audio_buffer.commit"},
        {"type": "input_audio_buffer.append", "audio": "not base64!"},
        {"type": "input_audio_buffer.append", "audio": 7},
        {"type": "response.create"},
        {"type": "session.update", "session": {"input_audio_format": "opus"}},
        {"type": "session.update", "session": {"input_audio_transcription": {"language": "zz"}}},
    ]
    with connect(server.url) as connection:
        connection.recv()
        for i, event in enumerate(bad):
            connection.send({**event, "event_id": str(i)})
            assert connection.recv().error.event_id == str(i)
        flat = {"input_audio_format": "pcm16"}
        connection.send({"type": "transcription_session.update", "session": flat})
        assert connection.recv().type == "transcription_session.updated"
        send(connection, silence(1))
        connection.input_audio_buffer.commit()
        assert until(connection, TEXT + "completed")[-1].transcript == ""
