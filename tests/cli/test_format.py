"""`harken format`, and text that must stay text."""

import html
import json

import pytest

import check_subtitles
from checks import Outputs, complaints, squeezed
from clips import ffmpeg

AWKWARD = [
    'She said "yes", then left',
    '"Quoted" from the start',
    "1 --> 2",
    "<b>bold</b> & <i>more &amp; more",
    "{\\an8}top \\N [00:01.00]",
    "=SUM(A1:A9)",
    "+1 @home",
    "tab\there,\r\n\r\nand a blank line",
]


def saved(path, texts):
    segments = [
        {"id": n, "start": 5 * n, "end": 5 * n + 3, "text": f" {text}"}
        for n, text in enumerate(texts)
    ]
    path.write_text(json.dumps({"language": "en", "segments": segments}, indent=1))
    return path


@pytest.fixture(scope="module")
def awkward(harken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format")
    harken("format", saved(folder / "a.json", AWKWARD), "-f", "all", "-o", folder / "out")
    return Outputs(folder / "out/a").checked()


def test_text_stays_text_in_json_and_tables(awkward):
    assert [segment["text"][1:] for segment in awkward["segments"]] == AWKWARD
    guarded = [("'" if text[0] in "=+" else "") + " ".join(text.split()) for text in AWKWARD]
    for extension in ("csv", "tsv"):
        assert [row["text"] for row in awkward.table(extension)] == guarded


@pytest.mark.parametrize("extension", ["srt", "vtt"])
def test_a_player_shows_subtitles_as_text(awkward, extension):
    events = ffmpeg("-i", f"{awkward.stem}.{extension}", "-f", "ass", "-").decode()
    shown = [line.split(",", 9)[9] for line in events.splitlines() if line.startswith("Dialogue")]
    assert len(shown) == len(AWKWARD)
    for text, original in zip(shown, AWKWARD, strict=True):
        # ffmpeg's own format has its own escapes for these.
        if "\\" not in original:
            assert squeezed(text) == squeezed(original)
    assert "<b>" not in awkward.read(extension)


def test_markup_is_escaped(awkward):
    assert html.escape(AWKWARD[3]) in awkward.read("vtt")
    assert "{\\" not in awkward.read("srt") and "\\N" not in awkward.read("srt")
    assert "[00:01.00]" not in awkward.read("lrc")


def test_lines_take_the_shape_asked_for(harken, tmp_path):
    path = saved(tmp_path / "a.json", ["Seven words make up this short sentence."])
    shape = ("--max_line_width", 16, "--max_line_count", 1)
    cues = check_subtitles.parse(harken("format", path, "-f", " .SRT", *shape).out)
    assert len(cues) == 3
    assert check_subtitles.faults(cues, check_subtitles.Rules(width=16, lines=1)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_saved_by_a_windows_editor(harken, tmp_path, encoding):
    text = '\ufeff{"segments": [\r\n{"start": 0, "end": 1, "text": "Grüße 🚀"}]}\r\n'
    (tmp_path / "a.json").write_bytes(text.encode(encoding))
    assert harken("format", tmp_path / "a.json").out == "Grüße 🚀\n"


def test_a_bad_transcript_is_named_and_the_others_finish(harken, tmp_path):
    (tmp_path / "bad.json").write_text('{"segments": [\n{"start": 0 "end": 1}]}')
    saved(tmp_path / "good.json", ["Fine."])
    result = harken("format", "bad.json", "none.json", "good.json", cwd=tmp_path, check=False)
    assert result.code == 1
    bad, none = complaints(result)
    assert "bad.json" in bad and "line 2" in bad and "No such file" in none
    assert (tmp_path / "good.txt").read_text() == "Fine.\n"


def test_the_checker_finds_each_broken_rule():
    srt = (
        "1\n00:00:00,000 --> 00:00:00,300\nBrief\n\n"
        f"2\n00:00:02,000 --> 00:00:10,000\n{'字' * 22}\nb\nc\n\n"
        f"3\n00:00:09,000 --> 00:00:10,000\n{'x' * 30}\n\n"
    )
    found = "\n".join(
        check_subtitles.faults(check_subtitles.parse(srt), check_subtitles.Rules(), 20)
    )
    for fault in ("only 300", "44 columns", "3 lines", "8000 ms", "next cue", "too fast"):
        assert fault in found


SRT = "1\n00:00:02,000 --> 00:00:03,000\n<i>Twenty letters,\nhere.</i>\n\n"


def test_subtitles_are_held_to_a_broadcasters_rules(harken, tmp_path):
    second = "2\n00:00:04,000 --> 00:00:06,000\nNo.\n\n"
    (tmp_path / "a.srt").write_bytes(("\ufeff" + SRT + second).encode("utf-16-le"))
    rules = ("--max-reading-speed", 10, "--min-gap", 0.08, "--offset", "-0:01.5")
    result = harken("format", tmp_path / "a.srt", "-f", "vtt", *rules)
    assert result.out.startswith("WEBVTT\n\n00:00:00.320 --> 00:00:02.420\n<i>Twenty letters,\n")
    assert not result.err
    result = harken("format", tmp_path / "a.srt", "-f", "vtt", *rules, "--max-lead", 0)
    assert "1 cue is too brief" in result.err
    assert harken("format", tmp_path / "a.srt", "--min-gap", "-1", check=False).code == 2


def test_subtitles_never_replace_their_own_input(harken, tmp_path):
    (tmp_path / "a.srt").write_text(SRT)
    harken("format", tmp_path / "a.srt", "-f", "srt", "--offset", 1, "-o", tmp_path, "--overwrite")
    assert (tmp_path / "a.srt").read_text() == SRT
    assert (tmp_path / "a.srt.srt").read_text() == SRT.replace("03,", "04,").replace("02,", "03,")
