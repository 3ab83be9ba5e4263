"""`Transcript.save` neither damages a file nor lets more people read the words."""

import os
import pickle
import shutil

import pytest

import harken
from spoken import run_python

SAID = harken.Transcript([harken.Segment(0, 1, " Hi.")], "en")


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_a_file_is_no_more_readable_than_its_recording(model, talk, tmp_path, mode):
    os.chmod(recording := shutil.copy(talk, tmp_path), mode)
    pickle.loads(pickle.dumps(model.transcribe(recording))).save(tmp_path / "a.txt")
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 & ~mode == 0


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "a.txt").symlink_to("real")
    SAID.save(tmp_path / "a.txt")
    assert (tmp_path / "real").read_text() == "Hi.\n" and (tmp_path / "a.txt").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    script = """
import resource, sys, harken
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
harken.Transcript([harken.Segment(0, 1, " word" * 100)]).save(sys.argv[1])
"""
    assert "File too large" in run_python("-B", "-c", script, tmp_path / "a.txt")[2]
    assert os.listdir(tmp_path) == ["a.txt"] and (tmp_path / "a.txt").read_text() == "old"


def test_subtitles_are_loaded_and_held_to_rules(tmp_path, caplog):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:01,500\n<i>Ten\nletter</i>\n")
    transcript = harken.Transcript.load(tmp_path / "a.srt")
    assert transcript.text == "Ten letter"
    vtt = transcript.to_vtt(max_reading_speed=5, offset=1)
    assert vtt == "WEBVTT\n\n00:00:02.000 --> 00:00:04.000\n<i>Ten\nletter</i>\n\n"
    assert transcript.to_srt(offset=-2) == ""
    assert "left out" in caplog.text
