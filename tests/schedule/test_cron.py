from datetime import UTC, datetime
from itertools import islice

import pytest

from tidescale.schedule import Rule, Schedule
from tidescale.schedule.cron import last_firing


def openings(cron):
    schedule = Schedule(timezone="UTC", default=0, rules=[Rule(start=cron, duration="30s", replicas=1)])
    instant = datetime.fromisoformat("2027-01-01T00:00:45Z")
    while instant := schedule.at(instant).until:
        if schedule.at(instant).replicas:
            yield f"{instant:%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("cron", "first"),
    [
        ("@weekly", ["01-03 00:00", "01-10 00:00"]),
        ("0 9 L * *", ["01-31 09:00", "02-28 09:00"]),
        ("0 9 * * FRI#2", ["01-08 09:00", "02-12 09:00"]),
        *((f"0 9 * * {last}", ["01-29 09:00", "02-26 09:00"]) for last in ("L5", "5L", "FRI#L")),
        ("0 9 13 * FRI", ["01-01 09:00", "01-08 09:00", "01-13 09:00"]),
        ("0 9 2 * MON#2", ["01-02 09:00", "01-11 09:00", "02-02 09:00"]),
        ("0 9 ? March Monday", ["03-01 09:00", "03-08 09:00"]),
        ("0 23-1 * * SAT-SUN", ["01-02 00:00", "01-02 01:00", "01-02 23:00", "01-03 00:00"]),
        ("0 9 * * 0-7", ["01-01 09:00", "01-02 09:00"]),
        ("0 9 * * MON,FRI#2", ["01-04 09:00", "01-08 09:00", "01-11 09:00", "01-18 09:00"]),
        ("0 9 * * SUN-SAT#2", [*(f"01-{day:02} 09:00" for day in range(8, 15)), "02-08 09:00"]),
        ("0 9 * * WED", ["01-06 09:00", "01-13 09:00"]),
    ],
)
def test_a_cron_expression_opens_windows_when_cron_would_fire(cron, first):
    assert list(islice(openings(cron), len(first))) == first


@pytest.mark.parametrize(
    ("ranged", "single"),
    [
        ("5-5 9 * * *", "5 9 * * *"),
        ("0 09-9 * * *", "0 9 * * *"),
        ("0 9-9/2,14 * * *", "0 9,14 * * *"),
        ("0 9 3-3 JAN-1,feb-FEB *", "0 9 3 1,2 *"),
        ("0 9 * * MON-1", "0 9 * * 1"),
        ("0 9 * * 7-7", "0 9 * * 0"),
        ("0 9 * * 7-SUN", "0 9 * * 0"),
        ("0 9 * * MON-MON#2", "0 9 * * 1#2"),
    ],
)
def test_a_range_of_one_value_means_that_value(ranged, single):
    assert list(islice(openings(ranged), 3)) == list(islice(openings(single), 3))


@pytest.mark.parametrize(
    ("ranged", "listed"),
    [
        ("59/2 9 * * *", "59 9 * * *"),
        ("0 9 * 12/7 *", "0 9 * 12 *"),
        ("0 9 * * SAT/2", "0 9 * * 6"),
        ("0 9 31-L * *", "0 9 31 * *"),
        ("0 22-4/3 * * *", "0 22,1,4 * * *"),
        ("0 23-4/2 * * *", "0 23,1,3 * * *"),
        ("0 9 * * 1-7/2", "0 9 * * 1,3,5,0"),
        ("0 9 1-31 * */2", "0 9 * * *"),
        ("0 9 * * MON-WED#1", "0 9 * * 1#1,2#1,3#1"),
    ],
)
def test_a_range_or_a_step_means_the_same_with_every_release_of_croniter(ranged, listed):
    assert list(islice(openings(ranged), 8)) == list(islice(openings(listed), 8))


@pytest.mark.parametrize(("cron", "day"), [("0 9-9 * * *", 6), ("0 9 ? * SAT/2", 2)])
def test_a_cron_jobs_last_firing_is_read_in_the_same_way(cron, day):
    assert last_firing(cron, datetime(2027, 1, 6, 12, tzinfo=UTC)) == datetime(2027, 1, day, 9, tzinfo=UTC)


def test_a_cron_expression_that_fires_once_in_decades_is_accepted():
    schedule = Schedule(timezone="UTC", default=0, rules=[Rule(start="0 0 * FEB MON#5", duration="1d", replicas=1)])

    assert schedule.at(datetime.fromisoformat("2027-01-01T00:00Z")).until is None
    assert schedule.at(datetime.fromisoformat("2044-02-29T12:00Z")).replicas == 1
