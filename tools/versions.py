"""Runs the tests on the lowest or the newest versions that pyproject.toml accepts, in an environment of their own.

Run with the Python of `.venv`, once the plugin is cached. Its arguments are `lowest` or `newest`, then `download` or
`no-download` for the plugin that matches that environment's SDK, and then pytest's.
"""

import os
import re
import subprocess
import sys
import tomllib
import venv
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from tidescale.sandbox import SandboxError
from tidescale.sandbox.environment import OWN_PULUMI
from tools import plugin, pulumi_cli
from tools.virtualenv import ROOT, VENV, install

# The other extras are for this checkout, and pin pulumi-kubernetes to the cached plugin.
_USERS_EXTRAS = ("notify", "policy", "sandbox")
_SELECTIONS = {"lowest": ("-m", "quick or versions", "--few-cases"), "newest": ("-m", "versions or newest")}


def users_requirements() -> list[str]:
    project = _project()
    return [
        *project["dependencies"],
        *(one for name in _USERS_EXTRAS for one in project["optional-dependencies"][name]),
    ]


def lower_bounds() -> list[str]:
    """As pins, such as `pulumi==3.204`."""
    found = (re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", one) for one in users_requirements())
    return [f"{one[1]}=={one[2]}" for one in found if one]


def main(which: str, download: str, *pytest_args: str) -> int:
    home = VENV / which
    _set_up(home, lower_bounds() if which == "lowest" else ["--upgrade"])
    installed = {_name(one.name): one.version for one in distributions(path=list(map(str, home.glob("lib/*/site-*"))))}
    names = (_name(one) for one in users_requirements())
    print(f"The {which} versions:", ", ".join(f"{name} {installed[name]}" for name in names), flush=True)
    _provide_plugin(home, installed["pulumi-kubernetes"], ["download"] if download == "download" else [])
    environment = os.environ | {"PATH": os.pathsep.join([str(home / "bin"), os.environ["PATH"]])}
    if which == "newest" and not environment.get(OWN_PULUMI):
        environment[OWN_PULUMI] = str(pulumi_cli.get())
    if environment.get(OWN_PULUMI):
        print(f"The Pulumi CLI is in {environment[OWN_PULUMI]}", flush=True)
    pytest = str(home / "bin" / "pytest")
    # A later `-m` replaces this one.
    os.execve(pytest, [pytest, "-n", "2", *_SELECTIONS[which], *pytest_args], environment)


def _set_up(home: Path, arguments: Sequence[str]) -> None:
    print(f"Setting up {home} ...", file=sys.stderr, flush=True)
    venv.create(home, symlinks=True)
    tools = [one for one in _project()["optional-dependencies"]["dev"] if _name(one) != "tidescale"]
    requirements = [*arguments, *tools, "--editable", f".[{','.join(_USERS_EXTRAS)}]"]
    if not install(home / "bin" / "python", requirements, compiled=True):
        sys.exit("Could not install these versions together. Put right what pip reports above, and run this again.")


def _provide_plugin(home: Path, version: str, ways: Sequence[str]) -> None:
    # Pulumi takes a plugin on the PATH for any version.
    stand_in = home / "bin" / plugin.program().name
    stand_in.unlink(missing_ok=True)
    if not plugin.get(ways, version):
        stand_in.symlink_to(plugin.program())
        print(f"STAND-IN: the pulumi-kubernetes plugin {version} is not cached, so {plugin.VERSION} serves its SDK.")
        sys.stdout.flush()


def _project() -> Any:
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def _name(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except (SandboxError, OSError, subprocess.SubprocessError) as error:
        sys.exit(f"Could not prepare the run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
