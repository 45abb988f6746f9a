import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from tidescale.cli import main


def test_the_version_is_that_of_the_package(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"tidescale {version('tidescale')}\n"


def test_the_help_of_each_command_has_an_example(capsys):
    assert main(["--help"]) == 0
    commands = re.findall(r"^    (\w+) ", capsys.readouterr().out, re.MULTILINE)
    assert {"at", "import", "wake", "watch"} < set(commands)
    for command in commands:
        assert main([command, "--help"]) == 0
        assert f"tidescale {command} " in capsys.readouterr().out.rpartition("example")[2]


@pytest.mark.parametrize("words", [[], ["frobnicate"], ["check"]])
def test_a_wrong_command_line_shows_the_usage(capsys, words):
    assert main(words) == 2
    assert capsys.readouterr().err.startswith("usage: tidescale")


def test_an_error_exits_with_its_message_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "tidescale.cli", "at", "absent.yaml"]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1
    assert done.stderr == "absent.yaml: cannot be read: No such file or directory. Give the path of a schedule file.\n"
