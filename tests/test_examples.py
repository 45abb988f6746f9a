"""What a visitor runs first."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.stack import NIGHT
from tidescale.sandbox import programs

ROOT = Path(__file__).parent.parent


AWAKE, ASLEEP = ("5", "5", "-"), ("0", "0", "5")


def demo(env=None):
    """What it printed, and the cluster's rows for one workload."""
    done = subprocess.run([sys.executable, ROOT / "examples" / "demo.py"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "would scale staging/deployment/api: 5 -> 0 (no rule applies; wakes " in done.stdout
    return done.stdout, re.findall(r"^    api +(\d+) +(\d+) +(\S+)$", done.stdout, re.MULTILINE)


@pytest.mark.plugin
def test_the_demo_walks_the_root_stack_through_a_day():
    said, rows = demo()
    assert rows == [AWAKE, AWAKE, ASLEEP, AWAKE]
    assert "no workloads" in said


@pytest.mark.server
def test_without_the_plugin_the_demo_runs_the_other_example_and_says_what_adds_the_rest(tmp_path):
    programs.install()
    (tmp_path / "tidescale").mkdir()
    (tmp_path / "tidescale" / "programs").symlink_to(programs.cache_directory() / "programs")
    said, rows = demo(os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
    assert rows == [AWAKE, AWAKE, ASLEEP, AWAKE, AWAKE]
    assert "./dev plugin" in said


def test_the_readmes_program_scales(stack, new_namespace):
    staging = new_namespace("staging")
    staging.add("web", 3, labels={"tier": "web"})
    program = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    (stack.folder / "__main__.py").write_text(program)
    stack.up(at=NIGHT)
    assert staging.counts() == {"web": 0}
