"""Works out the count, the labels and the autoscaler's bounds that bring one workload to what is due."""

from dataclasses import replace

from tidescale.plan.autoscaling import adjust, effective, is_zero, restored
from tidescale.plan.downscaler import SAVED
from tidescale.plan.kinds import ByRecipe
from tidescale.plan.labels import ORIGINAL, StateLabels
from tidescale.plan.original import Original, bounds_label, count_due, count_kept, find_original, is_fixed
from tidescale.plan.step import Step
from tidescale.plan.workload import HPA, Autoscaler
from tidescale.schedule import Replicas


def sized(step: Step, due: Replicas, owner: str | None, declared: int | None = None) -> Step:
    """Fill a step in. Without an owner it is a release; `declared` takes the place of the workload's original."""
    step, content = _sized(step, due, owner, declared), step.workload.content
    if content is None or step.state is None:
        return step
    try:
        content.after(step.replicas, step.state)
    except ValueError as error:
        return step.failed(str(error))
    # Whatever has moved it, it may always go back.
    original = step.replicas if step.state.original is None else step.state.original
    refusal = step.workload.autoscaler is None and content.kind.refusal(step.replicas, original)
    if step.change and (pointer := content.absent_count):
        step = step.warned(f"it has no {pointer}, which counts as {step.workload.replicas}. Check the recipe.")
    return step.failed(refusal) if refusal else step.warned(content.warning)


def _sized(step: Step, due: Replicas, owner: str | None, declared: int | None) -> Step:
    workload = step.workload
    if workload.problem is not None:
        return step.failed(workload.problem)
    try:
        state = StateLabels.read(workload.saved)
    except ValueError as error:
        return step.failed(f"{error}. Put it right: kubectl label --overwrite {workload.kubectl_name} {ORIGINAL}=COUNT")
    kind = workload.behaviour
    if (inherited := workload.inherited) is not None:
        state = StateLabels(state.owner, 1 if kind.is_switch else inherited, workload.replicas)
    recipe = kind.recipe if isinstance(kind, ByRecipe) else None
    in_words = kind.describe(workload.replicas) if kind.is_switch else None
    if recipe and recipe.sleep and state.applied == 0:
        in_words = in_words or f"awake at {workload.replicas}"
    guardable = recipe is None or recipe.pointers == ("/spec/replicas",)
    found = find_original(workload.replicas, state, workload.managers, due, kind.field, in_words, guardable)
    original = found if declared is None else Original(declared)
    if step.warning != original.warning:
        step = replace(step, warning=original.warning)
    if workload.downscaler is not None:
        remark = workload.downscaler.remark(taken=inherited is not None)
        step = replace(step, dropped=(*step.dropped, SAVED), warning=" ".join(filter(None, (step.warning, remark))))
    if workload.autoscaler is not None:
        if declared not in (None, found.count) and workload.replicas and not workload.as_created:
            step = replace(
                step,
                warning=f"its {workload.autoscaler} sets its count, so the declared count is used only to wake it.",
            )
        try:
            return _under_autoscaler(step, workload.autoscaler, due, owner, original.count, state)
        except ValueError as error:
            return step.failed(str(error))

    count = count_due(due, original.count)
    if kind.is_switch or (recipe and recipe.sleep and original.count == 0):
        # Never above its own state, so that only a suspension of ours is ever lifted.
        own = min(original.count, 1)
        return _with_count(step, owner, min(count, own), own)
    alone = original.count, original.count
    kept, bounds = count_kept(due, original.raised_to, alone), bounds_label(due, alone, workload.ownership)
    step = _with_count(step, owner, count, original.count, is_fixed(due) or kept > count, bounds)
    # The applied count stays the schedule's, so that the next pass still sees whose the higher one is.
    return replace(step, replicas=kept) if kept > count else step


def released(step: Step, allow_volume_deletion: bool, declared: int | None = None) -> Step:
    """Give everything back, except a count that would cost volumes."""
    workload = step.workload
    step = sized(step, "original", None, declared)
    if allow_volume_deletion or not step.deletes_volumes:
        return replace(step, warning=None)
    way = f"kubectl scale {workload.kubectl_name} --replicas={step.expected}"
    if (autoscaler := step.autoscaler) is not None:
        low, high = effective(autoscaler)
        way = f"set the ceiling of its {autoscaler} back to {high}"
        step = replace(step, autoscaler=replace(autoscaler, bounds=(autoscaler.bounds[0], max(low, workload.replicas))))
    warning = (
        f"released at its present count, because going back to {step.expected} would delete volumes. To do that: {way}"
    )
    return replace(step, replicas=workload.replicas, left_to_keda=None, warning=warning)


def _with_count(
    step: Step, owner: str | None, count: int, original: int, save: bool = False, bounds: str | None = None
) -> Step:
    state = (
        StateLabels(owner, original, count, bounds) if save or count != original else StateLabels(owner, bounds=bounds)
    )
    return replace(step, replicas=count, state=state)


def _under_autoscaler(
    step: Step, autoscaler: Autoscaler, due: Replicas, owner: str | None, original: int, state: StateLabels
) -> Step:
    adjusted = adjust(autoscaler, due, owner)
    warning = " ".join(filter(None, (step.warning, adjusted.warning))) or None
    # While its bounds are ours its count is kept too, for the case that the autoscaler is removed meanwhile.
    # There is no applied count beside it, as the count is the autoscaler's to change.
    kept = StateLabels(owner, original) if ORIGINAL in adjusted.after.labels else StateLabels(owner)
    step = replace(step, autoscaler=adjusted.after, warning=warning, state=kept)
    live = step.workload.replicas
    low, high = effective(adjusted.after)

    def within(count: int) -> int:
        return min(max(count, low), high)

    if autoscaler.kind != HPA:
        # A count that we saved before KEDA came is put back once; from then on the count is KEDA's alone.
        step = step if state.applied is None or is_zero(due) else replace(step, replicas=max(live, original))
        if step.replicas == 0 and adjusted.after.paused_at is None and not autoscaler.idles:
            # KEDA does not lift it to its floor while a trigger errors, as one that polls the workload itself does.
            step = replace(step, replicas=low)
        if not step.writes_autoscaler or adjusted.after.paused_at not in (None, "0"):
            return step
        return replace(step, left_to_keda=0 if is_zero(due) else within(step.replicas))
    # With a floor of 0 the autoscaler goes to zero by itself, and lifts only a zero of its own making.
    goes_to_zero = effective(restored(adjusted.after))[0] == 0
    if is_zero(due):
        return _with_count(step, owner, 0, original or (live if goes_to_zero else 0), save=True)
    if goes_to_zero and (original == 0 or (live == 0 and state.applied is None and ORIGINAL in autoscaler.labels)):
        return replace(step, replicas=within(live))
    if original == 0:
        # Its own count is 0, which the autoscaler never lifts. Only a count or a floor does, for as long as it is due.
        if count_due(due, 0) == 0:
            return _with_count(step, owner, 0, 0)
        return replace(step, replicas=within(live), state=StateLabels(owner, 0, low))
    if state.applied is not None or live == 0:
        return replace(step, replicas=within(max(live, original)))
    # The autoscaler would make the same move, some seconds later.
    return replace(step, replicas=within(live)) if step.writes_autoscaler or ORIGINAL in autoscaler.labels else step
