import subprocess

import pytest


@pytest.fixture(scope="session")
def build(harken):
    return harken.path.parent.parent


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """A folder with the recordings that the manual names."""
    folder = tmp_path_factory.mktemp("talk")
    speak = ["espeak-ng", "-v", "en-us", "-s", "145", "--stdout", "Good morning, and welcome."]
    (folder / "recordings").mkdir()
    names = ["talk.mp3", "talk.m4a", "film.mkv", "recordings/talk.mp3"]
    convert = ["ffmpeg", "-v", "error", "-i", "-", *names]
    subprocess.run(convert, input=subprocess.check_output(speak), cwd=folder, check=True)
    (folder / "script.txt").write_text("Good morning, and welcome.\n")
    (folder / "late.srt").write_text(
        "1\n00:00:09,000 --> 00:00:11,000\nGood morning, and welcome.\n"
    )
    return folder


@pytest.fixture(scope="session")
def home(build, tmp_path_factory):
    """A home folder with Harken installed in .local."""
    folder = tmp_path_factory.mktemp("home")
    subprocess.run(["cmake", "--install", build, "--prefix", folder / ".local"], check=True)
    return folder
