"""The shared library, called as a program in another language calls it."""

import ctypes as c
import io
import json
import math
import os
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import soundfile

import first_release as abi
import random_parakeet
from first_release import EngineOptions, Failure, Options, SubtitleOptions, callbacks
from stand_in_hub import WEIGHTS, StandInHub, small_model

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include/harken/harken.h"


@pytest.fixture(scope="module")
def library(harken):
    name = "libharken.0.dylib" if sys.platform == "darwin" else "libharken.so.0"
    return abi.Library(harken.path.parent.parent / "src/c_api" / name)


@pytest.fixture(scope="module")
def engine(library):
    logs = []
    options = library.options(EngineOptions, model=b"tiny", device=b"cpu")
    handle = library.make("engine_open", options, callbacks(on_log=lambda *log: logs.append(log)))
    assert logs[0][:2] == (7, 0) and b"tiny" in logs[0][2]
    yield handle
    library.engine_close(handle)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "речь.wav"
    speak = ["espeak-ng", "-v", "en-us", "-s", "145", "--stdout", "Good morning, and welcome."]
    convert = ["ffmpeg", "-v", "error", "-i", "-", "-ar", "16000", path]
    subprocess.run(convert, input=subprocess.check_output(speak), check=True)
    return path


@pytest.fixture
def transcribe(library, engine, clip):
    def run(options=None, calls=None):
        return library.make("transcribe_file", engine, bytes(clip), options, calls)

    return run


def refusal(call, *arguments):
    with pytest.raises(Failure) as caught:
        call(*arguments)
    return caught.value.status, str(caught.value)


@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF file")
def test_it_exports_the_header_and_nothing_else(library):
    declared = set(re.findall(r"\b(harken_\w+)\(", HEADER.read_text()))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library.path], text=True)
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == {"HARKEN_0", *(f"{name}@@HARKEN_0" for name in declared)}
    assert b"soname: [libharken.so.0]" in subprocess.check_output(["readelf", "-d", library.path])


def test_the_header_is_c99_and_keeps_the_first_layouts():
    structs = dict(word=abi.Word, segment=abi.Segment, device=abi.Device, callbacks=abi.Callbacks)
    structs |= dict(engine_options=EngineOptions, options=Options, subtitle_options=SubtitleOptions)
    claims = [f"sizeof(harken_word) == {c.sizeof(abi.Word)}"]
    for name, kind in structs.items():
        for field, _ in kind._fields_:
            place = getattr(kind, field)
            claims.append(f"offsetof(harken_{name}, {field}) == {place.offset}")
        assert place.offset + place.size == c.sizeof(kind), "a later field could hide in padding"
    source = "".join(f"typedef char a{i}[{claim} ? 1 : -1];\n" for i, claim in enumerate(claims))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wstrict-prototypes", "-Werror"]
    command = ["cc", *flags, "-include", HEADER, "-fsyntax-only", "-x", "c", "-"]
    subprocess.run(command, input=source.encode(), check=True)


def test_it_gives_what_the_command_gives(harken, library, transcribe, clip):
    seen, positions = [], []
    calls = callbacks(
        on_segment=lambda user, segment: seen.append((user, segment[0].text)),
        on_progress=lambda _, position, duration: positions.append((position, duration)),
    )
    transcript = transcribe(library.options(word_timestamps=1), calls)
    expected = json.loads(
        harken(clip, "-m", "tiny", "-d", "cpu", "-f", "json", "--word-timestamps").out
    )
    assert json.loads(library.render(transcript, "json")) == expected
    assert "good morning" in expected["text"].lower()
    assert library.transcript_text(transcript).decode() == expected["text"]
    assert library.transcript_language(transcript) == b"en"
    assert library.transcript_language_probability(transcript) > 0.5
    duration = library.transcript_duration(transcript)
    assert positions[-1] == pytest.approx((duration, duration), abs=0.01)
    assert seen == [(7, segment["text"].encode()) for segment in expected["segments"]]

    assert library.transcript_segment_count(transcript) == len(seen)
    assert not library.transcript_segment(transcript, len(seen))
    first, wanted = library.transcript_segment(transcript, 0)[0], expected["segments"][0]
    for name in "start end temperature avg_logprob compression_ratio no_speech_prob".split():
        assert getattr(first, name) == pytest.approx(wanted[name], abs=1e-3)
    assert first.tokens[: first.token_count] == wanted["tokens"]
    words = [(word.text.decode(), word.end) for word in first.words[: first.word_count]]
    assert words == [(word["word"], word["end"]) for word in wanted["words"]]

    one_word = library.options(SubtitleOptions, max_words=1)
    assert library.render(transcript, "srt", one_word).count("-->") == len(expected["text"].split())
    assert refusal(library.render, transcript, "doc")[0] == abi.INVALID_ARGUMENT
    library.transcript_free(transcript)


def test_it_reads_aligns_and_writes_documents(library):
    loaded = c.CDLL(str(library.path))
    for name in ("parse", "align", "render_bytes"):
        setattr(library, name, getattr(loaded, f"harken_transcript_{name}"))
    word = {"word": " hello", "start": 5, "end": 5.5}
    saved = json.dumps({"segments": [word | {"text": " hello", "words": [word]}]}).encode()
    heard = library.make("parse", saved, c.c_size_t(len(saved)))
    timed = library.make("align", heard, b"Hello!", c.c_size_t(6))

    class Rules(SubtitleOptions):
        names = "min_seconds max_reading_speed max_lead min_gap offset".split()
        _fields_ = [(name, c.c_double) for name in names]

    rules = Rules()
    library.subtitle_options_init(c.byref(rules), c.sizeof(rules))
    rules.min_seconds, rules.offset = 1, 60
    assert library.render(timed, "srt", rules) == "1\n00:01:04,500 --> 00:01:05,500\nHello!\n\n"

    assert refusal(library.render, timed, "docx")[0] == abi.INVALID_ARGUMENT
    count = c.c_size_t()
    docx = library.make("render_bytes", timed, b"docx", None, None, c.byref(count))
    archive = zipfile.ZipFile(io.BytesIO(c.string_at(docx, count.value)))
    assert b">Hello!<" in archive.read("word/document.xml")
    library.text_free(docx)
    library.transcript_free(heard)
    library.transcript_free(timed)


def test_an_engine_for_greedy_search_holds_more_windows(library) -> None:
    class Setup(EngineOptions):
        _fields_ = (("beam_size", c.c_int64),)

    def concurrency(beam_size: int) -> int:
        setup = Setup(c.sizeof(Setup), b"tiny", b"cpu", batch=64, max_memory=250_000_000)
        setup.beam_size = beam_size
        engine = library.make("engine_open", setup, None)
        windows = library.engine_concurrency(engine)
        library.engine_close(engine)
        return int(windows)

    assert concurrency(1) > concurrency(0) == concurrency(5)
    for wrong in (-1, 16, 2**32 + 1):
        assert refusal(concurrency, wrong) == (
            abi.INVALID_ARGUMENT,
            f"beam_size must be from 0 to 15, not {wrong}",
        )


def test_bytes_and_samples_from_two_threads(library, engine, clip):
    data, samples = clip.read_bytes(), soundfile.read(clip, dtype="float32")[0]
    calls = [
        ("transcribe_bytes", engine, data, len(data), None, None),
        ("transcribe_samples", engine, samples.tobytes(), len(samples), None, None),
    ]
    with ThreadPoolExecutor(library.engine_concurrency(engine)) as pool:
        for transcript in pool.map(lambda call: library.make(*call), calls):
            assert b"good morning" in library.transcript_text(transcript).lower()


def test_an_older_struct_is_neither_read_nor_written_past_its_size(library, transcribe):
    size = Options.beam_size.offset
    options = Options.from_buffer_copy(b"\xff" * c.sizeof(Options))
    library.options_init(c.byref(options), size)
    assert options.size == size and set(bytes(options)[size:]) == {0xFF}
    options.word_timestamps = 1

    reports = []
    calls = callbacks(
        on_segment=lambda _, segment: reports.append(segment[0].word_count),
        on_progress=lambda *_: reports.append("past the end"),
    )
    calls.size = abi.Callbacks.on_progress.offset
    assert b"good morning" in library.transcript_text(transcribe(options, calls)).lower()
    assert reports == [4]

    options.size = c.sizeof(Options)
    options.temperatures, options.temperature_count = None, 0
    assert "beam size" in refusal(transcribe, options)[1]


def test_a_newer_struct_works_until_it_asks_for_something_new(library, transcribe):
    newer = abi.struct((Options, "known"), (c.c_char * 1024, "future"))(future=b"x" * 1024)
    library.options_init(c.byref(newer), c.sizeof(newer))
    assert (newer.known.beam_size, newer.known.vad, newer.known.track) == (5, 1, -1)
    assert math.isnan(newer.known.end)
    newer.known.start = 100
    assert b"past the end" in library.transcript_warning(transcribe(newer), 0)
    c.memset(c.addressof(newer) + c.sizeof(newer) - 1, 1, 1)
    assert "update the library" in refusal(transcribe, newer)[1]


def test_a_channel_can_be_chosen(library, transcribe):
    options = abi.struct((Options, "first"), (c.c_int32, "use_channel channel"))()
    library.options_init(c.byref(options), c.sizeof(options))
    options.use_channel = 1
    assert "welcome" in library.render(transcribe(options), "txt").lower()
    options.channel = 1
    assert "no channel 1" in refusal(transcribe, options)[1]


def test_it_says_when_a_joined_recording_was_passed_over(library, engine, clip):
    incomplete = c.CDLL(str(library.path)).harken_transcript_incomplete
    for tail, expected in [(b"", 0), (b"fLaC\0\0\0\x22" + bytes(20), 1)]:
        joined = clip.read_bytes() + tail
        transcript = library.make("transcribe_bytes", engine, joined, len(joined), None, None)
        assert incomplete(transcript) == expected


@pytest.mark.parametrize("size", [0, 12, 2**40])
def test_a_size_that_was_never_set_is_refused(library, transcribe, size):
    status, message = refusal(transcribe, library.options(size=size))
    assert status == abi.INVALID_ARGUMENT and "sizeof(harken_options)" in message


def test_failures_have_a_status_and_a_message_for_their_thread(library, engine, transcribe):
    def opening(**fields):
        return refusal(library.make, "engine_open", library.options(EngineOptions, **fields), None)

    assert opening(model=b"./absent", device=b"cpu")[0] == abi.BAD_MODEL
    assert opening(device=b"abacus")[0] == abi.NO_DEVICE
    assert opening(weights=5)[0] == abi.INVALID_ARGUMENT
    for call, status in [
        (("transcribe_file", None, b"a.wav"), abi.INVALID_ARGUMENT),
        (("transcribe_file", engine, None), abi.INVALID_ARGUMENT),
        (("transcribe_samples", engine, None, 5), abi.INVALID_ARGUMENT),
        (("transcribe_bytes", engine, b"not audio", 9), abi.BAD_INPUT),
    ]:
        assert refusal(library.make, *call, None, None)[0] == status
    assert library.engine_open(None, None, None) == abi.INVALID_ARGUMENT
    # However long a message is, it is cut between characters.
    for language in ["я" * 5000, "x" + "я" * 5000]:
        assert "яя" in refusal(transcribe, library.options(language=language.encode()))[1]
    with ThreadPoolExecutor(1) as other:
        assert other.submit(library.last_error).result() == b""


def test_cancelling_frees_a_call_that_is_waiting_for_audio(library, engine, clip, tmp_path):
    pipe, reading = tmp_path / "pipe", threading.Event()
    os.mkfifo(pipe)
    calls = callbacks(should_cancel=lambda _: reading.is_set())
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(library.transcribe_file, engine, bytes(pipe), None, c.byref(calls), None)
        with pipe.open("wb", buffering=0) as writer:
            writer.write(clip.read_bytes()[:1000])
            reading.set()
            assert call.result(120) == abi.CANCELLED


def test_a_download_is_reported_and_can_be_cancelled(library, tmp_path, monkeypatch):
    hub, files = StandInHub(), []
    for name in list(os.environ):
        if name.upper().startswith(("HF_", "HUGGING")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    calls = callbacks(
        on_download=lambda _, file, done, total: files.append((file.decode(), total)),
        should_cancel=lambda _: any(WEIGHTS in file and total for file, total in files),
    )
    options = library.options(EngineOptions, model=b"someone/whisper-toy", device=b"cpu")
    with closing(hub):
        assert refusal(library.make, "engine_open", options, calls)[0] == abi.CANCELLED
    assert files[-1][1] == len(small_model()[WEIGHTS])


def test_live_text(library, engine, clip):
    final = []
    calls = callbacks(on_live_text=lambda _, text, is_final, *times: final.append(text * is_final))
    live = library.make("live_open", engine, 16000, library.options(language=b"en"), calls)
    samples = soundfile.read(clip, dtype="float32")[0]
    assert library.live_push(live, samples.tobytes(), len(samples)) == abi.OK
    assert library.live_finish(live) == abi.OK
    library.live_close(live)
    assert b"good morning" in b"".join(final).lower()
    assert refusal(library.make, "live_open", engine, 0, None, None)[0] == abi.INVALID_ARGUMENT


def test_it_describes_itself(harken, library, engine):
    devices = []
    on_device = abi.OnDevice(lambda _, device: devices.append(device[0].id))
    assert library.list_devices(on_device, None) == abi.OK and b"cpu" in devices
    assert library.version().decode() in harken("--version").out
    assert library.engine_model(engine) == b"tiny"
    assert library.engine_device(engine).startswith(b"cpu")


def test_parakeet_gives_what_the_command_gives(harken, library, clip, tmp_path):
    folder = random_parakeet.save("plain", tmp_path)
    setup = library.options(EngineOptions, model=bytes(folder), device=b"cpu")
    engine = library.make("engine_open", setup, None)
    transcript = library.make("transcribe_file", engine, bytes(clip), None, None)
    expected = json.loads(harken(clip, "-m", folder, "-d", "cpu", "-f", "json").out)
    assert library.transcript_text(transcript).decode() == expected["text"] != ""
    prompted = library.options(Options, prompt=b"Dear all,")
    assert (
        "prompt" in refusal(library.make, "transcribe_file", engine, bytes(clip), prompted, None)[1]
    )
    library.engine_close(engine)
