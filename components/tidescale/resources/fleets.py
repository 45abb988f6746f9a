"""A stack's schedules, each with the workloads that follow it where the cluster is in reach. It writes nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tidescale.kube.errors import ClusterError
from tidescale.plan.kind import CRON_JOB
from tidescale.plan.step import Action, Step
from tidescale.reconcile.fleet import Requests, member_of
from tidescale.reconcile.one_pass import Mode, reconcile
from tidescale.reconcile.run import Run
from tidescale.resources import state
from tidescale.resources.state import Props
from tidescale.schedule import Schedule
from tidescale.timeline.fleet import Member
from tidescale.timeline.layout import Subject
from tidescale.timeline.words import counted, listed

_SPARED = "Held or spared just now, but counted as following the schedule: {}."
_JOBS = "Left out as CronJobs, which have no replicas: {}."
_STUCK = "Left out because a pass cannot scale them, as tidescale status explains: {}."


@dataclass
class Census:
    """Counts the workloads of one scaler after another."""

    now: datetime
    with_requests: bool
    _run: Run = field(default_factory=Run)
    _requests: Requests = field(default_factory=Requests)
    _taken: set[str] = field(default_factory=set)
    _special: Counter[str] = field(default_factory=Counter)
    _problems: dict[str, list[str]] = field(default_factory=dict)

    def subjects(self, scalers: Sequence[Props]) -> list[Subject]:
        return list(map(self._subject, scalers))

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

    def _subject(self, props: Props) -> Subject:
        scaler = state.read_scaler(props, self.now, props)
        members: tuple[Member, ...] = ()
        try:
            cluster = self._run.cluster(state.read_connection(props).overridden(), state.read_identity(props))
            report = reconcile(self._run, cluster, scaler, Mode.OBSERVE, 0, state.read_history(props))
            steps = list(filter(self._counts, report.steps))
            requests = self._requests.of(cluster, (step.workload for step in steps)) if self.with_requests else {}
            found = (self._member(step, requests.get(step.workload.uid, {})) for step in steps)
            members, problems = tuple(filter(None, found)), report.failures
        except ClusterError as error:
            problems = (str(error),)
        for problem in problems:
            self._problems.setdefault(problem, []).append(scaler.name)
        declared = scaler.declared.replicas if scaler.declared else None
        return Subject(scaler.name, Schedule.model_validate(props["schedule"]), members, declared)

    def _counts(self, step: Step) -> bool:
        # Two scalers may both want a workload that neither has taken yet.
        if step.action not in (Action.SCALE, Action.SPARE) or step.workload.uid in self._taken:
            return False
        self._taken.add(step.workload.uid)
        if step.workload.kind == CRON_JOB:
            self._special[_JOBS] += 1
        elif step.failure or step.workload.problem:
            self._special[_STUCK] += 1
        else:
            return True
        return False

    def _member(self, step: Step, requests: Mapping[str, int]) -> Member | None:
        try:
            member = member_of(step, requests)
        except ValueError:
            self._special[_STUCK] += 1
            return None
        if step.action is Action.SPARE:
            self._special[_SPARED] += 1
        return member
