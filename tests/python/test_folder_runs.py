"""harken.transcribe_folder, which shares its journals with the command."""

import json
import os

import pytest

import harken
from clips import save, tone
from toy_model import FLAGS, GREETING

OPTIONS = {"language": "English", "timestamps": False, "vad": False, "beam_size": 1}


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "in/a.wav", tone(1))
    save(tmp_path / "in/deep/b.wav", tone(2))
    return tmp_path / "in"


@pytest.fixture
def run(toy, folder, tmp_path):
    def transcribe(inputs=folder, **given):
        settings = {"device": "cpu", "threads": 1, "batch": 1, **OPTIONS, **given}
        return harken.transcribe_folder(inputs, tmp_path / "out", toy, **settings)

    return transcribe


def statuses(results):
    return [result.status for result in results]


def test_a_folder_is_mirrored_and_then_needs_no_model(run, folder, tmp_path, capfd):
    seen, out = [], tmp_path / "out"
    a, b = run(formats=["txt", "json"], progress=seen.append)
    assert a == harken.FileResult(folder / "a.wav", "done", [out / "a.txt", out / "a.json"], "", "")
    assert b.written[0] == out / "deep/b.txt" and b.written[0].read_text().strip() == GREETING
    assert seen[-1] == harken.Progress(2, 2, "file")
    assert statuses(run(formats="json", device="no such device")) == ["skipped"] * 2
    assert statuses(run(overwrite=True)) == ["done"] * 2
    assert capfd.readouterr() == ("", "")


def test_it_and_the_command_skip_each_others_work(run, cli, toy, folder, tmp_path):
    run(formats=["txt", "srt"])
    save(folder / "c.wav", tone(3))
    said = cli(folder, "-o", tmp_path / "out", "-f", "txt,srt", "-m", toy, "-d", "cpu", *FLAGS).err
    assert "Transcribed 1 file" in said and "skipped 2" in said
    assert statuses(run(formats="srt")) == ["skipped"] * 3


def test_a_correction_and_an_earlier_recordings_text_are_kept(run, folder, tmp_path):
    out = tmp_path / "out"
    run()
    (out / "deep/b.txt").write_text("corrected")
    save(folder / "a.wav", tone(1, 880))
    a, b = run()
    assert (a.written, b.status) == ([out / "a.wav.txt"], "skipped")
    assert (out / "a.txt").exists() and (out / "deep/b.txt").read_text() == "corrected"


def test_what_fails_gets_a_result_and_the_rest_go_on(run, folder, tmp_path, caplog):
    broken = folder / os.fsdecode(b"broken\xff.mp3")
    broken.write_text("not audio")
    a, bad, b, missing = run([folder, tmp_path / "missing.wav"])
    assert statuses([a, bad, b, missing]) == ["done", "failed", "done", "failed"]
    assert (bad.path, bad.written) == (broken, []) and "broken" in bad.error
    assert missing.error == f"{missing.path}: no such file or folder"
    assert {bad.error, missing.error} <= set(caplog.messages)


def test_an_interrupted_recording_goes_on_from_where_it_stopped(run, tmp_path):
    long, out = save(tmp_path / "long.wav", tone(1800)), tmp_path / "out"

    def interrupt(_):
        if any(b"\n@ " in log.read_bytes() for log in out.glob(".harken-resume-*")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(long, formats="json", progress=interrupt)
    assert [path.name for path in out.glob("long*")] == ["long.json.harken-part"]
    (log,) = out.glob(".harken-resume-*")
    log.write_bytes(log.read_bytes().replace(GREETING.encode(), b"Before."))

    (result,) = run(long, formats="json")
    segments = json.loads(result.written[0].read_text())["segments"]
    assert [segment["text"].strip() for segment in (segments[0], segments[-1])] == [
        "Before.",
        GREETING,
    ]
    assert sorted(os.listdir(out)) == [".harken-journal", "long.json"]


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"formats": []}, harken.InvalidArgumentError),
        ({"formats": ["txt", "TXT"]}, harken.InvalidArgumentError),
        ({"formats": "doc"}, harken.InvalidArgumentError),
        ({"language": "Elvish"}, harken.InvalidArgumentError),
        ({"beams": 1}, TypeError),
    ],
)
def test_bad_usage_is_refused_before_anything_is_made(run, tmp_path, given, error):
    with pytest.raises(error):
        run(**given)
    assert not (tmp_path / "out").exists()


def test_subtitles_keep_the_shape_that_the_command_gave_them(run, folder, tmp_path, toy, request):
    flags = ("-m", toy, "-d", "cpu", "--threads", 1, "--batch", 1, *FLAGS, "-f", "srt")
    request.getfixturevalue("harken")(folder, "-o", tmp_path / "out", *flags, "--max-line-width", 4)
    assert statuses(run(formats="srt", subtitles={"max_line_width": 4})) == ["skipped"] * 2
    assert statuses(run(formats="srt", subtitles={"highlight_words": True})) == ["done"] * 2
    assert "<u>" in (tmp_path / "out/a.srt").read_text()


def test_a_name_reaches_the_terminal_as_text(run, folder, toy, caplog):
    junk = folder / "b\x1b[31m\u202ex.wav"
    junk.write_text("no audio")
    run()
    with pytest.raises(harken.BadInputError) as raised, harken.Model(toy, "cpu") as model:
        model.transcribe(junk)
    assert all("b\\x1b[31m\\u202ex.wav" in text for text in (caplog.text, str(raised.value)))


def test_a_tilde_is_the_home_folder_and_bad_options_make_none(folder, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(harken.InvalidArgumentError):
        harken.transcribe_folder("~/in", "~/texts", toy, beam_size=99)
    assert not (tmp_path / "texts").exists()
    harken.transcribe_folder("~/in", "~/texts", toy, device="cpu", overwrite=1, **OPTIONS)
    assert (tmp_path / "texts/a.txt").exists()
