"""Dates that come round each year, such as `12-24`."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from tidescale.errors import InputError
from tidescale.inputs import shown

LEAP_YEAR = date(2000, 1, 1)
_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])}

_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = f"(?P<month>{'|'.join(MONTH_NUMBERS)})"
# ISO 8601 puts two dashes in the place of the year.
_SPELLINGS = ("(?:--)?(?P<month>[0-9]{2})-(?P<day>[0-9]{2})", f"{_MONTH}[ -]{_DAY}", f"{_DAY}[ -]{_MONTH}")
_DOUBTFUL = r"[0-9]{1,2}[-/.][0-9]{1,2}\.?"
_FIX = "For a date in every year, write month-day with two digits each, such as 12-24 or 01-02."


def read_yearly(text: str) -> str | None:
    """`12-24`, from tidied text. None if the text does not look like a date without a year."""
    found = next(filter(None, (re.fullmatch(spelling, text) for spelling in _SPELLINGS)), None)
    if found is None:
        if re.fullmatch(_DOUBTFUL, text):
            raise InputError(f"{shown(text)} could be read in more than one way. {_FIX} For weekdays, write mon-fri.")
        return None
    try:
        day = LEAP_YEAR.replace(month=MONTH_NUMBERS.get(found["month"]) or int(found["month"]), day=int(found["day"]))
    except ValueError:
        raise InputError(f"{shown(text)} is not a date in the calendar. {_FIX}") from None
    return f"{day:%m-%d}"


def is_yearly(item: str) -> bool:
    """Of an item of `days` or `skip`, in its one spelling."""
    return item[:2].isdigit() and item[2] == "-"


def yearly_dates(item: str) -> Iterator[tuple[int, int]]:
    """The month and day of each date in it. A range may run over the new year."""
    first, last = (date.fromisoformat(f"{LEAP_YEAR.year}-{end}") for end in (item[:5], item[-5:]))
    start = (first - LEAP_YEAR).days
    for offset in range((last - first).days % 366 + 1):
        day = LEAP_YEAR + timedelta((start + offset) % 366)
        yield day.month, day.day
