"""The zip for Windows, under Wine. scripts/full/windows sets both up."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import realtime_client
from clips import OTHER, SENTENCE, save, speak, wav
from oracle import checkpoint_folder
from serving import MORNING, Server, pcm, silence, wait_until, words
from stand_in_hub import StandInHub
from toy_model import WEIGHTS

pytestmark = pytest.mark.full
TINY = ("-m", "tiny", "-d", "cpu", "-l", "en")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    def __init__(self, program, hub, home):
        self.program, self.hub = program, hub
        kept = {k: v for k, v in os.environ.items() if not re.match("HF_|.*_PROXY$", k.upper())}
        self.env = kept | {"HF_ENDPOINT": hub.url, "HF_HOME": windows_path(home)}

    def __call__(self, *args, code=0, env=None, stdin=b"", cwd=None):
        run = subprocess.run(
            ["wine", self.program, *map(str, args)],
            input=stdin,
            capture_output=True,
            env=self.env | (env or {}),
            cwd=cwd,
            timeout=600,
        )
        assert run.returncode == code, run.stderr.decode()
        return (run.stderr if code else run.stdout).decode()


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """Its hub gives real `tiny`, whichever model is asked for."""
    if not os.environ.get("HARKEN_WINDOWS_ZIP"):
        pytest.skip("scripts/full/windows runs this")
    folder = tmp_path_factory.mktemp("windows")
    zipfile.ZipFile(os.environ["HARKEN_WINDOWS_ZIP"]).extractall(folder / "Программы")
    tiny = checkpoint_folder("tiny")
    hub = StandInHub()
    hub.files = {path.name: path.read_bytes() for path in [*tiny.glob("*.json"), tiny / WEIGHTS]}
    yield Windows(folder / "Программы/harken/harken.exe", hub, folder / "модели")
    hub.close()


def test_a_model_is_downloaded_once(windows, tmp_path):
    home = {"HF_HOME": windows_path(tmp_path / "кэш")}
    before = len(windows.hub.weight_ranges())
    for _ in range(2):
        assert "кэш" in windows("models", "pull", "tiny", env=home)
    assert len(windows.hub.weight_ranges()) == before + 1
    (weights,) = tmp_path.glob(f"кэш/hub/*/snapshots/*/{WEIGHTS}")
    assert weights.read_bytes() == windows.hub.files[WEIGHTS]


def test_a_cyrillic_folder(windows, tmp_path):
    names = ["утро.wav", "встреча.flac", "ещё/запись.mp3"]
    for name in names:
        save(tmp_path / "Записи" / name, speak(SENTENCE))
    arguments = ["Записи", "-f", "txt,json", "-o", "Тексты", *TINY]
    windows(*arguments, cwd=tmp_path)
    texts = sorted((tmp_path / "Тексты").rglob("*.txt"))
    assert sorted(path.stem for path in texts) == sorted(Path(name).stem for name in names)
    assert all("welcome" in words(path.read_text()) for path in texts)

    written = [path.stat().st_mtime_ns for path in texts]
    windows(*arguments, cwd=tmp_path)
    assert [path.stat().st_mtime_ns for path in texts] == written
    saved = windows_path(texts[0].with_suffix(".json"))
    assert " --> " in windows("format", saved, "-f", "srt")


def test_wildcards(windows, tmp_path):
    for name in ["один.wav", "два.wav", "три.flac"]:
        save(tmp_path / name, speak(OTHER))
    windows("*.wav", "-o", "out", *TINY, cwd=tmp_path)
    assert {path.name for path in tmp_path.glob("out/*.txt")} == {"один.txt", "два.txt"}


def test_pipes_carry_bytes_unchanged(windows):
    text = windows("-", "-f", "json", *TINY, stdin=wav(speak(OTHER)))
    assert "\r" not in text
    assert "window" in words(json.loads(text)["text"])


def test_an_error_names_the_file_in_utf8(windows, tmp_path):
    assert "нет.wav" in windows("нет.wav", *TINY, code=1, cwd=tmp_path)


def test_the_other_commands(windows, tmp_path):
    assert "cpu" in windows("devices")
    windows("convert", "-m", "tiny", "--weights", "int8", "-o", "малая.safetensors", cwd=tmp_path)
    timed = ["-m", "малая.safetensors", "-d", "cpu", "--tokens", 2, "--rounds", 1, "--json"]
    assert json.loads(windows("bench", *timed, cwd=tmp_path))["weights"] == "int8"
    assert "morning" in words(windows("live", "-", *TINY, stdin=pcm(MORNING) + silence(1)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("телефон.m4a", []),
        ("мой фильм.mkv", ["-f", "lavfi", "-i", "testsrc", "-shortest", "-c:a", "libopus"]),
    ],
)
def test_m4a_and_video_need_nothing_else(windows, tmp_path, name, options):
    assert [path.name for path in windows.program.parent.rglob("*.exe")] == ["harken.exe"]
    save(tmp_path / name, speak(OTHER), *options)
    assert "window" in words(windows(name, *TINY, cwd=tmp_path))


def test_thai_and_japanese_subtitles_break_between_words(windows):
    sample = Path(__file__).parents[1] / "scripts/unspaced"
    subtitles = windows("format", windows_path(sample.with_suffix(".json")), "-f", "srt")
    assert subtitles == sample.with_suffix(".srt").read_text()


def test_ffmpeg_comes_with_its_licence_and_its_recipe(windows):
    notice = (windows.program.parent / "licences/ffmpeg.txt").read_text()
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notice and "--target-os=mingw32" in notice


def test_with_no_arguments_it_serves_and_opens_the_page(windows, tmp_path):
    # Wine hands addresses to this.
    browser, opened = tmp_path / "xdg-open", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" >"{opened}.new" && mv "{opened}.new" "{opened}"')
    browser.chmod(0o755)
    env = windows.env | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(["wine", windows.program], stderr=log, env=env)
    try:
        server = Server(process, tmp_path)
        wait_until(opened.exists)
        assert opened.read_text().rstrip("/") == server.url
        assert "<title>Harken" in server.request("/").text

        upload = ("речь.wav", wav(speak(OTHER)))
        heard = server.client().audio.transcriptions.create(model="whisper-1", file=upload)
        assert "window" in words(heard.text)
        with realtime_client.connect(server.url) as connection:
            realtime_client.configure(connection, transcription={"language": "en"})
            realtime_client.send(connection, pcm(MORNING, 24000) + silence(2, 24000))
            events = realtime_client.until(connection, realtime_client.TEXT + "completed")
        assert "morning" in words(events[-1].transcript)
    finally:
        process.kill()
        process.wait()
