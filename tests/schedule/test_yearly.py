from datetime import UTC, datetime, timedelta

import pytest

from tidescale.schedule import Rule, Schedule


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("12-24", "12-24"),
        ("--12-24", "12-24"),
        ("Dec 24", "12-24"),
        ("1st January", "01-01"),
        ("24-Dec", "12-24"),
        ("12-24..12-24", "12-24"),
        ("12-24 .. 01-02", "12-24..01-02"),
        ("12-24 \u2013 01-02", "12-24..01-02"),
        ("Dec 24 to Jan 2", "12-24..01-02"),
    ],
)
def test_a_yearly_date_has_one_spelling(typed, meant):
    assert Rule(days=typed, replicas=1).days == (meant,)


@pytest.mark.parametrize(
    ("days", "year", "dates"),
    [
        ("12-24", 2031, ["12-24"]),
        ("12-30..01-02", 2027, ["01-01", "01-02", "12-30", "12-31"]),
        ("02-29", 2027, []),
        ("02-29", 2028, ["02-29"]),
        ("02-29..03-01", 2027, ["03-01"]),
        ("02-28..03-01", 2028, ["02-28", "02-29", "03-01"]),
    ],
)
def test_yearly_dates_come_round_in_every_year_that_has_them(days, year, dates):
    schedule = Schedule(timezone="UTC", default=0, rules=[Rule(days=days, replicas=1)])
    each = (datetime(year, 1, 1, tzinfo=UTC) + timedelta(day) for day in range(366))

    assert [f"{day:%m-%d}" for day in each if day.year == year and schedule.at(day).replicas] == dates
