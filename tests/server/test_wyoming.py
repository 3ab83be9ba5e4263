"""Home Assistant's protocol, through its own client."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from serving import MORNING, THANKS, pcm, words


def converse(server, *rounds):
    """Sends each round of messages on one connection, and gives the answer to each."""

    async def talk():
        answers = []
        async with AsyncTcpClient("127.0.0.1", server.wyoming_port) as client:
            for messages in rounds:
                for message in messages:
                    await client.write_event(message.event())
                answers.append(await client.read_event())
        return answers

    with ThreadPoolExecutor(1) as pool:  # A browser's event loop may own this thread.
        return pool.submit(asyncio.run, talk()).result()


def utterance(audio, rate, channels=1):
    chunks = [
        AudioChunk(rate, 2, channels, audio[i : i + 2048]) for i in range(0, len(audio), 2048)
    ]
    return [AudioStart(rate, 2, channels), *chunks, AudioStop()]


def test_describe_and_ping(server):
    info, pong = converse(server, [Describe()], [Ping("hello")])
    (model,) = Info.from_event(info).asr[0].models
    assert model.name == "tiny" and model.installed and {"en", "de"} <= set(model.languages)
    assert len(model.languages) == 99 and "yue" not in model.languages  # It came with large-v3.
    assert Pong.from_event(pong).text == "hello"


def test_utterances_in_any_format_on_one_connection(server):
    mono = pcm(THANKS, 44100)
    stereo = b"".join(mono[i : i + 2] * 2 for i in range(0, len(mono), 2))
    answers = converse(
        server,
        [Transcribe(language="en-US"), *utterance(pcm(MORNING), 16000)],
        utterance(stereo, 44100, 2),
        utterance(b"", 16000),
    )
    texts = [words(Transcript.from_event(answer).text) for answer in answers]
    assert texts == [words(MORNING), words(THANKS), []]


def test_bad_input_gets_an_error(server):
    (answer,) = converse(server, utterance(b"\0\0", rate=3))
    assert "rate" in Error.from_event(answer).text
    for line in [b"POST / HTTP/1.1\r\n", b'{"type": "x", "payload_length": 1e12}\n', b"[" * 9999]:
        with socket.create_connection(("127.0.0.1", server.wyoming_port), timeout=60) as peer:
            peer.sendall(line + b"\n")
            assert b'"error"' in peer.recv(999)


def test_a_new_start_drops_unfinished_audio(server):
    unfinished = utterance(pcm(THANKS, 22050), 22050)[:-1]
    (answer,) = converse(server, [*unfinished, *utterance(pcm(MORNING), 16000)])
    assert words(Transcript.from_event(answer).text) == words(MORNING)


def test_names_guide_the_spelling(server):
    speech = utterance(pcm("Please call Katherine today."), 16000)
    answers = converse(server, speech, [Transcribe(transcript_names=["Kathryn"]), *speech])
    assert ["Kathryn" in Transcript.from_event(a).text for a in answers] == [False, True]


def test_warnings_are_in_the_transcript_and_the_log(server):
    request = Transcribe(transcript_names=[f"Name{i}" for i in range(300)])
    (answer,) = converse(server, [request, *utterance(pcm(THANKS), 16000)])
    warning = answer.data["warnings"][0]
    assert "hotwords are trimmed" in warning and warning in server.log
    assert Transcript.is_type(answer.type) and Transcript.from_event(answer).language == "en"
