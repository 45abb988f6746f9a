"""`Runner`. The sandbox runs no container, so its command is run here, under its own account's token."""

import base64
import signal
from datetime import timedelta

import pytest

from tests.harness.accounts import allowed, as_in_a_pod
from tests.harness.namespace import eventually
from tests.harness.receiver import SECRET, Receiver
from tests.harness.stack import NIGHT, NOON, real_writes
from tests.published.test_publishing import tidescale
from tests.watcher.watch_process import Watching
from tidescale.jobs.runner import PORT
from tidescale.published import runners

pytestmark = pytest.mark.plugin

PROGRAM = """
from tidescale import Runner
targets = [Target(namespace=name, name="*") for name in {namespaces!r}]
staging = ScheduledScaler("staging", schedule=by_day("original", {night}), targets=targets, publish={records!r})
Runner("Night Shift", scalers=[staging], image="example/tidescale:1", notify_secret="pager", notify_changes=True)
"""
SCALERS = """
from tidescale import Runner
def scaler(name, publish=False):
    return ScheduledScaler(name, schedule=OFFICE, targets=[Target(namespace=NS, name=name)], publish=publish)
"""


class Pod(Watching):
    def __init__(self, published, path, mounts):
        pod = the_runner(published)["spec"]["template"]["spec"]
        [container], account = pod["containers"], pod["serviceAccountName"]
        self.user = f"system:serviceaccount:{published.name}:{account}"
        command = [word.replace(f"0.0.0.0:{PORT}", "127.0.0.1:0") for word in container["command"]]
        assert "127.0.0.1:0" in command
        env = as_in_a_pod(published.sandbox, published.name, account, mounts)
        for one in container["env"]:
            if source := one.get("valueFrom", {}).get("secretKeyRef"):
                secret = published.sandbox.api.get(f"/api/v1/namespaces/{published.name}/secrets/{source['name']}")
                one["value"] = base64.b64decode(secret["data"][source["key"]]).decode()
            env[one["name"]] = one["value"]
        self._start(command, env | {"PATH": path, "TIDESCALE_NOW": NIGHT}, mounts)


def the_runner(published):
    [found] = published.sandbox.api.get(f"/apis/apps/v1/namespaces/{published.name}/deployments")["items"]
    return found


def test_a_runner_follows_each_pulumi_up_under_its_own_roles(published, stack, namespace, new_namespace, tmp_path):
    def deploy(night, *namespaces):
        stack.program(PROGRAM.format(night=night, namespaces=namespaces, records=published.name))

    sandbox, other = published.sandbox, new_namespace()
    home = new_namespace(published.name, {"pod-security.kubernetes.io/enforce": "restricted"})
    namespace.add("web", 3)
    other.add("api", 2)
    deploy(0, namespace.name)
    assert "RoleBinding" in stack.preview().output
    assert real_writes(stack.requests()) == []
    stack.up()
    eventually(lambda: the_runner(published)["status"].get("readyReplicas"))
    declared = the_runner(published)["metadata"]["generation"]
    stack.preview("--expect-no-changes")

    home.kubectl("create", "secret", "generic", "pager", f"--from-literal=TIDESCALE_NOTIFY={(pager := Receiver()).url}")
    with pager, Pod(published, stack.env["PATH"], tmp_path / "mounts") as pod:
        assert "3 -> 0" in pager.until("scaled 1 workload")
        assert (namespace.counts(), SECRET in stack.export()) == ({"web": 0}, False)
        assert pod.health()[0] == 200
        assert [one.uri for one in sandbox.audit(pod.user) if one.code == 403] == []
        [record] = published.contents("spec")
        for verb, group, resource, where, name in (
            ("patch", "", "configmaps", published.name, record),
            ("create", "", "configmaps", published.name, ""),
            ("get", "", "secrets", namespace.name, ""),
            ("delete", "apps", "deployments", namespace.name, "web"),
            ("patch", "apps", "deployments", other.name, "api"),
        ):
            assert not allowed(sandbox, pod.user, verb=verb, group=group, resource=resource, namespace=where, name=name)

        # Its own namespace is among the targets, and it must not put itself to sleep.
        deploy(2, other.name, published.name)
        stack.up()
        other.add("new", 5)
        eventually(lambda: other.counts() == {"api": 2, "new": 2})
        eventually(lambda: pod.health()[0] == 200)
        assert (namespace.counts(), namespace.all_marks("web")) == ({"web": 3}, {})
        assert (the_runner(published)["metadata"]["generation"], list(home.counts().values())) == (declared, [1])
        assert not allowed(
            sandbox, pod.user, verb="patch", group="apps", resource="deployments", namespace=namespace.name
        )

        stack.destroy()
        assert (other.counts(), other.all_marks("new"), home.counts()) == ({"api": 2, "new": 5}, {}, {})
        assert pod.stop(signal.SIGTERM) == 0


def test_status_fails_for_a_runner_that_does_not_run(published, stack, namespace, new_namespace, person, monkeypatch):
    home, missing = new_namespace(published.name), f"{namespace.name}-missing"
    published.sandbox.kubelet.fail(home.name, "*", "ImagePullBackOff")
    namespace.add("web", 3)
    monkeypatch.setenv("TIDESCALE_NOW", NOON)
    stack.program(PROGRAM.format(night=0, namespaces=[namespace.name], records=published.name))
    stack.up()
    name = the_runner(published)["metadata"]["name"]
    assert f"its runner {home.name}/{name} has no ready pod" in person.run(f"status {published.flag}")
    monkeypatch.setattr(runners, "_TO_START", timedelta(0))
    assert "kubectl describe" in person.run(f"status {published.flag}", code=1)

    published.sandbox.kubelet.recover(home.name, "*")
    eventually(lambda: the_runner(published)["status"].get("readyReplicas"))
    assert "runner" not in person.run(f"status {published.flag}")

    home.kubectl("delete", "deployment", name)
    assert "is missing. `pulumi up --refresh`" in tidescale(stack, "status", at=NOON, code=1)
    stack.up("--refresh")
    tidescale(stack, "status", at=NOON)

    stack.program(PROGRAM.format(night=0, namespaces=[namespace.name, missing], records=published.name))
    assert f"has no role in {missing}" in stack.preview().output


def test_runners_with_long_names_that_end_differently_do_not_collide(stack):
    lines = (f'Runner("{"night-" * 8}{end}", scalers=[scaler("{end}", True)], image="i")' for end in ("eu", "us"))
    stack.program(SCALERS + "\n".join(lines))
    assert stack.preview().output.count("kubernetes:apps/v1:Deployment") >= 2


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('Runner("r", scalers=[scaler("a")], image="i")', "Give that scaler publish=True"),
        ('Runner("r", scalers=[scaler("a", True), scaler("b", "b")], image="i")', "published in tidescale and in b"),
        ('Runner("r", scalers=["a"], image="i")', "must be a list of one or more tidescale components"),
        ('Runner("r", scalers=[scaler("a", True)], image=" ")', "is not an image"),
        ('Runner("r", scalers=[scaler("a", True)], image="i", notify_secret="json://a/b")', "the name of a Secret"),
    ],
)
def test_a_runner_that_could_not_work_is_refused_in_its_preview(stack, line, said):
    stack.program(SCALERS + line)
    assert said in stack.preview(fails=True).output
