"""Steps of a realtime session, through OpenAI's own client."""

import base64

import openai

TEXT = "conversation.item.input_audio_transcription."


def connect(url, key="none"):
    client = openai.OpenAI(api_key=key, websocket_base_url=f"ws{url.removeprefix('http')}/v1")
    return client.realtime.connect(extra_query={"intent": "transcription"})


def configure(connection, **settings):
    connection.session.update(session={"type": "transcription", "audio": {"input": settings}})
    return until(connection, "session.updated")[-1]


def send(connection, audio, piece=4801):
    for i in range(0, len(audio), piece):
        connection.input_audio_buffer.append(audio=base64.b64encode(audio[i : i + piece]).decode())


def until(connection, kind):
    events = [connection.recv()]
    while events[-1].type != kind:
        assert events[-1].type != "error", events[-1]
        events.append(connection.recv())
    return events
