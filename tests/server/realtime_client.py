"""Steps of a realtime session, through OpenAI's own client or a plain WebSocket."""

import base64
import json

import openai
import websockets.sync.client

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


def plain_socket(server):
    address = f"ws://127.0.0.1:{server.port}/v1/realtime"
    return websockets.sync.client.connect(address, proxy=None, max_queue=None, ping_interval=None)


def append_event(audio):
    return json.dumps(
        {"type": "input_audio_buffer.append", "audio": base64.b64encode(audio).decode()}
    )


def events_until(socket, kind):
    events = [json.loads(socket.recv(300))]
    while events[-1]["type"] != kind:
        assert events[-1]["type"] != "error", events[-1]
        events.append(json.loads(socket.recv(300)))
    return events
