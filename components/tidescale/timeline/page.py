"""A timeline as one HTML page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element

from tidescale.inputs import counted
from tidescale.schedule.spans import Span
from tidescale.schedule.zones import load_zone
from tidescale.timeline import words
from tidescale.timeline.grid import WeekGrid
from tidescale.timeline.layout import Row, Timeline, within
from tidescale.timeline.markup import Content, tag
from tidescale.timeline.page_parts import figure, html_table, whole_page
from tidescale.timeline.period import Day

_KEY = {
    "below": "below the original",
    "own": "original",
    "above": "above it",
    "always": "always-on",
    "edited": "changed by the edit",
    "holiday": "holiday",
    "skipped": "skipped date",
    "clock_change": "clock change",
}


def page(timeline: Timeline) -> str:
    period, several = timeline.period, len(timeline.rows) > 1
    grids = [WeekGrid(timeline, days).draw() for days in period.weeks()]
    return whole_page(
        f"{timeline.title}: tidescale timeline",
        tag("header", tag("h1", timeline.title), tag("p", words.extent(period))),
        tag("div.figures", _figures(timeline)),
        tag("div.grids", grids),
        _key(grids),
        tag("ul.notes", (tag("li", note) for note in words.notes(timeline))),
        (_edit(row, timeline) for row in timeline.rows),
        [tag("h2", "Each scaler"), html_table("table.numbers", words.each_scaler(timeline))] if several else None,
        tag("h2", "Changes"),
        tag("div.changes", (_changes(rows, timeline) for rows in timeline.by_schedule())),
        tag("footer", "Made by tidescale timeline. A change takes effect at the first pass after its time."),
    )


def _figures(timeline: Timeline) -> Iterator[Element]:
    used, prices = timeline.totals.scheduled, timeline.prices
    changes = sum(len(row.spans) - 1 for row in timeline.rows)
    yield figure("Replica-hours", words.number(used.replicas), f"with {counted(changes, 'change')}")
    for name, base in words.baselines(timeline):
        cost = f", costing {words.money(prices.of(base))}" if prices else ""
        remark = f"{words.number(base.replicas)} replica-hours{cost}"
        yield figure(f"Against {name}", words.relative(used.replicas, base.replicas), remark)
    if prices:
        saving = prices.saving(timeline.totals.always_on, used)
        label = "Estimated saving" if saving >= 0 else "Estimated extra cost"
        yield figure(label, words.money(abs(saving)), f"the schedule costs {words.money(prices.of(used))}")


def _key(grids: Sequence[Element]) -> Element:
    drawn = {shape.get("class") for grid in grids for shape in grid.iter()}
    return tag("ul.key", (tag("li", tag(f"i.{sort}"), text) for sort, text in _KEY.items() if sort in drawn))


def _edit(row: Row, timeline: Timeline) -> Content:
    if row.against is None:
        return None
    zone = timeline.period.zone
    return [
        tag("h2", "What the edit changes"),
        tag("p", words.edit_summary(row, row.against, zone)),
        html_table("table.list", words.differences(row.against, zone)) if row.against.differences else None,
    ]


def _changes(rows: Sequence[Row], timeline: Timeline) -> Element:
    """Days in a row with the same changes share a line."""
    row, zone = rows[0], timeline.period.zone
    own = load_zone(row.schedule.timezone)

    def changes_on(day: Day) -> list[tuple[str, str, str]]:
        spans = [
            span for span in within(row.spans, day.start, day.end) if day.start <= span.start != row.spans[0].start
        ]
        return [(when(span), str(span.replicas), words.rule(span)) for span in spans]

    def when(span: Span) -> str:
        here, there = (words.clock(span.start, one) for one in (zone, own))
        return f"{here} \u2192 " if here == there else f"{here} ({there} there) \u2192 "

    def line(label: str, changes: Sequence[tuple[str, str, str]]) -> Element:
        items = (tag("li", time, tag("b", due), " ", tag("small", rule)) for time, due, rule in changes)
        return tag("tr", tag("th", label, scope="row"), tag("td", tag("ul", items)))

    lines = [line("At the start", [("", str(row.spans[0].replicas), words.rule(row.spans[0]))])]
    for changes, run in groupby(timeline.period.days, changes_on):
        first, *later = (words.day(day.date) for day in run)
        if changes:
            lines.append(line(f"{first} to {later[-1]}, daily" if later else first, changes))
    names = tag("h3", ", ".join(one.name for one in rows), " ", tag("small", own.key))
    return tag("section", names if len(timeline.rows) > 1 or own is not zone else None, tag("table.list", lines))
