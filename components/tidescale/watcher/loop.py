"""The loop. Whatever can block runs on another thread and posts its result here, so one thread has all the state."""

import contextlib
import functools
import logging
import queue
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from tidescale.inputs import listed
from tidescale.kube.connection import ClusterRef
from tidescale.notify.news import Problem, Trouble
from tidescale.schedule.durations import format_duration
from tidescale.schedule.instants import format_instant
from tidescale.watcher.announcer import Announcer
from tidescale.watcher.cluster_watcher import ClusterUpdate
from tidescale.watcher.clusters import Clusters
from tidescale.watcher.health import Health
from tidescale.watcher.log import log
from tidescale.watcher.metrics import Metrics
from tidescale.watcher.outcome import RefreshOutcome, Result
from tidescale.watcher.refresher import Refresher
from tidescale.watcher.scheduler import Reason, RefreshScheduler, has_jumped, read_clocks
from tidescale.watcher.stack_reader import StackReader, StackState
from tidescale.watcher.work_queue import LONGEST_PAUSE

# No sleep is longer, since one does not count the time for which the machine is suspended.
_TURN = 0.2
_TO_FINISH = 5.0
_STALE_LOCK = 10 * 60.0
"""As long as a job waits for one."""
_WHY = {
    Reason.START: "to catch up at the start",
    Reason.SCHEDULE: "for a schedule's change",
    Reason.CLOCK: "as the clock has jumped",
    Reason.RETRY: "again",
    Reason.CATCH_UP: "to catch up",
}
_LEVELS = {Result.SUCCEEDED: logging.INFO, Result.FAILED: logging.ERROR}


class Loop:
    def __init__(
        self, refresher: Refresher, reader: StackReader, scheduler: RefreshScheduler, announcer: Announcer
    ) -> None:
        self._refresher, self._reader, self._scheduler, self._announcer = refresher, reader, scheduler, announcer
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._clusters = Clusters(scheduler, self._updated, announcer.settings)
        self._stack: StackState | None = None
        self._refreshing: threading.Thread | None = None
        self._stopping = False
        self._now = read_clocks()
        self.health = Health(self._now.steady)
        self.metrics = Metrics(self.health)

    def stop(self) -> None:
        """From any thread, or from a signal's handler. A second call does not wait for a refresh to finish."""
        self._post(self._begin_to_stop)

    def run(self, stack: StackState) -> None:
        self._now = read_clocks()
        try:
            self._deployed(stack)
            self._reader.start(lambda found: self._post(lambda: self._deployed(found)))
            while self._refreshing or not self._stopping:
                self._turn()
        finally:
            self._reader.close()
            self._clusters.close()
            if self._refreshing:  # the loop has failed, as when the reader of its output has gone
                self._refresher.stop(_TO_FINISH)
                self._refreshing.join()

    def _post(self, work: Callable[[], None]) -> None:
        self._inbox.put(work)

    def _updated(self, ref: ClusterRef, update: ClusterUpdate) -> None:
        self._post(lambda: self._note(ref, update))

    def _note(self, ref: ClusterRef, update: ClusterUpdate) -> None:
        chosen, expected = self._clusters.schedules, self._scheduler.next_change
        self._clusters.note(ref, update, self._now)
        owners = self._stack.owners if self._stack else ()
        for standing in update.standings:
            if standing.owner in owners:
                self.metrics.stand(standing)
                self._announcer.stand(standing, self._now.steady)
        if self._stack and self._clusters.schedules != chosen:
            self._scheduler.expect(self._next_change(self._stack), self._now)
            if self._scheduler.next_change != expected and not (self._refreshing or self._stopping):
                self._say_next()

    def _next_change(self, stack: StackState) -> datetime | None:
        return stack.next_change(self._now.wall, self._clusters.schedules)

    def _turn(self) -> None:
        work = None
        with contextlib.suppress(queue.Empty):
            work = self._inbox.get(timeout=_TURN)
        before, self._now = self._now, read_clocks()
        self.health.last_turn = self._now.steady
        if has_jumped(before, self._now):
            self._scheduler.owe(Reason.CLOCK)
            self._clusters.reconnect()
        if work is not None:
            work()
        stack, idle = self._stack, not (self._refreshing or self._stopping) and self._inbox.empty()
        if idle and stack and stack.scalers and (reason := self._scheduler.due(self._now)):
            self._begin_refresh(reason, stack)
        self.metrics.next_change.set(self._scheduler.next_change.timestamp() if self._scheduler.next_change else 0)
        self.metrics.pending.set(len(self._scheduler.queue.queued()))
        self.metrics.unseen.set(self._clusters.unseen)
        self._announcer.turn(self._now)

    def _begin_to_stop(self) -> None:
        self._refresher.stop(0 if self._stopping else _TO_FINISH)
        if self._refreshing and not self._stopping:
            log.info(f"stopping, once the refresh has had {_TO_FINISH:g} s to finish", event="stopping")
        self._stopping = True

    def _deployed(self, found: StackState | str) -> None:
        if isinstance(found, str):
            self.health.failed_reads += 1
            if not self._stopping:
                log.warning(f"keeping the scalers that were read last: {found}", event="stack-unread")
            return
        earlier, self._stack = self._stack, found
        self.health.failed_reads = 0
        if earlier is not None and earlier.scalers == found.scalers:
            return
        self.metrics.scalers.set(len(found.scalers))
        for owner in earlier.owners - found.owners if earlier else ():
            self.metrics.forget(owner)
            self._announcer.forget(owner, self._now.steady)
        self._scheduler.expect(self._next_change(found), self._now)
        self._clusters.follow(found.scalers, self._now)
        news = list(found.news_since(earlier)) if earlier else []
        for name, change in news:
            log.info(f"the scaler {name!r} was {change}", event="deployed", scaler=name, change=change)
        if not found.scalers:
            self.health.note(Result.SUCCEEDED, self._now.steady)
            self._announce(RefreshOutcome(Result.SUCCEEDED))
            log.warning("the stack has no scalers. Waiting for `pulumi up` to add one.", event="no-scalers")
        elif news:
            self._clusters.reconnect()
            self._say_next()

    def _begin_refresh(self, reason: Reason, stack: StackState) -> None:
        keys = self._scheduler.queue.ripe(self._now.steady) if reason is Reason.CLUSTER else []
        why = _WHY.get(reason) or f"for {listed([key.name for key in keys])}"
        log.info(f"refreshing {why}", event="refreshing", reason=reason)
        self._scheduler.begin(self._next_change(stack), self._now)
        self._clusters.rest()
        ended = functools.partial(self._end_refresh, reason, self._now.steady)
        self._refreshing = threading.Thread(
            target=lambda: self._post(functools.partial(ended, self._refresher.refresh(reason)))
        )
        self._refreshing.start()

    def _end_refresh(self, reason: Reason, began: float, outcome: RefreshOutcome) -> None:
        now, result, self._refreshing = self._now, outcome.result, None
        if result is Result.SUCCEEDED and self.health.failed_refreshes:
            self._clusters.reconnect()  # the cure may have been a new right
        stubborn = self._scheduler.end(result, now)
        self._clusters.resume(now)
        self.health.note(result, now.steady)
        seconds = round(now.steady - began, 1)
        self.metrics.count(reason, result, now.steady - began)
        self._announce(outcome)

        for level, text in outcome.lines:
            log.log(logging.getLevelNamesMapping()[level.upper()], text, event="output")
        how = {Result.LOCKED: "found the stack locked", Result.STOPPED: "was cut short"}.get(result, result)
        details: dict[str, Any] = {"reason": reason, "result": result, "seconds": seconds}
        log.log(
            _LEVELS.get(result, logging.WARNING), f"the refresh {how} after {seconds} s", event="refreshed", **details
        )
        if stubborn and result is Result.SUCCEEDED and not self._scheduler.queue.observing:
            names = listed([key.name for key in stubborn])
            text = (
                f"something keeps changing {names}, so each correction now waits longer, up to "
                f"{format_duration(timedelta(seconds=LONGEST_PAUSE))}. Have it ignore the count, or set a hold."
            )
            log.warning(text, event="contested")
        if not self._stopping:
            # What looked like a change by hand, or a lock, may have been a `pulumi up`.
            self._reader.hasten()
            self._say_next()

    def _announce(self, outcome: RefreshOutcome) -> None:
        now, announcer = self._now, self._announcer
        announcer.changed(outcome.changes, now.steady)
        if (found_at := self.health.locked_since) is not None:
            age = (now.real - outcome.locked_since).total_seconds() if outcome.locked_since else 0
            if max(age, now.steady - found_at) >= _STALE_LOCK:
                announcer.see("lock", [Problem(Trouble.LOCKED, "", "", text) for _, text in outcome.lines], now.steady)
        elif outcome.result is not Result.STOPPED:
            announcer.see("lock", (), now.steady)
            failures = outcome.failures()
            # A refresh that has failed before its passes says nothing of them.
            announcer.see("refresh", failures, now.steady, is_whole=all(one.scaler for one in failures))

    def _say_next(self) -> None:
        change, retry_at = self._scheduler.next_change, self._scheduler.retry_at
        at = change and format_instant(change)
        retry = None if retry_at is None else max(round(retry_at - self._now.steady), 0)
        text = f"the next change is at {at}" if at else "no schedule has a change to come"
        text += "" if retry is None else f"; trying again in {format_duration(timedelta(seconds=retry))}"
        log.info(text, event="waiting", next_change=at, retry_seconds=retry)
