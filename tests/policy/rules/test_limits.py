from itertools import permutations

import pytest

from tests.policy.builders import (
    EVENING,
    UNKNOWN,
    by_day,
    declared,
    outcome,
    run_policy,
    scaler,
    schedule,
    target,
    thing,
    workload,
)

FLOOR, CEILING = "production-floor", "replica-ceiling"


def autoscaler(low, high):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    return thing("autoscaling/v2:HorizontalPodAutoscaler", "web", spec | {"minReplicas": low, "maxReplicas": high})


def test_a_violation_names_the_resource_the_rule_the_first_instant_and_the_fix():
    holiday = {"name": "holiday", "days": "2027-12-25", "replicas": 1}
    result = run_policy(FLOOR, scaler("shop", schedule(3, holiday, timezone="Europe/Berlin"), target("prod")))
    assert result.early == [
        "'shop' scales to 1, under the floor of 2 in production, first on Sat 2027-12-25 00:00+01:00, "
        "by the rule 'holiday'. The namespace 'prod' counts as production. "
        "Keep the count at 2 or more, for example with replicas={'min': 2}."
    ]


@pytest.mark.parametrize(("day", "expected"), [("2028-02-08", "fails"), ("2028-02-09", "passes")])
def test_the_coming_400_days_are_judged(day, expected):
    due = schedule(3, {"days": day, "replicas": 0})
    assert outcome(run_policy(FLOOR, scaler("prod", due))) == expected


def test_a_count_that_never_wins_is_no_violation():
    assert (
        outcome(run_policy(FLOOR, scaler("prod", schedule(0, {"replicas": 2}, {"days": "sun", "replicas": 0}))))
        == "passes"
    )


@pytest.mark.parametrize(
    ("night", "expected"),
    [
        (1, "fails"),
        (2, "passes"),
        ("0%", "fails"),
        ({"max": 1}, "fails"),
        ({"min": 2}, "passes"),
        ({"min": 1}, "not checked"),
        ("50%", "not checked"),
        ("original", "not checked"),
    ],
)
def test_the_floor_with_an_original_that_only_the_cluster_knows(night, expected):
    assert outcome(run_policy(FLOOR, scaler("shop", by_day(5, night)), stack="production")) == expected


def test_an_original_does_not_silence_the_counts_beside_it():
    result = run_policy(FLOOR, scaler("prod", by_day("original", 0)))
    assert EVENING in result.early[0]
    assert result.unchecked == ["only the cluster knows the original count"]


@pytest.mark.parametrize(
    ("own", "night", "expected"),
    [(2, "50%", "fails"), (3, "50%", "passes"), (1, "original", "fails"), (1, {"min": 2}, "passes")],
)
def test_a_declared_count_is_used(own, night, expected):
    due = by_day(5, night)
    assert outcome(run_policy(FLOOR, declared("web", due, own, namespace="prod"))) == expected
    for order in permutations([scaler("s", due, target("prod", "web")), workload("web", own, namespace="prod")]):
        result = run_policy(FLOOR, *order)
        assert (outcome(result), result.early) == (expected, result.violations)


def test_a_count_that_is_left_out_is_one_unless_an_autoscaler_sets_it():
    web = declared("web", schedule("original"), None)
    assert "scales to 1" in run_policy(FLOOR, web, stack="prod").violations[0]
    for order in permutations([web, autoscaler(3, 8)]):
        assert outcome(run_policy(FLOOR, *order, stack="prod")) == "passes"


def test_an_autoscalers_bounds_are_judged_in_whichever_order_they_come():
    for order in permutations([declared("web", by_day("200%", "original"), 3), autoscaler(1, 60)]):
        assert "scales to 1," in run_policy(FLOOR, *order, stack="prod").violations[0]
        assert "scales to 120," in run_policy(CEILING, *order).violations[0]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        *((target(name), "fails") for name in ("prod", "production", "prod-eu", "shop-prod", "prod-*", "prod*")),
        *((target(name), "passes") for name in ("staging", "products", "preprod", "pr-?")),
        (target("*"), "not checked"),
        (target("team-*"), "not checked"),
        (target(namespace_selector="env=live"), "not checked"),
        (target(namespace_selector="kubernetes.io/metadata.name in (dev,prod)"), "fails"),
        (target(namespace_selector="kubernetes.io/metadata.name=dev"), "passes"),
        (target("prod", kind="cronjob"), "passes"),
    ],
)
def test_which_targets_are_production(where, expected):
    assert outcome(run_policy(FLOOR, scaler("shop", by_day(3, 0), where))) == expected


@pytest.mark.parametrize("where", [target("*"), target(namespace_selector="env=live")])
def test_a_production_namespace_of_the_stack_settles_a_glob_or_a_selector(where):
    live = thing("core/v1:Namespace", "shop-prod", namespace=None, labels={"env": "live"})
    assert outcome(run_policy(FLOOR, scaler("shop", by_day(3, 0), where), live)) == "fails"


def test_the_floor_the_patterns_and_the_exemptions_can_be_set():
    shop = scaler("shop", schedule(2))
    assert outcome(run_policy(FLOOR, shop, stack="Live", production=["live"], floor=3)) == "fails"
    assert outcome(run_policy(FLOOR, shop, stack="prod", production=["live"], floor=3)) == "passes"
    assert outcome(run_policy(FLOOR, shop, stack="non-prod", production=["*-prod", "!non-prod"], floor=3)) == "passes"
    assert outcome(run_policy(FLOOR, shop, stack="prod", floor=3, exempt=["sh*"])) == "passes"


def test_unknown_targets_hide_nothing_in_a_production_stack():
    shop = scaler("shop", by_day(3, 0), targets=UNKNOWN)
    assert outcome(run_policy(FLOOR, shop, stack="prod")) == "fails"
    assert run_policy(FLOOR, shop).unchecked == ["the targets are not known yet"]
    assert run_policy(FLOOR, scaler("prod", UNKNOWN)).unchecked == ["the schedule is not known yet"]


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (101, "fails"),
        (100, "passes"),
        ({"min": 101}, "fails"),
        ({"max": 101}, "fails"),
        ({"max": 100}, "passes"),
        ({"min": 3}, "not checked"),
        ("original", "not checked"),
    ],
)
def test_a_count_or_a_bound_over_the_ceiling_fails(day, expected):
    assert outcome(run_policy(CEILING, scaler("shop", by_day(day, 0)))) == expected


def test_the_ceiling_applies_to_a_share_of_a_declared_count():
    assert (
        "scales to 12, over the ceiling of 10"
        in run_policy(CEILING, declared("a", by_day("300%", 0), 4), ceiling=10).early[0]
    )
    assert outcome(run_policy(CEILING, declared("a", by_day("250%", 0), 4), ceiling=10)) == "passes"
