import math

import pytest

from tests.policy.builders import UNKNOWN, declared, outcome, run_policy, scaler, schedule
from tidescale.policy.outlook import Counts, counts_due
from tidescale.schedule.replicas import read_replicas

PEAK = {"name": "peak", "start": "08:00", "end": "18:00", "ramp": "1h", "ramp_steps": 2, "replicas": 10}


@pytest.mark.parametrize(
    ("due", "unknown", "of_four", "of_three_to_eight"),
    [
        ({"min": "200%"}, (0, math.inf), (8, 8), (6, 8)),
        ({"min": "300%", "max": 10}, (0, 10), (10, 10), (9, 9)),
        ({"min": 3, "max": "25%"}, (3, math.inf), (3, 3), (3, 3)),
        ({"max": "0%"}, (0, 0), (0, 0), (0, 0)),
    ],
)
def test_share_bounds_are_judged_as_far_as_a_workloads_own_count_is_known(due, unknown, of_four, of_three_to_eight):
    found = [counts_due(read_replicas(due), own) for own in (None, Counts(4, 4), Counts(3, 8))]

    assert found == [unknown, of_four, of_three_to_eight]


def test_a_policy_sees_a_ramps_steps_and_names_the_ramp():
    [violation] = run_policy(
        "replica-ceiling", scaler("shop", schedule(0, PEAK | {"start": "14:00"})), ceiling=4
    ).violations

    assert (
        "scales to 5, over the ceiling of 4, first on Mon 2027-01-04 13:00+00:00, by the ramp of the rule" in violation
    )


@pytest.mark.parametrize(("budget", "expected"), [(7 * 115, "passes"), (7 * 115 - 1, "fails")])
def test_a_ramps_hours_count_toward_the_budget(budget, expected):
    resources = declared("web", schedule(0, PEAK), 1)

    assert outcome(run_policy("replica-hour-budget", resources, replica_hours=budget)) == expected


def test_a_ramp_to_a_count_that_is_not_known_yet_is_not_checked():
    due = schedule(0, PEAK)
    due["rules"][0]["replicas"] = UNKNOWN

    assert outcome(run_policy("replica-ceiling", scaler("shop", due))) == "not checked"
