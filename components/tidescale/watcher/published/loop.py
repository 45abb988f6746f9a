"""The loop. Each pass runs on a thread of its own and posts its outcome here, so one thread has all the state."""

import contextlib
import functools
import math
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence

from tidescale.engine.engine import Engine
from tidescale.errors import TidescaleError
from tidescale.kube.errors import ClusterError, WrongClusterError
from tidescale.kube.worker_pool import in_background
from tidescale.published.batch import Batch, in_order_together
from tidescale.published.direct_pass import DirectScaler, Outcome, Setting
from tidescale.published.last_pass import LastPass
from tidescale.published.records import Listing, Records
from tidescale.published.wide_reader import reader_for
from tidescale.schedule.clock import read_clock
from tidescale.watcher.announcer import Announcer
from tidescale.watcher.health import Health
from tidescale.watcher.metrics import Metrics
from tidescale.watcher.published.follower import Follower
from tidescale.watcher.published.lasting_reader import LastingReader
from tidescale.watcher.published.record_watcher import RecordWatcher
from tidescale.watcher.published.reporter import Reporter
from tidescale.watcher.scheduler import Clocks, Reason, has_jumped, read_clocks
from tidescale.watcher.standing import Inspector, Standing

_TURN = 0.1
_TO_FINISH = 20.0
_EARLY_RENEWALS = (5.0, 30.0)
"""Seconds after a start, an outage or a new record. A server that is starting refuses rights for a moment, and a role
may arrive after its record."""


class Loop:
    def __init__(
        self, engine: Engine, records: Records, watcher: RecordWatcher, every: float, announcer: Announcer
    ) -> None:
        self._engine, self._records, self._watcher, self._every = engine, records, watcher, every
        self._reader = LastingReader(records.cluster, self._changed)
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._changes: queue.SimpleQueue[tuple[str, str, float]] = queue.SimpleQueue()
        self._followers: dict[str, Follower] = {}
        self._listing: Listing | None = None
        self._groups: dict[str, frozenset[str]] = {}
        self._now = read_clocks()
        self._renewals: list[float] = []
        self._catch_up_at = self._now.steady + every
        self._give_up_at = math.inf
        self._closed = threading.Event()
        self.health = Health(self._now.steady)
        self.metrics = Metrics(self.health)
        self._reporter = Reporter(records, self.health, self.metrics, announcer)
        self._settings = announcer.settings

    def stop(self) -> None:
        """From any thread, or from a signal's handler. A second call does not wait for writes that are under way."""
        self._give_up_at = time.monotonic() + (0 if self._is_stopping() else _TO_FINISH)

    def run(self) -> bool:
        """Returns whether every write was accounted for. Raises if the cluster has become another."""
        in_background(self._poll)
        try:
            while not self._is_stopping() or (self._is_busy() and time.monotonic() < self._give_up_at):
                self._turn()
        finally:
            self._give_up_at = min(self._give_up_at, time.monotonic())
            self._closed.set()
            self._reader.close()
        return not self._is_busy() and all(one.scaler.is_settled for one in self._followers.values())

    def _is_stopping(self) -> bool:
        return self._give_up_at < math.inf

    def _is_busy(self) -> bool:
        return any(one.is_running for one in self._followers.values())

    def _changed(self, namespace: str, version: str) -> None:
        self._changes.put((namespace, version, time.monotonic()))

    def _poll(self) -> None:
        while not self._closed.wait(1):
            with contextlib.suppress(ClusterError):  # a pass that needs it fails with that
                self._reader.poll()

    def _turn(self) -> None:
        idle, now = (one for one in self._followers.values() if not one.is_running), read_clocks()
        left = min((seconds for one in idle if (seconds := one.seconds_left(now)) > 0), default=_TURN)
        work = []
        with contextlib.suppress(queue.Empty):
            work.append(self._inbox.get(timeout=min(left, _TURN)))
            while True:
                work.append(self._inbox.get_nowait())
        before, self._now = self._now, read_clocks()
        self._take_changes()
        for one in work:
            one()
        if (listing := self._watcher.news()) is not None:
            self._follow(listing)
        self._keep_time(before)
        if not self._is_stopping():
            self._begin_passes()
        was_unseen = self._reporter.is_unseen
        self._reporter.turn(self._now, self._followers.values(), self._watcher, self._reader)
        if was_unseen and not self._reporter.is_unseen:
            self._renew_soon()
            for follower in self._followers.values():
                follower.hasten()

    def _follow(self, listing: Listing) -> None:
        earlier, self._listing = self._listing, listing
        found, is_news = {record.spec.owner: record for record in listing.records}, False
        for owner, record in found.items():
            if owner not in self._followers:
                reason = Reason.RECORD if earlier else Reason.START
                scaler = DirectScaler(self._records, record)
                self._followers[owner], is_news = Follower(scaler, reason, Inspector(self._settings)), True
            elif self._followers[owner].follow(record):
                is_news = True
        for owner in self._followers.keys() - found.keys():
            self._followers[owner].is_withdrawn = True
            self._drop_if_done(owner)
        self._reporter.listed(earlier, listing)
        if is_news:
            self._groups = in_order_together(listing.records)
            self._renew_soon()

    def _take_changes(self) -> None:
        changes: dict[str, dict[str, float]] = {}
        for namespace, version, at in (self._changes.get() for _ in range(self._changes.qsize())):
            changes.setdefault(namespace, {}).setdefault(version, at)
        for follower in self._followers.values() if changes else ():
            follower.see(changes)

    def _keep_time(self, before: Clocks) -> None:
        now, reason = self._now, None
        if has_jumped(before, now):
            reason = Reason.CLOCK
        elif now.steady >= min([self._catch_up_at, *self._renewals]):
            reason = Reason.CATCH_UP
        if reason:
            self._renewals = [at for at in self._renewals if at > now.steady]
            if is_full := now.steady >= self._catch_up_at:
                self._catch_up_at = now.steady + self._every
            self._renew(prune=is_full and not self._is_busy())
            for follower in self._followers.values():
                follower.owe(reason)

    def _renew_soon(self) -> None:
        self._renew()
        self._renewals = [self._now.steady + seconds for seconds in _EARLY_RENEWALS]

    def _renew(self, prune: bool = False) -> None:
        self._reader.renew(prune)
        in_background(self._check_cluster)

    def _check_cluster(self) -> None:
        try:
            self._records.check_cluster(time.monotonic())
        except WrongClusterError as error:
            self._inbox.put(functools.partial(_raise, error))

    def _begin_passes(self) -> None:
        due = {
            owner: reason
            for owner, follower in self._followers.items()
            if not follower.is_running and (reason := follower.due(self._now))
        }
        # Declared workloads with an order wait for each other, so their passes run all together or not at all.
        for group, reason in {
            self._groups[owner]: reason for owner, reason in due.items() if owner in self._groups
        }.items():
            members = group & self._followers.keys()
            if any(self._followers[owner].is_running for owner in members):
                due = {owner: reason for owner, reason in due.items() if owner not in members}
            else:
                due = dict.fromkeys(members, reason) | due
        if not due or self._listing is None:
            return
        if Reason.RETRY in due.values():
            self._renew()
        followers = {owner: self._followers[owner] for owner in due}
        for follower in followers.values():
            follower.begin(self._now)
        batch = self._batch(list(followers.values()), self._listing)
        for owner, follower in followers.items():
            earlier = self._listing.last_passes.get(follower.record.name)
            in_background(functools.partial(self._run, batch, owner, follower, earlier, due[owner], self._now))

    def _batch(self, followers: Sequence[Follower], listing: Listing) -> Batch:
        engine = self._engine.knowing(map(self._records.stored, listing.records), self._now.wall)
        reader = reader_for(self._reader, (record.spec for record in listing.records))
        setting = Setting(engine, reader, lambda: read_clock(os.environ).now, self._is_stopping)
        hold_back = {one.record.spec.owner: one.corrections.hold_back for one in followers}
        return Batch(self._records, setting, [one.scaler for one in followers], "tidescale watch", hold_back)

    def _run(
        self, batch: Batch, owner: str, follower: Follower, earlier: LastPass | None, reason: Reason, began: Clocks
    ) -> None:
        standing = None
        try:
            outcome = batch.apply(owner, earlier)
            self._reader.catch_up({} if self._is_stopping() else outcome.versions)
            if outcome.reports and outcome.is_complete:
                standing = follower.inspector.standing(outcome.reports[-1], self._records.cluster, outcome.rates)
        except Exception as error:  # a bug, too, must not end a scaler's passes in silence
            outcome = Outcome(follower.record, (), (str(error) if isinstance(error, TidescaleError) else repr(error),))
        self._inbox.put(functools.partial(self._end, owner, outcome, standing, reason, began))

    def _end(self, owner: str, outcome: Outcome, standing: Standing | None, reason: Reason, began: Clocks) -> None:
        follower = self._followers[owner]
        follower.end(outcome, reason, began, self._now)
        follower.look_again(standing.recheck if standing else None, self._now)
        self._reporter.passed(follower, outcome, reason, self._now.steady - began.steady)
        self._reporter.stands(outcome, standing, self._now)
        self._drop_if_done(owner)

    def _drop_if_done(self, owner: str) -> None:
        follower = self._followers[owner]
        if follower.is_withdrawn and not follower.is_running and follower.scaler.is_settled:
            del self._followers[owner]
            self._reporter.dropped(owner, self._now)


def _raise(error: Exception) -> None:
    raise error
