"""Why a workload has its count: from its own labels, and from its scaler's spec where that is at hand."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from tidescale.engine.override_search import Search
from tidescale.engine.scopes import with_known_kinds
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import MissingRightError
from tidescale.kube.managed_fields import last_writes
from tidescale.plan.deadline import Deadline, read_deadline
from tidescale.plan.deployers import deployer_name
from tidescale.plan.labels import APPLIED, FIELD_MANAGER, ORIGINAL, RULE, UNTIL, read_count
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.selection import Selection
from tidescale.plan.spec import ScalerSpec
from tidescale.plan.user_overrides import OverrideSource, UserOverrides, read_overrides
from tidescale.plan.workload import Namespace, Workload
from tidescale.plan.workload_schedule import WorkloadSchedule, find_choice


@dataclass(frozen=True)
class Explanation:
    workload: Workload
    overrides: UserOverrides
    deadline: Deadline
    set_by: str | None
    set_at: datetime | None
    """When that last wrote to it. The API server keeps no time for a single field, nor for `kubectl scale`."""
    our_last_write: datetime | None
    can_be_woken: bool
    choice: tuple[str, OverrideSource] | None
    """Its `tidescale/schedule` as it is written, and where."""
    spec: ScalerSpec | None = None
    schedule: WorkloadSchedule | None = None
    spared: str | None = None
    """Why it keeps its original, whatever that schedule says."""

    @property
    def owner(self) -> str | None:
        return None if self.workload.may_be_copy else self.workload.owner

    @property
    def original(self) -> int | None:
        """None if its label is not a count."""
        workload = self.workload
        own = workload.replicas if workload.inherited is None else workload.inherited
        return read_count(workload.saved.get(ORIGINAL, str(own)))

    @property
    def rule(self) -> str | None:
        return self.schedule.due.rule if self.schedule else self.workload.saved.get(RULE)

    @property
    def knows_rule(self) -> bool:
        """So that having none means the default. An override writes its hold's end for the step's, and no rule."""
        if self.schedule or self.rule:
            return True
        return self.owner is not None and UNTIL in self.workload.saved and self.overrides.last_hold is None

    @property
    def next_change(self) -> datetime | None:
        """A hold puts it off, and its end is then the next time that a pass may change the count."""
        due = self.schedule.due.until if self.schedule else self.deadline.at
        return self.overrides.held_until or (None if self.overrides.excluded else due)


def explain(
    cluster: Cluster, selection: Selection, now: datetime, zone: tzinfo, spec_of: Callable[[str], ScalerSpec | None]
) -> tuple[list[Explanation], Search]:
    """`spec_of` is given an owner id. The search has the warnings and failures."""

    def of(workload: Workload, namespace: Namespace | None) -> Explanation:
        spec = spec_of(workload.owner) if workload.owner and not workload.may_be_copy else None
        overrides = read_overrides(workload, namespace, now, spec.zone if spec else zone)
        wake = plan_override(Override(Verb.WAKE, now, now + timedelta(hours=1), zone), workload, namespace, named=True)
        can_be_woken = wake is not None and wake.rescales and not wake.failure
        deadline, choice = read_deadline(workload, overrides), find_choice(workload, namespace)
        known = workload, overrides, deadline, *_writer(cluster, workload), can_be_woken, choice
        scaler = with_known_kinds(cluster, spec.at(now))[0] if spec else None
        if scaler is None or scaler.target_for(workload, namespace) is None:
            return Explanation(*known, spec)
        spared = None if workload.behaviour.is_budget else scaler.why_spared(workload, namespace)
        return Explanation(*known, spec, scaler.schedule_for(workload, namespace), spared)

    search = Search(cluster, selection)
    try:
        seen = search.observe()
    except MissingRightError as error:
        search.failures.append(str(error))
        return [], search
    return [of(one, seen.namespaces.get(one.namespace)) for one in seen.workloads], search


def _writer(cluster: Cluster, workload: Workload) -> tuple[str | None, datetime | None, datetime | None]:
    """Who set the count, when that last wrote to the workload, and when tidescale did.

    A count without a manager need not be ours: a write to `/scale` leaves none if it sets 0, or finds none there.
    """
    raw = cluster.client.find(cluster.kind(workload.kind).path(workload.namespace, workload.name))
    times, managers = last_writes(raw["metadata"] if raw else {}), workload.ownership.count_managers
    # tidescale gives the field up after a write, and a deployer that ignores the field writes our count back.
    ours = times.get(FIELD_MANAGER)
    if FIELD_MANAGER in times and workload.saved.get(APPLIED) == str(workload.replicas):
        return FIELD_MANAGER, ours, ours
    return (deployer_name(managers[-1]), times.get(managers[-1]), ours) if managers else (None, None, ours)
