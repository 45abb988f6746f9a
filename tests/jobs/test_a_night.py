"""The printed CronJob and roles, applied to a real cluster, and its command run as its pod would run it."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.accounts import allowed, as_in_a_pod
from tests.harness.namespace import Namespace, eventually
from tests.harness.stack import MORNING, NIGHT, NOON, Stack

PROGRAM = """
ScheduledScaler("it's ${{ odd }} $(HOME)", schedule=OFFICE, targets=[
    Target(namespace=NS, name="db", kind="sts"),
    Target(namespace=NS, name="web", kind="deploy", order=1),
])
"""


class Pod:
    """The stack's folder stands for the image's /project, and its backend and passphrase for the Secret."""

    def __init__(self, sandbox, stack, home, mounts):
        spec = sandbox.api.get(f"/apis/batch/v1/namespaces/{home.name}/cronjobs/tidescale-shop-test")["spec"]
        pod = spec["jobTemplate"]["spec"]["template"]["spec"]
        [container] = pod["containers"]
        self.user = f"system:serviceaccount:{home.name}:{pod['serviceAccountName']}"
        self.command, self.folder = container["command"], stack.folder
        self.env = {
            **{key: stack.env[key] for key in ("PATH", "TMPDIR", "PULUMI_BACKEND_URL", "PULUMI_CONFIG_PASSPHRASE")},
            **{one["name"]: one.get("value", "the-pods-name") for one in container["env"]},
            **as_in_a_pod(sandbox, home.name, pod["serviceAccountName"], mounts),
        }

    def start(self, at, *more):
        environment = self.env | {"TIDESCALE_NOW": at}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*self.command, *more], cwd=self.folder, env=environment, **streams)


def finish(process):
    with process:
        try:
            output = process.communicate(timeout=240)[0]
        finally:
            process.terminate()
    assert "Traceback" not in output, output
    return process.returncode, output


@pytest.fixture
def stack(sandbox, namespace, tmp_path):
    return Stack(sandbox, tmp_path / "stack", namespace.name, passphrase=True)


@pytest.fixture
def pod(sandbox, stack, namespace, tmp_path):
    namespace.add("web", 2)
    namespace.add("db", 1, "StatefulSet")
    stack.program(PROGRAM)
    stack.up()
    home = Namespace(sandbox, labels={"pod-security.kubernetes.io/warn": "restricted"})
    for command in (["rbac"], ["job", "--cronjob"]):
        line = ["tidescale", *command, "--cwd", stack.folder, "--namespace", home.name]
        printed = subprocess.run(line, env=stack.environment(NOON), capture_output=True, text=True)
        assert printed.returncode == 0, printed.stderr
        sandbox.kubectl("apply", "--warnings-as-errors", "-f", "-", stdin=printed.stdout)
    pod = Pod(sandbox, stack, home, tmp_path / "mounts")
    # Or the sandbox would start its own pods for it, on the real clock.
    home.kubectl("delete", "cronjob", "tidescale-shop-test")
    eventually(lambda: allowed(sandbox, pod.user, verb="create", resource="events", namespace=namespace.name))
    eventually(lambda: allowed(sandbox, pod.user, verb="get", resource="namespaces", name="kube-system"))
    yield pod
    home.remove()


@pytest.mark.versions
def test_the_cron_job_sees_a_night_through_under_its_role(pod, sandbox, stack, namespace):
    locks = stack.folder / "state/.pulumi/locks/organization/shop/test"
    locks.mkdir(parents=True, exist_ok=True)
    taken = datetime.now(UTC) - timedelta(days=2, minutes=10)
    lock = {"pid": 7, "username": "ci", "hostname": "runner", "timestamp": taken.isoformat()}
    (locks / "other.json").write_text(json.dumps(lock))

    code, output = finish(pod.start(NIGHT, "--lock-wait=0s"))
    assert (code, sandbox.audit(pod.user)) == (1, [])
    assert all(words in output for words in ("locked for 2d1", "by ci@runner (pid 7)", "`pulumi cancel`")), output

    waiting = pod.start(NIGHT)
    next(line for line in waiting.stdout if "The stack is locked. Waiting for up to 10m." in line)
    (locks / "other.json").unlink()
    code, output = finish(waiting)
    assert (code, namespace.counts()) == (0, {"web": 0, "db": 0}), output
    assert "[the-pods-name]" in output
    assert "warning: tidescale it's" not in output
    assert "tidescale:Owner" not in output
    assert "no scalers" not in output
    assert [event for event in sandbox.audit(pod.user) if event.code >= 400] == []

    # The pod is evicted while web waits for a db that will not become ready.
    sandbox.kubelet.fail(namespace.name, "db-0", "ImagePullBackOff")
    evicted = pod.start(MORNING)
    eventually(lambda: namespace.counts()["db"] == 1)
    assert list(locks.glob("*.json"))
    evicted.terminate()
    code, output = finish(evicted)
    assert (code, list(locks.glob("*.json"))) == (1, []), output
    assert (namespace.counts()["web"], namespace.marks("web")["original"]) == (0, "2")

    sandbox.kubelet.recover(namespace.name, "db-0")
    role = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace.name}/roles/tidescale-shop-test"
    rules = sandbox.api.get(role)["rules"]
    sandbox.api.patch(role, {"rules": [rule for rule in rules if rule["verbs"] != ["patch"]]})
    patching = {"verb": "patch", "group": "apps", "resource": "deployments", "namespace": namespace.name, "name": "web"}
    eventually(lambda: not allowed(sandbox, pod.user, **patching))
    code, output = finish(pod.start(MORNING))
    assert (code, "lacks the right to patch deployments" in output) == (1, True), output
