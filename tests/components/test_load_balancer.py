"""With the real provider plugin and controllers. The pods are simulated; tests/balancer runs HAProxy itself."""

import json
import re
import subprocess
import threading

import pytest

from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT, NOON, real_writes

pytestmark = pytest.mark.plugin

PROGRAM = """
import pulumi_kubernetes as k8s
from tidescale import Listener, ScaledDeployment, ScaledLoadBalancer

def backend(replicas, name="web"):
    pod = dict(metadata=dict(labels=dict(app=name)), spec=dict(containers=[dict(name="app", image="app:1")]))
    spec = dict(replicas=replicas, selector=dict(match_labels=dict(app=name)), template=pod)
    return ScaledDeployment(name, schedule=OFFICE, metadata=dict(name=name, namespace=NS), spec=spec, events=False)

usual = dict(schedule=OFFICE, allow_zero=True, namespace=NS, listeners=[Listener(port=80, backend="api")])
lb = ScaledLoadBalancer({name!r}, **usual | dict({arguments}))
keys = "phase ready desired_replicas max_replicas replicas ready_replicas failed_replicas address port selector version"
pulumi.export("status", {{key: getattr(lb, key) for key in [*keys.split(), "error_reason", "error_message"]}})
"""


def declare(stack, arguments="", name="front"):
    stack.program(PROGRAM.format(name=name, arguments=arguments))


def objects(namespace, kind):
    found = json.loads(namespace.kubectl("get", kind, "-o", "json"))["items"]
    return [item for item in found if item["metadata"]["name"].startswith("front")]


def shown(stack, at=NOON, *flags):
    command = ["tidescale", "status", "--stack", "test", "--cwd", str(stack.folder), "--grace=99d", *flags]
    done = subprocess.run(command, env=stack.environment(at), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def live(stack, at=NOON):
    return next(one for one in json.loads(shown(stack, at, "--json"))["scalers"] if one["name"] == "front")


def stored(stack):
    return next(one["outputs"]["status"] for one in stack.resources() if "status" in one["outputs"])


@pytest.mark.versions
def test_its_objects_and_its_address_hold_across_a_night_at_zero(stack, namespace):
    listeners = """[
        Listener(port=443, backend=backend(20), backend_port=8080, health_path="/healthz?a=%20b", tls_secret="shop"),
        dict(port=5432, backend="db.data", mode="TCP", max_backends=3)]"""
    declare(stack, f'service_type="ClusterIP", annotations=dict(team="a"), listeners={listeners}')
    assert "tidescale front: would run 0 replicas" in stack.run("up", "--yes", at=NIGHT).output
    [service, headless] = sorted(objects(namespace, "services"), key=lambda one: one["spec"]["clusterIP"])
    assert (service["metadata"]["annotations"]["team"], headless["spec"]["selector"]) == ("a", {"app": "web"})
    config = objects(namespace, "configmaps")[0]["data"]["haproxy.cfg"]
    assert f"pod 64 {headless['metadata']['name']}.{namespace.name}.svc.cluster.local:8080 " in config
    assert "pod 3 db.data.svc.cluster.local:5432 " in config
    # Child names and type tokens are a stored format: a change to one would replace the object.
    urns = [
        one["urn"].partition("ScaledLoadBalancer$")[2] for one in json.loads(stack.export())["deployment"]["resources"]
    ]
    assert {urn.split(":", 2)[2] for urn in urns if urn} == {
        *(
            f"{kind}::front"
            for kind in ("Service", "ConfigMap", "Deployment", "PodDisruptionBudget", "Owner", "Scaling")
        ),
        "Service::front-443",
    }
    asleep = stack.outputs()["status"]
    assert (asleep["phase"], asleep["ready"], asleep["address"]) == ("provisioned", False, service["spec"]["clusterIP"])

    namespace.label_itself({"pod-security.kubernetes.io/enforce": "restricted"})
    stack.up(at=MORNING, env={"TIDESCALE_CORRELATION_ID": "job-17"})
    counts = {"desired_replicas": 2, "max_replicas": 3, "replicas": 2, "ready_replicas": 2, "failed_replicas": 0}
    assert stack.outputs()["status"] == asleep | counts | {"ready": True, "port": 443, "version": "3.2"}
    pods = json.loads(namespace.kubectl("get", "pods", "-l", asleep["selector"], "-o", "json"))["items"]
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 2
    events = namespace.kubectl("get", "events", "--field-selector=reason=ScheduledScale", "-o=jsonpath={..message}")
    assert events.count("->") == events.count("0 -> 2 (rule office) [job-17]") == 1
    slices = eventually(lambda: [one for one in objects(namespace, "endpointslices") if one["ports"]])
    assert {(port["name"], port["port"]) for port in slices[0]["ports"]} == {("port-443", 10000), ("port-5432", 10001)}
    stack.up("--expect-no-changes", at=MORNING)
    assert not re.search(r"address *: .*=>", stack.preview(at=NIGHT).output)

    stack.refresh("--target", "**:Scaling::**", at=NIGHT)
    assert (stored(stack)["desired_replicas"], stored(stack)["address"]) == (0, asleep["address"])
    stack.refresh(at=MORNING)
    assert service in objects(namespace, "services")


def test_every_phase_is_reached_and_errors_clear_again(stack, namespace, sandbox):
    def reaches(phase, at=NOON):
        return eventually(lambda: (found := live(stack, at)["load_balancer"])["phase"] == phase and found)

    sandbox.kubelet.fail(namespace.name, "front-*", "ContainerCreating")
    declare(stack, 'replicas=1, ready_timeout="1s", address="192.0.2.7"')
    stack.up()
    assert reaches("provisioning")["ready"] is False
    sandbox.kubelet.recover(namespace.name, "*")
    [service], [deployment] = objects(namespace, "services"), objects(namespace, "deployments")
    path = f"/api/v1/namespaces/{namespace.name}/services/{service['metadata']['name']}"
    address = service["spec"]["loadBalancerIP"]
    namespace.api.patch(f"{path}/status", {"status": {"loadBalancer": {"ingress": [{"ip": address}]}}})
    assert reaches("provisioned")["address"] == "192.0.2.7"

    sandbox.kubelet.fail(namespace.name, "front-*")
    assert "warning: tidescale front: the load balancer has failed" in stack.refresh().diagnostics
    failed = stored(stack)
    assert (failed["phase"], failed["ready"], failed["failed_replicas"]) == ("failed", False, 1)
    assert failed["error_reason"] == "CrashLoopBackOff"
    assert failed["error_message"] in shown(stack)
    sandbox.kubelet.recover(namespace.name, "*")
    stack.refresh()
    assert (stored(stack)["ready"], "error_reason" in stored(stack)) == (True, False)

    sandbox.kubelet.fail(namespace.name, "front-*", "ContainerCreating")
    namespace.kubectl("rollout", "restart", "deployment", deployment["metadata"]["name"])
    reaches("upgrading")
    stack.refresh(at=NIGHT)
    reaches("provisioned", NIGHT)
    stack.refresh(at=MORNING)
    reaches("scaling")
    stack.refresh(at=NIGHT)
    assert reaches("provisioned", NIGHT)["replicas"] == 0

    namespace.api.patch(path, {"metadata": {"finalizers": ["example.com/wait"]}})
    namespace.api.delete(path)
    reaches("deleting")
    namespace.api.patch(path, {"metadata": {"finalizers": None}})
    before = real_writes(stack.requests())
    assert reaches("pending")["error_reason"] == "NotFound"
    assert real_writes(stack.requests()) == before


def test_an_upgrade_keeps_within_its_surge_and_a_stuck_one_keeps_the_old_configuration(stack, namespace, sandbox):
    declare(stack, 'replicas=3, version="3.0", service_type="NodePort"')
    stack.up()
    pods = f"/api/v1/namespaces/{namespace.name}/pods"
    listed = namespace.api.get(pods)
    present = {pod["metadata"]["name"]: pod for pod in listed["items"]}
    history, done = [], threading.Event()

    def follow():
        for event in namespace.api.watch(pods, listed["metadata"]["resourceVersion"]):
            present[event["object"]["metadata"]["name"]] = event["object"]
            serving = [pod for pod in present.values() if "deletionTimestamp" not in pod["metadata"]]
            history.append((len(serving), sum(pod["status"]["phase"] == "Running" for pod in serving)))
            if done.is_set():
                return

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    declare(stack, 'replicas=3, service_type="NodePort", listeners=[Listener(port=80, backend=backend(0, "blue"))]')
    stack.up()
    status = stack.outputs()["status"]
    assert (status["phase"], status["version"], len(present)) == ("provisioned", "3.2", 6)
    assert (max(total for total, _ in history), min(ready for _, ready in history)) == (4, 3)
    done.set()
    namespace.kubectl("annotate", "pods", "--all", "seen=yes")  # An event, for the follower to wake and stop.
    follower.join(60)
    assert not follower.is_alive()

    [serving] = objects(namespace, "configmaps")
    namespace.kubectl("create", "quota", "full", "--hard=pods=3")
    eventually(lambda: "3/3" in namespace.kubectl("get", "quota"))
    declare(stack, 'replicas=3, service_type="NodePort", listeners=[Listener(port=80, backend=backend(0, "green"))]')
    for _ in range(2):
        assert "the rollout is stuck" in stack.up(fails=True).diagnostics
    assert serving in objects(namespace, "configmaps")
    assert {one["spec"]["selector"].get("app") for one in objects(namespace, "services")} == {None, "blue", "green"}
    assert (stored(stack)["error_reason"], stored(stack)["ready"]) == ("FailedCreate", True)


def test_the_budget_lets_even_the_only_pod_be_evicted(stack, namespace):
    declare(stack, 'replicas=1, service_type="ClusterIP"')
    stack.up()
    eventually(lambda: objects(namespace, "pdb")[0]["status"]["disruptionsAllowed"] == 1)
    [pod] = objects(namespace, "pods")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
    namespace.api.create(f"/api/v1/namespaces/{namespace.name}/pods/{pod['metadata']['name']}/eviction", eviction)
    eventually(lambda: pod["metadata"]["name"] not in namespace.kubectl("get", "pods"))


def test_a_working_load_balancer_is_not_deleted_for_a_replacement_that_crashes(stack, namespace, new_namespace):
    declare(stack, 'replicas=1, service_type="ClusterIP"')
    stack.up()
    other = new_namespace()
    stack.sandbox.kubelet.fail(other.name, "*")
    declare(stack, f'replicas=1, service_type="ClusterIP", namespace={other.name!r}')
    assert "has no ready pod after this change" in stack.up(fails=True).diagnostics
    assert len(objects(namespace, "services")) == len(objects(namespace, "deployments")) == 1


def test_bad_arguments_fail_the_preview_with_a_fix(stack):
    cases = {
        'listeners=[Listener(port=80, backend="a"), Listener(port="80", backend="b")]': "2 listeners on port 80",
        "allow_zero=False": "pass allow_zero=True",
        'listeners=[Listener(port=80, backend=pulumi.Output.from_input("a\\nbind :1"))]': "is not a backend",
    }
    for arguments, fix in cases.items():
        declare(stack, arguments)
        assert fix in stack.preview(fails=True).diagnostics
    assert real_writes(stack.requests()) == []
