"""The commands of `./dev`."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from tools.virtualenv import PYTHON, ROOT, VENV, set_up

_CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
_INTEROP_PARTS = ("controllers", "lowest", "newest")
_LEFT_OUT = {
    "plugin": (
        "NOT RUN: the tests marked `plugin`, which need the pulumi-kubernetes provider plugin.\n"
        "It could be neither built nor downloaded here. `./dev plugin` shows why."
    ),
    "haproxy": (
        "NOT RUN: the tests marked `haproxy`, which send traffic through a real HAProxy.\n"
        "None is on the PATH, and Debian's could not be unpacked. `.venv/bin/python -m tools.haproxy` shows why."
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev", description="Each command first makes or updates .venv.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="walk the example stack through a day, in the sandbox", add_help=False)
    test = commands.add_parser(
        "test",
        help="run the checks and the tests, or with --quick those that need no server; further arguments go to pytest",
        add_help=False,
        allow_abbrev=False,
    )
    test.add_argument("--quick", action="store_true")
    interop = commands.add_parser(
        "interop",
        help="test beside real controllers, and on the lowest and the newest versions; --controllers, --lowest and "
        "--newest choose among these, and further arguments go to pytest",
        add_help=False,
        allow_abbrev=False,
    )
    for part in _INTEROP_PARTS:
        interop.add_argument(f"--{part}", action="append_const", const=part, dest="parts")
    plugin = commands.add_parser("plugin", help="download or build the pulumi-kubernetes provider plugin")
    plugin.add_argument("--build", action="store_true", help="build it with Go, without trying the download")
    args, rest = parser.parse_known_args()
    if rest and args.command == "plugin":
        plugin.error(f"unrecognized arguments: {' '.join(rest)}")
    if os.name != "posix":
        sys.exit("./dev runs on Linux and macOS. On Windows, run it in WSL.")

    os.chdir(ROOT)
    try:
        set_up("demo" if args.command == "demo" else "dev")
        os.environ["PATH"] = os.pathsep.join([str(VENV / "bin"), os.environ.get("PATH", os.defpath)])
        # Or each of Pulumi's many Python processes would compile the same modules again.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        if args.command == "demo":
            _become(str(PYTHON), "examples/demo.py", *rest)
        if args.command == "plugin":
            return 0 if _get_plugin(["build"] if args.build else ["download", "build"]) else 1
        if args.command == "interop":
            # Arguments alone, such as a file or `-k flux`, choose among the controllers' tests.
            return _interop(args.parts or (["controllers"] if rest else _INTEROP_PARTS), rest)
        return _quick_test(rest) if args.quick else _test(rest)
    except KeyboardInterrupt:
        return 130


def _become(*command: str) -> NoReturn:
    # In place of this process, so that a signal meant for `./dev` reaches the owner of the sandbox.
    os.execv(command[0], command)


def _test(pytest_args: list[str]) -> int:
    have = {"plugin": _get_plugin(["download", "build"]), "haproxy": _get_haproxy()}
    missing = [marker for marker, found in have.items() if not found]
    selection = ["-m", " and ".join(f"not {marker}" for marker in missing)] if missing else []
    # Four workers keep two cores busy, as many tests wait for a server.
    failed = _check_and_run(["-n", "4", *selection, *pytest_args])
    for marker in missing:
        print("", "!" * 100, _LEFT_OUT[marker], "!" * 100, "", sep="\n", file=sys.stderr)
        if _in_ci():
            failed.append(f"the tests marked `{marker}`, which CI must run")
    return _conclude(failed)


def _quick_test(pytest_args: list[str]) -> int:
    return _conclude(_check_and_run(["-n", "2", "--quick", *pytest_args]))


def _check_and_run(pytest_args: list[str]) -> list[str]:
    """Returns the commands that failed."""
    failed = []
    for command in (*_CHECKS, ["pytest", *pytest_args]):
        print("$", *command, flush=True)
        if subprocess.call(command):
            failed.append(" ".join(command))
    return failed


def _conclude(failed: list[str]) -> int:
    if failed:
        print("Failed:", "; ".join(failed), file=sys.stderr)
    return 1 if failed else 0


def _interop(parts: Sequence[str], pytest_args: list[str]) -> int:
    if "controllers" in parts and subprocess.call([PYTHON, "-m", "tools.controllers"]):
        return 1
    if not _get_plugin(["download", "build"]):
        return 1
    commands = {part: [*_interop_command(part), *pytest_args] for part in parts}
    if len(commands) == 1:
        _become(*commands[parts[0]])
    return _conclude([f"./dev interop --{part}" for part, command in commands.items() if subprocess.call(command)])


def _interop_command(part: str) -> list[str]:
    if part == "controllers":
        # As a default and not as an argument, so that naming one file or test runs only that.
        return [str(VENV / "bin" / "pytest"), "-o", "testpaths=tests/interop"]
    return [str(PYTHON), "-m", "tools.versions", part, "no-download" if _in_ci() else "download"]


def _get_plugin(ways: list[str]) -> bool:
    # CI depends on package registries alone, and the download comes from elsewhere.
    allowed = [way for way in ways if way != "download" or not _in_ci()]
    return subprocess.call([PYTHON, "-m", "tools.plugin", *allowed]) == 0


def _get_haproxy() -> bool:
    return subprocess.call([PYTHON, "-m", "tools.haproxy"]) == 0


def _in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
