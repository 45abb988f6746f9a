"""A whole schedule: how it is read, and what it says is due."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import Field, ValidationInfo, field_validator, model_validator

from tidescale.errors import InputError, Problem
from tidescale.inputs import InputModel, shown, under
from tidescale.schedule.document import Document, load_file, load_text
from tidescale.schedule.edges import check_order
from tidescale.schedule.instants import check_year, format_instant
from tidescale.schedule.pulumi_config import settle_stamps
from tidescale.schedule.ramp_checks import ramp_problems
from tidescale.schedule.replicas import CHOICES, Bounds, Replicas, ReplicasField, replicas_to_json
from tidescale.schedule.rule import Rule, SkipField, read_name
from tidescale.schedule.timetable import Timetable, by_position, compile_rules
from tidescale.schedule.tree import FEWER_RULES, MOST_RULES
from tidescale.schedule.wall import to_datetime, to_seconds
from tidescale.schedule.zones import load_zone, read_zone

# The validation context of text that reaches us as it was typed, and not by way of Pulumi config.
FROM_FILE = object()

_S = TypeVar("_S", bound="Schedule")


@dataclass(frozen=True)
class Decision:
    """What is due, why, and for how long."""

    replicas: Replicas
    rule: str | None
    """The name of the rule that won, or None for the default."""
    until: datetime | None
    """When `replicas` next changes, in UTC, or None if it does not within 400 days."""

    def to_json(self) -> dict[str, Any]:
        """Plain values under the keys `replicas`, `rule` and `until`."""
        until = format_instant(self.until) if self.until else None
        return {"replicas": replicas_to_json(self.replicas), "rule": self.rule, "until": until}


class Schedule(InputModel):
    """How many replicas are due when. The first rule with an open window wins, and `default` applies while none is.

    Build one in Python, from a mapping such as Pulumi config (`Schedule.model_validate`), or from a file
    (`Schedule.from_file`). Each raises `InputError`, which lists every problem.
    """

    timezone: str = Field(description="Write an IANA name, such as Europe/Berlin or UTC.")
    default: ReplicasField = Field(description=f"Write what applies while no rule does: {CHOICES}.")
    skip: SkipField = None
    """The local dates on which no rule's window starts."""
    rules: tuple[Rule, ...] = ()

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            timezone: str | tzinfo,
            default: int | str | Bounds | Mapping[str, int | str | None],
            skip: str | date | Collection[str | date] | None = None,
            rules: Sequence[Rule | Mapping[str, Any]] = (),
        ) -> None: ...

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a YAML 1.2 or JSON file. Each problem names its line."""
        return read_document(cls, load_file(path))

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        """Read the contents of a schedule file, with the same checks and limits as `from_file`."""
        return read_document(cls, load_text(json_data), **options)

    @property
    def possible_replicas(self) -> frozenset[Replicas]:
        """All that it can ever ask for, with the steps of its ramps."""
        return timetable_of(self).possible_replicas

    def at(self, instant: datetime) -> Decision:
        """What is due at an instant, which must have a time zone."""
        if not isinstance(instant, datetime) or instant.utcoffset() is None:
            raise InputError(
                f"{shown(instant)} is not a datetime with a time zone. Pass one such as datetime.now(UTC)."
            )
        check_year(instant)
        timetable = timetable_of(self)
        position, until = timetable.decide(to_seconds(instant))
        return Decision(
            timetable.due(position), timetable.name(position), None if until is None else to_datetime(until)
        )

    @field_validator("timezone", mode="before")
    @classmethod
    def _read_timezone(cls, value: object) -> str:
        return read_zone(value)

    @field_validator("rules", mode="before")
    @classmethod
    def _read_rules(cls, value: object, info: ValidationInfo) -> tuple[Rule, ...]:
        if value is None:
            return ()
        if not isinstance(value, list | tuple):
            raise InputError(f"must be a list of rules, not {shown(value)}. In YAML, begin each rule with a dash.")
        if len(value) > MOST_RULES:
            raise InputError(f"has {len(value):,} rules, and the limit is {MOST_RULES:,}. {FEWER_RULES}")
        rules, problems = [], list(_repeated_names(value))
        for index, entry in enumerate(value):
            try:
                rules.append(_read_rule(entry, info.data.get("timezone"), from_file=info.context is FROM_FILE))
            except InputError as error:
                problems += under((index,), error)
        if problems:
            raise InputError(sorted(problems, key=lambda problem: problem.path[0]))
        return tuple(rules)

    @model_validator(mode="after")
    def _check_ramps(self) -> Self:
        if any(rule.ramp for rule in self.rules) and (problems := ramp_problems(timetable_of(self))):
            raise InputError(problems)
        return self


def timetable_of(schedule: Schedule) -> Timetable:
    return compile_rules(schedule.timezone, schedule.default, schedule.skip, schedule.rules)


def read_document(model: type[_S], document: Document, **options: Any) -> _S:
    """The schedule in a document. The problems of its text and of its fields are raised together, in line order."""
    problems = list(document.problems)
    try:
        schedule = model.model_validate(document.data, **{**options, "context": FROM_FILE})
    except InputError as error:
        problems += map(document.locate, error.problems)
    if problems:
        raise InputError(sorted(problems, key=lambda problem: problem.line or 0))
    return schedule


def _read_rule(entry: object, timezone: str | None, *, from_file: bool) -> Rule:
    """A rule, with the checks that need its zone. `timezone` is the schedule's, or None if that was refused."""
    if isinstance(entry, Mapping):
        with suppress(InputError):  # a bad zone is reported by its own field
            zone = load_zone(read_zone(entry["timezone"]) if entry.get("timezone") else timezone or "UTC")
            entry = settle_stamps(entry, zone, from_file=from_file)
    rule = Rule.model_validate(entry)
    if rule.start and rule.end and (timezone := rule.timezone or timezone):
        try:
            check_order(rule.start, rule.end, load_zone(timezone))
        except InputError as error:
            raise InputError(under(("end",), error)) from None
    return rule


def _repeated_names(entries: Sequence[object]) -> Iterator[Problem]:
    """Works on the entries as given, so that a rule's other problems do not hide this one."""
    taken: dict[str, int] = {}
    for index, entry in enumerate(entries):
        typed = entry.get("name") if isinstance(entry, Mapping) else entry.name if isinstance(entry, Rule) else None
        try:
            name = by_position(index) if typed is None else read_name(typed)
        except InputError:
            continue
        first = taken.setdefault(name.casefold(), index)
        if first != index:
            yield Problem(f"{shown(name)} is also the name of rules[{first}]. Give each its own.", (index, "name"))
