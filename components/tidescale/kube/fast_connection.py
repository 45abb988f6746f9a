"""A connection for urllib3 that sends a request in one write, and has llhttp parse the reply.

The standard library parses headers as mail, which took a third of a pass's time. Connecting, TLS, proxies, pooling and
errors remain urllib3's.
"""

import io
from http.client import HTTPException, RemoteDisconnected
from typing import Any

import httptools
from urllib3 import HTTPResponse
from urllib3.connection import HTTPSConnection

_FRAMING = (b"content-length", b"transfer-encoding")
_KEPT = (b"content-encoding", b"retry-after")


class FastConnection(HTTPSConnection):
    """For requests whose `Host` is given, whose headers have been checked, and whose replies are read whole."""

    def request(self, method: str, url: str, body: Any = None, headers: Any = None, **_: Any) -> None:
        lines = [f"{method} {url} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        if body is not None:
            lines.append(f"Content-Length: {len(body)}")
        self.sock.sendall("\r\n".join((*lines, "", "")).encode("latin-1") + (body or b""))

    def getresponse(self) -> HTTPResponse:  # type: ignore[override]
        if self.sock.gettimeout() != self.timeout:
            self.sock.settimeout(self.timeout)
        reply = _Reply()
        while not reply.is_whole:
            reply.feed(self.sock.recv(65536))
        if not reply.keeps_alive:
            self.close()
        data = b"".join(reply.body)
        # urllib3 takes bytes as they are, which is faster, and decodes only what it reads from a file.
        body = data if data and "content-encoding" not in reply.headers else io.BytesIO(data)
        return HTTPResponse(body, reply.headers, reply.status, reason=reply.reason, preload_content=body is not data)


class _Reply:
    """The parser calls its methods that begin with `on_`."""

    def __init__(self) -> None:
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self.on_message_begin()

    def feed(self, data: bytes) -> None:
        """No data is the end of the connection."""
        if not data:
            if self.status < 200 or self._is_framed:
                raise RemoteDisconnected("the connection was closed before the whole reply had come")
            self.is_whole = True
        elif self._parser:
            try:
                self._parser.feed_data(data)
            except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
                raise HTTPException(f"the reply is not HTTP: {error}") from None
        if self.is_whole:
            self._parser = None  # the two refer to each other, and a page should not wait for the collector

    def on_message_begin(self) -> None:
        self.status, self.reason = 0, ""
        self.headers: dict[str, str] = {}
        self.body: list[bytes] = []
        self.is_whole = self.keeps_alive = self._is_framed = False

    def on_status(self, text: bytes) -> None:
        self.reason += text.decode("latin-1")

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        self._is_framed |= name in _FRAMING
        if name in _KEPT:
            self.headers[name.decode()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        assert self._parser
        self.status, self.keeps_alive = self._parser.get_status_code(), self._parser.should_keep_alive()

    def on_body(self, data: bytes) -> None:
        self.body.append(data)

    def on_message_complete(self) -> None:
        self.is_whole = self.status >= 200
