"""The real command, the real Pulumi CLI and a real control plane."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import Namespace, eventually
from tests.harness.stack import NIGHT, Stack
from tests.watcher.watch_process import Watching
from tidescale.sandbox import Sandbox

# The count rises every 5 s for 10 minutes, so however slow the machine is, a change is always about to come.
RISING = """
rules = [Rule(name=f"r{n}", start=BEGIN, duration=f"{5 * n}s", replicas=n) for n in range(1, 132)]
"""
SCALER = """
schedule, targets = Schedule(timezone="UTC", default=0, rules=rules), [Target(namespace=NS, name="*", exclude="db")]
ScheduledScaler("staging", schedule=schedule, targets=targets, headless_services="services")
"""
THREE = {"headless": {"name": "db", "size": 3}}


@pytest.fixture
def namespace(other_sandbox):
    return Namespace(other_sandbox)


@pytest.fixture
def stack(other_sandbox, namespace, tmp_path):
    return Stack(other_sandbox, tmp_path / "stack", namespace.name, passphrase=True)


def locks(stack):
    return list((stack.folder / "state").glob(".pulumi/locks/**/*.json"))


def up_beside_the_watcher(stack):
    with stack.start("up", "--yes", "--skip-preview", at=None) as process:
        output = process.communicate(timeout=240)[0]
    assert process.returncode == 0 or "currently locked" in output, output
    return process.returncode == 0


def definitions(size):
    return {"metadata": {"name": "services"}, "data": {"db": json.dumps({"headless": {"name": "db", "size": size}})}}


def account_for_watching(stack):
    """A kubeconfig whose user has the roles of `tidescale rbac --watch`, and no others."""
    command = [sys.executable, "-m", "tidescale.cli", "rbac", "--watch", "--user=watcher"]
    roles = subprocess.check_output(command, cwd=stack.folder, env=stack.environment(None), text=True)
    stack.sandbox.kubectl("apply", "-f", "-", stdin=roles)
    return {"KUBECONFIG": str(stack.sandbox.kubeconfig_for("watcher"))}


@pytest.mark.server
def test_under_its_role_it_follows_events_holds_a_restart_of_the_api_server_and_the_real_clock(tmp_path):
    with Sandbox(nodes=0, controllers=False) as sandbox:
        namespace = Namespace(sandbox)
        stack = Stack(sandbox, tmp_path / "stack", namespace.name)
        for name in ("web", "api"):
            namespace.add(name, 3)
        namespace.add("db", 2, "StatefulSet")
        config_maps = f"/api/v1/namespaces/{namespace.name}/configmaps"
        sandbox.api.create(config_maps, definitions(2))
        stack.program(f"rules = []{SCALER}")
        stack.up(at=None)

        def scale(name, replicas):
            sandbox.api.patch(namespace.path(name), {"spec": {"replicas": replicas}})

        def corrected(name):
            eventually(lambda: namespace.counts()[name] == 0)
            assert watching.lines("refreshing", message=f"refreshing for {namespace.name}/deployment/{name}")

        with Watching(stack, "--poll=5s", "--listen=0", env=account_for_watching(stack)) as watching:
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+", watching.until("listening")["url"])
            watching.until("refreshed", reason="start", result="succeeded")
            watching.until("cluster-seen")

            scale("web", 5)
            corrected("web")

            scale("db", 3)
            eventually(lambda: json.loads(sandbox.api.get(f"{config_maps}/services")["data"]["db"]) == THREE)

            end = (datetime.now(UTC) + timedelta(seconds=5)).replace(microsecond=0)
            hold = {"labels": {"tidescale/hold-until": f"{end:%Y%m%dT%H%M%SZ}"}}
            sandbox.api.patch(namespace.path("api"), {"metadata": hold, "spec": {"replicas": 4}})
            eventually(lambda: namespace.counts()["api"] == 0)
            assert datetime.now(UTC) >= end
            assert {line["reason"] for line in watching.lines("refreshing")} == {"start", "cluster"}
            assert [event for event in sandbox.audit("watcher") if event.code == 403] == []

            watching.until_idle()
            sandbox.restart_api_server()
            namespace.add("new", 2)
            corrected("new")

            begin = datetime.now(UTC).replace(second=0, microsecond=0)
            stack.program(f'BEGIN = "{begin:%Y-%m-%d %H:%M}"{RISING}{SCALER}')
            eventually(lambda: up_beside_the_watcher(stack), seconds=240)
            watching.until("deployed", scaler="staging", change="changed")
            watching.until("refreshed", reason="schedule", result="succeeded")
            due = datetime.fromisoformat(watching.until("waiting")["next_change"])
            count = int((due - begin).total_seconds()) // 5 + 1
            eventually(lambda: namespace.counts()["web"] >= count)
            assert datetime.now(UTC) >= due

            assert watching.health() == (200, "ok\n")
            assert watching.metric("refreshes_total", reason="schedule", result="succeeded") >= 1
            assert (watching.metric("scalers"), watching.metric("unseen_clusters")) == (1, 0)
            assert watching.stop(signal.SIGTERM) == 0
            assert (watching.processes(), locks(stack), len(watching.lines("stopped"))) == ([], [], 1)
        assert namespace.marks("web")["original"] == "3"


@pytest.mark.versions
def test_it_waits_for_a_lock_and_a_stop_in_mid_refresh_leaves_nothing_behind(stack, namespace):
    namespace.add("db", 1)
    namespace.add("web", 2)
    stack.program("""
        targets = [Target(namespace=NS, name="db"), Target(namespace=NS, name="web", order=1)]
        ScheduledScaler("staging", schedule=OFFICE, targets=targets)
    """)
    stack.up()
    stack.run("stack", "init", "selected")
    (stack.folder / "Pulumi.test.yaml").unlink()
    files = {path: path.read_bytes() for path in stack.folder.glob("*.*")}
    lock = stack.folder / "state/.pulumi/locks/organization/shop/test/theirs.json"
    lock.parent.mkdir(parents=True, exist_ok=True)
    lock.write_text(json.dumps({"pid": 1, "username": "ci", "hostname": "runner", "timestamp": "2020-01-01T00:00:00Z"}))

    with Watching(stack, "--stack=test", at=NIGHT) as watching:
        watching.until("refreshed", result="locked")
        assert re.search(r"locked for \d+d.*`pulumi cancel`", watching.until("output")["message"])
        assert "The clock stands still" in watching.until("notice")["message"]
        lock.unlink()
        # No controller ever reports that web has shrunk, so the refresh waits.
        eventually(lambda: namespace.counts() == {"db": 1, "web": 0})
        [left] = locks(stack)
        os.kill(json.loads(left.read_text())["pid"], signal.SIGKILL)
        watching.until("refreshed", result="failed")
        assert re.search("killed by SIGKILL.* was removed", watching.lines("output")[-1]["message"])
        namespace.scale("web", 2)
        eventually(lambda: namespace.counts() == {"db": 1, "web": 0})
        assert locks(stack)
        assert watching.stop(signal.SIGTERM, signal.SIGINT) == 0
        assert (watching.processes(), locks(stack)) == ([], [])
        assert watching.lines("refreshed")[-1]["result"] == "stopped"
    assert namespace.marks("web")["original"] == "2"
    assert {path: path.read_bytes() for path in stack.folder.glob("*.*")} == files
    assert stack.run("stack", "--show-name").output.strip() == "selected"


def test_it_waits_for_scalers_backs_off_from_a_cluster_that_is_down_and_tells_of_a_lost_stack(stack, namespace):
    namespace.add("web", 2)
    working, kubeconfig = stack.kubeconfig.read_text(), stack.folder.parent / "kubeconfig"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        kubeconfig.write_text(working.replace(stack.sandbox.server, f"https://127.0.0.1:{deaf.getsockname()[1]}"))
        with Watching(stack, "--poll=1s", "--listen=0", at=NIGHT, env={"KUBECONFIG": str(kubeconfig)}) as watching:
            watching.until("no-scalers")
            assert (watching.health(), watching.lines("refreshing")) == ((200, "ok\n"), [])
            stack.up()
            watching.until("deployed", scaler="staging", change="added")
            assert "cannot reach the cluster" in watching.until("cluster-unseen")["message"]
            watching.until("waiting", retry_seconds=10)
            first, second = watching.lines("refreshed", result="failed")[:2]
            assert (second["reason"], watching.metric("unseen_clusters")) == ("retry", 1)
            assert datetime.fromisoformat(second["time"]) - datetime.fromisoformat(first["time"]) > timedelta(seconds=5)

            kubeconfig.write_text(working)
            watching.until("cluster-seen")
            watching.until("refreshed", result="succeeded")
            assert namespace.counts() == {"web": 0}

            (stack.folder / "state/.pulumi/stacks").rename(stack.folder / "state/.pulumi/lost")
            assert "no stack named" in watching.until("stack-unread")["message"]
            eventually(lambda: watching.health()[0] == 503)
            assert watching.stop(signal.SIGINT) == 0
