"""Scalers that wait on `order` hold up no other scaler."""

import threading

import pytest

from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT
from tests.harness.webhooks import webhook

BROKEN = 6
"""More than the provider host's four threads, and than the five calls that Pulumi is allowed here."""
PROGRAM = f"""
for n in range({BROKEN}):
    targets = [Target(namespace=NS, name=f"{{name}}-{{n}}", order=i) for i, name in enumerate(["db", "web"])]
    stuck = ScheduledScaler(f"s{{n}}", schedule=OFFICE, targets=targets, ready_timeout=TIMEOUT)
    after = pulumi.ResourceOptions(depends_on=[stuck])
    if n < 2:
        ScheduledScaler(f"t{{n}}", schedule=OFFICE, targets=[Target(namespace=NS, name=f"next-{{n}}")], opts=after)
ScheduledScaler("healthy", schedule=OFFICE, targets=[Target(namespace=NS, name=Late(it="healthy", takes=1).it)])
"""


@pytest.mark.parametrize("command", ["refresh", "up"])
@pytest.mark.versions
def test_more_waiting_scalers_than_pulumi_runs_at_once_hold_up_no_other(stack, namespace, command):
    names = [f"{name}-{n}" for name in ("db", "web") for n in range(BROKEN)]
    for name in (*names, "next-0", "next-1", "healthy"):
        namespace.add(name, 1)
    stack.program(PROGRAM.replace("TIMEOUT", '"10m"'))
    stack.up(at=NIGHT)
    stack.sandbox.kubelet.fail(namespace.name, "db-*")
    before = len(stack.writes())

    def woken():
        return [event.name for event in stack.writes()[before:] if event.resource == "deployments"]

    with stack.start(command, "--yes", "--skip-preview", "--parallel=5", at=MORNING) as cli:
        try:
            eventually(lambda: {"healthy", *names[:BROKEN]} <= set(woken()), 60)
            assert not [name for name in woken() if name.startswith("web")]
            stack.sandbox.kubelet.recover(namespace.name, "*")
            output = cli.communicate(timeout=120)[0]
        finally:
            cli.kill()
    assert cli.returncode == 0, output
    assert set(namespace.counts().values()) == {1}
    if command == "up":
        assert all(woken().index(f"web-{n}") < woken().index(f"next-{n}") for n in range(2))


@pytest.mark.parametrize("command", ["refresh", "up"])
def test_a_pass_that_goes_on_in_the_background_still_fails_the_command(stack, namespace, command):
    for name in ("db-0", "db-1", "web-0", "web-1"):
        namespace.add(name, 1)
    stack.program(PROGRAM.replace("TIMEOUT", '"4s"').replace(f"range({BROKEN})", "range(2)").partition("    after")[0])
    stack.up(at=NIGHT)
    stack.sandbox.kubelet.fail(namespace.name, "db-*")
    said = getattr(stack, command)("--parallel=2", at=MORNING, fails=True).diagnostics
    assert "goes on in the background" in said
    assert all(f"deployment/db-{n}: it had 0 of 1 pods ready" in said for n in range(2))
    assert set(namespace.counts().values()) == {1}


def test_scalers_behind_a_silent_webhook_hold_up_no_other(stack, namespace, new_namespace):
    stuck, answer = new_namespace(), threading.Event()
    for number in range(4):
        stuck.add(f"app-{number}", 1)
    namespace.add("healthy", 1)
    stack.program(f"""
        for n in range(4):
            ScheduledScaler(f"s{{n}}", schedule=OFFICE, targets=[Target(namespace={stuck.name!r}, name=f"app-{{n}}")])
        ScheduledScaler("healthy", schedule=OFFICE, targets=[Target(namespace=NS, name=Late(it="healthy", takes=1).it)])
    """)
    stack.up(at=NIGHT)
    with (
        webhook(stuck, lambda *_: answer.wait(), timeout=30),
        stack.start("refresh", "--yes", "--skip-preview", "--parallel=2", at=MORNING) as cli,
    ):
        try:
            eventually(lambda: namespace.counts()["healthy"])
            assert [event for event in stack.requests() if event.code >= 500] == []
            answer.set()
            output = cli.communicate(timeout=120)[0]
        finally:
            answer.set()
            cli.kill()
    assert (cli.returncode, set(stuck.counts().values())) == (0, {1}), output
