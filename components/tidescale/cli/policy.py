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
        description="Write the policy pack and its default config into a folder. No file is overwritten.",
        epilog=example,
    )
    init.add_argument("folder", metavar="DIR", help="the folder for the pack; it is created if it does not exist")
    init.add_argument(
        "--virtualenv",
        metavar="DIR",
        help="the virtual environment in which Pulumi runs the pack (default: the python3 on the PATH)",
    )
    init.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.policy.starter import write_pack
    from tidescale.scaffold import as_argument, describe, read_folder

    folder = read_folder(args.folder, example="policies")
    virtualenv = None if args.virtualenv is None else Path(args.virtualenv)
    if virtualenv is not None and not (virtualenv / "pyvenv.cfg").is_file():
        raise InputError(f"--virtualenv: {virtualenv} is not a virtual environment. Give the one that has tidescale.")
    show(describe(write_pack(folder, virtualenv)))
    command = ["pulumi", "preview", "--policy-pack", as_argument(folder)]
    show([f"Run{'' if virtualenv else ', with the environment that has tidescale active'}: {shlex.join(command)}"])
    if virtualenv is None and importlib.util.find_spec("pulumi_policy") is None:
        show(["The pack needs pulumi-policy, which is missing. Install tidescale's extra `policy`."], sys.stderr)
    return 0
