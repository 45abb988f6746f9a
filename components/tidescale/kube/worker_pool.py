"""Runs a cluster's requests side by side, so that those which hang hold up no others."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import Any, TypeVar

WIDTH = 16
"""How many tasks run at once, not counting those that have stalled."""
MOST = 128
"""Counting those."""
_MOST_OF_A_LANE = 32
_STALLED_AFTER = 1.0

Result = TypeVar("Result")
_Task = tuple[Callable[[], Any], Future[Any]]


class WorkerPool:
    """Lanes take turns, so that a namespace behind a silent webhook cannot fill the queue in front of another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lanes: dict[Hashable, deque[_Task]] = {}
        self._running: Counter[Hashable] = Counter()
        self._began: dict[Future[Any], float] = {}
        self._is_supervised = False

    def submit(self, lane: Hashable, work: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._lanes.setdefault(lane, deque()).append((work, future))
            self._start_workers()
            if self._lanes and not self._is_supervised:
                self._is_supervised = True
                threading.Thread(target=self._supervise, daemon=True, name="tidescale-queue").start()
        return future

    def longest_run(self) -> float:
        """For how many seconds the oldest task that is running has been."""
        with self._lock:
            return max((time.monotonic() - began for began in self._began.values()), default=0)

    def _supervise(self) -> None:
        """A task that stalls makes room for another, and nothing else would notice."""
        while True:
            time.sleep(_STALLED_AFTER / 10)
            with self._lock:
                self._start_workers()
                if not self._lanes:
                    self._is_supervised = False
                    return

    def _start_workers(self) -> None:
        while taken := self._take():
            threading.Thread(target=self._work, args=(taken,), name="tidescale").start()

    def _take(self) -> tuple[Hashable, _Task] | None:
        now = time.monotonic()
        began = [*self._began.values()]  # the oldest first
        if len(began) >= MOST or (len(began) >= WIDTH and now - began[-WIDTH] < _STALLED_AFTER):
            return None
        for lane in self._lanes:
            if self._running[lane] < _MOST_OF_A_LANE:
                tasks = self._lanes.pop(lane)
                task = tasks.popleft()
                if tasks:
                    self._lanes[lane] = tasks
                self._running[lane] += 1
                self._began[task[1]] = now
                return lane, task
        return None

    def _work(self, taken: tuple[Hashable, _Task] | None) -> None:
        while taken:
            lane, (work, future) = taken
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
            with self._lock:
                del self._began[future]
                self._running[lane] -= 1
                if not self._running[lane]:
                    del self._running[lane]
                taken = self._take()


def in_background(work: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="tidescale-pass").start()
    return future


def results(futures: Sequence[Future[Result]]) -> list[Result]:
    """After an error or an interrupt, what has not begun never does."""
    try:
        # One wake-up, where waiting for each in turn would take the interpreter from the workers as often.
        wait(futures, return_when=FIRST_EXCEPTION)
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
