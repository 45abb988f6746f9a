"""A team's own hours, written on one line: `Mon-Fri 09:00-18:00, Sat 10:00-14:00 America/New_York`.

This only finds the parts of the line. A schedule's own readers read each, so both take the same spellings.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.schedule import Bounds, Replicas, Rule, Schedule, Share
from tidescale.schedule.days import read_days
from tidescale.schedule.durations import format_duration
from tidescale.schedule.edges import edge_of
from tidescale.schedule.recurrence import Recurrence
from tidescale.schedule.spelling import tidy
from tidescale.schedule.yearly import LEAP_YEAR
from tidescale.schedule.zones import read_zone

EXAMPLE = "Mon-Fri 09:00-18:00 America/New_York"
LONGEST = 500
# Every pass evaluates what any team has written, so these bound the work that one team can cause.
MOST_WINDOWS = 24
_LONGEST_WINDOW = timedelta(days=31)

_CLOCK = r"(?:[0-9]{1,2}(?::[0-9]{2}){0,2} ?[ap]\.? ?m\.?|[0-9]{1,2}(?::[0-9]{2}){1,2}|noon|midnight)"
_DATED = rf"[0-9]{{4}}[-/.]?[0-9]{{1,2}}[-/.]?[0-9]{{1,2}}[t ]{_CLOCK}(?:z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_CRON_FIELD = r"[0-9a-z*?#/-]+(?:,[0-9a-z*?#/-]+)*"
_CRON = rf"(?:@[a-z]+|[0-9*][0-9*,/-]* [0-9*][0-9*,/-]*(?: {_CRON_FIELD}){{3}})"
_TO = r"(?: ?(?:-|\.\.) ?| (?:to|until) )"
_FOR = r" for ((?:[0-9.]+ ?[a-z]+ ?)*[0-9.]+ ?[a-z]+)"
# A date before a range of times, as in `2027-03-01 09:00-18:00`, is left to be read as a day.
_WINDOWS = (
    rf"({_DATED})(?:{_TO}({_DATED})|{_FOR})",
    rf"({_CLOCK})(?:{_TO}({_CLOCK})|{_FOR})",
    rf"({_CRON})(?: (?:-|\.\.|to|until) ({_CRON}|{_CLOCK})|{_FOR})",
)
_WINDOW = re.compile(rf"(?<![^ ,;&])(?:from )?(?:{'|'.join(_WINDOWS)})(?![^ ,;&])")
_SEPARATOR = re.compile(r"(;)|[,&]|\band\b")
_EXCEPT = re.compile(r"\b(?:except|skip)\b:?")
_ZONE = re.compile(r"(?:^| )([a-z_]+/[a-z].*|utc)$")
_HOURS_OR_DATE = re.compile(r"(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-4])(?=$| [a-z_]+/| utc)")
_LIKE_TIMES = re.compile(r"[0-9]:[0-9]|[0-9] ?[ap]m\b|(?:^| )[0-9.]{1,5} ?(?:-|to) ?[0-9.]{1,5}(?: |$)")


@dataclass
class _Span:
    days: tuple[str, ...] | None
    window: dict[str, str | None] = field(default_factory=dict)
    """Its `start`, and its `end` or `duration`. Empty for whole days."""
    zone: str | None = None


def read_hours(text: str, timezone: str, default: Replicas) -> Schedule:
    """The schedule that some hours stand for, under a scaler with that zone and default. Raises `InputError`."""
    if len(text) > LONGEST:
        raise InputError(f"it has {len(text):,} characters, and the limit is {LONGEST}. Ask for a preset instead.")
    found = _read(text, timezone, outside_hours(default))
    if isinstance(found, str):
        raise InputError(found)
    return found


def outside_hours(default: Replicas) -> Replicas:
    """A scaler's default, without whatever in it could raise a count."""
    if isinstance(default, Bounds):
        return "original" if default.max is None else Bounds(max=default.max)
    if isinstance(default, Share):
        return default if default.of(100) <= 100 else "original"
    return Bounds(max=default) if isinstance(default, int) and default > 0 else default


@functools.lru_cache(maxsize=4096)
def _read(text: str, timezone: str, outside: Replicas) -> Schedule | str:
    """A refusal is returned, so that it is cached too: the search for a near match is slow."""
    try:
        line = tidy(";".join(text.splitlines()))
        if not line.isprintable():
            raise InputError("it has an unprintable character. Remove that character.")
        return _schedule(line, timezone, outside)
    except InputError as error:
        problem = error.problems[0]
        return f"its {problem.path[0]}: {problem.message}" if problem.path else problem.message


def _schedule(line: str, timezone: str, outside: Replicas) -> Schedule:
    hours, *exceptions = _EXCEPT.split(line)
    spans = _spans(hours)
    skip: list[str] = []
    for exception in exceptions:
        if _WINDOW.search(exception):
            raise InputError("times follow `except`. Put the days to leave out last, after all the hours.")
        if not (items := [item for item in _items(exception) if item != ";"]):
            raise InputError("no day follows `except`. Name some, such as holidays:US.")
        for item in items:
            days, zone = _days_and_zone(item)
            skip += days
            _set_zone(spans, zone)
    zones = [span.zone for span in spans if span.zone] or [timezone]
    _set_zone(spans, zones[-1])
    rules = list(dict.fromkeys(_rule(span, skip, zones[0]) for span in spans))
    if (windows := sum(map(_windows_a_day, rules))) > MOST_WINDOWS:
        raise InputError(f"it has {windows:,} spans, and the limit is {MOST_WINDOWS}. Ask for a preset instead.")
    return Schedule(timezone=zones[0], default=outside, rules=rules)


def _spans(hours: str) -> list[_Span]:
    spans: list[_Span] = []
    days: list[str] = []
    """Those that still wait for their times."""
    parts, is_closed = list(_parts(hours)), False
    for before, part, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
        if isinstance(part, dict):
            if is_closed:
                raise InputError(
                    f"{days[0]} has no times of its own. For whole days, write 00:00-24:00; or join days with a comma."
                )
            spans.append(_Span(tuple(days) or (spans[-1].days if spans else None), part))
            days = []
        elif part == ";":
            is_closed = bool(days)
        else:
            named, zone = _days_and_zone(part, is_zone=isinstance(before, dict) and not isinstance(after, dict))
            days += named
            if not isinstance(after, dict):
                _check_is_no_range_of_hours(part)
            if zone and days:
                spans.append(_Span(tuple(days)))
                days, is_closed = [], False
            if zone and not spans:
                raise InputError(f"its time zone comes first. Put the zone after the hours, as in {EXAMPLE}.")
            _set_zone(spans, zone)
    spans += [_Span(tuple(days))] if days else []
    if not spans:
        raise InputError(f"it names no days or times. Write hours such as {EXAMPLE}.")
    if spans[0].days is None and not all(span.window for span in spans):
        raise InputError(f"its days follow its times. Put them first, as in {EXAMPLE}.")
    return spans


def _check_is_no_range_of_hours(item: str) -> None:
    """`09-17` without times would be one day a year, and its team would sleep through all the others."""
    if found := _HOURS_OR_DATE.match(item):
        month, day = found.groups()
        raise InputError(
            f"{shown(found[0])} could be hours or a date. For hours, write {month}:00-{day}:00; for a date in every "
            f"year, write {LEAP_YEAR.replace(month=int(month)):%b} {int(day)}."
        )


def _parts(hours: str) -> Iterator[str | dict[str, str | None]]:
    """Each window's fields, and the items and semicolons around them."""
    position = 0
    for found in _WINDOW.finditer(hours):
        yield from _items(hours[position : found.start()])
        groups = found.groups()
        start, end, duration = next(groups[at : at + 3] for at in range(0, len(groups), 3) if groups[at])
        yield {"start": start, "end": end, "duration": duration}
        position = found.end()
    yield from _items(hours[position:])


def _items(text: str) -> list[str]:
    return [item for part in _SEPARATOR.split(text) if (item := (part or "").strip().removesuffix(":").strip())]


def _days_and_zone(item: str, is_zone: bool = False) -> tuple[tuple[str, ...], str | None]:
    """With `is_zone`, an item that is neither is refused as a zone."""
    if found := _ZONE.search(item):
        head = item[: found.start()]
        return _days(head) if head else (), read_zone(found[1])
    try:
        return _days(item), None
    except InputError as no_days:
        head, _, last = item.rpartition(" ")
        try:
            return _days(head) if head else (), read_zone(last)
        except InputError:
            if is_zone:
                return (), read_zone(item)
            raise no_days from None


def _days(text: str) -> tuple[str, ...]:
    try:
        return read_days(text)
    except InputError as error:
        if _LIKE_TIMES.search(text):
            raise InputError(
                f"{shown(text)} has no range of times that can be read. Write one as 09:00-18:00 or 9am-6pm."
            ) from None
        raise InputError(error.problems[0].message) from None


def _set_zone(spans: list[_Span], zone: str | None) -> None:
    for span in spans:
        span.zone = span.zone or zone


def _rule(span: _Span, skip: list[str], timezone: str) -> Rule:
    zone = None if span.zone == timezone else span.zone
    rule = Rule.model_validate(
        {"days": span.days, "skip": skip, "timezone": zone, **span.window, "replicas": "original"}
    )
    if rule.duration and rule.duration > _LONGEST_WINDOW:
        raise InputError(f"a span lasts for over {_LONGEST_WINDOW.days} days. Write a range of dates instead.")
    end = f" for {format_duration(rule.duration)}" if rule.duration else f"-{rule.end}"
    name = " ".join(filter(None, (",".join(rule.days or ()), rule.start and rule.start + end, zone)))
    # One with too long a name goes by its position.
    return rule.model_copy(update={"name": name}) if len(name) <= 100 else rule


def _windows_a_day(rule: Rule) -> int:
    start = edge_of(rule.start or "00:00")
    return len(start.times) if isinstance(start, Recurrence) else 1
