"""ScaledDeployment and ScaledStatefulSet, with the real provider plugin."""

import pytest

from tests.harness.kubeconfigs import entries, write_kubeconfig
from tests.harness.namespace import Namespace, eventually
from tests.harness.stack import MORNING, NEXT_MORNING, NEXT_NIGHT, NIGHT, NOON, real_writes

pytestmark = pytest.mark.plugin

DECLARING = """
import pulumi_kubernetes as k8s
from tidescale import ScaledDeployment, ScaledStatefulSet

def of(name, replicas, image="app:1", **more):
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": image}]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod, **more}
    return {"metadata": {"name": name, "namespace": NS, "labels": labels}, "spec": spec}
"""


def declare(stack, *lines):
    stack.program("\n".join([DECLARING, *lines]))


def pods_ever_made(namespace):
    events = namespace.api.get(f"/api/v1/namespaces/{namespace.name}/events")["items"]
    return [event["message"] for event in events if event["reason"] in ("SuccessfulCreate", "Scheduled")]


@pytest.mark.versions
def test_a_deployment_is_born_asleep_and_its_declared_count_is_its_original(stack, namespace):
    def web(replicas, image):
        declare(stack, f'ScaledDeployment("web", schedule=OFFICE, **of("web", {replicas}, {image!r}))')

    web(3, "app:1")
    said = stack.preview(at=NIGHT).diagnostics
    assert ("would be created with 0 replicas (default)" in said, "does not exist" in said) == (True, False)
    assert real_writes(stack.requests()) == []
    stack.up(at=NIGHT)
    marks = namespace.marks("web")
    assert marks == {"declared-by": marks["owner"], "owner": marks["owner"], "original": "3", "applied": "0"}
    assert namespace.get("web")["spec"]["selector"] == {"matchLabels": {"app": "web"}}
    web(3, "app:2")
    stack.up(at=NIGHT)
    assert (namespace.counts(), pods_ever_made(namespace)) == ({"web": 0}, [])

    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3}
    stack.run("up", "--yes", "--expect-no-changes", at=MORNING)
    namespace.scale("web", 7)
    web(3, "app:3")
    assert "would scale" not in stack.run("up", "--yes", at=MORNING).output
    assert namespace.counts() == {"web": 7}
    web(4, "app:3")
    assert "web: 7 -> 4" in stack.run("up", "--yes", at=MORNING).diagnostics
    assert namespace.counts() == {"web": 4}

    stack.refresh(at=NEXT_NIGHT)
    web(5, "app:4")
    stack.up("--refresh", at=NEXT_NIGHT)
    assert (namespace.counts(), namespace.marks("web")["original"]) == ({"web": 0}, "5")
    assert namespace.get("web")["spec"]["template"]["spec"]["containers"][0]["image"] == "app:4"
    before = len(stack.writes())
    stack.destroy(at=NEXT_NIGHT)
    assert [event.verb for event in stack.writes()[before:]] == ["delete"]
    assert [event for event in stack.writes() if event.code == 409 and event.user_agent != "tidescale"] == []


@pytest.mark.versions
def test_a_replacement_keeps_its_original_and_an_edit_under_a_hold_waits_for_its_end(stack, namespace):
    program = """
spec = of("web", {})["spec"]
spec = k8s.apps.v1.DeploymentSpecArgs(replicas=spec["replicas"], selector=spec["selector"], template=spec["template"])
web = ScaledDeployment("web", schedule=OFFICE, metadata=k8s.meta.v1.ObjectMetaArgs(namespace=NS), spec=spec)
pulumi.export("name", web.metadata.name)
"""
    declare(stack, program.format(None))
    stack.up(at=NOON)
    assert list(namespace.counts().values()) == [1]
    stack.up("--replace", stack.resources("Deployment")[0]["urn"], at=NIGHT)
    name = stack.outputs()["name"]
    assert (namespace.counts(), namespace.marks(name)["original"]) == ({name: 0}, "1")

    namespace.label(name, {"tidescale/hold-until": "20270106T000000Z"})
    declare(stack, program.format(6))
    stack.up(at=MORNING)
    assert namespace.counts() == {name: 0}
    stack.refresh(at=NEXT_MORNING)
    assert namespace.counts() == {name: 6}


def test_a_deployment_moves_in_from_a_scaler_and_out_again_without_being_replaced(stack, namespace):
    declare(
        stack,
        'web = k8s.apps.v1.Deployment("web", **of("web", 3))',
        'api = k8s.apps.v1.Deployment("old-api", **of("api", 2))',
        'ScheduledScaler("s", schedule=OFFICE, targets=[web, api])',
    )
    stack.up(at=NIGHT)
    assert namespace.counts() == {"web": 0, "api": 0}
    uids = {name: namespace.get(name)["metadata"]["uid"] for name in ("web", "api")}

    components = """
ScaledDeployment("web", schedule={}, **of("web", 3))
renamed = pulumi.ResourceOptions(aliases=[pulumi.Alias(name="old-api")])
ScaledDeployment("api", schedule=OFFICE, **of("api", 2), opts=renamed)
"""
    declare(stack, components.format("OFFICE"))
    stack.run("up", "--yes", at=NIGHT)
    assert namespace.counts() == {"web": 0, "api": 0}
    assert namespace.marks("api")["owner"].startswith("shop.test.api-")

    # As documented for web. For api the release is forgotten, and the component's deletion makes up for it.
    declare(stack, components.format('Schedule(timezone="UTC", default="original")'))
    stack.up(at=NIGHT)
    plain = """
def moved_out(name, **more):
    component = pulumi.create_urn(name, "tidescale:index:ScaledDeployment")
    return pulumi.ResourceOptions(aliases=[pulumi.Alias(parent=component)], **more)
k8s.apps.v1.Deployment("web", **of("web", {}), opts=moved_out("web"))
k8s.apps.v1.Deployment("api", **of("api", 2), opts=moved_out("api", ignore_changes=["spec.replicas"]))
"""
    declare(stack, plain.format(3))
    stack.up(at=NIGHT)
    assert namespace.counts() == {"web": 3, "api": 2}
    assert (namespace.marks("web"), namespace.marks("api")) == ({}, {})
    declare(stack, plain.format(4))
    stack.up(at=NIGHT)
    assert namespace.counts() == {"web": 4, "api": 2}
    assert {name: namespace.get(name)["metadata"]["uid"] for name in uids} == uids


def test_a_stateful_set_gets_a_headless_service_and_names_its_members(stack, namespace):
    declare(
        stack,
        'db = ScaledStatefulSet("db", schedule=by_day("original", 1), **of("db", 3, ordinals={"start": 5}))',
        'theirs = of("queue", 2, serviceName="theirs")',
        'queue = ScaledStatefulSet("queue", schedule=OFFICE, **theirs, cluster_domain="k8s")',
        'pulumi.export("names", pulumi.Output.all(db.dns_names, queue.dns_names))',
    )
    stack.run("up", "--yes", at=NIGHT)
    [service] = namespace.api.get(f"/api/v1/namespaces/{namespace.name}/services")["items"]
    assert (service["metadata"]["name"], service["spec"]["clusterIP"]) == ("db", "None")
    assert service["spec"]["selector"] == {"app": "db"}
    assert stack.outputs()["names"] == [[f"db-5.db.{namespace.name}.svc.cluster.local"], []]

    stack.up(at=MORNING)
    assert stack.outputs()["names"] == [
        [f"db-{ordinal}.db.{namespace.name}.svc.cluster.local" for ordinal in (5, 6, 7)],
        [f"queue-{ordinal}.theirs.{namespace.name}.svc.k8s" for ordinal in (0, 1)],
    ]
    eventually(lambda: "db-7" in namespace.kubectl("get", "pods"))
    stack.up("--expect-no-changes", at=MORNING)


def test_a_set_without_a_service_moves_in_as_it_is_and_its_replacement_wakes_nothing(stack, namespace):
    declare(stack, 'k8s.apps.v1.StatefulSet("db", **of("db", 2))')
    stack.up(at=NIGHT)
    [before] = namespace.workloads()
    declare(stack, 'ScaledStatefulSet("db", schedule=OFFICE, **of("db", 2, serviceName=""))')
    stack.up(at=NIGHT)
    assert [one["metadata"]["uid"] for one in namespace.workloads()] == [before["metadata"]["uid"]]
    declare(stack, 'pulumi.export("names", ScaledStatefulSet("db", schedule=OFFICE, **of("new", 2)).dns_names)')
    assert "0 -> 2" not in stack.up(at=NIGHT).output
    assert (namespace.counts(), stack.outputs()["names"]) == ({"new": 0}, [])


def test_deleting_a_component_frees_its_autoscaler_and_releases_a_retained_workload(stack, namespace):
    namespace.autoscale("web", 2, 10)
    declare(
        stack,
        'ScaledDeployment("web", schedule=by_day({"min": 4}, 0), **of("web", 2))',
        "retained = pulumi.ResourceOptions(retain_on_delete=True)",
        'ScaledDeployment("kept", schedule=by_day(0, 0), **of("kept", 2), opts=retained)',
        'ScheduledScaler("all", schedule=by_day(9, 9), targets=[Target(namespace=NS, name="*")])',
    )
    stack.up(at=NOON)
    assert "left to the component shop.test.kept-" in stack.refresh(at=NOON).diagnostics
    assert (namespace.counts(), namespace.bounds("web")) == ({"web": 4, "kept": 0}, (4, 10))
    stack.destroy(at=NOON)
    assert (namespace.counts(), namespace.marks("kept"), namespace.bounds("web")) == ({"kept": 2}, {}, (2, 10))


def test_after_a_switch_of_context_not_even_the_workload_is_applied_there(stack, namespace, other_sandbox):
    Namespace(other_sandbox, namespace.name)
    declare(stack, 'ScaledDeployment("web", schedule=OFFICE, **of("web", 3))')
    stack.up(at=NIGHT)
    there = entries(other_sandbox.kubeconfig_for(stack.user, ["system:masters"]))
    write_kubeconfig(stack.kubeconfig, "there", there=there)
    refused = stack.refresh("--target", "**:Scaling::**", at=NIGHT, fails=True)
    assert ("TIDESCALE_REBIND" in refused.diagnostics, len(stack.resources("Deployment"))) == (True, 1)
    added = 'ScaledStatefulSet("db", schedule=OFFICE, **of("db", 1))'
    declare(stack, added, 'ScaledDeployment("web", schedule=OFFICE, **of("web", 3, "app:2"))')
    assert "TIDESCALE_REBIND" in stack.up(at=NIGHT, fails=True).diagnostics
    assert "KeyError" not in stack.up("--continue-on-error", at=NIGHT, fails=True).output
    assert real_writes(other_sandbox.audit(stack.user)) == []


def test_what_cannot_work_fails_the_preview_with_a_fix(stack):
    other = 'opts=pulumi.ResourceOptions(provider=k8s.Provider("p", enable_server_side_apply=False))'
    cases = {
        'ScaledDeployment("web", schedule=OFFICE, **of("web", "50%"))': "Put that in the schedule",
        'ScaledDeployment("web", schedule=OFFICE, spec={}, opts=pulumi.ResourceOptions(import_="a/b"))': "swap the",
        f'ScaledDeployment("web", schedule=OFFICE, **of("web", 1), {other})': "Turn enable_server_side_apply on",
        'ScaledStatefulSet("db", schedule=OFFICE, spec=pulumi.Output.from_input(of("db", 1)["spec"]))': "service_name",
        f'ScheduledScaler("s", schedule=OFFICE, targets=[k8s.apps.v1.Deployment("web", **of("web", 1))], {other})': (
            "Give both the same one"
        ),
    }
    for program, fix in cases.items():
        declare(stack, program)
        assert fix in stack.preview(fails=True).diagnostics
    assert real_writes(stack.requests()) == []


def test_one_that_is_restored_from_a_backup_at_night_wakes_at_the_count_that_it_had(stack, namespace):
    declare(stack, 'ScaledDeployment("web", schedule=OFFICE, **of("web", 2))')
    stack.up(at=NOON)
    namespace.scale("web", 6)
    stack.refresh(at=NIGHT)
    backup = namespace.get("web")
    namespace.api.delete(namespace.path("web"))
    namespace.add("web", 0, labels=backup["metadata"]["labels"])
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 6}
