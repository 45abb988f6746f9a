"""What is allowed in a schedule, but is probably not what its author meant."""

import functools
from collections.abc import Iterator
from datetime import datetime, timedelta

from tidescale.errors import Problem
from tidescale.schedule.days import places_in
from tidescale.schedule.document import Document, load_file
from tidescale.schedule.public_holidays import holidays_in, regions_of, widely_kept
from tidescale.schedule.schedule import Schedule, read_document, timetable_of
from tidescale.schedule.timetable import Timetable
from tidescale.schedule.wall import instant_of
from tidescale.schedule.windows import Windows, windows_of
from tidescale.schedule.yearly import is_yearly


def check_file(path: str, year: int) -> list[Problem]:
    """The warnings about a schedule file, with examples from the given year. Raises `InputError` if it is refused."""
    return check_document(load_file(path), year)


def check_document(document: Document, year: int) -> list[Problem]:
    return list(map(document.locate, warnings_about(read_document(Schedule, document), year)))


def warnings_about(schedule: Schedule, year: int) -> Iterator[Problem]:
    return (Problem(f"warning: {message}", path) for path, message in _doubts(schedule, year))


def _doubts(schedule: Schedule, year: int) -> Iterator[tuple[tuple[str | int, ...], str]]:
    yield from ((("skip",), message) for message in _about_days(schedule.skip or (), year))
    timetable = timetable_of(schedule)
    for index, rule in enumerate(schedule.rules):
        for field, items in (("days", rule.days), ("skip", rule.skip)):
            yield from ((("rules", index, field), message) for message in _about_days(items or (), year))
        if schedule.skip and _is_skipped_whole(timetable.windows[index], windows_of(rule, schedule.timezone)):
            fix = "Take that date out of it, or move skip to the rules that it is meant for."
            yield ("rules", index), f"never applies, as the schedule's skip covers each day that it starts on. {fix}"
        if rule.ramp and not _has_a_step(timetable, index):
            fix = "Move the two further apart, or use lead in the place of ramp."
            yield ("rules", index, "ramp"), f"is a single jump, as no count lies between its ends. {fix}"


def _about_days(items: tuple[str, ...], year: int) -> Iterator[str]:
    places = list(places_in(items))
    for place in places:
        narrowed = any(other.startswith(f"{place}-") for other in places)
        if "-" not in place and not narrowed and (message := _bare_country(place, year)):
            yield message
    for item in filter(is_yearly, items):
        first, last = item[:5], item[-5:]
        if last < first and last[:2] == first[:2]:
            yield f"{item} runs over the new year, and so is nearly all of it. Did you mean {last}..{first}?"


def _is_skipped_whole(windows: Windows, unskipped: Windows) -> bool:
    """Only of a rule for particular dates: its author has hardly meant those to be skipped."""
    days, skip = windows.days, windows.skip
    if isinstance(windows.start, datetime):
        start = instant_of(windows.zone, windows.start)
        return any(unskipped.between(start, start)) and not any(windows.between(start, start))
    if days is None or skip is None or days.weekdays or days.last_day or days.last_weekday:
        return False
    ranges = zip(days.range_starts, days.range_reaches, strict=True)
    dates = (start + timedelta(day) for start, end in ranges for day in range((end - start).days + 1))
    return {*days.places} <= {*skip.places} and days.yearly <= skip.yearly and all(day in skip for day in dates)


def _has_a_step(timetable: Timetable, index: int) -> bool:
    goal = timetable.due(index)
    return any(
        step not in (base, goal) for base in timetable.bases(index) for step in timetable.steps(index, base) or ()
    )


@functools.cache
def _bare_country(country: str, year: int) -> str | None:
    lacking = widely_kept(country, year)
    if not lacking:
        return None
    regions = regions_of(country)
    example = next((r for r in regions if lacking.keys() <= holidays_in(f"{country}-{r}", year)), regions[0])
    return (
        f"holidays:{country} lacks days that most of its subdivisions keep: "
        f"{', '.join(f'{name} ({day})' for day, name in lacking.items())}. "
        f"Name yours, such as holidays:{country}-{example}."
    )
