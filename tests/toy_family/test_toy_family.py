"""A second family of models, registered by one line, serves files, live text and the server."""

import dataclasses
import json

import pytest

from serving import MORNING, THANKS, pcm, serve, silence, wav, words


@pytest.fixture(scope="module")
def command(harken):
    return dataclasses.replace(harken, path=harken.path.with_stem("harken_with_toy"))


@pytest.fixture
def model(tmp_path):
    (tmp_path / "duck.toy").write_text("quack")
    return ("-m", str(tmp_path / "duck.toy"), "-d", "cpu")


def talk(times):
    return (pcm(MORNING) + pcm(THANKS)) * times


def assert_covers(text, audio):
    """The toy writes a word for each half second of sound, and speech has few pauses."""
    assert set(words(text)) == {"quack"}
    assert 1.5 < len(words(text)) / (len(audio) / 32000) < 2.3


def test_a_file_is_cut_to_its_windows_and_timed_on_the_recordings_clock(command, model, tmp_path):
    (tmp_path / "talk.wav").write_bytes(wav(silence(20) + talk(8)))
    command(tmp_path / "talk.wav", *model, "--word-timestamps", "-f", "json", "-o", tmp_path)
    transcript = json.loads((tmp_path / "talk.json").read_text())
    assert_covers(transcript["text"], talk(8))
    assert (transcript["language"], len(transcript["segments"]) > 3) == ("en", True)
    assert transcript["segments"][0]["words"][0]["start"] == pytest.approx(20, abs=0.3)
    assert transcript["segments"][-1]["end"] == pytest.approx(20 + len(talk(8)) / 32000, abs=0.8)


def test_live_text_needs_no_context(command, model):
    assert_covers(command("live", *model, "--no-previews", "-", stdin=talk(6)).out, talk(6))


def test_the_server_serves_it(command, model, tmp_path):
    with serve(command, tmp_path, *model) as server:
        reply = server.client().audio.transcriptions.create(model="toy", file=wav(talk(4)))
    assert_covers(reply.text, talk(4))


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--prompt", "Ada"], "takes no prompt"),
        (["-l", "de"], "knows only English"),
        (["--task", "translate"], "cannot translate"),
    ],
)
def test_what_it_cannot_do_is_refused(command, model, flags, reason):
    result = command("-", *model, *flags, stdin=wav(talk(1)), check=False)
    assert (result.code != 0, reason in result.err) == (True, True), result.err


def test_the_usual_command_does_not_know_it(harken, model):
    result = harken("-", *model, stdin=wav(talk(1)), check=False)
    assert (result.code, "duck.toy" in result.err) == (1, True)
