"""The options that `timeline` and `report` share: prices, a zone, and the page."""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tidescale.cli.terminal import show
from tidescale.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from tidescale.timeline.totals import Prices


def add_prices(parser: argparse.ArgumentParser, remark: str = "") -> None:
    for flag, unit in (("--cpu-price", "core"), ("--memory-price", "GiB")):
        parser.add_argument(
            flag, type=_price, metavar="PRICE", help=f"the price of one requested {unit} for one hour{remark}"
        )


def prices(args: argparse.Namespace) -> "Prices | None":
    from tidescale.timeline.totals import Prices

    return None if (args.cpu_price, args.memory_price) == (None, None) else Prices(args.cpu_price, args.memory_price)


def zone(name: str) -> "ZoneInfo":
    from tidescale.schedule.zones import load_zone, read_zone

    return load_zone(read_zone(name))


def check_replaceable(path: str | None) -> None:
    """`--html office-hours.yaml` is an easy slip, for one who takes the option for a switch."""
    if not path or path == "-" or path.lower().endswith((".html", ".htm")):
        return
    if os.path.isfile(path) and os.path.getsize(path):
        raise InputError(
            f"--html: {path} exists and is not an .html file, so it was not overwritten. Give a name such as week.html."
        )


def write_page(path: str, page: str) -> None:
    if path == "-":
        sys.stdout.buffer.write(page.encode())
        return
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"--html: cannot write {path}: {error.strerror}. Name a file that you may write.") from None
    show([f"Wrote {path}."], sys.stderr)


def _price(text: str) -> float:
    try:
        price = float(text)
    except ValueError:
        price = math.nan
    if not 0 <= price <= 1e9:
        raise argparse.ArgumentTypeError(
            f"write a number such as 0.04, with a point and no currency, not {text[:40]!r}"
        )
    return price
