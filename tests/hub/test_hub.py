"""Downloads, through the real command, from a stand-in hub on loopback."""

import hashlib
import json
import os
import resource
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest

# It reads HF_ENDPOINT and HF_HOME once, on import, so that must come before a test changes them.
from huggingface_hub import hf_hub_download

from clips import wav, zeros
from stand_in_hub import COMMIT, StandInHub
from toy_model import WEIGHTS, greeter, model_files, safetensors

MODEL = "someone/whisper-toy"
FETCH = ("storage", "GET", WEIGHTS)
FIRST_QUESTION = ("hub", "HEAD", "config.json")
HALF = 300_000


@pytest.fixture
def hub(tmp_path, monkeypatch):
    stand_in = StandInHub()
    for name in list(os.environ):
        if name.upper().startswith(("HF_", "HUGGING")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", stand_in.url + "/")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hôme"))
    yield stand_in
    stand_in.close()


@pytest.fixture
def pull(harken, hub):
    """Pulls the model, and checks that the folder printed holds the hub's files."""

    def run(model=MODEL, **options):
        folder = Path(harken("models", "pull", model, **options).out.strip())
        assert {path.name: path.read_bytes() for path in folder.iterdir()} == hub.files
        return folder

    return run


@pytest.fixture
def refusal(harken, hub):
    """The line with which a pull fails, after which the model does not pass as present."""

    def run(**options):
        result = harken("models", "pull", MODEL, check=False, **options)
        assert result.code == 1, result.err
        assert MODEL not in harken("models").out
        return result.err.splitlines()[-1]

    return run


def cut(hub):
    return lambda handler: handler.reply(200, body=hub.files[WEIGHTS], cut=HALF)


def stall(hub, then_finish=False):
    def answer(handler):
        cut(hub)(handler)
        hub.release.wait(60)
        if then_finish:
            handler.wfile.write(hub.files[WEIGHTS][HALF:])

    return answer


def status(code, headers=None):
    return lambda handler: handler.reply(code, headers, b"An error page.")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_pull(harken):
    return subprocess.Popen([harken.path, "models", "pull", MODEL], stdout=subprocess.DEVNULL)


def half_has_arrived(home):
    return any(path.stat().st_size == HALF for path in home.rglob("?" * 64 + ".incomplete"))


def test_a_cached_model_needs_no_network(harken, hub, pull, tmp_path):
    folder = pull("Tiny")
    assert folder == tmp_path / "hôme/hub/models--openai--whisper-tiny/snapshots" / COMMIT
    hub.requests.clear()
    harken("convert", "-m", "tiny", "--weights", "int8", "-o", tmp_path / "tiny.safetensors")
    assert pull("openai/whisper-tiny") == folder
    assert hub.requests == []


def test_list_and_remove_leave_other_kinds_of_model_alone(harken, pull):
    folder = pull()
    other = folder.parents[2] / "models--someone--bert/snapshots" / COMMIT
    other.mkdir(parents=True)
    for name in ["config.json", "vocab.json", WEIGHTS]:
        (other / name).write_text('{"model_type": "bert"}')
    listed = json.loads(harken("models", "--json").out)
    assert [model["name"] for model in listed if model["path"]] == [MODEL]
    assert "is left there" in harken("models", "remove", "someone/bert", check=False).err
    harken("models", "remove", MODEL)
    assert other.exists() and not folder.parents[1].exists()


def cache_repository(cache, name, files, commit=COMMIT):
    """As huggingface_hub lays it out."""
    folder = cache / f"models--{name.replace('/', '--')}"
    (folder / "blobs").mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        blob = folder / "blobs" / hashlib.sha256(content).hexdigest()
        blob.write_bytes(content)
        link = folder / "snapshots" / commit / file
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(blob, link.parent))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


WHISPER_CONFIG = model_files(greeter())["config.json"]


@pytest.mark.parametrize("name", ["someone/other", "openai/whisper-tiny"])
@pytest.mark.parametrize(
    "files",
    [
        {"llama.Q4_K_M.gguf": b"GGUF"},
        {"ggml-base.bin": b"lmgg"},
        {"config.json": b'{"model_type": "bert"}', "pytorch_model.bin": b"PK"},
        {"model_index.json": b"{}", "unet/config.json": b"{}", f"unet/{WEIGHTS}": b"1"},
        {"config.json": WHISPER_CONFIG, "vocab.json": b"{}", "pytorch_model.bin": b"PK"},
        {"config.json": WHISPER_CONFIG, WEIGHTS: b"1", "multilingual.tiktoken": b"2"},
        {"config.json": b"damaged", "model.onnx": b"1"},
    ],
    ids=["gguf", "ggml", "pytorch", "diffusers", "whisper in pytorch", "mlx", "onnx"],
)
def test_remove_spares_the_models_of_other_tools(harken, hub, tmp_path, name, files):
    folder = cache_repository(tmp_path / "hôme/hub", name, files)
    before = contents(folder)
    result = harken("models", "remove", name, check=False)
    assert result.code == 1 and "left there" in result.err
    assert contents(folder) == before


def test_remove_spares_another_tools_unfinished_download(harken, hub, tmp_path):
    folder = cache_repository(tmp_path / "hôme/hub", "someone/other", {})
    (folder / "blobs/abc.incomplete").write_text("half")
    assert harken("models", "remove", "someone/other", check=False).code == 1
    assert (folder / "blobs/abc.incomplete").exists()


def test_remove_takes_only_our_weights_from_a_shared_repository(harken, hub, pull):
    snapshot = pull()
    theirs = {"config.json": hub.files["config.json"], "pytorch_model.bin": b"PK"}
    folder = cache_repository(snapshot.parents[2], MODEL, theirs, commit="b" * 40)
    kept = {path: data for path, data in contents(folder).items() if data != hub.files[WEIGHTS]}
    harken("models", "remove", MODEL)
    assert contents(folder) == kept and MODEL not in harken("models").out
    pull()


def test_the_cache_is_shared_with_huggingface_hub(hub, pull, tmp_path):
    theirs = tmp_path / "theirs"
    for name in hub.files:
        hf_hub_download(MODEL, name, cache_dir=theirs, endpoint=hub.url, token=False)
    assert pull(env={"HF_HUB_CACHE": theirs, "HF_HUB_OFFLINE": "1"}).is_relative_to(theirs)
    ours = pull()
    found = hf_hub_download(MODEL, WEIGHTS, cache_dir=ours.parents[2], local_files_only=True)
    assert Path(found) == ours / WEIGHTS


def test_only_the_shards_in_the_index_are_fetched(harken, hub):
    tensors = list(greeter().items())
    shards = {f"model-{i}.safetensors": dict(tensors[i::2]) for i in range(2)}
    homes = {name: file for file, shard in shards.items() for name in shard}
    hub.files |= {file: safetensors(shard) for file, shard in shards.items()}
    hub.files[f"{WEIGHTS}.index.json"] = json.dumps({"weight_map": homes}).encode()
    hub.files["model.fp32.safetensors"] = hub.files.pop(WEIGHTS)
    harken("models", "pull", MODEL)
    assert [request.file for request in hub.requests if request.server == "storage"] == [*shards]


def test_a_cut_download_resumes(hub, pull):
    hub.faults[FETCH] = [cut(hub)]
    pull()
    assert hub.weight_ranges() == [None, f"bytes={HALF}-"]


def test_a_stalled_download_resumes(hub, pull):
    hub.faults[FETCH] = [stall(hub)]
    pull(env={"HF_HUB_DOWNLOAD_TIMEOUT": 2})
    assert hub.weight_ranges() == [None, f"bytes={HALF}-"]


def test_a_server_may_ignore_the_range(hub, pull):
    hub.faults[FETCH] = [cut(hub), lambda handler: handler.reply(200, body=hub.files[WEIGHTS])]
    pull()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_download_resumes_in_the_next_run(harken, hub, pull, tmp_path, how):
    hub.faults[FETCH] = [stall(hub)]
    with start_pull(harken) as process:
        wait_until(lambda: half_has_arrived(tmp_path))
        process.send_signal(how)
    assert process.returncode in (-how, 128 + how)
    assert MODEL not in harken("models").out
    pull()
    assert hub.weight_ranges() == [None, f"bytes={HALF}-"]


def test_a_damaged_partial_file_is_fetched_afresh(hub, pull, refusal):
    hub.faults[FETCH] = [lambda h: h.reply(200, body=bytes(2 * HALF), cut=HALF), status(404)]
    assert "storage" in refusal()
    pull()
    assert hub.weight_ranges()[2:] == [f"bytes={HALF}-", None]


def test_two_processes_fetch_each_file_once(harken, hub, pull, tmp_path):
    hub.faults[FETCH] = [stall(hub, then_finish=True)]
    with start_pull(harken) as first:
        wait_until(lambda: half_has_arrived(tmp_path))
        with start_pull(harken) as second:
            wait_until(
                lambda: sum(r.file == WEIGHTS and r.method == "HEAD" for r in hub.requests) == 2
            )
            hub.release.set()
    assert first.returncode == second.returncode == 0
    pull()
    assert hub.weight_ranges() == [None]


@pytest.mark.parametrize(("extra", "words"), [(0, "checksum"), (1, "longer")])
def test_wrong_bytes_are_refused(hub, pull, refusal, extra, words):
    hub.faults[FETCH] = [lambda h: h.reply(200, body=bytes(len(hub.files[WEIGHTS]) + extra))]
    assert words in refusal()
    pull()


def test_a_truncated_cached_file_is_named_and_repaired(harken, pull, tmp_path):
    os.truncate(pull() / WEIGHTS, HALF)
    message = harken(
        "convert", "-m", MODEL, "--weights", "f16", "-o", tmp_path / "m", check=False
    ).err
    assert "truncated" in message and f"harken models pull {MODEL}" in message
    pull()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (status(401), "HF_TOKEN"),
        (status(403), "gated"),
        (status(404), "check the id"),
        (status(429, {"Retry-After": 3600}), "too many requests"),
        (status(429, {"RateLimit": '"resolvers";r=0;t=900'}), "try again in 900 s"),
        (status(403, {"X-Error-Message": "Accept the terms"}), "Accept the terms"),
        (status(503, {"Retry-After": 0}), "HTTP 503"),
        (status(200), "not a model hub"),
        (status(302, {"Location": "config.json"}), "redirects without end"),
        (status(200, {"ETag": "../../up", "X-Repo-Commit": COMMIT}), "not a model hub"),
    ],
)
def test_refusals_name_their_cause(hub, refusal, answer, words):
    hub.faults[FIRST_QUESTION] = [answer] * 20
    assert words in refusal()


def test_a_hub_that_never_answers_is_given_up(hub, refusal):
    hub.faults[FIRST_QUESTION] = [status(503, {"Retry-After": 0})] * 3
    hub.faults[FIRST_QUESTION] += [lambda handler: hub.release.wait(60)]
    assert "stalled for 1 s; run again" in refusal(env={"HF_HUB_DOWNLOAD_TIMEOUT": 1})


def test_storage_that_refuses_is_not_taken_for_a_gated_model(hub, refusal):
    hub.faults[FETCH] = [status(403)]
    message = refusal()
    assert "firewall" in message and "gated" not in message


def test_a_download_goes_on_once_the_disk_has_room(hub, pull, refusal):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (HALF, HALF))

    assert "File too large" in refusal(preexec_fn=limit)
    pull()
    assert hub.weight_ranges() == [None, f"bytes={HALF}-"]


def test_a_busy_hub_is_asked_again(hub, pull):
    other_cause = status(429, {"RateLimit": '"resolvers";r=2999;t=280'})
    hub.faults[FIRST_QUESTION] = [other_cause, status(429, {"Retry-After": 1})]
    hub.faults[FETCH] = [status(500)]
    pull()


@pytest.mark.parametrize("seconds", [0.3, pytest.param(None, marks=pytest.mark.full)])
def test_the_hubs_five_minutes_are_waited_out(harken, hub, seconds: float | None) -> None:
    hub.faults[FIRST_QUESTION] = [status(429, {"RateLimit": '"resolvers";r=0;t=300'})]
    command = [harken.path, "models", "pull", MODEL]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        wait_until(lambda: hub.requests)
        if seconds:
            time.sleep(seconds)
        else:
            assert "Waiting for config.json" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "Interrupted.\n"
    assert len(hub.requests) == 1


def test_a_failed_connection_is_tried_again(hub, pull) -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub.faults[FETCH] = [status(302, {"Location": f"http://127.0.0.1:{deaf.getsockname()[1]}"})]
        pull()
    assert len(hub.weight_ranges()) == 2


def test_a_redirect_cannot_name_a_local_file(hub, refusal, tmp_path):
    (tmp_path / "local").write_bytes(hub.files[WEIGHTS])
    hub.faults[FETCH] = [status(302, {"Location": (tmp_path / "local").as_uri()})]
    assert "neither https nor http" in refusal()


def test_another_kind_of_model_is_refused_before_its_weights(hub, refusal):
    hub.files["config.json"] = b'{"model_type": "bert"}'
    assert "not a Whisper model" in refusal()
    assert hub.weight_ranges() == []


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline_mode_makes_no_request(hub, refusal, variable):
    assert variable in refusal(env={variable: "True"})
    assert hub.requests == []


def test_an_unwritable_cache_is_named(refusal, tmp_path):
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in refusal(env={"HF_HOME": tmp_path / "file"})


@pytest.mark.parametrize("saved", [None, "utf-8", "utf-16-le"])
def test_the_token_goes_only_to_the_hub(hub, pull, tmp_path, saved):
    hub.token = "hf_secret"
    if saved:
        (tmp_path / "hôme").mkdir()
        (tmp_path / "hôme/token").write_text("\ufeffhf_secret\r\n", saved)
    pull(env={} if saved else {"HF_TOKEN": " hf_secret\n"})
    seen = {(request.server, "hf_secret" in str(request.headers)) for request in hub.requests}
    assert seen == {("hub", True), ("storage", False)}


def test_the_saved_token_is_not_sent_over_a_network_in_the_clear(harken, hub, tmp_path):
    """The stand-in is the proxy for every address, so nothing leaves this machine."""
    (tmp_path / "hôme").mkdir()
    (tmp_path / "hôme/token").write_text("hf_saved")
    for token, seen in (({}, set()), ({"HF_TOKEN": "hf_given"}, {"Bearer hf_given"})):
        hub.requests.clear()
        hub.faults[FIRST_QUESTION] = [status(404)]
        env = {"HF_ENDPOINT": "http://mirror.invalid", "http_proxy": hub.url, **token}
        harken("models", "pull", MODEL, env=env, check=False)
        assert hub.requests
        assert {request.headers.get("Authorization") for request in hub.requests} - {None} == seen


def test_a_redirect_back_from_elsewhere_gets_no_token(hub, pull):
    hub.faults[FIRST_QUESTION] = [status(302, {"Location": f"{hub.storage_url}/config.json"})]
    back = status(302, {"Location": f"{hub.url}/api/config.json"})
    hub.faults["storage", "HEAD", "config.json"] = [back]
    pull(env={"HUGGING_FACE_HUB_TOKEN": "hf_secret"})
    assert ["hf_secret" in str(r.headers) for r in hub.requests[:4]] == [True, False, False, True]


def test_an_expired_token_does_not_bar_a_public_model(hub, pull):
    hub.faults[FIRST_QUESTION] = [status(401)]
    pull(env={"HF_TOKEN": "hf_expired"})
    assert not any("Authorization" in request.headers for request in hub.requests[1:])


def test_a_wrong_or_withheld_token_is_named(hub, refusal):
    hub.token = "hf_secret"
    assert "your HF_TOKEN" in refusal(env={"HF_TOKEN": "hf_wrong"})
    refusal(env={"HF_TOKEN": "hf_secret", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"})
    assert not any("hf_secret" in str(request.headers) for request in hub.requests)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_used_unless_excepted(hub, pull, variable):
    env = {variable: hub.url, "HF_ENDPOINT": hub.serve("hub").replace("127.0.0.1", "localhost")}
    pull(env={**env, "no_proxy": "127.0.0.1"})
    proxied = {(request.server, "Proxy-Connection" in request.headers) for request in hub.requests}
    assert proxied == {("hub", True), ("storage", False)}


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"])
def test_certificates_are_checked(hub, pull, refusal, tmp_path, monkeypatch, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=hub"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", hub.serve("hub", tls))
    assert "certificate" in refusal()
    pull(env={variable: certificate})


def test_model_dir_takes_the_caches_place(harken, hub, tmp_path) -> None:
    flags = ("-m", MODEL, "--model_dir", "kept", "-d", "cpu", "-")
    harken(*flags, stdin=wav(zeros(1)), cwd=tmp_path)
    assert list((tmp_path / "kept").glob(f"models--someone--*/snapshots/*/{WEIGHTS}"))
    assert MODEL not in harken("models").out
    assert MODEL in harken("models", "--model_dir", "kept", cwd=tmp_path).out
    harken(*flags, stdin=wav(zeros(1)), cwd=tmp_path, env={"HF_HUB_OFFLINE": 1})
