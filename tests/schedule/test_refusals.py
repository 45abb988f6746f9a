from datetime import UTC, date, time, timedelta

import pytest

from tidescale.errors import InputError
from tidescale.schedule import Rule, Schedule


def problems(**fields):
    with pytest.raises(InputError) as refusal:
        Schedule.model_validate({"timezone": "Europe/Berlin", "default": 0, **fields})
    return [(problem.field, problem.message) for problem in refusal.value.problems]


def only_problem(field, **rule):
    [(found, message)] = problems(rules=[{"replicas": 1, **rule}])
    assert found.startswith(f"rules[0].{field}")
    return message


@pytest.mark.parametrize(
    ("zone", "words"),
    [
        ("Europe/Berlim", "Did you mean 'Europe/Berlin'?"),
        ("Berlin", "Did you mean 'Europe/Berlin'?"),
        ("CST", "America/Chicago or Asia/Shanghai"),
        ("EST", "is an abbreviation"),
        ("cet", "is an abbreviation"),
        ("UTC+2", "is an offset"),
        ("../zones", "not a known time zone"),
        ("localtime", "not a known time zone"),
        (2, "not a known time zone"),
    ],
)
def test_a_zone_must_be_an_iana_name(zone, words):
    [(field, message)] = problems(timezone=zone)

    assert field == "timezone"
    assert words in message
    assert words in only_problem("timezone", timezone=zone)


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (730, "bare number"),
        ("7", "bare number"),
        (7.3, "bare number"),
        (True, "is not a time"),
        ("", "is not a time"),
        ("25:00", "00:00 to 24:00"),
        ("07:60", "00:00 to 24:00"),
        ("24:00", "write 00:00"),
        ("13:00 pm", "from 1 to 12"),
        (time(7, tzinfo=UTC), "give the rule a timezone"),
        ("03/04/2027 06:00", "year-month-day"),
        ("2027-02-30 06:00", "not a date in the calendar"),
        ("0227-03-01 06:00", "1970 to 2999"),
        ("9999-12-31 24:00", "1970 to 2999"),
        ("2027-03-01 07.30", "is not a time"),
        ("2027-03-01 06:00 CST", "is not a time"),
        ("0 0 30 2 *", "never fires"),
        ("0 0 31 APR,JUN *", "never fires"),
        ("0 0 2 * * SUN", "has 6 fields"),
        ("0 2 * *", "has 4 fields"),
        ("61 2 * * *", "minute (0-59)"),
        ("0 2 * * FUN", "not a valid cron"),
        ("0 2 * * 1#6", "not a valid cron"),
        ("R 2 * * *", "random"),
        ("0 R(1-3) * * *", "random"),
        ("H 2 * * *", "random"),
        ("0 2 15W * *", "last-weekday"),
        ("*/90 * * * *", "restarts each hour"),
        ("@dayly", "Did you mean '@daily'?"),
        ("* 9,10 * * *", "opens 120 times a day, and the limit is 96"),
        pytest.param("1," * 1000, "too long", id="endless"),
    ],
)
def test_a_bad_start_is_refused_with_its_fix(start, words):
    assert words in only_problem("start", start=start, duration="1h")


@pytest.mark.parametrize(
    ("field", "rule", "words"),
    [
        ("end", {"start": "07:00", "end": "7 am"}, "equals start"),
        ("end", {"start": "0 7 * * *", "end": "07:00"}, "equals start"),
        ("end", {"start": "0 7 * * MON", "end": "0 7 * * 1"}, "equals start"),
        ("end", {"start": "2027-03-01 06:00", "end": "2027-03-01 06:00"}, "equals start"),
        ("end", {"start": "2027-03-02 06:00", "end": "2027-03-01 06:00"}, "is not after start"),
        ("end", {"start": "2027-03-01 06:00+00:00", "end": "2027-03-01 06:30"}, "is not after start"),
        ("end", {"start": "06:00", "end": "2027-03-01 06:00"}, "Give start a date too"),
        ("end", {"start": "2027-03-01 06:00", "end": "2027-03-03"}, "2027-03-03 24:00"),
        ("end", {"end": "19:00"}, "needs a start"),
        ("end", {"start": "07:00"}, "either an end or a duration"),
        ("end", {"start": "07:00", "end": "19:00", "duration": "1h"}, "Keep one"),
        ("end", {"start": "07:00", "end": "0 0 30 2 *"}, "never fires"),
        ("duration", {"duration": "1h"}, "needs a start"),
        ("duration", {"start": "07:00", "duration": "0m"}, "is zero"),
        ("duration", {"start": "07:00", "duration": 90}, "bare number"),
        ("duration", {"start": "07:00", "duration": "0.5s"}, "whole seconds"),
        ("lead", {"lead": "10"}, "bare number"),
        ("lead", {"lead": timedelta.max}, "at most 3660d"),
        ("ramp", {"ramp": 30}, "bare number"),
        ("ramp", {"ramp": "8d", "ramp_steps": 3}, "at most 7d"),
        ("ramp_steps", {"ramp_steps": 3}, "needs a ramp"),
        ("ramp_steps", {"ramp": "30m", "ramp_steps": 1}, "use lead"),
        ("ramp_steps", {"ramp": "30m", "ramp_steps": 2.5}, "whole number from 2 to 100"),
        ("ramp_steps", {"ramp": "30m", "ramp_steps": 101}, "whole number from 2 to 100"),
        ("ramp_steps", {"ramp": "3s"}, "under a second each"),
        ("days", {"days": "1-5"}, "For weekdays, write mon-fri"),
        ("skip", {"skip": "24-12"}, "write month-day"),
        ("skip", {"skip": "02-30"}, "not a date in the calendar"),
        ("skip", {"skip": "01/02"}, "more than one way"),
        ("skip", {"skip": "2026-12-24..01-02"}, "a year at only one end"),
        ("days", {"days": []}, "never apply"),
        ("days", {"days": ""}, "names no day"),
        ("days", {"days": "mon-fir"}, "Did you mean 'fri'?"),
        ("days", {"days": "mon-wed-fri"}, "names no day"),
        ("days", {"days": 1}, "bare number"),
        ("days[1]", {"days": ["mon", ["tue"]]}, "names no day"),
        ("skip", {"skip": "03/04/2027"}, "year-month-day"),
        ("skip", {"skip": "24.12.2026"}, "year-month-day"),
        ("skip", {"skip": "2026-12-31..2026-12-28"}, "earlier date first"),
        ("skip", {"skip": "2026-12-24 12:00"}, "has a time of day"),
        ("skip", {"skip": date.max}, "1970 to 2999"),
        ("skip", {"skip": "holidays:XX"}, "two-letter ISO code"),
        ("skip", {"skip": "holidays:Germany"}, "holidays:DE."),
        ("skip", {"skip": "holidays:GB-XX"}, "ENG, NIR, SCT, WLS"),
        ("name", {"name": " "}, "is not a name"),
        ("name", {"name": "a\x1b[2J"}, "unprintable"),
        ("name", {"name": "a" * 201}, "at most 200"),
        ("replica", {"replica": 1}, "Did you mean 'replicas'?"),
    ],
)
def test_a_bad_rule_is_refused_at_the_field_to_change(field, rule, words):
    assert words in only_problem(field, **rule)


@pytest.mark.parametrize(
    ("replicas", "words"),
    [
        (-1, "is negative"),
        ("-1", "is negative"),
        (2.5, "not a whole number"),
        ("0.5", "not a whole number"),
        (True, "is not a count"),
        ("yes", "is not a count"),
        (None, "is not a count"),
        (float("nan"), "is not a count"),
        ("1,000", "is not a count"),
        ("1.000", "1 in some countries and 1000 in others"),
        (100_001, "limit of 100,000 replicas"),
        (float("inf"), "limit of 100,000 replicas"),
        ("1e999999999", "limit of 100,000 replicas"),
        pytest.param(10**5000, "limit of 100,000 replicas", id="huge"),
        ("orignal", "Did you mean 'original'?"),
        ("-5%", "is not a share"),
        ("10001%", "at most 10000%"),
        ({}, "need a min, a max or both"),
        ({"min": 5, "max": 4}, "less than min"),
        ({"min": True}, "is not a count"),
        ({"min": "original"}, "or a share such as 200%"),
        ({"min": "+50%"}, "has a sign"),
        ({"min": "200%", "max": "90%"}, "less than min"),
        ({"max": 100_001}, "limit of 100,000 replicas"),
        ({"min": 1, "maxx": 2}, "Did you mean 'max'?"),
    ],
)
def test_bad_replicas_are_refused_in_a_rule_and_as_the_default(replicas, words):
    [(field, message)] = problems(default=replicas)

    assert field.startswith("default")
    assert words in message
    assert words in only_problem("replicas", replicas=replicas)


def test_the_zone_and_the_default_are_required():
    with pytest.raises(InputError, match=r"timezone: is required\. Write an IANA.*\ndefault: is required\. Write"):
        Schedule.model_validate({})


@pytest.mark.parametrize("names", [("office", "Office"), ("rule 2", None)])
def test_two_rules_cannot_share_a_name(names):
    [(field, message)] = problems(rules=[Rule(name=name, replicas=1) for name in names])

    assert field == "rules[1].name"
    assert "also the name of rules[0]" in message


def test_rules_must_be_a_list_of_mappings():
    assert "must be a list" in dict(problems(rules={"replicas": 1}))["rules"]
    assert "must be a mapping" in dict(problems(rules=["office"]))["rules[0]"]


def test_a_thousand_rules_are_the_limit():
    rules = [Rule(replicas=1)] * 1000

    assert len(Schedule(timezone="UTC", default=0, rules=rules).rules) == 1000
    assert "has 1,001 rules, and the limit is 1,000" in dict(problems(rules=[*rules, rules[0]]))["rules"]


def test_problems_between_fields_are_reported_along_with_those_of_single_fields():
    found = problems(
        timezone="CST",
        rules=[{"name": "a", "start": "07:00", "end": "07:00", "replicas": -1}, {"name": "a", "end": "09:00"}],
    )

    assert [field for field, _ in found] == [
        "timezone",
        "rules[0].end",
        "rules[0].replicas",
        "rules[1].name",
        "rules[1].end",
        "rules[1].replicas",
    ]
