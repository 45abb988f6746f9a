import pytest

from tidescale.errors import InputError
from tidescale.schedule import Schedule, parse_instant

PEAK = {"days": "mon-fri", "start": "10:00", "end": "12:00", "ramp": "30m", "replicas": {"min": 10}}
OFFICE = {"days": "mon-fri", "start": "07:00", "end": "19:00", "replicas": "original"}


def refusal(default, *rules):
    with pytest.raises(InputError) as error:
        Schedule(timezone="Europe/Berlin", default=default, rules=rules)
    [problem] = error.value.problems
    return f"{problem.field}: {problem.message}"


@pytest.mark.parametrize(
    ("default", "replicas", "fix"),
    [
        (2, "original", "Write {min: 2} or a share in the place of 2"),
        ("original", 10, "Write {min: 10} or a share in the place of 10"),
        (2, {"min": 10}, "Write {min: 2} or a share in the place of 2"),
        ("original", {"max": 4}, "Write a share, such as {max: 50%}, in the place of {max: 4}"),
        ({"min": 2}, {"min": "200%"}, "Write both with counts"),
        (3, 3, "Change replicas or the default"),
    ],
)
def test_a_pair_with_no_steps_between_is_refused_with_the_fix(default, replicas, fix):
    message = refusal(default, PEAK | {"replicas": replicas})

    assert message.startswith("rules[0].ramp: has no steps")
    assert fix in message


@pytest.mark.parametrize(
    "days", ["mon-fri", "last-day", "02-29", "holidays:DE", "2026-12-24", "2040-01-01..2040-03-01"]
)
def test_a_rule_below_that_the_ramp_ever_meets_must_have_steps_too(days):
    message = refusal("original", PEAK, OFFICE | {"days": days, "replicas": 4})

    assert "has no steps between 4 (rules[1]) and {min: 10}" in message


@pytest.mark.parametrize(
    ("default", "rules"),
    [
        ("original", [PEAK, {"start": "0 2 * * SUN", "duration": "3h", "replicas": 8}]),
        ("original", [OFFICE | {"days": "mon", "replicas": 8}, PEAK]),
        (2, [PEAK, OFFICE]),
    ],
)
def test_a_value_that_the_ramp_never_starts_from_needs_no_steps(default, rules):
    schedule = Schedule(timezone="Europe/Berlin", default=default, rules=rules)

    assert schedule.at(parse_instant("2027-01-05T09:30+01")).to_json()["replicas"] == {"min": 2}


def test_a_default_that_one_skipped_date_lays_bare_must_have_steps():
    assert "between 2 (the default) and" in refusal(2, PEAK, OFFICE | {"skip": "2031-12-24"})


def test_the_steps_of_all_ramps_have_a_limit():
    hourly = {"start": "0 * * * *", "duration": "5m", "ramp": "20m", "ramp_steps": 20, "replicas": 40}

    assert len(Schedule(timezone="UTC", default=0, rules=[hourly]).possible_replicas) == 21
    assert refusal(0, hourly, hourly).startswith("rules[1].ramp: brings the schedule's ramps to 960 steps")
