"""The tutorial's own commands, typed one after another into the sandbox that it opens."""

import json
import re
import subprocess
import sys

import pytest

from tests.docs.pages import ROOT, code_blocks, sessions

AWAKE, ASLEEP = {"db": 1, "web": 3}, {"db": 0, "web": 0}
# The counts after each command that may scale, in the page's order.
COUNTS = [
    ("pulumi stack init", AWAKE),
    ("pulumi preview", AWAKE),
    ("pulumi up", ASLEEP),
    ("tidescale wake", {"db": 0, "web": 3}),
    ("pulumi refresh", ASLEEP),
    ("pulumi refresh", AWAKE),
    ("pulumi destroy", AWAKE),
]
_END = "-- exit code"


def run(shell, command):
    """Its exit code and what it printed. `$?` is left as the command set it."""
    shell.stdin.write(f'{{ {command}\n}} </dev/null 2>&1; code=$?; echo "{_END} $code"; (exit $code)\n')
    shell.stdin.flush()
    printed = ""
    for line in shell.stdout:
        if line.startswith(_END):
            return int(line.removeprefix(_END)), printed
        printed += line
    raise AssertionError(f"The sandbox ended at `{command}`:\n{printed}")


def counts(shell):
    deployments = json.loads(run(shell, "kubectl get deployments -n staging -o json")[1])["items"]
    return {one["metadata"]["name"]: one["spec"]["replicas"] for one in deployments}


def shows(printed, shown):
    """Whether it has the page's lines, where `...` is any lines or any part of one. Columns may be wider."""
    pattern = ""
    for line in shown:
        parts = (re.escape(" ".join(part.split())) for part in line.split("..."))
        pattern += r"(?:.*\n)*?" if line == "..." else ".*".join(parts) + r"\n"
    return re.match(pattern, "".join(f"{' '.join(line.split())}\n" for line in printed.splitlines()))


@pytest.mark.server
def test_the_tutorial_prints_what_it_shows_and_leaves_the_counts_that_it_tells(tmp_path):
    (_, set_up), *blocks = code_blocks(ROOT / "docs/tutorial.md")
    # This environment stands in for the one that the page installs. tools/install_check.py makes real ones.
    (tmp_path / ".venv").symlink_to(sys.prefix)
    sandbox = f"PATH=$PWD/.venv/bin:$PATH; exec {set_up.splitlines()[-1]} -- bash"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    found = []
    with subprocess.Popen(sandbox, shell=True, cwd=tmp_path, **pipes) as shell:
        run(shell, "export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true")
        for language, text in blocks:
            assert language in ("yaml", "console"), "The test would not run this block."
            if language == "yaml":
                (tmp_path / "scalers.yaml").write_text(text)
            for command, shown in sessions(text):
                code, printed = run(shell, command)
                assert shows(printed, shown), f"$ {command}\n{printed}"
                assert code == 0 or command.startswith("tidescale status"), f"$ {command}\n{printed}"
                found += [(start, counts(shell)) for start in dict(COUNTS) if command.startswith(start)]
    assert found == COUNTS
