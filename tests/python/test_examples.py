"""Runs every Python example in the README and the manual. Those of one page share their names."""

import shutil
import subprocess
import textwrap

import pytest

import harken
from spoken import MORNING, ROOT, examples, speak

# cluster.md starts Ray, so tests/python/cluster runs it.
PAGES = [
    page
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    if examples(page) and page.name != "cluster.md"
]


@pytest.fixture
def server_address(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/server")
    from serving import TINY, serve

    with serve(cli, tmp_path, *TINY) as server:
        yield server.url


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, talk, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", talk, "talk.mp3"], check=True)
    (tmp_path / "recordings").mkdir()
    shutil.copy(talk, "recordings")
    shutil.copy(talk, "sample.wav")
    (tmp_path / "recordings/broken.mp3").write_text("not audio")
    monkeypatch.setattr(harken, "microphone", lambda: [speak(MORNING)])

    names = {}
    for number, code in enumerate(examples(page), 1):
        if (default := "http://127.0.0.1:8000") in code:
            code = code.replace(default, request.getfixturevalue("server_address"))
        exec(compile(textwrap.dedent(code), f"{page.name}, example {number}", "exec"), names)
    assert "good morning everyone" in capsys.readouterr().out.lower()
