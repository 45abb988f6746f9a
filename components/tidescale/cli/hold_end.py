"""`--for` and `--until`. Where a zone is None, it is this machine's: there is no schedule to take one from."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.schedule.days import WEEKDAY_NAMES, WEEKDAYS
from tidescale.schedule.durations import format_duration, parse_duration
from tidescale.schedule.instants import format_date_time, format_instant, read_date_time, read_time_of_day
from tidescale.schedule.spelling import tidy
from tidescale.schedule.wall import instant_of, to_datetime


def end_after(duration: str, now: datetime) -> datetime:
    length = parse_duration(duration)
    if length < timedelta(seconds=1):
        raise InputError(f"{shown(duration)} is too short for a hold. Give a longer duration, such as 2h.")
    return (now + length).replace(microsecond=0)


def end_at(text: str, now: datetime, zone: ZoneInfo | None) -> datetime:
    """A time of day, or a weekday with one, is the next of its kind."""
    moment = read_date_time(text)
    walls = _walls(text, now.astimezone(zone).date()) if moment is None else [moment]
    ends = [_instant(wall if isinstance(wall, datetime) else datetime.combine(wall, time()), zone) for wall in walls]
    if ends[-1] <= now:
        raise InputError(f"{shown(text)} is in the past: it is {local(now, zone)} now. Give a later time.")
    return next(end for end in ends if end > now)


def local(instant: datetime, zone: ZoneInfo | None) -> str:
    there = instant.astimezone(zone).replace(microsecond=0)
    return f"{there:%a} {format_date_time(there.replace(tzinfo=None))} {there:%Z}"


def unambiguous(end: datetime, now: datetime, zone: ZoneInfo | None) -> str:
    seconds = (end - now).total_seconds()
    left = timedelta(seconds=round(seconds) if seconds < 90 else 60 * round(seconds / 60))
    in_utc = f"{format_instant(end)}, " if end.astimezone(zone).utcoffset() else ""
    return f"{local(end, zone)} ({in_utc}in {format_duration(left)})"


def _walls(text: str, today: date) -> list[date]:
    word, _, clock = re.sub(r",| at\b", "", tidy(text)).partition(" ")
    if word in WEEKDAY_NAMES:
        ahead = (WEEKDAYS.index(WEEKDAY_NAMES[word]) - today.weekday()) % 7
        days = [ahead, ahead + 7]
    elif word in ("today", "tomorrow"):
        days = [int(word == "tomorrow")]
    else:
        days, clock = [0, 1], text
    seconds = read_time_of_day(clock)
    if seconds is None:
        raise InputError(
            f'{shown(text)} is not a time. Write 08:00, "mon 08:00", "2027-01-05 08:00" or 2027-01-05T07:00:00Z; '
            "for a length of time, use --for."
        )
    return [datetime.combine(today, time()) + timedelta(days=day, seconds=seconds) for day in days]


def _instant(wall: datetime, zone: ZoneInfo | None) -> datetime:
    return wall.astimezone(UTC).replace(microsecond=0) if zone is None else to_datetime(instant_of(zone, wall))
