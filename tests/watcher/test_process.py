"""The real command, the real Pulumi CLI and a real control plane."""

import json
import re
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import Namespace, eventually
from tests.harness.stack import NIGHT, Stack
from tests.watcher.watching import Watching
from tidescale.sandbox import Sandbox

# The count rises every 5 s for 10 minutes, so however slow the machine is, a change is always about to come.
RISING = """
rules = [Rule(name=f"r{n}", start=BEGIN, duration=f"{5 * n}s", replicas=n) for n in range(1, 132)]
ScheduledScaler("staging", schedule=Schedule(timezone="UTC", default=0, rules=rules), targets=TARGETS)
"""
TARGETS = 'TARGETS = [Target(namespace=NS, name="*")]\n'


@pytest.fixture
def namespace(other_sandbox):
    return Namespace(other_sandbox)


@pytest.fixture
def stack(other_sandbox, namespace, tmp_path):
    return Stack(other_sandbox, tmp_path / "stack", namespace.name)


def locks(stack):
    return list((stack.folder / "state").glob(".pulumi/locks/**/*.json"))


def up_beside_the_watcher(stack):
    with stack.start("up", "--yes", "--skip-preview", at=None) as process:
        output = process.communicate(timeout=240)[0]
    assert process.returncode == 0 or "currently locked" in output, output
    return process.returncode == 0


def test_it_follows_deployments_events_holds_and_the_real_clock_through_a_restart_of_the_api_server(tmp_path):
    with Sandbox(nodes=0, controllers=False) as sandbox:
        namespace = Namespace(sandbox)
        stack = Stack(sandbox, tmp_path / "stack", namespace.name, groups=())
        namespace.grant(stack.user, ["get", "list", "watch", "patch"])
        namespace.add("web", 3)
        with Watching(stack, "--poll=2s", "--listen=0") as watching:
            watching.until("no-scalers")
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+", watching.until("listening")["url"])
            assert (watching.health(), watching.lines("refreshing")) == ((200, "ok\n"), [])

            stack.program(
                f'{TARGETS}ScheduledScaler("staging", schedule=Schedule(timezone="UTC", default=0), targets=TARGETS)'
            )
            stack.up(at=None)
            watching.until("deployed", scaler="staging", change="added")
            watching.until("refreshed", result="succeeded")
            watching.until("cluster-seen")

            sandbox.restart_api_server()
            end = (datetime.now(UTC) + timedelta(seconds=6)).replace(microsecond=0)
            namespace.add("held", 2, labels={"tidescale/hold-until": f"{end:%Y%m%dT%H%M%SZ}"})
            namespace.add("new", 2)
            namespace.api.patch(namespace.path("web"), {"spec": {"replicas": 5}})
            eventually(lambda: namespace.counts() == {"web": 0, "new": 0, "held": 0})
            assert datetime.now(UTC) >= end
            assert {line["reason"] for line in watching.lines("refreshing")} == {"start", "cluster"}

            stack.program(f'{TARGETS}BEGIN = "{datetime.now(UTC):%Y-%m-%d %H:%M}"{RISING}')
            eventually(lambda: up_beside_the_watcher(stack))
            deployed = namespace.counts()["web"]
            watching.until("deployed", scaler="staging", change="changed")
            watching.until("refreshed", reason="schedule", result="succeeded")
            eventually(lambda: namespace.counts()["web"] > deployed)

            assert watching.stop(signal.SIGTERM) == 0
            assert (watching.processes(), locks(stack), len(watching.lines("stopped"))) == ([], [], 1)
        assert namespace.marks("web")["original"] == "3"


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
        assert locks(stack)
        assert watching.stop(signal.SIGTERM, signal.SIGINT) == 0
        assert (watching.processes(), locks(stack)) == ([], [])
        assert watching.lines("refreshed")[-1]["result"] == "stopped"
    assert namespace.marks("web")["original"] == "2"
    assert {path: path.read_bytes() for path in stack.folder.glob("*.*")} == files
    assert stack.run("stack", "--show-name").output.strip() == "selected"


def test_it_is_unhealthy_until_a_cluster_that_was_down_at_the_start_is_there(stack, namespace):
    namespace.add("web", 2)
    stack.up()
    working = stack.kubeconfig.read_text()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        stack.kubeconfig.write_text(working.replace(stack.sandbox.server, f"https://127.0.0.1:{deaf.getsockname()[1]}"))
        with Watching(stack, "--every=1s", "--listen=0", at=NIGHT) as watching:
            assert "cannot reach the cluster" in watching.until("cluster-unseen")["message"]
            eventually(lambda: watching.health() == (503, "the last 3 refreshes failed\n"), seconds=180)
            stack.kubeconfig.write_text(working)
            eventually(lambda: watching.health() == (200, "ok\n") and namespace.counts() == {"web": 0})
            watching.until("cluster-seen")
            assert watching.stop(signal.SIGINT) == 0
