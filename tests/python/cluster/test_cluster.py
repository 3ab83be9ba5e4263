"""A real Ray cluster of two nodes. Only scripts/full/ray, which isolates it, may start one."""

import json
import os
import shutil
import signal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import harken
import harken.ray
from spoken import MORNING, ROOT, examples, run_python, words


def is_isolated():
    """No route of either protocol leads anywhere but to loopback."""
    if not os.environ.get("HARKEN_OWN_NETWORK"):
        return False
    routes = [line.split()[0] for line in Path("/proc/net/route").read_text().splitlines()[1:]]
    if (newer := Path("/proc/net/ipv6_route")).exists():
        routes += [line.split()[-1] for line in newer.read_text().splitlines()]
    return set(routes) <= {"lo"}


pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not is_isolated(), reason="scripts/full/ray runs it, with no route out"),
]


@pytest.fixture(scope="module")
def cluster():
    import ray
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 3, "num_gpus": 0, "object_store_memory": 200 << 20}
    started = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        second = started.add_node(**node)
        started.wait_for_nodes()
        ray.init(address=started.address)
        yield started, second
    finally:
        ray.shutdown()
        started.shutdown()


def workers():
    """The process of the cluster's transcriber on each node."""
    import ray

    return {
        actor["Address"]["NodeID"]: actor["Pid"]
        for actor in ray._private.state.actors().values()
        if actor["State"] == "ALIVE" and "Transcriber" in actor["ActorClassName"]
    }


@pytest.fixture
def recordings(talk, tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    shutil.copy(talk, folder)
    (folder / "broken.mp3").write_text("not audio")
    return folder


def test_a_killed_worker_and_a_lost_node_lose_and_repeat_nothing(cluster, cli, test_data, tmp_path):
    started, second = cluster
    folder = test_data / "speech/librispeech"
    killed = []

    def kill(progress):
        if not killed and progress.done >= progress.total / 2:
            assert len(workers()) == 2
            os.kill(workers()[started.head_node.node_id], signal.SIGKILL)
            killed.append(progress.done)
        elif len(killed) == 1 and progress.done >= progress.total * 2 / 3:
            assert second.node_id in workers()
            started.remove_node(second, allow_graceful=False)
            killed.append(progress.done)

    summary = harken.ray.transcribe(folder, tmp_path / "out", "tiny", threads=1, progress=kill)
    files = sorted(folder.glob("*.flac"))
    assert len(killed) == 2 and killed[-1] < len(files)
    assert (summary.done, summary.failed) == (len(files), 0)

    cli(folder, "-m", "tiny", "-d", "cpu", "-f", "json", "-o", tmp_path / "cli")
    expected = [
        (str(file), json.loads((tmp_path / f"cli/{file.stem}.json").read_text())["text"].strip())
        for file in files
    ]
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert sorted((row["path"], row["text"]) for row in rows) == expected

    again = harken.ray.transcribe(folder / "manifest.tsv", tmp_path / "out", "tiny")
    assert again == harken.ray.Summary(skipped=len(files))


def test_the_command_gives_an_error_row_and_resumes(cluster, recordings, talk, tmp_path):
    command = ["-m", "harken.ray", recordings, "-o", tmp_path / "out", "-m", "tiny", "-f", "jsonl"]
    command += ["--address", cluster[0].address, "--workers", 1]

    def rows():
        lines = b"".join(part.read_bytes() for part in (tmp_path / "out").glob("part-*"))
        return sorted(map(json.loads, lines.splitlines()), key=lambda row: row["path"])

    status, _, err = run_python(*command, "-l", "Elvish")
    assert (status, "harken: unknown language" in err) == (2, True), err
    status, _, err = run_python(*command)
    assert status == 1, err
    broken, good = rows()
    assert "broken.mp3" in broken["error"] and broken["text"] is None
    assert words(good["text"]) == words(MORNING) and good["error"] is None

    shutil.copy(talk, recordings / "broken.mp3")
    status, _, err = run_python(*command)
    assert (status, "skipped 1 already done" in err) == (0, True), err
    assert [row["text"] for row in rows()] == [good["text"]] * 2


def test_the_workers_tell_other_audio_of_the_same_size(cluster, talk, tmp_path, monkeypatch):
    paths = [Path(shutil.copy(talk, tmp_path / name)) for name in ("a.wav", "b.wav", "c.wav")]
    assert harken.ray.transcribe(paths, tmp_path / "out", "tiny", workers=1).done == 3
    paths[2].write_bytes(paths[2].read_bytes()[:-2] + b"\1\1")
    monkeypatch.setattr(harken.ray.job, "REVIEW_TASK_FILES", 2)
    monkeypatch.delattr(harken._core, "identify")  # In the driver alone.
    summary = harken.ray.transcribe(paths, tmp_path / "out", "tiny", workers=1)
    assert (summary.done, summary.skipped) == (1, 2)
    assert pq.read_table(tmp_path / "out/_replaced")["path"].to_pylist() == [str(paths[2])]


def test_parakeet_gives_what_it_gives_in_one_process(cluster, talk, tmp_path):
    harken.ray.transcribe([talk], tmp_path / "out", "synthetic:parakeet", workers=1)
    with harken.Model("synthetic:parakeet", device="cpu") as model:
        expected = model.transcribe(talk).text
    assert pq.read_table(tmp_path / "out")["text"].to_pylist() == [expected] and expected


def test_the_manuals_examples(cluster, recordings, monkeypatch, capsys):
    monkeypatch.chdir(recordings.parent)
    names = {}
    for code in examples(ROOT / "docs/cluster.md"):
        exec(code, names)
        assert "good morning everyone" in capsys.readouterr().out.lower()
    assert names["summary"].failed == 1
