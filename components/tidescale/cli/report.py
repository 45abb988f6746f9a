"""`tidescale report`: what published scalers have really saved."""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from tidescale.cli import chart_options, options, records_options
from tidescale.cli.terminal import show, table
from tidescale.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from tidescale.savings.statement import Account, Statement
    from tidescale.timeline.period import Period

_LONGEST = timedelta(days=732)
_EXAMPLES = """\
example: tidescale report --month 2027-01 --cpu-price 0.04 --memory-price 0.005
example: tidescale report --from 2027-01-04 --to 2027-01-10 --by scaler --html week.html
"""


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "report",
        help="show what published scalers have saved",
        description="Add up the replica-hours, CPU-hours and GiB-hours that published scalers have saved or added.\n"
        "Shows what really happened; for a forecast, use `tidescale timeline`. Needs only a kubeconfig.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--month",
        action=options.Once,
        type=_month,
        metavar="YYYY-MM",
        help="the calendar month to report (default: the current month)",
    )
    add("--from", dest="start", metavar="WHEN", help="the start of the period: a date, or a date and time")
    add(
        "--to",
        dest="end",
        metavar="WHEN",
        help="the last day of the period, or a date and time (default: now)",
    )
    add(
        "--by",
        choices=("namespace", "scaler"),
        default="namespace",
        help="show a row for each namespace, or for each scaler (default: namespace)",
    )
    add(
        "--timezone",
        metavar="ZONE",
        help="the time zone in which days begin (default: the zone that most schedules use)",
    )
    chart_options.add_prices(parser)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--csv", action="store_true", help="print the rows as CSV")
    forms.add_argument("--json", action="store_true", help="print the report as JSON")
    add(
        "--html",
        metavar="PAGE",
        help="write a self-contained HTML page with a chart to this file; - is standard output",
    )
    records_options.add_to(parser, "the namespace that the scalers are published in", always=True)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.published.ledgers import Ledgers
    from tidescale.published.record import REPUBLISH, record_name
    from tidescale.published.records import Records
    from tidescale.savings.statement import draw_up

    now = options.now()
    try:
        _check(args, now)
    except InputError as error:
        return _refuse(error)
    chart_options.check_replaceable(args.html)
    records = Records(options.chosen_cluster(args), args.published)
    listing, ledgers = records.read(), Ledgers(records)
    accounts, errors = ledgers.read(listing.last_passes)
    counted = {account.ledger.owner for account in accounts}
    warnings = [
        f"nothing has been counted for the scaler {one.spec.name!r}, as it has no ledger. {REPUBLISH}"
        for one in listing.records
        if one.spec.owner not in counted and not errors and _is_chosen(one.spec.name, one.spec.owner, args.scaler)
    ]
    if not accounts:
        nothing = (
            f"the namespace {records.namespace} has no ledgers. Savings are counted for scalers with publish=True."
        )
        raise InputError(" ".join([*errors, *warnings]) or nothing)
    accounts = _chosen(accounts, args.scaler)
    zone = chart_options.zone(args.timezone or Counter(one.ledger.timezone for one in accounts).most_common(1)[0][0])
    try:
        period = _period(args, now, zone)
    except InputError as error:
        return _refuse(error)
    try:
        statement = draw_up(accounts, period, args.by, now)
    except ValueError as error:
        raise ledgers.garbled(record_name(str(error))) from None
    names = sorted({account.ledger.name for account in accounts})
    _print(
        args, statement, f"Savings of {names[0] if len(names) == 1 else f'{len(names):,} scalers'}", warnings, errors
    )
    return 1 if errors else 0


def _refuse(error: InputError) -> int:
    show([f"tidescale report: error: {error}"], sys.stderr)
    return 2


def _print(
    args: argparse.Namespace, statement: "Statement", title: str, warnings: list[str], errors: list[str]
) -> None:
    from tidescale.savings import tables
    from tidescale.savings.page import page
    from tidescale.timeline.words import extent

    prices = chart_options.prices(args)
    notes = list(tables.notes(statement, prices))
    if args.html is not None:
        chart_options.write_page(args.html, page(statement, prices, title))
    if args.json:
        print(json.dumps({**tables.to_json(statement, prices), "warnings": warnings, "errors": errors}))
    elif args.csv:
        sys.stdout.write(tables.to_csv(statement, prices))
        warnings = [*notes, *warnings]
    elif args.html is None:
        show([f"{title}: {extent(statement.period)}", "", *table(tables.table(statement, prices), numbers=True)])
        show(["", *notes] if notes else ())
    sys.stdout.flush()
    show([*(f"warning: {text}" for text in warnings), *(f"error: {text}" for text in errors)], sys.stderr)


def _check(args: argparse.Namespace, now: datetime) -> None:
    if args.html == "-" and (args.json or args.csv):
        raise InputError("--html - cannot share standard output with --csv or --json. Give --html a file.")
    if args.month and (args.start, args.end) != (None, None):
        raise InputError("--month cannot go with --from or --to. Give one or the other.")
    if args.end is not None and args.start is None:
        raise InputError("--to needs --from.")
    zone = chart_options.zone("UTC" if args.timezone is None else args.timezone)
    for text in (args.start, args.end):
        if text is not None:
            options.read_instant(text, zone)


def _period(args: argparse.Namespace, now: datetime, zone: "ZoneInfo") -> "Period":
    from tidescale.schedule.instants import read_date_time
    from tidescale.timeline.period import Day, Period

    if args.start is None:
        first = args.month or now.astimezone(zone).date().replace(day=1)
        return Period(Day(first, zone).start, Day((first + timedelta(days=31)).replace(day=1), zone).start, zone)
    start, end = options.read_instant(args.start, zone), now.replace(microsecond=0)
    if args.end is not None:
        last = read_date_time(args.end)
        is_date = isinstance(last, date) and not isinstance(last, datetime)
        end = Day(last, zone).end if last and is_date else options.read_instant(args.end, zone)
    if end <= start:
        raise InputError(f"--from must be before {'now' if args.end is None else '--to'}.")
    if end - start > _LONGEST:
        raise InputError("a report covers up to two years, and a ledger keeps 13 months. Give a later --from.")
    return Period(start, end, zone)


def _chosen(accounts: list["Account"], words: Sequence[str] | None) -> list["Account"]:
    from tidescale.inputs import listed, shown, suggestion

    names = sorted({account.ledger.name for account in accounts})
    for word in words or ():
        if not any(_is_chosen(ledger.name, ledger.owner, [word]) for ledger, _ in accounts):
            fix = suggestion(word, names) or f" There are ledgers for {listed(names, 10)}."
            raise InputError(f"--scaler: there is no ledger of {shown(word)}.{fix}")
    return [account for account in accounts if _is_chosen(account.ledger.name, account.ledger.owner, words)]


def _is_chosen(name: str, owner: str, words: Sequence[str] | None) -> bool:
    return not words or any(word in (name, owner) or fnmatchcase(name, word) for word in words)


def _month(text: str) -> date:
    if found := re.fullmatch(r"(2[0-1][0-9]{2})[-/.](0?[1-9]|1[0-2])", text.strip()):
        return date(int(found[1]), int(found[2]), 1)
    raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a month. Write the year first, as in 2027-01")
