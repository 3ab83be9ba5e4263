"""whisper.cpp's route, and fields that a route does not take."""

import http.client
import json
from typing import Any

import openai
import pytest

import whisper_cpp_outputs as read
from serving import GREET, MORNING, Server, form, hum, pcm, silence, wav, words
from toy_model import GREETING

GERMAN = "Guten Morgen, ich wohne in Berlin und ich habe ein Haus."


def post(server: Server, audio: bytes, route: str = "/inference", **fields: Any) -> Any:
    request = form(audio, **fields).replace(b"/v1/audio/transcriptions", route.encode(), 1)
    with server.connect(request) as connection:
        response: Any = http.client.HTTPResponse(connection)
        response.begin()
        response.text = response.read().decode()
    return response


def test_verbose_json(server: Server) -> None:
    audio = wav(silence(2) + pcm(MORNING))
    response = post(server, audio, response_format="verbose_json", max_len=16, split_on_word="y")
    rows, whole = read.verbose_reply(response.text), json.loads(response.text)
    assert words(whole["text"]) == words(MORNING)
    assert len(rows) > 2 and all(len(text) <= 17 for _, _, text in rows)
    assert rows[0][0] == pytest.approx(2000, abs=300)
    assert whole["language"] == whole["detected_language"] == "english"
    assert whole["language_probabilities"]["en"] == whole["detected_language_probability"] > 0.5
    assert whole["warnings"] == []


def test_silence_gets_the_language_that_is_guessed(server: Server) -> None:
    whole = json.loads(post(server, wav(silence(1)), response_format="verbose_json").text)
    assert whole["segments"] == [] and whole["language"] == whole["detected_language"] != ""


def test_formats_fields_and_errors(toy_server: Any) -> None:
    def greet(**fields: Any) -> Any:
        return post(server, hum(3), **GREET, timestamps="false", **fields)

    with toy_server() as server:
        usual = {"temperature": "0.0", "temperature_inc": "0.2", "tinydiarize": "false"}
        usual |= {"audio_ctx": "0", "entropy_thold": "2.400000", "max_context": "-1"}
        usual |= {"vad_max_speech_duration_s": "3.40282347e+38"}
        assert json.loads(greet(**usual).text) == {"text": GREETING + "\n", "warnings": []}
        assert greet(response_format="text").text == GREETING + "\n"
        assert read.vtt(greet(response_format="vtt").text) == [(0, 3000, GREETING)]
        part = greet(response_format="srt", offset_t=1000, duration=1500, offset_n=4)
        assert read.srt(part.text) == [(1000, 2500, GREETING)] and part.text.startswith("5\n")
        assert part.headers["Content-Type"] == "application/x-subrip"
        detected = json.loads(greet(detect_language="true", response_format="verbose_json").text)
        assert (detected["text"], detected["duration"]) == ("", 3) and detected["detected_language"]

        ignored = greet(response_format="text", audio_ctx=768, colour="red")
        first, second = json.loads(ignored.headers["Harken-Warnings"])
        assert "audio_ctx" in first and "colour" in second
        for name in "suppress_nst", "suppress_non_speech", "carry_initial_prompt", "no_context":
            assert json.loads(greet(**{name: "true"}).text)["warnings"] == []
            (warning,) = json.loads(greet(**{name: "false"}).text)["warnings"]
            assert warning.startswith(f"{name} is ignored")
        for name, value in [("tinydiarize", "true"), ("translate", "maybe"), ("max_len", "x")]:
            refusal = greet(**{name: value})
            assert refusal.status == 400 and json.loads(refusal.text)["error"].startswith(name)
        for fields in [{}, {"detect_language": "true"}]:
            refusal = post(server, b"no audio", **fields)
            assert refusal.status == 400 and str(server.spool) not in refusal.text
        assert "/load is not supported" in post(server, b"", "/load", model="x.bin").text


def test_a_field_asks_for_a_translation(server: Server) -> None:
    def heard(route: str, **fields: str) -> list[str]:
        response = post(server, wav(pcm(GERMAN, voice="de")), route, language="de", **fields)
        return list(words(json.loads(response.text)["text"]))

    english = heard("/v1/audio/translations")
    assert "morning" in english and "morgen" in heard("/inference", translate="false")
    assert heard("/inference", translate="true") == english
    assert heard("/v1/audio/transcriptions", translate="true") == english
    assert heard("/v1/audio/transcriptions", task="translate") == english


def test_openais_routes_name_the_fields_that_they_ignore(server: Server) -> None:
    def warnings(route: str, **fields: Any) -> str:
        return " ".join(json.loads(post(server, wav(silence(1)), route, **fields).text)["warnings"])

    route = "/v1/audio/transcriptions"
    assert warnings(route, model="whisper-1", chunking_strategy="auto", blank="") == ""
    assert warnings(route, max_len=20, urgent="true").endswith("max_len, urgent")
    assert "always translates" in warnings("/v1/audio/translations", task="transcribe")


def test_languages_restrict_detection(server: Server) -> None:
    def language(*codes: str) -> str:
        fields = {"languages": list(codes), "temperature": 0.01, "best_of": 1}
        result = server.client().audio.transcriptions.create(
            file=wav(pcm(MORNING)), model="x", response_format="verbose_json", extra_body=fields
        )
        return str(result.language)

    assert language("de", "nl") in ("german", "dutch")
    with pytest.raises(openai.BadRequestError, match="'xx'") as refusal:
        language("en", "xx")
    assert refusal.value.param == "languages"
