"""When one published scaler's next pass runs, and why."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from tidescale.plan.selector import EVERYTHING
from tidescale.plan.target import literal_namespace
from tidescale.published.direct_pass import DirectScaler, Outcome
from tidescale.published.record import Record
from tidescale.watcher.findings import next_instant
from tidescale.watcher.published.corrections import FIRST_RETRY, LONGEST_RETRY, Corrections
from tidescale.watcher.scheduler import Clocks, Reason
from tidescale.watcher.standing import Inspector
from tidescale.watcher.work_queue import back_off

_BURST = 0.2
"""How long a change in the cluster waits for the rest of its deploy."""
_LONGEST_REST = 0.2
"""A change that comes just after a pass has begun waits for that pass, for this rest, and for a pass of its own."""


@dataclass(eq=False)
class Follower:
    """For the loop's thread. A pass only reads it."""

    scaler: DirectScaler
    owed: Reason | None
    inspector: Inspector
    corrections: Corrections = field(default_factory=Corrections)
    is_running: bool = False
    is_withdrawn: bool = False
    """Its record has gone, and it stays only until its last writes are accounted for."""
    next_change: datetime | None = None
    failures: int = 0
    """Of its passes, in a row."""
    troubles: tuple[str, ...] = ()
    """The warnings and failures of its last pass."""
    _next_record: Record | None = None
    _until: datetime | None = None
    _changes: dict[str, float] = field(default_factory=dict)
    """When each version of an object was heard of, since its last pass began."""
    _retry_at: float = math.inf
    _recheck_at: float = math.inf
    _ended: float = -math.inf
    _planning: float = 0
    """How many seconds its last pass took that wrote nothing."""

    @property
    def record(self) -> Record:
        return self._next_record or self.scaler.record

    def follow(self, record: Record) -> bool:
        """Returns whether it is news."""
        is_news = self.is_withdrawn or record.version != self.record.version
        if is_news:
            self._next_record, self.is_withdrawn = record, False
            self.owe(Reason.RECORD)
        return is_news

    def owe(self, reason: Reason) -> None:
        self.owed = self.owed if self.owed not in (None, Reason.CATCH_UP) else reason

    def see(self, changes: Mapping[str, Mapping[str, float]]) -> None:
        """By namespace."""
        own = {literal_namespace(target) for target in self.record.spec.targets}
        for namespace in changes if None in own else changes.keys() & {EVERYTHING, *own}:
            self._changes.update(changes[namespace])

    def hasten(self) -> None:
        """The likely cause of its failures has gone."""
        if self.failures:
            self.owe(Reason.RETRY)
            self.corrections.forgive()

    def seconds_left(self, now: Clocks) -> float:
        """Until time alone may change what it has to write."""
        return math.inf if self._until is None else (self._until - now.wall).total_seconds()

    def due(self, now: Clocks) -> Reason | None:
        """No back-off ever delays a schedule's change."""
        if (left := self.seconds_left(now)) <= 0:
            return self.owed if self.owed in (Reason.START, Reason.RECORD) else Reason.SCHEDULE
        if self.owed is not None:
            return self.owed
        if left < min(2 * self._planning + _BURST, 2) and now.wall == now.real:
            return None  # this pass would still be running when the change is due
        if now.steady >= self._retry_at:
            return Reason.RETRY
        # However busy a large cluster is, planning takes only a part of the time.
        rested = self._ended + min(self._planning, _LONGEST_REST)
        changed = min(self._changes.values(), default=math.inf)
        return Reason.CLUSTER if now.steady >= max(min(changed + _BURST, self._recheck_at), rested) else None

    def look_again(self, seconds: float | None, now: Clocks) -> None:
        self._recheck_at = math.inf if seconds is None else now.steady + seconds

    def begin(self, now: Clocks) -> None:
        """One pass serves every reason that there is."""
        if self._next_record or (self.next_change and now.wall >= self.next_change) or self.owed is Reason.CLOCK:
            self.corrections.forgive()
        self.scaler.record, self._next_record = self.record, None
        self.is_running, self.owed, self._changes, self._retry_at = True, None, {}, math.inf

    def end(self, outcome: Outcome, reason: Reason, began: Clocks, now: Clocks) -> None:
        self.is_running, self._ended = False, now.steady
        for version in outcome.versions.values():  # its own writes are no reason for another pass
            self._changes.pop(version, None)
        self.next_change, former = outcome.last_report(began.wall).next_change, outcome.record.former
        instants = [self.next_change, next_instant(outcome.reports[-1:])]
        if former and former.until > began.real:
            instants.append(former.until + (began.wall - began.real))
        self._until = min(filter(None, instants), default=None)
        corrected = reason in (Reason.CLUSTER, Reason.RETRY, Reason.CATCH_UP)
        self._retry_at = self.corrections.note(outcome.steps, corrected, now.steady)
        self.failures = self.failures + 1 if outcome.failures else 0
        if outcome.errors or not self.scaler.is_settled or any(report.failures for report in outcome.reports[-1:]):
            pause = back_off(max(self.failures, 1), FIRST_RETRY, LONGEST_RETRY)
            self._retry_at = min(self._retry_at, now.steady + pause)
        if not outcome.versions and not outcome.failures:
            self._planning = now.steady - began.steady
