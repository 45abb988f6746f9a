"""A statement in words, as a table, as CSV and as JSON."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from tidescale.inputs import listed
from tidescale.savings.statement import Hours, Statement, Stretch
from tidescale.schedule.instants import format_instant
from tidescale.timeline import words
from tidescale.timeline.totals import Prices

UNKNOWN = "unknown"

_UNITS = {"replica_hours": "replica-hours", "cpu_hours": "CPU-hours", "gib_hours": "GiB-hours"}


def figures(hours: Hours | None, prices: Prices | None) -> dict[str, float | None]:
    """By their keys in CSV and JSON."""
    found: dict[str, float | None] = {}
    for way, usage in zip(("saved", "added"), hours or (None, None), strict=True):
        amounts = (usage.replicas, usage.cores, usage.gibibytes) if usage else (None,) * 3
        found |= {f"{way}_{unit}": one and round(one, 3) for unit, one in zip(_UNITS, amounts, strict=True)}
        if prices:
            found[f"{way}_cost"] = round(prices.of(usage), 2) if usage else None
    return found


def table(statement: Statement, prices: Prices | None) -> words.Table:
    """With the columns of what was added only if anything was."""
    total = statement.total
    keys = [key for key in figures(None, prices) if key.startswith("saved") or (total and total.added.replicas)]

    def heading(key: str) -> str:
        way, _, unit = key.partition("_")
        return f"{_UNITS.get(unit, 'money')} {way}"

    def cells(hours: Hours | None) -> Iterator[str]:
        found = figures(hours, prices)
        for key in keys:
            figure = found[key]
            yield UNKNOWN if figure is None else words.money(figure) if key.endswith("cost") else words.number(figure)

    rows = [*statement.rows, ("(total)", total)]
    return [[statement.by, *map(heading, keys)], *([name, *cells(hours)] for name, hours in rows)]


def notes(statement: Statement, prices: Prices | None) -> Iterator[str]:
    zone, total = statement.period.zone, statement.total

    def when(stretches: list[Stretch]) -> str:
        return listed([words.stretch(*stretch.instants, zone) for stretch in stretches], 3)

    if statement.unknown:
        hours = words.number(max(statement.unknown_hours, 0.1))
        yield f"Unknown, and not counted: {hours} hours without data ({when(statement.unknown)})."
    missing: dict[str, list[Stretch]] = {}
    for name, stretch in statement.missing:
        # Each runner's last pass is a few minutes old.
        if stretch.hours >= 1:
            missing.setdefault(name, []).append(stretch)
    yield from (f"Unknown for the scaler {name}: {when(stretches)}." for name, stretches in missing.items())
    to_come = Stretch(statement.until, int(statement.period.end.timestamp()))
    if to_come.hours:
        yield f"Still to come: {when([to_come])}."
    if statement.is_estimate:
        yield "An estimate: where the period begins or ends, a ledger has kept only a day's or a month's sum."
    if prices and total and total.saved.replicas and not prices.of(total.saved):
        yield "The workloads that slept request nothing that has a price, so no money is shown as saved."


def to_csv(statement: Statement, prices: Prices | None) -> str:
    """It has no row for the total, which a spreadsheet would add to the others."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([statement.by, *figures(None, prices)])
    writer.writerows([_as_text(name), *figures(hours, prices).values()] for name, hours in statement.rows)
    return text.getvalue()


def to_json(statement: Statement, prices: Prices | None) -> dict[str, Any]:
    period = statement.period

    def ends(stretch: Stretch) -> dict[str, str]:
        return dict(zip(("from", "to"), map(format_instant, stretch.instants), strict=True))

    return {
        "from": format_instant(period.start),
        "to": format_instant(period.end),
        "timezone": period.zone.key,
        "by": statement.by,
        **figures(statement.total, prices),
        "is_estimate": statement.is_estimate,
        "unknown_hours": round(statement.unknown_hours, 3),
        "unknown": [
            *({"scaler": None, **ends(stretch)} for stretch in statement.unknown),
            *({"scaler": name, **ends(stretch)} for name, stretch in statement.missing),
        ],
        "rows": [{statement.by: name, **figures(hours, prices)} for name, hours in statement.rows],
        "days": [
            {"date": str(one.day.date), **figures(one.hours, prices), "unknown_hours": round(one.unknown_hours, 3)}
            for one in statement.days
            if not one.is_to_come
        ],
    }


def _as_text(name: str) -> str:
    """A spreadsheet would run `=...`, and take `1e5` or `2027-01` for a number. Some split cells at `;` too."""
    text = " ".join(name.replace(";", ",").split())
    return f"'{text}" if not text[:1].isalpha() else text
