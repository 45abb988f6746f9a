"""Wakes in order, and waits for the pods, within one time limit."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from tidescale.engine.alarms import pod_trouble
from tidescale.engine.apply import PlanAgain, apply_steps
from tidescale.engine.progress import Progress
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError
from tidescale.kube.worker_pool import in_background
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.order import is_ready, waits_for
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import Workload
from tidescale.schedule.durations import format_duration

_PAUSE = 0.25


class Unready(NamedTuple):
    step: Step
    now: Workload | None
    """None if it has been deleted."""


@dataclass(frozen=True)
class Wait:
    timeout: timedelta
    show: Callable[[int, Sequence[Unready]], None] | None = None
    """It is told now and then how many workloads are awaited, and which of those are not ready."""


def _never() -> bool:
    return False


class InterruptibleWriter(ClusterWriter):
    """Once it `is_late`, what waited for its order is written at once. Once it `is_stopping`, nothing more is."""

    shares_lists = False

    def __init__(
        self, cluster: Cluster, is_late: Callable[[], bool] = _never, is_stopping: Callable[[], bool] = _never
    ) -> None:
        super().__init__(cluster)
        self._is_late, self._is_stopping = is_late, is_stopping

    def may_go_on(self) -> bool:
        return not (self._is_late() or self._is_stopping())

    def write(self, step: Step) -> str | None:
        if self._is_stopping():
            raise ClusterError("the command was interrupted.")
        return super().write(step)


def apply_and_wait(
    cluster: Cluster,
    steps: Sequence[Step],
    plan_again: PlanAgain,
    shared: Set[str],
    wait: Wait,
    is_stopping: Callable[[], bool] = _never,
) -> list[Step]:
    """The steps as they were taken. One whose pods are not ready in time has a failure that says why."""
    deadline = time.monotonic() + wait.timeout.total_seconds()
    writer = InterruptibleWriter(cluster, lambda: time.monotonic() >= deadline, is_stopping)
    written = threading.Event()
    showing = in_background(lambda: _follow(cluster, steps, wait, written.is_set)) if wait.show else None
    try:
        # The writer's deadline comes before that of any one order.
        taken = apply_steps(writer, steps, plan_again, shared, wait.timeout + timedelta(minutes=1))
    finally:
        written.set()
        if showing:
            showing.result()
    unready, blind = _follow(cluster, taken, wait, lambda: not writer.may_go_on())
    if is_stopping():
        return taken
    since, late = time.monotonic(), [one.step for one in unready if one.now]

    def failure(step: Step, now: Workload | None) -> str:
        if now is None:
            return "it was deleted meanwhile."
        lower = next((other.workload for other in late if waits_for(step, other, shared)), None)
        cause = blind or (f"it had to wait for {lower}" if lower else _cause(cluster, step, now, since))
        return (
            f"it had {now.ready_pods} of {max(now.replicas, step.expected)} pods ready after "
            f"{format_duration(wait.timeout)}{f' ({cause})' if cause else ''}. "
            f"See why with `kubectl describe {now.kubectl_name}`, or raise --timeout."
        )

    failures = {one.step.workload.uid: failure(*one) for one in unready}
    return [replace(step, failure=step.failure or failures.get(step.workload.uid)) for step in taken]


def _follow(
    cluster: Cluster, steps: Sequence[Step], wait: Wait, is_over: Callable[[], bool]
) -> tuple[list[Unready], str | None]:
    """Returns those that are not ready in the end; and, if that may be out of date, why."""
    awaited = [
        step
        for step in steps
        if step.action is not Action.SKIP and not step.failure and step.workload.behaviour.keeps_pods
    ]
    unready = [Unready(step, step.result) for step in awaited]
    with Progress(cluster, len({step.workload.namespace for step in awaited})) as progress:
        while True:
            with contextlib.suppress(ClusterError):
                present = progress.look(awaited)
                found = (Unready(step, present.get(step.workload.uid)) for step in awaited)
                unready = [one for one in found if one.now is None or not _is_up(one.now, one.step)]
            if wait.show:
                wait.show(len(awaited), unready)
            if is_over() or not any(one.now for one in unready):
                return unready, next((str(error).rstrip(".") for error in progress.reflector.problems), None)
            progress.wait(_PAUSE)


def _is_up(workload: Workload, step: Step) -> bool:
    """One that is back at zero is not, unless its autoscaler may take it there."""
    autoscaler = step.workload.autoscaler
    may_idle = autoscaler is not None and (step.left_to_keda is not None or step.change == 0)
    return is_ready(workload, step) and (workload.replicas > 0 or step.replicas == 0 or may_idle)


def _cause(cluster: Cluster, step: Step, now: Workload, since: float) -> str | None:
    if now.replicas == 0:
        by_keda = step.left_to_keda is not None
        return "KEDA has not raised its count" if by_keda else "someone has set its count back to 0"
    cause = (now.outage.cause if now.outage else None) or pod_trouble(cluster, now, since)
    if cause is None and (blocker := now.blocker(now.replicas)):
        return f"it is stalled behind {blocker}"
    return cause and cause.rstrip(".")
