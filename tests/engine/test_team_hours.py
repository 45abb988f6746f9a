"""What only a real cluster shows about teams' schedules: its Events, its rights and its webhooks."""

from datetime import datetime

import pytest

from tests.harness.namespace import Namespace
from tests.harness.passes import Passes
from tests.harness.published import OFFICE
from tests.harness.stack import NIGHT, NOON
from tidescale import Target
from tidescale.engine.engine import Engine, Mode
from tidescale.plan.spec import ScalerSpec

KEY = "tidescale/schedule"


@pytest.fixture
def namespace(other_sandbox):
    return Namespace(other_sandbox)


def run(passes, target, at=NIGHT, engine=None, mode=Mode.APPLY, **fields):
    spec = ScalerSpec("s", "owner", (Target(name="*", **target),), OFFICE, **fields)
    return (engine or Engine()).run(passes.stored(spec), datetime.fromisoformat(at), mode)


def events(namespace, reason):
    found = namespace.api.get(f"/api/v1/namespaces/{namespace.name}/events")["items"]
    return [event for event in found if event["reason"] == reason]


def test_a_value_that_cannot_be_read_leaves_one_event_however_many_passes_meet_it(other_sandbox, namespace):
    passes, watcher = Passes(other_sandbox), Engine()
    namespace.add("web", 3, labels={KEY: "emae"})

    def one_pass(**how):
        return run(passes, {"namespace": namespace.name}, presets={"emea": OFFICE}, events=True, **how)

    assert "Did you mean 'emea'?" in one_pass(mode=Mode.PREVIEW).all_warnings()[0]
    assert passes.requests("create") == []

    for _ in range(3):
        one_pass(engine=watcher)
    assert len(passes.requests("create")) == 2
    [warning] = one_pass().all_warnings()
    [event] = events(namespace, "InvalidSchedule")
    assert (event["type"], event["involvedObject"]["name"], namespace.counts()) == ("Warning", "web", {"web": 0})
    assert event["message"] == f"tidescale s: {warning.partition(': ')[2]}"
    assert "3 -> 0 (no rule applies; wakes Tue 07:30 UTC)" in events(namespace, "ScheduledScale")[0]["message"]

    namespace.label("web", {KEY: "eema"})
    one_pass()
    assert len(events(namespace, "InvalidSchedule")) == 2


def test_a_namespaces_mistake_is_told_on_a_few_of_its_workloads(other_sandbox, namespace):
    for number in range(12):
        namespace.add(f"w{number}", 1)
    namespace.label_itself({KEY: "nonsense"})
    report = run(Passes(other_sandbox), {"namespace": namespace.name}, NOON, custom_hours=True, events=True)
    assert (len(report.all_warnings()), len(events(namespace, "InvalidSchedule"))) == (1, 10)


def test_a_webhooks_server_is_spared_when_only_its_own_hours_would_put_it_to_sleep(other_sandbox, namespace):
    for name in ("hook", "web"):
        namespace.add(name, 2)
    namespace.kubectl("annotate", "namespace", namespace.name, f"{KEY}=20:00-22:00")
    service = {"metadata": {"name": "hook"}, "spec": {"selector": {"app": "hook"}, "ports": [{"port": 443}]}}
    namespace.api.create(f"/api/v1/namespaces/{namespace.name}/services", service)
    # It has no rules, so nothing ever calls it.
    hook = {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"namespace": namespace.name, "name": "hook"}}
    path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    namespace.api.create(path, {"metadata": {"name": namespace.name}, "webhooks": [hook]})
    try:
        run(Passes(other_sandbox), {"namespace": namespace.name}, NOON, custom_hours=True)
    finally:
        namespace.api.delete(f"{path}/{namespace.name}")
    assert namespace.counts() == {"hook": 2, "web": 0}


def test_a_target_with_a_glob_and_a_selector_takes_only_what_matches_both(other_sandbox, namespace):
    passes, opted_in = Passes(other_sandbox), {namespace.name: "yes"}
    both, by_name = (
        Namespace(other_sandbox, f"{namespace.name}-a", opted_in),
        Namespace(other_sandbox, f"{namespace.name}-b"),
    )
    by_label = Namespace(other_sandbox, labels=opted_in)
    for one in (both, by_name, by_label):
        one.add("web", 3)
    target = {"namespace": f"{namespace.name}-*", "namespace_selector": opted_in}
    run(passes, target)
    assert [one.counts()["web"] for one in (both, by_name, by_label)] == [0, 3, 3]
    both.label_itself({namespace.name: None})
    run(passes, target)
    assert (both.counts(), both.marks("web")) == ({"web": 3}, {})


def test_a_namespace_that_cannot_be_read_warns_of_its_schedule_and_fails_a_selector(other_sandbox, namespace):
    passes, here = Passes(other_sandbox, groups=()), {"namespace": namespace.name}
    namespace.add("web", 3)
    namespace.label_itself({KEY: "daily", "env": "test"})
    namespace.grant(passes.user, ["get", "list", "patch"])
    report = run(passes, here, custom_hours=True)
    assert (namespace.counts(), report.all_failures()) == ({"web": 0}, [])
    assert any("or a schedule there is not seen" in warning for warning in report.warnings)

    selected = here | {"namespace_selector": "env=test"}
    [failure] = run(passes, selected, custom_hours=True).all_failures()
    assert "cannot read the labels of the namespace" in failure
    namespace.grant(passes.user, ["get"], ["namespaces"], [namespace.name], group="")
    assert (run(passes, selected, custom_hours=True).all_failures(), namespace.counts()) == ([], {"web": 3})
