"""Applies one step, planning it again whenever an object has changed since it was read."""

from collections.abc import Callable
from dataclasses import replace

from tidescale.kube.errors import ClusterError, OverruledError, RefusedError, WebhookError
from tidescale.kube.interfaces import Writer
from tidescale.kube.writes import retry_on_conflict
from tidescale.plan.autoscaling import settings
from tidescale.plan.kinds import ByRecipe
from tidescale.plan.labels import APPLIED, ORIGINAL, STATE_LABELS, read_count
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import Workload


def apply_step(writer: Writer, step: Step, plan_again: Callable[[Workload], Step | None], waited: bool) -> Step | None:
    """The step that was taken in the end, or None if the workload is gone or no longer our concern."""
    told = step

    def attempt(is_retry: bool) -> Step | None:
        nonlocal step, told
        if is_retry:
            if (fresh := read_again(writer, step.workload)) is None:
                return None
            if _is_result_of(told, fresh):
                # Our write arrived, and only its answer was lost.
                return _finished(told, writer.mend(fresh))
            writer.check_lost_reply(step, fresh)
            if (again := plan_again(fresh)) is None:
                return None
            step, told = again, _with_what_was_done(told, again)
        elif waited:  # a hold put on the namespace meanwhile does not change the workload's version
            if (again := plan_again(step.workload)) is None:
                return None
            step = told = again
        return _finished(told, writer.write(step))

    try:
        return retry_on_conflict(attempt)
    except ClusterError as error:
        if step.only_tidies and isinstance(error, RefusedError | OverruledError):
            kept = replace(step, relabel={}, annotate={}, dropped=())
            return kept.warned(f"its expired hold could not be removed, which does no harm: {error}")
        return _blocked(writer, step, error) if isinstance(error, WebhookError) else step.failed(str(error))


def _finished(step: Step, undone: str | None) -> Step:
    if undone is None:
        return step
    if step.action is Action.RELEASE:  # there may be no next pass to try again
        return replace(step, failure=undone)
    return replace(step, mends=False, warning=" ".join(filter(None, (step.warning, undone))))


def _blocked(writer: Writer, step: Step, error: WebhookError) -> Step:
    """A webhook that says no is obeyed. One that is down may be waiting for this very workload."""
    workload, failed = step.workload, replace(step.failed(str(error)), blocked=True)
    original = read_count(workload.saved.get(ORIGINAL))
    if error.answered or original is None or workload.labels.get(APPLIED) != str(workload.replicas):
        return failed
    # No more than the saved original, or the next pass would take the count for a person's new one.
    count = min(step.replicas, original)
    if count <= workload.replicas or workload.behaviour.is_switch or isinstance(workload.behaviour, ByRecipe):
        return failed
    try:
        writer.scale(workload, count)
    except ClusterError:
        return failed
    return replace(failed, replicas=count, failure=f"it was woken through /scale, but keeps its old labels, as {error}")


def try_again(writer: Writer, earlier: Step, plan_again: Callable[[Workload], Step | None]) -> Step | None:
    """For a step that was blocked or undone. Its report still starts from the state before the first attempt."""
    try:
        fresh = read_again(writer, earlier.workload)
    except ClusterError as error:
        return earlier if earlier.failure else earlier.failed(str(error))
    again = None if fresh is None else plan_again(fresh)
    taken = apply_step(writer, again, plan_again, waited=False) if again and again.writes else again
    if taken is None:
        return None
    return earlier if earlier.failure and taken.failure and not taken.change else _with_what_was_done(earlier, taken)


def read_again(writer: Writer, known: Workload) -> Workload | None:
    autoscaler = writer.cluster.read_autoscaler(known.autoscaler) if known.autoscaler else None
    if known.stands_in:
        return replace(known, autoscaler=autoscaler) if autoscaler else None
    fresh = writer.cluster.read_workload(known)
    if fresh is None:
        return None
    kept = (
        autoscaler if autoscaler and not autoscaler.deleting and autoscaler.target == (fresh.kind, fresh.name) else None
    )
    fresh = replace(fresh, duty=fresh.duty or known.duty, inert=fresh.inert or known.inert)
    fresh = replace(fresh, covers=known.covers, lifted=known.lifted, lifted_until=known.lifted_until)
    return replace(fresh, autoscaler=kept, named_pods=known.named_pods)


def _is_result_of(step: Step, workload: Workload) -> bool:
    def state(one: Workload) -> object:
        return one.uid, one.replicas, [one.labels.get(label) for label in STATE_LABELS], settings(one.autoscaler)

    return state(step.result) == state(workload) and step.is_noted_on(workload) and step.content_is_on(workload)


def _with_what_was_done(earlier: Step, again: Step) -> Step:
    """Where a step takes several writes and only some arrived, its report still starts from the state before them."""
    before, now = earlier.workload, again.workload
    if (again.state is None and not again.relabel) or before.uid != now.uid:
        return again
    if now.replicas == earlier.expected:
        now = replace(now, replicas=before.replicas)
    if earlier.writes_autoscaler and settings(now.autoscaler) == settings(earlier.autoscaler):
        now, again = replace(now, autoscaler=before.autoscaler), replace(again, left_to_keda=earlier.left_to_keda)
    return replace(again, workload=now, warning=again.warning or earlier.warning)
