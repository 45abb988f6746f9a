"""`tidescale check`: every problem in some schedule files and scalers files."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from tidescale.cli import options
from tidescale.errors import InputError, Problem

if TYPE_CHECKING:
    from tidescale.policy.configuration import Configuration
    from tidescale.scalers_file.reading import ScalersFile

_FAILING = ("error", "mandatory")


class _Line(NamedTuple):
    level: str
    problem: Problem
    policy: str | None = None

    def __str__(self) -> str:
        if self.policy is None:
            return str(self.problem)
        return str(replace(self.problem, message=f"[{self.level}] {self.policy}: {self.problem.message}"))

    def to_json(self) -> dict[str, object]:
        problem = self.problem
        where = {"file": problem.file, "line": problem.line, "field": problem.field or None}
        return {"level": self.level, "policy": self.policy, **where, "message": problem.message}


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "check",
        help="find mistakes in scalers.yaml or in schedule files",
        description="Report every mistake in scalers files and schedule files, with its line. It needs no cluster.\n"
        "The exit code is 1 if a file has an error, and 0 if it has only warnings.",
        epilog="example: tidescale check scalers.yaml\n"
        "example: tidescale check --policy-config policies/config.json schedules/*.yaml",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="a scalers file or a schedule file, in YAML or JSON")
    parser.add_argument(
        "--policy-config",
        metavar="FILE",
        help="also run the policies, with this config file of the policy pack",
    )
    parser.add_argument(
        "-s",
        "--stack",
        help="the name of the stack, which tells the policies whether this is production "
        "(default: they go by a schedule file's path, such as prod/a.yaml, or by the namespaces of a scalers file)",
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON: a list of objects with the keys file, ok and problems"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    configuration = None
    if args.policy_config is not None:
        from tidescale.policy.configuration import load_configuration

        configuration = load_configuration(args.policy_config)
    elif args.stack is not None:
        print("tidescale check: error: --stack needs --policy-config.", file=sys.stderr)
        return 2

    now = options.now()
    reports = []
    for file in args.files:
        lines = list(_check(file, args.stack, configuration, now))
        ok = not any(line.level in _FAILING for line in lines)
        reports.append({"file": file, "ok": ok, "problems": [line.to_json() for line in lines]})
        if not args.json:
            for line in lines:
                print(line, file=sys.stderr)
            if ok:
                print(f"{file}: ok", flush=True)
    if args.json:
        print(json.dumps(reports))
    return 0 if all(report["ok"] for report in reports) else 1


def _check(file: str, stack: str | None, configuration: "Configuration | None", now: datetime) -> Iterator[_Line]:
    from tidescale.scalers_file.reading import holds_scalers, load_either, read_scalers
    from tidescale.schedule.advice import check_document

    try:
        document = load_either(file)
        if holds_scalers(document):
            yield from _check_scalers(read_scalers(document), stack, configuration, now)
            return
        yield from (_Line("warning", warning) for warning in check_document(document, now.year))
        if configuration is not None:
            from tidescale.policy.files import judge_file

            yield from map(_Line._make, judge_file(file, document, stack, configuration, now))
    except InputError as error:
        yield from (_Line("error", problem) for problem in error.problems)


def _check_scalers(
    file: "ScalersFile", stack: str | None, configuration: "Configuration | None", now: datetime
) -> Iterator[_Line]:
    yield from (_Line("warning", warning) for warning in file.warnings(now.year))
    if configuration is not None:
        from tidescale.policy.scalers_file import judge_scalers

        yield from map(_Line._make, judge_scalers(file, stack, configuration, now))
