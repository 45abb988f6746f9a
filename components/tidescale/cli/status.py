"""`tidescale status`: what a stack's scalers and load balancers look like now."""

import argparse
import json
from typing import Any

from tidescale.cli import options
from tidescale.cli.terminal import show, table


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "status",
        help="show a stack's workloads and load balancers",
        description="Show what is due and what the cluster holds, for each scaler of a stack. It writes nothing.",
        epilog="example: tidescale status --stack staging --cwd infra --json",
    )
    options.add_stack_options(parser)
    parser.add_argument("--json", action="store_true", help="print an object with the key scalers")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.resources.inspection import inspect_stack

    with options.in_project(args):
        scalers = inspect_stack(args.stack, options.now())
    if args.json:
        print(json.dumps({"scalers": scalers}))
    else:
        show([line for scaler in scalers for line in _lines(scaler)] or ["The stack has no scalers."])
    return 1 if any(scaler["errors"] for scaler in scalers) else 0


def _lines(scaler: dict[str, Any]) -> list[str]:
    due = json.dumps(scaler["replicas"]).replace('"', "")
    until = f" until {scaler['next_change']}" if scaler["next_change"] else ""
    lines = [f"{scaler['name']}: {due} is due ({scaler['rule'] or 'default'}){until}"]
    rows = [
        [f"{row['namespace']}/{row['kind'].lower()}/{row['name']}", *(str(row[key]) for key in _COLUMNS)]
        for row in scaler["workloads"]
    ]
    lines += [f"  {line}" for line in table([["workload", *_COLUMNS], *rows] if rows else [])]
    lines += [
        f"  {key:<18}{value if isinstance(value, str) else json.dumps(value)}"
        for key, value in (scaler["load_balancer"] or {}).items()
        if value is not None
    ]
    lines += [f"  {sort}: {text}" for sort in ("warning", "error") for text in scaler[f"{sort}s"]]
    return lines


_COLUMNS = ("due", "replicas", "ready", "reason")
