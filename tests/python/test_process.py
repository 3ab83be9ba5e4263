"""The module as a guest in a process: threads, signals, forks and exits."""

import os
import signal
import subprocess
import threading

import numpy as np
import pytest

import harken
from spoken import MORNING, RATE, ROOT, pause, pcm, run_python, save, speak, start_python, words

LOAD = (
    "import harken, sys, os, threading\n"
    "model = harken.Model('tiny', device='cpu', batch=1, beam_size=1)\n"
)


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """Speech that no test waits for the end of."""
    speech = np.resize(np.concatenate([speak(MORNING), pause(27)]), 3600 * RATE)
    path = save(tmp_path_factory.mktemp("hour") / "hour.wav", speech)
    yield path
    path.unlink()


def test_importing_loads_nothing_heavy():
    code = "import sys, harken; print({'numpy', 'tqdm', 'typing_extensions'} & sys.modules.keys())"
    assert run_python("-c", code) == (0, "set()\n", "")


def test_the_command_is_in_the_module(cli):
    assert run_python("-m", "harken", "--version")[1] == cli("--version").out
    assert cli("--version").out == f"harken {harken.__version__}\n"
    assert run_python("-m", "harken", "--no-such-flag")[0] == 2


def test_other_threads_run_meanwhile(model, talk):
    """With the GIL held, this thread would get a turn or two between the other's calls."""
    results = []
    worker = threading.Thread(target=lambda: results.append(model.transcribe(talk, beam_size=1)))
    worker.start()
    turns = 0
    while worker.is_alive():
        worker.join(0.0001)
        turns += 1
    assert turns > 50
    assert words(results[0].text) == words(MORNING)


def test_ctrl_c_stops_a_call_and_the_model_goes_on(hour, talk):
    code = LOAD + (
        "finished = False\n"
        "try:\n"
        "    finished = model.transcribe(sys.argv[1], vad=False, progress=lambda _: print())\n"
        "except KeyboardInterrupt:\n"
        "    print(finished, model.transcribe(sys.argv[2]))\n"
    )

    def default_signal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start_python("-uc", code, hour, talk, preexec_fn=default_signal) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, err) == (0, "")
    assert words(out) == ["false", *words(MORNING)]


def test_exit_is_quiet_with_work_under_way(hour):
    code = LOAD + (
        "unread = model.stream(sys.argv[1], vad=False)\n"
        "next(unread)\n"
        "session = model.open_live()\n"
        "threading.Thread(target=session.events, args=[1e9], daemon=True).start()\n"
        "threading.Thread(target=model.transcribe, args=sys.argv[1:], daemon=True).start()\n"
        "threading.Event().wait(0.2)\n"
        "class Slow:\n"
        "    def __del__(self, wait=threading.Event().wait): wait(0.2)\n"
        "sys.last = Slow()\n"
    )
    status, _, err = run_python("-c", code, hour)
    assert (status, "Traceback" in err) == (0, False), err


def test_a_forked_child_is_told_and_exits(talk):
    code = LOAD + (
        "if os.fork() == 0:\n"
        "    try: model.transcribe(sys.argv[1])\n"
        "    except harken.InvalidArgumentError as error: print(error)\n"
        "else:\n"
        "    sys.exit(os.wait()[1] != 0)\n"
    )
    status, out, err = run_python("-W", "ignore", "-c", code, talk)
    assert (status, err) == (0, "")
    assert "does not survive a fork" in out


@pytest.mark.full
def test_a_microphone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/server")
    from test_live import sound_server

    (tmp_path / ".asoundrc").write_text("pcm.desk_microphone { type pulse }")
    monkeypatch.setenv("ALSA_CONFIG_PATH", f"/usr/share/alsa/alsa.conf:{tmp_path}/.asoundrc")
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/socket")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    code = LOAD + (
        "chunks = harken.microphone('desk')\n"
        "print(len(next(chunks)))\n"
        "for event in model.live(chunks, language='en', previews=False):\n"
        "    print(event.text if event.type != 'turn_ended' else sys.exit())\n"
    )
    with sound_server(tmp_path, os.environ), start_python("-uc", code) as process:
        assert process.stdout.readline(), process.stderr.read()
        speech = pcm(np.concatenate([pause(2), speak(MORNING), pause(1)])).tobytes()
        play = ["pacat", "--rate=16000", "--channels=1", "--format=s16le"]
        subprocess.run(play, input=speech, check=True)
        assert words(process.communicate(timeout=600)[0]) == words(MORNING)
