import subprocess
import sys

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
    secret,
    target,
    workload,
)
from tidescale import TidescaleError

EVERYTHING = {"all": "mandatory", "replica-hour-budget": {"replica_hours": 1}}
HUSHED = schedule(
    0,
    {"name": "hush-burst", "start": "03:17", "duration": "7m", "replicas": 4711},
    {"name": "hush-past", "days": "2020-02-02", "replicas": 1},
)


def test_a_secret_schedule_is_judged_and_none_of_it_is_shown():
    violations = run_policy("flapping", scaler("prod", secret(HUSHED)), config=EVERYTHING).violations
    assert len(violations) == 5
    assert all(
        violation.startswith("'prod' breaks this policy (the details hold a secret). ") for violation in violations
    )
    assert not any(word in " ".join(violations) for word in ("hush", "4711", "2027", "2020"))


def test_secret_targets_hide_the_place_and_not_the_time():
    hidden = scaler("a", by_day(3, 0), targets=secret([target("hush-prod", "hush-web")]))
    wide = scaler("b", schedule(3), target("*"))
    violations = run_policy(
        "protected-namespaces", hidden, wide, config=EVERYTHING, namespaces=["hush-prod"]
    ).violations
    assert [violation[:3] for violation in violations if "hush" in violation] == ["'b'"], "from the config"
    assert "hush-web" not in " ".join(violations)
    assert any(EVENING in violation for violation in violations)


def test_a_secret_count_is_not_shown_through_the_scaler_that_takes_it():
    web = workload("web", secret(4711))
    (violation,) = run_policy("replica-ceiling", scaler("staging", schedule("original")), web).violations
    assert "4711" not in violation
    (violation,) = run_policy("replica-ceiling", declared("web", schedule("original"), secret(4711))).violations
    assert "4711" not in violation


def test_a_secret_that_no_rule_reads_hides_nothing():
    web = declared("web", by_day(3, 0), 3, container={"env": [{"value": secret("hush")}]})
    assert EVENING in run_policy("production-floor", web, stack="prod").violations[0]


def test_secret_containers_hide_only_what_is_added_up_from_them():
    pod = {"spec": {"containers": secret([{"resources": {"requests": {"cpu": "4711m"}}}])}}
    both = (workload("web", 3, spec={"template": pod}), scaler("staging", by_day(3, 0), target(name="web")))
    assert EVENING in run_policy("production-floor", *both, stack="prod").violations[0]
    assert "hold a secret" in run_policy("replica-hour-budget", *both, cpu_hours=1).violations[0]


@pytest.mark.parametrize(
    ("policy", "fields", "options", "seen"),
    [
        ("production-floor", {}, {"stack": "prod"}, 1),
        ("production-floor", {"namespace": "shop-prod"}, {}, 1),
        ("protected-namespaces", {"namespace": "kube-system"}, {}, 1),
        ("replica-ceiling", {}, {"ceiling": 2}, 1),
        ("volume-safety", {"kind": "StatefulSet"}, {"quorum": 2}, 2),
    ],
)
def test_a_component_is_stopped_no_later_than_at_its_workload_and_only_once(policy, fields, options, seen):
    resources = declared("web", by_day(3, 0), 3, **fields)
    assert len(run_policy(policy, resources[:seen], **options).early) == 1
    assert len(run_policy(policy, resources, **options).violations) == 1


def test_an_unknown_count_leaves_the_others_to_be_checked():
    def result(policy, default, **options):
        due = by_day(1, default)
        due["rules"][0]["replicas"] = UNKNOWN
        return run_policy(policy, declared("web", due, 3), stack="prod", **options)

    assert EVENING in result("production-floor", 1).violations[0]
    assert EVENING in result("replica-ceiling", 101).violations[0]
    assert result("replica-hour-budget", 2, replica_hours=200).violations
    for passed in (
        result("production-floor", 2),
        result("replica-ceiling", 2),
        result("replica-hour-budget", 2, replica_hours=230),
        result("flapping", 2, interval="12h"),
    ):
        assert (passed.violations, passed.unchecked) == ([], ["a count in the schedule is not known yet"])


@pytest.mark.parametrize("unknown", ["name", "selector", "exclude"])
def test_a_target_of_which_only_the_place_is_known_is_judged_by_that(unknown):
    def result(policy, namespace):
        return run_policy(policy, scaler("a", by_day(3, 0), {"namespace": namespace, unknown: UNKNOWN}))

    assert "has a target that can reach" in result("protected-namespaces", "kube-system").violations[0]
    assert EVENING in result("production-floor", "shop-prod").violations[0]
    assert outcome(result("protected-namespaces", "dev")) == outcome(result("production-floor", "dev")) == "passes"
    assert outcome(result("single-owner", "dev")) == outcome(result("production-floor", UNKNOWN)) == "not checked"


def test_a_secret_that_is_unknown_is_not_checked():
    assert run_policy("flapping", scaler("a", secret(UNKNOWN))).unchecked == ["the schedule is not known yet"]


def test_the_notice_has_a_line_for_each_reason_however_many_scalers_there_are():
    many = [scaler(f"team-{number:02}", by_day("original", 2)) for number in range(50)]
    assert run_policy("replica-ceiling", *many, stack="prod", config={"production-floor": "mandatory"}).notice == [
        "production-floor, replica-ceiling: not checked for 'team-00', 'team-01', 'team-02' and 47 more, "
        "because only the cluster knows the original count."
    ]
    assert run_policy("replica-ceiling", *many, config={"not-checked": "disabled"}).notice == []


def test_a_scaler_of_a_newer_tidescale_is_refused_without_its_values():
    with pytest.raises(TidescaleError, match="same version of tidescale") as refusal:
        run_policy("flapping", scaler("a", secret(schedule(1) | {"hush": 1})))
    assert "hush" not in str(refusal.value)


def test_the_rules_import_neither_pulumi_nor_a_kubernetes_client():
    code = "import sys, tidescale.policy.review, tidescale.policy.reading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "tidescale.policy.rules.limits" in loaded
    assert not {"pulumi", "pulumi_policy", "kubernetes"} & set(loaded)
