"""Each command that runs passes, against a real cluster and a receiver on loopback."""

import json
import shlex
import signal
import subprocess
from datetime import UTC, datetime, timedelta

from tests.harness.cli_user import Person
from tests.harness.namespace import eventually
from tests.harness.published import everything_in
from tests.harness.receiver import SECRET, Receiver
from tests.harness.stack import MORNING, NIGHT
from tests.published.test_watch import account
from tests.watcher.watch_process import Watching, WatchingRecords

SOON = timedelta(seconds=1)
EVENING = "2027-01-04T18:50:00Z"


def lock(stack, age):
    file = stack.folder / "state/.pulumi/locks/organization/shop/test/stale.json"
    since = (datetime.now(UTC) - age).isoformat()
    file.write_text(json.dumps({"pid": 7, "username": "ci", "hostname": "ci", "timestamp": since}))
    return file


def test_apply_tells_of_failures_and_outages_and_of_changes_if_asked(
    published, namespace, person, clock, receiver, monkeypatch
):
    namespace.add("web", 3)
    published.publish("staging", everything_in(namespace), ready_timeout=SOON)
    reader = Person(published.sandbox, person.capsys, groups=())
    namespace.grant(reader.name, ["get", "list"])
    published.sandbox.kubectl(
        "-n", published.name, "create", "rolebinding", "v", "--clusterrole=view", "--user", reader.name
    )
    clock(NIGHT)
    monkeypatch.setenv("TIDESCALE_NOTIFY_CHANGES", "true")
    person.run(f"apply {published.flag} --dry-run")
    person.run(f"apply {published.flag}-missing --dry-run", code=1)
    assert receiver.messages == []

    assert SECRET not in reader.run(f"apply {published.flag}", code=1)
    assert receiver.titles == ["tidescale staging: a pass has failed"]
    assert all(words in receiver.until("failed") for words in (f"{namespace.name}/deployment/web", "patch", "rbac"))

    person.run(f"apply {published.flag}")
    person.run(f"apply {published.flag}")
    assert receiver.titles[1:] == ["tidescale staging: scaled 1 workload"]
    assert "3 -> 0" in receiver.until("scaled")

    clock(MORNING)
    monkeypatch.delenv("TIDESCALE_NOTIFY_CHANGES")
    published.sandbox.kubelet.fail(namespace.name, "web-*", "ImagePullBackOff")
    eventually(lambda: "ImagePullBackOff" in json.dumps(receiver.messages) or not person.run(f"apply {published.flag}"))
    assert set(receiver.titles[2:]) == {"tidescale staging: workloads have not come up"}
    assert f"kubectl describe -n {namespace.name} deployment/web" in receiver.until("come up")
    assert SECRET not in json.dumps(published.sandbox.api.get(published.path()))


def test_a_receiver_that_is_down_fails_no_pass(published, namespace, person, clock, monkeypatch):
    namespace.add("web", 3)
    published.publish("staging", everything_in(namespace))
    clock(NIGHT)
    with Receiver(500) as broken:
        monkeypatch.setenv("TIDESCALE_NOTIFY", broken.url)
        monkeypatch.setenv("TIDESCALE_NOTIFY_CHANGES", "true")
        output = person.run(f"apply {published.flag}")
    assert "warning: receiver 1 of TIDESCALE_NOTIFY has missed a message" in output
    assert (namespace.counts(), SECRET in output) == ({"web": 0}, False)


def test_a_runner_tells_of_a_failed_wake_once_and_of_its_end_and_warns_of_a_sleep(
    published, namespace, person, clock, receiver
):
    namespace.add("web", 3)
    published.publish("staging", everything_in(namespace), ready_timeout=SOON)
    clock(NIGHT)
    person.run(f"apply {published.flag}")
    eventually(lambda: not namespace.get("web")["status"].get("replicas"))
    published.sandbox.kubelet.fail(namespace.name, "web-*")
    runner = account(published, person, "--watch")
    with Receiver(hangs=True) as slow:
        env = {"TIDESCALE_NOTIFY": f"{slow.url} {receiver.url}", "TIDESCALE_NOTIFY_BEFORE_SLEEP": "11h30m"}
        with WatchingRecords(published, runner.kubeconfig, "--listen=0", at=MORNING, env=env) as watching:
            assert f"{namespace.name}/deployment/web: it has had no ready pod" in receiver.until("have not come up")
            assert watching.metric("failed_wakes", scaler="staging") == 1
            published.sandbox.kubelet.recover(namespace.name, "*")
            receiver.until("an outage is over")
            assert watching.metric("failed_wakes", scaler="staging") == 0
            assert len(receiver.titles) == 3
            assert len(watching.lines("applied")) <= 3
            assert SECRET not in watching._log.read_text()

    clock(EVENING)
    command = receiver.until("will sleep at Tue 2027-01-05 19:00 UTC").splitlines()[1]
    person.run(shlex.join(shlex.split(command)[1:]))
    clock("2027-01-04T19:00:00Z")
    person.run(f"apply {published.flag}")
    assert namespace.counts() == {"web": 3}


def test_a_job_tells_of_a_change_a_failed_pass_a_lock_and_a_broken_backend(limited_stack, namespace, receiver):
    def run(at, code, **env):
        env = stack.environment(at, {"TIDESCALE_NOTIFY": receiver.url, "TIDESCALE_NOTIFY_CHANGES": "true"} | env)
        command = ["tidescale", "job", "--run", "--stack=test", "--lock-wait=0s"]
        done = subprocess.run(command, cwd=stack.folder, env=env, capture_output=True, text=True)
        assert (done.returncode, SECRET in done.stdout + done.stderr) == (code, False), done

    stack = limited_stack
    namespace.add("web", 3)
    namespace.grant(stack.user, ["get", "list"])
    role = namespace.grant(stack.user, ["patch"])
    stack.up()
    stack.destroy()
    run(NIGHT, 0)
    assert "the stack has no scalers" in receiver.until("tidescale: a pass has failed")
    receiver.messages.clear()
    stack.up()
    run(NIGHT, 0)
    assert "3 -> 0" in receiver.until("tidescale staging: scaled 1 workload")
    namespace.kubectl("delete", "rolebinding", role)
    run(MORNING, 1)
    assert f"{namespace.name}/deployment/web" in receiver.until("tidescale staging: a pass has failed")
    lock(stack, timedelta(hours=9))
    run(MORNING, 1, TIDESCALE_REFRESH="observe")
    run(MORNING, 1)
    assert all(words in receiver.until("a lock keeps") for words in ("locked for 9h", "pulumi cancel", "stack test"))
    run(MORNING, 1, PULUMI_BACKEND_URL=f"file://{stack.folder}/missing")
    assert "missing" in receiver.until("tidescale: a pass has failed")
    assert len(receiver.messages) == 4
    assert not [file for file in stack.folder.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_stacks_watcher_tells_of_a_stale_lock_its_end_and_an_outage(stack, namespace, receiver):
    namespace.add("web", 3)
    namespace.add("api", 2, labels={"tidescale/hold-until": "20270106T000000Z"})
    stack.program(
        'ScheduledScaler("staging", schedule=OFFICE, targets=[Target(namespace=NS, name="*")], ready_timeout="1s")'
    )
    stack.up()
    stale = lock(stack, timedelta(hours=9))
    stack.sandbox.kubelet.fail(namespace.name, "api-*")
    env = {"TIDESCALE_NOTIFY": receiver.url, "TIDESCALE_NOTIFY_CHANGES": "true"}
    with Watching(stack, "--listen=0", at=NIGHT, env=env) as watching:
        assert "pulumi cancel" in receiver.until("a lock keeps")
        assert "deployment/api" in receiver.until("have not come up")
        assert watching.metric("saved_replicas", scaler="staging") == 0
        stale.unlink()
        receiver.until("the lock has gone")
        assert "3 -> 0" in receiver.until("scaled 1 workload")
        eventually(lambda: watching.metric("saved_replicas", scaler="staging") == 3)
        assert watching.stop(signal.SIGTERM) == 0
    assert len(receiver.titles) == 4
