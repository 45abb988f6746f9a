"""kube-downscaler's lists of time spans, such as `Mon-Fri 07:30-20:30 Europe/Berlin`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.migration.clocks import read_tool_zone
from tidescale.migration.downscaler.controller import Controller
from tidescale.migration.week import DAY, WeekMask, between
from tidescale.schedule.days import WEEKDAYS

EVER = datetime(2999, 1, 1, tzinfo=UTC)

_DAY = "|".join(WEEKDAYS)
_RECURRING = re.compile(
    rf"(?:(?P<days>(?:{_DAY})-(?:{_DAY})) )?(?P<start>[0-9]{{2}}:[0-9]{{2}})-(?P<end>[0-9]{{2}}:[0-9]{{2}})"
    r"(?: (?P<zone>[a-z0-9/_+-]+))?",
    re.IGNORECASE,
)
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}"
_OFFSET = r"[-+][0-9]{2}:[0-9]{2}"
_GO_STAMP = rf"{_STAMP}(?:\.[0-9]+)?(?:Z|{_OFFSET})"
_ABSOLUTE = {False: f"({_STAMP}{_OFFSET})-({_STAMP}{_OFFSET})", True: f"({_GO_STAMP}) *- *({_GO_STAMP})"}
_OPEN_ENDED = f"(from|until) *-? *({_GO_STAMP})"


@dataclass
class Spans:
    always: bool = False
    weekly: dict[str, WeekMask] = field(default_factory=dict)
    """By zone."""
    dated: list[tuple[datetime, datetime]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.always or bool(self.weekly or self.dated)


def read_spans(
    text: str, controller: Controller, now: datetime, idle: Callable[[str], None], odd: Callable[[str], None]
) -> Spans:
    """Refuses what the tool refuses, as it then leaves the workload alone.

    `idle` is told of spans that never match, and `odd` of times that the tool reads though no clock shows them.
    """
    spans = Spans()
    words = {"always": True, "never": False} | ({"true": True, "false": False} if controller.is_go else {})
    for item in (item.strip() for item in text.split(",")):
        if (word := (item if controller.is_go else text).lower()) in words:
            spans.always |= words[word]
        elif found := re.fullmatch(_ABSOLUTE[controller.is_go], item):
            _add_dated(spans, item, instant(found[1]), instant(found[2]), idle)
        elif controller.is_go and (found := re.fullmatch(_OPEN_ENDED, item)):
            start, end = (instant(found[2]), EVER) if found[1] == "from" else (today(now), instant(found[2]))
            _add_dated(spans, item, start, end, idle)
        elif found := _RECURRING.fullmatch(" ".join(item.split()) if controller.is_go else item):
            zone, week = _recurring(found, controller, odd)
            if week:
                spans.weekly[zone] = spans.weekly.get(zone, 0) | week
            else:
                idle(f"{shown(item)} never matches, as it does not end after it starts on the same day.")
        else:
            raise InputError(
                f"{shown(item)} is not a time span that kube-downscaler reads, so it leaves the workloads alone. "
                "Write one like Mon-Fri 07:30-20:30 Europe/Berlin."
            )
    return spans


def instant(text: str) -> datetime:
    """In UTC, if it has no offset."""
    try:
        moment = datetime.fromisoformat(text).replace(microsecond=0)
    except ValueError:
        raise InputError(f"{shown(text)} is not a date and time. Write one like 2027-01-05T08:00:00Z.") from None
    return min(max(moment if moment.tzinfo else moment.replace(tzinfo=UTC), datetime(1971, 1, 1, tzinfo=UTC)), EVER)


def today(now: datetime) -> datetime:
    return now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _add_dated(spans: Spans, item: str, start: datetime, end: datetime, idle: Callable[[str], None]) -> None:
    if start < end:
        spans.dated.append((start, end))
    else:
        idle(f"{shown(item)} holds no time from now on.")


def _minute(time: str, is_go: bool, odd: Callable[[str], None]) -> int:
    """The Python version checks no range, and the Go version takes hours up to 24."""
    hours, minutes = map(int, time.split(":"))
    if is_go and (hours > 24 or minutes > 59):
        raise InputError(
            f"GoKubeDownscaler refuses the time {time}. Write one from 00:00 to 24:00, and a second span for the next "
            "morning."
        )
    minute = min(hours * 60 + minutes, DAY)
    if (read := f"{minute // 60:02}:{minute % 60:02}") != time:
        odd(f"{time} is not a time of day. kube-downscaler took it as {read}, and so does the schedule.")
    return hours * 60 + minutes


def _recurring(found: re.Match[str], controller: Controller, odd: Callable[[str], None]) -> tuple[str, WeekMask]:
    zone = found["zone"] or controller.setting("timezone")
    days = (found["days"] or controller.setting("weekframe")).lower()
    if not zone or not re.fullmatch(f"({_DAY})-({_DAY})", days):
        missing, variable = ("days", "DEFAULT_WEEKFRAME") if zone else ("zone", "DEFAULT_TIMEZONE")
        raise InputError(f"{shown(found[0])} has no {missing}, and no {variable} in the files gives that. Add one.")
    if not controller.is_go and not re.fullmatch("[a-zA-Z/_]+", zone):
        raise InputError(f"kube-downscaler cannot read the zone {shown(zone)}. Write one like Europe/Berlin.")
    first, last = map(WEEKDAYS.index, days.split("-"))
    start, end = (_minute(found[edge], controller.is_go, odd) for edge in ("start", "end"))
    # The Go version wraps past midnight, but still tests the weekday of the moment itself.
    parts = [(0, end), (start, DAY)] if controller.is_go and start > end else [(start, end)]
    in_a_day = sum(between(low, min(high, DAY)) for low, high in parts if low < min(high, DAY))
    return read_tool_zone(zone), sum(in_a_day << (first + step) % 7 * DAY for step in range((last - first) % 7 + 1))
