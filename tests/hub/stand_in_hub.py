"""A model hub on loopback that answers as huggingface.co does, and fails when told to."""

import hashlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np

from toy_model import WEIGHTS, model_files, tensor_shapes

COMMIT = "c0ffee" + "0" * 34


def small_model():
    """No two stretches of its weights are alike, so bytes in the wrong place are noticed."""
    random = np.random.default_rng(1)
    return model_files({name: random.random(shape) for name, shape in tensor_shapes().items()})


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
