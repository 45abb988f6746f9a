"""What a pass did or would do, as data and in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from tidescale.balancer.status import Status
from tidescale.engine.stored import History
from tidescale.engine.wording import bounds_change, cause, count_change, erasure, grouped, mending
from tidescale.inputs import counted
from tidescale.plan.alarms import about_outage, down_for
from tidescale.plan.labels import OWNER
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import Workload
from tidescale.plan.workload_schedule import WorkloadSchedule


@dataclass(frozen=True)
class CapacityProblem:
    text: str
    fails: bool
    is_shortage: bool
    """Otherwise the check could not be made."""


@dataclass(frozen=True)
class Report:
    scaler: Scaler
    applied: bool
    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()
    """Those that concern no single workload; likewise `failures`."""
    failures: tuple[str, ...] = ()
    history: History = field(default_factory=History)

    resized: tuple[str, ...] = ()
    """The changes to headless service definitions."""

    status: Status | None = None
    """Of a load balancer."""

    capacity: CapacityProblem | None = None
    refusals: tuple[str, ...] = ()
    """Those of `failures` that are about a kind which never sleeps."""

    is_partial: bool = False
    """Whether workloads may be missing from it, because a list failed."""

    published: tuple[str, ...] = ()
    """The changes to its record."""
    wall_clock: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)
    """When it was made, whatever TIDESCALE_NOW says."""

    @property
    def writes(self) -> bool:
        return bool(self.resized or self.published) or any(step.writes for step in self.steps)

    @property
    def chosen(self) -> list[WorkloadSchedule]:
        """The presets and hours that its workloads follow."""
        found = dict.fromkeys(step.schedule for step in self.steps) if self.scaler.lets_teams_choose else {}
        return [one for one in found if one and one.choice]

    @property
    def next_change(self) -> datetime | None:
        """Of the scaler's schedule, or of any that a workload follows."""
        return min(filter(None, (self.scaler.due.until, *(one.due.until for one in self.chosen))), default=None)

    def bad_choices(self) -> list[tuple[Workload, str]]:
        """What teams should be told about their `tidescale/schedule`."""
        steps = self.steps if self.scaler.lets_teams_choose else ()
        return [(step.workload, problem) for step in steps if (problem := _bad_choice(step))]

    def as_applied(self) -> "Report":
        """For an observation that found nothing to write, which is then all that there is to the pass."""
        return replace(self, applied=True)

    def all_failures(self) -> list[str]:
        return [*self.failures, *grouped(self.steps, lambda step: step.failure), *self._of_capacity(fails=True)]

    def all_refusals(self) -> list[str]:
        """What no pass can do for this schedule and these targets, now or later."""
        return [*self.refusals, *grouped(self.steps, lambda step: step.refusal)]

    def all_warnings(self, outages: bool = True) -> list[str]:
        of_steps = [*grouped(self.steps, lambda step: step.warning), *grouped(self.steps, _stall)]
        of_steps += grouped(self.steps, self._outage) if outages else ()
        of_steps += grouped(self.steps, _later_refusal)
        if self.scaler.lets_teams_choose:
            of_steps += grouped(self.steps, _bad_choice)
        if not self.applied and self.scaler.declared is None:
            of_steps += grouped(self.steps, _exposure)
        return [*self.warnings, *of_steps, *self._of_capacity(fails=False)]

    def outages(self) -> list[tuple[Step, timedelta]]:
        """The workloads that have lacked their pods for longer than `ready_timeout`, and for how long."""
        return [(step, lasted) for step in self.steps if (lasted := self._down_for(step))]

    def _down_for(self, step: Step) -> timedelta | None:
        lasted = None if step.failure else down_for(step, self.wall_clock)
        return lasted if lasted and lasted > self.scaler.ready_timeout else None

    def _outage(self, step: Step) -> str | None:
        return about_outage(step.workload, lasted) if (lasted := self._down_for(step)) else None

    def _of_capacity(self, fails: bool) -> list[str]:
        return [self.capacity.text] if self.capacity and self.capacity.fails == fails else []

    def lines(self) -> Iterator[str]:
        """Failures are among them only if the pass merely observed; otherwise the caller fails with them."""
        yield f"tidescale {self.scaler.name}: {self.summary}"
        yield from (f"  {change}" for change in self.published)
        for step in self.steps:
            if line := self.change(step):
                yield f"  {line}"
        for change in self.resized:
            yield f"  {'resized' if self.applied else 'would resize'} {change}"
        for note in grouped(self.steps, _why_left):
            yield f"  left alone {note}"
        if self.status is not None:
            yield f"  the load balancer is {self.status}{self._tag}"
        warnings = self.all_warnings()
        for warning in warnings if self.applied else [*warnings, *self.all_failures()]:
            yield f"warning: tidescale {self.scaler.name}: {warning}{self._tag}"

    @property
    def summary(self) -> str:
        return f"{self._due()}; {self._outcome()}{self._tag}"

    @property
    def _tag(self) -> str:
        return f" [{self.scaler.correlation_id}]" if self.applied and self.scaler.correlation_id else ""

    def _due(self) -> str:
        scaler = self.scaler
        if scaler.leaving:
            return "releasing its workloads"
        until = f" until {scaler.local(scaler.due.until)}" if scaler.due.until else ""
        return f"{scaler.due.replicas} is due ({scaler.reason}){until}{self.exceptions()}"

    def exceptions(self) -> str:
        """To follow what the scaler's own schedule makes due."""
        steps = self.steps if self.scaler.lets_teams_choose else ()
        count = sum(step.action is not Action.SKIP and bool(step.schedule and step.schedule.choice) for step in steps)
        return f", except for {counted(count, 'workload')} on a team's schedule" if count else ""

    def _outcome(self) -> str:
        changes = sum(step.change != 0 for step in self.steps)
        if not changes:
            return "no count changed" if self.applied else "no count would change"
        return f"{changes} {'count' if changes == 1 else 'counts'} {'changed' if self.applied else 'would change'}"

    def change(self, step: Step) -> str | None:
        if not step.writes:
            return None
        if step.only_mends:
            return f"{'mended' if self.applied else 'would mend'} {step.workload}: {mending(step)}{self._tag}"
        if step.only_tidies:
            return f"{'removed' if self.applied else 'would remove'} an expired hold from {step.workload}{self._tag}"
        if step.action is Action.RELEASE:
            verb = "released" if self.applied else "would release"
        elif step.action is Action.HAND_OVER:
            verb = "handed over" if self.applied else "would hand over"
        elif step.rescales:
            verb = "scaled" if self.applied else "would scale"
        elif step.workload.labels.get(OWNER) != self.scaler.owner:
            verb = "took on" if self.applied else "would take on"
        else:
            verb = "relabelled" if self.applied else "would relabel"
        due = (step.schedule or self.scaler.own_schedule).due.replicas
        pinned = step.action is Action.SCALE and isinstance(due, int) and bounds_change(step)
        note = "; a count pins the autoscaler, so use bounds to let it work" if pinned and step.expected else ""
        what = ", ".join(filter(None, (count_change(step), bounds_change(step))))
        return f"{verb} {step.workload}: {what} ({cause(step, self.scaler.now)}{note}){self._tag}"


def _stall(step: Step) -> str | None:
    blocker = step.blocker if step.action is not Action.SKIP and not step.failure else None
    return blocker and f"on its way to {step.expected}, its controller waits for {blocker}."


def _bad_choice(step: Step) -> str | None:
    return step.schedule.problem if step.schedule and step.action in (Action.SCALE, Action.SPARE) else None


def _later_refusal(step: Step) -> str | None:
    return f"a later pass will fail, as {step.refusal}" if step.refusal and not step.failure else None


def _exposure(step: Step) -> str | None:
    """A declared workload's marks are made safe before Pulumi updates it. No other's can be."""
    ownership = step.workload.ownership
    if not (step.mends and ownership.exposed):
        return None
    return (
        f"{erasure(ownership)} A pass prevents that, but the update may come before the pass, even within one `pulumi "
        "up`. Run `pulumi refresh` before the update."
    )


def _why_left(step: Step) -> str | None:
    quiet = step.action in (Action.SKIP, Action.SPARE) and not (step.writes or step.warning or step.failure)
    return step.reason if quiet else None
