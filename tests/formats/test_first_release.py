"""Opens files as the first release wrote them. Those in v1/ are never to be made again."""

import json
import lzma
import os
import shutil
from pathlib import Path

import pytest

from clips import save, tone
from toy_model import FLAGS, GREETING

V1 = Path(__file__).parent / "v1"


@pytest.fixture
def run(harken, toy, tmp_path):
    """Repeats the command that made the journal and the resume log, beside the same recording."""
    (tmp_path / "toy").symlink_to(toy)
    os.utime(save(tmp_path / "é.wav", tone(100)), (1_700_000_000, 1_700_000_000))
    command = ("-m", "toy", "-d", "cpu", *FLAGS, "é.wav", "-f", "txt,srt")
    return lambda *more: harken(*command, *more, cwd=tmp_path)


def test_a_transcript_loses_nothing(harken):
    written = json.loads((V1 / "transcript.json").read_text())
    again = json.loads(harken("format", V1 / "transcript.json", "-f", "json").out)
    assert all(again[key] == written[key] for key in written if key != "format_version")
    assert written["segments"][0]["words"] and written["segments"][0]["speaker"]


@pytest.mark.parametrize("weights", ["f32", "f16", "int8", "int4"])
def test_a_converted_model_transcribes(harken, tmp_path, weights):
    model = tmp_path / "model"
    model.write_bytes(lzma.decompress((V1 / f"greeter-{weights}.safetensors.xz").read_bytes()))
    result = harken("-m", model, "-d", "cpu", *FLAGS, save(tmp_path / "a.wav", tone(1)))
    assert result.out == GREETING + "\n"


def test_a_finished_recording_stays_finished(run, tmp_path):
    shutil.copy(V1 / "journal", tmp_path / ".harken-journal")
    for name in ("é.txt", "é.srt"):
        (tmp_path / name).touch()
    assert "already done" in run().err


def test_a_journal_is_migrated_and_then_knows_the_recording_and_the_model(run, tmp_path):
    shutil.copy(V1 / "journal", journal := tmp_path / ".harken-journal")
    (tmp_path / "é.txt").write_text((GREETING + "\n") * 4)
    (tmp_path / "é.srt").write_text("corrected")
    for _ in range(2):
        assert "already done" in run().err
    versions = [json.loads(line)["version"] for line in journal.read_text().splitlines()]
    assert versions == [1, 1, 2, 2]

    os.utime(tmp_path / "é.wav", (1, 1))
    assert "already done" in run().err
    model = (tmp_path / "toy").resolve()
    (tmp_path / "toy").unlink()
    with (shutil.copytree(model, tmp_path / "toy") / "config.json").open("a") as config:
        config.write("\n")
    assert "already done" not in run().err
    assert (tmp_path / "é.srt").read_text() == "corrected"


def test_a_name_that_is_used_again_keeps_its_first_transcript(run, tmp_path):
    shutil.copy(V1 / "journal", tmp_path / ".harken-journal")
    (tmp_path / "é.txt").write_text((GREETING + "\n") * 4)
    save(tmp_path / "é.wav", tone(1))
    assert "é.wav.txt" in run().err
    assert (tmp_path / "é.txt").read_text() == (GREETING + "\n") * 4


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("reformatted", [False, True])
def test_subtitles_that_format_rewrote_are_kept(run, tmp_path, reformatted, migrated):
    text, subtitles = map(json.loads, (V1 / "journal").read_text().splitlines())
    checksum = 0xCBF29CE484222325
    for byte in b"earlier":
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    records = [text, *[subtitles] * reformatted, *[subtitles | {"checksum": checksum}] * 2]
    (tmp_path / ".harken-journal").write_text("".join(json.dumps(r) + "\n" for r in records))
    (tmp_path / "é.txt").write_text((GREETING + "\n") * 4)
    (tmp_path / "é.srt").write_text("earlier")
    if migrated:
        assert "already done" in run().err
    run("--max-line-width", 20)
    assert ((tmp_path / "é.srt").read_text() == "earlier") == reformatted
    assert (tmp_path / "é.wav.srt").exists() == reformatted


def test_an_unfinished_recording_is_resumed(run, tmp_path):
    (log,) = V1.glob("harken-resume-*")
    shutil.copy(log, tmp_path / f".{log.name}")
    (tmp_path / "é.txt.harken-part").write_text(GREETING + "\n")
    assert "Resuming" in run().err
    assert not [*tmp_path.glob("*harken-part"), *tmp_path.glob("*edited*")]
    # The toy greets once in whatever it hears. That release ended its first window at 28.96 s, so
    # the rest of our longer one is heard too, and then the other three.
    assert (tmp_path / "é.txt").read_text() == (GREETING + "\n") * 5
    cues = [line for line in (tmp_path / "é.srt").read_text().splitlines() if "-->" in line]
    assert cues[0].startswith("00:00:00,040") and "00:00:28,960" <= cues[1] < "00:00:30" < cues[2]


def test_files_of_a_newer_release_are_not_misread(harken, run, tmp_path):
    (log,) = V1.glob("harken-resume-*")
    (tmp_path / f".{log.name}").write_text(log.read_text().replace("resume 1 ", "resume 99 "))
    assert "Resuming" not in run().err
    (tmp_path / "a.json").write_text('{"format_version": 99, "segments": []}')
    assert "newer release" in harken("format", tmp_path / "a.json", check=False).err
