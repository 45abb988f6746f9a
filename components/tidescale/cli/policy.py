"""`tidescale policy init`: a copy of the policy pack, for a user's own repository."""

import argparse
import importlib.util
import shlex
import sys
from pathlib import Path

from tidescale.cli.terminal import show
from tidescale.errors import InputError


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    example = "example: tidescale policy init policies"
    parser = commands.add_parser(
        "policy",
        help="set up the policy pack",
        description="Set up the policy pack, which stops a dangerous schedule in a preview.",
        epilog=example,
    )
    init = parser.add_subparsers(title="commands", metavar="COMMAND", required=True).add_parser(
        "init",
        help="write the pack and its config into a folder",
        description="Write the policy pack and a config with its defaults into a folder. No file is overwritten.",
        epilog=example,
    )
    init.add_argument("folder", metavar="DIR", help="the folder, which is made if need be")
    init.add_argument(
        "--virtualenv",
        metavar="DIR",
        help="the environment for Pulumi to run the pack in (default: that of python3 on the PATH)",
    )
    init.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.policy.starter import write_pack

    if not args.folder:
        raise InputError("the folder's name is empty. Give one, such as policies.")
    folder, virtualenv = Path(args.folder), None if args.virtualenv is None else Path(args.virtualenv)
    if virtualenv is not None and not (virtualenv / "pyvenv.cfg").is_file():
        raise InputError(f"--virtualenv: {virtualenv} is not a virtual environment. Give the one that has tidescale.")
    show(f"{'wrote' if written else 'kept '} {path}" for path, written in write_pack(folder, virtualenv).items())
    command = ["pulumi", "preview", "--policy-pack", str(folder)]
    show([f"Run{'' if virtualenv else ', with the environment that has tidescale active'}: {shlex.join(command)}"])
    if virtualenv is None and importlib.util.find_spec("pulumi_policy") is None:
        show(["The pack needs pulumi-policy, which is missing. Install tidescale's extra `policy`."], sys.stderr)
    return 0
