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

_THEN = "When the time given by --for or --until is over, the scaler's next pass applies the schedule again."
_COMMANDS = {
    "wake": (
        "wake workloads now, for a while",
        f"Scale workloads up to their original replica counts, and hold them there. Never scales down. {_THEN} With "
        "--overdue, wakes the workloads that `tidescale status -n` or -A shows as overdue, and sets no hold.",
        "deploy/web -n staging --for 2h",
    ),
    "sleep": (
        "put workloads to sleep now, for a while",
        f"Scale workloads to zero, and hold them there. Refuses a workload that no scaler would wake again. {_THEN}",
        "-l tier=web -n staging --until 08:00",
    ),
    "hold": (
        "pause the schedule for workloads, for a while",
        f"Stop tidescale from changing workloads' replica counts and their autoscalers' bounds. {_THEN}",
        "--all -n shop --for 4h",
    ),
    "resume": (
        "end a wake, a sleep or a hold",
        "Remove the holds that wake, sleep or hold set, so that the scaler's next pass applies the schedule again.",
        "deploy web api -n staging",
    ),
    "release": (
        "give workloads their original counts back, without a stack",
        "Restore workloads' original replica counts and their autoscalers' bounds, and remove tidescale's labels and "
        "holds. A scaler that still runs takes the workloads back at its next pass, unless you add --exclude.",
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
            text = "wake to this many replicas instead of the original count; with an autoscaler, this sets its minimum"
            parser.add_argument("--replicas", type=_count, metavar="COUNT", help=text)
            text = "with --overdue, how late a wake must be to count as overdue (default: 90m)"
            parser.add_argument("--grace", type=options.duration, metavar="DURATION", help=text)
            text = (
                "with --overdue, how long to wait for the workloads of one `order` before waking the next (default: 5m)"
            )
            parser.add_argument("--ready-timeout", type=options.duration, metavar="DURATION", help=text)
            text = (
                "wake the workloads by their `order`, and wait until the pods are ready; exit with 1 if --timeout "
                "runs out"
            )
            parser.add_argument("--wait", action="store_true", help=text)
            text = "with --wait, the total time to wait (default: 5m)"
            parser.add_argument("--timeout", type=options.duration, metavar="DURATION", help=text)
        if verb == "sleep":
            parser.add_argument("-y", "--yes", action="store_true", help="with -A, do not ask for confirmation")
        if verb == "release":
            parser.add_argument(
                "--exclude",
                action="store_true",
                help="also label the workloads tidescale/exclude=true, so that no scaler takes them again",
            )
        if verb in ("sleep", "release"):
            text = "scale a StatefulSet down even if that deletes its pods' volumes"
            parser.add_argument("--allow-volume-deletion", action="store_true", help=text)
        options.add_cluster_options(parser)
        parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        parser.set_defaults(run=run, verb=verb)


def _add_selection(parser: argparse.ArgumentParser) -> None:
    text = "the workloads, as for kubectl: `deploy/web sts/db` or `deploy web api`; with -l or --all, an optional kind"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=text)
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "-l", "--selector", action=options.Once, help="the workloads with these labels, such as tier=web"
    )
    which.add_argument("--all", action="store_true", help="all workloads in the namespace that a scaler manages")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-n", "--namespace", action=options.Once, help="the namespace (default: from the context)")
    where.add_argument("-A", "--all-namespaces", action="store_true", help="all namespaces except kube-*")


def _add_end(parser: argparse.ArgumentParser, verb: str) -> None:
    end = parser.add_mutually_exclusive_group(required=True)
    end.add_argument(
        "--for", dest="duration", metavar="DURATION", help="how long the hold lasts, such as 90m, 2h or 3d"
    )
    text = 'when the hold ends: 08:00, "mon 08:00", "2027-01-05 08:00" or 2027-01-05T07:00:00Z'
    end.add_argument("--until", metavar="TIME", help=text)
    if verb == "wake":
        text = "wake only the workloads whose scheduled wake was missed, and set no hold; -A then includes kube-*"
        end.add_argument("--overdue", action="store_true", help=text)
    parser.add_argument(
        "--timezone", metavar="ZONE", help="the time zone of --until, such as Europe/Berlin (default: this machine's)"
    )


def add_reason(parser: argparse.ArgumentParser) -> None:
    text = "a reason of up to 200 characters, which `status` and `why` show beside your user name"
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
            raise InputError("--timeout goes only with --wait. Add --wait, or leave --timeout out.")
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
