"""`tidescale check`: every problem in some schedule files."""

import argparse
import sys

from tidescale.cli import options
from tidescale.errors import InputError


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "check",
        help="report every problem in schedule files",
        description="Report every problem in schedule files. Exits with 1 if there is one; a warning is not one.",
        epilog="example: tidescale check schedules/*.yaml",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="a schedule, in YAML or JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.schedule.advice import check_file

    now = options.now()
    code = 0
    for file in args.files:
        try:
            warnings = check_file(file, now.year)
        except InputError as error:
            print(error, file=sys.stderr)
            code = 1
        else:
            for warning in warnings:
                print(warning, file=sys.stderr)
            print(f"{file}: ok", flush=True)
    return code
