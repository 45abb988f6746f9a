"""A CronHPA's `jobs` and `excludeDates`, as its controller reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.migration.fields import Field
from tidescale.migration.go_cron import GoCron, check_seconds, read_go_cron
from tidescale.migration.inventory import Manifest
from tidescale.migration.notes import Notes

_MOST_JOBS = 50
_DESCRIPTORS = {
    "@yearly": "0 0 0 1 1 *",
    "@annually": "0 0 0 1 1 *",
    "@monthly": "0 0 0 1 * *",
    "@weekly": "0 0 0 * * 0",
    "@daily": "0 0 0 * * *",
    "@midnight": "0 0 0 * * *",
    "@hourly": "0 0 * * * *",
}


@dataclass(frozen=True)
class Job:
    name: str
    size: int
    cron: GoCron
    once: datetime | None
    """The wall time of one that fires only once."""
    written: Field


def read_jobs(scaler: Manifest, wall_now: datetime, notes: Notes) -> Iterator[Job]:
    """Those that will still fire."""
    jobs = scaler.body["spec"]["jobs"]
    if len(jobs.entries()) > _MOST_JOBS:
        raise jobs.refusal(f"has more than {_MOST_JOBS} jobs. Write the schedule by hand.")
    finished = [
        (condition["name"].text(), condition["schedule"].text())
        for condition in scaler.body["status"]["conditions"].entries()
        if condition["state"].text() in ("Succeed", "Failed")
    ]
    for index, job in enumerate(jobs.entries()):
        for text in job.unknown_keys("name", "schedule", "targetSize", "runOnce"):
            notes.no_effect(scaler, text)
        if job["targetSize"].value is None:
            raise job["targetSize"].refusal("is missing. Give the number of replicas.")
        name, text = job["name"].text(), job["schedule"].text()
        with job["schedule"].located():
            if text.startswith("@date "):
                when = _date(text)
                once: datetime | None = when.replace(second=0)
                cron = _cron(f"{when.second} {when.minute} {when.hour} {when.day} {when.month} *", scaler, notes)
            else:
                once, cron = None, _cron(text, scaler, notes)
            if (following := next(cron.after(wall_now), None)) is None:
                raise InputError(f"{shown(text)} never fires. Correct its day or its month.")
        if once is None and job["runOnce"].flag():
            once = following
        if once and (once <= wall_now or (name, text) in finished):
            notes.no_effect(scaler, f"jobs[{index}] runs only once, and its time has passed.")
            continue
        if once and once != following:
            notes.differs(scaler, f"jobs[{index}] now waits for the year of its date. The controller ignored the year.")
        elif once and not text.startswith("@date "):
            notes.differs(scaler, f"jobs[{index}] has runOnce, so it becomes a rule for its next time, {once:%F %R}.")
        yield Job(name, job["targetSize"].count(), cron, once, job)


def read_exclusions(scaler: Manifest, notes: Notes) -> Iterator[GoCron]:
    """Each stands for the whole days on which it falls."""
    for index, written in enumerate(scaler.body["spec"]["excludeDates"].entries()):
        try:
            _, cron = _fields(written.text())
        except _Unsupported as error:
            notes.not_carried_over(scaler, f"excludeDates[{index}]: {error}")
        except InputError:
            notes.no_effect(scaler, f"excludeDates[{index}] is not a cron expression, so the controller ignored it.")
        else:
            if cron.months and cron.weekdays:
                notes.not_carried_over(
                    scaler, f"excludeDates[{index}] has both a month and a weekday. List its dates in `skip`."
                )
                continue
            if cron.hours or cron.minutes:
                notes.differs(
                    scaler,
                    f"excludeDates[{index}] now covers whole days, as documented. The controller skipped only the "
                    "jobs in the same hour.",
                )
            yield cron


class _Unsupported(InputError):
    """The controller reads it, but a schedule cannot say it."""


def _date(text: str) -> datetime:
    with suppress(ValueError):
        if (when := datetime.strptime(text, "@date %Y-%m-%d %H:%M:%S")).year < 2900:  # noqa: DTZ007 - a wall time
            return when
    raise InputError(f"{shown(text)} is not a date and time before 2900. Write one like @date 2027-11-11 09:00:00.")


def _cron(text: str, scaler: Manifest, notes: Notes) -> GoCron:
    seconds, cron = _fields(text)
    if len(text.split()) == 5:
        notes.differs(
            scaler,
            f"{shown(text)} has five fields. The controller's first field is seconds, so it read that as the cron "
            f"expression {shown(str(cron))}, and so does the schedule. Check that this is what you meant.",
        )
    if not re.fullmatch("0+", seconds):
        notes.differs(scaler, "a job that has seconds now takes effect at the start of the minute.")
    return cron


def _fields(text: str) -> tuple[str, GoCron]:
    """The seconds and the rest. The weekday may be left out."""
    if text.startswith("@every "):
        raise _Unsupported(
            "@every counts from the controller's start, so it has no time of day. Write a cron expression."
        )
    words = _DESCRIPTORS.get(text, text).split()
    if len(words) not in (5, 6):
        raise InputError(f"{shown(text)} is not a cron expression of six fields. Write one like 0 30 7 * * 1-5.")
    seconds, minute, hour, day, month, weekday = [*words, "*"][:6]
    check_seconds(seconds)
    cron = read_go_cron(f"{minute} {hour} {day} {month} {weekday}")
    # In this older robfig/cron, a star with a step still makes a date need both fields.
    if not {day, weekday} & {"*", "?"} and re.search("[*?]", day + weekday):
        raise _Unsupported(
            f"{shown(text)} has a step beside both a day of the month and a weekday. Write the rule by hand, with the "
            "weekday in `days`."
        )
    return seconds, cron
