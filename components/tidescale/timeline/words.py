"""The phrases that the terminal and the page share."""

from collections.abc import Iterator
from datetime import date, datetime
from zoneinfo import ZoneInfo

from tidescale.inputs import counted, listed
from tidescale.schedule import Decision
from tidescale.schedule.spans import Span
from tidescale.timeline.comparison import Comparison
from tidescale.timeline.fleet import Fleet, Usage
from tidescale.timeline.layout import Row, Timeline
from tidescale.timeline.period import Period, hours
from tidescale.timeline.totals import Prices

Table = list[list[str]]
"""Its first row is the heading."""


def day(when: date) -> str:
    return f"{when:%a %d %b}"


def clock(instant: datetime, zone: ZoneInfo) -> str:
    """A time that the clock shows twice that night says which of the two it is."""
    local = instant.astimezone(zone)
    twice = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return local.strftime(("%H:%M:%S" if local.second else "%H:%M") + (" %Z" if twice else ""))


def moment(instant: datetime, zone: ZoneInfo, *, year: bool = False) -> str:
    local = instant.astimezone(zone)
    return f"{day(local)}{f' {local.year}' if year else ''} {clock(instant, zone)}"


def stretch(start: datetime, end: datetime, zone: ZoneInfo) -> str:
    same_day = start.astimezone(zone).date() == end.astimezone(zone).date()
    return f"{moment(start, zone)} to {clock(end, zone) if same_day else moment(end, zone)}"


def extent(period: Period) -> str:
    first, last = period.days[0], period.days[-1]
    if (period.start, period.end) == (first.start, last.end):
        ends = [f"{day(one.date)} {one.date.year}" for one in dict.fromkeys((first, last))]
    else:
        ends = [moment(one, period.zone, year=True) for one in (period.start, period.end)]
    return f"{' to '.join(ends)}, {number(hours(period.start, period.end))} hours, {period.zone.key}"


def rule(due: Span | Decision) -> str:
    return due.rule or "(default)"


def number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def money(value: float) -> str:
    return f"{round(value, 2) + 0:,.2f}"


def relative(value: float, base: float) -> str:
    """`58% less`. Rounding never makes a difference look like none, or like all."""
    if abs(value - base) < 1e-6:
        return "the same"
    if not base:
        return "more"
    percent = abs(value - base) / base * 100
    size = (
        "under 1" if percent < 1 else "over 99" if value and 99 < percent < 100 and value < base else f"{percent:,.0f}"
    )
    return f"{size}% {'less' if value < base else 'more'}"


def baselines(timeline: Timeline) -> Iterator[tuple[str, Usage]]:
    """What the schedule's totals are compared with."""
    totals = timeline.totals
    yield "always-on", totals.always_on
    if totals.grows:
        yield "always-at-peak", totals.at_peak
    if any(row.against for row in timeline.rows):
        yield "the old schedule", totals.before


def each_scaler(timeline: Timeline) -> Table:
    table = [["scaler", "workloads", "replica-hours", "always-on", "difference"]]
    if timeline.prices:
        table[0].append("saving")
    for row in timeline.rows:
        used, always = row.totals.scheduled, row.totals.always_on
        workloads = "assumed" if row.fleet.assumed else f"{len(row.fleet.members):,}"
        cells = [number(used.replicas), number(always.replicas), relative(used.replicas, always.replicas)]
        if timeline.prices:
            prices = timeline.prices_for(row)
            cells.append(money(prices.saving(always, used)) if prices else "-")
        table.append([row.name, workloads, *cells])
    return table


def differences(edit: Comparison, zone: ZoneInfo) -> Table:
    return [["when", "before", "after"]] + [
        [
            stretch(one.start, one.end, zone),
            *(f"{due.replicas} ({due.rule or 'default'})" for due in (one.old, one.new)),
        ]
        for one in edit.differences
    ]


def edit_summary(row: Row, edit: Comparison, zone: ZoneInfo) -> str:
    if edit.differences:
        length = number(sum(hours(one.start, one.end) for one in edit.differences))
        return f"Against {edit.name}, the edit changes what is due for {length} {'hour' if length == '1' else 'hours'}."
    if edit.schedule == row.schedule:
        return f"The schedule is the same as in {edit.name}."
    later = f" It first does on {moment(edit.later, zone, year=True)}." if edit.later else ""
    return f"Against {edit.name}, the edit changes nothing in these days.{later}"


def notes(timeline: Timeline) -> list[str]:
    """What the figures mean, and what they take for granted."""
    said = ["Always-on is every workload at its original count, all the time."]
    if timeline.totals.grows:
        said[0] += " More is due at times, so always-at-peak is the highest count, all the time."
    assumed = [row for row in timeline.rows if row.fleet.assumed]
    if len(timeline.rows) == len(assumed) == 1:
        said.append(f"It assumes one workload with an original count of {assumed[0].original:,}; --original sets that.")
    elif assumed:
        names = listed([f"{row.name} ({row.original:,})" for row in assumed])
        left_out = " The totals leave these out." if len(assumed) < len(timeline.rows) else ""
        said.append(f"One workload is assumed, with an original count that --original sets, for {names}.{left_out}")
    members = [member for row in timeline.rows if not row.fleet.assumed for member in row.fleet.members]
    if autoscaled := sum(member.bounds is not None for member in members):
        said.append(f"Under an autoscaler: {counted(autoscaled, 'workload')}, taken to meet the same load throughout.")
    if timeline.prices:
        said += _about_costs(timeline.prices, Fleet(tuple(members)))
    return [*said, *timeline.remarks]


def _about_costs(prices: Prices, fleet: Fleet) -> Iterator[str]:
    both = ((prices.cpu, "core-hour", "CPU"), (prices.memory, "GiB-hour", "memory"))
    given = [(f"{price:.10f}".rstrip("0").rstrip("."), unit, what) for price, unit, what in both if price is not None]
    rates = " and ".join(f"{price} a {unit}" for price, unit, _ in given)
    yield f"Costs are the pods' requests at {rates}. Money is saved only if the freed nodes go away."
    for _, _, what in given:
        if lacking := fleet.without_requests[what.lower()]:
            share = f"{lacking:,} of {counted(len(fleet.members), 'workload')}"
            yield f"Without a {what} request, so that their {what} counts as free: {share}."
