"""harken.Model on recordings: its inputs, results and errors."""

import io
import json
import logging
import pickle

import numpy as np
import pytest

import harken
import random_parakeet
from spoken import MORNING, RATE, WINDOW, pause, pcm, save, speak, words

QUICK = {"language": "en", "beam_size": 1}


@pytest.fixture(scope="module")
def result(model, talk):
    return model.transcribe(talk, word_timestamps=True)


def test_every_format_is_the_commands(cli, talk, result, tmp_path):
    assert words(result.text) == words(MORNING)
    assert (result.language, result.duration) == ("en", pytest.approx(3.5, abs=1))
    cli(talk, "-m", "tiny", "-d", "cpu", "--word-timestamps", "-f", "all,md,docx", "-o", tmp_path)
    for name in ("txt", "srt", "vtt", "json", "tsv", "csv", "lrc", "md", "docx"):
        result.save(tmp_path / f"ours.{name.upper()}")
        ours = (tmp_path / f"ours.{name.upper()}").read_bytes()
        assert ours == (tmp_path / f"talk.{name}").read_bytes()


def test_a_script_is_timed(model, talk, result, tmp_path):
    script = tmp_path / "script.txt"
    script.write_text(f"{MORNING.upper()}\nNobody ever said this.")
    timed = model.align(talk, script)
    assert [segment.unspoken for segment in timed.segments] == [False, True]
    assert [word.word for word in timed.words] == [word.word.upper() for word in result.words]
    assert [word.start for word in timed.words] == [word.start for word in result.words]
    assert timed.warnings[0].startswith("line 2 was not spoken")
    assert result.align(script.read_text()) == timed
    with pytest.raises(harken.InvalidArgumentError, match="Path"):
        model.align(talk, str(script))


def test_results_are_plain_data(result):
    assert pickle.loads(pickle.dumps(result)) == result
    copy = harken.Transcript.from_json("\ufeff" + result.to_json())
    assert harken.Transcript.from_json(result.to_json().encode("utf-16")) == copy
    assert copy == result
    assert "".join(word.word for word in copy.words).strip() == copy.text
    assert result.to_dict()["segments"][0]["words"][0]["word"] == " Good"
    assert result.to_srt(max_words=1).count("-->") == len(result.words)
    copy.segments[0].text = " Corrected."
    assert "Corrected." in copy.to_vtt()
    with pytest.raises(harken.BadInputError, match="segments"):
        harken.Transcript.from_json(json.dumps({"text": "x"}))
    with pytest.raises(harken.InvalidArgumentError, match="docx"):
        result.format("docx")
    with pytest.raises(harken.InvalidArgumentError, match="above zero"):
        result.to_srt(max_line_width=0)


def test_every_kind_of_input_gives_the_same_samples(talk, tmp_path, monkeypatch):
    samples = harken.load_audio(talk)
    assert samples.dtype == np.float32
    assert np.allclose(samples, speak(MORNING), atol=1e-4)
    odd = tmp_path / "é \udcff.wav"
    odd.write_bytes(talk.read_bytes())
    same = [str(odd), talk.read_bytes(), bytearray(talk.read_bytes()), io.BytesIO(odd.read_bytes())]
    same += [samples.astype(float), pcm(samples), pcm(samples).astype(np.int32) << 16]
    same += [samples[None], samples[:, None], np.stack([samples, samples]), samples.tolist()]
    for audio in same:
        assert np.allclose(harken.load_audio(audio), samples, atol=1e-4)
    monkeypatch.setattr(harken.audio, "MEMORY_BYTES", 10)
    assert np.array_equal(harken.load_audio(io.BytesIO(talk.read_bytes())), samples)


def test_an_array_at_another_rate_is_resampled():
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate) / 2

    resampled = harken.load_audio(tone(44100), sample_rate=44100)
    assert np.allclose(resampled[500:-500], tone(RATE)[500:-500], atol=0.01)


def test_one_channel_of_an_array_can_be_chosen(model):
    left, right = speak(MORNING), speak(WINDOW)
    both = np.zeros((max(len(left), len(right)), 2), left.dtype)
    both[: len(left), 0], both[: len(right), 1] = left, right
    doubled = np.repeat(both, 2, axis=0)
    for channel, text in enumerate([MORNING, WINDOW]):
        heard = model.transcribe(doubled, sample_rate=2 * RATE, channel=channel, **QUICK)
        assert words(heard.text) == words(text) and not heard.incomplete
    with pytest.raises(harken.BadInputError, match="no channel 2"):
        model.transcribe(both, channel=2, **QUICK)


def test_a_recording_that_is_passed_over_marks_the_transcript(model, talk):
    heard = model.transcribe(talk.read_bytes() + b"fLaC\0\0\0\x22" + bytes(20), **QUICK)
    assert heard.text and heard.incomplete
    assert ["passed over" in warning for warning in heard.warnings] == [True]


def test_many_come_in_order_and_a_bad_one_spoils_no_other(model, talk, tmp_path):
    with talk.open("rb") as file:
        inputs = [tmp_path / "absent.wav", speak(WINDOW), b"not audio", pause(1), file]
        seen = []
        absent, window, junk, silence, morning = model.transcribe_many(
            inputs, errors="return", progress=seen.append, **QUICK
        )
    assert isinstance(absent, FileNotFoundError)
    assert isinstance(junk, harken.BadInputError)
    assert (words(window.text), words(morning.text)) == (words(WINDOW), words(MORNING))
    assert (silence.text, silence.language) == ("", None)
    assert seen[-1] == harken.Progress(5, 5, "file")

    outcomes = model.transcribe_many(iter([pause(1), b"not audio"]))
    assert next(outcomes).duration == 1
    with pytest.raises(harken.BadInputError):
        next(outcomes)
    assert len(list(model.transcribe_many([tmp_path / "no"] * 50, errors="return"))) == 50


def test_a_generator_may_refill_its_array(model):
    def refilled(buffer):
        for text in [MORNING, WINDOW]:
            buffer[:] = 0
            buffer[: len(speak(text))] = speak(text)
            yield buffer

    heard = model.transcribe_many(refilled(pause(6)), **QUICK)
    assert [words(result.text) for result in heard] == [words(MORNING), words(WINDOW)]


def test_a_stream_keeps_the_recordings_clock_and_reports_progress(model):
    audio = np.concatenate([speak(MORNING), pause(2), speak(WINDOW)])
    seen = []
    segments = list(model.stream(audio, start=4.5, progress=seen.append, **QUICK))
    assert words("".join(segment.text for segment in segments)) == words(WINDOW)
    assert segments[0].start > 4.5
    assert seen[-1].done == pytest.approx(len(audio) / RATE, abs=0.01) == seen[-1].total


def test_channels_become_speakers(model):
    left = np.concatenate([speak(MORNING), pause(len(speak(WINDOW)) / RATE)])
    right = np.concatenate([pause(len(speak(MORNING)) / RATE), speak(WINDOW)])
    found = model.transcribe(np.stack([left, right]), speakers_by_channel=True, **QUICK).segments
    assert None is not found[0].speaker != found[-1].speaker
    assert words(found[-1].text)[-1] == "leave"


def test_doubts_are_logged_and_a_bar_is_drawn(model, tmp_path, caplog, capsys):
    path = save(tmp_path / "short.wav", pause(1))
    with caplog.at_level(logging.WARNING, "harken"):
        (warning,) = model.transcribe(path, start=5).warnings
    assert caplog.messages == [f"{path}: {warning}"]
    assert capsys.readouterr().err == ""
    model.transcribe(path, progress=True)
    assert "100%" in capsys.readouterr().err


def test_live_text_becomes_final(model):
    data = pcm(np.concatenate([pause(1), speak(MORNING)])).tobytes()
    chunks = [data[at : at + 3001] for at in range(0, len(data), 3001)]
    events = list(model.live(chunks, previews=False, **QUICK))
    assert (events[0].type, events[-1].type) == ("speech_started", "turn_ended")
    assert events[0].start == pytest.approx(1, abs=0.3)
    assert words("".join(e.text for e in events if e.type == "final")) == words(MORNING)
    with model.open_live() as session:
        assert session.events(timeout=0.06) == session.flush() == []
    with pytest.raises(harken.InvalidArgumentError, match="closed"):
        session.push(b"")


@pytest.mark.parametrize(
    ("audio", "options", "error", "message"),
    [
        ("https://example.com/a.mp3", {}, harken.MissingFileError, "download it"),
        (b"", {}, harken.BadInputError, "empty"),
        (None, {}, TypeError, "not NoneType"),
        (io.StringIO("text"), {}, TypeError, '"rb"'),
        (np.zeros((20, 99)), {}, harken.InvalidArgumentError, "transcribe_many"),
        (np.arange(9), {}, harken.InvalidArgumentError, "int64"),
        (pause(1), {"sample_rate": 16}, harken.InvalidArgumentError, "sample rate"),
        (pause(1), {"beams": 2}, TypeError, "no option 'beams'; .*beam_size"),
        (pause(1), {"beam_size": "two"}, TypeError, "beam_size cannot be 'two'"),
        (pause(1), {"vad": "no"}, TypeError, "vad cannot be 'no'"),
        (pause(1), {"beam_size": 99}, harken.InvalidArgumentError, "between 1 and 15"),
        (pause(1), {"task": "sing"}, harken.InvalidArgumentError, "transcribe, translate"),
        (pause(1), {"language": "Elvish"}, harken.InvalidArgumentError, "Elvish"),
        (pause(1), {"prompt": "x" * 10**7}, harken.TooLargeError, "at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_calls_get_typed_errors(model, audio, options, error, message):
    with pytest.raises(error, match=message):
        model.transcribe(audio, **options)


def test_the_annotations_list_the_options_that_there_are(model):
    for call, typed in (model.stream, harken.Options), (model.open_live, harken.LiveOptions):
        with pytest.raises(TypeError) as refusal:
            call(*[pause(1)] * (typed is harken.Options), unknown=1)
        taken = str(refusal.value).partition("there are ")[2].split(", ")
        assert set(taken) == typed.__optional_keys__


@pytest.mark.parametrize("name", sorted(harken.Options.__optional_keys__))
def test_every_option_reaches_the_engine(model, name):
    with pytest.raises(TypeError, match=f"{name} cannot be"):
        model.stream(pause(1), **{name: object()})


def test_bad_models_and_devices_get_typed_errors():
    with pytest.raises(harken.BadModelError, match="unknown model 'enormous'"):
        harken.Model("enormous", device="cpu")
    with pytest.raises(harken.NoDeviceError):
        harken.Model("tiny", device="cuda:99")
    with pytest.raises(harken.InvalidArgumentError, match="int4"):
        harken.Model("tiny", weights="int2")
    assert "cpu" in [device.id for device in harken.devices() if not device.problem]


def test_parakeet_gives_what_the_command_gives(cli, talk, tmp_path):
    folder = random_parakeet.save("plain", tmp_path)
    expected = json.loads(cli(talk, "-m", folder, "-d", "cpu", "-f", "json").out)
    with harken.Model(folder, device="cpu") as parakeet:
        texts = [one.text for one in parakeet.transcribe_many([talk] * 3)]
        with pytest.raises(ValueError, match="prompt"):
            parakeet.transcribe(talk, prompt="Dear all,")
    assert texts == [expected["text"].strip()] * 3 and texts[0]
