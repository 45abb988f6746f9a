"""Dates, times of day and instants, as people and ISO 8601 spell them."""

import functools
import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.schedule.spelling import tidy

DAY = 86400

# Wide enough for any plan, and narrow enough to catch a slip such as 0227.
_YEARS = range(1970, 3000)

_CALENDAR_DATE = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_OTHER_ISO_DATE = r"[0-9]{8}|[0-9]{4}-?w[0-9]{2}-?[0-9]|[0-9]{4}-?[0-9]{3}"
_YEAR_LAST = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1(?:[0-9]{4}|[0-9]{2})(?![0-9])")
_DATE_TIME = re.compile(
    rf"(?P<date>{_CALENDAR_DATE}|{_OTHER_ISO_DATE})"
    r"(?:(?P<separator>[t ])(?P<time>.+?)"
    r"(?: ?(?P<utc>z|utc)| ?(?P<sign>[+-])(?P<hours>[01][0-9]|2[0-3])(?::?(?P<minutes>[0-5][0-9]))?"
    # Go, and so Pulumi, follows an offset with the zone's name, or with the offset again.
    r"(?: [a-z]{3,5}| [+-][0-9]{2,4})?)?)?"
)
_CLOCK = re.compile(r"([0-9]{1,2})(?::([0-9]{2})(?::([0-9]{2}))?)? ?(?:([ap])\.? ?m\.?)?")
_ISO_TIME = re.compile(r"([0-9]{2})(?::?([0-9]{2})(?::?([0-9]{2}))?)?(?:[.,]([0-9]+))?")


def parse_instant(text: str) -> datetime:
    """Read an ISO 8601 date and time with an offset, as UTC. Raises `InputError` for anything else."""
    instant = text if isinstance(text, datetime) else read_date_time(text) if isinstance(text, str) else None
    if instant is None:
        raise InputError(f"{shown(text)} is not an instant. Write ISO 8601, such as 2027-01-05T00:30:00Z.")
    if not isinstance(instant, datetime) or instant.utcoffset() is None:
        raise InputError(
            f"{shown(text)} has no offset from UTC. End a date and time in Z or an offset, "
            "such as 2027-01-05T00:30:00Z or 2027-01-05T01:30:00+01:00."
        )
    check_year(instant)
    return instant.astimezone(UTC)


def check_year(day: date) -> None:
    """Refuse a date outside the years that schedules cover."""
    if day.year not in _YEARS:
        raise InputError(f"the year {day.year} is out of range. Use one from {_YEARS[0]} to {_YEARS[-1]}.")


@functools.lru_cache(maxsize=64)
def read_date_time(typed: str) -> date | datetime | None:
    """A date, or a date and time with or without an offset. None if the text does not look like either."""
    text = tidy(typed)
    found = _DATE_TIME.fullmatch(text)
    if found is None:
        if _YEAR_LAST.match(text):
            raise InputError(
                f"{shown(typed)} does not put the year first, and countries differ on the order of day and month. "
                "Write year-month-day, such as 2027-04-23."
            )
        return None
    day = _date(found["date"])
    if found["time"] is None:
        return day
    # After a space, 07.30 is someone's half past seven rather than ISO's fraction of an hour.
    is_iso = found["separator"] == "t" or found["time"].count(":") == 2
    seconds = _iso_time(found["time"]) if is_iso else None
    if seconds is None:
        seconds = read_time_of_day(found["time"])
    if seconds is None:
        return None
    zone = UTC if found["utc"] else None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        zone = timezone(offset if found["sign"] == "+" else -offset)
    return datetime.combine(day, time(), zone) + timedelta(seconds=seconds)


def _date(text: str) -> date:
    try:
        if re.fullmatch(_CALENDAR_DATE, text):
            day = date(*map(int, re.split("[-/.]", text)))
        elif "w" in text or len(text.replace("-", "")) == 8:
            day = date.fromisoformat(text.upper())
        else:
            day = date(int(text[:4]), 1, 1) + timedelta(days=int(text[-3:]) - 1)
            if day.year != int(text[:4]):
                raise ValueError
    except (ValueError, OverflowError):
        raise InputError(
            f"{shown(text)} is not a date in the calendar. Write year-month-day, such as 2027-04-23."
        ) from None
    check_year(day)
    return day


def _iso_time(text: str) -> float | None:
    found = _ISO_TIME.fullmatch(text)
    if found is None:
        return None
    hour, minute, second, fraction = found.groups()
    # The fraction belongs to the last part that is written: 10.5 is half past ten.
    unit = 1 if second else 60 if minute else 3600
    part = float(f"0.{(fraction or '0')[:6]}") * unit
    return _since_midnight(text, int(hour), int(minute or 0), int(second or 0)) + part


def read_time_of_day(typed: str) -> int | None:
    """Seconds since midnight, up to a whole day for `24:00`. None if the text does not look like a time."""
    text = tidy(typed)
    found = _CLOCK.fullmatch({"noon": "12:00", "midnight": "00:00"}.get(text, text))
    if found is None or not (found[2] or found[4]):
        return None
    hour = int(found[1])
    if found[4]:
        if not 1 <= hour <= 12:
            raise InputError(f"{shown(typed)} mixes two clocks. Use an hour from 1 to 12, or leave out am and pm.")
        hour = hour % 12 + (12 if found[4] == "p" else 0)
    return _since_midnight(typed, hour, int(found[2] or 0), int(found[3] or 0))


def _since_midnight(typed: str, hour: int, minute: int, second: int) -> int:
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or seconds > DAY:
        raise InputError(f"{shown(typed)} is not a time on the clock. Write one from 00:00 to 24:00.")
    return seconds


def format_time_of_day(seconds: int) -> str:
    """`07:30`, with seconds only where there are some."""
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")


def format_date_time(moment: datetime) -> str:
    """`2027-03-01 06:00`, with seconds and an offset only where there are some."""
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def format_local(instant: datetime, zone: tzinfo) -> str:
    return instant.astimezone(zone).strftime("%a %Y-%m-%d %H:%M %Z")


def format_instant(instant: datetime) -> str:
    """`2027-03-01T05:00:00Z`."""
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z")
