"""The real Pulumi CLI, with the real analyzer."""

import json
import re
from pathlib import Path

import pytest

from tests.harness.stack import NIGHT
from tidescale.cli import main
from tidescale.policy.catalogue import POLICIES

ROOT = Path(__file__).parents[2]
PACK = ("--policy-pack", str(ROOT / "policies"))

# Each `either` gives the value that fails, or that of the near twin.
TWINS = """
import pulumi_kubernetes as k8s
from tidescale import Listener, ScaledDeployment, ScaledLoadBalancer, ScaledStatefulSet

def either(bad, good):
    return bad if FAILING else good

def scaler(name, schedule, namespace=None, /, **target):
    ScheduledScaler(name, schedule=schedule, targets=[Target(namespace=namespace or name, **(target or {"name": "x"}))])

def workload(name, replicas=3, cpu="1m", **spec):
    container = {"name": name, "image": "nginx", "resources": {"requests": {"cpu": cpu}}}
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"match_labels": {"app": name}}, "template": pod, **spec}
    return {"metadata": {"name": name, "namespace": "shop"}, "spec": spec}

def with_rules(*rules):
    return Schedule(timezone="UTC", default=0, rules=rules)

scaler("floor", by_day("original", either(1, 2)), "shop-prod")
scaler("ceiling", by_day({"max": either(41, 40)}, 0))
scaler("protected", by_day(3, 0), either("kube-system", "kube-public"))
scaler("first", by_day(3, 0), "shared", name="web-*")
scaler("second", by_day(3, 0), "shared", name=either("web-1", "api-1"))

ignored = pulumi.ResourceOptions(ignore_changes=either([], ["spec.replicas"]))
plain = k8s.apps.v1.Deployment("plain", **workload("plain"), opts=ignored)
ScheduledScaler("reset", schedule=OFFICE, targets=[plain])

web = ScaledDeployment("web", schedule=by_day(3, either(1, 0)), **workload("web"))
ScaledLoadBalancer("front", schedule=OFFICE, allow_zero=True, listeners=[Listener(port=80, backend=web)])

retention = {"when_scaled": either("Delete", "Retain")}
claims = [{"metadata": {"name": "data"}}]
volumes = {"volume_claim_templates": claims, "persistent_volume_claim_retention_policy": retention}
ScaledStatefulSet("db", schedule=OFFICE, **workload("db", **volumes))
ScaledStatefulSet("etcd", schedule=by_day(5, either("50%", "75%")), **workload("etcd", replicas=4))
by_name = Listener(port=80, backend=either("etcd", "db"))
ScaledLoadBalancer("named", schedule=OFFICE, allow_zero=True, namespace="shop", listeners=[by_name])

scaler("dead", with_rules(Rule(name="launch", days=either("2026-03-01", "2027-03-01"), replicas=9)))
scaler("flap", with_rules(Rule(name="burst", start="09:00", duration=either("10m", "15m"), replicas=9)))
ScaledDeployment("costly", schedule=OFFICE, **workload("costly", cpu=either("2", "1")))
k8s.apps.v1.Deployment("lonely", **workload("lonely", replicas=None))
scaler("company", OFFICE, "shop", name=either("other", "lonely"))

late = Late(count=3, namespace="later")
scaler("unknown-count", {"timezone": "UTC", "default": late.count}, either("kube-system", "elsewhere"), name="dns")
# While a scaler's place is unknown, it may be the one that selects `lonely`. So it is in another cluster.
places = [Target(namespace=place, name="y") for place in (late.namespace, either("kube-system", "elsewhere"))]
far = pulumi.ResourceOptions(provider=k8s.Provider("far", context="far"))
ScheduledScaler("unknown-place", schedule=by_day(either(41, 40), 0), targets=places, opts=far)
ScheduledScaler("unknown-name", schedule=OFFICE, opts=far,
                targets=[Target(namespace=either("kube-system", "apart"), name=late.namespace)])
rush = {"days": "mon-fri", "start": "07:30", "end": "19:00", "replicas": late.count}
ScaledDeployment("unknown-rule", schedule={"timezone": "UTC", "default": either(41, 40), "rules": [rush]},
                 **workload("unknown-rule"))
hushed = by_day(either(4711, 4), 0).model_dump(mode="json")
hushed["rules"][0]["name"] = pulumi.Output.secret("hush-rule")
scaler("secret", hushed, pulumi.Output.secret("hush-place"))
"""

CONFIG = {
    "all": "mandatory",
    "dead-rules": "advisory",
    "replica-ceiling": {"ceiling": 40},
    "volume-safety": {"quorum": {"etcd": 3}},
    "replica-hour-budget": {"cpu_hours": 200, "per": "scaler"},
}


def preview_without_a_cluster(stack, *arguments, config=None, **options):
    if config is not None:
        (stack.folder / "config.json").write_text(json.dumps(config))
        arguments = (*arguments, "--policy-pack-config", "config.json")
    return stack.preview(*arguments, env={"KUBECONFIG": str(stack.folder / "absent")}, **options).output


def reports(output):
    """The level, policy and message of each, as the CLI lists them."""
    listed = output.partition("\nPolicies:\n")[2].partition("\n\n")[0]
    found = re.findall(r"- \[(\w+)\]  ([\w-]+).*\n.*\n((?: {10}.*\n?)+)", listed)
    return [(level, policy, " ".join(message.split())) for level, policy, message in found]


@pytest.mark.plugin
@pytest.mark.versions
def test_each_policy_stops_its_mistake_with_no_cluster_in_reach(stack):
    stack.program(f"FAILING = True\n{TWINS}")
    output = preview_without_a_cluster(stack, *PACK, config=CONFIG, fails=True)
    found = [report for report in reports(output) if report[1] != "not-checked"]

    # Which of two scalers Pulumi registers first is a matter of chance.
    said = {(policy, message.split("'")[1].replace("second", "first")): message for _, policy, message in found}
    evening = "first on Mon 2027-01-04 19:00+00:00, when no rule applies"
    expected = {
        ("production-floor", "floor"): f"scales to 1, under the floor of 2 in production, {evening}",
        ("replica-ceiling", "ceiling"): "has a bound of 41, over the ceiling of 40",
        ("replica-ceiling", "unknown-place"): "scales to 41",
        ("replica-ceiling", "unknown-rule"): f"scales to 41, over the ceiling of 40, {evening}",
        ("protected-namespaces", "unknown-name"): "can reach 'kube-system', which is protected",
        ("replica-ceiling", "secret"): "the details hold a secret",
        ("protected-namespaces", "protected"): "can reach 'kube-system', which is protected",
        ("protected-namespaces", "unknown-count"): "can reach 'kube-system', which is protected",
        ("protected-namespaces", "unknown-place"): "can reach 'kube-system', which is protected",
        ("load-balancer-availability", "front"): f"is at 0 while its backend 'web' is up, {evening}",
        ("load-balancer-availability", "named"): "its backend 'etcd' is up",
        ("single-owner", "first"): "both select the workloads with name web-1 in namespace shared",
        ("single-owner", "reset"): "scales the Deployment 'plain', whose spec.replicas Pulumi would reset",
        ("volume-safety", "db"): f"deletes the volumes of the removed pods, {evening}",
        ("volume-safety", "etcd"): "scales to 2, under its quorum of 3",
        ("dead-rules", "dead"): "will never use the rule 'launch' again",
        ("flapping", "flap"): "first on Tue 2027-01-05 09:00+00:00, by the rule 'burst'",
        ("replica-hour-budget", "costly"): "uses at least 345 CPU-hours in a week",
        ("schedule-required", "lonely"): "has no schedule",
    }
    assert {policy for policy, _ in expected} == {policy.name for policy in POLICIES}
    assert said.keys() == expected.keys(), output
    assert len(found) == len(expected)
    assert [key for key, words in expected.items() if words not in said[key]] == [], output
    assert {policy for level, policy, _ in found if level != "mandatory"} == {"dead-rules"}
    assert "hush" not in output
    assert "4711" not in output


@pytest.mark.plugin
@pytest.mark.versions
def test_the_near_twins_pass_and_what_is_unknown_is_one_notice_that_never_blocks(stack):
    stack.program(f"FAILING = False\n{TWINS}")
    output = preview_without_a_cluster(stack, *PACK, config=CONFIG)
    ((level, policy, notice),) = reports(output)
    assert (level, policy) == ("advisory", "not-checked")
    assert "not checked for 'unknown-count', 'unknown-rule', because a count in the schedule is not known yet" in notice
    assert "not checked for 'unknown-place', because the targets are not known yet" in notice
    assert "production-floor: not checked for 'floor', because only the cluster knows the original count" in notice
    assert "tidescale policies: TIDESCALE_NOW is set" in output


def test_a_mandatory_violation_stops_up_before_any_write_even_without_a_preview(stack, namespace):
    program = 'ScheduledScaler("shop", schedule=by_day("original", {}), targets=[Target(namespace=NS, name="*")])'
    namespace.add("web", 5)
    stack.run("stack", "init", "shop-prod")
    stack.program(program.format(0))
    for preview in ((), ("--skip-preview",)):
        output = stack.run("up", "--yes", *preview, *PACK, at=NIGHT, fails=True).output
        assert "[mandatory]  production-floor" in output
    assert stack.writes() == []

    stack.program(program.format(2))
    stack.up(*PACK, at=NIGHT)
    assert namespace.counts() == {"web": 2}

    # Nor does an edit reach the stack, from which a refresh would apply it.
    stack.program(program.format(1))
    stack.up(*PACK, at=NIGHT, fails=True)
    assert namespace.counts() == {"web": 2}
    assert stack.resources()[0]["outputs"]["schedule"]["default"] == 2


@pytest.mark.plugin
@pytest.mark.parametrize(
    ("stack_name", "config"), [("shop-prod", {}), ("shop-dev", {"volume-safety": {"quorum": 2}})], ids=["owner", "set"]
)
def test_a_declared_workload_is_not_written_when_it_breaks_a_policy(stack, namespace, stack_name, config):
    program = """
        import pulumi_kubernetes as k8s
        from tidescale import ScaledStatefulSet
        pod = {{"metadata": {{"labels": {{"app": "db"}}}}, "spec": {{"containers": [{{"name": "a", "image": "a"}}]}}}}
        spec = {{"replicas": 3, "selector": {{"match_labels": {{"app": "db"}}}}, "template": pod, "service_name": "db"}}
        metadata = {{"name": "db", "namespace": NS, "annotations": {{"pulumi.com/skipAwait": "true"}}}}
        {}("db", metadata=metadata, spec=spec, {})
    """
    plain = program.format("k8s.apps.v1.StatefulSet", "")
    (stack.folder / "config.json").write_text(json.dumps(config))
    stack.run("stack", "init", stack_name)
    stack.program(plain)
    stack.up()
    before = namespace.kubectl("get", "sts/db", "-o=jsonpath={.metadata.uid} {.metadata.labels} {.spec.replicas}")

    stack.program(program.format("ScaledStatefulSet", "schedule=by_day(3, 0)"))
    options = ("--skip-preview", *PACK, "--policy-pack-config", "config.json")
    assert "[mandatory]" in stack.run("up", "--yes", *options, at=NIGHT, fails=True).output

    # Had it moved into the component, taking the edit back would delete it.
    stack.program(plain)
    stack.up()
    assert (
        namespace.kubectl("get", "sts/db", "-o=jsonpath={.metadata.uid} {.metadata.labels} {.spec.replicas}") == before
    )


@pytest.mark.plugin
def test_the_example_stack_passes_a_users_copy_of_the_pack(stack):
    (stack.folder / "__main__.py").write_text((ROOT / "__main__.py").read_text())
    assert main(["policy", "init", str(stack.folder / "policies")]) == 0
    output = preview_without_a_cluster(
        stack, "--policy-pack", "policies", "--policy-pack-config", "policies/config.json"
    )
    assert "✅ tidescale@" in output
    assert "Warning" not in output
    assert reports(output) == []


def test_a_misspelt_setting_stops_the_preview(stack):
    output = preview_without_a_cluster(stack, *PACK, config={"production-floor": {"flor": 3}}, fails=True)
    assert "production-floor.flor: unknown key. Did you mean 'floor'?" in output
