from itertools import product

import pytest

from tidescale.plan.original import count_due, range_due
from tidescale.schedule.ramp_values import steps_between
from tidescale.schedule.replicas import read_replicas, replicas_to_json

FLOORS, CEILINGS = (None, 0, 2, 9, "50%", "150%", "300%"), (None, 0, 12, 20, "0%", "40%", "300%")
VALUES = [
    *map(read_replicas, [0, 2, 10, "original", "0%", "12.5%", "100%", "250%"]),
    *(
        read_replicas({"min": floor, "max": ceiling})
        for floor, ceiling in product(FLOORS, CEILINGS)
        if (floor, ceiling) not in [(None, None), (2, 0), (9, 0), *product(FLOORS[4:], CEILINGS[4:6])]
    ),
]


@pytest.mark.parametrize(
    ("base", "goal", "steps"),
    [
        (2, 12, [4, 6, 8, 10, 12]),
        (2, 3, [3, 3, 3, 3, 3]),
        (0, "original", ["20%", "40%", "60%", "80%", "original"]),
        (0, "original", ["33.33%", "66.66%", "original"]),
        ("50%", "200%", ["100%", "150%", "200%"]),
        ("original", {"min": 10}, [{"min": 4}, {"min": 7}, {"min": 10}]),
        ("original", {"min": "200%"}, [{"min": "150%"}, {"min": "200%"}]),
        ("original", {"max": "50%"}, ["original", {"max": "75%"}]),
        (0, {"min": "150%"}, [{"max": "50%"}, "original", {"min": "150%"}]),
        (0, {"min": 10}, [{"min": 5, "max": "50%"}, {"min": 10}]),
        ({"min": 2, "max": 8}, {"min": 6, "max": 20}, [{"min": 4, "max": 14}, {"min": 6, "max": 20}]),
        ({"min": 2, "max": 8}, {"min": 20}, [{"min": 11}, {"min": 20}]),
        ("original", {"min": "200%", "max": 10}, [{"min": "150%", "max": 10}, {"min": "200%", "max": 10}]),
    ],
)
def test_counts_shares_and_bounds_move_in_equal_steps(base, goal, steps):
    found = steps_between(read_replicas(base), read_replicas(goal), len(steps))

    assert list(map(replicas_to_json, found)) == steps


def test_whatever_a_workloads_own_count_the_steps_only_ever_take_it_from_one_end_toward_the_other():
    ramps = [(base, *steps, goal) for base, goal in product(VALUES, VALUES) if (steps := steps_between(base, goal, 3))]

    assert len(ramps) > len(VALUES) ** 2 / 3
    for ramp, original in product(ramps, (0, 1, 3, 7, 40)):
        counts = [count_due(value, original) for value in ramp]
        assert counts in (sorted(counts), sorted(counts, reverse=True)), (ramp, original)
        assert all(low <= high for low, high in (range_due(value, (original, original + 5)) for value in ramp))


def test_a_pair_has_steps_both_ways_or_neither():
    for base, goal in product(VALUES, VALUES):
        assert (steps_between(base, goal, 3) is None) == (steps_between(goal, base, 3) is None)
