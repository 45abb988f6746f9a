"""A statement as one HTML page, with a bar for each day."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tidescale.savings import tables
from tidescale.savings.statement import Statement, Stretch
from tidescale.timeline import words
from tidescale.timeline.markup import tag
from tidescale.timeline.page_parts import figure, html_table, whole_page
from tidescale.timeline.totals import Prices

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 1200, 280, 64, 10, 24
_MOST_LABELS = 16
_KEY = {"own": "saved", "above": "added", "skipped": "unknown"}


def page(statement: Statement, prices: Prices | None, title: str) -> str:
    chart = _chart(statement)
    drawn = {shape.get("class") for shape in chart.iter()}
    notes = list(tables.notes(statement, prices))
    if statement.has_monthly_sums:
        notes.append("Where a ledger has kept only a month's sum, the chart spreads that evenly over the days.")
    return whole_page(
        f"{title}: tidescale report",
        tag("header", tag("h1", title), tag("p", words.extent(statement.period))),
        tag("div.figures", _figures(statement, prices)),
        tag("h2", "Replica-hours a day"),
        tag("div.wide", chart),
        tag("ul.key", (tag("li", tag(f"i.{sort}"), text) for sort, text in _KEY.items() if sort in drawn)),
        tag("ul.notes", (tag("li", note) for note in notes)),
        tag("h2", f"Each {statement.by}"),
        html_table("table.numbers", tables.table(statement, prices)),
        tag("footer", "Made by tidescale report, from what passes found. CPU and memory are the pods' requests."),
    )


def _figures(statement: Statement, prices: Prices | None) -> Iterator[Element]:
    if (total := statement.total) is None:
        yield figure("Saved", tables.UNKNOWN, "there is no data for these days")
        return
    for label, unit in (("Replica-hours", "replicas"), ("CPU-hours", "cores"), ("GiB-hours", "gibibytes")):
        saved, added = (words.number(getattr(usage, unit)) for usage in total)
        yield figure(f"{label} saved", saved, f"and {added} added")
    if prices:
        yield figure(
            "Money saved", words.money(prices.of(total.saved)), f"and {words.money(prices.of(total.added))} added"
        )


def _chart(statement: Statement) -> Element:
    """What was saved stands on the axis, and what was added hangs from it."""
    days = list(statement.days)
    known = [day.hours for day in days if day.hours]
    most_saved, most_added = (max((hours[way].replicas for hours in known), default=0) for way in (0, 1))
    tick = _tick((most_saved + most_added) or 1)
    above, below = max(math.ceil(most_saved / tick), 0 if most_added else 1), math.ceil(most_added / tick)
    plot, slot = _HEIGHT - _TOP - _BOTTOM, (_WIDTH - _LEFT) / len(days)
    unit = plot / ((above + below) * tick)
    axis = _TOP + above * tick * unit

    def bar(sort: str, number: int, top: float, height: float, text: str) -> Element:
        width = min(slot * 0.76, 90)
        place = _at(x=_LEFT + slot * (number + 0.5) - width / 2, y=top, width=width, height=height)
        return tag(f"rect.{sort}", tag("title", f"{words.day(days[number].day.date)}: {text}"), **place)

    def shade(stretch: Stretch) -> Element:
        first, last = days[0].day.start, days[-1].day.end
        left, right = (_LEFT + (_WIDTH - _LEFT) * ((at - first) / (last - first)) for at in stretch.instants)
        text = f"Unknown: {words.stretch(*stretch.instants, statement.period.zone)}"
        return tag("rect.skipped", tag("title", text), **_at(x=left, y=_TOP, width=right - left, height=plot))

    shapes = [shade(stretch) for stretch in statement.unknown if stretch.hours >= 1]
    for step in range(-below, above + 1):
        level = axis - step * tick * unit
        shapes.append(tag("line.hour" if step else "line.midnight", **_at(x1=_LEFT, x2=_WIDTH, y1=level, y2=level)))
        shapes.append(tag("text.scale", words.number(abs(step) * tick), **_at(x=_LEFT - 8, y=level + 4)))
    for number, day in enumerate(days):
        if saved := day.hours and day.hours.saved.replicas:
            shapes.append(bar("own", number, axis - saved * unit, saved * unit, f"{words.number(saved)} saved"))
        if added := day.hours and day.hours.added.replicas:
            shapes.append(bar("above", number, axis, added * unit, f"{words.number(added)} added"))
        if not number % math.ceil(len(days) / _MOST_LABELS):
            shapes.append(tag("text", f"{day.day.date:%d %b}", **_at(x=_LEFT + slot * (number + 0.5), y=_HEIGHT - 6)))
    label = "Replica-hours saved and added on each day"
    return tag("svg.bars", shapes, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=label)


def _tick(extent: float) -> float:
    """A round distance between the lines, of which there are then up to six."""
    power = 10.0 ** max(math.floor(math.log10(extent / 5)), -1)
    return next(power * factor for factor in (1, 2, 5, 10) if extent / (power * factor) <= 5)


def _at(**numbers: float) -> dict[str, str]:
    return {name: f"{number:.1f}" for name, number in numbers.items()}
