"""The routes that the web page needs: a recording's sound and waveform, and a script's times."""

import http.client
import io
import json
import struct
import wave

import pytest

from browsing import segment
from serving import hum, serve, wav


@pytest.fixture(scope="module")
def server(harken, toy, tmp_path_factory):
    limits = ("--max-duration", 60, "--max-upload", "200K", "--api-key", "sesame")
    with serve(
        harken, tmp_path_factory.mktemp("sound"), "-m", toy, "-d", "cpu", *limits
    ) as running:
        yield running


def post(server, path: str, body: bytes, key: str = "sesame") -> tuple[int, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
    connection.request("POST", f"/harken/{path}", body, {"Authorization": f"Bearer {key}"})
    response = connection.getresponse()
    return response.status, response.read()


def packed(samples: list[int]) -> bytes:
    return struct.pack(f"<{len(samples)}h", *samples)


def test_the_sound_has_every_sample(server):
    file = wav(packed([*range(-32768, 32768), 32767]))
    assert post(server, "sound", file) == (200, file)


def test_the_waveform_has_a_peak_for_each_hundredth_of_a_second(server):
    samples = [0] * 160 + [0] * 159 + [-8192] + [32767] * 160 + [2048]
    assert post(server, "waveform", wav(packed(samples))) == (200, bytes([0, 128, 255, 64]))


def test_a_channel_can_be_chosen(server):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, 2, 16000, 0, "NONE", ""))
        writer.writeframes(packed([100, -2000] * 500))
    assert post(server, "sound?channel=1", file.getvalue()) == (200, wav(packed([-2000] * 500)))


@pytest.mark.parametrize("route", ["sound", "waveform"])
def test_refusals(server, route):
    assert post(server, route, hum(1), key="wrong")[0] == 401
    assert post(server, route, bytes(300_000))[0] == 413
    for query, body, status, start in [
        ("", b"just some text", 400, "the upload: "),
        ("?track=3", hum(1), 400, "the upload: there is no audio track 3"),
        ("?track=first", hum(1), 400, "track: "),
        ("", hum(61), 413, "the recording is over the limit of 60 seconds"),
    ]:
        found, reply = post(server, route + query, body)
        assert (found, json.loads(reply)["error"]["message"][: len(start)]) == (status, start)


def test_a_script_is_timed_by_a_transcript(server):
    def align(**fields: str) -> tuple[int, dict]:
        head = '--edge\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
        body = "".join(head.format(*field) for field in fields.items()) + "--edge--\r\n"
        headers = {
            "Authorization": "Bearer sesame",
            "Content-Type": "multipart/form-data; boundary=edge",
        }
        response = server.request("/harken/align", "POST", body, **headers)
        return response.status, json.loads(response.text)

    heard = json.dumps({"segments": [segment(1, "we sail at dawn")]})
    status, timed = align(script="We sail, at dawn!", transcript=heard)
    (line,) = timed["segments"]
    assert (status, line["start"], line["end"], line["text"]) == (200, 5, 9, " We sail, at dawn!")
    for fields, fault in [
        ({"transcript": heard}, "script"),
        ({"script": "Hello.", "transcript": "{"}, "transcript"),
        ({"script": "Hello.", "transcript": heard, "file": "x"}, None),
    ]:
        status, reply = align(**fields)
        assert (status, reply["error"]["param"]) == (400, fault)
