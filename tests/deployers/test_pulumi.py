"""Pulumi as the deployer, with the real provider plugin."""

import json

import pytest

from tests.harness.helm import CHART, image_of
from tests.harness.history import values_of
from tests.harness.namespace import manifest
from tests.harness.stack import MORNING, NIGHT, NOON, real_writes

pytestmark = pytest.mark.plugin

PRELUDE = f"""
import pulumi_kubernetes as k8s
from tidescale import ScaledDeployment, ScaledStatefulSet, ignore_scaling

CHART = {str(CHART)!r}
IGNORING = pulumi.ResourceOptions(transforms=[ignore_scaling])

def scaler(*after, schedule=OFFICE, name="*"):
    opts = pulumi.ResourceOptions(depends_on=after)
    ScheduledScaler(name, schedule=schedule, targets=[Target(namespace=NS, name=name)], opts=opts)

def chart(name, opts=None, **values):
    return k8s.helm.v4.Chart(name, chart=CHART, name=name, namespace=NS, values=values, opts=opts)

def group(name, document, opts=None):
    document["metadata"]["namespace"] = NS
    return k8s.yaml.v2.ConfigGroup(name, objs=[document], opts=opts)

def arguments(document):
    return {{"metadata": {{**document["metadata"], "namespace": NS}}, "spec": document["spec"]}}
"""
HOLD = "tidescale/hold-until=20990101T000000Z"


def declare(stack, *lines):
    stack.program("\n".join([PRELUDE, *lines]))


def test_charts_groups_and_releases_deploy_at_night_and_wake_to_the_last_count(stack, namespace):
    def version(count, image):
        values = {"replicaCount": count, "image": image}
        declare(
            stack,
            f"release = k8s.helm.v3.Release('release', chart=CHART, name='release', namespace=NS, values={values})",
            f"scaler(release, chart('chart', **{values}), group('group', {manifest('group', count, image=image)}))",
        )

    version(2, "app:1")
    stack.up(at=NIGHT)
    version(6, "app:2")
    said = stack.run("up", "--yes", at=NIGHT).output
    assert "Pulumi's Helm release set replicas to 6, which is now the original" in said
    assert {name: image_of(namespace, name) for name in namespace.counts()} == dict.fromkeys(
        namespace.counts(), "app:2"
    )
    assert set(namespace.counts().values()) == {0}
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"chart": 6, "group": 6, "release": 6}


@pytest.mark.parametrize("whole_stack", [False, True])
@pytest.mark.versions
def test_with_ignore_scaling_a_deploy_moves_neither_a_count_nor_a_floor(stack, namespace, whole_stack):
    def version(image):
        opts = None if whole_stack else "IGNORING"
        declare(
            stack,
            "pulumi.runtime.register_resource_transform(ignore_scaling)" if whole_stack else "",
            f"autoscaling = dict(enabled=True, maxReplicas=9 + {image[-1]})",
            f"auto = chart('auto', {opts}, image={image!r}, autoscaling=autoscaling)",
            f"web = chart('web-chart', {opts}, image={image!r})",
            f"other = group('web-group', {manifest('web-group', 3, image=image)}, {opts})",
            "scaler(web, other, name='web-*')",
            "scaler(auto, name='auto', schedule=by_day('original', default={'min': 4}))",
        )

    version("app:1")
    stack.up(at=NIGHT)
    version("app:2")
    with (
        values_of(namespace.api, namespace.path("web-chart"), "replicas") as chart,
        values_of(namespace.api, namespace.path("web-group"), "replicas") as group,
        values_of(namespace.api, namespace.autoscaler_path("auto"), "minReplicas") as floor,
    ):
        stack.run("up", "--yes", at=NIGHT)
    assert (chart, group, floor) == ([0], [0], [4])
    assert {image_of(namespace, name) for name in namespace.counts()} == {"app:2"}
    stack.refresh(at=MORNING)
    assert namespace.counts().items() >= {"web-chart": 2, "web-group": 3}.items()
    assert namespace.bounds("auto") == (2, 10)


def test_single_owner_names_ignore_scaling_and_accepts_it(stack, namespace):
    pack = ("--policy-pack", str(CHART.parents[2] / "policies"))
    declare(stack, "scaler(chart('web'))")
    assert "transforms=[tidescale.ignore_scaling]" in stack.preview(*pack, fails=True).output
    declare(stack, "scaler(chart('web', IGNORING))")
    assert "single-owner" not in stack.preview(*pack).output


def test_marks_set_with_kubectl_survive_the_update_of_a_declared_workload(stack, namespace):
    def version(image):
        declare(
            stack,
            f"ScaledDeployment('held', schedule=OFFICE, **arguments({manifest('held', 3, image=image)}))",
            f"excluded = {manifest('excluded', 2, 'StatefulSet', image=image)}",
            "provider = pulumi.ResourceOptions(provider=k8s.Provider('here', namespace=NS))",
            "ScaledStatefulSet('excluded', schedule=OFFICE, metadata=excluded['metadata'], spec=excluded['spec'],",
            "                  opts=provider)",
        )

    version("app:1")
    stack.up(at=NOON)
    namespace.kubectl("label", "deploy/held", HOLD)
    namespace.kubectl("annotate", "sts/excluded", "tidescale/exclude=true")
    version("app:2")
    before = len(stack.requests())
    assert "erases that" not in stack.preview(at=NIGHT).output
    assert real_writes(stack.requests()[before:]) == []
    stack.up(at=NIGHT)
    assert (namespace.counts(), image_of(namespace, "held")) == ({"held": 3, "excluded": 2}, "app:2")
    assert "hold-until" in namespace.marks("held")
    assert json.loads(namespace.kubectl("get", "sts/excluded", "-o", "json"))["metadata"]["annotations"].items() >= {
        ("tidescale/exclude", "true")
    }


def test_a_pass_makes_a_plain_workloads_marks_safe_and_until_then_the_preview_warns(stack, namespace):
    def version(image):
        plain = "k8s.apps.v1.Deployment({0!r}, **arguments({1}), opts=IGNORING)"
        both = (plain.format(name, manifest(name, 3, image=image)) for name in ("held", "excluded"))
        declare(stack, f"scaler({', '.join(both)})")

    version("app:1")
    stack.up(at=NOON)
    namespace.kubectl("label", "deploy/held", HOLD)
    namespace.kubectl("label", "deploy/excluded", "tidescale/exclude=true")
    version("app:2")
    said = stack.preview(at=NIGHT).diagnostics
    assert "deployment/held: its tidescale/hold-until was set with kubectl, so Pulumi erases that" in said
    assert "deployment/excluded: its tidescale/exclude was set with kubectl" in said
    stack.refresh(at=NIGHT)
    assert "erases that" not in stack.run("up", "--yes", at=NIGHT).output
    assert (namespace.counts(), image_of(namespace, "held")) == ({"held": 3, "excluded": 3}, "app:2")
    assert (namespace.marks("excluded"), "hold-until" in namespace.marks("held")) == ({"exclude": "true"}, True)


def test_a_pass_warns_of_a_namespaces_mark_that_its_deployer_would_erase(namespace, due):
    document = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace.name, "labels": {"a": "b"}}}
    namespace.apply(document, "--server-side", "--field-manager=pulumi-kubernetes-0a1b")
    namespace.add("web", 1)
    namespace.kubectl("label", "namespace", namespace.name, HOLD)
    assert "was set with kubectl, so Pulumi erases that" in due(0).all_warnings()[0]
    namespace.kubectl("label", "namespace", namespace.name, "tidescale/hold-until-")
    namespace.kubectl("label", "namespace", namespace.name, HOLD, "--field-manager=by-hand")
    assert due(0).all_warnings() == []


def test_with_ignore_scaling_a_replacement_has_its_declared_count_and_not_the_nights(stack, namespace):
    def version(app):
        document = {**manifest(app, 5), "metadata": {"name": "web"}}
        declare(stack, f"scaler(k8s.apps.v1.Deployment('web', **arguments({document}), opts=IGNORING))")

    version("old")
    stack.up(at=NIGHT)
    stack.refresh(at=NIGHT)
    version("new")
    stack.up(at=MORNING)
    assert namespace.get("web")["spec"]["selector"]["matchLabels"] == {"app": "new"}
    assert namespace.counts() == {"web": 5}
