"""What a schedule does to an autoscaler's bounds.

They are saved in the same labels as a workload's count, as `2-10`. A bound left to its default is `none`, and
`.paused` after the applied bounds says that KEDA's pause is ours. That is a stored format.
"""

import re
from dataclasses import dataclass, replace

from tidescale.plan.labels import (
    APPLIED,
    BOUNDS,
    DESCRIPTIVE,
    ORIGINAL,
    OWNER,
    STATE_LABELS,
    SUBJECT,
    StateLabels,
    write_pair,
)
from tidescale.plan.original import bounds_label, count_due, count_kept, find_original, is_fixed, range_due
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler, FieldManager
from tidescale.schedule import Replicas

FIELDS = {HPA: ("minReplicas", "maxReplicas"), SCALED_OBJECT: ("minReplicaCount", "maxReplicaCount")}

DEFAULTS = {HPA: (1, 1), SCALED_OBJECT: (0, 100)}
PAUSED = ".paused"
_SAVED = re.compile(r"([0-9]{1,10}|none)-([0-9]{1,10}|none)(\.paused)?")

_Pair = tuple[int | None, int | None]


@dataclass(frozen=True, slots=True)
class Adjustment:
    after: Autoscaler
    warning: str | None = None


def is_zero(due: Replicas) -> bool:
    return count_due(due, 1) == 0


def effective(autoscaler: Autoscaler, bounds: _Pair | None = None) -> tuple[int, int]:
    (low, high), (usual_low, usual_high) = bounds or autoscaler.bounds, DEFAULTS[autoscaler.kind]
    return usual_low if low is None else low, usual_high if high is None else high


def saved_floor(autoscaler: Autoscaler) -> int | None:
    saved = None if autoscaler.is_copy else _read(autoscaler.labels.get(ORIGINAL, ""))
    return effective(autoscaler, saved)[0] if saved else None


def described(autoscaler: Autoscaler | None) -> dict[str, object] | None:
    """As the commands' JSON has it."""
    if autoscaler is None:
        return None
    low, high = effective(autoscaler)
    paused = autoscaler.frozen or autoscaler.paused_at is not None
    return {"kind": autoscaler.kind, "name": autoscaler.name, "min": low, "max": high, "paused": paused}


def bounds_text(autoscaler: Autoscaler) -> str:
    return (
        "paused" if autoscaler.frozen or autoscaler.paused_at is not None else "{}..{}".format(*effective(autoscaler))
    )


def is_paused_by_another(autoscaler: Autoscaler) -> bool:
    return autoscaler.frozen or (autoscaler.paused_at is not None and not _may_lift_pause(autoscaler))


def changed_by(autoscaler: Autoscaler) -> tuple[FieldManager, ...] | None:
    """Who has moved the bounds from where we put them. None if nobody has."""
    applied = _read(autoscaler.labels.get(APPLIED, ""))
    moved = [end for end in (0, 1) if applied and effective(autoscaler)[end] != effective(autoscaler, applied)[end]]
    return tuple(manager for end in moved for manager in autoscaler.managers[end]) if moved else None


def adjust(autoscaler: Autoscaler, due: Replicas, owner: str | None) -> Adjustment:
    """Raises `ValueError` if the saved bounds cannot be read."""
    original, raised_to, warnings = _original_bounds(autoscaler, due)
    own = effective(autoscaler, original)
    # No autoscaler takes 0 for a ceiling. At 0 it keeps its own bounds, and the count or the pause does the rest.
    low, high = own if is_zero(due) else range_due(due, own)
    bounds = (original[0] if low == own[0] else low, original[1] if high == own[1] else high)

    pausing = is_zero(due) and autoscaler.kind == SCALED_OBJECT
    paused_at = "0" if pausing else None if _may_lift_pause(autoscaler) else autoscaler.paused_at
    labels = {key: value for key, value in autoscaler.labels.items() if key not in STATE_LABELS}
    if owner is not None and (pausing or bounds != original or (is_fixed(due) and not is_zero(due))):
        applied = write_pair(bounds) + (PAUSED if pausing else "")
        labels |= {OWNER: owner, ORIGINAL: write_pair(original), APPLIED: applied}
    if owner is not None and not is_zero(due) and (limits := bounds_label(due, own, autoscaler.ownership)):
        labels |= {OWNER: owner, BOUNDS: limits}
    if OWNER in labels:
        labels[SUBJECT] = autoscaler.subject
    # The applied floor stays the schedule's, so that the next pass still sees whose the higher one is.
    if (kept := count_kept(due, raised_to, own)) > low and ORIGINAL in labels:
        bounds = kept, bounds[1] if kept <= high else kept
    if autoscaler.idles and low > own[0]:
        warnings.append(f"its {autoscaler} has an idleReplicaCount, so KEDA keeps no floor while no trigger is active.")
    if autoscaler.downscaler:
        taken = _inherited_floor(autoscaler) is not None or _inherits_pause(autoscaler)
        warnings.append(f"on its {autoscaler}, {autoscaler.downscaler.remark(taken)}")
    after = replace(autoscaler, bounds=bounds, labels=labels, paused_at=paused_at, downscaler=None)
    return Adjustment(after, " ".join(warnings) or None)


def only_raised(before: Autoscaler, after: Autoscaler, owner: str) -> Autoscaler:
    """An adjustment that lifts a pause, without whatever it would lower."""
    raises = [new > old for old, new in zip(effective(before), effective(after), strict=True)]
    if not any(raises) and before.paused_at == after.paused_at:
        return before

    def raised(rest: _Pair) -> _Pair:
        return after.bounds[0] if raises[0] else rest[0], after.bounds[1] if raises[1] else rest[1]

    # A bound that stays keeps its applied value too, so that the next pass still sees whose it is.
    applied = raised(_read(before.labels.get(APPLIED, "")) or before.bounds)
    original = after.labels.get(ORIGINAL, write_pair(after.bounds))
    labels = {**after.labels, OWNER: owner, SUBJECT: after.subject, ORIGINAL: original, APPLIED: write_pair(applied)}
    return replace(after, bounds=raised(before.bounds), labels=labels)


def with_owner(autoscaler: Autoscaler | None, owner: str) -> Autoscaler | None:
    if autoscaler is None or autoscaler.owner is None:
        return autoscaler
    return replace(autoscaler, labels={**autoscaler.labels, OWNER: owner})


def restored(autoscaler: Autoscaler) -> Autoscaler:
    """With the bounds that its labels have saved, and without those."""
    return adjust(replace(autoscaler, managers=((), ())), "original", None).after


def as_overruled(before: Autoscaler, after: Autoscaler, got: Autoscaler) -> Autoscaler:
    """The labels that keep its own bounds, when a write that was to give `after` gave `got`."""
    owner = after.labels.get(OWNER) or before.owner
    paused = PAUSED if got.paused_at == "0" else ""
    saved = {ORIGINAL: after.labels.get(ORIGINAL, write_pair(after.bounds)), APPLIED: write_pair(got.bounds) + paused}
    return replace(got, labels={**after.labels, **saved, **({OWNER: owner, SUBJECT: got.subject} if owner else {})})


def was_overruled(before: Autoscaler, after: Autoscaler, found: Autoscaler) -> bool:
    """Whether `found` has half of the write from `before` to `after`: its labels, or all but those."""
    old, asked, new = ((one.bounds, one.paused_at) for one in (before, after, found))
    if found.uid != before.uid:
        return False
    if old == asked:  # a write of labels alone
        return new == old and found.ownership.stripped and ORIGINAL in before.labels.keys() - found.labels.keys()
    return new == asked if found.ownership.stripped else new == old and found.labels == after.labels != before.labels


def only_describes(before: Autoscaler, after: Autoscaler) -> bool:
    """Whether scaling would be none the worse without the write from one to the other."""
    old, new = (
        (one.bounds, one.paused_at, one.downscaler, ORIGINAL in one.labels and _without_descriptions(one))
        for one in (before, after)
    )
    return old == new


def _without_descriptions(autoscaler: Autoscaler) -> dict[str, str]:
    return {label: value for label, value in autoscaler.labels.items() if label not in DESCRIPTIVE}


def settings(autoscaler: Autoscaler | None) -> object:
    """All that a pass may change."""
    if autoscaler is None:
        return None
    return (
        autoscaler.bounds,
        autoscaler.paused_at,
        [autoscaler.labels.get(key) for key in STATE_LABELS],
        autoscaler.downscaler,
    )


def _may_lift_pause(autoscaler: Autoscaler) -> bool:
    ours = autoscaler.paused_at == "0" and autoscaler.labels.get(APPLIED, "").endswith(PAUSED)
    return ours or _inherits_pause(autoscaler)


def _inherits_pause(autoscaler: Autoscaler) -> bool:
    # The saved value says nothing here: what stands for "not paused" differs between py-kube-downscaler's releases.
    downscaler, paused_at = autoscaler.downscaler, autoscaler.paused_at
    return bool(
        downscaler and paused_at is not None and downscaler.earlier_pause is None and downscaler.explains(paused_at)
    )


def _inherited_floor(autoscaler: Autoscaler) -> int | None:
    if autoscaler.kind != HPA or autoscaler.downscaler is None or ORIGINAL in autoscaler.labels:
        return None
    low, high = effective(autoscaler)
    saved = autoscaler.downscaler.saved_above(low)
    return None if saved is None else min(saved, high)


def _original_bounds(autoscaler: Autoscaler, due: Replicas) -> tuple[_Pair, int, list[str]]:
    """With the `raised_to` of its floor, and warnings."""
    applied = _read(autoscaler.labels.get(APPLIED, ""))
    as_applied = applied is not None and effective(autoscaler, applied) == effective(autoscaler)
    if ORIGINAL not in autoscaler.labels or (autoscaler.is_copy and not as_applied):
        return (_inherited_floor(autoscaler) or autoscaler.bounds[0], autoscaler.bounds[1]), 0, []
    saved = _read(autoscaler.labels[ORIGINAL])
    if saved is None:
        raise ValueError(
            f"the label {ORIGINAL} of its {autoscaler} is {autoscaler.labels[ORIGINAL]!r}, which is not two bounds. "
            "Set the label to the autoscaler's original minimum and maximum, such as 2-10."
        )
    live, own = effective(autoscaler), effective(autoscaler, saved)
    last = effective(autoscaler, applied) if applied else (None, None)
    # No share floor multiplies the ceiling, so that is judged as under any other bounds.
    dues: tuple[Replicas, Replicas] = due, due if is_fixed(due) else "original"
    low, high = (
        find_original(live[end], StateLabels(None, own[end], last[end]), autoscaler.managers[end], dues[end], field)
        for end, field in enumerate(FIELDS[autoscaler.kind])
    )
    ceiling = max(high.count, low.count)
    bounds = (saved[0] if low.count == own[0] else low.count, saved[1] if ceiling == own[1] else ceiling)
    return bounds, low.raised_to, [f"on its {autoscaler}, {found.warning}" for found in (low, high) if found.warning]


def _read(text: str) -> _Pair | None:
    found = _SAVED.fullmatch(text)
    if found is None:
        return None
    low, high = (None if bound == "none" else int(bound) for bound in (found[1], found[2]))
    return low, high
