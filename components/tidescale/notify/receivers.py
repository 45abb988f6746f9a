"""Delivers messages in the background. Each receiver has a queue of its own, so a slow one holds up no other."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence

from tidescale.notify.messages import Message
from tidescale.notify.send import NO_RETRY
from tidescale.notify.settings import URLS

LAST_WAIT = 10.0
"""How many seconds a command that is ending gives its messages."""

_LONGEST_TRY = 60.0
_MOST_WAITING = 100
_CHECK: tuple[str, ...] = ()


class Receivers:
    def __init__(
        self, urls: Sequence[str], sender: str, warn: Callable[[str], None], retries: Sequence[float] = ()
    ) -> None:
        """`sender` ends each message. `warn` is called from other threads. `retries` are the pauses between tries."""
        self.sender = sender
        self._all = [_Receiver(url, number, warn, retries) for number, url in enumerate(urls, 1)]

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            for receiver in self._all:
                receiver.post((message.level, *message.as_text(self.sender)))

    def check(self) -> None:
        """Warns of each URL that can never work, and sends nothing."""
        for receiver in self._all:
            receiver.post(_CHECK)

    def close(self, wait: float = LAST_WAIT) -> int:
        """Returns how many receivers got every message."""
        deadline = time.monotonic() + wait
        for receiver in self._all:
            receiver.finish_by(deadline)
        return sum(receiver.join() for receiver in self._all)


class _Receiver:
    def __init__(self, url: str, number: int, warn: Callable[[str], None], retries: Sequence[float]) -> None:
        self._url, self._number, self._warn, self._retries = url, number, warn, retries
        self._waiting: queue.SimpleQueue[tuple[str, ...] | None] = queue.SimpleQueue()
        self._closing, self._deadline, self._missed = threading.Event(), float("inf"), False
        self._thread = threading.Thread(target=self._run, daemon=True, name="tidescale-notify")
        self._thread.start()

    def post(self, message: tuple[str, ...]) -> None:
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(message)
        else:
            self._miss(f"{_MOST_WAITING} messages are waiting for it already.")

    def finish_by(self, deadline: float) -> None:
        self._deadline = deadline
        self._closing.set()
        self._waiting.put(None)

    def join(self) -> bool:
        self._thread.join()
        return not self._missed

    def _run(self) -> None:
        while (message := self._waiting.get()) is not None:
            code, cause = self._try(message)
            if message == _CHECK:
                if code == NO_RETRY:
                    self._warn(f"receiver {self._number} of {URLS} will get no message: {cause}")
                continue
            for pause in self._retries:
                if code in (0, NO_RETRY) or self._closing.wait(pause):
                    break
                code, cause = self._try(message)
            if code:
                self._miss(cause)

    def _miss(self, cause: str) -> None:
        self._missed = True
        self._warn(f"receiver {self._number} of {URLS} has missed a message: {cause}")

    def _try(self, message: tuple[str, ...]) -> tuple[int, str]:
        given: bytes | None = json.dumps([self._url, *message]).encode()
        end, pipe = time.monotonic() + _LONGEST_TRY, subprocess.PIPE
        command = [sys.executable, "-P", "-m", "tidescale.notify.send"]
        try:
            # In a session of its own, so that the Ctrl-C which stops a watcher spares its last message.
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            ) as child:
                while time.monotonic() < min(end, self._deadline):
                    try:
                        said = child.communicate(given, timeout=0.1)[0].decode(errors="replace").strip()
                        return child.returncode, said or f"its sender ended with the code {child.returncode}."
                    except subprocess.TimeoutExpired:
                        given = None
                child.kill()
        except OSError as error:
            return 1, f"its sender could not be started: {error.strerror}."
        return 1, "it did not answer in time. Check its URL, and try `tidescale notify --test`."
