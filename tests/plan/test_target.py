import pytest

from tests.plan.builders import workload
from tidescale import InputError, Target
from tidescale.plan.target import matches
from tidescale.plan.workload import Namespace

LABELS = {"tier": "web", "app.kubernetes.io/name": "shop", "shard": "3", "canary": "true"}


@pytest.mark.parametrize(
    ("selector", "normal", "selected"),
    [
        ("*", "*", True),
        (" tier = web ", "tier=web", True),
        ("tier==Web", "tier=Web", False),
        ("tier!=db,!legacy", "tier!=db,!legacy", True),
        ("team!=a", "team!=a", True),
        ("tier in (db, web), shard", "tier in (db,web),shard", True),
        ("tier NotIn (db,web)", "tier notin (db,web)", False),
        ("team", "team", False),
        ("tier=", "tier=", False),
        ("shard>2,shard<4", "shard>2,shard<4", True),
        ("tier>2", "tier>2", False),
        ({"tier": "web", "canary": True, "shard": 3}, "canary=true,shard=3,tier=web", True),
        ({"tier": ["db", "cache"]}, "tier in (db,cache)", False),
        (
            {"matchLabels": {"tier": "web"}, "matchExpressions": [{"key": "shard", "operator": "DoesNotExist"}]},
            "!shard,tier=web",
            False,
        ),
    ],
)
def test_selectors_read_as_in_kubectl(selector, normal, selected):
    target = Target(namespace="staging", selector=selector)
    assert target.selector == normal
    assert matches(target, workload(labels=LABELS), None) is selected
    assert Target.model_validate(target.model_dump(mode="json", exclude_none=True)) == target


@pytest.mark.parametrize(
    ("where", "namespace", "labels", "reached"),
    [
        ({"namespace": "pr-*"}, "pr-12", {}, True),
        ({"namespace": "pr-*"}, "prod", {}, False),
        ({"namespace": "*"}, "kube-system", {}, False),
        ({"namespace": "k*"}, "kube-public", {}, False),
        ({"namespace": "kube-system"}, "kube-system", {}, True),
        ({"namespace_selector": "env!=prod"}, "kube-system", {}, False),
        ({"namespace_selector": "env=test"}, "qa", {"env": "test"}, True),
        ({"namespace_selector": "env=test"}, "qa", {}, False),
        ({"namespace_selector": "env=test"}, "qa", None, None),
        ({"namespace": "pr-*", "namespace_selector": "env=test"}, "pr-1", {"env": "test"}, True),
        ({"namespace": "pr-*", "namespace_selector": "env=test"}, "pr-1", {}, False),
        ({"namespace": "pr-*", "namespace_selector": "env=test"}, "qa", {"env": "test"}, False),
        ({"namespace": "qa", "namespace_selector": "env=test"}, "qa", {}, False),
        ({"namespace": "qa", "namespace_selector": "env=test"}, "qa", None, None),
        ({"namespace": "kube-system", "namespace_selector": "env=test"}, "kube-system", {"env": "test"}, True),
    ],
)
def test_only_a_literal_name_reaches_a_kube_namespace(where, namespace, labels, reached):
    known = None if labels is None else Namespace(namespace, labels)
    assert matches(Target(name="*", **where), workload(namespace=namespace), known) is reached


def test_kind_and_exclude_narrow_a_target():
    target = Target(namespace="staging", name="*", kind=["sts", "StatefulSets.apps"], exclude="db-*, cache")
    assert target.kind == ("StatefulSet",)
    found = [("StatefulSet", "queue"), ("StatefulSet", "db-main"), ("StatefulSet", "cache"), ("Deployment", "queue")]
    assert [matches(target, workload(name, kind=kind), None) for kind, name in found] == [True, False, False, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"namespace": None}, "must say where"),
        ({"name": None}, "must say what"),
        ({"selector": "a=b"}, "name or selector, not both"),
        ({"name": None, "selector": {}}, 'write "*"'),
        ({"name": None, "selector": {"matchLabels": {}}}, 'write "*"'),
        ({"name": None, "selector": "  "}, 'write "*"'),
        ({"name": None, "selector": "tier=web,"}, "cannot read ''"),
        ({"name": None, "selector": "tier: web"}, "cannot read"),
        ({"name": None, "selector": "tier=web*"}, "without quotes or wildcards"),
        ({"name": None, "selector": "tier in ()"}, "Name at least one"),
        ({"name": None, "selector": {"version": 1.10}}, "in quotes"),
        ({"name": None, "selector": "!tidescale/owner"}, "which each pass changes"),
        ({"name": None, "selector": "a," * 3000}, "longer than 4,096"),
        ({"namespace": "../../secrets"}, "neither a Kubernetes name nor a glob"),
        ({"namespace": "kube-*"}, "never matches"),
        ({"namespace": ["a", "b"]}, "use a target for each"),
        ({"name": ""}, 'or "*" for all'),
        ({"kind": "Deploymnet"}, "Did you mean 'Deployment'?"),
        ({"kind": []}, "Name a kind"),
        ({"order": 1.5}, "whole number"),
        ({"order": True}, "whole number"),
        ({"allow_volume_deletion": "maybe"}, "true or false"),
        ({"namspace": "x"}, "Did you mean 'namespace'?"),
    ],
)
def test_a_bad_target_is_refused_with_its_fix(fields, message):
    with pytest.raises(InputError) as refusal:
        Target(**{"namespace": "staging", "name": "web", **fields})
    assert message in str(refusal.value)
