"""A line on a terminal that says which pods a wake is waiting for. It is on standard error, for `--json`'s sake."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence
from typing import Self

from tidescale.cli.terminal import show
from tidescale.engine.override_wait import Unready
from tidescale.errors import printable

_ERASE = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self.is_shown = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._line = ""
        self._lock = threading.Lock()

    def update(self, awaited: int, unready: Sequence[Unready]) -> None:
        names = (
            f"{now.kind.lower()}/{now.name} {now.ready_pods}/{max(now.replicas, step.expected)}"
            for step, now in unready
            if now
        )
        line = f"{awaited - len(unready)} of {awaited} ready; waiting for {', '.join(names)}" if unready else ""
        # A line that wraps could not be erased.
        with contextlib.suppress(OSError):
            self._replace(printable(line)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])

    def say(self, line: str) -> None:
        """A terminal or a pipe that has gone must not stop the work."""
        self._replace("")
        with self._lock, contextlib.suppress(OSError):
            show([line], sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._replace("")

    def _replace(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            if line != self._line:
                self._line = line
                print(_ERASE + line, end="", file=sys.stderr, flush=True)
