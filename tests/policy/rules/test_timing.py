import pytest

from tests.policy.builders import outcome, run_policy, scaler, schedule

WEEKDAYS = {"name": "office", "days": "mon-fri", "start": "07:30", "end": "19:00", "replicas": 3}
LUNCH = {"name": "lunch", "days": "tue", "start": "12:00", "end": "13:00", "replicas": 5}


def verdict_of(policy, *rules, **settings):
    return run_policy(policy, scaler("shop", schedule(0, *rules)), **settings)


def test_a_hidden_rule_is_named_with_the_one_that_hides_it():
    assert verdict_of("dead-rules", WEEKDAYS, LUNCH).violations == [
        "'shop' never uses the rule 'lunch' in the coming 400 days, because a rule above it always wins, "
        "first on Tue 2027-01-05 12:00+00:00, by the rule 'office'. Move the rule up, or remove it."
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([LUNCH, WEEKDAYS], "passes"),
        ([WEEKDAYS | {"skip": "2027-12-28"}, LUNCH], "passes"),
        ([WEEKDAYS, LUNCH | {"days": "sat", "replicas": 0}], "passes"),
        ([WEEKDAYS | {"end": "12:30"}, WEEKDAYS | {"name": "late", "start": "12:30"}, LUNCH], "fails"),
        ([WEEKDAYS, WEEKDAYS | {"name": "twin"}], "fails"),
        ([{"start": "2026-03-01 06:00", "duration": "2d", "replicas": 9}], "fails"),
        ([{"start": "2026-03-01 06:00", "duration": "365d", "replicas": 9}], "passes"),
        ([{"start": "2030-03-01 06:00", "duration": "2d", "replicas": 9}], "passes"),
        ([{"days": ["2026-12-24", "2026-12-28..2027-01-03"], "replicas": 9}], "fails"),
        ([{"days": ["2026-12-24", "2029-12-24"], "replicas": 9}], "passes"),
        ([{"start": "0 0 29 2 *", "duration": "1d", "replicas": 9}], "passes"),
    ],
)
def test_a_rule_is_dead_if_it_is_always_hidden_or_wholly_in_the_past(rules, expected):
    assert outcome(verdict_of("dead-rules", *rules)) == expected


def test_a_short_gap_between_two_rules_flaps():
    evening = {"start": "19:10", "end": "22:00", "replicas": 3}
    (violation,) = verdict_of("flapping", WEEKDAYS, evening).violations
    assert violation.startswith(
        "'shop' is at 0 for only 10m, which a refresh every 15m can miss, first on Mon 2027-01-04 19:00+00:00"
    )
    assert outcome(verdict_of("flapping", WEEKDAYS, evening, interval="10m")) == "passes"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (LUNCH | {"end": "12:14"}, "fails"),
        (LUNCH | {"end": "12:15"}, "passes"),
        (LUNCH | {"end": "12:05", "replicas": 3}, "passes"),
        (LUNCH | {"days": "mon", "start": "11:00", "end": "12:01"}, "passes"),
    ],
)
def test_a_step_is_a_change_of_count_and_the_present_cuts_none_short(rule, expected):
    assert outcome(verdict_of("flapping", rule, WEEKDAYS)) == expected


def test_a_step_that_a_clock_change_shortens_flaps():
    due = schedule(0, {"start": "01:50", "end": "03:00", "replicas": 1}, timezone="Europe/Berlin")
    assert (
        "only 10m, which a refresh every 15m can miss, first on Sun 2027-03-28 01:50+01:00"
        in (run_policy("flapping", scaler("shop", due)).violations[0])
    )


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([WEEKDAYS | {"ramp": "10m"}], "passes"),
        ([LUNCH | {"ramp": "10m", "replicas": 0}, WEEKDAYS], "passes"),
        ([LUNCH | {"ramp": "30m", "end": "12:05"}], "passes"),
        ([LUNCH | {"ramp": "5m", "end": "12:05"}], "fails"),
    ],
)
def test_a_ramp_is_not_flapping_but_a_short_window_at_its_top_still_is(rules, expected):
    assert outcome(verdict_of("flapping", *rules)) == expected


def test_a_hidden_rule_is_dead_although_its_ramp_shows():
    assert outcome(verdict_of("dead-rules", WEEKDAYS, WEEKDAYS | {"name": "twin", "ramp": "30m"})) == "fails"


def test_a_rule_for_a_yearly_date_is_never_in_the_past():
    assert outcome(verdict_of("dead-rules", {"days": ["02-29", "2020-01-01"], "replicas": 9})) == "passes"
