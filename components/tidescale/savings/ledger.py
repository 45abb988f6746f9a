"""One scaler's rates over time. It is a stored format. Times are whole seconds since the epoch.

Each entry lies within one day of the scaler's zone, and is exact. Once the ledger is full, its oldest entries are
merged into their day's sum, and days into their month's. So a sum is never lost, only its detail.
"""

import base64
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tidescale.savings.rates import Rate, Rates, summed
from tidescale.schedule.zones import load_zone
from tidescale.timeline.period import Day

FORMAT = 1
LARGEST = 768 * 1024
"""Bytes. A ConfigMap holds 1 MiB."""
MONTHS = 13
"""How many whole ones are kept, before the present one."""

_AROUND_AN_ENTRY = 40
_LARGEST_UNPACKED = 8 * 2**20
_LATEST = 2**33


class LaterFormatError(ValueError):
    pass


class Entry(NamedTuple):
    start: int
    end: int
    is_sum: bool
    """Whether it has the amounts of several entries, in place of rates that held all along."""
    packed: str

    def amounts(self) -> Rates:
        """Raises `ValueError`."""
        figures = _unpack(self.packed)
        return figures if self.is_sum else {name: rate.times(self.end - self.start) for name, rate in figures.items()}


@dataclass(frozen=True)
class Ledger:
    name: str
    owner: str
    stack: str
    timezone: str
    since: int
    rates: Rates | None = None
    """Those that have held since then. None if nothing is being counted, as after a destroy."""
    entries: tuple[Entry, ...] = ()

    def with_rates(self, at: int, rates: Rates | None) -> "Ledger":
        """Time that is counted already stays as it is, since two writers' clocks may differ."""
        if rates == self.rates:
            return self
        return replace(self, since=max(at, self.since), rates=rates, entries=self.entries_until(at))

    def entries_until(self, end: int) -> tuple[Entry, ...]:
        """With those of the present rates."""
        if self.rates is None or end <= self.since:
            return self.entries
        start, packed = max(self.since, self._oldest_kept(end)), _pack(self.rates)
        first, last = (self._date(at).toordinal() for at in (start, end))
        midnights = (self._start_of(date.fromordinal(day)) for day in range(first + 1, last + 1))
        return (*self.entries, *(Entry(*ends, False, packed) for ends in pairwise(sorted({start, *midnights, end}))))

    def trimmed(self, largest: int = LARGEST) -> "Ledger":
        oldest, room = self._oldest_kept(self.since), largest - len(write_ledger(replace(self, entries=())))
        entries = [entry for entry in self.entries if entry.end > oldest]
        for period in (self._date, lambda at: self._date(at).replace(day=1)):
            if _size(entries) > room:
                entries = list(_merged(entries, period, _size(entries) - room))
        while entries and _size(entries) > room:
            del entries[0]
        return replace(self, entries=tuple(entries))

    @property
    def _zone(self) -> ZoneInfo:
        return load_zone(self.timezone)

    def _date(self, at: int) -> date:
        return datetime.fromtimestamp(at, self._zone).date()

    def _start_of(self, day: date) -> int:
        return int(Day(day, self._zone).start.timestamp())

    def _oldest_kept(self, now: int) -> int:
        today = self._date(now)
        year, month = divmod(today.year * 12 + today.month - 1 - MONTHS, 12)
        return self._start_of(date(year, month + 1, 1))


def write_ledger(ledger: Ledger) -> str:
    rates = None if ledger.rates is None else _pack(ledger.rates)
    return json.dumps({"format": FORMAT, **vars(ledger), "rates": rates}, separators=(",", ":"))


def read_ledger(text: str) -> Ledger:
    """Raises `ValueError`."""
    try:
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise LaterFormatError
        entries = tuple(
            Entry(int(start), int(end), bool(s), str(packed)) for start, end, s, packed in fields["entries"]
        )
        rates = None if fields["rates"] is None else _unpack(fields["rates"])
        name, owner, stack, timezone = (str(fields[key]) for key in ("name", "owner", "stack", "timezone"))
        ledger = Ledger(name, owner, stack, load_zone(timezone).key, int(fields["since"]), rates, entries)
    except (KeyError, TypeError, OverflowError, RecursionError, OSError) as error:
        raise ValueError(error) from None
    times = [0, *(at for entry in entries for at in entry[:2]), ledger.since, _LATEST]
    if times != sorted(times) or any(entry.start == entry.end for entry in entries):
        raise ValueError("its times are out of order")
    return ledger


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(entry.packed) + _AROUND_AN_ENTRY for entry in entries)


def _merged(entries: Sequence[Entry], period: Callable[[int], date], excess: int) -> Iterator[Entry]:
    """The oldest first, until so many bytes are free."""
    for run in _runs(entries, period):
        if excess > 0 and len(run) > 1:
            amounts = summed(part for entry in run for part in entry.amounts().items())
            merged = Entry(run[0].start, run[-1].end, True, _pack(amounts))
            excess -= _size(run) - _size([merged])
            yield merged
        else:
            yield from run


def _runs(entries: Sequence[Entry], period: Callable[[int], date]) -> Iterator[list[Entry]]:
    """Those of one period, with no unknown time between them."""
    for _, group in groupby(entries, lambda entry: period(entry.start)):
        run: list[Entry] = []
        for entry in group:
            if run and run[-1].end != entry.start:
                yield run
                run = []
            run.append(entry)
        yield run


def _pack(rates: Rates) -> str:
    return base64.b64encode(zlib.compress(json.dumps(rates, separators=(",", ":")).encode())).decode()


def _unpack(packed: str) -> dict[str, Rate]:
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(packed), _LARGEST_UNPACKED)
        return {name: Rate(*map(int, figures)) for name, figures in json.loads(text).items()}
    except (zlib.error, AttributeError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(error) from None
