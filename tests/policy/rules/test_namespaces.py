from itertools import permutations

import pytest

from tests.policy.builders import UNKNOWN, declared, outcome, run_policy, scaler, schedule, target, thing

POLICY = "protected-namespaces"
LISTED = ["monitoring", "*-system", "!demo-system"]


@pytest.mark.parametrize(
    ("where", "usually", "with_a_list"),
    [
        (target("kube-system"), "fails", "fails"),
        (target("staging"), "passes", "passes"),
        (target("monitoring"), "passes", "fails"),
        (target("istio-system"), "passes", "fails"),
        (target("demo-system"), "passes", "passes"),
        (target("*"), "passes", "fails"),
        (target("mon*"), "passes", "fails"),
        (target("team-*"), "passes", "fails"),
        (target("*-dev"), "passes", "passes"),
        (target(namespace_selector="*"), "passes", "fails"),
        (target(namespace_selector="env!=live"), "passes", "fails"),
        (target(namespace_selector="env=dev"), "passes", "not checked"),
        (target(namespace_selector="kubernetes.io/metadata.name=dev"), "passes", "passes"),
        (target(namespace_selector="kubernetes.io/metadata.name=istio-system"), "passes", "fails"),
    ],
)
def test_a_target_that_can_reach_a_protected_namespace_fails(where, usually, with_a_list):
    shop = scaler("shop", UNKNOWN, target("dev"), where)
    assert outcome(run_policy(POLICY, shop)) == usually
    assert outcome(run_policy(POLICY, shop, namespaces=LISTED)) == with_a_list


@pytest.mark.parametrize(("selector", "expected"), [("team=ops", "fails"), ("team!=ops", "passes")])
def test_the_labels_of_a_declared_namespace_decide_in_either_order(selector, expected):
    monitoring = thing("core/v1:Namespace", "monitoring", namespace=None, labels={"team": "ops"})
    for order in permutations([monitoring, scaler("shop", schedule(1), target(namespace_selector=selector))]):
        assert outcome(run_policy(POLICY, *order, namespaces=["monitoring"])) == expected


def test_a_component_is_judged_by_its_manifest_while_its_targets_are_unknown():
    (violation,) = run_policy(POLICY, declared("dns", schedule(1), 2, namespace="kube-system")).early
    assert violation.startswith("'dns' is in the protected namespace 'kube-system'.")
    assert outcome(run_policy(POLICY, declared("dns", schedule(1), 2, namespace=UNKNOWN))) == "not checked"


def test_a_target_that_is_not_known_yet_hides_no_other():
    assert outcome(run_policy(POLICY, scaler("dns", schedule(1), UNKNOWN, target("kube-system")))) == "fails"
    assert outcome(run_policy(POLICY, scaler("dns", schedule(1), UNKNOWN, target("dev")))) == "not checked"
    assert outcome(run_policy("production-floor", scaler("shop", schedule(1), UNKNOWN, target("shop-prod")))) == "fails"
    assert outcome(run_policy("production-floor", scaler("shop", schedule(1), UNKNOWN, target("dev")))) == "not checked"
    rivals = scaler("one", schedule(1), target("dev")), scaler("other", schedule(1), UNKNOWN, target("dev"))
    assert outcome(run_policy("single-owner", *rivals)) == "fails"
