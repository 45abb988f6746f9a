"""A stack's schedules, each with the workloads that follow it where the cluster is in reach. It writes nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tidescale.capacity.checker import CapacityChecker
from tidescale.engine.engine import Engine, Mode
from tidescale.engine.stored import StoredScaler
from tidescale.inputs import counted, listed
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError
from tidescale.kube.single_flight import SingleFlight
from tidescale.plan.autoscaling import adjust, effective
from tidescale.plan.labels import StateLabels
from tidescale.plan.step import Action, Step
from tidescale.schedule import Schedule
from tidescale.timeline.fleet import FleetWorkload
from tidescale.timeline.layout import Series

_SPARED = "Held or spared just now, but counted as following the schedule: {}."
_ELSEWHERE = "Left out because they follow a team's schedule, which is not the one that is compared: {}."
_STUCK = "Left out because a pass cannot scale them, as tidescale status explains: {}."


def member_of(step: Step, requests: Mapping[str, int]) -> FleetWorkload:
    """Raises `ValueError` if a saved original cannot be read."""
    after = step.result
    saved = StateLabels.read(after.labels).original
    bounds = effective(adjust(after.autoscaler, "original", None).after) if after.autoscaler else None
    return FleetWorkload(
        after.replicas if saved is None else saved, bounds, requests.get("cpu", 0), requests.get("memory", 0)
    )


@dataclass
class WorkloadInventory:
    """Counts the workloads of one scaler after another."""

    now: datetime
    with_requests: bool
    only_own: bool = False
    """Whether to leave out the workloads that follow a preset or hours."""
    _engine: Engine = field(default_factory=Engine)
    _checkers: SingleFlight[Cluster, CapacityChecker] = field(default_factory=lambda: SingleFlight(CapacityChecker))
    _taken: set[str] = field(default_factory=set)
    _special: Counter[str] = field(default_factory=Counter)
    _problems: dict[str, list[str]] = field(default_factory=dict)

    def series(self, scalers: Sequence[StoredScaler]) -> list[Series]:
        """One for each schedule that a scaler's workloads follow."""
        return [series for scaler in scalers for series in self._series(scaler)]

    @property
    def warnings(self) -> list[str]:
        """Why workloads are missing. These may name servers and files, unlike `remarks`."""
        return [f"{listed(names)}: {problem}" for problem, names in self._problems.items()]

    @property
    def remarks(self) -> tuple[str, ...]:
        said = [remark.format(counted(count, "workload")) for remark, count in self._special.items()]
        if unread := list(dict.fromkeys(name for names in self._problems.values() for name in names)):
            said.append(f"Some or all workloads could not be read from the cluster for {listed(unread)}.")
        return tuple(said)

    def _series(self, scaler: StoredScaler) -> list[Series]:
        spec = scaler.spec
        schedules: dict[str | None, Schedule] = {None: spec.schedule}
        schedules.update(() if self.only_own else spec.presets.items())
        members: dict[str | None, list[FleetWorkload]] = {}
        try:
            report = self._engine.run(scaler, self.now, Mode.OBSERVE)
            steps = list(filter(self._counts, report.steps))
            checker = self._checkers.get(self._engine.connect(scaler.cluster))
            templates = checker.templates(step.workload for step in steps) if self.with_requests else {}
            requests = {uid: template.requests for uid, template in templates.items()}
            for step in steps:
                if member := self._member(step, requests.get(step.workload.uid, {})):
                    followed = step.schedule or report.scaler.own_schedule
                    schedules[followed.choice] = followed.schedule
                    members.setdefault(followed.choice, []).append(member)
            problems = report.failures
        except ClusterError as error:
            problems = (str(error),)
        for problem in problems:
            self._problems.setdefault(problem, []).append(spec.name)
        declared = spec.declared.replicas if spec.declared else None
        # With no workload in sight, any of its schedules may be in use.
        return [
            Series(
                f"{spec.name} ({choice})" if choice else spec.name, schedule, tuple(members.get(choice, ())), declared
            )
            for choice, schedule in schedules.items()
            if choice in members or not members
        ]

    def _counts(self, step: Step) -> bool:
        # Two scalers may both want a workload that neither has taken yet.
        if step.action not in (Action.SCALE, Action.SPARE) or step.workload.uid in self._taken:
            return False
        self._taken.add(step.workload.uid)
        if (kind := step.workload.behaviour).is_switch:
            why = f"as {kind.name}s, which have no replicas" if kind.built_in else f"as a {kind.name} is only on or off"
            self._special[f"Left out {why}: {{}}."] += 1
        elif step.failure or step.workload.problem:
            self._special[_STUCK] += 1
        elif self.only_own and step.schedule and step.schedule.choice:
            self._special[_ELSEWHERE] += 1
        else:
            return True
        return False

    def _member(self, step: Step, requests: Mapping[str, int]) -> FleetWorkload | None:
        try:
            member = member_of(step, requests)
        except ValueError:
            self._special[_STUCK] += 1
            return None
        if step.action is Action.SPARE:
            self._special[_SPARED] += 1
        return member
