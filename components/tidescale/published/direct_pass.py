"""A pass from a record, with no Pulumi. It may race an update or a destroy, and must not outlive its record.

Pulumi changes or removes a record first, and lists the workloads afterwards. So if the record is the same after our
last write, Pulumi sees all that we wrote. If it is not, the pass is run again for what the record has become.
"""

import functools
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import Report
from tidescale.engine.stored import StoredScaler
from tidescale.errors import TidescaleError
from tidescale.kube.errors import ClusterError
from tidescale.kube.interfaces import Reader
from tidescale.plan.planner import UNMATCHED
from tidescale.plan.spec import correlation_id_in
from tidescale.plan.step import Action, Step
from tidescale.plan.target import matches, scopes
from tidescale.plan.workload import ListScope
from tidescale.published.fence import SUPERSEDED, FencedWriter
from tidescale.published.record import Record, RecordError
from tidescale.published.records import Records
from tidescale.savings.rates import Rates

_MOST_VERSIONS = 10


@dataclass(frozen=True)
class Outcome:
    record: Record
    """The last that was followed."""
    reports: tuple[Report, ...]
    """One for each version of the record that the pass has met."""
    errors: tuple[str, ...] = ()
    is_complete: bool = True
    """False if it was stopped, or its record has gone."""
    versions: dict[str, str] = field(default_factory=dict)
    """Of the objects that it wrote, by UID."""
    warnings: tuple[str, ...] = ()
    rates: Rates | None = None
    """What its workloads save now, if it has seen them."""

    @property
    def failures(self) -> list[str]:
        return [*(self.reports[-1].all_failures() if self.reports else ()), *self.errors]

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.reports[-1].steps if self.reports else ()

    def last_report(self, now: datetime) -> Report:
        """An empty one for a pass that could not begin."""
        return self.reports[-1] if self.reports else Report(self.record.spec.at(now), applied=False)

    def lines(self) -> Iterator[str]:
        for report in self.reports:
            if report is self.reports[-1] or report.writes:
                yield from report.lines()
        yield from (f"warning: tidescale {self.record.spec.name}: {text}" for text in self.warnings)


@dataclass(frozen=True)
class Setting:
    """What the passes that run side by side have in common."""

    engine: Engine
    reader: Reader
    now: Callable[[], datetime]
    is_stopping: Callable[[], bool] = lambda: False


class DirectScaler:
    """For one pass at a time. It remembers writes that its record could not be checked after, for the next pass."""

    def __init__(self, records: Records, record: Record) -> None:
        self.record, self._records = record, records
        self._unconfirmed: set[str] = set()
        self._places: frozenset[ListScope] = frozenset()

    @property
    def is_settled(self) -> bool:
        return not self._unconfirmed

    def observe(self, setting: Setting, since: float) -> Outcome:
        record = self.record
        try:
            report = setting.engine.run(self._stored(record), setting.now(), Mode.OBSERVE, since, setting.reader)
        except ClusterError as error:
            return Outcome(record, (), (str(error),))
        steps = (self._admit(record, step) for step in report.steps)
        return Outcome(record, (replace(report, steps=tuple(steps)),))

    def apply(self, setting: Setting, since: float, hold_back: Callable[[Step], Step] = lambda step: step) -> Outcome:
        """`hold_back` may put a step that writes nothing in the place of another."""
        record, is_gone = self.record, False
        reports: list[Report] = []
        versions: dict[str, str] = {}
        errors: tuple[str, ...] = ()
        try:
            for _ in range(_MOST_VERSIONS):
                now = setting.now()
                writer = self._writer(record, is_gone, setting, hold_back, now)
                try:
                    scaler = self._stored(record, leaving=is_gone)
                    setting.engine.connect(scaler.cluster)
                    report = setting.engine.run(scaler, now, Mode.APPLY, since, setting.reader, writer)
                finally:
                    self._unconfirmed |= writer.touched
                    self._places |= scopes(record.spec.targets)
                    versions |= writer.versions
                reports.append(_without_superseded(report))
                if self.is_settled and not writer.was_asked:
                    break
                found = self._records.find(record.name)
                if (found and found.version) == (None if is_gone else record.version):
                    if not (is_gone and report.all_failures()):
                        self._unconfirmed.clear()
                    if not writer.is_superseded:
                        break
                record, is_gone = found or record, found is None
                if is_gone and self.is_settled:
                    break
                setting, since = self._afresh(setting, is_gone), time.monotonic()
            else:
                errors = (
                    f"its record, or what is due, changed during each of {_MOST_VERSIONS} attempts. Run it again when "
                    "the record has stopped changing.",
                )
        except TidescaleError as error:
            errors = (str(error),)
        if self.is_settled:
            self._places = frozenset()
        return Outcome(record, tuple(reports), errors, not (is_gone or setting.is_stopping()), versions)

    def _afresh(self, setting: Setting, is_gone: bool) -> Setting:
        """The scaler's old self would pass for its replacement. One that has gone hands nothing over either."""
        peers = () if is_gone else (one for one in self._records.read().records if one.name != self.record.name)
        engine = setting.engine.knowing(map(self._records.stored, peers), setting.now())
        return replace(setting, engine=engine, reader=self._records.cluster)

    def _stored(self, record: Record, leaving: bool = False) -> StoredScaler:
        scaler = self._records.stored(record)
        correlation_id = correlation_id_in(os.environ) or scaler.spec.correlation_id
        spec = replace(scaler.spec, leaving=leaving, correlation_id=correlation_id)
        return replace(scaler, spec=spec, history=scaler.history.with_searched(self._places))

    def _writer(
        self,
        record: Record,
        is_gone: bool,
        setting: Setting,
        hold_back: Callable[[Step], Step],
        began: datetime,
    ) -> FencedWriter:
        teams_changes: set[datetime] = set()
        is_over = step_is_over([] if is_gone else [record], began, setting.now, teams_changes)

        def admit(step: Step) -> Step:
            if step.schedule and step.schedule.choice and step.schedule.due.until:
                teams_changes.add(step.schedule.due.until)
            return self._admit(record, hold_back(step))

        def is_same() -> bool:
            if is_over():
                return False
            try:
                found = self._records.find(record.name)
            except RecordError:
                return False
            self._records.check_cluster(record.read_at)
            return (found and found.version) == (None if is_gone else record.version)

        if is_gone:
            # Publishing may only have been turned off, so no more is released than Pulumi may have missed.
            ours = frozenset(self._unconfirmed)
            return FencedWriter(
                self._records.cluster, is_same, lambda step: step if step.workload.uid in ours else None, lambda: False
            )
        # What a stale pass has written is put right even on the way out.
        is_stopping = setting.is_stopping if self.is_settled else lambda: False
        return FencedWriter(self._records.cluster, is_same, admit, is_stopping)

    def _admit(self, record: Record, step: Step) -> Step:
        workload, former = step.workload, record.former
        if step.action is Action.HAND_OVER and step.result.owner != record.spec.owner:
            # Only that scaler's own pass checks its record.
            return Step(workload, Action.SKIP, f"the scaler {step.result.owner} takes it over", workload.replicas)
        if (
            step.reason == UNMATCHED
            and former is not None
            and datetime.now(UTC) < former.until
            and workload.uid not in self._unconfirmed
            and any(matches(target, workload, None) is not False for target in former.targets)
        ):
            reason = "its targets have just changed, so Pulumi may still hand it over"
            return Step(workload, Action.SKIP, reason, workload.replicas)
        return step


def step_is_over(
    records: Iterable[Record], began: datetime, now: Callable[[], datetime], more: Collection[datetime] = ()
) -> Callable[[], bool]:
    """Tells whether something else has become due since then, so that no wait is worth finishing.

    `more` has the changes of other schedules than the records' own, and may grow meanwhile.
    """
    until = functools.cache(lambda: min(filter(None, (one.spec.at(began).due.until for one in records)), default=None))
    return lambda: (end := min(filter(None, (until(), *more)), default=None)) is not None and now() >= end


def _without_superseded(report: Report) -> Report:
    if not any(step.failure == SUPERSEDED for step in report.steps) and not report.failures:
        return report
    return replace(
        report,
        steps=tuple(step for step in report.steps if step.failure != SUPERSEDED),
        failures=tuple(text for text in report.failures if not text.endswith(SUPERSEDED)),
    )
