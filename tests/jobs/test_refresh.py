"""The messages here are Pulumi's. A real lock, and a real stop, are in test_a_night.py."""

import json
import os
import shutil
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.harness.namespace import eventually
from tests.harness.stack import NIGHT
from tidescale.cli import main
from tidescale.stack.lock import lock_notice

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
DATE = shutil.which("date")
SELF_MANAGED = """\
error: the stack is currently locked by 2 lock(s). Either wait for the other process(es) to end or delete the lock \
file with `pulumi cancel`.
  s3://state/.pulumi/locks/organization/shop/test/a.json: created by ci@runner-2 (pid 8) at 2027-01-04T11:59:00Z
  s3://me:hunter2@state/.pulumi/locks/organization/shop/test/b.json: created by ci@runner-1 (pid 7) at \
2027-01-04T10:30:00+01:00
"""
CLOUD = "error: [409] Conflict: Another update is currently in progress.\nTo learn more about possible reasons"


def test_the_oldest_lock_is_named_with_its_age_and_without_the_backends_url():
    assert lock_notice(SELF_MANAGED, NOW) == (
        "the stack has been locked for 2h30m by ci@runner-1 (pid 7), since 2027-01-04 09:30:00 UTC. "
        "If that update is no longer running, unlock the stack with `pulumi cancel`."
    )


def test_a_lock_from_a_clock_that_is_ahead_has_no_negative_age():
    assert "locked for 0s" in lock_notice(SELF_MANAGED, NOW - timedelta(days=1))


def test_pulumi_cloud_does_not_tell_the_age_and_another_conflict_is_no_lock():
    assert "`pulumi stack history`" in lock_notice(CLOUD, NOW)
    assert lock_notice("error: [409] Conflict: Stack already exists", NOW) is None


@pytest.fixture
def pulumi(tmp_path, monkeypatch):
    """Stands in for a CLI that is logged in to Pulumi Cloud, which no test can reach."""

    def write(refresh, history="exit 1"):
        script = f'#!/bin/sh\necho "$1" >> calls\nif [ "$1" = refresh ]; then {refresh}; else {history}; fi\n'
        (tmp_path / "pulumi").write_text(script)
        (tmp_path / "pulumi").chmod(0o755)
        return lambda: (tmp_path / "calls").read_text().split()

    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.chdir(tmp_path)
    return write


def test_the_wait_ends_and_the_age_of_a_lock_in_pulumi_cloud_comes_from_the_history(pulumi, capsys):
    began = (datetime.now(UTC) - timedelta(days=3, minutes=30)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    history = f"""echo '[{{"result": "in-progress", "startTime": "{began}"}}]'"""
    pulumi(f"echo '{CLOUD}' >&2; exit 255", history)
    assert main(["job", "--run", "--lock-wait=1s"]) == 1
    assert "Nothing was scaled, after a wait of 1s: the stack has been locked for 3d3" in capsys.readouterr().err


def test_another_failure_is_shown_and_not_tried_again(pulumi, capsys):
    calls = pulumi("echo 'error: no stack named x' >&2; exit 255")
    assert main(["job", "--run"]) == 1
    assert (calls(), capsys.readouterr().err.splitlines()[0]) == (["refresh"], "error: no stack named x")


def test_a_missing_cli_is_explained(pulumi, capsys):
    assert main(["job", "--run"]) == 1
    assert "Put the Pulumi CLI on the PATH" in capsys.readouterr().err


def test_a_run_on_a_stack_without_scalers_says_so(stack):
    stack.program("")
    stack.up()
    done = subprocess.run(
        ["tidescale", "job", "--run"], cwd=stack.folder, env=stack.env, capture_output=True, text=True
    )
    assert (done.returncode, "warning: the stack has no scalers" in done.stderr) == (0, True), done.stderr


@pytest.mark.versions
def test_the_lock_of_a_pulumi_that_died_is_removed_unless_another_is_beside_it(stack, namespace):
    namespace.add("web", 3)
    stack.up()
    locks = stack.folder / "state/.pulumi/locks/organization/shop/test"

    def start(stdout=subprocess.DEVNULL):
        streams = {"stdout": stdout, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            ["tidescale", "job", "--run"], cwd=stack.folder, env=stack.environment(NIGHT), **streams
        )

    def ended(job):
        errors = job.communicate(timeout=240)[1]
        assert (job.returncode, "Traceback" in errors) == (1, False), errors
        return errors

    def kill(meanwhile=lambda: None):
        job = start()
        eventually(lambda: list(locks.glob("*.json")))
        [child] = psutil.Process(job.pid).children()
        meanwhile()
        child.kill()
        return ended(job)

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        errors = ended(start(closed))
    assert ("SIGPIPE" in errors, list(locks.glob("*.json"))) == (True, []), errors

    errors = kill()
    assert ("SIGKILL" in errors, "was removed" in errors, list(locks.glob("*.json"))) == (True, True, []), errors

    theirs = {"pid": 7, "username": "ci", "hostname": "runner", "timestamp": datetime.now(UTC).isoformat()}
    errors = kill(lambda: (locks / "theirs.json").write_text(json.dumps(theirs)))
    assert ("`pulumi cancel`" in errors, (locks / "theirs.json").exists()) == (True, True), errors


@pytest.mark.parametrize(
    ("host", "pid", "at", "removed"),
    [
        (socket.gethostname(), "$pid", "$now", True),
        ("another-pod", "$pid", "$now", False),
        (socket.gethostname(), "1", "$now", False),
        (socket.gethostname(), "$pid", "2020-01-01T00:00:00Z", False),
        (socket.gethostname(), "$pid", "2999-01-01T00:00:00Z", False),
    ],
    ids=["ours", "another host", "another process", "an earlier one with that pid", "a later one"],
)
def test_a_lock_is_the_childs_only_by_its_host_its_pid_and_its_time(pulumi, capsys, host, pid, at, removed):
    die = f"echo $$ $({DATE} -u +%FT%TZ) > died; kill -9 $$"
    locked = (
        f"error: the stack is currently locked by 1 lock(s).\n  s3://a.json: created by ci@{host} (pid {pid}) at {at}"
    )
    calls = pulumi(f'[ -e died ] || {{ {die}; }}; read pid now < died; echo "{locked}" >&2; exit 255', "exit 0")
    assert main(["job", "--run"]) == 1
    assert ("cancel" in calls(), "was removed" in capsys.readouterr().err) == (removed, removed)
