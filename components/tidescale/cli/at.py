"""`tidescale at`: what a schedule file or a scalers file says is due."""

import argparse
import json
from datetime import datetime
from typing import TYPE_CHECKING

from tidescale.cli import options

if TYPE_CHECKING:
    from tidescale.schedule import Schedule


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "at",
        help="show which replica count is due at a given time",
        description="Show which replica count is due at a given time, by which rule, and until when.",
        usage="%(prog)s [-h] FILE [INSTANT] [--json]",
        epilog='example: tidescale at office-hours.yaml "2027-01-04 08:00" --json',
    )
    parser.add_argument("file", metavar="FILE", help="a scalers file or a schedule file, in YAML or JSON")
    instant = parser.add_argument(
        "instant",
        metavar="INSTANT",
        help="a date and time, in the schedule's zone unless it has an offset (default: TIDESCALE_NOW, or now)",
    )
    # With nargs="?", Python 3.11 would refuse an instant that follows --json.
    instant.required = False
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON with the keys replicas, rule and until; for a scalers file, a list with the key scaler too",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.scalers_file.reading import read_either
    from tidescale.schedule import Schedule
    from tidescale.schedule.zones import load_zone

    found = read_either(args.file)
    now = options.now() if args.instant is None else None

    def instant_for(schedule: Schedule) -> datetime:
        return now or options.read_instant(args.instant, load_zone(schedule.timezone))

    if isinstance(found, Schedule):
        instant = instant_for(found)
        print(json.dumps(found.at(instant).to_json()) if args.json else _describe(found, instant))
        return 0
    asked = [(scaler.name, scaler.schedule, instant_for(scaler.schedule)) for scaler in found.scalers]
    if args.json:
        print(json.dumps([{"scaler": name, **schedule.at(instant).to_json()} for name, schedule, instant in asked]))
    else:
        print("\n\n".join(f"scaler    {name}\n{_describe(schedule, instant)}" for name, schedule, instant in asked))
    return 0


def _describe(schedule: "Schedule", instant: datetime) -> str:
    from tidescale.schedule.instants import format_date_time
    from tidescale.schedule.zones import load_zone

    def local(moment: datetime) -> str:
        there = moment.astimezone(zone)
        return f"{there:%a} {format_date_time(there)} ({zone.key})"

    zone, decision = load_zone(schedule.timezone), schedule.at(instant)
    return (
        f"at        {local(instant)}\n"
        f"replicas  {decision.replicas}\n"
        f"rule      {decision.rule or '(default)'}\n"
        f"until     {local(decision.until) if decision.until else 'no change within 400 days'}"
    )
