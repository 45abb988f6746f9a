"""Options and settings that several commands share."""

import argparse
import contextlib
import os
import sys
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from tidescale.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from tidescale.engine.engine import Engine
    from tidescale.kube.cluster import Cluster


class Once(argparse.Action):
    """For an option that says where a command acts. argparse would drop all but the last value, in silence."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        # Kept apart from the option's own attribute, where a value cannot be told from the default.
        if vars(namespace).setdefault(f"first_{self.dest}", values) != values:
            joins = self.dest in ("selector", "kind")
            fix = "Join them with a comma" if joins else "Give one, and run the command for each"
            raise argparse.ArgumentError(self, f"it is given twice, with different values. {fix}")
        setattr(namespace, self.dest, values)


def is_given(args: argparse.Namespace, name: str) -> bool:
    """For an option whose action is `Once`."""
    return f"first_{name}" in args


def add_stack_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--stack", action=Once, help="the Pulumi stack (default: the selected stack)")
    parser.add_argument(
        "-C", "--cwd", action=Once, default=".", help="the Pulumi project's folder (default: the current folder)"
    )


def in_project(args: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    """Surrounds all work with a stack's scalers, since a stored kubeconfig's path may be relative to the project."""
    if not os.path.isdir(args.cwd):
        raise InputError(f"--cwd: {args.cwd} is not a folder. Give the folder that holds Pulumi.yaml.")
    return contextlib.chdir(args.cwd)


def add_cluster_options(parser: "argparse._ActionsContainer") -> None:
    text = "the kubeconfig file (default: TIDESCALE_KUBECONFIG, or else the file that kubectl uses)"
    parser.add_argument("--kubeconfig", action=Once, type=_not_empty, metavar="FILE", help=text)
    parser.add_argument(
        "--context", action=Once, type=_not_empty, help="the kubeconfig context (default: the current context)"
    )


def cluster_flags(args: argparse.Namespace) -> list[str]:
    """For a command to suggest. A kubeconfig that is given as text is never printed."""
    words = ["--context", args.context] if args.context else []
    if args.kubeconfig:
        return ["--kubeconfig", args.kubeconfig if os.path.isfile(args.kubeconfig) else "...", *words]
    return words


def _not_empty(text: str) -> str:
    """A script's unset variable must not lead to whichever cluster is current."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty. Give it a value, or leave it out to use the current one")
    return text


def duration(text: str) -> timedelta:
    from tidescale.schedule.durations import parse_duration

    try:
        return timedelta(0) if text == "0" else parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def refuse_signed(count: str) -> None:
    from tidescale.schedule.replicas import refuse_sign

    try:
        refuse_sign(count)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def chosen_cluster(args: argparse.Namespace, engine: "Engine | None" = None) -> "Cluster":
    """For a command without a stack. `--kubeconfig` comes before `TIDESCALE_KUBECONFIG`."""
    from tidescale.engine.engine import Engine
    from tidescale.kube.connection import IN_CLUSTER, ClusterRef, Connection
    from tidescale.kube.kubeconfig import is_missing

    kubeconfig = args.kubeconfig or Connection().overridden().kubeconfig
    # Any other override would pass over a --context that it lacks, and use its current one.
    in_cluster = kubeconfig == IN_CLUSTER
    if in_cluster and args.context:
        raise InputError(f"--context cannot go with the kubeconfig {IN_CLUSTER}. Name a file with --kubeconfig.")
    if args.kubeconfig and not in_cluster and is_missing(args.kubeconfig):
        raise InputError(f"--kubeconfig: {args.kubeconfig[:500]} does not exist. Check the path.")
    return (engine or Engine()).connect(ClusterRef(Connection(kubeconfig, args.context, overriding=in_cluster)))


def now() -> datetime:
    """Says so if `TIDESCALE_NOW` has replaced the clock."""
    from tidescale.schedule.clock import read_clock

    clock = read_clock(os.environ)
    if clock.notice:
        print(clock.notice, file=sys.stderr)
    return clock.now


def read_instant(text: str, zone: "ZoneInfo") -> datetime:
    from tidescale.inputs import shown
    from tidescale.schedule.instants import read_date_time
    from tidescale.schedule.wall import instant_of, to_datetime

    moment = read_date_time(text)
    if moment is None:
        raise InputError(f'{shown(text)} is not a date and time. Write "2027-01-04 08:00" or 2027-01-04T07:00:00Z.')
    return to_datetime(instant_of(zone, moment if isinstance(moment, datetime) else datetime.combine(moment, time())))
