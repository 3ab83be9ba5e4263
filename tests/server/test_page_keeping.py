"""The web page loses nothing to undo, Remove, a reload or a second tab."""

import json

import pytest
from playwright.sync_api import expect

from browsing import (
    DONE,
    SUMMARY,
    answer_with,
    asks_before_leaving,
    click,
    cues,
    download,
    expect_lines,
    new_page,
    press,
    put_caret,
    reload,
    retype,
    segment,
)
from clips import tone, wav
from serving import serve

LINES = ["Good morning everyone.", "שלום, מה שלומך?"]
SEGMENTS = [{"type": "harken.segment", "segment": segment(*line)} for line in enumerate(LINES)]


@pytest.fixture(scope="module")
def server(harken, toy, tmp_path_factory):
    with serve(harken, tmp_path_factory.mktemp("page"), "-m", toy, "-d", "cpu") as running:
        yield running


@pytest.fixture
def page(browser, server):
    with new_page(browser) as page:
        page.goto(server.url)
        yield page


def upload(page, events=(*SEGMENTS, SUMMARY, DONE), name="talk.wav"):
    """Sends a file, to which the answer is `events`, or never comes."""
    answer_with(page, events)
    page.set_input_files("#files", {"name": name, "mimeType": "audio/wav", "buffer": wav(tone(9))})
    if events:
        expect(page.locator(".result").first.locator(".remove")).to_be_visible()


def test_undo_and_redo_give_back_each_line_with_its_times(page):
    upload(page)
    original = download(page, "json")
    for index, text in [(0, "Good evening."), (1, "Hello."), (0, "Bye.")]:
        retype(page, index, text)
        page.keyboard.press("Enter")
    for lines in (["Good evening.", "Hello."], ["Good evening.", LINES[1]], LINES, LINES):
        page.keyboard.press("Control+z")
        expect_lines(page, lines)
    assert download(page, "json") == original
    page.keyboard.press("Control+Shift+z")
    page.keyboard.press("Control+y")
    expect_lines(page, ["Good evening.", "Hello."])
    click(page, "Undo edit")
    assert download(page, "txt") == f"Good evening.\n{LINES[1]}\n"


def test_undo_takes_back_keystrokes_and_then_earlier_lines(page):
    upload(page)
    retype(page, 0, "One.")
    page.keyboard.press("Enter")
    page.keyboard.type(" Two.")
    for key, line in [("z", "One."), ("y", "One. Two."), ("z", "One."), ("z", LINES[0])]:
        page.keyboard.press(f"Control+{key}")
        expect_lines(page, [line, LINES[1]])


def test_a_reload_keeps_edits_even_unconfirmed_ones_and_the_recording(page):
    upload(page)
    retype(page, 1, "<b>Still typing")
    reload(page)
    expect_lines(page, [LINES[0], "<b>Still typing"])
    expect(page.locator(".status")).to_have_text("English · 0:09")
    assert "00:00:05,000 --> 00:00:08,000\n<\u2060b>Still typing" in download(page, "srt")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()

    upload(page, name="later.wav")
    reload(page)
    expect(page.locator(".result h2")).to_have_text(["later.wav", "talk.wav"])
    expect_lines(page, LINES)
    click(page, "Open")
    expect_lines(page, [LINES[0], "<b>Still typing"])


def test_a_recording_that_there_was_no_room_for_can_be_added_again(page):
    page.evaluate("() => { navigator.storage.estimate = async () => ({ quota: 9, usage: 0 }); }")
    upload(page)
    reload(page)
    expect_lines(page, LINES)
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_disabled()
    with page.expect_file_chooser() as chooser:
        click(page, "Add recording")
    chooser.value.set_files({"name": "talk.wav", "mimeType": "audio/wav", "buffer": wav(tone(9))})
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()


def test_what_version_1_stored_opens_once_its_tab_lets_go(browser, server):
    record = {
        "id": "1-2-3-4",
        "created": 1,
        "title": "old.wav",
        "live": False,
        "status": "English · 0:09",
        "failed": False,
        "removed": False,
        "lang": "en",
        "summary": {"language": "en", "duration": 9},
        "warnings": ["cut"],
    }
    with new_page(browser) as old:
        old.goto(f"{server.url}/health")
        old.evaluate(
            """([record, segments]) => new Promise((done) => {
            const request = indexedDB.open("harken", 1);
            request.onupgradeneeded = () => {
              request.result.createObjectStore("cards", { keyPath: "id" }).put(record);
              const lines = request.result.createObjectStore("lines");
              segments.forEach((segment, index) => lines.put(segment, [record.id, index]));
            };
            request.onsuccess = () => done(void (window.held = request.result)); })""",
            [record, [event["segment"] for event in SEGMENTS]],
        )
        page = old.context.new_page()
        page.goto(server.url)
        expect(page.locator("#notice")).to_contain_text("other tabs")
        old.close()
        expect_lines(page, LINES)
        put_caret(page, 0, 4)
        press(page, "Enter")
        reload(page)
        expect_lines(page, ["Good", "morning everyone.", LINES[1]])
        assert cues(page)[:2] == ["0.000-1.000 Good", "1.000-3.000 morning everyone."]
        expect(page.locator(".warnings")).to_have_text("Cut")


def test_undo_opens_the_transcript_that_it_changes(page):
    upload(page)
    retype(page, 0, "One.")
    upload(page, [SEGMENTS[1], SUMMARY, DONE], name="later.wav")
    expect_lines(page, LINES[1:])
    press(page, "Control+z")
    expect_lines(page, LINES)


def test_remove_can_be_undone_until_the_transcript_is_deleted(page):
    upload(page)
    click(page, "Remove")
    expect_lines(page, [])
    page.keyboard.press("Control+z")
    expect_lines(page, LINES)
    click(page, "Remove")
    reload(page)
    page.get_by_role("button", name="Delete for good").dispatch_event("click", {"detail": 2})
    click(page, "Undo")
    expect_lines(page, LINES)

    click(page, "Remove")
    click(page, "Delete for good")
    expect(page.locator("#results > *")).to_have_count(0)
    stored = page.evaluate(
        """async () => {
        const result = (request) =>
          new Promise((done) => request.onsuccess = () => done(request.result));
        const base = await result(indexedDB.open("harken"));
        const count = (name) => result(base.transaction(name).objectStore(name).count());
        return Promise.all([...base.objectStoreNames].map(count)); }"""
    )
    assert stored == [0, 0, 0]


def test_two_tabs_keep_each_others_corrections(page, server):
    upload(page)
    assert not asks_before_leaving(page)
    other = page.context.new_page()
    other.goto(server.url)
    for index, tab in enumerate([page, other]):
        retype(tab, index, f"Tab {index}.")
        tab.keyboard.press("Enter")
    expect_lines(page, ["Tab 0.", "Tab 1."])
    put_caret(page, 0, 3)
    press(page, "Enter")
    expect_lines(other, ["Tab", "0.", "Tab 1."])
    press(other, "Control+z")
    reload(other)
    for tab in (page, other):
        expect_lines(tab, ["Tab", "0.", LINES[1]])


def test_undo_leaves_alone_what_another_tab_wrote_since(page, server):
    upload(page)
    retype(page, 1, "Second.")
    retype(page, 0, "One two three.")
    put_caret(page, 0, len("One"))
    press(page, "Enter")
    assert not asks_before_leaving(page)
    other = page.context.new_page()
    other.goto(server.url)
    retype(other, 1, "Theirs.")
    expect_lines(page, ["One", "Theirs.", "Second."])
    press(page, *["Control+z"] * 3)
    for tab in (page, other):
        expect_lines(tab, ["One", "Theirs.", LINES[1]])


@pytest.mark.full
def test_a_field_that_was_not_left_outlasts_a_reload(page):
    upload(page)
    page.on("dialog", lambda dialog: dialog.accept())
    for name, value in [("Speaker", "Anna"), ("End", "0:01.250")]:
        page.locator(".line").first.get_by_label(name).fill(value)
        page.reload()
        expect(page.locator(".line").first.get_by_label(name)).to_have_value(value)


def test_leaving_during_a_job_asks_first(page):
    upload(page, events=())
    page.locator("h1").click()  # Browsers ask only on a page that the user has touched.
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    click(page, "Stop")
    assert not asks_before_leaving(page)


def test_the_text_before_a_lost_connection_is_kept(page):
    upload(page, SEGMENTS[:1])
    reload(page)
    expect_lines(page, LINES[:1])
    expect(page.locator(".failed .status")).to_contain_text("was lost")


def test_a_browser_that_cannot_keep_it_says_so_and_asks(page):
    page.evaluate("() => { IDBObjectStore.prototype.put = () => { throw new Error('full'); }; }")
    upload(page)
    expect(page.locator(".problem")).to_contain_text("Download it before you leave")
    assert asks_before_leaving(page)
    download(page, "txt")
    assert not asks_before_leaving(page)


@pytest.mark.parametrize("last", [DONE, {"error": {"message": "the device was lost"}}])
def test_every_warning_is_shown_once_and_kept(page, last):
    upload(page, [*SEGMENTS, SUMMARY | {"warnings": ["cut"]}, last | {"warnings": ["cut", "<i>"]}])
    expect(page.locator(".warnings li")).to_have_text(["Cut", "<i>"])
    reload(page)
    expect(page.locator(".warnings li")).to_have_text(["Cut", "<i>"])
    assert json.loads(download(page, "json"))["warnings"] == ["cut", "<i>"]


def test_the_browser_reads_webvtt_in_the_direction_of_each_sentence(page):
    lines = ["HTML הוא תקן חדש.", "שלום is what they say there."]
    events = [{"type": "harken.segment", "segment": segment(*line)} for line in enumerate(lines)]
    upload(page, [*events, SUMMARY, DONE])
    stops_on_the_left = page.evaluate(
        """(texts) => texts.map((text) => {
        const line = document.body.appendChild(document.createElement("p"));
        line.style.unicodeBidi = "plaintext";  // As WebVTT lays out a cue.
        line.append(new VTTCue(0, 1, text).getCueAsHTML());
        const left = (at) => {
          const range = new Range();
          range.setStart(line.firstChild, at);
          range.setEnd(line.firstChild, at + 1);
          return range.getBoundingClientRect().left;
        };
        return left(text.indexOf(".")) < left(text.indexOf(" ")); })""",
        download(page, "vtt").splitlines()[3::3],
    )
    assert stops_on_the_left == [True, False]
