"""When a pass is expected for a workload, as far as its labels tell without the stack."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tidescale.errors import InputError
from tidescale.plan.autoscaling import is_paused_by_another
from tidescale.plan.labels import ORIGINAL, SUBJECT, UNTIL
from tidescale.plan.user_overrides import UserOverrides
from tidescale.plan.workload import Workload
from tidescale.schedule.instants import parse_instant

GRACE = timedelta(minutes=90)
"""A hosted job's catch-up run comes hourly by default, and seldom on time."""


@dataclass(frozen=True, slots=True)
class Deadline:
    until: datetime | None = None
    """The end of the step that it is in."""
    at: datetime | None = None
    """That, or the end of a hold if that is later. None if no pass is expected."""
    doubt: str | None = None
    """Why it may be overdue although its labels do not show that."""
    unreadable: str | None = None

    def has_passed(self, now: datetime, grace: timedelta = timedelta(0)) -> bool:
        return self.at is not None and now - self.at > grace


def read_deadline(workload: Workload, overrides: UserOverrides) -> Deadline:
    if workload.is_copy:
        return Deadline(doubt="its labels are copies of another object's, so no scaler has it.")
    if workload.may_be_copy:
        return Deadline(doubt=f"{workload.controller} controls it, and may have copied its labels.")
    if workload.deleting or not workload.has_saved_original:
        return Deadline()
    if UNTIL not in workload.labels:
        if SUBJECT in workload.labels and ORIGINAL in workload.labels:
            return Deadline()  # its step never ends
        return Deadline(
            doubt="its labels do not say when the next change is due. Its scaler's next pass adds that label."
        )
    try:
        until = parse_instant(workload.labels[UNTIL])
    except InputError:
        return Deadline(
            unreadable=f"its label {UNTIL} is {workload.labels[UNTIL]!r}, which is not an instant. "
            "Run a pass, which writes it again, or `tidescale release` the workload."
        )
    if workload.autoscaler and is_paused_by_another(workload.autoscaler):
        return Deadline(until, doubt=f"someone else has paused its {workload.autoscaler}, so passes leave it alone.")
    return Deadline(until, max(until, overrides.last_hold.until) if overrides.last_hold else until)
