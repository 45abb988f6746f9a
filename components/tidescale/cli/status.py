"""`tidescale status`: what a stack's scalers and load balancers look like now, or what labels tell without one."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from tidescale.cli import options, records_options
from tidescale.cli.terminal import show, wants_colour

if TYPE_CHECKING:
    from tidescale.stack.status import ScalerStatus


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "status",
        help="show a stack's workloads and load balancers, and whether a change is overdue",
        description="Compare the replica counts that are due with the counts in the cluster. By default, checks the "
        "scalers of a Pulumi stack. With --published, checks the published scalers. With -n or -A, checks workloads "
        "by their labels, and needs no stack. Changes nothing. Exits with 1 if a change is overdue or was missed, if "
        "a pass would fail, or if a workload that should be up is not.",
        epilog="example: tidescale status --stack staging --cwd infra --grace 1h --json",
    )
    options.add_stack_options(parser)
    labels = parser.add_argument_group("without a stack")
    where = labels.add_mutually_exclusive_group()
    where.add_argument("-n", "--namespace", action=options.Once, help="check the workloads in this namespace")
    where.add_argument(
        "-A", "--all-namespaces", action="store_true", help="check the workloads in all namespaces, including kube-*"
    )
    records_options.add_to(labels, "check the scalers that are published in this namespace", cluster=False)
    labels.add_argument(
        "--kind", action=options.Once, metavar="KINDS", help="with -n or -A, check only these kinds, such as deploy,sts"
    )
    options.add_cluster_options(labels)
    parser.add_argument(
        "--grace",
        type=options.duration,
        metavar="DURATION",
        help="how late a change, or a workload's pods, may be before status fails (default: 90m, which suits an "
        "hourly job)",
    )
    parser.add_argument("--json", action="store_true", help="print the status as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.plan.deadline import GRACE

    by_labels = args.namespace is not None or args.all_namespaces
    if mistake := _mistake(args, by_labels):
        show([f"tidescale status: error: {mistake}."], sys.stderr)
        return 2
    grace = GRACE if args.grace is None else args.grace
    if args.published is not None:
        return _of_records(args, grace)
    if not by_labels:
        return _of_stack(args, grace)
    from tidescale.cli import label_status

    return label_status.run(args, grace)


def _mistake(args: argparse.Namespace, by_labels: bool) -> str | None:
    others: tuple[str, ...]
    if by_labels:
        others, cause = ("stack", "cwd", "published"), "cannot go with -n or -A, which read no stack"
    elif args.published is None and not options.is_given(args, "kind"):
        others, cause = ("kubeconfig", "context"), "goes only with -n or -A, or with --published"
    else:
        others, cause = ("kind",), "goes only with -n or -A"
    stray = next((name for name in others if options.is_given(args, name)), None)
    return f"--{stray} {cause}" if stray else records_options.mistake(args, of_records=("scaler",))


def _of_stack(args: argparse.Namespace, grace: timedelta) -> int:
    from tidescale.stack.status import stack_status

    now = options.now()
    with options.in_project(args):
        return _print(args, stack_status(args.stack, now, grace), grace, lambda: _fix(args.stack))


def _of_records(args: argparse.Namespace, grace: timedelta) -> int:
    from tidescale.stack.status import statuses_of

    now, records = options.now(), records_options.chosen_records(args)
    listing = records.read()
    errors = records.errors_in(listing)
    scalers = statuses_of([records.stored(record) for record in listing.records], now, grace)
    return _print(args, scalers, grace, lambda: "Check the runner; `tidescale apply` applies the schedule now.", errors)


def _print(
    args: argparse.Namespace,
    scalers: Sequence["ScalerStatus"],
    grace: timedelta,
    fix: Callable[[], str],
    errors: Sequence[str] = (),
) -> int:
    from tidescale.cli.status_output import status_json, status_lines

    late = any(scaler.overdue or scaler.missed for scaler in scalers)
    if args.json:
        print(json.dumps({"scalers": list(map(status_json, scalers))} | ({"errors": errors} if args.published else {})))
    else:
        print("\n".join(status_lines(scalers, grace, wants_colour(), fix() if late else "", errors)))
    return 1 if late or errors or any(scaler.report.all_failures() for scaler in scalers) else 0


def _fix(stack: str | None) -> str:
    from tidescale.stack.lock import LockUnknownError, read_lock

    try:
        lock = read_lock(stack)
    except LockUnknownError:
        return "Check the scheduled job; `tidescale job --run` applies the schedule, or names the lock that stops it."
    if lock:
        return f"No pass can run, because {lock}"
    return "Check the scheduled job; `pulumi refresh --yes` applies the schedule now."
