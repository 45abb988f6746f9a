"""What a scaler is told to do, and what that makes due for each workload at one instant."""

import functools
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from tidescale.plan.autoscaling import is_zero
from tidescale.plan.hours import outside_hours
from tidescale.plan.labels import OWNER
from tidescale.plan.target import Target, matches, names_one
from tidescale.plan.user_overrides import OverrideSource
from tidescale.plan.workload import Namespace, Workload
from tidescale.plan.workload_schedule import WorkloadSchedule, as_reason, find_choice, follow_choice
from tidescale.schedule import Decision, Replicas, Schedule
from tidescale.schedule.instants import format_local
from tidescale.schedule.zones import load_zone


def correlation_id_in(environ: Mapping[str, str]) -> str:
    """A scheduled job's own, which comes before the program's."""
    return environ.get("TIDESCALE_CORRELATION_ID", "").strip()[:128]


@dataclass(frozen=True)
class Declared:
    """What a component says about the one workload that it creates."""

    replicas: int | None
    settled_on: str | None = None
    """The UID of the workload whose original that count has already become."""
    retained: bool = False
    """The workload outlives the component."""

    @property
    def replicas_at_birth(self) -> int:
        """Kubernetes' default is 1."""
        return 1 if self.replicas is None else self.replicas

    def original_for(self, workload: Workload) -> int | None:
        """The declared count, if it was edited or the workload is new. After that, people may change the original."""
        # One that is restored from a backup has a new UID, and our labels as they were.
        taken = OWNER in workload.labels and not workload.is_copy
        if workload.uid == self.settled_on or (taken and self.settled_on is not None):
            return None
        # Without a declared count, one that has moved in keeps its own.
        born_asleep = workload.replicas == 0 and not workload.has_saved_original
        return self.replicas_at_birth if (workload.as_created and not taken) or born_asleep else self.replicas


@dataclass(frozen=True)
class ScalerSpec:
    name: str
    owner: str
    targets: tuple[Target, ...]
    schedule: Schedule
    grace: timedelta = timedelta(0)
    ready_timeout: timedelta = timedelta(minutes=5)
    headless_services: str | None = None
    declared: Declared | None = None
    balancer_service: str | None = None
    """The Service of the load balancer that it scales."""
    capacity: Literal["warn", "fail"] | None = None
    events: bool = False
    correlation_id: str = ""
    """Without one, each pass makes its own."""
    published_in: str | None = None
    """The namespace where Pulumi keeps its record."""
    leaving: bool = False
    """It is being deleted, so it takes nothing and lets go of what it has."""
    presets: Mapping[str, Schedule] = field(default_factory=dict, hash=False)
    custom_hours: bool = False

    @property
    def lets_teams_choose(self) -> bool:
        return self.custom_hours or bool(self.presets)

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        """All that are known without the cluster: its own, and its presets."""
        return self.schedule, *self.presets.values()

    @property
    def zone(self) -> ZoneInfo:
        return load_zone(self.schedule.timezone)

    @property
    def possible_replicas(self) -> frozenset[Replicas]:
        """For any workload, whichever schedule its team chooses."""
        return self._of_custom_hours.union(*(schedule.possible_replicas for schedule in self.schedules))

    @property
    def _of_custom_hours(self) -> frozenset[Replicas]:
        return frozenset(("original", outside_hours(self.schedule.default)) if self.custom_hours else ())

    def at(self, now: datetime) -> "Scaler":
        settings: dict[str, Any] = {one.name: getattr(self, one.name) for one in fields(ScalerSpec)}
        settings["correlation_id"] = self.correlation_id or secrets.token_hex(4)
        return Scaler(**settings, now=now, due=self.schedule.at(now))


@dataclass(frozen=True, kw_only=True)
class Scaler(ScalerSpec):
    """A spec at one instant."""

    now: datetime
    due: Decision
    """What its own schedule says. For one workload, ask `schedule_for` or `due_for`."""

    @functools.cached_property
    def own_schedule(self) -> WorkloadSchedule:
        return WorkloadSchedule(self.schedule, self.due)

    @functools.cached_property
    def possibly_due(self) -> frozenset[Replicas]:
        """All that can be due for some workload at this instant."""
        return self._of_custom_hours | {
            self.due.replicas,
            *(one.at(self.now).replicas for one in self.presets.values()),
        }

    def schedule_for(self, workload: Workload, namespace: Namespace | None) -> WorkloadSchedule:
        """Each distinct choice is read and evaluated once."""
        found = self.own_schedule
        if self.lets_teams_choose and (choice := find_choice(workload, namespace)):
            if choice not in self._chosen:
                self._chosen[choice] = follow_choice(*choice, found, self.presets, self.custom_hours, self.now)
            found = self._chosen[choice]
        if workload.lifted_until not in (None, found.due.until):
            return replace(found, due=replace(found.due, until=workload.lifted_until))
        return found

    @functools.cached_property
    def _chosen(self) -> dict[tuple[str, OverrideSource], WorkloadSchedule]:
        return {}

    def due_for(self, workload: Workload, namespace: Namespace | None) -> Decision:
        """What its schedule says, unless it is spared that, or is a budget."""
        due = self.schedule_for(workload, namespace).due
        if self.why_spared(workload, namespace):
            return replace(due, replicas="original")
        return replace(due, replicas=0) if workload.lifted else due

    def why_spared(self, workload: Workload, namespace: Namespace | None) -> str | None:
        """Why its original is due, although the schedule says otherwise."""
        if not (workload.duty or workload.content or workload.inert):
            return None
        due = self.schedule_for(workload, namespace).due.replicas
        if due == "original" and not workload.lifted:
            return None
        if workload.duty and is_zero(due) and not self.names(workload, namespace):
            return f"{workload.duty}, so only a target with its literal name takes it to zero"
        if workload.content and workload.content.kind.is_budget and not workload.lifted:
            return "a budget is lifted only while its workloads are shrunk"
        return workload.inert

    @property
    def reason(self) -> str:
        return as_reason(self.due.rule)

    def local(self, instant: datetime) -> str:
        return format_local(instant, self.zone)

    def target_for(self, workload: Workload, namespace: Namespace | None) -> Target | None:
        """The first target that takes the workload. One that another controller owns must be named to be taken."""
        for target in self.targets:
            if (workload.controller is None or names_one(target)) and matches(target, workload, namespace):
                return target
        return None

    def names(self, workload: Workload, namespace: Namespace | None) -> bool:
        return any(names_one(target) and matches(target, workload, namespace) for target in self.targets)

    def may_match(self, workload: Workload, namespace: Namespace | None) -> bool:
        return any(matches(target, workload, namespace) is not False for target in self.targets)
