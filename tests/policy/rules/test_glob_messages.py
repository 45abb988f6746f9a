"""A violation that rests on a glob or a selector says what that matched."""

import pytest

from tests.policy.builders import (
    balancer,
    by_day,
    declared,
    outcome,
    run_policy,
    scaler,
    secret,
    target,
    thing,
    workload,
)

FLOOR = "production-floor"
NIGHT = by_day(3, 0)


def message(policy, *resources, **settings):
    (violation,) = run_policy(policy, *resources, **settings).violations
    return violation


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (target("pr*"), "The namespace glob 'pr*' reaches 'prod', which counts as production."),
        (target("prod-*"), "The namespace glob 'prod-*' reaches names such as 'prod-x' (matched by 'prod-*'), which"),
        (target("eu?-prod"), "reaches names such as 'eua-prod' (matched by '*-prod')"),
        (target("prod"), "The namespace 'prod' counts as production."),
        (target("non-prod"), "The namespace 'non-prod' (matched by '*-prod') counts as production."),
        (
            target(namespace_selector="kubernetes.io/metadata.name in (dev,prod)"),
            "The namespace selector 'kubernetes.io/metadata.name in (dev,prod)' reaches 'prod', which counts as",
        ),
    ],
)
def test_the_floor_says_why_a_target_counts_as_production(where, expected):
    assert expected in message(FLOOR, scaler("shop", NIGHT, target("dev"), where))


def test_the_floor_says_which_pattern_makes_a_stack_production():
    expected = "The stack 'non-prod' (matched by '*-prod') counts as production."
    assert expected in message(FLOOR, scaler("shop", NIGHT), stack="non-prod")
    assert expected in message("load-balancer-availability", balancer("front", by_day(3, 1)), stack="non-prod")


def test_the_floor_names_the_declared_namespace_that_a_glob_reaches():
    expected = "The namespace glob '*' reaches 'shop-prod' (matched by '*-prod'), which counts as production."
    everywhere = scaler("shop", NIGHT, target("*"))
    assert expected in message(FLOOR, everywhere, thing("core/v1:Namespace", "shop-prod", namespace=None))
    assert expected in message(FLOOR, everywhere, workload("web", 3, namespace="shop-prod"))


def test_the_floor_says_why_of_a_preset_and_of_custom_hours_too():
    for offer in ({"presets": {"emea": NIGHT}}, {"custom_hours": True}):
        shop = scaler("shop", by_day({"min": 3}, {"min": 2}), target("pr*"), **offer)
        assert "'pr*' reaches 'prod'" in message(FLOOR, shop)


def test_a_pattern_that_takes_a_name_out_of_production_puts_no_glob_into_it():
    demos = scaler("shop", NIGHT, target("*-demo"))
    assert outcome(run_policy(FLOOR, demos, production=["prod-*", "!prod-demo"])) == "not checked"


def test_the_reason_shows_no_secret_name():
    hidden = thing("core/v1:Namespace", "live", namespace=None)
    hidden.inputs["metadata"]["name"] = secret("hush-prod")
    assert "hush" not in message(FLOOR, scaler("shop", NIGHT, target("*")), hidden)
    assert "hush" not in message(FLOOR, scaler("shop", NIGHT, target() | {"namespace": secret("hush*-prod")}))


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("mon*", "can reach 'monitoring', which is protected"),
        ("team-*", "can reach names such as 'team-system' (matched by '*-system'), which"),
        ("demo-*", "can reach names such as 'demo-x-system' (matched by '*-system'), which"),
        ("istio-system", "can reach 'istio-system' (matched by '*-system'), which"),
    ],
)
def test_a_protected_namespace_is_named_with_the_pattern_that_protects_it(glob, expected):
    listed = ["monitoring", "*-system", "!demo-system"]
    assert expected in message("protected-namespaces", scaler("shop", NIGHT, target(glob)), namespaces=listed)


def test_a_quorum_is_named_with_the_pattern_that_sets_it():
    db = declared("db", by_day(3, 1), 3, "StatefulSet")
    assert "under its quorum of 3 (set for 'd*')" in message("volume-safety", db, quorum={"d*": 3, "*": 2})


def test_two_owners_are_named_with_the_targets_that_overlap():
    both = scaler("a", NIGHT, target("dev"), target(name="web-*")), scaler("b", NIGHT, target("stag*", "w*"))
    expected = (
        "The target of 'b' has name w* in namespace stag*. The target of 'a' has name web-* in namespace staging."
    )
    assert expected in message("single-owner", *both)
    assert expected in message("single-owner", workload("web-1"), *both)
