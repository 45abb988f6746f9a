"""The cron lines are read back by croniter, and the changes come from asking the schedule, not from the firings."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness.quick import examples
from tidescale import Schedule
from tidescale.jobs.cronjob import cron_job
from tidescale.jobs.firings import INTERVALS, changes_of, hourly_lines
from tidescale.jobs.github import workflow
from tidescale.jobs.gitlab import pipeline
from tidescale.jobs.job import Job
from tidescale.jobs.project import Project
from tidescale.schedule.spans import spans

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
WEEK = 7 * 24 * 60
ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago"]

times = st.builds("{:02}:{:02}".format, st.integers(0, 23), st.sampled_from([0, 1, 2, 15, 30, 44, 58, 59]))
starts = st.one_of(
    st.fixed_dictionaries(
        {"start": times, "days": st.sampled_from(["mon-fri", "sun", "sat", "fri-mon", "last-day", "holidays:DE-BE"])}
    ),
    st.fixed_dictionaries({"start": st.sampled_from(["30 2 * * SUN", "59 23 1 * *", "7 */12 * * MON#2"])}),
    st.fixed_dictionaries({"start": st.builds("2027-{:02}-14 {}".format, st.integers(1, 12), times)}),
)
rules = st.builds(
    lambda start, rest: start | rest,
    starts,
    st.fixed_dictionaries(
        {"duration": st.sampled_from(["2m", "90m", "11h30m", "26h"]), "replicas": st.integers(1, 3)},
        optional={
            "lead": st.sampled_from(["10m", "45s", "2h"]),
            "ramp": st.sampled_from(["7m", "1h"]),
            "timezone": st.sampled_from(ZONES),
        },
    ),
)
schedules = st.builds(
    lambda zone, rules: Schedule(timezone=zone, default=0, rules=rules),
    st.sampled_from(ZONES),
    st.lists(rules, max_size=4),
)


def crons_for(schedules, every=HOUR, now=NOW):
    job = Job("job", Project("shop", "test"), changes_of(schedules, now), every, timedelta(0))
    return {"github": workflow(job).crons, "gitlab": pipeline(job).crons, "cronjob": cron_job(job, "ns").crons}


def firings(line):
    """As minutes since Sunday 00:00."""
    minutes, hours, days, months, weekdays = croniter.expand(line)[0]
    assert days == months == ["*"]
    fields = [range(size) if one == ["*"] else one for one, size in ((weekdays, 7), (hours, 24), (minutes, 60))]
    return [(day * 24 + hour) * 60 + minute for day, hour, minute in itertools.product(*fields)]


def gaps(minutes):
    ordered = sorted(minutes)
    return [later - earlier for earlier, later in itertools.pairwise([*ordered, ordered[0] + WEEK])]


def delay(change, minutes):
    instant = change.replace(second=0) + MINUTE * bool(change.second)
    while (instant.isoweekday() % 7 * 24 + instant.hour) * 60 + instant.minute not in minutes:
        instant += MINUTE
    return instant - change


def changes(schedule, now):
    instant = now
    while (instant := schedule.at(instant).until) and instant <= now + 365 * DAY:
        yield instant


@settings(max_examples=examples(30), deadline=None, derandomize=True, database=None)
@given(st.lists(schedules, min_size=1, max_size=2), st.sampled_from(INTERVALS), st.integers(0, 365))
def test_every_change_of_the_coming_year_has_a_firing_within_each_systems_limits(schedules, every, days):
    now = NOW + days * DAY
    crons = crons_for(schedules, every, now)
    coming = [change for schedule in schedules for change in changes(schedule, now)]
    for system, latest in (("github", 5 * MINUTE), ("gitlab", MINUTE), ("cronjob", MINUTE)):
        minutes = {minute for line in crons[system] for minute in firings(line)}
        assert all(delay(change, minutes) < latest for change in coming), system
        assert max(gaps(minutes)) * MINUTE <= every, system
    assert min(gaps(minute for line in crons["github"] for minute in firings(line))) >= 5
    assert len(crons["gitlab"]) <= 10
    assert len(crons["cronjob"]) == 1


def office(**rule):
    rule = {"days": "mon-fri", "start": "07:30", "end": "19:00", "replicas": "original", **rule}
    return Schedule(timezone="Europe/Berlin", default=0, rules=[rule])


def test_a_job_fires_at_each_step_of_a_ramp():
    schedule = office(ramp="30m")
    coming = list(itertools.islice(changes(schedule, NOW), 10))

    assert [f"{change:%H:%M}" for change in coming[3:7]] == ["18:24", "18:30", "06:00", "06:06"]
    for system, lines in crons_for([schedule]).items():
        minutes = {minute for line in lines for minute in firings(line)}
        assert {delay(change, minutes) for change in coming} == {timedelta(0)}, system


def test_a_job_fires_at_the_lead_in_summer_and_in_winter_and_catches_up_on_a_change():
    assert crons_for([office(lead="10m")], DAY) == {
        "github": ["20 5 * * *", "20 6 * * 1-5", "0 17,18 * * 1-5"],
        "gitlab": ["20 5 * * *", "20 6 * * 1-5", "0 17,18 * * 1-5"],
        "cronjob": ["0,20 5,6,17,18 * * *"],
    }


def test_only_github_puts_off_changes_that_are_less_than_five_minutes_apart():
    crons = crons_for([office(start="07:31", end="07:33")])
    assert crons["github"] == ["35 * * * *"]
    assert crons["gitlab"] == ["31 * * * *", "33 5,6 * * 1-5"]


def test_a_schedule_that_never_changes_is_caught_up_with_off_the_hour():
    assert crons_for([Schedule(timezone="UTC", default=1)])["github"] == ["17 * * * *"]


@pytest.mark.parametrize(("minutes", "lines"), [(2, 10), (3, 3), (11, 1)])
def test_gitlab_gets_a_schedule_for_each_minute_of_the_hour_while_ten_are_enough(minutes, lines):
    wanted = {(day * 24 + day) * 60 + minute for day in range(5) for minute in range(minutes)}
    crons = hourly_lines(wanted, 10)
    assert len(crons) == lines
    assert wanted <= {minute for line in crons for minute in firings(line)}


@given(schedules)
@settings(max_examples=25, derandomize=True, deadline=None)
def test_the_changes_are_those_that_a_walk_through_the_year_meets_and_no_others(schedule):
    walked = [span.start + timedelta(seconds=59) for span in spans(schedule, NOW, NOW + 366 * DAY)][1:]
    assert changes_of([schedule], NOW) == {(one.isoweekday() % 7 * 24 + one.hour) * 60 + one.minute for one in walked}


def test_a_busy_schedule_is_asked_about_each_minute_of_the_week_only_once(monkeypatch):
    asked, at = [], Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda self, instant: asked.append(instant) or at(self, instant))
    busy = Schedule(timezone="UTC", default=0, rules=[{"start": "*/15 * * * *", "duration": "5m", "replicas": 1}])
    assert len(changes_of([busy], NOW)) == len(asked) == 7 * 96 * 2
