"""DaemonSets, Jobs, CronJobs and disruption budgets, against their real controllers."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import eventually, manifest
from tidescale.capacity.checker import CapacityChecker
from tidescale.capacity.reading.templates import read_template
from tidescale.engine.engine import Mode


def get(namespace, what):
    return json.loads(namespace.kubectl("get", what, "-o=json"))


def pods(namespace, label):
    return json.loads(namespace.kubectl("get", "pods", "-l", label, "-o=json"))["items"]


@pytest.fixture
def due(passes, namespace):
    def run(due, kind="*", **more):
        report = passes.apply(due, {"namespace": namespace.name, "name": "*", "kind": kind, **more})
        assert report.all_failures() == []
        return report

    return run


def budget(namespace, app, **spec):
    selector = {"matchLabels": {"app": app}}
    document = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}}
    namespace.apply(document | {"spec": {"selector": selector, **spec}}, "--server-side", "--field-manager=helm")


def test_a_daemonset_leaves_every_node_and_a_rollout_undo_cannot_leave_it_asleep(namespace, due):
    namespace.apply(manifest("agent", None, "DaemonSet"))
    nodes = eventually(lambda: get(namespace, "ds/agent")["status"]["numberReady"])
    own = get(namespace, "ds/agent")["spec"]

    assert "daemonset/agent: awake -> asleep" in "".join(due(0).lines())
    eventually(lambda: not pods(namespace, "app=agent"))
    due("original")
    assert get(namespace, "ds/agent")["spec"] == own
    eventually(lambda: get(namespace, "ds/agent")["status"]["numberReady"] >= nodes)

    namespace.kubectl("rollout", "undo", "ds/agent")
    assert get(namespace, "ds/agent")["spec"] != own
    due("original")
    assert get(namespace, "ds/agent")["spec"] == own


def test_a_job_sleeps_only_where_its_kind_is_named(namespace, due):
    template = manifest("load", None)["spec"]["template"]
    template["metadata"]["annotations"] = {"sandbox.tidescale/keep-running": "true"}
    template["spec"]["restartPolicy"] = "Never"
    namespace.apply(
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "load"}, "spec": {"template": template}}
    )
    eventually(lambda: pods(namespace, "job-name=load"))
    assert due(0).steps == ()
    due(0, "jobs")
    eventually(lambda: not pods(namespace, "job-name=load"))
    due("original", "jobs")
    eventually(lambda: pods(namespace, "job-name=load"))
    assert get(namespace, "job/load")["spec"]["suspend"] is False


def test_a_budget_is_lifted_only_while_its_workload_is_shrunk(namespace, due):
    for name, spec in (("web", {"minAvailable": 2}), ("api", {"maxUnavailable": 0}), ("db", {"minAvailable": 2})):
        namespace.add(name, 3)
        budget(namespace, name, **spec)
    namespace.label("db", {"tidescale/exclude": "true"})

    def limits():
        specs = (get(namespace, f"pdb/{name}")["spec"] for name in ("web", "api", "db"))
        return [(spec.get("minAvailable"), spec.get("maxUnavailable")) for spec in specs]

    own = limits()
    report = due({"max": 1}, ["deploy"])
    [warning] = report.all_warnings()
    assert "deployment/web: at 1, the disruption budget web (minAvailable: 2) allows no eviction" in warning
    assert (due({"max": 1}).all_warnings(), limits()) == ([], [(0, None), (None, "100%"), (2, None)])
    eventually(lambda: get(namespace, "pdb/web")["status"]["disruptionsAllowed"] == 1)
    assert not due({"max": 1}).writes

    budget(namespace, "web", minAvailable=1)
    due({"max": 1})
    due({"min": 4})
    assert limits() == [(1, None), *own[1:]]


@pytest.mark.parametrize(("missed_runs", "jobs"), [(None, 1), ("skip", 0)])
def test_a_resumed_cronjob_runs_what_it_slept_through_unless_told_to_skip(namespace, passes, due, missed_runs, jobs):
    now = datetime.now(UTC)
    slept_through = now - timedelta(hours=5)
    for name in ("reset", "witness"):
        namespace.kubectl("create", "cronjob", name, "--image=reset:1", f"--schedule=0 {slept_through.hour} * * *")
    due(0, missed_runs=missed_runs)
    for name in ("reset", "witness"):
        last = {"status": {"lastScheduleTime": f"{slept_through - timedelta(hours=23):%Y-%m-%dT%H:%M:%SZ}"}}
        namespace.api.patch(f"/apis/batch/v1/namespaces/{namespace.name}/cronjobs/{name}/status", last)

    target = {"namespace": namespace.name, "kind": "cronjob"}
    scaler = passes.scaler("original", target | {"name": "reset", "missed_runs": missed_runs}, target | {"name": "*"})
    scaler = replace(scaler, targets=(scaler.targets[0], scaler.targets[1].model_copy(update={"order": 1})))
    for mode in (Mode.PREVIEW, Mode.APPLY):
        said = "".join(passes.run(scaler, mode=mode).lines())
        assert f"slept through its run of {slept_through:%Y-%m-%dT%H}:00:00Z" in said
        assert ("is dropped" in said) == bool(missed_runs)

    def started(name):
        return [job for job in get(namespace, "jobs")["items"] if job["metadata"]["name"].startswith(name)]

    # The controller comes to the witness after the other.
    eventually(lambda: started("witness") and len(started("reset")) >= jobs)
    assert len(started("reset")) == jobs


def test_capacity_says_that_it_leaves_out_a_sleeping_daemonset(namespace, passes, due):
    namespace.apply(manifest("agent", None, "DaemonSet"))
    checker = CapacityChecker(passes.connect())
    assert checker.forecast(due("original"))[1] == []
    due(0)
    [warning] = checker.forecast(due(0))[1]
    assert "daemonset/agent: the pods are unknown while asleep" in warning
    assert not read_template(get(namespace, "ds/agent")).node_selector
