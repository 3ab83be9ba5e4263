"""Text files as Notepad and PowerShell save them."""

import pytest

from clips import save, tone
from serving import serve
from toy_model import FLAGS, GREETING, save_model

ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]


def marked(text, encoding):
    return ("\ufeff" + text).encode(encoding)


@pytest.mark.parametrize("flag", ["--hotwords-file", "--prompt-file"])
def test_names_are_the_same_options_in_every_encoding(harken, toy, tmp_path, flag):
    save(tmp_path / "a.wav", tone(1))

    def run(content, **options):
        (tmp_path / "names").write_bytes(content)
        arguments = ("-m", toy, "-d", "cpu", *FLAGS, "a.wav", "-o", "out", flag, "names")
        return harken(*arguments, cwd=tmp_path, **options)

    run("Zoë\n語\n".encode())
    for encoding in ENCODINGS:
        assert "already done" in run(marked("Zoë\r\n語\r\n", encoding)).err
    assert "already done" not in run(marked("Zoe\r\n語\r\n", "utf-16-le")).err
    assert "line 2 is not UTF-8" in run("Al\nZoë".encode("cp1252"), check=False).err


def test_a_models_edited_files(harken, tmp_path):
    model = save_model(tmp_path / "model")
    for name in ("config.json", "vocab.json"):
        (model / name).write_bytes(marked((model / name).read_text(), "utf-16-le"))
    result = harken("-m", model, "-d", "cpu", *FLAGS, save(tmp_path / "a.wav", tone(1)))
    assert result.out == GREETING + "\n"


def test_the_servers_key_and_a_posted_transcript(harken, toy, tmp_path):
    (tmp_path / "key").write_bytes(marked("sesame\r\n", "utf-16-le"))
    transcript = '{"segments": [{"start": 0, "end": 1, "text": "Grüße"}]}\r\n'
    arguments = ("-m", toy, "-d", "cpu", "--api-key-file", tmp_path / "key")
    with serve(harken, tmp_path, *arguments) as server:
        for encoding in ENCODINGS:
            request = ("/harken/format?format=txt", "POST", marked(transcript, encoding))
            assert server.request(*request).status == 401
            assert server.request(*request, Authorization="Bearer sesame").text == "Grüße\n"
