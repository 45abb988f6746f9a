"""`tidescale watch`: the scheduled job as a long-running process."""

import argparse
import functools
import re
import sys
from datetime import timedelta
from typing import Any

from tidescale.cli import options, records_options
from tidescale.cli.terminal import show

_LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:\[(?P<v6>[0-9a-fA-F:.]+)\]:|(?P<host>[\w.-]*):)?(?P<port>[0-9]{1,5})")


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "watch",
        help="keep applying a stack's schedules, as a long-running process",
        description="Run `pulumi refresh` on a stack's scalers whenever a new count becomes due, a hold ends, or a "
        "count in the cluster is wrong. With --published, read the scalers from the cluster and scale directly, with "
        "no Pulumi or lock. Runs until SIGTERM or Ctrl-C.",
        epilog="example: tidescale watch --stack staging --cwd infra --listen 9464",
    )
    options.add_stack_options(parser)
    for flag, default, text in (
        ("--every", "15m", "apply the schedules at least this often"),
        ("--poll", "30s", "how often to check the stack for a newly deployed schedule"),
        ("--timeout", "1h", "stop a refresh that takes longer than this"),
    ):
        action = "store" if flag == "--every" else _Noted
        text += f" (default: {default})"
        parser.add_argument(flag, action=action, type=_duration, default=default, metavar="DURATION", help=text)
    parser.add_argument(
        "--listen",
        type=_address,
        metavar="[HOST:]PORT",
        help=f"serve /healthz and /metrics at this address; the host is {_LOOPBACK} unless given (default: serve "
        "nothing)",
    )
    parser.add_argument("--json", action="store_true", help="log one JSON object per line")
    records_options.add_to(
        parser.add_argument_group("without a stack"), "run the scalers that are published in this namespace"
    )
    parser.set_defaults(run=run)


class _Noted(options.Once):
    """The last value wins."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, *rest: Any, **_: Any) -> None:
        vars(namespace).pop(f"first_{self.dest}", None)
        super().__call__(parser, namespace, *rest)


def run(args: argparse.Namespace) -> int:
    from tidescale.watcher.log import log_to_stdout

    if mistake := records_options.mistake(args, of_stack=("poll", "timeout")):
        show([f"tidescale watch: error: {mistake}."], sys.stderr)
        return 2
    log_to_stdout(args.json)
    if args.published is not None:
        from tidescale.watcher.published.process import watch_published

        return (
            0
            if watch_published(functools.partial(records_options.chosen_records, args), args.every, args.listen)
            else 1
        )
    from tidescale.watcher.process import Settings, watch

    with options.in_project(args):
        clean = watch(Settings(args.stack, args.every, args.poll, args.timeout, args.listen))
    return 0 if clean else 1


def _duration(text: str) -> timedelta:
    if (duration := options.duration(text)) < timedelta(seconds=1):
        raise argparse.ArgumentTypeError(f"{text} is too short. Give 1s or more.")
    return duration


def _address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text.strip())
    if found is None or int(found["port"]) > 65535:
        raise argparse.ArgumentTypeError(f"{text[:80]!r} is not an address. Write 9464, 0.0.0.0:9464 or [::1]:9464.")
    return found["v6"] or found["host"] or _LOOPBACK, int(found["port"])
