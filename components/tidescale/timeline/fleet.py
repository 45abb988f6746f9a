"""A scaler's workloads, as far as they matter for what a schedule uses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tidescale.plan.autoscaling import is_zero
from tidescale.plan.original import count_due, range_due
from tidescale.schedule import Bounds, Replicas, Schedule


@dataclass(frozen=True, slots=True)
class FleetWorkload:
    original: int
    bounds: tuple[int, int] | None = None
    """Its autoscaler's own. Load cannot be foreseen, so it is taken to stay as near its original as bounds let it."""
    millicores: int = 0
    memory: int = 0
    """What one pod requests, in bytes."""

    def count(self, due: Replicas) -> int:
        if self.bounds is None or is_zero(due):
            return count_due(due, self.original)
        if self.original == 0 and count_due(due, 0) == 0:
            return 0
        low, high = range_due(due, self.bounds)
        return min(max(self.original, low), high)


@dataclass(frozen=True)
class Usage:
    """Replicas and their requests: at one time, or multiplied by hours."""

    replicas: float = 0
    cores: float = 0
    gibibytes: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.replicas + other.replicas, self.cores + other.cores, self.gibibytes + other.gibibytes)

    def __mul__(self, times: float) -> "Usage":
        return Usage(self.replicas * times, self.cores * times, self.gibibytes * times)


@dataclass(frozen=True)
class Fleet:
    members: tuple[FleetWorkload, ...]
    assumed: bool = False
    """Its one member stands in for workloads that are not known."""
    _usage: dict[Replicas, Usage] = field(default_factory=dict, init=False, compare=False, repr=False)

    def usage(self, due: Replicas) -> Usage:
        if due not in self._usage:
            each = (
                Usage(1, member.millicores / 1000, member.memory / 2**30) * (member.count(due) * alike)
                for member, alike in Counter(self.members).items()
            )
            self._usage[due] = sum(each, Usage())
        return self._usage[due]

    def count(self, due: Replicas) -> int:
        return round(self.usage(due).replicas)

    @property
    def without_requests(self) -> dict[str, int]:
        return {
            "cpu": sum(not member.millicores for member in self.members),
            "memory": sum(not member.memory for member in self.members),
        }


def likely_original(schedules: Iterable[Schedule], due: Sequence[Replicas]) -> int:
    """A count to draw schedules with when no workload is known, given what is due on the days shown."""
    asked = (one for schedule in schedules for one in schedule.possible_replicas)
    if all(isinstance(one, int) for one in asked):
        return max(1, *(count_due(one, 0) for one in due))
    distinct: set[Replicas] = {"original", *due}
    ceilings = (one.max for one in distinct if isinstance(one, Bounds) and one.min is None)
    ceiling = max((one for one in ceilings if isinstance(one, int)), default=0)
    # With 1, half of it would look the same as all of it, and so would a ceiling.
    return max(sorted({*range(1, 11), ceiling + 1}), key=lambda count: len({count_due(one, count) for one in distinct}))
