"""The web page loses nothing to undo, Remove, a reload or a second tab."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from clips import tone, wav
from serving import serve

LINES = ["Good morning everyone.", "שלום, מה שלומך?"]


def segment(index, text):
    timed = [
        {"word": f" {word}", "start": 5 * index + at, "end": 5 * index + at + 1, "probability": 0.9}
        for at, word in enumerate(text.split())
    ]
    return {"start": timed[0]["start"], "end": timed[-1]["end"], "text": f" {text}", "words": timed}


SEGMENTS = [{"type": "harken.segment", "segment": segment(*line)} for line in enumerate(LINES)]
SUMMARY = {"type": "harken.summary", "language": "en", "duration": 9, "warnings": []}
DONE = {"type": "transcript.text.done"}


@pytest.fixture(scope="module")
def server(harken, toy, tmp_path_factory):
    with serve(harken, tmp_path_factory.mktemp("page"), "-m", toy, "-d", "cpu") as running:
        yield running


@pytest.fixture
def page(browser, server):
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        problems = []
        context.on("weberror", lambda problem: problems.append(problem.error))
        page = context.new_page()
        page.goto(server.url)
        yield page
        assert not problems


def upload(page, events=(*SEGMENTS, SUMMARY, DONE), name="talk.wav"):
    """Sends a file, to which the answer is `events`, or never comes."""
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    page.route("**/v1/audio/*", lambda route: route.fulfill(body=body) if events else None)
    page.set_input_files("#files", {"name": name, "mimeType": "audio/wav", "buffer": wav(tone(9))})
    if events:
        expect(page.locator(".result").first.locator(".remove")).to_be_visible()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def retype(page, index, text):
    page.locator(".words").nth(index).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)


def expect_lines(page, lines):
    expect(page.locator(".words")).to_have_text(lines)


def download(page, kind):
    page.get_by_label("Format").select_option(kind)
    with page.expect_download() as saved:
        click(page, "Download")
    return Path(saved.value.path()).read_text()


def asks_before_leaving(page):
    """Once the writes that are under way have ended."""
    return page.evaluate(
        """async () => {
        await (await import("./storage.js")).loadAll().catch(() => {});
        return !dispatchEvent(new Event("beforeunload", { cancelable: true })); }"""
    )


def reload(page):
    assert not asks_before_leaving(page)
    page.reload()
    expect(page.locator("#served")).to_contain_text("Whisper")


def test_undo_and_redo_give_back_each_line_with_its_times(page):
    upload(page)
    original = download(page, "json")
    click(page, "Correct")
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
    click(page, "Correct")
    retype(page, 0, "One.")
    page.keyboard.press("Enter")
    page.keyboard.type(" Two.")
    for key, line in [("z", "One."), ("y", "One. Two."), ("z", "One."), ("z", LINES[0])]:
        page.keyboard.press(f"Control+{key}")
        expect_lines(page, [line, LINES[1]])


def test_a_reload_keeps_edits_even_unconfirmed_ones_and_asks_for_the_audio(page):
    upload(page)
    click(page, "Correct")
    retype(page, 1, "<b>Still typing")
    reload(page)
    expect_lines(page, [LINES[0], "<b>Still typing"])
    expect(page.get_by_role("status")).to_have_text("English · 0:09")
    assert "00:00:05,000 --> 00:00:08,000\n<\u2060b>Still typing" in download(page, "srt")
    with page.expect_file_chooser() as chooser:
        click(page, "Add audio")
    chooser.value.set_files({"name": "talk.wav", "mimeType": "audio/wav", "buffer": wav(tone(9))})
    expect(page.locator("audio")).to_be_visible()

    upload(page, name="later.wav")
    reload(page)
    expect(page.locator(".result h2")).to_have_text(["later.wav", "talk.wav"])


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
    assert stored == [0, 0]


def test_two_tabs_keep_each_others_corrections(page, server):
    upload(page)
    assert not asks_before_leaving(page)
    other = page.context.new_page()
    other.goto(server.url)
    for index, tab in enumerate([page, other]):
        click(tab, "Correct")
        retype(tab, index, f"Tab {index}.")
        tab.keyboard.press("Enter")
    expect_lines(page, ["Tab 0.", "Tab 1."])
    reload(other)
    expect_lines(other, ["Tab 0.", "Tab 1."])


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
