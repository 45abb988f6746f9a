"""The real command, as a process, with nothing but the role `edit` in its namespace."""

import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress

import pytest

from tests.harness.accounts import allowed
from tests.harness.cli_user import Person
from tests.harness.helm import Helm
from tests.harness.history import values_of
from tests.harness.keep_awake import hold_marks, keeping_awake
from tests.harness.kubeconfigs import entries, write_kubeconfig
from tests.harness.namespace import eventually, manifest
from tests.harness.proxies import tunnel
from tests.harness.published import Published, everything_in
from tests.watcher.watch_process import WatchingRecords

UNTIL_TOLD = ("sh", "-c", "echo running; read code; exit $code")


class Job:
    def __init__(self, namespace, role="edit"):
        self.namespace, self.sandbox, self.user = namespace, namespace.sandbox, f"ci-{uuid.uuid4().hex[:8]}"
        self.kubeconfig = self.sandbox.kubeconfig_for(self.user, ())
        namespace.kubectl("create", "rolebinding", self.user, f"--clusterrole={role}", f"--user={self.user}")
        asked = {"namespace": namespace.name, "verb": "list", "group": "apps", "resource": "deployments"}
        eventually(lambda: allowed(self.sandbox, self.user, **asked))

    @contextmanager
    def started(self, *flags, command=UNTIL_TOLD):
        line = [sys.executable, "-m", "tidescale.cli", "keep-awake", "-n", self.namespace.name, *flags, "--", *command]
        env = {"PATH": os.environ["PATH"], "KUBECONFIG": str(self.kubeconfig)}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(line, env=env, text=True, start_new_session=True, **pipes) as self.process:
            try:
                yield self.process
            finally:
                if self.process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(self.process.pid, signal.SIGKILL)

    @contextmanager
    def running(self, *flags):
        with self.started(*flags) as process:
            assert process.stdout.readline() == "running\n", process.stderr.read()
            yield process

    def end(self, told="", code=0):
        """Returns what it has said. Standard output is the command's alone."""
        out, said = self.process.communicate(told, timeout=90)
        assert (self.process.returncode, out, "Traceback" in said) == (code, "", False), said
        return said

    def scaled(self):
        return [one.name for one in self.sandbox.audit(self.user) if one.verb == "patch" and one.code == 200]


@pytest.fixture
def job(namespace):
    return Job(namespace)


@pytest.fixture
def due(namespace, passes):
    def apply(replicas):
        targets = everything_in(namespace, name="db", order=-1), everything_in(namespace)
        report = passes.apply(replicas, *targets)
        assert report.all_failures() == []
        return report

    return apply


def test_it_wakes_runs_the_command_and_puts_back_in_reverse_order(sandbox, namespace, job, due, capsys):
    namespace.add("db", 1, "StatefulSet")
    namespace.add("web", 2)
    namespace.autoscale("web", 2, 4)
    due(0)
    with job.running("--reason", "nightly tests"):
        assert [one["status"].get("readyReplicas") for one in namespace.workloads()] == [2, 1]
        assert job.scaled()[-1] == "web"
        assert not due(0).writes
        status = Person(sandbox, capsys).run(f"status -n {namespace.name}")
        assert f"kept awake by {job.user}: nightly tests" in status
        said = job.end("7\n", code=7)
    assert (namespace.counts(), job.scaled()[-1]) == ({"web": 0, "db": 0}, "db")
    assert f"put back {namespace.name}/deployment/web: 2 -> 0" in said
    assert (hold_marks(namespace, "web"), hold_marks(namespace, "db"), due(0).writes) == ({}, {}, False)
    due("original")
    assert (namespace.counts(), namespace.bounds("web")) == ({"web": 2, "db": 1}, (2, 4))


def test_deploys_neither_conflict_with_its_holds_nor_erase_them_and_their_counts_are_the_mornings(namespace, job, due):
    helm = Helm(namespace)
    helm.deploy("web", 2)
    namespace.apply(manifest("api", 2))
    due(0)
    with job.running():
        held = [hold_marks(namespace, name) for name in ("web", "api")]
        helm.deploy("web", 3)
        namespace.apply(manifest("api", 1, image="app:2"))
        assert [hold_marks(namespace, name) for name in ("web", "api")] == held
        namespace.kubectl("rollout", "undo", "deploy/api")
        assert not any(step.rescales for step in due(0).steps)
        job.end("0\n")
    assert namespace.counts() == {"web": 0, "api": 0}
    due("original")
    assert namespace.counts() == {"web": 3, "api": 1}


def test_a_fresh_namespace_and_what_the_command_deploys_stay_up_beside_a_runner(sandbox, namespace, job):
    published = Published(sandbox)
    namespace.add("early", 1)
    with WatchingRecords(published, sandbox.kubeconfig) as runner, job.running():
        with values_of(namespace.api, namespace.path("early"), "replicas") as seen:
            published.publish("night", everything_in(namespace), schedule=0)
            runner.until("applied")
            namespace.add("late", 2)
            # As if the runner had been the quicker.
            lost = {"tidescale/owner": "night", "tidescale/original": "3", "tidescale/applied": "0"}
            namespace.add("lost", 0, labels=lost)
            eventually(lambda: hold_marks(namespace, "late") and namespace.counts()["lost"] == 3)
            eventually(lambda: namespace.counts() == {"early": 1, "late": 2, "lost": 3})
        assert seen == [1]
        job.end("0\n")
        eventually(lambda: namespace.counts() == {"early": 0, "late": 0, "lost": 0})
    assert [namespace.marks(name)["original"] for name in ("early", "late", "lost")] == ["1", "2", "3"]


def test_its_hold_is_renewed_and_after_a_kill_it_expires_and_a_pass_removes_it(namespace, job, due):
    namespace.add("web", 1)
    due(0)
    with job.running("--ttl=4s", "--no-wait") as process:
        first = namespace.marks("web")["hold-until"]
        eventually(lambda: namespace.marks("web")["hold-until"] > first)
        os.killpg(process.pid, signal.SIGKILL)
    eventually(lambda: due(0).writes)
    assert (namespace.counts(), hold_marks(namespace, "web")) == ({"web": 0}, {})


def test_a_signal_ends_the_command_and_the_hold_but_not_another_ones(namespace, job, due):
    namespace.add("web", 1)
    due(0)
    with job.running("--no-wait") as process, keeping_awake(namespace):
        process.terminate()
        process.wait(90)
        assert "another keep-awake still holds it" in job.end(code=143)
        due(0)
        assert namespace.counts() == {"web": 1}
    assert (namespace.counts(), hold_marks(namespace, "web")) == ({"web": 0}, {})


def test_the_command_does_not_run_if_pods_are_stuck_or_the_wait_is_interrupted(sandbox, namespace, job, due):
    sandbox.kubelet.fail(namespace.name, "db-*")
    namespace.add("db", 1)
    namespace.add("web", 1)
    due(0)
    with job.started("--timeout=2s"):
        assert "CrashLoopBackOff" in job.end(code=1)
    assert namespace.counts() == {"db": 0, "web": 0}
    with values_of(namespace.api, namespace.path("web"), "replicas") as seen, job.started() as process:
        eventually(lambda: namespace.counts()["db"] == 1)
        process.send_signal(signal.SIGINT)
        assert "the command was not run" in job.end(code=130)
    assert (seen, namespace.counts(), hold_marks(namespace, "web")) == ([0], {"db": 0, "web": 0}, {})


def test_a_selector_that_matches_nothing_is_warned_of(namespace, job):
    namespace.add("web", 1)
    with job.running("-l", "app=wbe"):
        assert "warning: no workload has the labels 'app=wbe' yet" in job.end("0\n")


def test_a_shorter_wake_beside_it_is_told_its_own_end(sandbox, namespace, due, capsys):
    namespace.add("web", 1)
    due(0)
    person = Person(sandbox, capsys)
    with keeping_awake(namespace, ttl=7200):
        said = person.run(f"wake deploy/web -n {namespace.name} --for 5m")
    assert "The hold ends at the first pass after" in said
    assert "held until" not in said


def test_it_says_what_a_role_cannot_cover(namespace, passes):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}}
    spec = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": pod}}}
    namespace.apply({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"}, "spec": spec})
    namespace.add("web", 1)
    passes.apply(0, everything_in(namespace, kind=["deploy", "cj"]))
    viewer = Job(namespace, "view")
    with viewer.started():
        assert f'error: {namespace.name}/deployment/web: "{viewer.user}" lacks the right to patch' in viewer.end(code=1)
    namespace.grant(viewer.user, ["patch"])
    with viewer.running("--no-wait"):
        suspended = json.loads(namespace.kubectl("get", "cj/report", "-o", "json"))["spec"]["suspend"]
        assert (namespace.counts(), suspended) == ({"web": 1}, True)
        assert "cronjob/report: it cannot be kept awake" in viewer.end("0\n")


def test_it_outlasts_an_outage_that_is_longer_than_its_hold_and_wakes_again(sandbox, namespace, due, tmp_path):
    namespace.add("web", 1)
    due(0)
    cluster, user = entries(sandbox.kubeconfig)
    with tunnel(sandbox) as proxy:
        through = cluster | {"proxy-url": f"http://{proxy.address}"}, user
        with keeping_awake(namespace, ttl=3, kubeconfig=write_kubeconfig(tmp_path / "config", "a", a=through)):
            proxy.cut = True
            eventually(lambda: due(0) and namespace.counts() == {"web": 0})
            proxy.cut = False
            eventually(lambda: namespace.counts() == {"web": 1})
    assert (namespace.counts(), hold_marks(namespace, "web")) == ({"web": 0}, {})


def test_a_namespace_that_the_role_does_not_reach_is_put_down_to_the_flag(namespace, capsys):
    person = Person(namespace.sandbox, capsys)
    person.kubeconfig = Job(namespace).kubeconfig
    for line in ("wake --all", "wake deploy/web", "hold sts -l a=b"):
        said = person.run(f"{line} -n elsewhere --for 1h", code=1)
        assert ("Check -n" in said, "targets" in said) == (True, False)


def test_it_says_that_a_workload_which_a_deploy_has_replaced_stays_up(namespace, due):
    namespace.add("web", 2)
    due(0)
    with keeping_awake(namespace) as said:
        namespace.kubectl("delete", "deploy/web")
        namespace.add("web", 2)
    assert any(line.startswith(f"left up {namespace.name}/deployment/web: it has lost") for line in said)
