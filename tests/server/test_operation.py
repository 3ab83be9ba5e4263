"""Running a server: who may use it, its limits, its life, and nginx in front of it."""

import os
import random
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest

from realtime_client import TEXT, connect, send, until
from serving import (
    GREET,
    MORNING,
    THANKS,
    TINY,
    form,
    free_port,
    hum,
    pcm,
    reply,
    serve,
    silence,
    wait_until,
    wav,
    words,
)


def test_other_sites_and_names_are_refused(server):
    def status(**headers):
        return server.request("/v1/models", **headers).status

    assert status(Host="localhost:1") == status(Host="[::1]:1") == status(Origin=server.url) == 200
    assert status(Host="host.docker.internal:8000") == 200
    assert status(Host="host.containers.internal") == 200
    assert status(Host="rebound.example") == status(Host="host.docker.internal.example") == 403
    for origin in ["https://elsewhere.example", "null", "http://127.0.0.1:1"]:
        assert status(Origin=origin) == 403
        assert server.request("/v1/realtime", Origin=origin).status == 403


def test_other_addresses_demand_a_key(harken):
    for flags, remedy in [([], "--api-key"), (["--api-key", "k", "--wyoming-port", 0], "Wyoming")]:
        result = harken("serve", *TINY, "--host", "0.0.0.0", *flags, check=False)
        assert result.code == 2 and remedy in result.err


def test_a_key_and_allowed_sites(harken, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame \r\n")
    allowed = ["--allow-host", "Speech.Example", "--allow-origin", "https://app.example/"]
    with serve(harken, tmp_path, *TINY, "--api-key-file", tmp_path / "key", *allowed) as server:
        assert server.request("/health").status == server.request("/").status == 200
        assert server.request("/metrics").status == server.request("/v1/realtime").status == 401
        for wrong in ["sesam", "sesamesesame"]:
            with pytest.raises(openai.AuthenticationError):
                server.client(wrong).models.list()
        assert server.client("sesame").models.list().data
        with connect(server.url, "sesame") as connection:
            assert connection.recv().type == "session.created"
        site = {"Host": "speech.example:8000", "Origin": "https://app.example"}
        preflight = server.request("/v1/models", "OPTIONS", **site)
        assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example"
        assert "sesame" not in server.log


def test_limits_are_refused_at_once(harken, tmp_path):
    limits = "--max-upload 1M --max-duration 20 --max-queue 2 --max-connections 6".split()
    with serve(harken, tmp_path, *TINY, *limits) as server:
        assert reply(server.connect(form(bytes(2_000_000))[:200]))[0] == 413
        assert reply(server.connect(form(wav(silence(25)))))[0] == 413
        wait_until(lambda: server.metric("harken_jobs") == 0)

        request = form(wav(silence(1)))
        held = [server.connect(request[:300]) for _ in range(2)]
        wait_until(lambda: server.metric("harken_jobs") == 2)
        assert reply(server.connect(request))[0] == 429

        def admitted():
            """Nothing while an earlier connection is still closing, and so still counts."""
            idle = server.connect(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return idle if reply(idle)[0] == 200 else idle.close()

        held += [wait_until(admitted) for _ in range(4)]
        assert server.request("/health").headers["Retry-After"] == "1"
        held[0].sendall(request[300:])
        assert reply(held[0])[0] == 200
        for connection in held:
            connection.close()


def test_several_models_unload_when_idle_and_come_back(harken, tmp_path):
    with serve(harken, tmp_path, *TINY, "-m", "synthetic:tiny", "--unload-after", 0.5) as server:
        assert [model.id for model in server.client().models.list()] == ["tiny", "synthetic:tiny"]
        wait_until(lambda: server.metric("harken_models_loaded") == 0)
        answers = [
            reply(server.connect(form(wav(pcm(THANKS)), model=model)))[1]["text"]
            for model in ["Synthetic:Tiny", "whisper-1"]
        ]
        assert words(answers[0]) != words(answers[1]) == words(THANKS)


def test_sigterm_finishes_what_is_under_way(harken, tmp_path):
    with serve(harken, tmp_path, *TINY) as server, connect(server.url) as live:
        request = form(wav(pcm(MORNING)))
        idle, busy = server.connect(), server.connect(request[:300])
        send(live, pcm(THANKS, 24000))
        wait_until(lambda: server.metric("harken_audio_seconds_total") > len(pcm(THANKS)) / 32100)
        wait_until(lambda: server.metric("harken_jobs") == 1)
        server.process.terminate()
        assert idle.recv(1) == b""
        busy.sendall(request[300:])
        assert words(reply(busy)[1]["text"]) == words(MORNING)
        assert words(until(live, TEXT + "completed")[-1].transcript) == words(THANKS)
        assert server.process.wait(60) == 0
        assert not list(server.spool.iterdir())


@contextmanager
def nginx_before(server, tmp_path):
    """Gives the address of nginx, set up as the manual says."""
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text()
    location = re.search(r"```nginx\n(.*?)```", manual, re.S).group(1)
    port = free_port()
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; error_log stderr; events {}"
        + "http { access_log off;"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; {location.replace(':8000', f':{server.port}')} }} }}"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    nginx = subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf"])
    try:
        wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        yield f"http://127.0.0.1:{port}"
    finally:
        nginx.terminate()
        nginx.wait()


def test_openais_client_does_not_time_out_behind_nginx(toy_server, tmp_path):
    with toy_server() as server, nginx_before(server, tmp_path) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0, timeout=2)
        for seconds in (3600, 5):
            upload = {"file": ("a.wav", hum(seconds)), "model": "whisper-1", "extra_body": GREET}
            assert client.audio.transcriptions.create(**upload).usage.seconds == seconds


def test_behind_nginx_as_the_manual_sets_it_up(server, tmp_path):
    with nginx_before(server, tmp_path) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="k", default_headers={"Origin": url})
        upload = {"file": ("a.wav", wav(silence(40) + pcm(MORNING))), "model": "whisper-1"}
        assert words(client.audio.transcriptions.create(**upload).text) == words(MORNING)
        *_, done = client.audio.transcriptions.create(**upload, stream=True)
        assert words(done.text) == words(MORNING)
        with connect(url) as live:
            send(live, pcm(THANKS, 24000) + silence(2))
            assert words(until(live, TEXT + "completed")[-1].transcript) == words(THANKS)


def mixed_request(server, number):
    """Each recording has a length of its own, so an answer shows whose it is."""
    chance = random.Random(number)
    kind = chance.choices(
        ["speech", "quiet", "slow", "bad", "dropped", "left"], [1, 9, 2, 2, 4, 1]
    )[0]
    text = chance.choice([MORNING, THANKS]) if kind in ("speech", "left") else ""
    samples = (pcm(text) if text else b"") + silence(0.5 + number / 1000)
    audio = chance.randbytes(5000) if kind == "bad" else wav(samples)
    request = form(audio, response_format="verbose_json", beam_size=1)
    with server.connect() as connection:
        if kind == "dropped":
            return connection.sendall(request[: chance.randrange(len(request))])
        step = len(request) // 5 if kind == "slow" else len(request)
        for i in range(0, len(request), step):
            connection.sendall(request[i : i + step])
            time.sleep(0.05 if kind == "slow" else 0)
        if kind == "left":
            return None
        status, answer = reply(connection)
    assert status == (400 if kind == "bad" else 200), answer
    if status == 200:
        assert answer["duration"] == pytest.approx(len(samples) / 32000, abs=0.0006)
        assert words(answer["text"]) == words(text)


@pytest.mark.parametrize("count", [60, pytest.param(2000, marks=pytest.mark.full)])
def test_mixed_requests_leave_nothing_behind(harken, tmp_path, count):
    with serve(harken, tmp_path, *TINY) as server, ThreadPoolExecutor(12) as pool:
        own = Path(f"/proc/{server.process.pid}")

        def handles():
            return len(os.listdir(own / "task")), len(os.listdir(own / "fd"))

        # The thread that accepts may still be opening descriptors when the port is announced.
        wait_until(lambda: all("S (sleeping)" in t.read_text() for t in own.glob("task/*/status")))
        at_rest = handles()

        def resident_after(numbers):
            list(pool.map(lambda number: mixed_request(server, number), numbers))
            wait_until(
                lambda: all(now <= then for now, then in zip(handles(), at_rest, strict=True))
            )
            assert not list(server.spool.iterdir())
            return int(re.search(r"VmRSS:\s*(\d+)", (own / "status").read_text()).group(1))

        early = resident_after(range(count // 4))
        late = resident_after(range(count // 4, count))
        print(f"resident: {early} kB, then {late} kB")
        if count > 1000:  # Fewer do not reach every slot of the batch in their first quarter.
            assert late < early * 1.15
