"""A scheduled job, apart from the system that runs it."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import timedelta

from tidescale.engine.stored import declared_order
from tidescale.jobs.project import Command, Project
from tidescale.plan.spec import ScalerSpec
from tidescale.schedule.durations import format_duration

# For installing, for starting Pulumi and for the writes.
_WORK = timedelta(minutes=20)


@dataclass(frozen=True)
class Job:
    name: str
    """Lower-case letters, digits and dashes."""
    project: Project
    changes: Set[int]
    """As `firings.changes_of` gives them."""
    every: timedelta
    lock_wait: timedelta
    waits: timedelta = timedelta(0)
    """The longest that the scalers may wait for their orders."""
    custom_hours: bool = False

    @property
    def command(self) -> Command:
        options = f"--stack={self.project.stack}", f"--lock-wait={format_duration(self.lock_wait)}"
        return *self.project.tidescale, "job", "--run", *options

    @property
    def minutes(self) -> int:
        """Its time limit. A run that is killed leaves the stack locked, so this is past all that a sound run takes."""
        return math.ceil((self.lock_wait + self.waits + _WORK) / timedelta(minutes=1))

    def timing(self, indent: str = "") -> str:
        """As comment lines, of which all but the first are indented."""
        every = format_duration(self.every)
        lines = [
            f"In UTC: each change of the coming year, in summer and in winter time, and a catch-up run every {every}."
        ]
        if self.custom_hours:
            lines.append(
                f"Custom hours wait for the catch-up run, so up to {every}. `tidescale watch` keeps them on time."
            )
        return f"\n{indent}".join(f"# {line}" for line in lines)

    @property
    def enter(self) -> list[Command]:
        """What leads from the repository's root to the project, if anything must."""
        return [] if self.project.folder == "." else [("cd", f"./{self.project.folder}")]


@dataclass(frozen=True)
class Written:
    crons: Sequence[str]
    text: str


def longest_waits(scalers: Sequence[ScalerSpec]) -> timedelta:
    waits = (scaler.ready_timeout * (len({target.order for target in scaler.targets} or {0}) - 1) for scaler in scalers)
    declared = [scaler for scaler in scalers if declared_order(scaler) is not None]
    longest = max((scaler.ready_timeout for scaler in declared), default=timedelta(0))
    return sum(waits, longest * (len(set(map(declared_order, declared))) - 1))
