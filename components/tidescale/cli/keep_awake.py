"""`tidescale keep-awake`: wake a namespace for as long as a command runs."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from tidescale.cli import options
from tidescale.cli.overrides import TIMEOUT, add_reason
from tidescale.errors import InputError

_TTL = timedelta(minutes=10)
_SHORTEST_TTL, _LONGEST_TTL = timedelta(seconds=4), timedelta(days=1)


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "keep-awake",
        help="wake a namespace for as long as a command runs",
        description="Wake a namespace's workloads, wait for their pods, run COMMAND, and then put the workloads back "
        "as they were. Workloads that COMMAND deploys are kept awake too. Passes signals on to COMMAND, and exits "
        "with COMMAND's exit code.",
        usage="%(prog)s [options] -- COMMAND...",
        epilog="example: tidescale keep-awake -n staging -- make e2e",
    )
    parser.add_argument("-n", "--namespace", action=options.Once, help="the namespace (default: from the context)")
    text = "only the workloads with these labels, such as tier=web"
    parser.add_argument("-l", "--selector", action=options.Once, help=text)
    waiting = parser.add_mutually_exclusive_group()
    text = "how long to wait for the pods; the command does not run if they are not ready by then (default: 5m)"
    waiting.add_argument("--timeout", type=options.duration, default=TIMEOUT, metavar="DURATION", help=text)
    text = "run the command without waiting for the pods, such as for a deploy that fixes a broken workload"
    waiting.add_argument("--no-wait", action="store_true", help=text)
    text = "how long the workloads stay held if keep-awake is killed (default: 10m)"
    parser.add_argument("--ttl", type=_ttl, default=_TTL, metavar="DURATION", help=text)
    add_reason(parser)
    options.add_cluster_options(parser)
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND", help="the program to run, and its arguments"
    )
    parser.set_defaults(run=run)


def _ttl(text: str) -> timedelta:
    if not _SHORTEST_TTL <= (ttl := options.duration(text)) <= _LONGEST_TTL:
        raise argparse.ArgumentTypeError(
            "give a duration from 4s to 1d. The holds are renewed, so the command may run for longer"
        )
    return ttl


def run(args: argparse.Namespace) -> int:
    from tidescale.cli.child_process import Signals, check_runnable
    from tidescale.cli.override_output import cluster_name
    from tidescale.cli.progress_line import ProgressLine
    from tidescale.engine.keep_awake import Keeper
    from tidescale.engine.override_wait import Wait
    from tidescale.inputs import shown
    from tidescale.plan.selection import read_selection

    progress = ProgressLine()

    def say(line: str) -> None:
        """Standard output is the command's."""
        progress.say(f"tidescale keep-awake: {line}")

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    try:
        if not command:
            raise InputError("no command is given. Put it after --, as in `keep-awake -n staging -- make e2e`.")
        selection = read_selection([], args.namespace, args.selector, all_by_default=True)
        check_runnable(command[0])
    except InputError as error:
        say(f"error: {error}")
        return 2
    except OSError as error:
        if "--" not in args.command[1:] or args.command[0] == "--":
            return _cannot_run(command, error, say)
        say(f"error: {shown(command[0])} comes before the --. A namespace goes after -n; choose workloads with -l.")
        return 2

    clock, cluster = _clock(), options.chosen_cluster(args)
    keeper = Keeper(cluster, selection, args.ttl, args.reason, clock, say)
    say(f"{cluster_name(cluster)}, namespace {keeper.namespace}")
    wait = None if args.no_wait else Wait(args.timeout, progress.update if progress.is_shown else None)
    with Signals() as signals:
        try:
            with progress:
                failures = keeper.start(wait, lambda: signals.first is not None)
            if signals.first is not None:
                say("interrupted, so the command was not run.")
                return 128 + signals.first
            if failures:
                for failure in (*failures, "the namespace is not awake, so the command was not run."):
                    say(f"error: {failure}")
                return 1
            sys.stdout.flush()
            try:
                return signals.run(command)
            except OSError as error:
                return _cannot_run(command, error, say)
        finally:
            ended = time.monotonic()
            keeper.finish(lambda: signals.came_after(ended))


def _cannot_run(command: Sequence[str], error: OSError, say: Callable[[str], None]) -> int:
    from tidescale.cli.child_process import exit_code_for
    from tidescale.inputs import shown

    code = exit_code_for(error)
    fix = (
        "Check PATH; for a shell command, write -- sh -c '...'."
        if code == 127
        else "Check that the file is executable, and check its #! line."
    )
    say(f"error: cannot run {shown(command[0])}: {error.strerror}. {fix}")
    return code


def _clock() -> Callable[[], datetime]:
    """Under `TIDESCALE_NOW`, time runs on from that instant, or no renewal would move a hold's end."""
    from tidescale.schedule.clock import read_clock

    ahead = options.now() - datetime.now(UTC) if read_clock(os.environ).notice else timedelta(0)
    return lambda: datetime.now(UTC) + ahead
