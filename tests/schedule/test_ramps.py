from datetime import UTC, datetime, timedelta

import pytest

from tidescale.schedule import Bounds, Decision, Rule, Schedule, parse_instant
from tidescale.schedule.spans import spans
from tidescale.schedule.zones import load_zone

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
PEAK = {"name": "peak", "start": "08:00", "end": "18:00", "ramp": "30m", "replicas": 10}
CLIMB = "07:30=2 07:36=4 07:42=6 07:48=8 07:54=10"
DESCENT = "18:06=8 18:12=6 18:18=4 18:24=2 18:30=0"


def utc(*rules, default=0, **fields):
    return Schedule(timezone="UTC", default=default, rules=rules, **fields)


def changes(schedule, start=MONDAY, hours=24):
    zone, (_, *later) = load_zone(schedule.timezone), spans(schedule, start, start + timedelta(hours=hours))
    return " ".join(f"{span.start.astimezone(zone):%H:%M}={span.replicas}" for span in later)


def test_a_ramp_is_complete_when_the_window_opens_and_comes_down_after_it_ends():
    assert changes(utc(PEAK)) == f"{CLIMB} {DESCENT}"


def test_a_step_is_an_ordinary_decision_under_its_rules_name():
    schedule = utc(PEAK | {"replicas": {"min": "200%"}}, default="original")

    assert schedule.at(parse_instant("2027-01-04T07:40Z")) == Decision(
        Bounds(min="140%"), "peak", parse_instant("2027-01-04T07:42Z")
    )
    assert schedule.at(MONDAY) == Decision("original", None, parse_instant("2027-01-04T07:30Z"))


def test_a_ramp_to_fewer_replicas_gets_there_only_when_the_window_opens_and_leaves_as_it_ends():
    assert changes(utc(PEAK | {"replicas": 0}, default=10)) == (
        "07:36=8 07:42=6 07:48=4 07:54=2 08:00=0 18:00=2 18:06=4 18:12=6 18:18=8 18:24=10"
    )


def test_a_lead_moves_the_climb_and_leaves_the_way_down():
    assert changes(utc(PEAK | {"lead": "1h"})) == f"{CLIMB.replace('07:', '06:')} {DESCENT}"


def test_steps_that_round_to_one_count_are_one_step():
    assert changes(utc(PEAK | {"replicas": 4}, default=2)) == "07:30=3 07:42=4 18:18=3 18:30=2"


def test_a_ramp_starts_from_and_ends_at_whatever_would_be_due_without_its_rule():
    morning = {"start": "06:00", "end": "12:00", "replicas": 5}

    assert changes(utc(PEAK, morning)) == f"06:00=5 07:30=6 07:36=7 07:42=8 07:48=9 07:54=10 {DESCENT}"


def test_a_rule_above_hides_a_ramp():
    upgrade = {"start": "07:00", "end": "07:45", "replicas": 1}

    assert changes(utc(upgrade, PEAK)) == f"07:00=1 07:45=6 07:48=8 07:54=10 {DESCENT}"


@pytest.mark.parametrize(("held", "expected"), [(0, ""), (1, "08:00=1 18:00=0")])
def test_nothing_climbs_to_a_window_that_a_rule_above_holds_down(held, expected):
    assert changes(utc({"start": "08:00", "end": "18:00", "replicas": held}, PEAK)) == expected


def test_a_ramp_still_leads_to_a_window_that_a_rule_above_raises():
    launch = {"start": "08:00", "end": "09:00", "replicas": 50}

    assert changes(utc(launch, PEAK)) == f"{CLIMB} 08:00=50 09:00=10 {DESCENT}"


@pytest.mark.parametrize("duration", ["12h", "13h"])
def test_windows_that_touch_or_overlap_have_no_ramp_between_them(duration):
    rule = {"days": "mon", "start": "0 8,20 * * *", "duration": duration, "ramp": "30m", "replicas": 10}

    assert changes(utc(rule), hours=30) == CLIMB


@pytest.mark.parametrize(
    "rules",
    [
        [{"start": "0 11,13 * * *", "duration": "90m"}],
        [{"start": "11:00", "end": "12:30"}, {"start": "13:00", "end": "14:30"}],
        [{"start": "13:00", "end": "14:30"}, {"start": "11:00", "end": "12:30"}],
    ],
)
def test_in_a_short_gap_the_way_down_meets_the_next_climb(rules):
    schedule = utc(*(rule | {"ramp": "30m", "replicas": 10} for rule in rules))

    assert changes(schedule, MONDAY + timedelta(hours=12), 2) == "12:36=8 12:42=6 12:48=8 12:54=10"


def test_whole_days_ramp_on_the_days_beside_them():
    schedule = utc({"days": "mon-tue", "ramp": "1h", "ramp_steps": 2, "replicas": 10})

    assert changes(schedule, MONDAY - timedelta(1), 96) == "23:00=5 23:30=10 00:30=5 01:00=0"


def test_a_ramp_is_elapsed_time_when_the_clocks_go_forward():
    rule = {"start": "03:30", "end": "12:00", "ramp": "90m", "ramp_steps": 3, "replicas": 3}
    schedule = Schedule(timezone="Europe/Berlin", default=0, rules=[rule])

    assert changes(schedule, parse_instant("2027-03-27T22:00Z"), 6) == "01:00=1 01:30=2 03:00=3"


@pytest.mark.parametrize(("rule", "whole"), [({"skip": "01-04"}, None), ({}, "01-04")])
def test_a_window_that_is_skipped_has_no_ramp(rule, whole):
    assert changes(utc(PEAK | rule, skip=whole)) == ""


def test_the_rules_stay_as_they_were_written_and_the_steps_are_among_what_is_possible():
    schedule = utc(PEAK)

    assert schedule.rules == (Rule(**PEAK),)
    assert schedule.model_dump(mode="json", exclude_none=True)["rules"] == [PEAK | {"ramp_steps": 5}]
    assert schedule.possible_replicas == {0, 2, 4, 6, 8, 10}


def test_a_ramp_is_found_a_year_ahead():
    schedule = utc({"start": "2028-01-01 00:00", "duration": "1h", "ramp": "7d", "replicas": 10})

    assert schedule.at(MONDAY).until == datetime(2027, 12, 25, tzinfo=UTC)


@pytest.mark.parametrize("year", [1970, 2999])
def test_the_longest_ramp_works_in_the_first_and_last_year(year):
    assert utc(PEAK | {"ramp": "7d"}).at(MONDAY.replace(year=year)) == Decision(10, "peak", None)
