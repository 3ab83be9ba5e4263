"""Harken's own build of FFmpeg: what it holds, and what set-up does when it cannot be made."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
AUDIO = 1  # AVMEDIA_TYPE_AUDIO


class Codec(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("long_name", ctypes.c_char_p), ("type", ctypes.c_int)]


def load(name):
    build = Path(os.environ.get("HARKEN_BINARY", ROOT / "build/bin/harken")).parents[1]
    path = build / f"carried/lib/lib{name}-harken.so"
    if not path.exists():
        pytest.skip("this build uses the system's FFmpeg")
    return ctypes.CDLL(str(path))


def listed(iterate):
    """Each entry of one of FFmpeg's tables, all of which start with a name."""
    iterate.restype = ctypes.POINTER(Codec)
    position = ctypes.c_void_p()
    while entry := iterate(ctypes.byref(position)):
        yield entry


def test_it_only_decodes_audio_and_cannot_open_anything():
    avcodec, avformat = load("avcodec"), load("avformat")
    codecs = list(listed(avcodec.av_codec_iterate))
    assert {codec.contents.type for codec in codecs} == {AUDIO}
    assert all(map(avcodec.av_codec_is_decoder, codecs))
    assert not avformat.avio_enum_protocols(ctypes.byref(ctypes.c_void_p()), 0)
    avcodec.avcodec_license.restype = ctypes.c_char_p
    assert avcodec.avcodec_license() == b"LGPL version 2.1 or later"


def test_it_has_what_no_encoder_can_make_a_test_file_for():
    """FFmpeg's configure only warns of a name that it does not know."""
    decoders = {codec.contents.name.decode() for codec in listed(load("avcodec").av_codec_iterate)}
    assert decoders >= set(
        "amrnb amrwb ape atrac3 atrac3plus cook dsd_lsbf dss_sp dst dvaudio evrc g729 ilbc mpc7 "
        "mpc8 qcelp qdm2 ralf real_288 shorten sipr tak truespeech wmalossless wmapro "
        "wmavoice".split()
    )


def test_it_demuxes_every_format_that_the_reader_allows():
    source = (ROOT / "src/audio/formats.h").read_text()
    literals = re.search(r"allowed_formats =(.*?);", source, re.S)[1]
    allowed = set(re.findall(r"\w+", literals))
    names = b",".join(kind.contents.name for kind in listed(load("avformat").av_demuxer_iterate))
    assert "matroska" in allowed and allowed <= set(names.decode().split(","))


def set_up(folder, apt, call):
    """Runs one of set-up's functions beside a stand-in for apt, with no package installed."""
    programs = {
        "apt-get": f'echo "$*" >>"$HOME/apt.log"\n{apt}',
        "apt-cache": 'shift; for name; do printf "%s:\\n Candidate: 1\\n" "$name"; done',
        "dpkg-query": "exit 1",
        "id": "echo 0",
    }
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    env = {"PATH": f"{folder}:{os.defpath}", "HOME": folder, "HARKEN_BUILD": folder}
    script = f'set -eu; . scripts/setup.sh; {call}; echo "${{cmake_options[*]}}"'
    return subprocess.run(["bash", "-c", script], cwd=ROOT, env=env, capture_output=True, text=True)


ARCHIVE = "[ $1 != indextargets ] || echo Debian deb-src file:/archive stable main"
NO_SOURCES = {
    "no archive": "",
    "no lists": f"{ARCHIVE}\ncase $* in *SourceList*) exit 100 ;; esac",
    "no package": f"{ARCHIVE}\ncase $* in *--download-only*) exit 100 ;; esac",
}


@pytest.mark.parametrize("apt", NO_SOURCES.values(), ids=NO_SOURCES)
def test_without_the_source_a_checkout_takes_the_systems_and_a_package_is_refused(tmp_path, apt):
    checkout = set_up(tmp_path, apt, "prepare_ffmpeg")
    assert (checkout.returncode, checkout.stdout) == (0, "-DHARKEN_CARRIED=\n"), checkout.stderr
    assert "the system's FFmpeg libraries are used" in checkout.stderr
    assert "libavformat-dev" in (tmp_path / "apt.log").read_text()

    package = set_up(tmp_path, apt, "prepare() { :; }; prepare_to_package")
    assert package.returncode == 1 and "needs its own FFmpeg" in package.stderr
