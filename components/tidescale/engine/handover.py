"""Moves a workload between two scalers of one command, once both have been accepted.

Whichever is accepted second makes the move. Until then the workload stays as it is, so a refusal changes nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tidescale.engine.details import Details
from tidescale.engine.registry import Registry
from tidescale.engine.report import Report
from tidescale.engine.scopes import with_known_kinds
from tidescale.kube.interfaces import Reader
from tidescale.plan.autoscaling import is_zero
from tidescale.plan.labels import DECLARED_BY, OWNER
from tidescale.plan.planner import make_plan, plan_step
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Action, Plan, Step
from tidescale.plan.workload import Namespace, Observation, Workload


@dataclass(frozen=True)
class Peers:
    accepted: Sequence[Scaler] = ()
    proposed: Sequence[Scaler] = ()

    @classmethod
    def on(cls, registry: Registry, reader: Reader) -> "Peers":
        groups = registry.scalers_on(reader.identity)
        return cls(*([with_known_kinds(reader, peer)[0] for peer in group] for group in groups))

    def plan(self, scaler: Scaler, seen: Observation, takes: bool) -> Plan:
        """With `takes`, the plan also has the moves towards `scaler`."""
        plan = make_plan(scaler, seen, self._heirs(scaler))
        steps = (self._settle(scaler, step, seen.namespaces.get(step.workload.namespace), takes) for step in plan.steps)
        return replace(plan, steps=tuple(steps))

    def plan_step(self, scaler: Scaler, workload: Workload, namespace: Namespace | None) -> Step | None:
        step = plan_step(scaler, workload, namespace, self._heirs(scaler))
        return step and self._settle(scaler, step, namespace, takes=True)

    def with_duties(self, reader: Reader, scaler: Scaler, seen: Observation, since: float) -> Observation:
        """A pass reads which workloads the cluster depends on for its own schedule only, and an heir has another."""
        sleepers = [
            peer for peer in self.accepted if peer.owner != scaler.owner and any(map(is_zero, peer.possibly_due))
        ]

        def may_sleep(workload: Workload) -> bool:
            namespace = seen.namespaces.get(workload.namespace)
            wanted = (peer.target_for(workload, namespace) and not peer.names(workload, namespace) for peer in sleepers)
            return workload.owner == scaler.owner and any(wanted)

        known = {one.uid: one for one in Details(reader, since).with_duties(list(filter(may_sleep, seen.workloads)))}
        return replace(seen, workloads=tuple(known.get(one.uid, one) for one in seen.workloads)) if known else seen

    def owner_of(self, workload: Workload) -> Scaler | None:
        return next((peer for peer in (*self.accepted, *self.proposed) if peer.owner == workload.owner), None)

    def _heirs(self, scaler: Scaler) -> list[Scaler]:
        # A replacement has the same owner id, so leaving a workload to it writes nothing.
        return [*self.accepted, *(peer for peer in self.proposed if peer.owner == scaler.owner)]

    def _settle(self, scaler: Scaler, step: Step, namespace: Namespace | None, takes: bool) -> Step:
        workload = step.workload
        if scaler.leaving or workload.stands_in:
            return step
        if step.action is Action.RELEASE and self.proposed:
            if _is_move(plan_step(scaler, workload, namespace, self.proposed)):
                reason = "another scaler takes it if Pulumi accepts that scaler; if not, the next pass releases it"
                return Step(workload, Action.SKIP, reason, workload.replicas)
        elif workload.owner != scaler.owner and (giver := self.owner_of(workload)):
            move = plan_step(giver, workload, namespace, [scaler]) if takes and giver in self.accepted else None
            return move if move and _is_move(move) else plan_step(scaler, workload, namespace, [giver]) or step
        return step


def with_incoming(
    registry: Registry, reader: Reader, report: Report, since: float, may_leave: Callable[[str], bool]
) -> Iterator[Step]:
    """A pass's steps, as if its scaler already had the workloads that it is about to receive.

    `may_leave` says whether to expect the workloads of an owner that the command has not heard of.
    """
    scaler, peers = report.scaler, Peers.on(registry, reader)

    def as_received(workload: Workload) -> Step | None:
        if workload.owner is None or workload.owner == scaler.owner or DECLARED_BY in workload.labels:
            return None
        namespace, giver = reader.namespaces(since).get(workload.namespace), peers.owner_of(workload)
        leaves = giver.target_for(workload, namespace) is None if giver else may_leave(workload.owner)
        ours = replace(workload, labels={**workload.labels, OWNER: scaler.owner})
        return plan_step(scaler, ours, namespace) if leaves else None

    return (as_received(step.workload) or step for step in report.steps)


def _is_move(step: Step | None) -> bool:
    return step is not None and step.action is Action.HAND_OVER
