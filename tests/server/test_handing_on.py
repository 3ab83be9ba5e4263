"""Documents, subtitles that are read, their rules, and scripts."""

import io
import json
import zipfile

import openai
import pytest

from serving import MORNING, pcm, silence, wav

SRT = b"1\r\n00:00:01,000 --> 00:00:01,500\r\n<i>Ten letter</i>\r\n"


def upload(server, response_format, **fields):
    return server.client().audio.transcriptions.with_raw_response.create(
        model="tiny",
        file=wav(silence(2) + pcm(MORNING)),
        response_format=response_format,
        extra_body={"language": "en", "beam_size": 1, **fields},
    )


def test_subtitles_are_read_and_held_to_rules(server):
    def convert(query, body=SRT):
        return server.request(f"/harken/format?format={query}", "POST", body)

    saved = convert("json").text
    assert json.loads(saved)["text"] == " Ten letter"
    ruled = convert("srt&max_reading_speed=5&offset=1", saved.encode()).text
    assert ruled == "1\n00:00:02,000 --> 00:00:04,000\n<i>Ten letter</i>\n\n"
    assert "left out" in convert("srt&offset=-2").headers["Harken-Warnings"]
    assert json.loads(convert("srt&min_gap=wide").text)["error"]["param"] == "min_gap"


def test_an_upload_becomes_a_document(server):
    response = upload(server, "docx", offset="1:00:00")
    assert response.headers["Content-Type"].endswith("wordprocessingml.document")
    document = zipfile.ZipFile(io.BytesIO(response.content)).read("word/document.xml")
    assert b">01:00:0" in document and b"Good morning" in document


def test_a_script_is_timed(server):
    script = f"{MORNING.upper()}\nNobody ever said this."
    result = json.loads(upload(server, "verbose_json", script=script).content)
    spoken, unspoken = result["segments"]
    assert (spoken["text"], spoken["start"]) == (" " + MORNING.upper(), pytest.approx(2, abs=0.3))
    assert unspoken["unspoken"] and result["warnings"][0].startswith("line 2 was not spoken")
    with pytest.raises(openai.BadRequestError, match="script: line 1"):
        upload(server, "srt", script="00:00:01,0O0 --> 00:00:02,000\nHello.")
