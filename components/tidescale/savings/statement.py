"""What ledgers say of a period."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from tidescale.savings.ledger import Entry, Ledger
from tidescale.savings.rates import NOTHING, Rate, total
from tidescale.timeline.fleet import Usage
from tidescale.timeline.period import Day, Period

By = Literal["namespace", "scaler"]


class Account(NamedTuple):
    ledger: Ledger
    counted_until: int
    """When a pass last found that its present rates still held."""


class Stretch(NamedTuple):
    start: int
    end: int

    @property
    def hours(self) -> float:
        return (self.end - self.start) / 3600

    @property
    def instants(self) -> tuple[datetime, datetime]:
        return datetime.fromtimestamp(self.start, UTC), datetime.fromtimestamp(self.end, UTC)

    def within(self, other: "Stretch") -> "Stretch":
        """Of no length if they do not meet."""
        start = max(self.start, other.start)
        return Stretch(start, max(start, min(self.end, other.end)))


class Hours(NamedTuple):
    """Usage multiplied by hours."""

    saved: Usage
    added: Usage

    @classmethod
    def of(cls, amount: Rate) -> "Hours":
        parts = amount[:3], amount[3:]
        return cls(*(Usage(replicas, cpu / 1000, memory / 1024) * (1 / 3600) for replicas, cpu, memory in parts))


class DayTotal(NamedTuple):
    day: Day
    hours: Hours | None
    """None for a day without any data."""
    unknown_hours: float
    is_to_come: bool


@dataclass
class Statement:
    period: Period
    by: By
    until: int
    """The period's end, or the present if that is earlier."""
    unknown: list[Stretch] = field(default_factory=list)
    """When no ledger was being kept."""
    missing: list[tuple[str, Stretch]] = field(default_factory=list)
    """When one scaler's was not, although it had begun and has not ended."""
    is_estimate: bool = False
    """Whether an end of the period cuts through a sum, whose share is then taken by time."""
    has_monthly_sums: bool = False
    has_data: bool = False
    _amounts: dict[str, Rate] = field(default_factory=dict)
    _daily: dict[int, Rate] = field(default_factory=dict)

    @property
    def rows(self) -> list[tuple[str, Hours]]:
        """The largest saving first."""
        order = sorted(self._amounts, key=lambda name: (-self._amounts[name].saved, name))
        return [(name, Hours.of(self._amounts[name])) for name in order]

    @property
    def total(self) -> Hours | None:
        return Hours.of(total(self._amounts.values())) if self.has_data else None

    @property
    def unknown_hours(self) -> float:
        return sum(stretch.hours for stretch in self.unknown)

    @property
    def days(self) -> Iterator[DayTotal]:
        for number, (day, whole) in enumerate(zip(self.period.days, _days(self.period), strict=True)):
            unknown = sum(stretch.within(whole).hours for stretch in self.unknown)
            hours = Hours.of(self._daily[number]) if number in self._daily else None
            yield DayTotal(day, hours, unknown, whole.start >= self.until)

    def add(self, scaler: str, entry: Entry, days: Sequence[Stretch]) -> None:
        whole = Stretch(entry.start, entry.end)
        inside = whole.within(Stretch(days[0].start, days[-1].end))
        if not inside.hours:
            return
        amounts = entry.amounts()
        altogether = total(amounts.values())
        self.has_data = True
        self.is_estimate |= entry.is_sum and inside != whole
        self.has_monthly_sums |= whole.hours > 25
        for name, amount in amounts.items() if self.by == "namespace" else [(scaler, altogether)]:
            self._amounts[name] = self._amounts.get(name, NOTHING).plus(amount.times(inside.hours / whole.hours))
        for number in range(bisect_right(days, inside.start, key=lambda day: day.end), len(days)):
            if not (part := inside.within(days[number]).hours):
                break
            self._daily[number] = self._daily.get(number, NOTHING).plus(altogether.times(part / whole.hours))


def draw_up(accounts: Sequence[Account], period: Period, by: By, now: datetime) -> Statement:
    """Raises `ValueError`, with the owner id, for an entry that cannot be read."""
    days = _days(period)
    present = max([int(now.timestamp()), *(max(one.counted_until, one.ledger.since) for one in accounts)])
    past = Stretch(days[0].start, days[-1].end).within(Stretch(0, present))
    statement, covered = Statement(period, by, past.end), list[Stretch]()
    stacks: dict[str, set[str]] = {}
    for ledger, _ in accounts:
        stacks.setdefault(ledger.name, set()).add(ledger.stack)
    for ledger, counted_until in accounts:
        name = ledger.name if len(stacks[ledger.name]) == 1 else f"{ledger.name} ({ledger.stack})"
        entries = ledger.entries_until(counted_until)
        try:
            for entry in entries:
                statement.add(name, entry, days)
        except ValueError:
            raise ValueError(ledger.owner) from None
        own = [Stretch(entry.start, entry.end) for entry in entries]
        life = Stretch(own[0].start if own else ledger.since, ledger.since if ledger.rates is None else present)
        statement.missing += ((name, gap) for gap in _gaps(own, life.within(past)))
        covered += own
    statement.unknown = list(_gaps(covered, past))
    statement.missing = [(name, gap) for name, gap in statement.missing if not _is_among(gap, statement.unknown)]
    return statement


def _days(period: Period) -> list[Stretch]:
    whole = Stretch(int(period.start.timestamp()), int(period.end.timestamp()))
    return [Stretch(int(day.start.timestamp()), int(day.end.timestamp())).within(whole) for day in period.days]


def _gaps(covered: Iterable[Stretch], whole: Stretch) -> Iterator[Stretch]:
    reached = whole.start
    for stretch in (*sorted(covered), Stretch(whole.end, whole.end)):
        if (gap := Stretch(reached, stretch.start).within(whole)).hours:
            yield gap
        reached = max(reached, stretch.end)


def _is_among(gap: Stretch, unknown: Iterable[Stretch]) -> bool:
    return any(gap.within(stretch) == gap for stretch in unknown)
