"""Public holidays by place, such as `DE-BE`. The `holidays` package is slow to import, so each use imports it."""

import functools
from collections import Counter
from datetime import date
from typing import TYPE_CHECKING

from tidescale.errors import InputError
from tidescale.inputs import shown, suggestion

if TYPE_CHECKING:
    from holidays import HolidayBase


@functools.lru_cache(maxsize=1024)
def read_place(text: str) -> str:
    """`CC` or `CC-SUBDIVISION` as the `holidays` package spells it, from any letter case."""
    from holidays.registry import COUNTRIES

    typed_country, dash, typed_region = (part.strip() for part in text.partition("-"))
    # An entry is the country's name, its two-letter code, and then its other codes.
    codes = {code: entry[1] for entry in COUNTRIES.values() for code in entry[1:]}
    country = codes.get(typed_country.upper())
    if country is None:
        names = {entry[0].lower(): entry[1] for entry in COUNTRIES.values()}
        example = names.get(typed_country.replace(" ", ""), "DE or holidays:DE-BE")
        raise InputError(
            f"no holidays are known for the country {shown(typed_country.upper())}. "
            f"Use its two-letter ISO code, such as holidays:{example}."
        )
    if not dash:
        return country
    calendar = _calendar(country)
    regions = {**calendar.subdivisions_aliases, **{region: region for region in calendar.subdivisions}}
    for name, region in regions.items():
        if name.lower() == typed_region.lower():
            return f"{country}-{region}"
    known = ", ".join(calendar.subdivisions)
    fix = f"{suggestion(typed_region, regions)} It has {known}." if known else f" Write holidays:{country}."
    raise InputError(f"{country} has no subdivision {shown(typed_region.upper())}.{fix}")


@functools.lru_cache(maxsize=4096)
def holidays_in(place: str, year: int) -> frozenset[date]:
    """The place's public holidays in a year, with the weekdays on which some are observed."""
    return frozenset(_calendar(place, year))


def holiday_name(place: str, day: date) -> str | None:
    return _calendar(place, day.year).get(day) if day in holidays_in(place, day.year) else None


def widely_kept(country: str, year: int) -> dict[date, str]:
    """The days, with their names, that most of a country's subdivisions keep and its own calendar lacks."""
    national = _calendar(country, year)
    regional = [_calendar(f"{country}-{region}", year) for region in national.subdivisions]
    keepers = Counter(day for calendar in regional for day in calendar.keys() - national.keys())
    return {
        day: Counter(calendar[day] for calendar in regional if day in calendar).most_common(1)[0][0]
        for day in sorted(keepers)
        if keepers[day] * 2 > len(regional)
    }


def regions_of(country: str) -> tuple[str, ...]:
    """The codes of a country's subdivisions."""
    return tuple(_calendar(country).subdivisions)


def _calendar(place: str, year: int | None = None) -> "HolidayBase":
    import holidays

    country, _, region = place.partition("-")
    return holidays.country_holidays(country, subdiv=region or None, years=year, expand=False, language="en_US")
