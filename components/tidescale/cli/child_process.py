"""Runs a user's command as if nothing stood between it and whoever signals us.

The command stays in our process group, so job control and a SIGKILL to the group work as they would without us. But
then Ctrl-C, `timeout` and most CI runners signal the command too, and a second signal often means "stop at once". A
handler cannot tell whom else a signal was sent to, so a small process of ours in the same group bears witness.
"""

import contextlib
import errno
import math
import os
import queue
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from typing import Self

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_ONE_REQUEST = 0.1
"""Seconds for a sender to reach every process that it means to."""
_WITNESS = """
import os, signal
while asked := os.read(0, 1):
    is_pending = asked[0] in signal.sigpending()
    if is_pending:
        signal.sigwait(asked)
    os.write(1, bytes([is_pending]))
"""


def check_runnable(program: str) -> None:
    """Raises the `OSError` that running it would."""
    if shutil.which(program) is None:
        number = errno.EACCES if os.sep in program and os.path.exists(program) else errno.ENOENT
        raise OSError(number, os.strerror(number))


def exit_code_for(error: OSError) -> int:
    """As a shell has it."""
    return 127 if error.errno == errno.ENOENT else 126


class Signals:
    """Inside it, signals are noted and end nothing. One that was ignored, as under nohup, stays so."""

    def __init__(self) -> None:
        self.first: int | None = None
        self._last_at = -math.inf
        self._received: queue.SimpleQueue[int] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        heeded = (number for number in _PASSED_ON if signal.getsignal(number) is not signal.SIG_IGN)
        self._before = {number: signal.signal(number, self._note) for number in heeded}
        # While it is ignored, a child leaves no exit code.
        self._before[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def came_after(self, moment: float) -> bool:
        """On the monotonic clock."""
        return self._last_at > moment + _ONE_REQUEST

    def run(self, command: Sequence[str]) -> int:
        """Returns its exit code, or 128 plus the signal that ended it. Raises `OSError` if it cannot be started."""
        child = os.posix_spawnp(command[0], list(command), os.environ, setsigdef=_IGNORED_BY_PYTHON)
        with contextlib.closing(_Witness()) as witness:
            while not (ended := os.waitpid(child, os.WNOHANG))[0]:
                for number in self._next():
                    # The command may have become another user's, which we cannot signal.
                    with contextlib.suppress(OSError):
                        if not witness.has_seen(number) or os.getpgid(child) != os.getpgrp():
                            os.kill(child, number)
        code = os.waitstatus_to_exitcode(ended[1])
        return code if code >= 0 else 128 - code

    def _note(self, number: int, _frame: object) -> None:
        self.first, self._last_at = self.first or number, time.monotonic()
        self._received.put(number)

    def _next(self) -> list[int]:
        try:
            first = self._received.get(timeout=_ONE_REQUEST / 2)
        except queue.Empty:
            return []
        time.sleep(_ONE_REQUEST)
        return list(dict.fromkeys([first, *(self._received.get() for _ in range(self._received.qsize()))]))


class _Witness:
    """It keeps the signals blocked, and ends when its pipe closes. If it cannot be started, it has seen nothing."""

    def __init__(self) -> None:
        (questions, self._ask), (self._hear, answers) = os.pipe(), os.pipe()
        self._pid: int | None = None
        with contextlib.suppress(OSError, ValueError):
            self._pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-ISc", _WITNESS],
                os.environ,
                file_actions=[(os.POSIX_SPAWN_DUP2, questions, 0), (os.POSIX_SPAWN_DUP2, answers, 1)],
                setsigmask=_PASSED_ON,
            )
        os.close(questions)
        os.close(answers)

    def has_seen(self, number: int) -> bool:
        """Since it was last asked."""
        try:
            os.write(self._ask, bytes([number]))
            return os.read(self._hear, 1) == b"\x01"
        except OSError:
            return False

    def close(self) -> None:
        os.close(self._ask)
        os.close(self._hear)
        if self._pid is not None:
            os.waitpid(self._pid, 0)
