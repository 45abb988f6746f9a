"""A webhook on loopback, which Apprise reaches as it would a real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harness.namespace import eventually

SECRET = "s3cr3t-t0ken"


class Receiver:
    def __init__(self, status=200, hangs=False):
        self.status, self.messages, self._over = status, [], threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), receiver.status
                receiver.messages.append(message | {"status": status})
                if hangs:
                    receiver._over.wait()
                    return
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://{self.address}/{SECRET}"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def until(self, words):
        """The body of the last message that has them in its title."""
        return eventually(lambda: [one for one in self.messages if words in one["title"]])[-1]["message"]
