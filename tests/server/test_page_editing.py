"""The web page's editor: text, times, speakers, search, playback and files."""

import json
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from browsing import (
    DONE,
    HOSTILE,
    SUMMARY,
    answer_with,
    choose,
    click,
    cues,
    download,
    download_file,
    expect_lines,
    line,
    marked,
    new_page,
    open_segments,
    press,
    put_caret,
    reload,
    retype,
    segment,
)
from clips import tone, wav
from serving import hum, serve, silence
from serving import wav as wav_of_bytes

LINES = ["Good morning to all.", "We sail at dawn."]
SEGMENTS = [segment(*numbered) for numbered in enumerate(LINES)]
SRT = """1
00:00:01,000 --> 00:00:03,000
{\\an8}<i>Far awey,
a bell</i> rings.

2
00:00:04,000 --> 00:00:06,500
- Who is it?
- <laughs> R&D.

"""


@pytest.fixture(scope="module")
def server(harken, toy, tmp_path_factory):
    with serve(harken, tmp_path_factory.mktemp("page"), "-m", toy, "-d", "cpu") as running:
        yield running


@pytest.fixture
def page(browser, server):
    with new_page(browser) as page:
        page.goto(server.url)
        yield page


def selected(page) -> str:
    return page.evaluate("String(getSelection())")


def word_starts(page) -> list[tuple[str, float]]:
    segments = json.loads(download(page, "json"))["segments"]
    return [(word["word"].strip(), word["start"]) for one in segments for word in one["words"]]


def test_split_merge_add_and_delete_by_keyboard_and_undo_them_all(page):
    open_segments(page, SEGMENTS)
    original = download(page, "json")
    put_caret(page, 0, len("Good morning"))
    press(page, "Enter")
    expect_lines(page, ["Good morning", "to all.", LINES[1]])
    assert cues(page)[:2] == ["0.000-2.000 Good morning", "2.000-4.000 to all."]
    put_caret(page, 2, 0)
    press(page, "Backspace")
    page.keyboard.type("So ")
    press(page, "ArrowUp", "Control+k")
    expect_lines(page, ["to all. So We sail at dawn."])
    press(page, "Control+b")
    page.keyboard.type("[Bell]")
    assert cues(page) == ["0.000-2.000 [Bell]", "2.000-9.000 to all. So We sail at dawn."]
    press(page, *["Control+z"] * 6)
    assert download(page, "json") == original
    press(page, *["Control+y"] * 6)
    reload(page)
    expect_lines(page, ["[Bell]", "to all. So We sail at dawn."])


@pytest.mark.full
def test_a_script_without_spaces_splits_within_a_word_and_merges_without_one(page):
    words = [("東京で", 0, 3), ("発表しました", 3, 6)]
    timed = [{"word": word, "start": start, "end": end} for word, start, end in words]
    open_segments(page, [{"start": 0, "end": 6, "text": "東京で発表しました", "words": timed}])
    put_caret(page, 0, 5)
    press(page, "Enter")
    assert cues(page) == ["0.000-4.000 東京で発表", "4.000-6.000 しました"]
    press(page, "Backspace")
    assert cues(page) == ["0.000-6.000 東京で発表しました"]


def test_times_are_typed_nudged_set_at_the_playhead_and_dragged(page):
    open_segments(page, SEGMENTS)
    end = line(page, 0).get_by_label("End")
    for typed, complaint in [("soon", "is not a time"), ("0", "must end after")]:
        end.fill(typed)
        press(page, "Enter")
        expect(page.locator(".said")).to_contain_text(complaint)
        expect(end).to_have_value("0:04.000")
    end.fill("00:00:03,5")
    press(page, "Enter", "ArrowUp", "ArrowUp", "Control+z")
    expect(end).to_have_value("0:03.600")

    canvas = page.locator("canvas")  # It has 50 pixels for a second.
    canvas.click(position={"x": 50, "y": 50})
    press(page, "Control+i")
    canvas.drag_to(canvas, source_position={"x": 449, "y": 50}, target_position={"x": 400, "y": 50})
    assert cues(page) == [f"1.000-3.600 {LINES[0]}", f"5.000-8.000 {LINES[1]}"]

    # A start past the end moves the line, here into another minute, and the focus goes with it.
    line(page, 0).get_by_label("Start").fill("1:10")
    press(page, "Enter", "Shift+ArrowUp")
    expect_lines(page, LINES[::-1])
    expect(line(page, 1).get_by_label("End")).to_have_value("1:12.600")
    expect(line(page, 1).get_by_label("Start")).to_have_value("1:11.000")


def test_search_and_replace_keep_the_times_of_other_words(page):
    open_segments(page, [segment(0, "Ann met ann (Anna) Ann"), segment(1, "Bye, Ann.")])
    press(page, "Control+f")
    page.keyboard.type("(ann")
    expect(page.locator("output")).to_have_text("1 of 1")
    page.get_by_label("Find").fill("Ann")
    press(page, "Enter", "Enter", "Shift+Enter")
    expect(page.locator("output")).to_have_text("2 of 5")
    assert marked(page, "chosen") == ["ann"]
    page.get_by_label("Match case").check()
    page.get_by_label("Whole words").check()
    page.get_by_label("Replace with").fill("$&Ann")
    press(page, "Enter")
    expect_lines(page, ["$&Ann met ann (Anna) Ann", "Bye, Ann."])
    expect(page.locator("output")).to_have_text("2 of 3")
    click(page, "Undo edit")
    page.get_by_label("Replace with").fill("Jo")
    click(page, "Replace all")
    assert word_starts(page) == [
        *zip("Jo met ann (Anna) Jo Bye, Jo.".split(), range(7), strict=True)
    ]
    press(page, "Control+z")
    expect_lines(page, ["Ann met ann (Anna) Ann", "Bye, Ann."])


def test_doubtful_words_are_visited_in_turn_through_three_hours(page):
    segments = [segment(index, f"Line {index}.") for index in range(2160)]
    segments[1] = segment(1, "We ?sale at ?dawn.")
    segments[2000] = segment(2000, 'Hoist the ?"flog".')
    open_segments(page, segments)
    assert marked(page, "doubtful") == ["sale", "dawn."]
    press(page, "Control+d")
    page.keyboard.type("sail")
    press(page, "Control+d")
    assert selected(page) == "dawn"
    press(page, "Enter", "Control+d")
    expect(page.locator(".clock")).to_contain_text("2:46:42")
    page.keyboard.type("flag")
    expect(page.locator(".current .words")).to_be_in_viewport()
    assert page.locator(".line").count() < 100
    press(page, "Control+Shift+d")
    expect(page.locator(".said")).to_have_text("No doubtful words are left.")
    lines = download(page, "txt").splitlines()
    assert (len(lines), lines[1], lines[2000]) == (2160, "We sail at dawn.", 'Hoist the "flag".')
    reload(page)
    expect(page.locator(".current .words")).to_have_text('Hoist the "flag".')


def test_speakers_are_set_for_a_line_and_renamed_for_all(page):
    open_segments(page, [segment(index, "Yes.", speaker=name) for index, name in enumerate("ABA")])
    put_caret(page, 1, 0)
    press(page, "Control+e")
    page.keyboard.type("C\n")
    press(page, "ArrowUp", "Escape", "Enter", "Control+Shift+e")
    page.keyboard.type("C\n")
    assert download(page, "txt") == "C: Yes.\n" * 3
    press(page, "Control+z")
    assert download(page, "txt") == "A: Yes.\nC: Yes.\nA: Yes.\n"


def test_subtitles_come_back_as_they_were_and_keep_their_styles_when_edited(page):
    choose(page, ("film.srt", SRT.replace("\n", "\r\n").encode("utf-16")))
    assert page.locator(".words").all_inner_texts()[0] == "Far awey,\na bell rings."
    assert download(page, "srt").replace("\u2060", "") == SRT
    put_caret(page, 0, len("Far awe"))
    press(page, "Backspace", "a")
    expect(page.locator(".cues i")).to_have_text("Far away, a bell")
    assert download(page, "srt").replace("\u2060", "") == SRT.replace("awey", "away")
    put_caret(page, 0, len("Far away,"))
    press(page, "Enter", "End", *["ArrowLeft"] * len("rings."), "Shift+Enter")
    texts = [cue.partition(" ")[2] for cue in cues(page)]
    assert texts[:2] == ["{\\an8}<i>Far away,</i>", "{\\an8}<i>a bell</i>\nrings."]

    for kind in ("vtt", "json"):
        written = download(page, kind)
        choose(page, (f"again.{kind}", written.encode()))
        assert download(page, kind) == written
    choose(page, ("broken.json", b'{"segments": [{"start": 2, "end": 1, "text": "a"}]}'))
    expect(page.locator(".failed .status")).to_contain_text("before its start")


def test_rules_shape_the_subtitles_and_each_can_become_a_line(page):
    open_segments(page, [segment(0, "Good morning, all. We ?sail today.", speaker="A")])
    page.locator("summary", has_text="Subtitles").click()
    for name, value in [("Line width", "22"), ("Lines", "1"), ("Gap", "0.1"), ("Offset", "0:10")]:
        page.get_by_label(name).fill(value)
    expected = ["10.000-12.900 A: Good morning, all.", "13.000-16.000 A: We sail today."]
    assert cues(page) == expected
    click(page, "Make a line of each subtitle")
    expect_lines(page, ["Good morning, all.", "We sail today."])
    assert marked(page, "doubtful") == ["sail"]
    line(page, 1).get_by_label("End").fill("3.5")
    press(page, "Enter")
    expect(page.locator(".faults")).to_have_text(["", "Too brief, 34 a second"])
    press(page, "Control+z")
    reload(page)
    assert cues(page) == expected


def cut(page):
    page.locator("details:has(.rules)").evaluate("(panel) => { panel.open = true; }")
    click(page, "Make a line of each subtitle")
    expect(page.locator(".said")).to_contain_text("Made")


def test_making_lines_changes_no_subtitle(page):
    brisk = [segment(0, "ANNA: Wait."), segment(1, "BEN: Incomprehensibilities.")]
    choose(page, ("talk.json", json.dumps({"segments": brisk, "duration": 7.5}).encode()))
    page.locator("summary", has_text="Subtitles").click()
    page.locator("[name=max_reading_speed]").fill("5")
    expected = ["0.000-2.201 ANNA: Wait.", "4.500-7.500 BEN: Incomprehensibilities."]
    for _ in range(2):
        assert cues(page) == expected
        cut(page)
    assert cues(page) == expected
    expect_lines(page, ["ANNA: Wait.", "BEN: Incomprehensibilities."])


def test_styles_outlast_edits_and_making_lines_in_cues_with_names(page):
    texts = ['{\\an8}ANNA: <font color="red">Far away,\na bell</font>.', "{\\an4}BEN: <i>Who?</i>"]
    file = "".join(f"00:00:0{at},000 --> 00:00:0{at + 1},000\n{texts[at]}\n\n" for at in (0, 1))
    choose(page, ("film.srt", file.encode()))
    put_caret(page, 0, len("Far"))
    page.keyboard.type(", far")
    expected = [f"0.000-1.000 {texts[0].replace('Far', 'Far, far')}", f"1.000-2.000 {texts[1]}"]
    assert cues(page) == expected
    cut(page)
    assert cues(page) == expected
    assert download(page, "txt") == "ANNA: Far, far away, a bell.\nBEN: Who?\n"


@pytest.mark.full
def test_opened_subtitles_end_with_their_recording(page):
    for end in (8, 9):
        file = f"00:00:07,000 --> 00:00:0{end},000\nThe end.\n"
        choose(page, ("film.srt", file.encode()), ("film.wav", wav(tone(9))))
        expect(page.locator("video")).to_have_js_property("readyState", 4)
        page.locator("summary", has_text="Subtitles").click()
        page.locator("[name=min_seconds]").fill("4")
        assert cues(page) == ["6.500-9.000 The end."]


@pytest.mark.full
def test_search_takes_straight_and_curly_quotation_marks_alike(page):
    open_segments(page, [segment(0, "“Don\u2019t”"), segment(1, '"Don\'t"')])
    press(page, "Control+f")
    for wanted in ('"don\'t"', "“don\u2019t”"):
        page.locator("[name=wanted]").fill(wanted)
        assert len(marked(page, "found")) == 2


def test_merged_lines_are_one_subtitle_if_they_fit(page):
    halves = ["Is anybody out there?", "Come in, the door is not locked."]
    open_segments(
        page, [{"start": 2 * at, "end": 2 * at + 2, "text": text} for at, text in enumerate(halves)]
    )
    press(page, "Control+j")
    assert cues(page) == ["0.000-4.000 " + "\n".join(halves)]


def test_a_script_is_timed_and_its_unspoken_lines_are_marked(page):
    heard = [{"type": "harken.segment", "segment": one} for one in SEGMENTS]
    answer_with(page, [*heard, SUMMARY, DONE])
    script = ["Good morning to ALL!", "Nobody ever says these words here.", "We sail at dawn..."]
    choose(page, ("talk.wav", wav(tone(9))), ("script.txt", "\n".join(script).encode()))
    expect_lines(page, script)
    expect(page.locator(".faults")).to_have_text(["", "Not heard", ""])
    timed = [f"0.000-4.000 {script[0]}", f"5.000-9.000 {script[2]}"]
    assert cues(page) == timed

    late = "".join(f"00:00:{at}0,000 --> 00:00:{at}2,000\n{script[at]}\n\n" for at in (0, 2))
    choose(page, ("late.srt", late.encode()), ("talk.wav", wav(tone(9))))
    page.locator("summary", has_text="Subtitles").click()
    click(page, "Time a copy to the speech")
    expect(page.locator(".status").first).to_have_text("English · 0:09")
    assert cues(page) == timed
    choose(page, ("alone.txt", b"Hello."))
    expect(page.locator(".failed .status")).to_contain_text("together with its recording")
    choose(page, ("talk.wav", wav(tone(9))), ("script.docx", b"PK\3\4"))
    expect(page.locator(".status").first).to_contain_text("save it as plain text")


@pytest.mark.full
def test_any_run_of_edits_gives_subtitles_with_all_of_the_text(page):
    failures = page.evaluate(
        """async (given) => {
        const { merged, shown, split, withText, withTimes } = await import("./lines.js");
        const { fitted } = await import("./fit.js");
        const { convert, readTranscript } = await import("./api.js");
        const limits = { width: 42, rows: 2, seconds: 7, speed: 20 };
        const typed = ["", " ", "x", ", and ", "\\n", "東京", "<i>", "&amp;", "{\\\\b}", "a b. C"];
        const letters = (lines) =>
          [...lines.map(shown).join("").replace(/\\s/g, "")].sort().join("");
        let seed = 1;
        const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
        const failures = [];
        for (let round = 0; round < 60; ++round) {
          const lines = [...given];
          for (let step = 0; step < 12; ++step) {
            const at = below(lines.length);
            const [line, next] = lines.slice(at);
            const [text, cut] = [shown(line), below(shown(line).length + 1)];
            const rest = text.slice(cut + below(6));
            [
              () => (lines[at] = withText(line, text.slice(0, cut) + typed[below(10)] + rest)),
              () => lines.splice(at, 1, ...(split(line, cut, 0) ?? [line])),
              () => next && lines.splice(at, 2, merged(line, next)),
              () => (lines[at] = withTimes(line, line.start, line.start + 0.1 + below(30) / 10)),
            ][below(4)]();
          }
          const segments = lines.map((line) => fitted(line, limits));
          const { file } = await convert(JSON.stringify({ segments }), { format: "vtt" });
          const written = (await readTranscript(file)).segments;
          if (letters(written) !== letters(lines)) failures.push(lines);
        }
        return failures; }""",
        [
            *SEGMENTS,
            {"start": 10, "end": 12, "text": " Far away.", "tags": [{"at": 1, "tag": "<i>"}]},
        ],
    )
    assert failures == []


def test_text_stays_text(page):
    transcript = {"segments": [segment(0, HOSTILE, speaker=HOSTILE)], "warnings": [HOSTILE]}
    choose(page, (f"{HOSTILE}.json", json.dumps(transcript).encode()))
    for selector in ("h2[dir]", ".warnings", ".words"):
        expect(page.locator(selector)).to_contain_text(HOSTILE)
    line(page, 0).get_by_label("Speaker").fill("<i>Host")
    retype(page, 0, "x")
    press(page, "Control+a")
    page.keyboard.insert_text(HOSTILE)
    put_caret(page, 0, HOSTILE.index("<img"))
    press(page, "Shift+Enter")
    expect(page.locator(".cues")).to_have_text(HOSTILE)
    assert page.locator(".result :is(b, i, img)").count() == 0
    assert download(page, "txt") == f"<i>Host: {HOSTILE}\n"
    assert "<b>" not in download(page, "vtt") + download(page, "srt") + download(page, "md")
    with zipfile.ZipFile(download_file(page, "docx")[1]) as document:
        assert "&lt;b&gt;bold" in document.read("word/document.xml").decode()


def test_playback_is_followed_and_the_waveform_shows_the_sound(page):
    recording = wav_of_bytes(silence(2) + b"\x00\x40\x00\xc0" * 8000 + silence(67))
    segments = [segment(index, f"Line {index}.") for index in range(14)]
    segments[-1]["end"] = 80  # Past the recording's, however late the browser looks.
    open_segments(page, segments, ("a.wav", recording))
    inked = """(x) => { const canvas = document.querySelector("canvas");
        return canvas.getContext("2d").getImageData(x, 30, 1, 1).data[3] > 0; }"""
    page.wait_for_function(inked, arg=125)
    assert not page.evaluate(inked, 175)

    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()
    page.evaluate("document.querySelector('video').currentTime = 64.8")
    press(page, "Space")
    expect(page.locator(".current .words")).to_have_text("Line 13.")
    expect(page.locator(".current .words")).to_be_in_viewport()
    page.evaluate("document.querySelector('video').pause()")
    page.get_by_label("Position").fill("51")
    expect(page.locator(".cues")).to_have_text("Line 10.")
    assert marked(page, "spoken") == ["10."]
    assert not page.evaluate("document.querySelector('audio').src")


@pytest.mark.full
def test_sound_that_the_browser_cannot_read_is_played(page, tmp_path):
    command = ["ffmpeg", "-v", "error", "-i", "-", "-c:a", "wmav2", tmp_path / "a.wma"]
    subprocess.run(command, input=wav(tone(3)), check=True)
    open_segments(page, [segment(0, "Hello.")], ("a.wma", (tmp_path / "a.wma").read_bytes()))
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()
    assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(3, abs=0.1)
    click(page, "Play line")
    page.wait_for_function(
        "() => (({ paused, currentTime }) => paused && currentTime >= 1)"
        "(document.querySelector('audio'))"
    )
    assert page.evaluate("document.querySelector('video').error.code") == 4  # Not supported.


def test_the_options_that_warnings_name_are_offered(page, tmp_path):
    (tmp_path / "a.wav").write_bytes(hum(12))
    tracks = "-i a.wav -i a.wav -map 0 -map 1 -c copy -metadata:s:1 title=Commentary a.mka"
    subprocess.run(["ffmpeg", "-v", "error", *tracks.split()], cwd=tmp_path, check=True)
    expect(page.locator("#language")).to_contain_text("English")
    page.get_by_label("Language").select_option("English")
    choose(page, ("a.mka", (tmp_path / "a.mka").read_bytes()))
    expect(page.locator(".status")).to_contain_text("No speech")
    expect(page.locator(".warnings")).not_to_contain_text("--")
    click(page, "Transcribe again, skipping nothing")
    expect(page.locator(".status").first).to_contain_text("English")
    with page.expect_request("**/harken/sound?track=1*"):
        page.get_by_role("button", name="Commentary").first.click()
    expect(page.locator(".status")).to_have_text(["English · 0:12"] * 2 + ["No speech · 0:12"])
    expect(page.locator(".result").first.locator(".warnings li")).to_have_count(0)


@pytest.mark.full
def test_the_buttons_act_at_the_caret_on_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    open_segments(page, SEGMENTS)
    put_caret(page, 0, len("Good"))
    for name in ("Split", "Merge", "Find"):
        click(page, name)
    expect_lines(page, ["Good", "morning to all. We sail at dawn."])
    for summary in page.locator("summary").all():
        summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
