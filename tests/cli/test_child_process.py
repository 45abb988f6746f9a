"""Signals and exit codes, with real processes and no cluster."""

import os
import signal
import subprocess
import sys

import pexpect
import psutil
import pytest

from tests.harness.namespace import eventually
from tidescale.cli import main

WRAPPER = """
import sys
from tidescale.cli.child_process import Signals
with Signals() as signals:
    sys.exit(signals.run(sys.argv[1:]))
"""
# SIGUSR2 is passed on after what came before it, so by then a second copy would have arrived.
COUNTER = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgrp()
seen, wanted = [], [signal.SIGINT, signal.SIGTERM, signal.SIGUSR2]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    seen.append(number)
    print("got it", flush=True)
sys.exit(40 + len(seen))
"""


def wrapped(script, *arguments):
    return [sys.executable, "-c", WRAPPER, sys.executable, "-ISc", script, *arguments]


def once_witnessed(pid):
    eventually(lambda: len(psutil.Process(pid).children()) == 2)


@pytest.mark.parametrize(
    ("number", "senders", "own_group"),
    [
        (signal.SIGTERM, [os.kill], False),
        (signal.SIGINT, [os.kill], False),
        (signal.SIGTERM, [os.killpg], False),
        pytest.param(signal.SIGTERM, [os.kill, os.killpg], False, id="as timeout does"),
        (signal.SIGINT, [os.killpg], True),
    ],
)
def test_a_signal_reaches_the_command_once(number, senders, own_group):
    command = wrapped(COUNTER, *["own"][:own_group])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        once_witnessed(process.pid)
        for send in senders:
            send(process.pid, number)
        assert process.stdout.readline() == "got it\n"
        process.send_signal(signal.SIGUSR2)
        assert process.wait(60) == 41


def test_on_a_terminal_the_command_reads_the_keyboard_and_gets_ctrl_c_once():
    program, *arguments = wrapped(f"print('read', input())\n{COUNTER}")
    terminal = pexpect.spawn(program, arguments, encoding="utf-8", timeout=60)
    terminal.sendline("this")
    terminal.expect(r"read this\s+ready")
    once_witnessed(terminal.pid)
    terminal.sendintr()
    terminal.expect("got it")
    terminal.kill(signal.SIGUSR2)
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 41


def test_death_by_a_signal_is_the_exit_code_that_a_shell_gives():
    assert subprocess.run([sys.executable, "-c", WRAPPER, "sh", "-c", "kill -PIPE $$"]).returncode == 141


@pytest.mark.parametrize("before", [["staging"], ["-n", "staging", "deploy/web"]])
def test_a_namespace_or_a_workload_before_the_dashes_is_not_taken_for_a_missing_program(capsys, before):
    assert main(["keep-awake", *before, "--", "true"]) == 2
    assert "A namespace goes after -n" in capsys.readouterr().err


def test_a_command_that_cannot_run_is_refused_before_any_cluster_is_asked(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TIDESCALE_KUBECONFIG", str(tmp_path / "absent"))
    (tmp_path / "plain").touch()
    assert main(["keep-awake", "--", "no-such-program", "--help"]) == 127
    assert main(["keep-awake", "--", str(tmp_path / "plain")]) == 126
    assert "cannot run 'no-such-program': No such file" in capsys.readouterr().err
