"""What the loop shows: its log, health, metrics and notifications. A pass with nothing new logs nothing."""

import logging
import time
from collections.abc import Collection

from tidescale.inputs import listed
from tidescale.notify.news import Problem, Trouble, changes_of, failure, failures_of
from tidescale.published.batch import split_orders
from tidescale.published.direct_pass import Outcome
from tidescale.published.records import Listing, Records
from tidescale.schedule.instants import format_instant
from tidescale.watcher.announcer import Announcer
from tidescale.watcher.cached_reader import CachedReader
from tidescale.watcher.health import FAILURES, Health
from tidescale.watcher.log import log
from tidescale.watcher.metrics import Metrics
from tidescale.watcher.outcome import Result
from tidescale.watcher.published.follower import Follower
from tidescale.watcher.published.record_watcher import RecordWatcher
from tidescale.watcher.scheduler import Clocks, Reason
from tidescale.watcher.standing import Standing

_ALWAYS_TOLD = (Reason.START, Reason.SCHEDULE, Reason.RECORD, Reason.CLOCK)


class Reporter:
    def __init__(self, records: Records, health: Health, metrics: Metrics, announcer: Announcer) -> None:
        self._records, self._health, self._metrics, self._announcer = records, health, metrics, announcer
        self._unseen: str | None = None
        self._broken: list[str] = []
        self._is_polling = False

    @property
    def is_unseen(self) -> bool:
        return self._unseen is not None

    def listed(self, earlier: Listing | None, listing: Listing) -> None:
        old, new = ({record.name: record for record in one.records} for one in (earlier or listing, listing))
        for name, record in (old | new).items():
            if record != old.get(name) or name not in new:
                change = "removed" if name not in new else "changed" if name in old else "added"
                scaler = record.spec.name
                log.info(f"the scaler {scaler!r} was {change}", event="deployed", scaler=scaler, change=change)
        for name, problem in listing.problems.items():
            if earlier is None or earlier.problems.get(name) != problem:
                log.error(problem, event="record-refused", record=name)
        for text in sorted(set(split_orders(listing)) - set(split_orders(earlier or Listing()))):
            log.warning(text, event="notice")
        if not (new or listing.problems) and (earlier is None or old):
            text = f"the namespace {self._records.namespace} has no records. Waiting for `pulumi up` to publish one."
            log.warning(text, event="no-scalers")
        self._broken = sorted(listing.problems)
        self._metrics.scalers.set(len(new))
        refused = [Problem(Trouble.FAILED, name, "", text) for name, text in listing.problems.items()]
        self._announcer.see("records", refused, time.monotonic())

    def passed(self, follower: Follower, outcome: Outcome, reason: Reason, seconds: float) -> None:
        failures, name = outcome.failures, outcome.record.spec.name
        result = Result.FAILED if failures else Result.SUCCEEDED if outcome.is_complete else Result.STOPPED
        self._metrics.count(reason, result, seconds)
        # The warning about an outage has its length in it, which is no news.
        warnings = [text for report in outcome.reports[-1:] for text in report.all_warnings(outages=False)]
        warnings += (step.workload.uid for report in outcome.reports[-1:] for step, _ in report.outages())
        earlier, follower.troubles = follower.troubles, (*warnings, *outcome.warnings, *failures)
        if not (outcome.versions or reason in _ALWAYS_TOLD or follower.troubles != earlier):
            return
        for line in outcome.lines():
            level = logging.WARNING if line.startswith("warning: ") else logging.INFO
            log.log(level, line.removeprefix("warning: "), event="output", scaler=name)
        for text in failures:
            log.error(f"tidescale {name}: {text}", event="output", scaler=name)
        at = follower.next_change and format_instant(follower.next_change)
        how = "was cut short" if result is Result.STOPPED else result
        log.log(
            logging.ERROR if failures else logging.INFO,
            f"the pass of {name!r} {how} after {seconds:.1f} s",
            event="applied",
            scaler=name,
            reason=reason,
            result=result,
            seconds=round(seconds, 2),
            next_change=at,
        )

    def stands(self, outcome: Outcome, standing: Standing | None, now: Clocks) -> None:
        """Without a `standing`, the pass has not seen the workloads, and they count as they were."""
        spec, announcer = outcome.record.spec, self._announcer
        if outcome.is_complete:
            announcer.see((spec.owner, "pass"), failures_of(spec.name, outcome.steps, outcome.failures), now.steady)
        if announcer.settings.changes:
            announcer.changed([change for report in outcome.reports for change in changes_of(report)], now.steady)
        if standing is not None:
            self._metrics.stand(standing)
            announcer.stand(standing, now.steady)

    def dropped(self, owner: str, now: Clocks) -> None:
        self._announcer.see((owner, "pass"), (), now.steady)
        self._announcer.forget(owner, now.steady)
        self._metrics.forget(owner)

    def turn(self, now: Clocks, followers: Collection[Follower], watcher: RecordWatcher, reader: CachedReader) -> None:
        server, problem = self._records.cluster.identity.server, watcher.problem
        if problem and problem != self._unseen:
            log.warning(f"cannot watch the records: {problem}", event="cluster-unseen", server=server)
        elif self._unseen and not problem:
            log.info(f"watching the cluster at {server}", event="cluster-seen", server=server)
        if problem != self._unseen:
            unseen = [failure(f"cannot watch the records: {problem}")] if problem else []
            self._announcer.see("cluster", unseen, now.steady)
        self._unseen = problem
        self._announcer.turn(now)
        if not self._is_polling and (why := watcher.unwatched or reader.unwatched):
            self._is_polling = True
            text = f"listing every few seconds, without the roles of `tidescale rbac --published --watch`: {why}"
            log.warning(text, event="cluster-polled", server=server)

        self._health.last_turn, self._health.problem = now.steady, self._problem(followers)
        change = min(filter(None, (one.next_change for one in followers)), default=None)
        self._metrics.next_change.set(change.timestamp() if change else 0)
        self._metrics.pending.set(sum(one.corrections.waiting for one in followers))
        self._metrics.unseen.set(self.is_unseen)

    def _problem(self, followers: Collection[Follower]) -> str | None:
        if self._unseen:
            return "the records cannot be watched"
        if self._broken:
            return f"these records cannot be followed: {listed(self._broken)}"
        failing = [one.record.spec.name for one in followers if one.failures >= FAILURES]
        return f"the last {FAILURES} passes or more failed for {listed(failing)}" if failing else None
