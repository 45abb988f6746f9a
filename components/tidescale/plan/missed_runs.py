"""What becomes of the firing that a CronJob sleeps through."""

from dataclasses import replace
from datetime import datetime

from tidescale.plan.labels import MISSED_RUNS
from tidescale.plan.step import Step
from tidescale.schedule.instants import format_instant

SKIP = "skip"
_FIX = f'To skip that run, give the target missed_runs="{SKIP}".'


def with_missed_runs(step: Step, now: datetime, wakes: datetime | None, skip: bool | None = None) -> Step:
    """`wakes` is when a sleep that begins now will end. Without a target to say `skip`, its label does."""
    workload, firings = step.workload, step.workload.firings
    if firings is None or step.state is None:
        return step
    if skip is None:
        skip = workload.labels.get(MISSED_RUNS) == SKIP
    step = replace(step, missed_runs=SKIP if skip and step.state.owner else None)
    if step.change > 0 and (firing := firings.missed(now)):
        if skip:
            return replace(
                step, skips_firing=True, reason=f"{step.reason}; its run of {format_instant(firing)} is dropped"
            )
        return step.warned(
            f"it slept through its run of {format_instant(firing)}, which starts as it is resumed. {_FIX}"
        )
    if step.change < 0 and not skip and wakes and (firing := firings.missed(wakes, since=now)):
        late = f"its run of {format_instant(firing)} will start at {format_instant(wakes)}, when it is resumed."
        return step.warned(f"{late} {_FIX}")
    return step
