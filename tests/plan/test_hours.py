"""The hours that a team writes on one line."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.harness.quick import examples
from tidescale import InputError, Schedule
from tidescale.plan.hours import read_hours
from tidescale.plan.original import count_due
from tidescale.schedule.replicas import read_replicas
from tidescale.schedule.zones import load_zone

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=examples(200), suppress_health_check=list(HealthCheck)
)

BERLIN, NEW_YORK = "Europe/Berlin", "America/New_York"
OFFICE = {"days": "mon-fri", "start": "09:00", "end": "18:00"}
SATURDAY = {"days": "sat", "start": "10:00", "end": "14:00"}
WEEK = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def unnamed(schedule):
    return schedule.timezone, [rule.model_copy(update={"name": None}) for rule in schedule.rules]


@pytest.mark.parametrize(
    ("text", "zone", "rules"),
    [
        ("Mon-Fri 09:00-18:00 America/New_York", NEW_YORK, [OFFICE]),
        ("weekdays: 9am \u2013 6 p.m.", BERLIN, [OFFICE]),
        ("  MONDAY to FRIDAY from 9:00 to 18:00,\u00a0america/new york\n", NEW_YORK, [OFFICE]),
        ("mon..fri 09:00:00..18:00:00 UTC", "UTC", [OFFICE]),
        ("Mon-Fri 09:00-18:00 Japan", "Japan", [OFFICE]),
        ("Mon-Fri 09:00-18:00, Sat 10:00-14:00 America/New_York", NEW_YORK, [OFFICE, SATURDAY]),
        ("Mon-Fri 09:00-18:00 America/New_York; Sat 10:00-14:00", NEW_YORK, [OFFICE, SATURDAY]),
        ("Mon-Fri 09:00-18:00\r\nSat 10:00-14:00", BERLIN, [OFFICE, SATURDAY]),
        ("Mon-Fri 9am-6pm Sat 10am-2pm", BERLIN, [OFFICE, SATURDAY]),
        (
            "Mon-Fri 09:00-18:00 UTC,Sat-Sat 10:00-14:00 Asia/Tokyo",
            "UTC",
            [OFFICE, SATURDAY | {"timezone": "Asia/Tokyo"}],
        ),
        ("Mon-Fri 09:00-18:00, Mon-Fri 09:00-18:00", BERLIN, [OFFICE]),
        ("Mon, Wed and Fri 09:00-18:00", BERLIN, [OFFICE | {"days": "mon,wed,fri"}]),
        ("Mon-Fri 09:00-noon, 13:00-18:00", BERLIN, [OFFICE | {"end": "12:00"}, OFFICE | {"start": "13:00"}]),
        ("22:00-06:00", BERLIN, [{"start": "22:00", "end": "06:00"}]),
        ("every day 00:00-24:00", BERLIN, [{"days": "daily", "start": "00:00", "end": "24:00"}]),
        ("Mon-Fri", BERLIN, [{"days": "mon-fri"}]),
        ("weekends Singapore", "Singapore", [{"days": "sat-sun"}]),
        ("Mon-Fri 09:00-18:00, last-day", BERLIN, [OFFICE, {"days": "last-day"}]),
        ("2027-03-01..2027-03-05 09:00-18:00", BERLIN, [OFFICE | {"days": "2027-03-01..2027-03-05"}]),
        ("2027/03/01 09:00-18:00", BERLIN, [OFFICE | {"days": "2027-03-01"}]),
        ("2027-03-01 06:00 - 2027-03-03 00:00", BERLIN, [{"start": "2027-03-01 06:00", "end": "2027-03-03 00:00"}]),
        (
            "2027-03-01T06:00:00Z-2027-03-03T00:00:00+01:00",
            BERLIN,
            [{"start": "2027-03-01 06:00+00:00", "end": "2027-03-03 00:00+01:00"}],
        ),
        ("Sat 22:00 for 1h 30m UTC", "UTC", [{"days": "sat", "start": "22:00", "duration": "90m"}]),
        ("0 2 * * SAT,SUN for 3h", BERLIN, [{"start": "0 2 * * SAT,SUN", "duration": "3h"}]),
        ("0 7 * * MON to 0 19 * * FRI UTC", "UTC", [{"start": "0 7 * * MON", "end": "0 19 * * FRI"}]),
        (
            "Mon-Fri 09:00-18:00, Sat 10:00-14:00 except holidays:US-NY, 2027-12-24 America/New_York",
            NEW_YORK,
            [one | {"skip": ["holidays:US-NY", "2027-12-24"]} for one in (OFFICE, SATURDAY)],
        ),
        ("Mon-Fri 09:00-18:00 UTC except 12-24", "UTC", [OFFICE | {"skip": "12-24"}]),
        ("12-24 09:00-18:00 UTC", "UTC", [OFFICE | {"days": "12-24"}]),
        ("Dec 24, 12-25 UTC", "UTC", [{"days": ["12-24", "12-25"]}]),
        ("Mon-Fri 09:00-18:00 UTC skip: 12-24..01-02", "UTC", [OFFICE | {"skip": "12-24..01-02"}]),
    ],
)
def test_hours_mean_what_the_same_words_mean_in_a_schedule(text, zone, rules):
    expected = Schedule(timezone=zone, default=0, rules=[rule | {"replicas": "original"} for rule in rules])
    assert unnamed(read_hours(text, BERLIN, 0)) == unnamed(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Mon-Fry 09:00-18:00", "Did you mean 'friday'?"),
        ("Mon-Fri 09:00-18:00 America/New_Yrok", "Did you mean 'America/New_York'?"),
        ("Mon-Fri 09:00-18:00 EST", "such as America/New_York"),
        ("Mon-Fri 09:00-18:00 +02:00", "is an offset"),
        ("Mon-Fri 9-18", "09:00-18:00 or 9am-6pm"),
        ("09-17", "09:00-17:00; for a date in every year, write Sep 17"),
        ("Mon-Fri, 08-20 UTC", "08:00-20:00; for a date in every year, write Aug 20"),
        ("Mon-Fri 09:00-12:00, Sat, 10-14", "10:00-14:00"),
        ("10-06", "10:00-06:00"),
        ("Mon-Fri 9-5pm", "09:00-18:00 or 9am-6pm"),
        ("Mon-Fri 09:00", "09:00-18:00 or 9am-6pm"),
        ("Mon-Fri 09:00-25:00", "not a time on the clock"),
        ("Mon-Fri 09:00-09:00", "no time or all the time"),
        ("09:00-18:00 Mon-Fri", "Put them first"),
        ("09:00-18:00, Mon-Fri", "Put them first"),
        ("UTC, Mon-Fri 09:00-18:00", "Put the zone after the hours"),
        ("Sat; Mon-Fri 09:00-18:00", "sat has no times of its own"),
        ("Mon-Fri except Wed 09:00-18:00", "Put the days to leave out last"),
        ("Mon-Fri 09:00-18:00 except", "no day follows"),
        (", ;", "names no days or times"),
        ("Mon-Fri\x1b[2J 09:00-18:00", "unprintable"),
        ("*/15 * * * * for 5m", "96 spans, and the limit is 24"),
        ("09:00 for 3000d", "over 31 days"),
        pytest.param("mon," * 60_000, "240,000 characters, and the limit is 500", id="endless"),
    ],
)
def test_hours_that_could_be_misread_are_refused_with_the_fix(text, message):
    with pytest.raises(InputError) as refusal:
        read_hours(text, BERLIN, 0)
    assert message in str(refusal.value)


@st.composite
def clocks(draw, minute):
    hour, rest = divmod(minute, 60)
    twelve = f"{hour % 12 or 12}{f':{rest:02}' if rest else ''}"
    half = "p" if hour >= 12 else "a"
    spellings = [f"{hour}:{rest:02}", f"{hour:02}:{rest:02}:00", f"{twelve}{half}m", f"{twelve} {half.upper()}.M."]
    return draw(st.sampled_from(spellings + {0: ["midnight"], 720: ["noon"]}.get(minute, [])))


@st.composite
def spans(draw):
    """The text of a span, its weekdays, and the minutes at which it opens and closes."""
    to = st.sampled_from(["-", " - ", "\u2013", "..", " to "])
    names = [draw(st.sampled_from([name, name[:3], name[:3].upper(), name.lower()])) for name in WEEK]
    ranges = draw(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=2))
    days = {(first + step) % 7 for first, last in ranges for step in range((last - first) % 7 + 1)}
    words = ",".join(names[one] if one == other else f"{names[one]}{draw(to)}{names[other]}" for one, other in ranges)
    start, end = draw(st.lists(st.integers(0, 47).map(lambda half: half * 30), min_size=2, max_size=2, unique=True))
    return f"{words} {draw(clocks(start))}{draw(to)}{draw(clocks(end))}", days, start, end


@seeded
@given(
    st.lists(spans(), min_size=1, max_size=4),
    st.sampled_from([", ", ",", "; ", "\n", " and ", " "]),
    st.sampled_from([None, NEW_YORK, "UTC", "Asia/Kolkata"]),
    st.lists(st.integers(0, 7 * 48), min_size=10, max_size=10),
)
def test_any_spelling_of_weekly_hours_is_open_exactly_when_it_says(written, between, zone, halves):
    text = between.join(span[0] for span in written) + (f" {zone.lower()}" if zone else "")
    schedule = read_hours(text, BERLIN, 0)
    for half in halves:
        instant = datetime(2027, 1, 4, tzinfo=UTC) + half * timedelta(minutes=30)
        local = instant.astimezone(load_zone(zone or BERLIN))
        day, minute = local.weekday(), local.hour * 60 + local.minute
        is_open = any(
            (day in days and start <= minute < end)
            if start < end
            else (day in days and minute >= start) or ((day - 1) % 7 in days and minute < end)
            for _, days, start, end in written
        )
        assert schedule.at(instant).replicas == ("original" if is_open else 0), (text, local)


WORDS = st.sampled_from(
    [
        *("mon", "Fri", "weekdays", "last-day", "2027-03-01", "2999-12-31", "1970-01-01", "02-29", "holidays:DE", "*"),
        *("09:00-18:00", "09:00", "24:00", "6pm", "noon", "0 2 * * SUN", "@daily", "0 0 29 2 *", "3h", "T06:00Z"),
        *("-", "..", ",", ";", ":", "\n", "to", "for", "and", "except", "from", "UTC", "Asia/Tokyo", "EST", "/", "9"),
    ]
)


@settings(seeded, max_examples=examples(600))
@given(st.lists(st.tuples(WORDS | st.text(max_size=3), st.sampled_from([" ", " ", ""])), max_size=8))
def test_any_text_is_either_refused_on_one_line_or_gives_a_schedule_that_answers(words):
    try:
        schedule = read_hours("".join(word + gap for word, gap in words), BERLIN, 0)
    except InputError as error:
        answer = str(error)
    else:
        answer = schedule.at(datetime(2027, 1, 4, tzinfo=UTC)).rule or "default"
    assert answer.isprintable()


COUNTS = st.integers(0, 20)
SHARES = st.integers(0, 3000).map(lambda tenths: f"{tenths / 10}%")
BOUNDS = st.tuples(COUNTS, COUNTS).flatmap(
    lambda pair: st.sampled_from([{"min": min(pair), "max": max(pair)}, {"min": pair[0]}, {"max": pair[0]}])
)


@seeded
@given(COUNTS | SHARES | BOUNDS | SHARES.map(lambda share: {"min": share}) | st.just("original"), COUNTS)
def test_outside_its_hours_a_workload_has_the_default_but_never_more_than_its_original(written, original):
    default = read_replicas(written)
    outside = read_hours("Mon 09:00-10:00", BERLIN, default).default
    assert count_due(outside, original) == min(count_due(default, original), original)
