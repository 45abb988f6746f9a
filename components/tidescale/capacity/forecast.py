"""What scalers will ask of a cluster in the coming week, and the first step of it that does not fit."""

import functools
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tidescale.capacity import Demand, Snapshot, Template, Verdict, fit_plan
from tidescale.capacity.model.members import MOST
from tidescale.plan.original import count_due
from tidescale.plan.sizing import sized
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Step
from tidescale.plan.workload_schedule import as_reason
from tidescale.schedule import Replicas, Schedule
from tidescale.schedule.spans import Span, spans

WEEK = timedelta(days=7)
_NAMED = 5


@dataclass(frozen=True)
class Load:
    """One workload through the week."""

    name: str
    template: Template
    spans: tuple[Span, ...]
    """Of the schedule that it follows. Workloads with one schedule share the tuple."""
    counts: Mapping[Replicas, int]
    """For each thing that is due at some time."""
    kept: tuple[int, datetime] | None = None
    """A count that stays until an instant, whatever is due."""
    replaced: bool = False
    """Whether the template is new, so that none of the present pods stay."""

    def count(self, due: Replicas, at: datetime) -> int:
        return self.kept[0] if self.kept and at < self.kept[1] else self.counts[due]


@dataclass(frozen=True)
class Forecast:
    scaler: Scaler
    spans: tuple[Span, ...]
    loads: tuple[Load, ...] = ()

    @classmethod
    def of(cls, scaler: Scaler) -> "Forecast":
        return cls(scaler, tuple(spans(scaler.schedule, scaler.now, scaler.now + WEEK)))

    def with_steps(self, steps: Iterable[tuple[Step, Template]], replaced: Container[str] = ()) -> "Forecast":
        """`replaced` has the UIDs of the workloads whose templates are new."""
        now = self.scaler.now

        @functools.cache
        def week_of(schedule: Schedule) -> tuple[Span, ...]:
            return tuple(spans(schedule, now, now + WEEK))

        def week_for(step: Step) -> tuple[Span, ...]:
            return week_of(step.schedule.schedule) if step.schedule and step.schedule.choice else self.spans

        loads = (self._load(step, template, week_for(step), step.workload.uid in replaced) for step, template in steps)
        return replace(self, loads=tuple(loads))

    def with_newborn(self, template: Template, original: int) -> "Forecast":
        counts = {span.replicas: count_due(span.replicas, original) for span in self.spans}
        return replace(self, loads=(Load(f"{template.kind.lower()}/{template.name}", template, self.spans, counts),))

    def _load(self, step: Step, template: Template, week: tuple[Span, ...], replaced: bool) -> Load:
        dues, now = {span.replicas for span in week}, self.scaler.now
        after = Step(step.result, Action.SCALE, "", step.replicas)
        counts = {due: sized(after, due, self.scaler.owner).expected for due in dues}
        if step.action is Action.RELEASE:
            counts = dict.fromkeys(dues, step.expected)
        kept = (step.expected, step.overrides.held_until or now) if step.action is Action.SPARE else None
        return Load(str(step.workload), template, week, counts, kept, replaced)


def runs_pods(step: Step) -> bool:
    """Whether the step is about a count of pods that its scaler decides."""
    decided = step.action in (Action.SCALE, Action.SPARE, Action.RELEASE) and step.failure is None
    return decided and not step.workload.behaviour.is_switch and not step.workload.stands_in


@dataclass(frozen=True)
class Shortfall:
    scaler: Scaler
    rule: str | None
    workload: str
    verdict: Verdict

    def __str__(self) -> str:
        verdict = self.verdict
        return f"{self.workload} has no room for {verdict.missing} of {verdict.demand.replicas} pods ({verdict.reason})"


@dataclass(frozen=True)
class ForecastStep:
    """One distinct step of the week, at the first instant at which it is due."""

    at: datetime
    local: str
    pods: int
    shortfalls: tuple[Shortfall, ...]
    caveats: tuple[str, ...]

    def shortage(self) -> str:
        first = self.shortfalls[0]
        when = "now" if self.at <= first.scaler.now else f"at {first.scaler.local(self.at)}"
        more = [f"and {len(self.shortfalls) - _NAMED:,} more"] if len(self.shortfalls) > _NAMED else []
        named = "; ".join([*map(str, self.shortfalls[:_NAMED]), *more])
        rule = as_reason(first.rule)
        return " ".join([f"what is due {when} ({rule}) does not fit: {named}.", *self.caveats])


def forecast_steps(snapshot: Snapshot, forecasts: Sequence[Forecast]) -> Iterator[ForecastStep]:
    """In the order of time. The forecasts compete for the same room, and get it in their order."""
    # While a workload moves between two scalers, both may count it.
    loads = {load.name: (forecast, load) for forecast in forecasts for load in forecast.loads}.values()
    if not loads:
        return
    # Each scaler of a command has read the clock for itself.
    start = max(forecast.scaler.now for forecast in forecasts)
    weeks = {id(load.spans): load.spans for _, load in loads}
    instants = {span.start for week in weeks.values() for span in week}
    instants |= {load.kept[1] for _, load in loads if load.kept}
    seen: set[tuple[tuple[int, ...], ...]] = set()
    # Tomorrow's pods are not today's: after a night at 0, the same count has to find room again.
    lowest = tuple(0 if load.replaced else MOST for _, load in loads)
    for at in sorted({max(instant, start) for instant in instants if instant < start + WEEK}):
        due = {key: next((span for span in week if at < span.end), week[-1]) for key, week in weeks.items()}
        counts = tuple(load.count(due[id(load.spans)].replicas, at) for _, load in loads)
        lowest = tuple(map(min, lowest, counts))
        if (counts, lowest) in seen:
            continue
        seen.add((counts, lowest))
        verdicts = fit_plan(snapshot, map(Demand, (load.template for _, load in loads), counts, lowest))
        shortfalls = tuple(
            Shortfall(forecast.scaler, due[id(load.spans)].rule, load.name, verdict)
            for (forecast, load), verdict in zip(loads, verdicts, strict=True)
            if verdict.missing
        )
        relevant = [shortfall.verdict for shortfall in shortfalls] or verdicts
        yield ForecastStep(
            at,
            forecasts[0].scaler.local(at),
            sum(counts),
            shortfalls,
            tuple(dict.fromkeys(text for one in relevant for text in one.caveats)),
        )
