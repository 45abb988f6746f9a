"""A timeline as plain values, for `--json`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from tidescale.schedule import Decision
from tidescale.schedule.instants import format_instant
from tidescale.schedule.replicas import replicas_to_json
from tidescale.schedule.spans import Span
from tidescale.timeline import words
from tidescale.timeline.comparison import Comparison, Difference
from tidescale.timeline.fleet import Fleet
from tidescale.timeline.layout import Row, Timeline
from tidescale.timeline.occasions import Occasion
from tidescale.timeline.totals import Prices, Totals

Json = dict[str, Any]


def to_json(timeline: Timeline) -> Json:
    period, prices = timeline.period, timeline.prices
    return {
        "start": format_instant(period.start),
        "end": format_instant(period.end),
        "timezone": period.zone.key,
        "prices": prices and {"core_hour": prices.cpu, "gib_hour": prices.memory},
        "scalers": [_row(row, timeline.prices_for(row)) for row in timeline.rows],
        "totals": _totals(timeline.totals, prices, compared=any(row.against for row in timeline.rows)),
        "notes": words.notes(timeline),
    }


def _row(row: Row, prices: Prices | None) -> Json:
    fleet = row.fleet
    return {
        "name": row.name,
        "timezone": row.schedule.timezone,
        "workloads": None if fleet.assumed else len(fleet.members),
        "without_requests": fleet.without_requests if prices else None,
        "original": row.original,
        "spans": _spans(row.spans, fleet),
        "changes": [
            {"at": format_instant(new.start), "from": replicas_to_json(old.replicas), **_due(new, fleet)}
            for old, new in pairwise(row.spans)
        ],
        "occasions": [
            {"date": str(one.date), "kind": one.kind, "name": one.name, **_ends(one)} for one in row.occasions
        ],
        "totals": _totals(row.totals, prices, compared=row.against is not None),
        "against": row.against and _comparison(row.against, fleet),
    }


def _comparison(edit: Comparison, fleet: Fleet) -> Json:
    return {
        "name": edit.name,
        "spans": _spans(edit.spans, fleet),
        "differences": [
            {**_ends(one), "before": _due(one.old, fleet), "after": _due(one.new, fleet)} for one in edit.differences
        ],
        "later_difference": edit.later and format_instant(edit.later),
    }


def _spans(spans: Sequence[Span], fleet: Fleet) -> list[Json]:
    return [{**_ends(span), **_due(span, fleet)} for span in spans]


def _ends(stretch: Span | Difference | Occasion) -> Json:
    return {"start": format_instant(stretch.start), "end": format_instant(stretch.end)}


def _due(due: Span | Decision, fleet: Fleet) -> Json:
    return {"replicas": replicas_to_json(due.replicas), "rule": due.rule, "count": fleet.count(due.replicas)}


def _totals(totals: Totals, prices: Prices | None, *, compared: bool) -> Json:
    used = {"scheduled": totals.scheduled, "always_on": totals.always_on, "at_peak": totals.at_peak}
    if compared:
        used["before"] = totals.before
    return {
        "replica_hours": {key: round(usage.replicas, 4) for key, usage in used.items()},
        "cost": prices and {key: round(prices.of(usage), 2) for key, usage in used.items()},
        "saving": prices and prices.saving(totals.always_on, totals.scheduled),
    }
