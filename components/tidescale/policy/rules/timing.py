"""`dead-rules` and `flapping`, which look at the schedule alone."""

from datetime import datetime, timedelta

from tidescale.policy.declarations import Scaler
from tidescale.policy.findings import COUNT, SCHEDULE, Findings, NotChecked, Violation
from tidescale.policy.outlook import DAYS, Outlook
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Stack
from tidescale.schedule import parse_duration
from tidescale.schedule.durations import format_duration
from tidescale.schedule.instants import DAY
from tidescale.schedule.timetable import RampStep
from tidescale.schedule.wall import instant_at, instant_of
from tidescale.schedule.windows import Windows


def dead_rules(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    winners = {turn.position for turn in outlook.first_turns}
    for position in range(len(outlook.schedule.rules)):
        if position not in winners and (violation := _dead(scaler, outlook, position)):
            yield violation


def _dead(scaler: Scaler, outlook: Outlook, position: int) -> Violation | None:
    windows = outlook.timetable.windows[position]
    first, last = outlook.turns[0].start, outlook.turns[-1].end
    name = outlook.rule(position)
    if window := next(windows.between(first, last - 1), None):
        winner = outlook.between(max(window[0], first), window[1])[0]
        what = f"never uses {name} in the coming {DAYS} days, because a rule above it always wins"
        fix = "Move the rule up, or remove it."
        return Violation(scaler, what, fix, outlook.when(winner), key=position, position=position)
    latest = _latest_start(windows)
    if latest is None or latest > first:
        return None
    what = f"will never use {name} again, because all of its dates have passed"
    when = f"with no start after {outlook.local(latest)}"
    return Violation(scaler, what, "Remove the rule, or correct its dates.", when, key=position, position=position)


def _latest_start(windows: Windows) -> int | None:
    """None for a rule that comes round for ever."""
    if isinstance(windows.start, datetime):
        return instant_of(windows.zone, windows.start)
    days = windows.days
    if days is None or days.weekdays or days.last_day or days.last_weekday or days.places or days.yearly:
        return None
    return instant_at(windows.zone, days.range_reaches[-1].toordinal() * DAY + windows.start.times[-1])


def flapping(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    interval = config.flapping.interval
    shortest = parse_duration(interval).total_seconds()
    # The first step and the last are cut short by the stretch that is judged.
    for before, step, after in zip(outlook.steps, outlook.steps[1:], outlook.steps[2:], strict=False):
        # A refresh that misses a step of a ramp loses nothing: the next takes the step that is due by then.
        if step.end - step.start >= shortest or isinstance(step.position, RampStep):
            continue
        if not all(map(outlook.knows, (before, step, after))):
            yield NotChecked(scaler, COUNT)
        else:
            length = format_duration(timedelta(seconds=step.end - step.start))
            what = f"is at {outlook.due(step)} for only {length}, which a refresh every {interval} can miss"
            fix = f"Make that step last {interval} or more, or close the gap."
            yield Violation(scaler, what, fix, outlook.when(step), position=step.position)
            return
