import copy
import os
import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pytest

from tidescale.errors import InputError
from tidescale.schedule import Bounds, Decision, Rule, Schedule, Share, parse_instant

EXAMPLE = Path(__file__).parents[2] / "examples" / "office-hours.yaml"
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def utc(*rules, default=0):
    return Schedule(timezone="UTC", default=default, rules=rules)


def test_a_decision_names_the_rule_that_won_by_name_or_by_position():
    schedule = utc(Rule(name="lunch", start="12:00", end="13:00", replicas=1), Rule(days="mon", replicas=2))

    assert [schedule.at(NOON + timedelta(hours=hours)).rule for hours in (0, 1, 24 + 1)] == ["lunch", "rule 2", None]


@pytest.mark.parametrize(
    ("replicas", "plain"), [(3, 3), ("original", "original"), (Share("50%"), "50%"), (Bounds(min=6), {"min": 6})]
)
def test_a_decision_turns_into_plain_values(replicas, plain):
    decision = utc(Rule(name="day", days="mon", replicas=replicas)).at(NOON)

    assert decision == Decision(replicas, "day", datetime(2027, 1, 5, tzinfo=UTC))
    assert decision.to_json() == {"replicas": plain, "rule": "day", "until": "2027-01-05T00:00:00Z"}


@pytest.mark.parametrize("instant", [NOON.replace(tzinfo=None), NOON.date(), "2027-01-04T12:00Z"])
def test_an_instant_must_be_a_datetime_with_a_zone(instant):
    with pytest.raises(InputError, match="not a datetime with a time zone"):
        utc().at(instant)


@pytest.mark.parametrize("year", [1, 9999])
def test_an_instant_in_a_year_out_of_range_is_refused(year):
    with pytest.raises(InputError, match="1970 to 2999"):
        utc().at(NOON.replace(year=year))


@pytest.mark.parametrize("year", [1970, 2999])
def test_the_longest_duration_and_lead_work_in_the_first_and_last_year(year):
    schedule = utc(Rule(start="07:00", duration="3660d", lead="3660d", replicas=1))

    assert schedule.at(NOON.replace(year=year)) == Decision(1, "rule 1", None)


def test_the_last_microsecond_before_a_window_is_outside_it():
    schedule = utc(Rule(start="12:00", end="13:00", replicas=1))

    assert schedule.at(NOON - timedelta(microseconds=1)) == Decision(0, None, NOON)


def test_a_change_is_seen_exactly_400_days_ahead_and_no_further():
    launch = NOON + timedelta(400)
    schedule = utc(Rule(start=launch, duration="1h", replicas=1))

    assert schedule.at(NOON).until == launch
    assert schedule.at(NOON - timedelta(seconds=1)).until is None


@pytest.mark.parametrize(
    ("days", "open_on"),
    [
        ("last-day", [date(2027, 1, 31), date(2027, 2, 28), date(2027, 3, 31)]),
        ("last-weekday", [date(2027, 1, 29), date(2027, 2, 26), date(2027, 3, 31)]),
        ("holidays:DE-BE", [date(2027, 1, 1), date(2027, 3, 8), date(2027, 3, 26), date(2027, 3, 29)]),
        ("holidays:DE", [date(2027, 1, 1), date(2027, 3, 26), date(2027, 3, 29)]),
        (["2027-02-01..2027-02-04", "2027-02-02"], [date(2027, 2, day) for day in (1, 2, 3, 4)]),
    ],
)
def test_days_pick_their_dates(days, open_on):
    schedule = utc(Rule(days=days, replicas=1))
    quarter = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(day) for day in range(90)]

    assert [day.date() for day in quarter if schedule.at(day).replicas] == open_on


def test_a_schedules_skip_joins_that_of_each_rule_on_the_rules_own_clock():
    night = Rule(timezone="Asia/Tokyo", start="02:00", end="03:00", skip="01-06", replicas=1)
    schedule = Schedule(timezone="UTC", default=0, skip="01-05", rules=[night, Rule(days="tue", replicas=2)])

    assert schedule.at(NOON) == Decision(0, None, parse_instant("2027-01-07T02:00+09"))
    assert schedule.rules[0].skip == ("01-06",)


def test_a_holiday_that_is_observed_in_the_year_before_counts():
    assert utc(Rule(days="holidays:US", replicas=1)).at(parse_instant("2027-12-31T12:00Z")).replicas == 1


@pytest.mark.parametrize(
    ("window", "instant", "until"),
    [
        ({"start": "00:00", "end": "24:00", "days": "mon"}, "2027-01-04T00:00+01", "2027-01-05T00:00+01"),
        ({"days": "sun"}, "2027-03-28T00:00+01", "2027-03-29T00:00+02"),
        ({"days": "mon", "lead": "1h"}, "2027-01-03T23:00+01", "2027-01-05T00:00+01"),
        ({"start": "0 19 * * FRI", "end": "0 7 * * MON"}, "2027-01-10T23:00+01", "2027-01-11T07:00+01"),
        ({"start": "0 0 1 NOV *", "end": "0 0 1 MAR *"}, "2027-02-20T00:00+01", "2027-03-01T00:00+01"),
        ({"start": "2027-03-01 22:00", "end": "06:00"}, "2027-03-01T22:00+01", "2027-03-02T06:00+01"),
        ({"start": "2027-03-01 22:00Z", "end": "23:30"}, "2027-03-01T23:00+01", "2027-03-01T23:30+01"),
        ({"start": "01:00", "end": "02:30"}, "2027-10-31T01:00+02", "2027-10-31T02:30+02"),
        ({"start": "02:30", "duration": "1h"}, "2027-03-28T03:00+02", "2027-03-28T04:00+02"),
    ],
)
def test_an_open_window_closes_where_its_rule_says(window, instant, until):
    schedule = Schedule(timezone="Europe/Berlin", default=0, rules=[Rule(**window, replicas=1)])

    assert schedule.at(parse_instant(instant)) == Decision(1, "rule 1", parse_instant(until))


def test_a_thousand_busy_rules_that_change_nothing_have_no_next_change():
    busy = [Rule(start=f"{n % 15}/15 * * * *", duration=f"{n // 15 + 1}s", replicas=3) for n in range(999)]

    assert utc(*busy, Rule(replicas=3)).at(NOON) == Decision(3, "rule 1", None)


def test_a_change_is_found_behind_a_year_of_windows_that_join_up():
    schedule = utc(Rule(start="*/15 * * * *", duration="15m", skip="2027-12-24", replicas=3))

    assert schedule.at(NOON).until == datetime(2027, 12, 24, tzinfo=UTC)


def test_the_stored_form_is_spelt_like_a_schedule_file():
    assert Schedule.from_file(EXAMPLE).model_dump(mode="json", exclude_none=True) == {
        "timezone": "Europe/Berlin",
        "default": 0,
        "rules": [
            {"name": "launch", "start": "2027-03-01 06:00", "end": "2027-03-03 00:00", "replicas": 20},
            {"name": "batch", "start": "0 2 * * SUN", "duration": "3h", "replicas": 8},
            {
                "name": "office",
                "days": ["mon-fri"],
                "skip": ["holidays:DE-BE", "2026-12-24", "2026-12-28..2026-12-31"],
                "start": "07:30",
                "end": "19:00",
                "lead": "10m",
                "replicas": "original",
            },
        ],
    }


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_schedule_that_has_been_used_survives_copying(clone):
    schedule = utc(*Schedule.from_file(EXAMPLE).rules, Rule(days="sat", replicas=Bounds(min=1)), default="50%")
    decision = schedule.at(NOON)

    twin = clone(schedule)

    assert {schedule: "same"}[twin] == "same"
    assert twin.at(NOON) == decision
    assert twin.default.of(3) == 2


def test_the_zones_of_the_host_never_matter(tmp_path):
    (tmp_path / "Europe").mkdir()
    (tmp_path / "Europe" / "Berlin").write_bytes(files("tzdata").joinpath("zoneinfo/Asia/Tokyo").read_bytes())
    program = (
        "from tidescale.schedule import *\n"
        "schedule = Schedule(timezone='Europe/Berlin', default=0, rules=[Rule(days='tue', replicas=1)])\n"
        "print(schedule.at(parse_instant('2027-01-04T12:00Z')).until)"
    )
    environ = {**os.environ, "PYTHONTZPATH": str(tmp_path), "TZ": "Pacific/Auckland"}

    assert subprocess.check_output([sys.executable, "-c", program], env=environ) == b"2027-01-04 23:00:00+00:00\n"
