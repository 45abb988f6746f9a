"""What an `up` that did not finish has left, and the places where a scaler goes on looking for it."""

import json
import signal
import subprocess
import sys
import time

import pytest

from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT

SCALER = """
targets = [Target(namespace=n, name=w, order=i) for n in {} for i, w in enumerate(["db", "web"])]
ScheduledScaler({!r}, schedule=OFFICE, targets=targets)
"""


def scaler(name, *namespaces):
    return SCALER.format([getattr(one, "name", one) for one in namespaces], name)


def cancel_an_evening_up(stack, namespace):
    """`web` goes to sleep, and `db` waits for a pod of it that never ends."""
    namespace.add("db", 1)
    template = {"metadata": {"labels": {"app": "web"}, "finalizers": ["example.com/stay"]}}
    namespace.add(
        "web", 2, "StatefulSet", template=template | {"spec": {"containers": [{"name": "app", "image": "app:1"}]}}
    )
    eventually(lambda: namespace.get("web")["status"].get("readyReplicas") == 2)
    with stack.start("up", "--yes", "--skip-preview", at=NIGHT) as cli:
        try:
            eventually(lambda: namespace.counts()["web"] == 0)
            cli.send_signal(signal.SIGINT)
            time.sleep(0.5)  # or the two signals may arrive as one
            cli.send_signal(signal.SIGINT)
            cli.communicate(timeout=20)
        finally:
            cli.kill()
    assert namespace.counts() == {"db": 1, "web": 0}


def job(stack):
    return tidescale(stack, "job", "--run")


def tidescale(stack, *words):
    command = [sys.executable, "-m", "tidescale.cli", *words]
    return subprocess.run(command, cwd=stack.folder, env=stack.environment(MORNING), capture_output=True, text=True)


def is_released(namespace):
    return (namespace.counts(), namespace.marks("web")) == ({"db": 1, "web": 2}, {})


@pytest.mark.versions
def test_the_job_wakes_what_a_cancelled_first_up_put_to_sleep(stack, namespace):
    stack.program(scaler("a", namespace))
    cancel_an_evening_up(stack, namespace)
    assert "would release" in stack.run("refresh", "--preview-only", at=MORNING).diagnostics
    assert namespace.counts()["web"] == 0
    status = tidescale(stack, "status")
    assert (status.returncode, f"{namespace.name}/statefulset/web" in status.stdout) == (1, True)
    done = job(stack)
    assert done.returncode == 0, done.stdout + done.stderr
    assert is_released(namespace)
    assert tidescale(stack, "status").returncode == 0


@pytest.mark.parametrize("adds", ["a target", "a scaler"])
def test_a_refresh_wakes_what_a_cancelled_up_added_or_fails_naming_its_place(
    limited_stack, namespace, new_namespace, adds
):
    stack, added = limited_stack, new_namespace()
    namespace.grant(stack.user, ["get", "list", "patch"])
    role = added.grant(stack.user, ["get", "list", "patch"])
    stack.program(scaler("a", namespace))
    stack.up()
    stack.program(scaler("a", namespace, added) if adds == "a target" else scaler("a", namespace) + scaler("b", added))
    cancel_an_evening_up(stack, added)

    added.kubectl("delete", "rolebinding", role)
    said = stack.refresh(at=MORNING, fails=True).diagnostics
    assert f"in the namespace {added.name}: " in said
    assert "did not finish, and may have left workloads asleep" in said
    if adds == "a target":
        stack.program(scaler("a", namespace))
        assert "were not released" in stack.up(at=MORNING).diagnostics
    added.grant(stack.user, ["get", "list", "patch"])
    stack.refresh("--target", "**:Scaling::**", at=MORNING)
    assert is_released(added)


@pytest.mark.plugin
def test_a_refresh_names_a_workload_that_was_born_asleep_and_never_got_its_schedule(stack, namespace):
    stack.program("""
        from tidescale import ScaledDeployment
        pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}}
        spec = {"replicas": 3, "selector": {"match_labels": {"app": "web"}}, "template": pod}
        ScaledDeployment("web", schedule=OFFICE, metadata={"name": "web", "namespace": NS}, spec=spec)
    """)
    stack.up(at=NIGHT)
    stack.run("state", "delete", "--yes", stack.resources()[0]["urn"])
    done = job(stack)
    assert done.returncode == 1
    assert f"{namespace.name}/deployment/web was created with 0 of its 3 replicas" in done.stdout


def test_a_former_target_is_forgotten_unless_a_cancelled_up_went_back_to_it(stack, namespace, new_namespace):
    again = new_namespace()
    stack.program(scaler("a", namespace, again, "former"))
    stack.up()
    stack.program(scaler("a", namespace))
    stack.up()
    before = len(stack.requests())
    stack.preview()
    assert {event.namespace for event in stack.requests()[before:]} <= {"", "kube-system", namespace.name}

    stack.program(scaler("a", namespace, again))
    cancel_an_evening_up(stack, again)
    stack.program(scaler("a", namespace))
    stack.up(at=MORNING)
    assert is_released(again)
    assert "former" not in json.dumps(stack.resources("Owner") + stack.resources())
