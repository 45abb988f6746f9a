"""Random schedules, asked about the hours around odd clock changes."""

import functools
import json
from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction
from itertools import accumulate, pairwise
from math import ceil

from croniter import croniter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.harness.quick import examples
from tidescale.errors import InputError
from tidescale.schedule import Decision, Rule, Schedule
from tidescale.schedule.spans import spans, turns
from tidescale.schedule.wall import to_seconds
from tidescale.schedule.zones import load_zone

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=examples(150), suppress_health_check=list(HealthCheck)
)

# Every time in these schedules is on a grid of this step, and so is every offset of these zones.
STEP = timedelta(minutes=15)
REACH = timedelta(days=10)
CLOCK_CHANGES = [
    ("Australia/Lord_Howe", "2024-04-06T15:00Z"),  # back by half an hour
    ("Australia/Lord_Howe", "2024-10-05T15:30Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),  # back from midnight into the day before
    ("America/Santiago", "2024-09-08T04:00Z"),  # a day without a midnight
    ("Africa/Cairo", "2024-04-25T22:00Z"),
    ("Africa/Cairo", "2024-10-31T21:00Z"),
    ("America/Havana", "2024-11-03T05:00Z"),  # a day with two midnights
    ("Antarctica/Troll", "2024-03-31T01:00Z"),  # forward by two hours
    ("Pacific/Chatham", "2024-09-28T14:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),  # a whole day left out
    ("Europe/Dublin", "2024-10-27T01:00Z"),
]
WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
REPLICAS = st.sampled_from([0, 1, 1, 0, "original", "50%", {"min": 1}, {"min": "200%", "max": 9}])
COUNTS = st.sampled_from([0, 6, 12, 7])
# Any two of these have steps between them.
SHARES = st.sampled_from([0, "original", "50%", {"min": "200%"}, {"max": "30%"}])
FLOORS = st.sampled_from([0, "original", {"min": 3}, {"min": 10}])


def steps(least, most):
    return st.integers(least, most).map(lambda count: count * STEP)


def days_near(local):
    dates = steps(-150, 150).map(lambda shift: (local + shift).date())
    yearly = dates.map("{:%m-%d}".format)
    return st.one_of(st.sampled_from(WEEK), dates, yearly, st.builds("{}..{}".format, yearly, yearly))


@st.composite
def rules(draw, local, replicas, ramps):
    """The fields of a rule whose edges tend to fall near the local time `local`."""
    wall = st.one_of(steps(-10, 10), steps(-150, 150)).map(lambda shift: local + shift)
    crons = st.builds(
        "{0.minute} {0.hour}{1} * * {2}".format,
        wall,
        st.sampled_from(["", ",12", ",0-3"]),
        st.sampled_from(["*", "*", "1-5", "0,6", "FRI-SUN"]),
    )
    repeating = st.one_of(wall.map(datetime.time), crons)
    days = st.lists(days_near(local), min_size=1, max_size=5)
    rule = {
        "days": draw(st.none() | days),
        "skip": draw(st.none() | days.map(lambda items: items[:1])),
        "start": draw(st.one_of(repeating, wall, st.none())),
        "lead": draw(st.none() | steps(1, 6) | steps(1, 120)),
        "timezone": draw(st.sampled_from([None, None, None, "Asia/Kathmandu"])),
        "replicas": draw(replicas),
    }
    if ramps and (count := draw(st.sampled_from([2, 3, 5, None]))):
        rule |= {"ramp": count * draw(steps(1, 2) | steps(1, 30)), "ramp_steps": count}
    if rule["start"] is None:
        return rule
    ends = repeating | steps(1, 100).map(rule["start"].__add__) if isinstance(rule["start"], datetime) else repeating
    return rule | draw(st.fixed_dictionaries({"end": ends}) | st.fixed_dictionaries({"duration": steps(1, 120)}))


def is_valid(rule):
    try:
        return bool(Rule.model_validate(rule))
    except InputError as error:
        if "equals start" not in str(error):
            raise
        return False


@st.composite
def situations(draw, replicas=REPLICAS, ramps=False):
    """The fields of a schedule, a clock change in its zone, and an instant near that."""
    zone, text = draw(st.sampled_from(CLOCK_CHANGES))
    change = datetime.fromisoformat(text)
    local = change.astimezone(load_zone(zone)).replace(tzinfo=None, fold=0)
    fields = {
        "timezone": zone,
        "default": draw(replicas),
        "skip": draw(st.none() | days_near(local)),
        "rules": draw(st.lists(rules(local, replicas, ramps).filter(is_valid), min_size=1, max_size=5)),
    }
    for index, rule in enumerate(fields["rules"]):
        below = [fields["default"], *(other["replicas"] for other in fields["rules"][index + 1 :])]
        if all(rule["replicas"] == other for other in below):
            rule |= {"ramp": None, "ramp_steps": None}
    return fields, change, change + draw(steps(-8, 8) | steps(-150, 100))


ANY_SITUATION = st.one_of(situations(), situations(COUNTS, True), situations(SHARES, True), situations(FLOORS, True))


@functools.cache
def clock_readings(zone, change):
    """Instants a step apart, and the latest time that the zone's clock has shown by each."""
    instants = [change + count * STEP for count in range(-2 * REACH // STEP, 3 * REACH // STEP)]
    return instants, list(accumulate((at.astimezone(load_zone(zone)).replace(tzinfo=None) for at in instants), max))


def next_wall_time(edge, after):
    if isinstance(edge, datetime):
        return edge if edge > after else after + 3 * REACH
    if isinstance(edge, time):
        today = datetime.combine(after, edge)
        return today if today > after else today + timedelta(1)
    return croniter(edge, after).get_next(datetime)


def names(items, day: date):
    def in_yearly(first, last, today=f"{day:%m-%d}"):
        return first <= today <= last if first <= last else today >= first or today <= last

    yearly = (item for item in items if isinstance(item, str) and item not in WEEK)
    return day in items or WEEK[day.weekday()] in items or any(in_yearly(item[:5], item[-5:]) for item in yearly)


def listed_windows(rule, schedule, change):
    """Every window near the change, found by watching the zone's clock and by croniter's own stepping."""
    instants, shown = clock_readings(rule["timezone"] or schedule["timezone"], change)
    skip = [*(rule["skip"] or []), schedule["skip"]]
    wall = (change - REACH).replace(tzinfo=None)
    while (wall := next_wall_time(rule["start"] or time(), wall)) < (change + REACH).replace(tzinfo=None):
        if names(rule["days"] or WEEK, wall.date()) and not names(skip, wall.date()):
            opens = instants[bisect_left(shown, wall)]
            if "duration" in rule:
                closes = opens + rule["duration"]
            else:
                closes = instants[bisect_left(shown, next_wall_time(rule.get("end", time()), wall))]
            if opens < closes:
                yield opens - (rule["lead"] or timedelta()), closes


@seeded
@given(situations())
def test_a_decision_agrees_with_a_plain_list_of_every_window(situation):
    fields, change, instant = situation
    schedule = Schedule.model_validate(fields)
    windows = [list(listed_windows(rule, fields, change)) for rule in fields["rules"]]

    def due(at):
        for index, listed in enumerate(windows):
            if any(opens <= at < closes for opens, closes in listed):
                return schedule.rules[index].replicas, f"rule {index + 1}"
        return schedule.default, None

    decision = schedule.at(instant)
    coming = [instant + count * STEP for count in range(timedelta(5) // STEP)]
    until = next((at for at in coming if due(at)[0] != decision.replicas), None)

    assert (decision.replicas, decision.rule) == due(instant)
    assert decision.until == until if until else decision.until is None or decision.until > coming[-1]


def first_open(windows, at):
    return next((index for index, each in enumerate(windows) if any(a <= at < b for a, b in each)), len(windows))


def count_on_the_ramps(fields, windows, at):
    """From each ramp's straight line, by its distance from the nearest window on either side."""
    counts = [*(rule["replicas"] for rule in fields["rules"]), fields["default"]]
    winner = first_open(windows, at)
    base = best = counts[winner]
    for rule, each in zip(fields["rules"][:winner], windows, strict=False):
        if not rule.get("ramp"):
            continue
        goal, length, parts = rule["replicas"], rule["ramp"], rule["ramp_steps"]
        before = max((closes - STEP for _, closes in each if closes <= at), default=None)
        after = min((opens for opens, _ in each if opens > at), default=None)
        for edge in filter(None, (before, after)):
            part = (abs(edge - at) - STEP) // (length / parts)
            if part < parts and (counts[first_open(windows, edge)] - goal) * (goal - base) >= 0:
                step = max(ceil(goal + Fraction(base - goal, parts) * end) for end in (part, part + 1))
                if (step - best) * (best - base) >= 0:
                    best = step
    return best


@seeded
@given(situations(COUNTS, ramps=True))
def test_a_ramp_agrees_with_a_straight_line_drawn_to_each_listed_window(situation):
    fields, change, instant = situation
    schedule = Schedule.model_validate(fields)
    windows = [list(listed_windows(rule, fields, change)) for rule in fields["rules"]]

    for span in spans(schedule, instant, instant + timedelta(1)):
        for count in range((span.end - span.start) // STEP):
            assert span.replicas == count_on_the_ramps(fields, windows, span.start + count * STEP)


@settings(seeded, max_examples=examples(80))
@given(ANY_SITUATION)
def test_decisions_spans_and_turns_agree_and_ask_only_for_what_is_possible(situation):
    fields, _, instant = situation
    schedule, end = Schedule.model_validate(fields), instant + timedelta(1)
    found = list(spans(schedule, instant, end))

    for span, _ in pairwise(found):
        assert schedule.at(span.start) == Decision(span.replicas, span.rule, span.end)
    assert {span.replicas for span in found} <= schedule.possible_replicas
    starts = {turn.start for turn in turns(schedule, to_seconds(instant), to_seconds(end))}
    assert {to_seconds(span.start) for span in found} <= starts


@seeded
@given(ANY_SITUATION, st.lists(st.floats(0, 1), min_size=2, max_size=2))
def test_replicas_are_constant_up_to_until_and_differ_there(situation, fractions):
    fields, _, instant = situation
    schedule = Schedule.model_validate(fields)
    decision = schedule.at(instant)
    last = (decision.until or instant + timedelta(400)) - timedelta(microseconds=1)

    for fraction in (*fractions, 1):
        assert schedule.at(instant + (last - instant) * fraction).replicas == decision.replicas
    if decision.until:
        assert decision.until.tzinfo is UTC
        assert schedule.at(last).until == decision.until
        assert schedule.at(decision.until).replicas != decision.replicas


@seeded
@given(ANY_SITUATION)
def test_a_schedule_comes_back_equal_from_pulumi_state(situation):
    schedule = Schedule.model_validate(situation[0])
    text = json.dumps(schedule.model_dump(mode="json", exclude_none=True))

    assert Schedule.model_validate(json.loads(text, parse_int=float)) == schedule
    assert Schedule.model_validate_json(text) == schedule
    assert Schedule.model_validate(schedule.model_dump()) == schedule


FRAGMENTS = "0 1 7 9 24 31 60 2027 2027-03-01 12-24 9999 : - .. , / * # L W T Z + % . e h m d pm mon jan @ ? holidays:"
SCRAPS = st.lists(st.sampled_from([*FRAGMENTS.split(), " "]), max_size=7).map("".join)
JUNK = st.one_of(
    SCRAPS,
    SCRAPS.map("0 0 * * {}".format),
    SCRAPS.map("0 0 {} * *".format),
    SCRAPS.map("2027-03-01{}".format),
    st.text(),
    st.floats(),
    st.integers(),
    st.datetimes(timezones=st.none() | st.just(UTC)),
    st.timedeltas(),
    st.binary(),
    st.dictionaries(st.sampled_from(["min", "holidays", 1]), SCRAPS | st.none()),
)


@settings(seeded, max_examples=400)
@given(st.sampled_from(list(Rule.model_fields)), JUNK | st.lists(JUNK, max_size=2))
def test_any_value_is_either_refused_in_a_sentence_or_stored_faithfully(field, value):
    rule = {"start": "07:00", "replicas": 1, **({} if field == "end" else {"duration": "1h"}), field: value}
    schedule, messages = None, []
    try:
        schedule = Schedule(timezone="Europe/Berlin", default=0, rules=[rule])
    except InputError as error:
        messages = [problem.message for problem in error.problems]

    assert all(message.endswith((".", "?")) for message in messages)
    if schedule:
        twin = Schedule.model_validate(schedule.model_dump(mode="json", exclude_none=True))
        assert twin == schedule
        assert twin.at(datetime(2027, 3, 1, tzinfo=UTC)).replicas in (0, schedule.rules[0].replicas)
