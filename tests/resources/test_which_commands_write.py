"""Each row of the table in docs/reference/scaling.md, judged by the API server's audit log."""

import os
import sys

import pexpect
import pytest
from pulumi import automation

from tests.harness.stack import MORNING, NIGHT, NOON

PROMPT = "Do you want to perform this refresh?"
SCALED = [("patch", "deployments"), ("create", "events")]
CONFIRMING = "confirming this refresh will scale these"


@pytest.fixture
def awake(stack, namespace):
    """A stack that came up at noon, so that at night one write is due. Returns the writes made since."""
    namespace.add("web", 3)
    stack.up(at=NOON)
    before = len(stack.writes())
    return lambda: [(event.verb, event.resource) for event in stack.writes()[before:]]


def change(namespace):
    return f"{namespace.name}/deployment/web: 3 -> 0 (no rule applies; wakes Tue 07:30 UTC)"


def through_automation(stack, at):
    command = automation.PulumiCommand(root=str(stack.sandbox.directory))
    options = automation.LocalWorkspaceOptions(env_vars=stack.environment(at), pulumi_command=command)
    return automation.select_stack("test", work_dir=str(stack.folder), opts=options)


def test_a_first_preview_names_each_change_once_and_writes_nothing(stack, namespace):
    namespace.add("web", 3)
    result = stack.preview(at=NIGHT)
    assert result.diagnostics.count(change(namespace)) == 1
    assert "TIDESCALE_NOW is set" in result.diagnostics
    assert stack.requests()
    assert stack.writes() == []


def test_up_writes_once_although_the_program_is_unchanged(stack, namespace, awake):
    stack.run("up", "--yes", at=NIGHT)
    assert awake() == SCALED
    assert namespace.counts() == {"web": 0}


@pytest.mark.versions
def test_refresh_writes_after_its_preview_step_and_says_what_it_did(stack, namespace, awake):
    result = stack.run("refresh", "--yes", at=NIGHT)
    preview, real = result.output.split("Refreshing (test)")
    assert f"would scale {change(namespace)}" in preview
    assert f"scaled {change(namespace)}" in real
    assert CONFIRMING not in result.output
    assert awake() == SCALED

    stack.run("refresh", "-fs", "test", at=MORNING)
    assert namespace.counts() == {"web": 3}


@pytest.mark.versions
def test_the_automation_api_refreshes_but_its_previews_do_not(stack, namespace, awake, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PULUMI_", "KUBE", "TIDESCALE_"))]:
        monkeypatch.delenv(name)
    driven = through_automation(stack, NIGHT)
    assert change(namespace) in driven.preview().stdout
    assert change(namespace) in driven.preview_refresh().stdout
    assert awake() == []
    driven.refresh()
    assert awake() == SCALED
    assert namespace.counts() == {"web": 0}


@pytest.mark.parametrize(("answer", "writes", "count"), [("yes", SCALED, 0), ("no", [], 3)])
@pytest.mark.versions
def test_an_interactive_refresh_writes_only_once_confirmed(stack, namespace, awake, answer, writes, count):
    with stack.on_terminal("refresh", at=NIGHT) as terminal:
        terminal.expect_exact(PROMPT)
        assert change(namespace) in terminal.before
        assert CONFIRMING in terminal.before
        terminal.expect_exact("details")
        assert awake() == []
        terminal.send(f"{answer}\r")
        terminal.expect(pexpect.EOF)
        assert ("declined" in terminal.before) == (answer == "no")
    assert awake() == writes
    assert namespace.counts() == {"web": count}


def test_declined_prompts_leave_nothing_that_makes_a_later_preview_write(stack, namespace, awake):
    tries = [(["refresh"], {})]
    # A newer CLI skips the preview for this variable, and an older one ignores it and asks.
    if int(stack.run("version").output.split(".")[1]) < 208:
        tries.append((["refresh"], {"PULUMI_OPTION_SKIP_PREVIEW": "true", "TIDESCALE_REFRESH": "apply"}))
    for arguments, env in [*tries, (["up", "--refresh"], {}), (["destroy", "--refresh"], {})]:
        with stack.on_terminal(*arguments, at=NIGHT, env=env) as terminal:
            terminal.expect_exact("Do you want to perform this")
            terminal.expect_exact("details")
            terminal.send("no\r")
            terminal.expect_exact("declined")
            terminal.expect(pexpect.EOF)
    assert awake() == []


@pytest.mark.versions
def test_no_preview_writes_even_when_told_to_apply(stack, namespace, awake):
    naming = [
        ["preview"],
        ["preview", "--refresh"],
        ["pre", "--refresh", "--message", "refresh"],
        ["refresh", "--preview-only"],
        ["refresh", "--preview-only", "--message", "--skip-preview"],
        ["refresh", "--skip-preview", "--expect-no-changes"],
    ]
    env = {"TIDESCALE_REFRESH": "apply"}
    for arguments in naming:
        result = stack.run(*arguments, at=NIGHT, env=env)
        assert result.diagnostics.count(f"would scale {change(namespace)}") == 1, arguments
    stack.run("refresh", "--yes", "--expect-no-changes", at=NIGHT, env=env)
    stack.run("--import-file", str(stack.folder / "import.json"), "preview", "--refresh", at=NIGHT, env=env)
    stack.run("destroy", "--preview-only", "--refresh", at=NIGHT, env=env)
    assert awake() == []


@pytest.mark.versions
def test_the_refresh_step_of_up_does_not_apply_the_old_schedule(stack, namespace, awake):
    stack.program(
        'ScheduledScaler("staging", schedule=by_day("original", 2), targets=[Target(namespace=NS, name="*")])'
    )
    result = stack.run("up", "--yes", "--refresh", at=NIGHT)
    assert "-> 0" not in result.output
    assert awake() == SCALED
    assert namespace.counts() == {"web": 2}


@pytest.mark.versions
def test_destroy_only_releases_and_its_refresh_step_writes_nothing(stack, namespace, awake):
    generation = namespace.get("web")["metadata"]["generation"]
    stack.run("destroy", "--yes", "--refresh", at=NIGHT)
    assert awake() == [("patch", "deployments")]
    assert namespace.marks("web") == {}
    assert namespace.get("web")["metadata"]["generation"] == generation


def test_the_observe_setting_makes_a_refresh_read_only_and_so_does_a_misspelt_one(stack, namespace, awake):
    observing = stack.refresh(at=NIGHT, env={"TIDESCALE_REFRESH": "observe"})
    assert "only observing, because TIDESCALE_REFRESH=observe is set" in observing.diagnostics
    assert f"would scale {change(namespace)}" in observing.diagnostics
    misspelt = stack.refresh(at=NIGHT, env={"TIDESCALE_REFRESH": "obsevre"})
    assert "must be observe, apply or unset" in misspelt.diagnostics
    assert awake() == []


def test_where_the_command_cannot_be_seen_a_refresh_observes_unless_told_to_apply(stack, namespace, awake, tmp_path):
    # The provider's parent exits at once, so the CLI is not among its ancestors.
    detaching = tmp_path / "python"
    detaching.write_text(
        f"#!{sys.executable}\nimport os, signal, sys, time\n"
        "if 'pulumi.dynamic' in sys.argv:\n"
        "    if os.fork():\n        signal.signal(signal.SIGINT, signal.SIG_DFL); time.sleep(600)\n"
        "    if os.fork():\n        os._exit(0)\n"
        f"os.execv({sys.executable!r}, [{sys.executable!r}, *sys.argv[1:]])\n"
    )
    detaching.chmod(0o755)
    env = {"PULUMI_PYTHON_CMD": str(detaching)}
    assert "the Pulumi command cannot be seen" in stack.refresh(at=NIGHT, env=env).diagnostics
    assert awake() == []
    stack.refresh(at=NIGHT, env=env | {"TIDESCALE_REFRESH": "apply"})
    assert namespace.counts() == {"web": 0}
