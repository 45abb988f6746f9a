"""Watches one cluster, on a thread of its own, so that a cluster that is down holds nothing else up."""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import Report
from tidescale.engine.stored import StoredScaler
from tidescale.errors import TidescaleError
from tidescale.kube.cluster import Cluster
from tidescale.kube.connection import ClusterRef
from tidescale.notify.settings import Settings
from tidescale.schedule.clock import read_clock
from tidescale.watcher.cached_reader import CachedReader
from tidescale.watcher.findings import Findings, read_findings
from tidescale.watcher.standing import Inspector, Standing
from tidescale.watcher.work_queue import back_off

_TURN = 0.2
_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 30.0
_FIRST_LIFE = 5.0
"""An API server that is starting refuses rights and denies kinds for a moment, and a connection remembers that."""
_LONGER = 6


@dataclass(frozen=True)
class ClusterUpdate:
    began: float
    findings: Findings
    problem: str | None = None
    """Why the cluster cannot be seen."""
    unwatched: str | None = None
    """Why it is polled."""
    standings: tuple[Standing, ...] = ()


def look_at(cache: CachedReader, scalers: Sequence[StoredScaler], now: datetime) -> list[Report]:
    """Raises if the cluster could not be seen."""
    engine = Engine()
    reports = [engine.run(scaler, now, Mode.OBSERVE, cache=cache) for scaler in scalers]
    cache.check()
    return reports


class ClusterWatcher:
    def __init__(
        self,
        ref: ClusterRef,
        scalers: Sequence[StoredScaler],
        every: float,
        tell: Callable[[ClusterUpdate], None],
        settings: Settings,
    ) -> None:
        """It connects anew at least `every` so many seconds, which shows it new rights, kinds and kubeconfigs."""
        self._ref, self._scalers, self._every, self._tell = ref, scalers, every, tell
        self._changed, self._closed, self._outdated, self._resting = (threading.Event() for _ in range(4))
        self._failures = 0
        self._inspectors: defaultdict[str, Inspector] = defaultdict(lambda: Inspector(settings))
        threading.Thread(target=self._run, daemon=True, name="tidescale-cluster").start()

    def follow(self, scalers: Sequence[StoredScaler]) -> None:
        self._scalers = scalers
        self._changed.set()

    def rest(self) -> None:
        """While a refresh writes, what a pass would do is of no interest."""
        self._resting.set()

    def resume(self) -> None:
        self._changed.set()
        self._resting.clear()

    def reconnect(self) -> None:
        self._outdated.set()

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        life = _FIRST_LIFE
        while not self._closed.is_set():
            try:
                self._outdated.clear()
                # An engine remembers a cluster's failures, and its client gives a server up for good.
                live = Engine().connect(self._ref)
                with closing(CachedReader(live, lambda *_: self._changed.set())) as cluster:
                    self._watch(live, cluster, min(life, self._every))
                life = min(life * _LONGER, self._every)
            except Exception as error:  # a bug, too, must not end the watch in silence
                cause = str(error) if isinstance(error, TidescaleError) else repr(error)
                self._tell(ClusterUpdate(time.monotonic(), Findings(), cause))
                self._failures, life = self._failures + 1, _FIRST_LIFE
                self._outdated.wait(back_off(self._failures, _FIRST_PAUSE, _LONGEST_PAUSE))

    def _watch(self, live: Cluster, cluster: CachedReader, seconds: float) -> None:
        end, pause, until, unwatched = time.monotonic() + seconds, 0.0, None, None
        recheck_at = -math.inf
        while not (self._closed.wait(pause) or self._outdated.is_set() or time.monotonic() > end):
            cluster.check()
            if not unwatched and (unwatched := cluster.unwatched):
                self._changed.set()
            pause, began, now = _TURN, time.monotonic(), read_clock(os.environ).now
            if self._resting.is_set() or not (
                self._changed.is_set() or began >= recheck_at or (until and now >= until)
            ):
                continue
            self._changed.clear()
            reports = look_at(cluster, self._scalers, now)
            findings = read_findings(reports)
            standings = tuple(self._inspectors[one.scaler.owner].standing(one, live) for one in reports)
            self._tell(ClusterUpdate(began, findings, unwatched=unwatched, standings=standings))
            recheck_at = began + min(filter(None, (one.recheck for one in standings)), default=math.inf)
            # However busy a large cluster is, planning takes at most half of the time.
            pause, until, self._failures = max(_TURN, min(time.monotonic() - began, 2)), findings.until, 0
