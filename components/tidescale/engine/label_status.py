"""How the workloads of a namespace or a cluster stand, by their own labels and without any stack."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from tidescale.engine.alarms import Alarms
from tidescale.engine.override_search import Search
from tidescale.engine.wording import grouped
from tidescale.kube.cluster import Cluster
from tidescale.plan.alarms import is_asleep
from tidescale.plan.deadline import Deadline, read_deadline
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.selection import Selection
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.sizing import sized
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import read_overrides


@dataclass(frozen=True)
class Standing:
    step: Step
    """It changes nothing. Its failure is the workload's alarm."""
    deadline: Deadline
    overdue: bool


@dataclass(frozen=True)
class LabelStatus:
    namespace: str
    """`*` for all."""
    workloads: tuple[Standing, ...]
    warnings: tuple[str, ...]
    errors: tuple[str, ...]

    @property
    def overdue(self) -> int:
        return sum(one.overdue for one in self.workloads)


def read_label_status(
    cluster: Cluster, selection: Selection, now: datetime, zone: tzinfo, grace: timedelta
) -> LabelStatus:
    search = Search(cluster, selection, thorough=True, labelled=True)
    seen, alarms = search.observe(), Alarms(cluster)
    wake = Override(Verb.WAKE, now, zone=zone, overdue_by=timedelta(0))
    found, wakes = [], []
    for workload in seen.workloads:
        namespace = seen.namespaces.get(workload.namespace)
        overrides = read_overrides(workload, namespace, now, zone)
        deadline = read_deadline(workload, overrides)
        is_ours = not (workload.is_copy or workload.may_be_copy or workload.deleting)
        action = Action.SPARE if is_ours and not overrides.excluded else Action.SKIP
        step = Step(workload, action, "", workload.replicas, warning=deadline.doubt, overrides=overrides)
        if is_ours:
            alarms.add(workload, deadline.unreadable or sized(step, "original", workload.owner).failure)
            if overrides.unreadable and deadline.has_passed(now) and is_asleep(workload):
                alarms.add(workload, f"it is left asleep, because {overrides.unreadable}.")
            elif overrides.unreadable:
                step = replace(step, warning=f"passes leave it as it is, because {overrides.unreadable}.")
            wakes.append(plan_override(wake, workload, namespace, named=False))
        found.append(Standing(step, deadline, deadline.has_passed(now, grace)))
    alarms.check_pods([one.step for one in found], grace)
    alarms.try_writes(wakes)

    found = [replace(one, step=replace(one.step, failure=alarms.of(one.step.workload))) for one in found]
    steps = [one.step for one in found]
    orphans = [
        f"the {one} in {one.namespace} still has bounds that tidescale set, and its workload has gone. `tidescale "
        f"release --all -n {one.namespace}` restores the bounds, and also releases every workload in that namespace."
        for one in seen.orphans
    ]
    warnings = (*search.warnings, *alarms.warnings(), *orphans, *grouped(steps, lambda step: step.warning))
    gaps = [f"{gap} Grant the right to list them, or name the kinds to check with --kind." for gap in search.gaps]
    errors = [*search.failures, *gaps, *grouped(steps, lambda step: step.failure)]
    if not (found or errors) and search.namespace != EVERYTHING and cluster.namespace(search.namespace, 0) is None:
        errors.append(f"the namespace {search.namespace} does not exist, or cannot be read. Check -n and the context.")
    return LabelStatus(search.namespace, tuple(found), warnings, tuple(errors))
