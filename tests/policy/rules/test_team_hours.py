"""Presets, custom hours, and targets that say where in two ways."""

import pytest

from tests.policy.builders import (
    EVENING,
    UNKNOWN,
    balancer,
    by_day,
    outcome,
    run_policy,
    scaler,
    schedule,
    secret,
    target,
    thing,
    workload,
)

FLOOR = "production-floor"
WEB = target("prod", "web")
ALWAYS = {"days": "daily", "replicas": {"min": 2}}


@pytest.mark.parametrize(
    ("policy", "preset", "settings"),
    [
        (FLOOR, by_day(3, 1), {}),
        ("replica-ceiling", by_day(101, 2), {}),
        ("flapping", by_day(3, 2, end="07:35"), {}),
        ("dead-rules", schedule(2, {"days": "2020-01-01", "replicas": 3}), {}),
        ("replica-hour-budget", schedule(3), {"replica_hours": 400}),
    ],
)
def test_each_preset_is_judged_like_the_schedule(policy, preset, settings):
    def judged(**presets):
        return run_policy(policy, scaler("shop", schedule(2), WEB, presets=presets), **settings)

    assert outcome(judged(good=schedule(2))) == "passes"
    one, other = judged(good=schedule(2), emea=preset, apac=preset).early
    assert one.startswith("'shop' with the preset 'apac' ")
    assert other.startswith("'shop' with the preset 'emea' ")


def test_a_preset_that_is_unknown_or_secret_is_treated_like_such_a_schedule():
    def judged(presets):
        return run_policy(FLOOR, scaler("shop", schedule(2), WEB, presets=presets))

    assert judged(UNKNOWN).unchecked == ["the presets are not known yet"]
    partly = judged({"apac": UNKNOWN, "emea": by_day(3, 1)})
    assert (partly.unchecked, EVENING in partly.early[0]) == (["the schedule is not known yet"], True)
    [violation] = judged(secret({"emea": by_day(3, 1)})).early
    assert "emea" not in violation
    assert "hold a secret" in violation


@pytest.mark.parametrize(
    ("due", "declared", "without", "said"),
    [
        (
            schedule(0, ALWAYS),
            None,
            "passes",
            "scales to 0, under the floor of 2 in production, outside a team's hours",
        ),
        (schedule(0, ALWAYS), 3, "passes", "to 0, under the floor"),
        (schedule({"min": 2}), 1, "passes", "to 1, under the floor"),
        (schedule({"min": 2}), None, "passes", "scales to its original count, which may be under the floor"),
        (schedule({"min": 2}), 3, "passes", None),
        (by_day("original", 2), 3, "passes", None),
        (by_day({"min": 6}, "original"), None, "not checked", None),
    ],
)
def test_custom_hours_are_refused_where_they_could_take_production_under_its_floor(due, declared, without, said):
    def judged(where, **inputs):
        workloads = [workload("web", declared, namespace=where)] if declared else []
        return run_policy(FLOOR, workloads, scaler("shop", due, target(where, "web"), **inputs))

    assert outcome(judged("prod")) == without
    assert outcome(judged("staging", custom_hours=True)) == "passes"
    result = judged("prod", custom_hours=True)
    if said is None:
        assert outcome(result) == without
    else:
        [violation] = result.early
        assert said in violation
        assert "Turn custom_hours off" in violation
        assert outcome(judged("prod", custom_hours=UNKNOWN)) == "not checked"


def test_custom_hours_cannot_slip_past_the_ceiling_or_delete_volumes():
    def judged(policy, due, made, **inputs):
        return outcome(run_policy(policy, made, scaler("s", due, target(name="db"), **inputs)))

    claims = [{"metadata": {"name": "data"}}]
    volumes = {"volumeClaimTemplates": claims, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
    for case in (
        ("replica-ceiling", schedule({"max": 50}), workload("db", 200)),
        ("volume-safety", schedule(0, ALWAYS), workload("db", 3, "StatefulSet", spec=volumes)),
    ):
        assert (judged(*case), judged(*case, custom_hours=True)) == ("passes", "fails")


def test_a_load_balancer_must_be_up_for_each_preset_of_its_backend():
    def judged(**inputs):
        office = by_day("original", 0)
        service = thing("core/v1:Service", "web", {"clusterIP": "None", "selector": {"app": "web"}})
        behind = [workload("web", 3), service, scaler("staging", office, **inputs)]
        return run_policy("load-balancer-availability", behind, balancer("front", office, host="web"))

    assert (outcome(judged()), outcome(judged(custom_hours=True))) == ("passes", "not checked")
    [violation] = judged(presets={"late": by_day("original", 0, end="22:00")}).violations
    assert "its backend 'web' is up by the preset 'late'" in violation


def both(namespace, selector):
    return target(namespace_selector=selector) | {"namespace": namespace}


def test_a_target_with_a_namespace_and_a_selector_is_judged_by_both():
    def judged(policy, *targets, **settings):
        scalers = [scaler(f"s{at}", schedule(0), one) for at, one in enumerate(targets)]
        return outcome(run_policy(policy, scalers, **settings))

    named = "kubernetes.io/metadata.name"
    protected = [
        both("*", "env=dev"),
        both("team-*", "*"),
        both("m*", f"{named}=monitoring"),
        both("m*", f"{named}=mail"),
    ]
    found = [judged("protected-namespaces", one, namespaces=["monitoring"]) for one in protected]
    assert found == ["not checked", "passes", "fails", "passes"]
    assert [judged(FLOOR, both(glob, f"{named}=prod")) for glob in ("*", "team-*")] == ["fails", "passes"]
    for place in ("pr-*", "staging"):
        assert judged("single-owner", both(place, "env=a"), both(place, "env=b")) == "passes"
        assert judged("single-owner", both(place, "env=a"), both(place, "env=a")) == "fails"
        assert judged("single-owner", both(place, "env=a"), target(place)) == "fails"
