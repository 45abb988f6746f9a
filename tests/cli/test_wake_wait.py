"""`wake --wait`, under the real controllers."""

import sys

import pexpect
import pytest

from tests.harness.cli_user import Person


@pytest.fixture
def person(sandbox, namespace, passes, capsys, monkeypatch):
    """Of a namespace that is asleep, and whose database does not come up."""
    monkeypatch.delenv("TIDESCALE_NOW", raising=False)
    sandbox.kubelet.fail(namespace.name, "db-*", "ImagePullBackOff")
    namespace.add("db", 1, "StatefulSet")
    namespace.add("web", 2)
    targets = [{"namespace": namespace.name, "name": name, "order": order} for name, order in (("db", -1), ("web", 0))]
    assert passes.apply(0, *targets).all_failures() == []
    return Person(sandbox, capsys).works_in(namespace.name)


def test_it_wakes_in_order_shows_what_it_waits_for_and_returns_once_the_pods_are_ready(sandbox, namespace, person):
    line = ["-m", "tidescale.cli", "wake", "--all", "--for=1h", "--wait", f"--kubeconfig={person.kubeconfig}"]
    terminal = pexpect.spawn(sys.executable, line, env={"TERM": "xterm"}, encoding="utf-8", timeout=90)
    terminal.expect_exact("0 of 2 ready; waiting for deployment/web 0/2, statefulset/db 0/1")
    assert namespace.counts()["web"] == 0
    sandbox.kubelet.recover(namespace.name, "*")
    terminal.expect(pexpect.EOF)
    assert [one["status"].get("readyReplicas") for one in namespace.workloads()] == [2, 1]
    assert terminal.wait() == 0, terminal.before


def test_it_names_what_is_stuck_and_why_and_wakes_the_rest_all_the_same(namespace, person):
    person.run("wake --all --for 1h --wait --dry-run")
    printed = person.run("wake --all --for 1h --wait --timeout 2s", code=1)
    assert "db: it had 0 of 1 pods ready after 2s (the pod db-0 is not ready (ImagePullBackOff)" in printed
    assert ("\x1b" in printed, "The hold ends" in printed) == (False, True)
    assert namespace.counts() == {"db": 1, "web": 2}
