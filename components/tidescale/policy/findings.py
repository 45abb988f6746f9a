"""What a rule reports. Only this module puts a resource's values into a message, so that no secret gets there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from tidescale.errors import printable
from tidescale.policy.declarations import Declaration, Scaler
from tidescale.policy.outlook import Outlook
from tidescale.schedule.timetable import Position

ORIGINAL = "only the cluster knows the original count"
SCHEDULE = "the schedule is not known yet"
PRESETS = "the presets are not known yet"
HOURS = "only the cluster knows the hours that teams have set"
COUNT = "a count in the schedule is not known yet"
TARGETS = "the targets are not known yet"
MANIFEST = "part of a manifest is not known yet"


def why_uncertain(outlook: Outlook) -> str:
    """The reason for a count that could be one of several."""
    return COUNT if outlook.unknown else ORIGINAL


@dataclass(frozen=True)
class Violation:
    declaration: Declaration
    what: str
    """Goes on from the declaration's title. It may hold values."""
    fix: str
    """It may hold Pulumi's names and the policy's settings, and no values."""
    when: str = ""
    sources: tuple[Declaration, ...] = ()
    """The other resources whose values went into it."""
    key: object = None
    """Tells apart the violations of one policy by one declaration. Each is reported once."""
    position: Position = None
    """The part of the schedule that is at fault."""
    secret: bool = False
    """Whether it rests on a secret that its sources do not count as one."""
    why: str = ""
    """Whole sentences on what a glob, a selector or a setting matched. It may hold values."""

    @property
    def text(self) -> str:
        declaration, what, when, why = self.declaration, self.what, self.when, self.why
        from_others = self.secret or any(source.secret for source in self.sources)
        if declaration.secret or from_others:
            what, why = "breaks this policy (the details hold a secret)", ""
            only_targets = isinstance(declaration, Scaler) and not declaration.secret_counts
            when = when if only_targets and not from_others else ""
        return printable(f"{what}{when and ', '}{when}. {why}{why and ' '}{self.fix}")

    def __str__(self) -> str:
        return f"{self.declaration.title!r} {self.text}"


@dataclass(frozen=True)
class NotChecked:
    declaration: Declaration
    reason: str
    """It holds no values."""


Findings: TypeAlias = Iterator[Violation | NotChecked]
