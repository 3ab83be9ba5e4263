import pytest
from playwright.sync_api import sync_playwright

from serving import MORNING, TINY, pcm, serve, silence, wav


@pytest.fixture(scope="session")
def server(harken, tmp_path_factory):
    with serve(harken, tmp_path_factory.mktemp("server"), *TINY, "--wyoming-port", 0) as running:
        yield running


@pytest.fixture
def toy_server(harken, toy, tmp_path):
    """Starts a server of the test's own, on the toy model."""
    return lambda *flags: serve(harken, tmp_path, "-m", toy, "-d", "cpu", *flags)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, with a microphone that says MORNING again and again."""
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    voice.write_bytes(wav(silence(1.5) + pcm(MORNING) + silence(3)))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium", args=flags)
