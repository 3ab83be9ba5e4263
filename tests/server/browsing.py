"""Uses the web page as a person would."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect

Json = dict[str, Any]

SUMMARY = {"type": "harken.summary", "language": "en", "duration": 9, "warnings": []}
DONE = {"type": "transcript.text.done"}
HOSTILE = '=1+1, "<b>bold</b>" --> <img src=x onerror=alert(1)> &amp; {\\an8}'

expect.set_options(timeout=120_000)


@contextmanager
def new_page(browser: Browser) -> Iterator[Page]:
    """In a profile of its own. No script may fail in it."""
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        problems = []
        context.on("weberror", lambda problem: problems.append(problem.error))
        yield context.new_page()
        assert not problems


def segment(index: int, text: str, **more: Any) -> Json:
    """Starts at 5 s times `index`, with a second for each word. Words after "?" are doubtful."""
    timed = [
        {
            "word": f" {word.lstrip('?')}",
            "start": 5 * index + at,
            "end": 5 * index + at + 1,
            "probability": 0.2 if word.startswith("?") else 0.9,
        }
        for at, word in enumerate(text.split())
    ]
    whole = "".join(word["word"] for word in timed)
    return {"start": 5 * index, "end": timed[-1]["end"], "text": whole, "words": timed, **more}


def choose(page: Page, *files: tuple[str, bytes]) -> None:
    chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files]
    page.set_input_files("#files", chosen)
    expect(page.locator(".result").first.locator(".remove")).to_be_visible()


def open_segments(page: Page, segments: Sequence[Json], *recording: tuple[str, bytes]) -> None:
    choose(page, ("talk.json", json.dumps({"segments": segments}).encode()), *recording)


def answer_with(page: Page, events: Sequence[Json]) -> None:
    """The answer to each transcription. Without events it never comes."""
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    page.route("**/v1/audio/*", lambda route: route.fulfill(body=body) if events else None)


def click(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def press(page: Page, *keys: str) -> None:
    for key in keys:
        page.keyboard.press(key)


def line(page: Page, index: int) -> Locator:
    return page.locator(".line").nth(index)


def put_caret(page: Page, index: int, offset: int) -> None:
    line(page, index).locator(".words").evaluate(
        "(text, at) => { text.focus(); getSelection().collapse(text.firstChild, at); }", offset
    )


def retype(page: Page, index: int, text: str) -> None:
    line(page, index).locator(".words").click()
    press(page, "Control+a")
    page.keyboard.type(text)


def expect_lines(page: Page, lines: Sequence[str]) -> None:
    expect(page.locator(".words")).to_have_text(list(lines))


def download_file(page: Page, kind: str) -> tuple[str, Path]:
    page.get_by_label("Format").select_option(kind)
    with page.expect_download() as saved:
        click(page, "Download")
    return saved.value.suggested_filename, Path(saved.value.path())


def download(page: Page, kind: str) -> str:
    return download_file(page, kind)[1].read_text()


def cues(page: Page) -> list[str]:
    """Those of the downloaded SRT, as "0.000-1.500 Text" within the first minute."""
    found = []
    for block in download(page, "srt").strip().split("\n\n"):
        _, times, text = block.split("\n", 2)
        start, end = (float(time[6:].replace(",", ".")) for time in times.split(" --> "))
        found.append(f"{start:.3f}-{end:.3f} {text}")
    return found


def marked(page: Page, mark: str) -> list[str]:
    return page.evaluate(
        """(mark) => [...CSS.highlights.get(mark)].map(
        (range) => range.startContainer.data.slice(range.startOffset, range.endOffset))""",
        mark,
    )


def asks_before_leaving(page: Page) -> bool:
    """Once the writes that are under way have ended."""
    return page.evaluate(
        """async () => {
        const storage = await import("./storage.js");
        await navigator.storage.estimate();
        await Promise.allSettled([storage.loadCards(), storage.loadRecording("", "file")]);
        return !dispatchEvent(new Event("beforeunload", { cancelable: true })); }"""
    )


def reload(page: Page) -> None:
    assert not asks_before_leaving(page)
    page.reload()
    expect(page.locator("#served")).to_contain_text("Model")
