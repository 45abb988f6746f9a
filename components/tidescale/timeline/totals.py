"""What a schedule uses over a period, beside what its workloads would use without it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tidescale.schedule.spans import Span
from tidescale.timeline.fleet import Fleet, Usage
from tidescale.timeline.period import hours


@dataclass(frozen=True)
class Prices:
    """For one hour of one core and of one GiB, in any one currency."""

    cpu: float | None = None
    memory: float | None = None

    def of(self, used: Usage) -> float:
        return used.cores * (self.cpu or 0) + used.gibibytes * (self.memory or 0)

    def saving(self, base: Usage, used: Usage) -> float:
        """From the two costs as they are shown, so that the figures add up."""
        return round(round(self.of(base), 2) - round(self.of(used), 2), 2)


@dataclass(frozen=True)
class Totals:
    """Each is usage multiplied by hours."""

    scheduled: Usage = field(default_factory=Usage)
    always_on: Usage = field(default_factory=Usage)
    """With every workload at its original count all the time."""
    at_peak: Usage = field(default_factory=Usage)
    """With the most that is ever due, or else the originals, all the time."""
    before: Usage = field(default_factory=Usage)
    """Under the schedule that is compared with, if there is one."""

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.scheduled + other.scheduled,
            self.always_on + other.always_on,
            self.at_peak + other.at_peak,
            self.before + other.before,
        )

    @property
    def grows(self) -> bool:
        """Whether the schedule ever asks for more than the originals."""
        return self.at_peak.replicas > self.always_on.replicas


def add_up(fleet: Fleet, spans: Sequence[Span], before: Sequence[Span] = ()) -> Totals:
    def used(some: Sequence[Span]) -> Usage:
        return sum((fleet.usage(span.replicas) * hours(span.start, span.end) for span in some), Usage())

    length = hours(spans[0].start, spans[-1].end)
    own = fleet.usage("original")
    peak = max(own, *(fleet.usage(span.replicas) for span in spans), key=lambda usage: usage.replicas)
    return Totals(used(spans), own * length, peak * length, used(before))
