"""`tidescale capacity`: how many more pods fit, or whether a stack's coming week does."""

import argparse
import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from tidescale.cli import options
from tidescale.cli.terminal import show, table

if TYPE_CHECKING:
    from tidescale.capacity import Answer, Template
    from tidescale.capacity.checker import Week

_ABOUT_ONE = ("snapshot", "limit", "name", "namespace", "kubeconfig", "context")


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "capacity",
        help="check whether pods will fit on the nodes",
        description="Show how many more of a workload's pods fit on the nodes, and why the next pod does not. "
        "Without a workload, check that every count which a stack schedules in the next seven days fits, and exit "
        "with 1 if any does not. This command writes nothing.",
        epilog="example: tidescale capacity deploy/web -n shop; tidescale capacity --stack prod",
    )
    parser.add_argument(
        "what",
        nargs="?",
        metavar="WORKLOAD_OR_MANIFEST",
        help="a workload such as deploy/web, a manifest file, or - to read a manifest from standard input",
    )
    parser.add_argument(
        "-n",
        "--namespace",
        action=options.Once,
        help="the workload's namespace (default: from the manifest, or else from the kubeconfig context)",
    )
    parser.add_argument("--name", action=options.Once, help="the workload to check, if the manifest has several")
    parser.add_argument(
        "--snapshot",
        action="append",
        metavar="FILE",
        help="read the saved output of `kubectl get nodes,pods,... -A -o json` instead of a cluster; may be repeated",
    )
    parser.add_argument("--limit", type=_count, metavar="N", help="stop counting at N pods")
    options.add_cluster_options(parser)
    options.add_stack_options(parser)
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    parser.set_defaults(run=run, refuse=parser.error)


def _count(text: str) -> int:
    options.refuse_signed(text)
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"{text!r} is not a count. Give a whole number, such as 50.")
    return int(text)


def run(args: argparse.Namespace) -> int:
    if args.what is None:
        if given := next((name for name in _ABOUT_ONE if getattr(args, name) is not None), None):
            args.refuse(f"--{given} needs a workload or a manifest. Name one, or leave --{given} out to check a stack")
        return _run_on_stack(args)
    if args.stack is not None or args.cwd != ".":
        args.refuse("give a workload or a stack, not both. Leave out --stack and --cwd to check a workload")

    from tidescale.capacity import fit
    from tidescale.capacity.question import Question, doubts_about, read_question

    question = Question(args.what, args.namespace, args.name, args.snapshot or (), lambda: options.chosen_cluster(args))
    snapshot, template = read_question(question)
    answer = fit(snapshot, template, args.limit)
    if args.snapshot:
        answer = replace(answer, caveats=(*doubts_about(snapshot), *answer.caveats))
    if args.json:
        print(json.dumps({key: getattr(answer, key) for key in ("fits", "nodes", "reason", "stops", "caveats")}))
    else:
        show(_answer_lines(template, answer))
    return 0


def _answer_lines(template: "Template", answer: "Answer") -> list[str]:
    name = f"{template.namespace}/{template.kind.lower()}/{template.name}"
    count = f"{answer.fits:,} more {'pod' if answer.fits == 1 else 'pods'} of {name}"
    verb = "fits" if answer.fits == 1 else "fit"
    lines = [
        f"{count} {verb}. The next one is stopped by: {answer.reason}."
        if answer.reason
        else f"At least {count} {verb}."
    ]
    nodes = sorted({*answer.nodes, *answer.stops}, key=lambda node: (-answer.nodes.get(node, 0), node))
    if nodes:
        rows = [(node, answer.nodes.get(node, 0), answer.stops.get(node, "")) for node in nodes]
        lines += ["", *table([("node", "fits", "limited by"), *rows])]
    return [*lines, "", *(f"note: {text}" for text in answer.caveats)] if answer.caveats else lines


def _run_on_stack(args: argparse.Namespace) -> int:
    from tidescale.capacity.checker import check_week
    from tidescale.stack.export import deployed_scalers

    with options.in_project(args):
        week = check_week(deployed_scalers(args.stack), options.now())
    fits = not week.errors and not any(step.shortfalls for step in week.steps)
    if args.json:
        print(json.dumps({"fits": fits, **_week_json(week)}))
    else:
        show(_week_lines(week))
        show((*(f"warning: {text}" for text in week.warnings), *(f"error: {text}" for text in week.errors)), sys.stderr)
    return 0 if fits else 1


def _week_json(week: "Week") -> dict[str, object]:
    from tidescale.schedule.instants import format_instant

    steps = [
        {
            "at": format_instant(step.at),
            "pods": step.pods,
            "fits": not step.shortfalls,
            "workloads": [
                {
                    "scaler": shortfall.scaler.name,
                    "rule": shortfall.rule,
                    "workload": shortfall.workload,
                    "replicas": shortfall.verdict.demand.replicas,
                    "missing": shortfall.verdict.missing,
                    "reason": shortfall.verdict.reason,
                }
                for shortfall in step.shortfalls
            ],
            "caveats": step.caveats,
        }
        for step in week.steps
    ]
    reason = next((step.shortage() for step in week.steps if step.shortfalls), None)
    return {"reason": reason, "steps": steps, "warnings": week.warnings, "errors": week.errors}


def _week_lines(week: "Week") -> list[str]:
    if not week.steps:
        return ["The stack has no workloads to check."]
    rows = [
        (step.local, step.pods, sum(shortfall.verdict.missing for shortfall in step.shortfalls)) for step in week.steps
    ]
    lines = [*table([("first due", "pods", "without room"), *rows]), ""]
    if short := next((step for step in week.steps if step.shortfalls), None):
        return [*lines, f"{short.shortfalls[0].scaler.name}: {short.shortage()}"]
    caveats = dict.fromkeys(text for step in week.steps for text in step.caveats)
    checked = "that could be checked " if week.errors else ""
    return [*lines, f"Every step of the coming week {checked}fits.", *(f"note: {text}" for text in caveats)]
