"""Reads the command line, runs the command, and turns its errors into an exit code."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from tidescale.collector import tune_gc
from tidescale.errors import TidescaleError

# Each module of this package, and the commands that its `add_to` adds.
_COMMANDS = {
    "init": ("init",),
    "check": ("check",),
    "schema": ("schema",),
    "at": ("at",),
    "timeline": ("timeline",),
    "report": ("report",),
    "status": ("status",),
    "why": ("why",),
    "capacity": ("capacity",),
    "overrides": ("wake", "sleep", "hold", "resume", "release"),
    "keep_awake": ("keep-awake",),
    "apply": ("apply",),
    "job": ("job",),
    "rbac": ("rbac",),
    "watch": ("watch",),
    "notify": ("notify",),
    "policy": ("policy",),
    "migrate": ("import",),
    "sandbox": ("sandbox",),
}
# argparse takes any prefix that only one flag has. Newer flags have these too, and scripts may rely on them.
_ABBREVIATIONS = {
    "status": {"--c": "--cwd", "--s": "--stack"},
    "wake": {
        **dict.fromkeys(("--r", "--re"), "--replicas"),
        **dict.fromkeys(("--t", "--ti", "--tim", "--time"), "--timezone"),
        "--rea": "--ready-timeout",
    },
    "rbac": {"--s": "--stack"},
    "watch": {"--c": "--cwd", "--p": "--poll", "--s": "--stack"},
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0, 1 for a problem that it explains, or 2 for a wrong command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A rule's or a file's name may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_gc()
    words = sys.argv[1:] if argv is None else argv
    try:
        args = _read(words)
        code: int = args.run(args)
        sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except TidescaleError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def _read(words: Sequence[str]) -> argparse.Namespace:
    command = words[0] if words else ""
    parser, known = _parser(command), _ABBREVIATIONS.get(command, {})
    parts = (word.partition("=") for word in words)
    args, rest = parser.parse_known_args([known.get(flag, flag) + sign + value for flag, sign, value in parts])
    # kubectl takes names on both sides of an option, as in `deploy -n staging web`, and argparse does not.
    if "targets" in args and not any(word.startswith("-") for word in rest):
        args.targets = [*args.targets, *rest]
    elif rest:
        # Only their start, since they may be the rest of a kubeconfig that the shell has split into words.
        parser.error(f"unrecognized arguments: {' '.join(rest):.60}")
    return args


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tidescale",
        description="Scale Kubernetes workloads on a schedule, from Pulumi.",
        epilog="example: tidescale init scalers --namespace staging --timezone Europe/Berlin",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Only the command that is asked for is imported.
    for module in [module for module, names in _COMMANDS.items() if command in names] or _COMMANDS:
        importlib.import_module(f"tidescale.cli.{module}").add_to(commands)
    return parser


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than reading a schedule."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"tidescale {version('tidescale')}")
        parser.exit()
