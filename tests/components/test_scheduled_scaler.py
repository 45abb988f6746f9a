"""Days and nights in a real cluster, through the real CLI."""

import json

import pytest

from tests.harness.namespace import eventually, manifest
from tests.harness.stack import MORNING, NEXT_MORNING, NEXT_NIGHT, NIGHT, NOON


def test_workloads_sleep_and_wake_to_their_own_counts(stack, namespace):
    namespace.add("web", 3)
    namespace.add("db", 5, "StatefulSet")
    namespace.add("idle", 0)
    stack.up(at=NOON)
    [owner] = stack.resources("Owner")
    assert namespace.marks("web") == {"owner": owner["id"]}

    stack.refresh(at=NIGHT)
    assert namespace.counts() == {"web": 0, "db": 0, "idle": 0}
    assert namespace.marks("db") == {"owner": owner["id"], "original": "5", "applied": "0"}
    assert "tidescale" in [entry["manager"] for entry in namespace.get("db")["metadata"]["managedFields"]]
    eventually(lambda: not namespace.api.get(f"/api/v1/namespaces/{namespace.name}/pods")["items"])

    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3, "db": 5, "idle": 0}
    assert namespace.marks("db") == {"owner": owner["id"]}
    eventually(lambda: namespace.get("db")["status"].get("readyReplicas") == 5)


def test_changes_by_hand_never_lose_the_original(stack, namespace):
    for name in ("nudged", "rolled-back", "grown"):
        namespace.add(name, 3)
    namespace.kubectl("rollout", "status", "deployment/rolled-back")
    namespace.kubectl("set", "image", "deployment/rolled-back", "app=app:2")
    namespace.kubectl("rollout", "status", "deployment/rolled-back")
    stack.up(at=NOON)
    namespace.scale("grown", 7)
    stack.refresh(at="2027-01-04T13:00:00Z")
    assert namespace.counts()["grown"] == 7

    stack.refresh(at=NIGHT)
    namespace.scale("nudged", 1)
    namespace.kubectl("rollout", "undo", "deployment/rolled-back")
    assert namespace.get("rolled-back")["spec"]["template"]["spec"]["containers"][0]["image"] == "app:1"
    stack.refresh(at="2027-01-05T01:00:00Z")
    assert namespace.counts() == {"nudged": 0, "rolled-back": 0, "grown": 0}

    stack.refresh(at=MORNING)
    assert namespace.counts() == {"nudged": 3, "rolled-back": 3, "grown": 7}


def test_a_floor_never_undoes_the_engineer_on_call(stack, namespace):
    namespace.add("web", 3)
    stack.program("""
        ScheduledScaler("rush", schedule=by_day({"min": 6}, "original"), targets=[Target(namespace=NS, name="web")])
    """)
    stack.up(at=NOON)
    assert namespace.counts() == {"web": 6}
    namespace.scale("web", 30)
    for at in ("2027-01-04T13:00:00Z", NIGHT):
        stack.refresh(at=at)
        assert namespace.counts() == {"web": 30}
    namespace.scale("web", 4)
    for at, count in (("2027-01-05T01:00:00Z", 4), (MORNING, 6), (NEXT_NIGHT, 4)):
        stack.refresh(at=at)
        assert namespace.counts() == {"web": count}


def test_a_deployers_count_at_night_is_the_one_it_wakes_to(stack, namespace):
    namespace.apply(manifest("server-side", 3), "--server-side", "--field-manager=ci")
    for name in ("client-side", "dropped"):
        namespace.apply(manifest(name, 3))
    stack.up(at=NIGHT)
    namespace.apply(manifest("server-side", 2), "--server-side", "--field-manager=ci", "--force-conflicts")
    namespace.apply(manifest("client-side", 4))
    namespace.apply(manifest("dropped", None))
    assert namespace.counts() == {"server-side": 2, "client-side": 4, "dropped": 1}

    said = stack.refresh(at=NIGHT).diagnostics
    assert "a server-side apply by 'ci' set replicas to 2, which is now the original. To keep deploys" in said
    assert "kubectl apply set replicas to 4" in said
    assert set(namespace.counts().values()) == {0}
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"server-side": 2, "client-side": 4, "dropped": 3}


def test_a_pass_with_nothing_to_do_writes_nothing_and_a_late_one_is_right(stack, namespace):
    namespace.add("web", 3)
    stack.up(at=NIGHT)
    before = stack.writes()
    stack.refresh(at=NIGHT)
    stack.run("up", "--yes", "--expect-no-changes", at=NIGHT)
    assert stack.writes() == before

    stack.refresh(at="2027-01-08T09:00:00Z")
    assert namespace.counts() == {"web": 3}
    stack.refresh(at="2027-01-11T03:00:00Z")
    assert namespace.counts() == {"web": 0}


def test_outputs_tell_what_is_due_and_a_refresh_keeps_them_fresh(stack, namespace):
    namespace.add("web", 3)
    namespace.kubectl("rollout", "status", "deployment/web")
    stack.program("""
        scaler = ScheduledScaler("s", schedule=by_day("50%", 0), targets=[Target(namespace=NS, name="*")])
        for key in ("replicas", "rule", "next_change", "last_applied", "totals", "workloads", "owner"):
            pulumi.export(key, getattr(scaler, key).apply(repr) if key == "totals" else getattr(scaler, key))
    """)
    stack.up(at=NOON)
    outputs = stack.outputs()
    assert json.loads(outputs.pop("totals").replace("'", '"'), parse_float=str) == {
        "workloads": 1,
        "replicas": 2,
        "changed": 1,
        "skipped": 0,
        "failed": 0,
    }
    row = {"kind": "Deployment", "namespace": namespace.name, "name": "web"}
    assert outputs == {
        "replicas": "50%",
        "rule": "office",
        "next_change": "2027-01-04T19:00:00Z",
        "last_applied": NOON,
        "owner": namespace.marks("web")["owner"],
        "workloads": [{**row, "replicas": 2, "ready": 2, "original": 3, "reason": "rule office"}],
    }

    stack.refresh(at=NEXT_NIGHT)
    stored = stack.resources()[0]["outputs"]
    assert (stored["replicas"], stored.get("rule"), stored["last_applied"]) == (0, None, NEXT_NIGHT)
    assert stored["next_change"] == "2027-01-06T07:30:00Z"
    stack.refresh(at=NEXT_MORNING, env={"TIDESCALE_REFRESH": "observe"})
    assert stack.resources()[0]["outputs"]["last_applied"] == NEXT_NIGHT


@pytest.mark.versions
def test_a_schedule_comes_from_config_and_any_input_may_be_an_output(stack, namespace):
    namespace.add("web", 3, labels={"tier": "web"})
    namespace.add("db", 3, labels={"tier": "db"})
    with (stack.folder / "Pulumi.test.yaml").open("a") as config:
        config.write(
            "config:\n  shop:schedule:\n    timezone: UTC\n    default: 1\n"
            "    rules:\n      - {name: day, start: 07:30, end: 19:00, skip: [2027-01-05], replicas: original}\n"
        )
    stack.program("""
        late = Late(namespace=NS, tier="web", wait="1m")
        ScheduledScaler(
            "s",
            schedule=pulumi.Config().require_secret_object("schedule"),
            targets=[Target(namespace=late.namespace, selector={"tier": late.tier})],
            ready_timeout=late.wait,
        )
    """)
    assert "because this is not known yet: targets, ready_timeout" in stack.preview(at=MORNING).diagnostics
    stack.up(at=MORNING)
    assert namespace.counts() == {"web": 1, "db": 3}
    stack.refresh(at=NEXT_MORNING)
    assert namespace.counts() == {"web": 3, "db": 3}
    assert "07:30" not in json.dumps(stack.resources()[0]["outputs"]["schedule"])
