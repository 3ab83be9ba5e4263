"""Uploads share the device by window, whatever their headers say."""

import select
import struct
from contextlib import ExitStack

import pytest

from clips import ffmpeg
from serving import GREET, form, hum, reply, wait_until

HEARD = "harken_audio_seconds_total"


def start(server, stack, uploads, **fields):
    """Sends each upload on a connection of its own, and waits until the server has them all."""
    before = server.metric("harken_jobs")
    sent = [stack.enter_context(server.connect(form(u, **GREET, **fields))) for u in uploads]
    wait_until(lambda: server.metric("harken_jobs") == before + len(uploads))
    return sent


def await_text(connection, windows=1):
    with connection.makefile("rb") as events:
        for _ in range(windows):
            assert any(b"Hello." in line for line in events)


def mp3(seconds, folder):
    ffmpeg("-i", "-", "-ar", 8000, "-b:a", "8k", folder / "a.mp3", stdin=hum(seconds))
    return (folder / "a.mp3").read_bytes()


# Forty are more than may be open at once. An hour of hum is a small file, and two a large one.
@pytest.mark.parametrize(("count", "hours"), [(8, 1), (8, 2), (40, 1)])
def test_no_upload_waits_for_longer_ones_to_end(toy_server, count, hours):
    with toy_server() as server, ExitStack() as stack:
        start(server, stack, [hum(3600 * hours)] * count)
        for seconds in (3, 61, 100):
            status, answer = reply(server.connect(form(hum(seconds), **GREET)))
            assert (status, answer["usage"]["seconds"]) == (200, seconds)
        assert server.metric(HEARD) == pytest.approx(3 + 61 + 100)


def test_an_hour_behind_a_short_header_holds_nobody_up(toy_server, tmp_path):
    joined = mp3(11, tmp_path) + mp3(60, tmp_path) * 60
    with toy_server() as server, ExitStack() as stack:
        start(server, stack, [joined] * 8)
        for seconds in (3, 61):
            assert reply(server.connect(form(hum(seconds), **GREET)))[0] == 200
        assert server.metric(HEARD) == pytest.approx(3 + 61)


def test_the_limit_on_length_is_on_the_audio_and_not_on_its_header(toy_server, tmp_path):
    understated = hum(200)[:40] + struct.pack("<I", 3000) + hum(200)[44:]
    with toy_server("--max-duration", 100) as server:
        for upload, status in [
            (hum(3600)[:20_000], 200),
            (mp3(600, tmp_path)[:20_000], 200),
            (mp3(11, tmp_path) + mp3(200, tmp_path), 413),
            (understated, 413),
        ]:
            assert reply(server.connect(form(upload, **GREET)))[0] == status


def test_only_a_few_files_with_a_large_index_are_open_at_once(toy_server, tmp_path):
    ffmpeg("-i", "-", "-ar", 8000, "-c:a", "alac", tmp_path / "a.m4a", stdin=hum(1800))
    m4a = (tmp_path / "a.m4a").read_bytes()
    at, padding = m4a.rindex(b"moov") - 4, struct.pack(">I4s", 2 << 20, b"free").ljust(2 << 20)
    heavy = m4a[:at] + struct.pack(">I", len(m4a) - at + len(padding)) + m4a[at + 4 :] + padding

    with toy_server() as server, ExitStack() as stack:
        running = start(server, stack, [heavy] * 4, stream="true")
        for connection in running:
            await_text(connection)
        (fifth,) = start(server, stack, [heavy], stream="true")
        assert reply(server.connect(form(hum(200), **GREET)))[0] == 200
        assert not select.select([fifth], [], [], 0)[0] or b"Hello." not in fifth.recv(65536)
        running[0].close()
        await_text(fifth)


def test_an_upload_that_made_way_loses_and_repeats_nothing(toy_server):
    # A wait can span some 150 windows, which take minutes under ThreadSanitizer.
    patience = 900

    def outline(connection):
        connection.settimeout(patience)
        status, answer = reply(connection)
        assert (status, answer["duration"], answer["warnings"]) == (200, 240, [])
        times = [time for s in answer["segments"] for time in (s["start"], s["end"])]
        assert times[2::2] == pytest.approx(times[1:-1:2], abs=0.04)
        return answer["text"], [s["id"] for s in answer["segments"]], times[0], round(times[-1])

    detailed = {"response_format": "verbose_json"}
    with toy_server() as server, ExitStack() as stack:
        alone = outline(server.connect(form(hum(240), **GREET, **detailed)))
        with ExitStack() as long_work:
            # Only uploads that are two minutes in move to the places for long work. These must
            # fill them all at once, or some of the crowd could finish early and leave none waiting.
            for connection in start(server, long_work, [hum(3600)] * 16, stream="true"):
                await_text(connection, windows=5)
            crowd = start(server, stack, [hum(240)] * 19, **detailed)
            wait_until(lambda: "to let others start" in server.log, patience)
        assert [outline(connection) for connection in crowd] == [alone] * len(crowd)
