"""A model hub on loopback that answers as huggingface.co does, and fails when told to."""

import hashlib
import json
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c0ffee" + "0" * 34
WEIGHTS = "model.safetensors"
WIDTH, TOKENS = 64, 1864


def tensor_shapes():
    shapes = {
        "encoder.conv1.weight": [WIDTH, 80, 3],
        "encoder.conv2.weight": [WIDTH, WIDTH, 3],
        "encoder.embed_positions.weight": [1500, WIDTH],
        "decoder.embed_positions.weight": [448, WIDTH],
        "decoder.embed_tokens.weight": [TOKENS, WIDTH],
    }
    attentions = ["encoder.layers.0.self_attn", "decoder.layers.0.self_attn"]
    attentions += ["decoder.layers.0.encoder_attn"]
    norms = [f"{name}_layer_norm" for name in attentions]
    linears = [f"{name}.{part}_proj" for name in attentions for part in ["q", "k", "v", "out"]]
    for side in ["encoder", "decoder"]:
        norms += [f"{side}.layer_norm", f"{side}.layers.0.final_layer_norm"]
        linears += [f"{side}.layers.0.fc1", f"{side}.layers.0.fc2"]
    shapes |= {f"{name}.weight": [WIDTH] for name in norms}
    shapes |= {f"{name}.weight": [WIDTH, WIDTH] for name in linears}
    biased = [*norms, *linears, "encoder.conv1", "encoder.conv2"]
    return shapes | {f"{name}.bias": [WIDTH] for name in biased}


def safetensors(shapes):
    header, data = {}, b""
    for name, shape in shapes.items():
        size = 2
        for length in shape:
            size *= length
        offsets = [len(data), len(data) + size]
        header[f"model.{name}"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        # No two stretches are alike, and every value is finite.
        data += hashlib.shake_128(name.encode()).digest(size).translate(bytes(range(64)) * 4)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def small_model():
    """The files of a Whisper with one layer each way, whose text tokens are the 256 bytes."""
    config = {"model_type": "whisper", "d_model": WIDTH, "vocab_size": TOKENS}
    for side in ["encoder", "decoder"]:
        config |= {f"{side}_layers": 1, f"{side}_attention_heads": 1, f"{side}_ffn_dim": WIDTH}
    characters = [*range(33, 127), *range(161, 173), *range(174, 324)]
    return {
        "config.json": json.dumps(config).encode(),
        "vocab.json": json.dumps({chr(c): i for i, c in enumerate(characters)}).encode(),
        WEIGHTS: safetensors(tensor_shapes()),
    }


@dataclass
class Request:
    server: str  # "hub" or "storage"
    method: str
    file: str
    headers: dict


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, role = self.server.hub, self.server.role
        path = urlsplit(self.path).path
        name = path.rpartition("/")[2]
        hub.requests.append(Request(role, self.command, name, dict(self.headers)))
        if faults := hub.faults.get((role, self.command, name)):
            faults.pop(0)(self)
        elif role == "storage":
            self.send_file(hub.files[name])
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.reply(401)
        elif name not in hub.files:
            self.reply(404)
        elif name.endswith(".safetensors"):
            data = hub.files[name]
            facts = {"X-Repo-Commit": COMMIT, "X-Linked-Size": len(data)}
            facts["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            self.reply(302, {"Location": f"{hub.storage_url}/{name}", **facts})
        elif not path.startswith("/api/"):
            self.reply(307, {"Location": f"/api/resolve-cache/{name}", "X-Repo-Commit": COMMIT})
        else:
            data = hub.files[name]
            tag = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
            self.send_file(data, {"X-Repo-Commit": COMMIT, "ETag": f'W/"{tag}"'})

    do_HEAD = do_GET

    def reply(self, status, headers=None, body=b"", cut=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])
        self.close_connection = cut is not None

    def send_file(self, data, headers=None):
        if "Range" not in self.headers:
            return self.reply(200, headers, data)
        first = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        span = {"Content-Range": f"bytes {first}-{len(data) - 1}/{len(data)}"}
        self.reply(206, span, data[first:])


class Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Clients hang up on purpose in these tests."""


class StandInHub:
    def __init__(self):
        self.files = small_model()
        self.token = None
        self.requests = []
        self.faults = {}  # (server, method, file) to what answers the next such requests.
        self.release = threading.Event()  # Ends stalls.
        self.servers = []
        self.url = self.serve("hub")
        self.storage_url = self.serve("storage")

    def serve(self, role, tls=None):
        server = Server(("127.0.0.1", 0), Handler)
        server.hub, server.role = self, role
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.servers.append(server)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    def close(self):
        self.release.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def weight_ranges(self):
        """The Range header of each request for the weights' bytes."""
        fetches = [r for r in self.requests if (r.server, r.file) == ("storage", WEIGHTS)]
        return [request.headers.get("Range") for request in fetches]
