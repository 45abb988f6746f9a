"""How many servers HAProxy must have room for, so that scaling a backend needs no reload."""

from tidescale.balancer.route import MOST_SLOTS
from tidescale.errors import InputError
from tidescale.plan.original import count_due
from tidescale.schedule import Schedule

_UNKNOWN_PEAK = 100
_FEWEST = 32


def counts_of(schedule: Schedule, original: int) -> list[int]:
    """Every count that the schedule asks for."""
    return [count_due(due, original) for due in schedule.possible_replicas]


def slots_for(peak: int | None, max_backends: int | None) -> int:
    """`peak` is the most that the backend's own schedule asks for, where that is known."""
    if max_backends is not None and peak is not None and max_backends < peak:
        raise InputError(
            f"max_backends is {max_backends}, but the backend's schedule reaches {peak} pods. "
            "Raise max_backends, or leave it out."
        )
    if (needed := max(max_backends or 0, peak or 0)) > MOST_SLOTS:
        raise InputError(
            f"a backend of {needed} pods is over the limit of {MOST_SLOTS}. "
            "Set backend to the name of a Service that is not headless."
        )
    if max_backends is not None or peak is None:
        return max_backends or _UNKNOWN_PEAK
    # Room for a rollout's extra pods and a count raised by hand, in steps, so that small edits change nothing.
    return min(max(_FEWEST, 1 << (2 * peak - 1).bit_length()), MOST_SLOTS)
