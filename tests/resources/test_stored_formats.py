"""Each file in formats/ holds a program, and the workloads and stack export that it left behind one night."""

import json
from pathlib import Path

import pytest

from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT, Stack
from tidescale.stack.state import FORMAT

FORMATS = Path(__file__).parent / "formats"


def load(stack, export):
    """Import a stack as if it had been made on this test's cluster, which has an identity of its own."""
    uid = stack.sandbox.api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    [binding] = [resource for resource in export["deployment"]["resources"] if resource["type"].endswith(":Binding")]
    (stack.folder / "export.json").write_text(json.dumps(export).replace(binding["outputs"]["cluster"]["uid"], uid))
    stack.run("stack", "import", "--file", "export.json")


@pytest.fixture
def stack(sandbox, namespace, tmp_path):
    return Stack(sandbox, tmp_path / "stack", namespace.name, passphrase=True)


@pytest.fixture(params=range(1, FORMAT + 1))
def restore(request, stack, new_namespace):
    def of(subject=None):
        number = request.param
        stored = json.loads((FORMATS / (f"{number}-{subject}.json" if subject else f"{number}.json")).read_text())
        namespace = new_namespace(f"{subject or 'format'}-{number}")
        for workload in stored.get("workloads", ()):
            namespace.add(**workload)
        if "objects" in stored:
            items = {"apiVersion": "v1", "kind": "List", "items": stored["objects"]}
            namespace.kubectl("create", "-f", "-", stdin=json.dumps(items))
        stack.program(stored["program"])
        load(stack, stored["export"])
        return namespace

    return of


@pytest.mark.versions
def test_a_stack_of_each_format_refreshes_updates_without_a_change_and_releases(stack, restore):
    namespace = restore()

    def state():
        return namespace.counts(), {name: namespace.marks(name) for name in namespace.counts()}

    before = state()
    stack.refresh(at=NIGHT)
    assert state() == before
    assert namespace.all_marks("web").keys() >= {"subject", "until"}
    completed = stack.writes()
    stack.refresh(at=NIGHT)
    assert stack.writes() == completed
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 6, "db": 4}
    stack.up("--expect-no-changes", at=MORNING)
    stack.destroy()
    assert (namespace.counts(), namespace.marks("db")) == ({"web": 6, "db": 2}, {})


@pytest.mark.plugin
def test_declared_workloads_of_each_format_wake_and_are_not_replaced(stack, restore):
    namespace = restore("declared")

    stack.refresh(at=MORNING)
    assert (namespace.counts(), namespace.bounds("web")) == ({"web": 5, "db": 4}, (5, 8))
    stack.up("--expect-no-changes", at=MORNING)


@pytest.mark.plugin
def test_a_load_balancer_of_each_format_grows_and_is_not_replaced(stack, restore):
    namespace = restore("balancer")

    stack.refresh(at=MORNING)
    # Its status is stored too, and an `up` counts a newer one as a change.
    eventually(lambda: namespace.kubectl("get", "deploy", "-o=jsonpath={..readyReplicas}") == "4")
    stack.refresh(at=MORNING)
    stack.up("--expect-no-changes", at=MORNING)


def test_a_scaler_of_each_format_goes_on_checking_capacity(stack, restore):
    namespace = restore("capacity")
    namespace.kubectl("create", "quota", "small", "--hard=pods=2")

    assert "exceeded quota: small" in stack.refresh(at=MORNING, fails=True).diagnostics
    assert namespace.counts() == {"web": 3}


def test_a_later_format_is_refused_before_any_request(stack):
    text = (FORMATS / "1.json").read_text().replace('"format": 1', f'"format": {FORMAT + 1}')
    load(stack, json.loads(text)["export"])
    for command in (stack.refresh, stack.destroy):
        assert "Upgrade tidescale" in command(fails=True).diagnostics
    assert stack.requests() == []
