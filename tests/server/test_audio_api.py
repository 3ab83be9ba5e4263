"""The transcription and translation routes, through OpenAI's own client."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from serving import MORNING, THANKS, form, pcm, reply, silence, wait_until, wav, words


def transcribe(server, samples, **fields):
    # The name and the type are wrong, as clients' often are.
    file = ("../../talk.mp3", wav(samples), "text/plain")
    return server.client().audio.transcriptions.create(file=file, model="whisper-1", **fields)


@pytest.mark.parametrize("target", ["?a=b", "*", "xindex.html"])
def test_a_path_that_is_empty_or_has_no_slash_is_not_found(server, target):
    assert reply(server.connect(f"GET {target} HTTP/1.1\r\n\r\n".encode()))[0] == 404


def test_models_and_health(server):
    assert server.client().models.retrieve("whisper-1").id == "tiny"
    assert [model.id for model in server.client().models.list()] == ["tiny"]
    assert server.request("/health").status == 200
    assert server.request("/nowhere").status == 404
    assert server.request("/v1/audio/transcriptions").status == 405


@pytest.mark.parametrize("kind", ["json", "text", "srt", "vtt"])
def test_formats(server, kind):
    result = transcribe(server, pcm(MORNING), response_format=kind)
    text = result.text if kind == "json" else result
    assert words(text)[-7:] == words(MORNING)
    assert text.startswith({"srt": "1\n00:00:00,", "vtt": "WEBVTT\n"}.get(kind, "Good"))


def test_verbose_json_with_words_and_our_own_fields(server):
    samples = silence(2) + pcm(MORNING)
    result = transcribe(
        server,
        samples,
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
        language=" English",
        prompt="A radio programme.",
        extra_body={"beam_size": 2, "hotwords": "show", "vad_filter": True},
    )
    assert (result.language, result.task) == ("english", "transcribe")
    assert result.duration == pytest.approx(len(samples) / 32000, abs=0.001)
    assert words(" ".join(word.word for word in result.words)) == words(MORNING)
    assert result.words[0].start == pytest.approx(2, abs=0.3)
    assert None not in result.segments[0].model_dump().values()


def test_streamed_deltas_join_to_the_text(server):
    samples = pcm(MORNING) + silence(3) + pcm(THANKS)
    *deltas, done = transcribe(server, samples, stream=True)
    assert {event.type for event in deltas} == {"transcript.text.delta"}
    assert "".join(event.delta for event in deltas) == done.text
    assert words(done.text) == words(MORNING + THANKS)


def test_translation(server, test_data):
    with (test_data / "speech/multilingual/fleurs-es-000.ogg").open("rb") as file:
        result = server.client().audio.translations.create(
            file=file, model="whisper-1", response_format="verbose_json"
        )
    assert (result.task, result.language) == ("translate", "english")
    assert {"the", "of", "is", "to", "a"} & set(words(result.text))
    assert not {"el", "que", "de"} & set(words(result.text))


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": "braille"}, "response_format"),
        ({"language": "elvish"}, "language"),
        ({"temperature": 7}, "temperature"),
        ({"extra_body": {"beam_size": "wide"}}, "beam_size"),
    ],
)
def test_a_bad_field_is_named(server, fields, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        transcribe(server, silence(1), **fields)
    assert refusal.value.param == param


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("content", [b"", b"not audio" * 999])
def test_bad_audio_is_a_400_that_names_no_path(server, content, stream):
    with pytest.raises(openai.BadRequestError) as refusal:
        server.client().audio.transcriptions.create(
            file=("a.wav", content), model="x", stream=stream
        )
    assert refusal.value.param == "file"
    assert str(server.spool) not in refusal.value.message


def test_a_model_field_never_names_a_path_or_a_download(server):
    for model in ["/etc/passwd", "openai/whisper-small", "base"]:
        assert reply(server.connect(form(wav(silence(1)), model=model)))[0] == 200
    assert server.log.count("loaded ") == 1


def test_nothing_of_one_request_appears_in_another(server):
    clips = [pcm(MORNING), silence(5), pcm(THANKS), silence(1)]
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda clip: transcribe(server, clip).text, clips))
    assert [words(text) for text in texts] == [words(MORNING), [], words(THANKS), []]
    assert transcribe(server, silence(5)).text == ""


def test_short_work_overtakes_long_and_a_client_that_leaves_cancels(server):
    speech = pcm(MORNING) + pcm(THANKS)
    ten_minutes = wav(speech * (600 * 32000 // len(speech)))
    before = server.metric("harken_audio_seconds_total")
    with server.connect(form(ten_minutes, stream="true")) as long_request:
        assert b" 200 " in long_request.recv(100)
        assert words(transcribe(server, pcm(THANKS)).text) == words(THANKS)
        wait_until(lambda: server.metric("harken_jobs") == 1, 10)
    wait_until(lambda: server.metric("harken_jobs") == 0)
    assert server.metric("harken_audio_seconds_total") - before < 10
    assert server.metric('harken_requests_total{route="/v1/audio/transcriptions",status="499"}')
    assert not list(server.spool.iterdir())


def test_a_form_sent_a_byte_at_a_time_or_in_chunks(server):
    request = form(wav(silence(0.01)) + b"\r\n--edg\r\n--", response_format="verbose_json")
    with server.connect() as connection:
        for i in range(len(request)):
            connection.sendall(request[i : i + 1])
        assert reply(connection)[1]["duration"] == 0.01

    body = request.split(b"\r\n\r\n", 1)[1]
    pieces = (body[i : i + 7] for i in range(0, len(body), 7))
    kind = {"Content-Type": 'Multipart/Form-Data; charset=utf-8; Boundary="edge"'}
    assert server.request("/v1/audio/transcriptions", "POST", pieces, **kind).status == 200
    assert server.request("/v1/audio/transcriptions", "POST", body[:-12], **kind).status == 400
    assert reply(server.connect(b"\x16\x03\x01 hello\r\n\r\n"))[0] == 400
