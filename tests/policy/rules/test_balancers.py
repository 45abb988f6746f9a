from itertools import permutations

import pytest

from tests.policy.builders import (
    UNKNOWN,
    balancer,
    by_day,
    declared,
    outcome,
    run_policy,
    scaler,
    schedule,
    thing,
    workload,
)

POLICY = "load-balancer-availability"
OFFICE = by_day("original", 0)
SERVICE = thing("core/v1:Service", "web", {"clusterIP": "None", "selector": {"app": "web"}})


def test_a_load_balancer_that_sleeps_before_its_backend_fails_before_the_later_of_them_is_written():
    for order in permutations(
        [declared("web", by_day("original", 0, end="20:00"), 3), balancer("front", OFFICE, "web")]
    ):
        (violation,) = run_policy(POLICY, *order).early
        assert violation.startswith(
            "'front' is at 0 while its backend 'web' is up, first on Mon 2027-01-04 19:00+00:00, when no rule applies."
        )


def test_the_instant_is_the_backends_waking_where_that_comes_first():
    result = run_policy(POLICY, declared("web", by_day(2, 0, start="07:00"), 3), balancer("front", OFFICE, "web"))
    assert "first on Tue 2027-01-05 07:00+00:00" in result.early[0]


def test_only_its_own_backends_count():
    others = [declared("web", OFFICE, 3), declared("api", schedule(3), 3)]
    assert run_policy(POLICY, *others, balancer("front", OFFICE, "web")).violations == []
    assert (
        run_policy(
            POLICY, *others, balancer("front", OFFICE, "web"), balancer("front-80", schedule(1), "api")
        ).violations
        == []
    )


@pytest.mark.parametrize(
    ("behind", "expected"),
    [
        ([SERVICE, workload("web", 3), scaler("staging", OFFICE)], "passes"),
        ([SERVICE, workload("web", 3), scaler("staging", by_day(3, 1))], "fails"),
        ([SERVICE, workload("web", 3)], "fails"),
        ([SERVICE, workload("web"), scaler("staging", by_day(3, "original"))], "not checked"),
        ([SERVICE, workload("web", 3), scaler("staging", UNKNOWN)], "not checked"),
        ([], "not checked"),
    ],
)
def test_a_backend_that_is_named_by_its_service_is_followed_as_far_as_the_stack_goes(behind, expected):
    assert outcome(run_policy(POLICY, balancer("front", OFFICE, host="web"), *behind)) == expected


@pytest.mark.parametrize(
    ("stack", "night", "expected"), [("prod", 1, "fails"), ("prod", 2, "passes"), ("staging", 1, "passes")]
)
def test_production_needs_two(stack, night, expected):
    assert outcome(run_policy(POLICY, balancer("front", by_day(4, night), "web"), stack=stack)) == expected
    assert outcome(run_policy(POLICY, declared("web", by_day(4, night), 2), stack=stack)) == "passes"


@pytest.mark.parametrize(("night", "expected"), [(1, "fails"), (0, "passes")])
def test_a_backend_in_the_kubeconfigs_namespace_is_found_with_no_cluster_in_reach(night, expected):
    web = declared("web", by_day(3, night), 3, namespace=None)
    assert outcome(run_policy(POLICY, web, balancer("front", OFFICE, "web", host="front-80"))) == expected
