"""A loopback JSON service that answers with a function and records what it was asked."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest


@dataclass
class Raw:
    """An answer other than plain JSON. Status 0 hangs up."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = b""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers["content-length"] or 0))
        request = SimpleNamespace(
            path=url.path,
            query=dict(parse_qsl(url.query)),
            headers=self.headers,
            body=json.loads(data or "null"),
            peer=self.client_address,
        )
        self.server.requests.append(request)
        raw = self.server.answer(request)
        raw = raw if isinstance(raw, Raw) else Raw(body=raw)
        if not raw.status:
            self.close_connection = True
            return
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in {**raw.headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Start services: each gives its answers in turn, then the last for ever."""
    started = []

    def start(*answers):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answers, server.requests = list(answers), []
        server.url = f"http://127.0.0.1:{server.server_port}"

        def answer(request):
            given = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
            return given(request) if callable(given) else given

        server.answer = answer
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.shutdown()
        server.server_close()
