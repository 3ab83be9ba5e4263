"""The web page, in a real browser and with a real model."""

import subprocess

import pytest
from playwright.sync_api import expect

from browsing import click, cues, download, download_file, line, new_page, press, reload
from serving import MORNING, THANKS, TINY, pcm, serve, silence, wait_until, wav, words


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


def choose(page, name, content):
    page.set_input_files("#files", {"name": name, "mimeType": "audio/wav", "buffer": content})


def test_a_video_from_drop_to_corrected_renamed_reloaded_subtitles(server, page, tmp_path):
    """Each speaker has a channel, and the sound is AC-3, which Chromium cannot decode."""
    first, second = pcm(MORNING), pcm(THANKS)
    (tmp_path / "left.wav").write_bytes(wav(first + silence(2) + bytes(len(second))))
    (tmp_path / "right.wav").write_bytes(wav(bytes(len(first)) + silence(2) + second))
    inputs = "-f lavfi -i testsrc=size=96x54:rate=5 -i left.wav -i right.wav"
    coding = "-filter_complex [1][2]amerge -shortest -c:v libvpx -c:a ac3 -ar 32000"
    subprocess.run(f"ffmpeg -v error {inputs} {coding} talk.mkv".split(), cwd=tmp_path, check=True)

    page.goto(server.url)
    expect(page.locator("#served")).to_have_text("Model: tiny")
    page.get_by_text("More options").click()
    page.get_by_label("Speakers").select_option("One on each channel")
    dropped = page.evaluate_handle(
        """(bytes) => { const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "<b>talk.mkv")); return data; }""",
        list((tmp_path / "talk.mkv").read_bytes()),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.locator(".status")).to_contain_text("English")
    assert words(" ".join(page.locator(".words").all_inner_texts())) == words(MORNING + THANKS)

    # The picture follows the server's sound to the second speaker, and shows those subtitles.
    page.wait_for_function("() => document.querySelector('audio').duration > 0")
    line(page, 1).get_by_label("Play from here").click()
    page.wait_for_function("() => document.querySelector('audio').ended")
    line(page, 1).locator(".words").click(position={"x": 8, "y": 10})
    expect(page.locator(".cues")).to_contain_text("very much")
    expect(page.locator("video")).to_be_visible()
    second_start = len(first) / 32000 + 2
    times = page.evaluate("[...document.querySelectorAll('video, audio')].map(m => m.currentTime)")
    assert second_start - 0.3 < times[0] == pytest.approx(times[1], abs=0.01)
    assert times[0] < second_start + 0.5

    press(page, "Control+a")
    page.keyboard.type("Thanks for having me.")
    expect(page.locator(".cues")).to_have_text("Thanks for having me.")
    for name, time in [("Start", "4.5"), ("End", "0:06.75")]:
        line(page, 1).get_by_label(name).fill(time)
        press(page, "Enter")
    for old, new in [("Speaker 1", "Host"), ("Speaker 2", "Guest")]:
        page.get_by_label(f"Rename {old}").fill(new)
        press(page, "Enter")

    reload(page)
    expect(page.locator("video")).to_be_visible()
    expect(page.locator(".cues")).to_have_text("Thanks for having me.")
    greeting, thanks = cues(page)
    assert words(greeting.partition(" ")[2]) == ["host", *words(MORNING)]
    assert thanks == "4.500-6.750 Guest: Thanks for having me."
    assert download_file(page, "vtt")[0].endswith("talk.vtt")


def test_stop_and_a_bad_file(server, page):
    page.goto(server.url)
    choose(page, "long.wav", wav((pcm(MORNING) + pcm(THANKS)) * 100))
    wait_until(lambda: server.metric("harken_jobs") > 0)
    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.locator(".status")).to_have_text("Stopped")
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
        click(page, "Caption the microphone")
        expect(page.get_by_role("log")).to_contain_text("welcome to the show", ignore_case=True)
        click(page, "Stop")
        expect(page.locator(".status")).to_have_text("Stopped")
        assert "-->" in download(page, "srt")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
