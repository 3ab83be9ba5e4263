"""The web page, in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from serving import MORNING, THANKS, TINY, pcm, serve, silence, wait_until, wav, words

HOSTILE = '=1+1, "<b>bold</b>" --> <img src=x onerror=alert(1)> & more'
expect.set_options(timeout=120_000)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        yield page
        assert not problems


def choose(page, name, content):
    page.set_input_files("#files", {"name": name, "mimeType": "audio/wav", "buffer": content})


def download(page, kind):
    page.get_by_label("Format").select_option(kind)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    return saved.value.suggested_filename, Path(saved.value.path()).read_text()


def test_drop_play_correct_and_download(server, page):
    page.goto(server.url)
    expect(page.locator("#served")).to_have_text("Whisper tiny")
    audio = wav(pcm(MORNING) + silence(4) + pcm(THANKS))
    dropped = page.evaluate_handle(
        """(bytes) => { const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "<b>talk.wav")); return data; }""",
        list(audio),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("status")).to_contain_text("English")
    assert words(" ".join(page.locator(".words").all_inner_texts())) == words(MORNING + THANKS)

    page.evaluate(
        """() => document.querySelector("audio").addEventListener(
        "seeking", (event) => window.sought = event.target.currentTime)"""
    )
    page.get_by_text("very").click()
    second_start = len(pcm(MORNING)) / 32000 + 4
    assert (
        second_start - 0.2 < wait_until(lambda: page.evaluate("window.sought")) < second_start + 1
    )

    page.get_by_role("button", name="Correct").click()
    page.get_by_role("textbox", name="Correct the text").first.fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator(".words").first).to_have_text(HOSTILE)
    assert page.locator(".result b, .result img").count() == 0
    name, text = download(page, "txt")
    assert name.endswith("talk.txt") and text.splitlines()[0] == HOSTILE
    assert "<b>" not in download(page, "vtt")[1]
    assert "very" in download(page, "srt")[1]


def test_stop_and_a_bad_file(server, page):
    page.goto(server.url)
    choose(page, "long.wav", wav((pcm(MORNING) + pcm(THANKS)) * 100))
    wait_until(lambda: server.metric("harken_jobs") == 1)
    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Stopped")
    wait_until(lambda: server.metric("harken_jobs") == 0)
    page.keyboard.press("Enter")  # The focus has moved to "Remove".
    choose(page, "notes.wav", b"just some text")
    expect(page.locator(".failed .status")).to_contain_text("upload")
    assert page.locator(".result").count() == 1


def test_the_microphone_on_a_phone_behind_a_key(harken, tmp_path, page):
    page.set_viewport_size({"width": 340, "height": 700})
    with serve(harken, tmp_path, *TINY, "--api-key", "sesame") as server:
        page.goto(server.url)
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Caption the microphone").click()
        expect(page.get_by_role("log")).to_contain_text("welcome to the show", ignore_case=True)
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("status")).to_have_text("Stopped")
        assert "-->" in download(page, "srt")[1]
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
