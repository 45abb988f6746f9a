"""`tidescale notify --test`: shows that notifications arrive."""

import argparse
import os
import sys

from tidescale.cli.terminal import show
from tidescale.errors import InputError

_WAIT = 30.0


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "notify",
        help="send a test notification",
        description="Send a test message to each Apprise URL in TIDESCALE_NOTIFY. Exits with 1 if any delivery fails.",
        epilog="example: TIDESCALE_NOTIFY=slack://A/B/C tidescale notify --test",
    )
    parser.add_argument("--test", action="store_true", required=True, help="send the test message")
    parser.set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    from tidescale.inputs import counted
    from tidescale.notify.messages import TEST
    from tidescale.notify.receivers import Receivers
    from tidescale.notify.settings import URLS, read_settings

    settings = read_settings(os.environ)
    if not settings.urls:
        raise InputError(f"{URLS} is empty. Set it to one or more Apprise URLs, with spaces or commas between them.")
    errors = list(settings.mistakes)
    receivers = Receivers(settings.urls, "`tidescale notify --test`", errors.append)
    receivers.send([TEST])
    print(f"Sent to {receivers.close(_WAIT)} of {counted(len(settings.urls), 'receiver')}.", flush=True)
    show((f"error: {text}" for text in sorted(errors)), sys.stderr)
    return 1 if errors else 0
