"""One rule of a schedule, and the checks that need no other rule."""

from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated, TypeAlias

from pydantic import BeforeValidator, Field, ValidationInfo, field_serializer, field_validator

from tidescale.errors import InputError
from tidescale.inputs import InputModel, shown
from tidescale.schedule.days import read_days
from tidescale.schedule.durations import format_duration, parse_duration
from tidescale.schedule.edges import check_pair, read_end, read_start
from tidescale.schedule.replicas import CHOICES, Bounds, ReplicasField
from tidescale.schedule.spelling import is_bare_number, tidy
from tidescale.schedule.zones import read_zone

_LONGEST_NAME = 200
_LONGEST_RAMP = timedelta(days=7)
_RAMP_STEPS = range(2, 101)
_USUAL_RAMP_STEPS = 5


def read_name(value: object) -> str:
    """A rule's name, as text."""
    # Pulumi config gives `name: 2027` as a number and `name: true` as a boolean, and other YAML readers give dates.
    name = shown(value) if isinstance(value, int | float | date) else value
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{shown(value)} is not a name. Write some text, such as office.")
    name = name.strip()
    if len(name) > _LONGEST_NAME:
        raise InputError(f"{shown(name)} is too long. A name has at most {_LONGEST_NAME} characters.")
    if any(letter < " " or "\x7f" <= letter <= "\x9f" or "\ud800" <= letter <= "\udfff" for letter in name):
        raise InputError(f"{shown(name)} has a line break or another unprintable character. Take it out.")
    return name


def _whole_seconds(value: object) -> timedelta:
    duration = parse_duration(value)
    if duration.microseconds:
        raise InputError(f"{shown(value)} has a fraction of a second. Round it to whole seconds.")
    return duration


def _read_ramp(value: object) -> timedelta:
    ramp = _whole_seconds(value)
    if ramp > _LONGEST_RAMP:
        raise InputError(f"{shown(value)} is too long. A ramp is at most {_LONGEST_RAMP.days}d.")
    return ramp


def _optional(read: Callable[[object], object]) -> BeforeValidator:
    """Reads a field that may be left out. An empty list or no time at all counts as left out."""
    return BeforeValidator(lambda value: None if value is None else read(value) or None)


SkipField: TypeAlias = Annotated[tuple[str, ...] | None, _optional(read_days)]


class Rule(InputModel):
    """A set of windows, and the replicas that are due while one is open.

    A window includes its start and excludes its end. Every field takes what people type, and keeps it in one
    spelling: `start="7:30 pm"` becomes `"19:30"`.
    """

    name: Annotated[str | None, _optional(read_name)] = None
    """Shown wherever the rule decides. Without one, the rule is called by its position: `rule 2`."""
    timezone: Annotated[str | None, _optional(read_zone)] = None
    """An IANA name, where it differs from the schedule's."""
    days: tuple[str, ...] | None = None
    """The local dates on which a window starts; by default, all."""
    skip: SkipField = None
    """The local dates on which none does."""
    start: Annotated[str | None, _optional(read_start)] = None
    """A time of day, a cron expression, or a date and time. Without one, the windows are whole days."""
    duration: timedelta | None = None
    """How long a window stays open, in elapsed time. A `start` needs either this or `end`."""
    end: str | None = Field(default=None, validate_default=True)
    """A window closes at the first of these that is later than its start on the wall clock."""
    lead: Annotated[timedelta | None, _optional(_whole_seconds)] = None
    """How much earlier each window opens. Its end stays."""
    ramp: Annotated[timedelta | None, _optional(_read_ramp)] = None
    """How long the steps to `replicas` take before each window opens, and the steps back after it ends."""
    ramp_steps: int | None = Field(default=None, validate_default=True)
    """How many steps each of those has; by default, 5."""
    replicas: ReplicasField = Field(description=f"Write {CHOICES}.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            name: str | None = None,
            timezone: str | tzinfo | None = None,
            days: str | date | Collection[str | date] | None = None,
            skip: str | date | Collection[str | date] | None = None,
            start: str | time | date | None = None,
            duration: str | timedelta | None = None,
            end: str | time | datetime | None = None,
            lead: str | timedelta | None = None,
            ramp: str | timedelta | None = None,
            ramp_steps: int | None = None,
            replicas: int | str | Bounds | Mapping[str, int | str | None],
        ) -> None: ...

    # A check between fields sits on the later field, so that it is reported along with the other fields' problems.
    # `info.data` lacks a field that was refused, and holds None for one that was left out.

    @field_validator("days", mode="before")
    @classmethod
    def _read_days(cls, value: object) -> tuple[str, ...] | None:
        days = None if value is None else read_days(value)
        if days == ():
            raise InputError("is empty, so the rule would never apply. Name some days, or leave it out for all.")
        return days

    @field_validator("duration", mode="before")
    @classmethod
    def _read_duration(cls, value: object, info: ValidationInfo) -> timedelta | None:
        if value is None:
            return None
        duration = _whole_seconds(value)
        if not duration:
            raise InputError("is zero, so the window would never be open. Write a length of time, such as 90m.")
        if info.data.get("start", "") is None:
            raise InputError("needs a start. Add one, or leave duration out for whole days.")
        return duration

    @field_validator("end", mode="before")
    @classmethod
    def _read_end(cls, value: object, info: ValidationInfo) -> str | None:
        no_start, no_duration = (info.data.get(field, "") is None for field in ("start", "duration"))
        if value is None:
            if no_duration and not no_start:
                raise InputError("is missing. A rule with a start needs either an end or a duration.")
            return None
        end = read_end(value)
        if no_start:
            raise InputError("needs a start. Add one, or leave end out for whole days.")
        if not no_duration:
            raise InputError("cannot be given along with duration. Keep one of the two.")
        if "start" in info.data:
            check_pair(info.data["start"], end)
        return end

    @field_validator("ramp_steps", mode="before")
    @classmethod
    def _read_ramp_steps(cls, value: object, info: ValidationInfo) -> int | None:
        ramp = info.data.get("ramp")
        if value is None and ramp is None:
            return None
        number = _USUAL_RAMP_STEPS if value is None else value
        number = float(tidy(number)) if isinstance(number, str) and is_bare_number(number) else number
        if not isinstance(number, int | float) or number not in _RAMP_STEPS:
            raise InputError(
                f"{shown(value)} is not a number of steps. Write a whole number from {_RAMP_STEPS[0]} to "
                f"{_RAMP_STEPS[-1]}. For a single early step, use lead in the place of ramp."
            )
        if ramp is None and "ramp" in info.data:
            raise InputError("needs a ramp. Add one, such as ramp: 30m, or leave ramp_steps out.")
        if ramp and ramp.total_seconds() < number:
            raise InputError(
                f"{int(number)} steps in {format_duration(ramp)} are under a second each. "
                "Lengthen the ramp, or take fewer steps."
            )
        return int(number)

    @field_serializer("duration", "lead", "ramp", when_used="json-unless-none")
    def _spell_duration(self, duration: timedelta) -> str:
        return format_duration(duration)
