"""The parts of harken.ray that need no cluster: manifests, and the output folder."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harken
from harken.ray import find_recordings
from harken.ray.job import _placement
from harken.ray.rows import Recording, identify, make_row, review
from harken.ray.store import Store
from spoken import run_python

NAMES = ["a one.wav", "deep/é.mp3"]
SAID = harken.Transcript([harken.Segment(0, 1, " Hi.", [harken.Word(" Hi.", 0, 1, 0.5)])], "en")


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in [*NAMES, "notes.md", ".hidden.wav"]:
        (tmp_path / name).write_bytes(b"1234")
    return [str(tmp_path / name) for name in NAMES]


def said(*paths):
    return [make_row(identify(path), SAID) for path in paths]


def rerun(out, settings, paths):
    """Returns the recordings that were not finished."""
    with Store(out, settings) as store:
        left = store.claim(paths)
        store.add(said(*left))
    return left


def rewrite(path, content):
    """As a recorder with no clock does."""
    before = os.stat(path)
    Path(path).write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rows_in(folder):
    if any(folder.glob("*.parquet")):
        return pq.read_table(folder).to_pylist()
    parts = sorted(folder.glob("*.jsonl"))
    return [json.loads(line) for part in parts for line in part.read_bytes().splitlines()]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.TXT", '\ufeff# Two\r\n  a one.wav \r\n\r\n"./deep/é.mp3"\r\na one.wav'),
        (
            "excel.csv",
            "\ufeffTalks;\r\n\r\nid; File Path \r\n1;a one.wav\r\n;\r\n2; deep/é.mp3\r\n",
        ),
        ("quoted.csv", 'text,path\n"One,\ntwo","a one.wav"\nx,deep/é.mp3\n'),
        ("bare.tsv", 'a one.wav\t"He said, well\ndeep/é.mp3\tx\n'),
        ("nemo.json", '{"audio_filepath": "a one.wav"}\r\n\r\n{"Path": "deep/\\u00e9.mp3"}'),
    ],
)
def test_manifests_as_people_save_them(archive, tmp_path, name, text):
    for content in (text.encode(), text.removeprefix("\ufeff").encode("utf-16")):
        (tmp_path / name).write_bytes(content)
        assert find_recordings(tmp_path / name) == archive


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "é.wav".encode("cp1252"), "line 1 is not UTF-8 text"),
        ("a.txt", b"\n", "no recordings"),
        ("a.txt", b"elsewhere.wav", "none of its files exists"),
        ("a.txt", b"s3://bucket/a.wav", "is an address"),
        ("a.csv", b"id,name\n1,a one.wav", 'no column is headed "path"'),
        ("a.csv", b'path,text\na one.wav,"Well\nb.wav,x', "never closed"),
        ("a.jsonl", b'{"path": "a one.wav"}\n{"path": 3}', 'line 2 has no "path"'),
        ("a.json", b'[\n{"path": "a one.wav"}]', "line 1 is not JSON"),
    ],
)
def test_bad_manifests_name_the_cause(archive, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(harken.BadInputError, match=message):
        find_recordings(tmp_path / name)


def test_a_folder_is_walked_as_the_command_walks_it(archive, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "b.wav").symlink_to("nowhere")
    (tmp_path / "no extension").write_bytes(b"fLaC")
    (tmp_path / "\udcff.wav").touch()
    names = [NAMES[0], "b.wav", NAMES[1], "no extension", "\udcff.wav"]
    assert find_recordings(tmp_path) == [str(tmp_path / name) for name in names]
    (tmp_path / "empty").mkdir()
    with pytest.raises(harken.BadInputError, match="no audio or video files"):
        find_recordings(tmp_path / "empty")


def test_the_command_lists_a_folder_and_refuses_bad_usage(archive, tmp_path):
    listing = run_python("-m", "harken.ray", "--list", tmp_path, archive[0])
    assert listing == (0, "".join(f"{path}\n" for path in archive), "")
    assert run_python("-m", "harken.ray", tmp_path)[0] == 2


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_a_rerun_leaves_one_row_for_each_file(archive, tmp_path, format):
    good, grown, bad, odd = *archive, str(tmp_path / "bad.wav"), str(tmp_path / "\udcff.wav")
    paths, out, settings = [good, grown, bad, odd], tmp_path / "out", {"format": format}
    Path(odd).write_bytes(b"1234")
    with pytest.raises(KeyboardInterrupt), Store(out, settings) as store:
        assert store.claim(paths) == paths
        store.add([make_row(identify(bad), harken.BadInputError("bad"))])
        store.add(said(good, grown, odd))
        with pytest.raises(harken.FileError, match="another run"), Store(out, settings):
            pass
        raise KeyboardInterrupt
    Path(grown).write_bytes(b"12345")
    Path(bad).write_bytes(b"12345")
    with Store(out, settings) as store:
        assert store.claim(paths) == [grown, bad]
        store.add(said(grown, bad))
    found = [(Path(row["path"]).name, row["bytes"], row["text"]) for row in rows_in(out)]
    names = [("a one.wav", 4), ("\\xff.wav", 4), ("é.mp3", 5), ("bad.wav", 5)]
    assert found == [(*name, "Hi.") for name in names]
    with (
        pytest.raises(harken.InvalidArgumentError, match="language None, not 'de'"),
        Store(out, {**settings, "language": "de"}),
    ):
        pass


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_a_private_recordings_text_is_private_and_outlasts_its_name(archive, tmp_path, format):
    out, settings = tmp_path / "out", {"format": format}
    Path(archive[0]).chmod(0o600)
    for content in (b"1234", b"12345", b"123456"):
        Path(archive[0]).write_bytes(content)
        with Store(out, settings) as store:
            store.add(said(*store.claim(archive[:1])))
    assert [row["bytes"] for row in rows_in(out)] == [6]
    assert {path.stat().st_mode & 0o777 for path in out.rglob(f"*.{format}")} == {0o600}
    assert [row["bytes"] for row in rows_in(out / "_replaced")] == [4, 5]


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_other_audio_of_the_same_name_size_and_time_is_redone(archive, tmp_path, format):
    out, settings = tmp_path / "out", {"format": format}
    assert rerun(out, settings, archive) == archive
    first = rows_in(out)[0]
    rewrite(archive[0], b"4321")
    os.utime(archive[1], (1, 1))
    assert rerun(out, settings, archive) == archive[:1]
    assert rows_in(out / "_replaced") == [first]
    assert rows_in(out) == said(archive[1], archive[0])
    os.remove(archive[1])
    assert rerun(out, settings, archive) == []


def test_an_edit_between_the_sampled_pieces_is_redone(archive, tmp_path):
    out, settings, long = tmp_path / "out", {"format": "jsonl"}, Path(archive[0])
    long.write_bytes(bytes(8 << 20))
    os.utime(long, (1, 1))
    rerun(out, settings, archive)
    with long.open("r+b") as file:
        file.seek(20_000)
        file.write(b"x")
    sample = rows_in(out)[0]["identity"].split()[0]
    assert identify(archive[0]).identity.startswith(sample)
    assert rerun(out, settings, archive) == archive[:1]


def test_the_files_are_read_only_by_the_reviewer_and_in_one_go(archive, tmp_path):
    out, settings, asked = tmp_path / "out", {"format": "jsonl"}, []
    for path in archive:
        rerun(out, settings, [path])
    before = [identify(path) for path in archive]
    rewrite(archive[0], b"4321")
    with Store(out, settings) as store:
        assert store.claim(archive, lambda known: asked.append(known) or before) == []
    assert asked == [before] and review(before) != before


@pytest.fixture(params=["parquet", "jsonl"])
def version_1(request, tmp_path):
    """A folder and its settings."""
    out = shutil.copytree(Path(__file__).with_name("output-v1") / request.param, tmp_path / "out")
    return out, {"format": request.param, "model": "tiny", "weights": "auto"}


def test_version_1_is_read_whole_and_brought_up_to_date(version_1):
    out, settings = version_1
    done, failed = ({**row, "identity": None} for row in rows_in(out))
    assert done == make_row(Recording("/archive/done.wav", 4), SAID)
    error = harken.BadInputError("unreadable")
    assert failed == make_row(Recording("/archive/failed.wav", 9), error)
    with Store(out, settings) as store:
        assert rows_in(out) == [done, failed]
        assert store.claim([done["path"], failed["path"]]) == [failed["path"]]
    assert rows_in(out) == [done]
    assert json.loads((out / "_harken.json").read_text()) == {"format_version": 2, **settings}

    next(out.glob("part-*")).write_text("{}")
    with pytest.raises(harken.BadInputError, match="damaged"), Store(out, settings) as store:
        store.claim([])
    (out / "_harken.json").write_text('{"format_version": 3}')
    with pytest.raises(harken.BadInputError, match="newer"), Store(out, settings):
        pass


def test_version_1_is_judged_by_size_once_and_then_by_content(archive, version_1):
    out, settings = version_1
    rows = [{**rows_in(out)[0], "path": path} for path in archive]
    part = next(out.glob("part-*"))
    if part.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows, pq.read_schema(part)), part)
    else:
        part.write_text("".join(json.dumps(row) + "\n" for row in rows))
    rewrite(archive[1], b"12345")
    assert rerun(out, settings, archive) == archive[1:]
    assert rerun(out, settings, archive) == []
    rewrite(archive[0], b"4321")
    assert rerun(out, settings, archive) == archive[:1]


def test_each_device_gets_one_actor_and_a_cpu_stays_free():
    mixed = [{"CPU": 16}, {"CPU": 32, "GPU": 4}, {"CPU": 32, "GPU": 2}, {"memory": 1}]
    assert _placement(mixed, True, None) == (6, {"num_gpus": 1, "num_cpus": 0})
    assert _placement(mixed, True, 12) == (12, {"num_gpus": 0.5, "num_cpus": 0})
    assert _placement(mixed, False, None) == (3, {"num_cpus": 15})
    assert _placement([{"CPU": 1}], True, None) == (1, {"num_cpus": 0.9})
