"""A workload's own count, and the count that is due for it."""

from dataclasses import dataclass

from tidescale.plan.deployers import AUTOSCALERS, HELM, REPEATERS, UNGUARDABLE, find_deployer
from tidescale.plan.labels import FIELD_MANAGER, StateLabels, write_pair
from tidescale.plan.workload import FieldManager, Ownership
from tidescale.schedule import Bounds, Replicas, Share
from tidescale.schedule.replicas import within


@dataclass(frozen=True, slots=True)
class Original:
    count: int
    warning: str | None = None
    raised_to: int = 0
    """Someone's higher count, which stays but is not the original yet: a share floor would multiply it."""


def find_original(
    live: int,
    state: StateLabels,
    managers: tuple[FieldManager, ...],
    due: Replicas,
    field: str = "replicas",
    in_words: str | None = None,
    guardable: bool = True,
) -> Original:
    """The value that a field has when no schedule acts on it. `in_words` is the live value, where it is no count."""
    if state.original is None:
        return Original(live)
    # Without the value that we last set, a change cannot be told from our own work.
    if state.applied is None:
        return Original(state.original)
    if live == state.applied:
        return _when_repeated(live, state.original, managers, field)
    # An update gains a field only by changing it. So beside an update, an apply has merely repeated the value.
    changers = [manager for manager in managers if not manager.server_side] or list(managers)
    if any(manager.name.startswith(AUTOSCALERS) for manager in changers):
        return Original(state.original)
    if deployer := find_deployer(changers):
        what = f"it {in_words}" if in_words else f"{field} to {live}"
        advice = deployer.advice(field) if guardable else UNGUARDABLE
        return Original(live, f"{deployer.name} set {what}, which is now the original. {advice}")
    if live > state.applied and not is_fixed(due):
        if isinstance(due, Bounds) and isinstance(due.min, Share) and due.of(live) > live:
            return Original(state.original, raised_to=live)
        return Original(max(live, state.original))
    return Original(state.original)


def count_due(due: Replicas, original: int) -> int:
    if isinstance(due, int):
        return due
    return due.of(original) if isinstance(due, Share | Bounds) else original


def range_due(due: Replicas, own: tuple[int, int]) -> tuple[int, int]:
    """For an autoscaler with those bounds. A `min` moves its ceiling only by pushing it, and a `max` its floor."""
    if isinstance(due, Bounds):
        return within(own[0], due.limits(*own)), within(own[1], due.limits(*own))
    return count_due(due, own[0]), count_due(due, own[1])


def count_kept(due: Replicas, raised_to: int, own: tuple[int, int]) -> int:
    """What the bounds allow of an `Original.raised_to`."""
    return within(raised_to, due.limits(*own)) if raised_to and isinstance(due, Bounds) else 0


def bounds_label(due: Replicas, own: tuple[int, int], ownership: Ownership) -> str | None:
    """Also where the workload is within them, as a deploy may take it out. Shares are written as their counts."""
    return write_pair(due.limits(*own)) if isinstance(due, Bounds) and ownership.deployed else None


def is_fixed(due: Replicas) -> bool:
    return isinstance(due, int | Share)


def _when_repeated(live: int, original: int, managers: tuple[FieldManager, ...], field: str) -> Original:
    """An applier that owns the value which we set has declared that very value, or else has looked it up."""
    others = [manager for manager in managers if manager.name != FIELD_MANAGER]
    declarers = [manager for manager in others if manager.server_side and not manager.name.startswith(REPEATERS)]
    if live == original or declarers != others or (deployer := find_deployer(declarers)) is None:
        return Original(original)
    # Never a lower one, or a chart that looks the live count up would stay asleep.
    if live > original and all(manager.name.startswith(HELM) for manager in declarers):
        return Original(live)
    return Original(
        original,
        f"{deployer.name} deployed {field} with the value that the schedule had set, so the saved original is "
        "unchanged. To make that value the original, deploy again after the schedule has restored the original.",
    )
