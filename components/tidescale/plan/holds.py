"""How a step sets, renews and removes the holds of our commands."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from tidescale.plan.labels import read_count
from tidescale.plan.step import Step
from tidescale.plan.user_overrides import (
    HOLD_NOTE,
    HOLD_UNTIL,
    KEEP_AWAKE,
    WOKEN_FROM,
    Note,
    hold_label,
    is_mirror,
    keep_awake_labels,
    may_be_marked,
    note_of_hold,
)
from tidescale.plan.workload import Workload
from tidescale.schedule.instants import format_instant, parse_instant


def with_hold(step: Step, until: datetime, note: Note) -> Step:
    """In the place of the workload's `tidescale/hold-until`. Those of `keep-awake` stay."""
    label = hold_label(until)
    step = _mark(step, {HOLD_UNTIL: label}, {HOLD_UNTIL: None})
    # An annotation raises a Deployment's generation, by which a pass tells that it was born with the wrong count.
    if step.workload.declared_at_birth in (None, step.workload.replicas):
        step = _mark(step, {}, {HOLD_NOTE: note.write(label)})
    return _mirrored(step, sets_label=True)


class Rescale(NamedTuple):
    """The last change that `wake` or `sleep` made to a count. A pass dates its ledger's entry by it."""

    at: datetime
    before: int


def last_rescale(workload: Workload) -> Rescale | None:
    try:
        note = json.loads(workload.annotations[HOLD_NOTE])
        at, before = parse_instant(note["scaled_at"]), read_count(str(note["scaled_from"]))
    except (KeyError, TypeError, ValueError, RecursionError):
        return None
    return None if before is None or workload.is_copy else Rescale(at, before)


def with_rescale_noted(step: Step, now: datetime) -> Step:
    """In the note of the hold that the step sets."""
    rescale = (
        Rescale(now.replace(microsecond=0), step.workload.replicas) if step.change else last_rescale(step.workload)
    )
    if HOLD_NOTE not in step.annotate or rescale is None:
        return step
    return _with_rescale(step, rescale, json.loads(step.annotate[HOLD_NOTE]))


def with_rescale_kept(step: Step) -> Step:
    """For the step that lifts a hold. What is left of the note waits for the next pass, which removes it."""
    rescale = last_rescale(step.workload)
    return _with_rescale(step, rescale, {}) if rescale else step


def _with_rescale(step: Step, rescale: Rescale, note: Mapping[str, object]) -> Step:
    note = {**note, "scaled_at": format_instant(rescale.at), "scaled_from": rescale.before}
    return _mark(step, {}, {HOLD_NOTE: json.dumps(note, ensure_ascii=False)})


def without_hold(step: Step) -> Step:
    return _mirrored(_mark(step, {HOLD_UNTIL: None}, {HOLD_UNTIL: None, HOLD_NOTE: None}))


def with_keep_awake(step: Step, key: str, until: datetime, note: Note) -> Step:
    return _mirrored(_mark(step, {key: hold_label(until)}, {key: note.write()}))


def without_keep_awake(step: Step, keys: Iterable[str]) -> Step:
    gone = dict.fromkeys(keys)
    step = _mark(step, gone, gone)
    if WOKEN_FROM in step.workload.labels and not keep_awake_labels(step.result):
        step = _mark(step, {WOKEN_FROM: None}, {})
    return _mirrored(step)


def keep_awake_keys(workload: Workload) -> set[str]:
    """Also those of which only the note is left, as after `kubectl rollout undo`."""
    return {key for key in (*workload.labels, *workload.annotations) if key.startswith(KEEP_AWAKE)}


def ended_keep_awakes(workload: Workload, now: datetime) -> set[str]:
    return keep_awake_keys(workload) - {key for key, end in keep_awake_labels(workload).items() if end > now}


def without_expired(step: Step, now: datetime) -> Step:
    """For a pass's step. A user's own hold stays, since GitOps would put that back.

    Only a step that dates the next pass removes any: until then, a hold's end keeps the workload from being overdue.
    """
    if step.state is None or not may_be_marked(step.workload):
        return step
    tidied = _tidied(step, now)
    return replace(tidied, only_tidies=tidied.writes and not step.writes)


def _tidied(step: Step, now: datetime) -> Step:
    workload = step.workload
    if (ended := ended_keep_awakes(workload, now)) or WOKEN_FROM in workload.labels:
        step = without_keep_awake(step, ended)
    if HOLD_NOTE not in workload.annotations:
        return step
    if note_of_hold(workload) is None:
        return _mark(step, {}, {HOLD_NOTE: None})
    if workload.labels[HOLD_UNTIL] <= hold_label(now):
        return _mirrored(_mark(step, {HOLD_UNTIL: None}, {HOLD_NOTE: None}))
    return step


def _mirrored(step: Step, sets_label: bool = False) -> Step:
    """Older releases and a DeployGuard know only `tidescale/hold-until`, so that repeats the last `keep-awake`'s end.

    It goes in the label; or, beside someone's shorter hold there, in the annotation. It never replaces a hold.
    """
    before, after = step.workload, step.result
    ends = keep_awake_labels(after).values()
    wanted = hold_label(max(ends)) if ends else None
    if wanted is None and not keep_awake_labels(before):
        return step

    def is_free(sort: str, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
        return HOLD_UNTIL not in new or new[HOLD_UNTIL] != old.get(HOLD_UNTIL) or is_mirror(before, sort)

    if not sets_label and is_free("label", before.labels, after.labels):
        step, wanted = _mark(step, {HOLD_UNTIL: wanted}, {}), None
    elif wanted is not None and after.labels[HOLD_UNTIL] >= wanted:
        wanted = None
    if is_free("annotation", before.annotations, after.annotations):
        step = _mark(step, {}, {HOLD_UNTIL: wanted})
    return step


def _mark(step: Step, labels: dict[str, str | None], annotations: dict[str, str | None]) -> Step:
    """None removes one."""
    written = {key: value for key, value in {**step.annotate, **annotations}.items() if value is not None}
    dropped = [key for key in dict.fromkeys((*step.dropped, *annotations)) if key not in written]
    return replace(step, relabel={**step.relabel, **labels}, annotate=written, dropped=tuple(dropped))
