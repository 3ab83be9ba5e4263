"""Full disks, killed processes, and too little memory."""

import re
import resource
import subprocess

import pytest

from checks import names_in
from clips import save, tone, wav
from serving import form, reply, serve, wait_until
from toy_model import FLAGS, GREETING


@pytest.fixture
def quick(toy):
    return ("-m", toy, "-d", "cpu", *FLAGS)


def limited(what, amount):
    return lambda: resource.setrlimit(what, (amount, amount))


def holds_a_file_in(process, folder):
    links = subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True)
    return f"{folder}/" in links.stdout


def test_a_killed_command_leaves_no_copy_of_its_input(harken, quick, tmp_path):
    start = save(tmp_path / "a.m4a", tone(1)).read_bytes() + bytes(1 << 20)
    spool = tmp_path / "spool"
    spool.mkdir()
    command = [harken.path, *quick, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={"TMPDIR": spool}) as process:
        process.stdin.write(start)
        process.stdin.flush()
        wait_until(lambda: holds_a_file_in(process, spool))
        process.kill()
    assert names_in(spool) == []


def test_an_upload_has_no_name_that_could_outlive_the_server(harken, toy, tmp_path):
    with serve(harken, tmp_path, "-m", toy, "-d", "cpu") as server:
        request = form(save(tmp_path / "a.m4a", tone(1)).read_bytes() + bytes(20_000_000))
        with server.connect(request[:-20]) as connection:
            assert holds_a_file_in(server.process, server.spool)
            assert list(server.spool.iterdir()) == []
            connection.sendall(request[-20:])
            assert reply(connection)[0] == 200


def test_a_full_or_missing_temporary_folder_is_named(harken, quick, tmp_path):
    piped = save(tmp_path / "a.m4a", tone(5)).read_bytes()
    full = {"preexec_fn": limited(resource.RLIMIT_FSIZE, 1000)}
    for fault in (full, {"env": {"TMPDIR": tmp_path / "absent"}}):
        run = harken(*quick, "-", stdin=piped, check=False, **fault)
        assert (run.code, run.out) == (1, "") and "TMPDIR" in run.err


def test_a_server_outlives_a_full_temporary_folder(harken, toy, tmp_path):
    full = limited(resource.RLIMIT_FSIZE, 100_000)
    with serve(harken, tmp_path, "-m", toy, "-d", "cpu", preexec_fn=full) as server:
        status, answer = reply(server.connect(form(wav(tone(5)))))
        assert status == 507 and "TMPDIR" in answer["error"]["message"]
        assert reply(server.connect(form(wav(tone(1)))))[0] == 200


def test_a_disk_that_fills_keeps_what_was_finished(harken, quick, tmp_path):
    if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode != 0:
        pytest.skip("it needs a mount namespace")
    for number in range(40):
        save(tmp_path / f"in/{number:02}.wav", tone(0.5))
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=96k none disk
        "$@" in -o disk 2>first; echo $? >status; cp -r disk when_full
        mount -o remount,size=2m disk; "$@" in -o disk 2>second; cp -r disk at_last"""
    command = ["unshare", "-Urm", "sh", "-c", script, "sh", harken.path, *quick]
    subprocess.run(command, cwd=tmp_path, check=True)

    kept = [path.read_text() for path in (tmp_path / "when_full").glob("*.txt")]
    assert (tmp_path / "status").read_text() == "1\n" and 0 < len(kept) < 40
    assert set(kept) == {GREETING + "\n"}
    assert "No space left on device" in (tmp_path / "first").read_text()
    assert f"skipped {len(kept)} " in (tmp_path / "second").read_text()
    assert names_in(tmp_path / "at_last") == [f"{number:02}.txt" for number in range(40)]


def test_a_full_disk_leaves_no_part_of_a_converted_model(harken, toy, tmp_path):
    full = limited(resource.RLIMIT_FSIZE, 100_000)
    run = harken("convert", "-m", toy, "-o", tmp_path / "m", preexec_fn=full, check=False)
    assert run.code == 1 and names_in(tmp_path) == []


def test_video_needs_no_other_program(harken, quick, tmp_path):
    clip = save(tmp_path / "a.m4a", tone(1))
    assert harken(*quick, clip, env={"PATH": tmp_path}).out == GREETING + "\n"


def test_any_shortage_of_memory_gives_a_message_or_the_text(harken, quick, tmp_path):
    clip = save(tmp_path / "a.wav", tone(1))
    codes = set()

    def starts(megabytes):
        cap = limited(resource.RLIMIT_AS, megabytes << 20)
        return harken("--version", preexec_fn=cap, check=False).code == 0

    # Below this the system cannot even load the program's libraries.
    least = next(filter(starts, range(40, 1000, 8)))
    for megabytes in [*range(least, least + 120, 8), *range(least + 120, least + 960, 80)]:
        cap = limited(resource.RLIMIT_AS, megabytes << 20)
        run = harken(*quick, "--threads", 2, clip, preexec_fn=cap, check=False)
        codes.add(run.code)
        assert run.out == GREETING + "\n" or re.search("memory|thread", run.err), run.err
    assert codes == {0, 1}
