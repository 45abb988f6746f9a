"""`tidescale wake`, `sleep`, `hold`, `resume` and `release`: act on workloads at once, with only a kubeconfig."""

import argparse
import functools
import json
import sys
from datetime import UTC, timedelta
from typing import TYPE_CHECKING

from tidescale.cli import options
from tidescale.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from tidescale.plan.override import Override

TIMEOUT = timedelta(minutes=5)

_THEN = "The first pass after that time applies the schedule again."
_COMMANDS = {
    "wake": (
        "wake workloads now, for a while",
        f"Raise workloads to their original counts, and hold them there. It never shrinks one. {_THEN} "
        "With --overdue it sets no hold, and wakes in order what `tidescale status -n` or -A finds overdue.",
        "deploy/web -n staging --for 2h",
    ),
    "sleep": (
        "put workloads to sleep now, for a while",
        f"Take workloads to zero, and hold them there. It refuses one that no scaler would wake. {_THEN}",
        "-l tier=web -n staging --until 08:00",
    ),
    "hold": (
        "keep the schedule off workloads, for a while",
        f"Keep passes from changing workloads' counts and their autoscalers' bounds. {_THEN}",
        "--all -n shop --for 4h",
    ),
    "resume": (
        "end a wake, a sleep or a hold",
        "Remove workloads' holds, so that the next pass applies the schedule.",
        "deploy web api -n staging",
    ),
    "release": (
        "give workloads their original counts back, without a stack",
        "Put back workloads' original counts and their autoscalers' bounds, and remove tidescale's labels and holds. "
        "A scaler that still runs takes them again at its next pass, unless they are excluded.",
        "--all -n staging --exclude",
    ),
}
_TIMED = ("wake", "sleep", "hold")


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    for verb, (summary, description, example) in _COMMANDS.items():
        parser = commands.add_parser(
            verb, help=summary, description=description, epilog=f"example: tidescale {verb} {example}"
        )
        _add_selection(parser)
        if verb in _TIMED:
            _add_end(parser, verb)
            add_reason(parser)
        if verb == "wake":
            text = "the count to wake to, in place of the original; under an autoscaler, its floor"
            parser.add_argument("--replicas", type=_count, metavar="COUNT", help=text)
            text = "with --overdue, how long a workload may wait for a pass (default: 90m)"
            parser.add_argument("--grace", type=options.duration, metavar="DURATION", help=text)
            text = "with --overdue, how long to wait for a lower order to be ready (default: 5m)"
            parser.add_argument("--ready-timeout", type=options.duration, metavar="DURATION", help=text)
            text = "wake in order, and return when the pods are ready; else exit with 1, and say what is stuck"
            parser.add_argument("--wait", action="store_true", help=text)
            text = "with --wait, how long to wait in all (default: 5m)"
            parser.add_argument("--timeout", type=options.duration, metavar="DURATION", help=text)
        if verb == "sleep":
            parser.add_argument("-y", "--yes", action="store_true", help="with -A, do not ask on a terminal")
        if verb == "release":
            parser.add_argument("--exclude", action="store_true", help="also keep every scaler off from now on")
        if verb in ("sleep", "release"):
            text = "shrink even a StatefulSet that deletes the volumes of the pods that go"
            parser.add_argument("--allow-volume-deletion", action="store_true", help=text)
        options.add_cluster_options(parser)
        parser.add_argument("--dry-run", action="store_true", help="show what it would do, and write nothing")
        parser.add_argument("--json", action="store_true", help="print an object with the key workloads, among others")
        parser.set_defaults(run=run, verb=verb)


def _add_selection(parser: argparse.ArgumentParser) -> None:
    text = "as for kubectl: deploy/web sts/db, or deploy web api; with -l or --all, a kind"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=text)
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "-l", "--selector", action=options.Once, help="the workloads with these labels, such as tier=web"
    )
    which.add_argument("--all", action="store_true", help="all of the namespace's workloads that a scaler has")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-n", "--namespace", action=options.Once, help="the namespace (default: the context's)")
    where.add_argument("-A", "--all-namespaces", action="store_true", help="every namespace but kube-*")


def _add_end(parser: argparse.ArgumentParser, verb: str) -> None:
    end = parser.add_mutually_exclusive_group(required=True)
    end.add_argument("--for", dest="duration", metavar="DURATION", help="for how long, such as 90m, 2h or 3d")
    text = 'until when: 08:00, "mon 08:00", "2027-01-05 08:00" or 2027-01-05T07:00:00Z'
    end.add_argument("--until", metavar="TIME", help=text)
    if verb == "wake":
        text = "only the workloads that no pass has woken in time, with no hold; -A then includes kube-*"
        end.add_argument("--overdue", action="store_true", help=text)
    parser.add_argument(
        "--timezone", metavar="ZONE", help="the zone of --until, by IANA name (default: this machine's)"
    )


def add_reason(parser: argparse.ArgumentParser) -> None:
    text = "why, in up to 200 characters; `status` and `why` show it, with who asked"
    parser.add_argument("--reason", type=_reason, metavar="TEXT", help=text)


def _reason(text: str) -> str | None:
    from tidescale.plan.user_overrides import read_reason

    try:
        return read_reason(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    from tidescale.schedule.replicas import read_replicas

    options.refuse_signed(text)
    try:
        count = read_replicas(text) if text.isdecimal() else None
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not isinstance(count, int) or count < 1:
        raise argparse.ArgumentTypeError("write a count of 1 or more")
    return count


def run(args: argparse.Namespace) -> int:
    from tidescale.cli.override_output import Output, cluster_name, confirm_sleep
    from tidescale.cli.progress_line import ProgressLine
    from tidescale.cli.terminal import show
    from tidescale.engine.override import apply_override
    from tidescale.engine.override_wait import Wait
    from tidescale.plan.selection import read_selection
    from tidescale.schedule.zones import load_zone, read_zone

    try:
        overdue = getattr(args, "overdue", False)
        selection = read_selection(args.targets, args.namespace, args.selector, args.all, args.all_namespaces, overdue)
        zone = load_zone(read_zone(args.timezone)) if getattr(args, "timezone", None) is not None else None
        override, timeout = _override(args, zone), _timeout(args)
    except InputError as error:
        show([f"tidescale {args.verb}: error: {error}"], sys.stderr)
        return 2
    cluster = options.chosen_cluster(args)
    asks = args.verb == "sleep" and args.all_namespaces and not args.yes and sys.stdin and sys.stdin.isatty()
    confirm = functools.partial(confirm_sleep, cluster_name(cluster)) if asks else None
    with ProgressLine() as progress:
        wait = None if timeout is None else Wait(timeout, progress.update if progress.is_shown else None)
        outcome = apply_override(cluster, override, selection, args.dry_run, confirm, wait)
    output = Output(cluster, override, outcome, args.dry_run, zone)
    if args.json:
        print(json.dumps(output.data()))
    else:
        show(output.lines())
        sys.stdout.flush()
        show(output.problems(), sys.stderr)
    return 1 if outcome.all_failures() else 0


def _timeout(args: argparse.Namespace) -> timedelta | None:
    """None if it does not wait."""
    timeout: timedelta | None = getattr(args, "timeout", None)
    if not getattr(args, "wait", False):
        if timeout is not None:
            raise InputError("--timeout goes only with --wait. Add that, or leave it out.")
        return None
    if args.ready_timeout is not None:
        raise InputError("--ready-timeout cannot go with --wait, which has one limit for all orders. Use --timeout.")
    return TIMEOUT if timeout is None else timeout


def _override(args: argparse.Namespace, zone: "ZoneInfo | None") -> "Override":
    from tidescale.cli.hold_end import end_after, end_at
    from tidescale.plan.deadline import GRACE
    from tidescale.plan.override import Override, Verb
    from tidescale.plan.spec import Scaler
    from tidescale.plan.user_overrides import Note

    now, until, note = options.now(), None, Note(reason=getattr(args, "reason", None))
    here = zone or now.astimezone().tzinfo or UTC
    if getattr(args, "overdue", False):
        if args.replicas is not None:
            raise InputError("--replicas cannot go with --overdue, which gives each workload its original.")
        grace = GRACE if args.grace is None else args.grace
        timeout = Scaler.ready_timeout if args.ready_timeout is None else args.ready_timeout
        return Override(Verb.WAKE, now, zone=here, overdue_by=grace, ready_timeout=timeout, note=note)
    for name in ("grace", "ready_timeout"):
        if getattr(args, name, None) is not None:
            raise InputError(f"--{name.replace('_', '-')} goes only with --overdue. Leave it out.")
    if args.verb in _TIMED:
        until = end_after(args.duration, now) if args.until is None else end_at(args.until, now, zone)
    own = {key: getattr(args, key) for key in ("replicas", "exclude", "allow_volume_deletion") if key in args}
    return Override(Verb(args.verb), now, until, here, note=note, **own)
