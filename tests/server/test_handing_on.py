"""Documents, subtitles that are read, and their rules."""

import io
import json
import urllib.error
import urllib.request
import zipfile

import pytest

from serving import MORNING, form, pcm, wav

SRT = b"1\r\n00:00:01,000 --> 00:00:01,500\r\n<i>Ten letter</i>\r\n"


def post(server, path, body, headers=None):
    request = urllib.request.Request(f"http://127.0.0.1:{server.port}{path}", body, headers or {})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read(), response.headers


def upload(server, **fields):
    return post(server, "/v1/audio/transcriptions", *form(wav(pcm(MORNING)), **fields))


def test_subtitles_are_read_and_held_to_rules(server):
    body, _ = post(server, "/harken/format?format=json", SRT)
    assert json.loads(body)["text"] == " Ten letter"
    body, _ = post(server, "/harken/format?format=srt&max_reading_speed=5&offset=1", body)
    assert body == b"1\n00:00:02,000 --> 00:00:04,000\n<i>Ten letter</i>\n\n"
    _, headers = post(server, "/harken/format?format=srt&offset=-2", SRT)
    assert "left out" in headers["Harken-Warnings"]
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post(server, "/harken/format?format=srt&min_gap=wide", SRT)
    assert json.load(refusal.value)["error"]["param"] == "min_gap"


def test_an_upload_becomes_a_document(server):
    body, headers = upload(server, response_format="docx", offset="1:00:00")
    assert headers["Content-Type"].endswith("wordprocessingml.document")
    document = zipfile.ZipFile(io.BytesIO(body)).read("word/document.xml")
    assert b"01:00:00" in document and b"Good morning" in document
