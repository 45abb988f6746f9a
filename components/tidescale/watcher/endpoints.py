"""Serves `/healthz` and `/metrics`."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from prometheus_client.exposition import choose_encoder

from tidescale.errors import InputError
from tidescale.watcher.health import Health
from tidescale.watcher.metrics import Metrics


@contextmanager
def serving(host: str, port: int, health: Health, metrics: Metrics) -> Iterator[str]:
    """Gives the URL, which tells the port where 0 asked for a free one."""
    try:
        server = _Server(host, port, health, metrics)
    except (OSError, TypeError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a host's name"
        raise InputError(f"--listen: cannot listen at {_address(host, port)}: {cause}. Choose another.") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{_address(host, server.server_address[1])}"
        finally:
            server.shutdown()


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, health: Health, metrics: Metrics) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.health, self.metrics = health, metrics
        super().__init__((host, port), _Handler)

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], client_address: object) -> None:
        # A probe that hangs up early is no news.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._answer(HTTPStatus.OK, encode(self.server.metrics.registry), content_type)
        elif path == "/healthz":
            trouble = self.server.health.trouble(time.monotonic())
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK, f"{trouble or 'ok'}\n".encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, b"There are /healthz and /metrics.\n")

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """Probes would drown the log."""

    def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
