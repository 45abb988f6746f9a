from datetime import timedelta
from itertools import count

import pytest

from tests.timeline.builders import OFFICE, schedule, timeline_of
from tidescale.errors import InputError
from tidescale.schedule import Schedule
from tidescale.schedule.windows import Windows
from tidescale.timeline.layout import Series
from tidescale.timeline.period import hours


def marks(timeline):
    return [(str(one.date), one.name) for one in timeline.occasions]


@pytest.mark.parametrize(
    ("zone", "day", "length", "change", "at"),
    [
        ("Europe/Berlin", "2027-03-28", 23, "forward 1h", "2027-03-28T01:00"),
        ("Europe/Berlin", "2027-10-31", 25, "back 1h", "2027-10-31T01:00"),
        ("Australia/Lord_Howe", "2024-10-06", 23.5, "forward 30m", "2024-10-05T15:30"),
        ("America/Santiago", "2024-09-08", 23, "forward 1h", "2024-09-08T04:00"),
        ("America/Santiago", "2024-04-06", 25, "back 1h", "2024-04-07T03:00"),
    ],
)
def test_a_day_with_a_clock_change_counts_its_real_hours(zone, day, length, change, at):
    timeline = timeline_of(schedule(default=2, timezone=zone), start=day, days=1, zone=zone)

    assert [hours(one.start, one.end) for one in timeline.period.days] == [length]
    assert timeline.totals.scheduled.replicas == 2 * length
    assert marks(timeline) == [(day, f"clocks go {change} ({zone})")]
    assert timeline.occasions[0].start.isoformat().startswith(at)


def test_a_date_that_a_zone_left_out_is_not_drawn():
    timeline = timeline_of(schedule(timezone="Pacific/Apia"), start="2011-12-29", days=3, zone="Pacific/Apia")

    assert [day.date.day for day in timeline.period.days] == [29, 31]


def test_a_week_from_the_middle_of_a_day_ends_at_the_same_time_and_stays_one_week():
    period = timeline_of(schedule(), start="2027-03-24 09:30").period

    assert period.end.astimezone(period.zone).isoformat() == "2027-03-31T09:30:00+02:00"
    assert list(map(len, period.weeks())) == [8]
    assert list(map(len, timeline_of(schedule(), days=16).period.weeks())) == [7, 7, 2]


def test_holidays_and_skipped_dates_have_their_names():
    rule = {**OFFICE, "skip": ["holidays:DE-BE", "2027-03-09..2027-03-10"]}

    assert marks(timeline_of(schedule(rule), start="2027-03-08", days=4)) == [
        ("2027-03-08", "Women's Day (DE-BE)"),
        ("2027-03-09", "office is skipped"),
        ("2027-03-10", "office is skipped"),
    ]


def test_the_days_that_a_whole_schedule_skips_are_marked_too():
    whole = Schedule(timezone="Europe/Berlin", default=0, skip=["holidays:DE-BE", "03-09"], rules=[OFFICE])

    assert marks(timeline_of(whole, start="2027-03-08", days=4)) == [
        ("2027-03-08", "Women's Day (DE-BE)"),
        ("2027-03-09", "every rule is skipped"),
    ]


def test_another_zone_keeps_its_own_holidays_and_clock_changes():
    tokyo = schedule({**OFFICE, "skip": "holidays:JP"}, timezone="Asia/Tokyo")
    new_york = schedule({**OFFICE, "timezone": "America/New_York"})

    timeline = timeline_of(Series("tokyo", tokyo), Series("ny", new_york), start="2027-03-12", days=10)

    (equinox, substitute), (change,) = (row.occasions for row in timeline.rows)
    assert (equinox.name, equinox.start.isoformat()) == ("Vernal Equinox Day (JP)", "2027-03-20T15:00:00+00:00")
    assert substitute.start == equinox.end
    assert change.name == "clocks go forward 1h (America/New_York)"
    assert [span.start.hour for span in timeline.rows[1].spans if span.rule][:2] == [13, 12]


def test_too_many_changes_are_refused_with_a_number_of_days_that_works():
    busy = schedule({"start": "*/15 * * * *", "duration": "5m", "replicas": 1})

    with pytest.raises(InputError, match=r"new changes over 5,000 times.*--days 25 or fewer"):
        timeline_of(busy, days=366)
    assert len(timeline_of(busy, days=25).rows[0].spans) == 25 * 96 * 2


def test_an_edit_is_every_stretch_in_which_something_else_is_due():
    old = schedule(OFFICE, {"name": "late", "days": "tue", "start": "18:00", "end": "20:00", "replicas": "original"})
    new = schedule({**OFFICE, "name": "renamed", "start": "07:00"})

    timeline = timeline_of(new, against=old, days=2, original=3)

    found = [
        (f"{one.start:%a %H}", one.end - one.start, one.old.rule, one.new.rule)
        for one in timeline.rows[0].against.differences
    ]
    assert found == [
        ("Mon 06", timedelta(hours=1), None, "renamed"),
        ("Tue 06", timedelta(hours=1), None, "renamed"),
        ("Tue 17", timedelta(hours=2), "late", None),
    ]
    assert (timeline.totals.before.replicas, timeline.totals.scheduled.replicas) == (66, 66)


def test_an_edit_beyond_the_days_shown_is_pointed_to():
    edit = timeline_of(schedule({**OFFICE, "skip": "2027-06-01"}), against=schedule(OFFICE)).rows[0].against

    assert (edit.differences, edit.later.isoformat()) == ((), "2027-06-01T06:00:00+00:00")


def test_a_thousand_rules_are_refused_without_a_look_at_every_rule_for_each_change(monkeypatch):
    rules = [{"start": f"{minute // 60}:{minute % 60:02}", "duration": "30s", "replicas": 1} for minute in range(1000)]
    searches, between = count(), Windows.between

    def counted(*arguments):
        assert next(searches) < 10 * len(rules)
        return between(*arguments)

    monkeypatch.setattr(Windows, "between", counted)
    with pytest.raises(InputError, match="changes over 5,000 times"):
        timeline_of(schedule(*rules), days=366)
