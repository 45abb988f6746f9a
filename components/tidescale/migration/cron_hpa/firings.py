"""From jobs that fire at instants to rules with windows. A window lasts until a job with another size fires."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import combinations, groupby, islice

from tidescale.errors import InputError
from tidescale.migration.cron_hpa.jobs import Job
from tidescale.migration.go_cron import CALENDAR_CYCLE, GoCron
from tidescale.migration.schedules import rules_of, schedule_of
from tidescale.migration.week import DAY, WHOLE, WeekMask, Window, switched, windows
from tidescale.schedule import Replicas, Schedule

_EVER = datetime(2999, 1, 1)  # noqa: DTZ001 - a wall time
_LEAP_YEAR = [date(2028, 1, 1) + timedelta(number) for number in range(366)]
_MOST_FIRINGS = 2 * CALENDAR_CYCLE


class CannotSkip(InputError):
    """No `skip` does what the exclusions did."""


def schedule_for(
    jobs: list[Job], excluded: list[GoCron], zone: str, wall_now: datetime, due: Callable[[int], Replicas]
) -> Schedule:
    """`due` gives the replicas for a job's size."""
    _refuse_ties(jobs, wall_now)
    once = [job for job in jobs if job.once and not any(cron.falls_on(job.once) for cron in excluded)]
    weekly = [job for job in jobs if not job.once and job.cron.is_weekly]
    by_date = [job for job in jobs if not job.once and not job.cron.is_weekly]
    if excluded and by_date:
        raise CannotSkip("excludeDates is left out, because some jobs name days of the month. Add a `skip` by hand.")
    weekly = list(_without_weekdays(weekly, excluded))
    weeks, skip = _weeks(weekly), _skip(excluded) if weekly else []
    default = _size_at_midnight(weeks) if skip else min(weeks or [job.size for job in by_date], default=None)

    rules: list[Window] = []
    for job in sorted(once, key=lambda job: job.once or _EVER):
        rules += rules_of([_dated(job, [*once, *weekly, *by_date], excluded)], zone, due(job.size), job.name)
    for job in by_date:
        if weekly or job.size != default:
            rules += rules_of([_recurring(job, weekly + by_date, wall_now)], zone, due(job.size), job.name)
    for size in sorted(weeks.keys() - {default}, reverse=True):
        rules += rules_of(windows(weeks[size]), zone, due(size))
    return schedule_of(rules, "original" if default is None else due(default), skip)


def _refuse_ties(jobs: list[Job], wall_now: datetime) -> None:
    for one, other in combinations(jobs, 2):
        if one.size != other.size and set(one.cron.times()) & set(other.cron.times()):
            days = [{job.once.date()} if job.once else job.cron.days_from(wall_now.date()) for job in (one, other)]
            if not set(days[0]).isdisjoint(days[1]):
                raise other.written.refusal(
                    f"fires in the same minute as jobs[{one.written.path[-1]}], with another targetSize. Move one."
                )


def _without_weekdays(jobs: list[Job], excluded: list[GoCron]) -> Iterator[Job]:
    off = {day for cron in excluded for day in cron.weekdays or (range(7) if cron.is_weekly else ())}
    for job in jobs:
        if weekdays := tuple(day for day in job.cron.weekdays or range(7) if day not in off):
            yield replace(job, cron=replace(job.cron, weekdays=weekdays)) if off else job


def _weeks(jobs: list[Job]) -> dict[int, WeekMask]:
    """When each size holds."""
    sizes = {minute: job.size for job in jobs for minute in job.cron.in_a_week()}
    starts = {size: {minute for minute in sizes if sizes[minute] == size} for size in set(sizes.values())}
    return {size: switched(on, sizes.keys() - on) if len(starts) > 1 else WHOLE for size, on in starts.items()}


def _skip(excluded: list[GoCron]) -> list[str]:
    dates = [replace(cron, weekdays=()) for cron in excluded if not cron.is_weekly]
    runs = groupby(_LEAP_YEAR, key=lambda day: any(cron.falls_on(day) for cron in dates))
    ranges = ([f"{day:%m-%d}" for day in days] for is_off, days in runs if is_off)
    return [days[0] if len(days) == 1 else f"{days[0]}..{days[-1]}" for days in ranges]


def _size_at_midnight(weeks: dict[int, WeekMask]) -> int:
    """An excluded day keeps the size of the evening before, and a skipped day has the default."""
    last_minutes = sum(1 << day * DAY - 1 for day in range(1, 8))
    for size, week in weeks.items():
        if week & last_minutes == last_minutes:
            return size
    raise CannotSkip(
        "excludeDates is left out. An excluded day keeps the count of the evening before, which here depends on the "
        "weekday. Add rules for those dates by hand."
    )


def _dated(job: Job, jobs: list[Job], excluded: list[GoCron]) -> Window:
    start = job.once or _EVER
    ends = [other.once for other in jobs if other.once and other.once > start]
    for other in jobs:
        if not other.once and other.size != job.size:
            firings = (at for at in other.cron.after(start) if not any(cron.falls_on(at) for cron in excluded))
            ends += islice(firings, 1)
    return {"name": "once", "start": f"{start:%F %R}", "end": f"{min(ends, default=_EVER):%F %R}"}


def _recurring(job: Job, jobs: list[Job], wall_now: datetime) -> Window:
    if len(job.cron.days_from(wall_now.date())) * len(job.cron.times()) > _MOST_FIRINGS:
        raise job.written.refusal("fires too often for a job that names months or days of the month. Write it by hand.")
    enders = candidates = [other.cron for other in jobs if other.size != job.size]
    for start in job.cron.after(wall_now):
        ends = {cron: _next(cron, start, wall_now.date()) for cron in enders}
        if _EVER in ends.values():
            break
        first = min(ends.values(), default=_EVER)
        candidates = [cron for cron in candidates if ends[cron] == first]
        if not candidates:
            break
    if not enders:
        return {"name": "always"}
    if not candidates:
        raise job.written.refusal(
            "is not always followed by the same job, and a rule has one end. Add a job that ends it on the same day."
        )
    return {"name": "season" if job.cron.months else "monthly", "start": str(job.cron), "end": str(candidates[0])}


def _next(cron: GoCron, start: datetime, today: date) -> datetime:
    """As `cron.after(start)` begins, without walking through the days between."""
    days = cron.days_from(today)
    index = bisect_right(days, start.date())
    if cron.falls_on(start) and cron.times()[-1] > start.hour * 60 + start.minute:
        return next(cron.after(start))
    return next(cron.at(days[index])) if index < len(days) else _EVER
