"""Markdown and Word documents, as other programs read them."""

import html
import io
import json
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from test_format import AWKWARD

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
TEXTS = [
    *AWKWARD,
    "# *a* _b_ `c` ~~d~~ $e$ | ![f](g) [h][i] \\ <script>j</script> <!-- k --> &#65; R&D",
    "https://example.org/a_b www.example.org ]]> </w:t>",
    "שלום לכם.",
]
NAME = "**<i>Ann</i> & [Bo](c)"
SHOWN = [
    f"00:00:{5 * n:02} {'' if n else NAME + ': '}{' '.join(text.split())}"
    for n, text in enumerate(TEXTS)
]


@pytest.fixture(scope="module")
def written(harken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    segments = [
        {"start": 5 * n, "end": 5 * n, "text": text, "speaker": NAME}
        for n, text in enumerate(TEXTS)
    ]
    (folder / "a.json").write_text(json.dumps({"language": '"><x', "segments": segments}))
    harken("format", folder / "a.json", "-f", "md,docx")
    return folder


def paragraphs(docx):
    archive = zipfile.ZipFile(io.BytesIO(docx))
    parts = {name: ElementTree.fromstring(archive.read(name)) for name in archive.namelist()}
    return [
        "".join(node.text or " " for node in one.iter() if node.tag in (WORD + "t", WORD + "tab"))
        for one in parts["word/document.xml"].iter(WORD + "p")
    ]


def test_text_stays_text_in_markdown(written):
    page = MarkdownIt().enable(["strikethrough", "table"]).render((written / "a.md").read_text())
    found = re.findall(r"<p><strong>\[(.{8})\]([^<]*)</strong>([^<]*)</p>\n", page)
    assert [html.unescape("".join(parts)) for parts in found] == SHOWN


def test_text_stays_text_in_word(written):
    assert paragraphs((written / "a.docx").read_bytes()) == SHOWN


def test_the_same_document_goes_through_a_pipe(harken, written):
    piped = subprocess.check_output([harken.path, "format", written / "a.json", "-f", "docx"])
    assert piped == (written / "a.docx").read_bytes()


def test_characters_that_xml_lacks_do_not_spoil_a_document(harken, tmp_path):
    segments = [{"start": 0, "end": 1, "text": "a\uffffb\x01c"}]
    (tmp_path / "a.json").write_text(json.dumps({"segments": segments}))
    harken("format", tmp_path / "a.json", "-f", "docx", "-o", tmp_path)
    assert paragraphs((tmp_path / "a.docx").read_bytes()) == ["00:00:00 a\ufffdb c"]


def test_all_leaves_documents_out_unless_they_are_named(harken, written, tmp_path):
    harken("format", written / "a.json", "-f", "md,all", "-o", tmp_path)
    made = {path.suffix for path in tmp_path.glob("a.*")}
    assert made == {".txt", ".srt", ".vtt", ".json", ".tsv", ".csv", ".lrc", ".md"}


@pytest.mark.full
def test_libreoffice_opens_it(written, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "txt:Text (encoded):UTF8", "--outdir", tmp_path]
    subprocess.run(["soffice", profile, *convert, written / "a.docx"], check=True)
    lines = (tmp_path / "a.txt").read_text("utf-8-sig").replace("\t", " ").splitlines()
    assert lines == SHOWN
