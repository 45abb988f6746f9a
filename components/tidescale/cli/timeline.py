"""`tidescale timeline`: what schedules will do in the coming days, and what that uses."""

import argparse
import functools
import json
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from tidescale.cli import chart_options, options, records_options
from tidescale.cli.terminal import show
from tidescale.errors import InputError, TidescaleError

if TYPE_CHECKING:
    from tidescale.engine.stored import StoredScaler
    from tidescale.scalers_file.reading import ScalersFile
    from tidescale.schedule import Schedule
    from tidescale.timeline.layout import Series
    from tidescale.timeline.period import Period

_MOST_DAYS = 366
_MOST_DAYS_ON_A_PAGE = 10_000
"""Of all scalers together. That makes a page of some 7 MB."""
_PAST = "Past days are a projection of the present schedules. `tidescale report` tells what happened."
_EXAMPLES = """\
example: tidescale timeline scalers.yaml
example: tidescale timeline office-hours.yaml --original 3
example: tidescale timeline office-hours.yaml --against old.yaml --html week.html
example: tidescale timeline --stack staging --days 30 --cpu-price 0.04 --memory-price 0.005
"""


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "timeline",
        help="chart the coming week of a file or a stack",
        description="Chart the coming week of a scalers file, a schedule file or a stack. The chart shows each\n"
        "change, its rule, and the replica-hours saved against running all the time. It never writes to a cluster.",
        usage="%(prog)s [-h] [FILE | --stack STACK | --published] [--from WHEN] [--days N] [OPTION...]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a scalers file or a schedule file (default: the stack's scalers)")
    options.add_stack_options(parser)
    add(
        "--scaler",
        action="append",
        metavar="NAME",
        help="chart only this scaler; it may be a glob, and may be repeated",
    )
    add("--from", dest="start", metavar="WHEN", help="the date or time at which to start (default: the start of today)")
    add(
        "--days",
        type=_whole(1, _MOST_DAYS),
        default=7,
        metavar="N",
        help=f"how many days to chart, up to {_MOST_DAYS} (default: 7)",
    )
    add("--timezone", metavar="ZONE", help="the time zone of the chart (default: the zone of most schedules)")
    add(
        "--original",
        type=_whole(0, 100_000),
        metavar="N",
        help="the original replica count to assume when no workload is known",
    )
    chart_options.add_prices(parser, "; needs a stack")
    add("--against", metavar="OLD_FILE", help="compare with this older scalers file or schedule file")
    add("--html", metavar="PAGE", help="write an HTML page to this file instead; - means standard output")
    add("--show-secrets", action="store_true", help="also draw schedules that the stack keeps as secrets")
    add("--json", action="store_true", help="print JSON with the keys scalers and totals, among others")
    group = parser.add_argument_group("without a stack")
    records_options.add_to(group, "chart the scalers that are published in this namespace", scaler=False)
    parser.set_defaults(run=functools.partial(run, parser))


def _whole(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        options.refuse_signed(text)
        if not (text.strip().isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"write a whole number from {least} to {most}, not {text[:40]!r}")
        return int(text)

    return read


def run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
    if mistake := _mistake(args):
        show([parser.format_usage().strip(), f"{parser.prog}: error: {mistake}"], sys.stderr)
        return 2

    from tidescale.cli.timeline_text import print_timeline
    from tidescale.scalers_file.reading import read_either
    from tidescale.timeline.data import to_json
    from tidescale.timeline.layout import Timeline, lay_out
    from tidescale.timeline.page import page

    chart_options.check_replaceable(args.html)
    now = options.now()
    old = None if args.against is None else read_either(args.against)
    priced = chart_options.prices(args) is not None
    remarks: tuple[str, ...] = ()
    if args.file is None:
        from tidescale.stack.inventory import WorkloadInventory

        inventory = WorkloadInventory(now, with_requests=priced, only_own=old is not None)
        with options.in_project(args):
            scalers = _deployed(args) if args.published is None else _published(args)
            period = _period(args, now, [scaler.spec.schedule.timezone for scaler in scalers])
            all_series = inventory.series(scalers)
        title = scalers[0].spec.name if len(scalers) == 1 else f"{len(scalers):,} scalers"
        title += f" in stack {args.stack}" if args.stack else ""
        remarks, warnings = inventory.remarks, inventory.warnings
    else:
        all_series, warnings = _from_file(args), []
        title, period = args.file, _period(args, now, [series.schedule.timezone for series in all_series])
    _check_page_size(args, len(all_series))
    against = None if old is None else _old_series(args, old, all_series[0].name)

    if period.days[0].end <= now:
        remarks = (*remarks, _PAST)
    known = any(series.members for series in all_series)
    prices = chart_options.prices(args) if known else None
    timeline = Timeline(title, period, lay_out(all_series, period, args.original, against), prices, remarks)
    if args.html is not None:
        chart_options.write_page(args.html, page(timeline))
    if args.json:
        print(json.dumps({**to_json(timeline), "warnings": warnings}))
    elif args.html is None:
        print_timeline(timeline)
    sys.stdout.flush()
    show((f"warning: {warning}" for warning in warnings), sys.stderr)
    if priced and (warnings or not known):
        raise InputError(
            f"the saving {'is incomplete' if known else 'cannot be estimated'}, because "
            f"{'workloads could not be read' if warnings else 'the scalers have no workloads with replicas'}. "
            "Put that right, or leave the prices out."
        )
    return 0


def _mistake(args: argparse.Namespace) -> str | None:
    if args.html == "-" and args.json:
        return "--json and --html - would both write to standard output. Give --html a file."
    for option, text, read in (("--timezone", args.timezone, chart_options.zone), ("--from", args.start, _instant)):
        try:
            if text is not None:
                read(text)
        except InputError as error:
            return f"{option}: {error}"
    if mistake := records_options.mistake(args, of_records=("kubeconfig", "context")):
        return f"{mistake}."
    if args.file is None:
        return None
    if args.published is not None:
        return "FILE cannot go with --published. Give one of the two."
    if args.stack is not None or args.cwd != ".":
        return "FILE cannot go with --stack or --cwd. Give a file or a stack."
    if (args.cpu_price, args.memory_price) != (None, None):
        return "prices need the requests of real workloads. Give --stack in place of FILE."
    return None


def _from_file(args: argparse.Namespace) -> list["Series"]:
    from tidescale.scalers_file.reading import read_either
    from tidescale.schedule import Schedule
    from tidescale.timeline.layout import Series

    found = read_either(args.file)
    if isinstance(found, Schedule):
        if args.scaler:
            raise InputError(f"--scaler: {args.file} is one schedule, and has no scalers. Leave --scaler out.")
        return [Series(args.file, found)]
    chosen = _chosen(args.scaler, [scaler.name for scaler in found.scalers], args.file)
    scalers = [scaler for scaler in found.scalers if scaler.name in chosen]
    _check_one_to_compare(args, [scaler.name for scaler in scalers])
    all_series = []
    for scaler in scalers:
        all_series.append(Series(scaler.name, scaler.schedule))
        if args.against is None:
            all_series += (Series(f"{scaler.name} ({name})", preset) for name, preset in scaler.presets.items())
    return all_series


def _old_series(args: argparse.Namespace, old: "Schedule | ScalersFile", name: str) -> "Series":
    """Of a scalers file, the scaler that has this name, or else its only one."""
    from tidescale.inputs import listed, shown
    from tidescale.schedule import Schedule
    from tidescale.timeline.layout import Series

    if isinstance(old, Schedule):
        return Series(args.against, old)
    for scaler in old.scalers:
        if scaler.name == name or len(old.scalers) == 1:
            return Series(args.against, scaler.schedule)
    names = listed([scaler.name for scaler in old.scalers], 10)
    raise InputError(f"--against: {args.against} has no scaler {shown(name)}, only {names}. Give a file that has it.")


def _chosen(patterns: Sequence[str] | None, names: Sequence[str], holder: str) -> set[str]:
    from tidescale.inputs import listed, shown, suggestion

    chosen = set()
    for pattern in patterns or ["*"]:
        found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        if not found:
            fix = suggestion(pattern, names) or f" It has {listed(names, 10)}."
            raise InputError(f"--scaler: {holder} has no scaler {shown(pattern)}.{fix}")
        chosen.update(found)
    return chosen


def _deployed(args: argparse.Namespace) -> list["StoredScaler"]:
    from tidescale.inputs import listed
    from tidescale.stack.export import deployed_scalers, with_secret_schedules

    try:
        scalers = deployed_scalers(args.stack)
    except TidescaleError as error:
        raise TidescaleError(f"{error} Or give a schedule FILE." if args.stack is None else str(error)) from None
    if not scalers:
        raise InputError("the stack has no scalers. Deploy one with `pulumi up`, or give a schedule FILE.")
    chosen = _chosen(args.scaler, [scaler.spec.name for scaler in scalers], "the stack")
    scalers = _if_drawable(args, [scaler for scaler in scalers if scaler.spec.name in chosen])
    if not args.show_secrets and (secret := sorted(chosen & with_secret_schedules(args.stack))):
        raise InputError(
            f"the stack keeps the schedule of {listed(secret, 10)} as a secret, and a timeline would show it. "
            "Add --show-secrets, or choose others with --scaler."
        )
    return scalers


def _published(args: argparse.Namespace) -> list["StoredScaler"]:
    return _if_drawable(args, records_options.all_scalers(records_options.chosen_records(args)))


def _if_drawable(args: argparse.Namespace, scalers: list["StoredScaler"]) -> list["StoredScaler"]:
    _check_one_to_compare(args, [scaler.spec.name for scaler in scalers])
    _check_page_size(args, len(scalers))
    return scalers


def _check_one_to_compare(args: argparse.Namespace, names: Sequence[str]) -> None:
    from tidescale.inputs import listed

    if args.against is not None and len(names) > 1:
        choices = listed(sorted(set(names)), 10)
        raise InputError(f"--against compares one schedule. Choose one of {choices} with --scaler.")


def _check_page_size(args: argparse.Namespace, rows: int) -> None:
    """A scaler has a row for each schedule that its workloads follow."""
    if args.html is not None and rows * args.days > _MOST_DAYS_ON_A_PAGE:
        raise InputError(
            f"--html: a page holds {_MOST_DAYS_ON_A_PAGE:,} days of all scalers together, and there are "
            f"{rows:,} schedules to draw. Ask for --days {_MOST_DAYS_ON_A_PAGE // rows}, or choose with --scaler."
        )


def _instant(text: str) -> datetime:
    return options.read_instant(text, chart_options.zone("UTC"))


def _period(args: argparse.Namespace, now: datetime, zones: Sequence[str]) -> "Period":
    from tidescale.timeline.period import Day, Period

    zone = chart_options.zone(Counter(zones).most_common(1)[0][0] if args.timezone is None else args.timezone)
    today = Day(now.astimezone(zone).date(), zone).start
    return Period.lasting(args.days, today if args.start is None else options.read_instant(args.start, zone), zone)
