"""The framings that a gateway may use and the API server does not. The server is a stand-in that sends given bytes."""

import gzip
import socket
import threading
from contextlib import contextmanager

import pytest
import urllib3

from tidescale.kube.fast_connection import FastConnection

BODY = b'{"a": "' + b"x" * 200_000 + b'"}'
ZIPPED = gzip.compress(BODY)
OK = b"HTTP/1.1 200 OK\r\n"
PLAIN = OK + b"Content-Length: %d\r\n\r\n" % len(BODY) + BODY
CHUNKS = b"3\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n" % (
    BODY[:3],
    len(BODY) - 3,
    BODY[3:],
)
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKS


@contextmanager
def answering(reply):
    ours, theirs = socket.socketpair()
    heard = []

    def serve():
        with theirs:
            heard.append(theirs.recv(65536))
            theirs.sendall(reply)

    server = threading.Thread(target=serve)
    server.start()
    connection = FastConnection("127.0.0.1", timeout=30)
    connection.sock = ours
    with ours:
        connection.request("PATCH", "/a?b=c", b"{}", urllib3.HTTPHeaderDict([("Host", "h"), ("G", "1"), ("G", "2")]))
        yield connection, heard
    server.join()


@pytest.mark.parametrize(
    ("reply", "stays_open"),
    [
        (PLAIN, True),
        (CHUNKED, True),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + PLAIN, True),
        (OK + b"content-encoding: gzip\r\ncontent-length: %d\r\n\r\n" % len(ZIPPED) + ZIPPED, True),
        (PLAIN.replace(OK, OK + b"Connection: close\r\n"), False),
        (b"HTTP/1.0 200 OK\r\n\r\n" + BODY, False),
    ],
    ids=["length", "chunks", "after a 100", "gzip", "close", "until the end"],
)
def test_a_reply_is_read_whole_however_it_is_framed(reply, stays_open):
    with answering(reply) as (connection, heard):
        found = connection.getresponse()
        assert (found.status, found.reason, found.data, connection.is_closed) == (200, "OK", BODY, not stays_open)
    assert heard == [b"PATCH /a?b=c HTTP/1.1\r\nHost: h\r\nG: 1\r\nG: 2\r\nContent-Length: 2\r\n\r\n{}"]


def test_a_reply_without_a_body_has_empty_data_and_keeps_its_retry_after():
    with answering(b"HTTP/1.1 429 Slow\r\nRetry-After: 7\r\nContent-Length: 0\r\n\r\n") as (connection, _):
        found = connection.getresponse()
    assert (found.data, urllib3.Retry().get_retry_after(found)) == (b"", 7)


@pytest.mark.parametrize("reply", [b"", OK, PLAIN[:-1], CHUNKED[:-5], b"SSH-2.0-OpenSSH\r\n"], ids=len)
def test_a_reply_that_is_cut_short_or_is_not_http_is_an_error(reply):
    with answering(reply) as (connection, _), pytest.raises(urllib3.connection.HTTPException):
        connection.getresponse()
