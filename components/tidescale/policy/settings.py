"""What users can set for each policy. The keys are those of Pulumi's `--policy-pack-config` file."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from tidescale.errors import InputError
from tidescale.inputs import InputModel, shown, under
from tidescale.schedule import parse_duration
from tidescale.schedule.durations import format_duration
from tidescale.schedule.replicas import read_replicas
from tidescale.schedule.spelling import is_bare_number

_MOST_PATTERNS = 1000
_LONGEST_PATTERN = 253
_PLACE = re.compile(r"!?([a-z0-9_.*?-]|\[!?[a-z0-9_.-]+\])+")
_COUNT = {"type": "integer", "minimum": 0}
_TEXTS = {"type": "array", "items": {"type": "string"}}


def _patterns(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise InputError(f'must be a list of names or globs, such as ["web-*"], not {shown(value)}.')
    if len(value) > _MOST_PATTERNS:
        raise InputError(f"has over {_MOST_PATTERNS:,} entries. Use globs, such as web-*.")
    for item in value:
        if not isinstance(item, str) or not 0 < len(item.strip()) <= _LONGEST_PATTERN:
            raise InputError(f"has {shown(item)}, which is not a name or a glob. Write, for example, web-*.")
    patterns = tuple(item.strip().lower() for item in value)
    if patterns and all(pattern.startswith("!") for pattern in patterns):
        raise InputError(
            f"matches nothing, because a pattern such as {shown(patterns[0])} only excludes names. "
            'Add the names to include, as in ["prod-*", "!prod-demo"].'
        )
    return patterns


def _places(value: object) -> tuple[str, ...]:
    """A pattern that can match nothing would switch its policy off without a word."""
    patterns = _patterns(value)
    for pattern in patterns:
        if not _PLACE.fullmatch(pattern):
            raise InputError(
                f"has {shown(pattern)}, which no stack or namespace can match. "
                'Give each bare name or glob an entry of its own, as in ["live", "live-*"].'
            )
    return patterns


def _count(value: object) -> int:
    if not is_bare_number(value) or not isinstance(count := read_replicas(value), int):
        raise InputError(f"{shown(value)} is not a count. Write a whole number, such as 3.")
    return count


def _hours(value: Any) -> float:
    if not is_bare_number(value) or not 0 <= float(value) < 1e12:
        raise InputError(f"{shown(value)} is not a number of hours. Write a number such as 500, or leave it out.")
    return float(value)


def _quorums(value: object) -> dict[str, int]:
    if not isinstance(value, Mapping):
        return {"*": _count(value)}
    found = {}
    for pattern, count in zip(_patterns(list(value)), value.values(), strict=True):
        try:
            found[pattern] = _count(count)
        except InputError as error:
            raise InputError(under((pattern,), error)) from None
    return found


def _interval(value: object) -> str:
    return format_duration(parse_duration(value) + timedelta(microseconds=999_999))


_Patterns = Annotated[tuple[str, ...], PlainValidator(_patterns), WithJsonSchema(_TEXTS)]
_Places = Annotated[tuple[str, ...], PlainValidator(_places), WithJsonSchema(_TEXTS)]
_Count = Annotated[int, PlainValidator(_count), WithJsonSchema(_COUNT)]
_Hours = Annotated[float | None, PlainValidator(_hours), WithJsonSchema({"type": "number", "minimum": 0})]
_Quorums = Annotated[
    Mapping[str, int],
    PlainValidator(_quorums),
    WithJsonSchema({"anyOf": [_COUNT, {"type": "object", "additionalProperties": _COUNT}]}),
]
_Interval = Annotated[str, PlainValidator(_interval), WithJsonSchema({"type": "string"})]


class PolicySettings(InputModel):
    exempt: _Patterns = Field((), description="The Pulumi names of resources that this policy skips.")


class Floor(PolicySettings):
    floor: _Count = Field(2, description="The fewest replicas in production.")
    production: _Places = Field(
        ("prod", "production", "prod-*", "*-prod"),
        description="The stacks and namespaces that are production, for every policy.",
    )


class Ceiling(PolicySettings):
    ceiling: _Count = Field(100, description="The most replicas of one workload.")


class Protected(PolicySettings):
    namespaces: _Places = Field((), description="The namespaces to protect, besides kube-system.")


class Availability(PolicySettings):
    floor: _Count = Field(2, description="The fewest replicas of a load balancer in production.")


class Volumes(PolicySettings):
    quorum: _Quorums = Field(
        {}, description="The fewest replicas of every StatefulSet, or a mapping from names or globs to counts."
    )
    allow_volume_deletion: bool = Field(False, description="Whether a program may allow the deletion of volumes.")


class Flapping(PolicySettings):
    interval: _Interval = Field("15m", description="The time between two refreshes.")


class Budget(PolicySettings):
    replica_hours: _Hours = Field(None, description="The most replica-hours in a week.")
    cpu_hours: _Hours = Field(None, description="The most requested CPU-hours in a week.")
    per: Literal["stack", "scaler"] = Field(
        "stack", description="Whether the budget is for the whole stack or for each scaler."
    )


class AllSettings(InputModel):
    """The settings of all policies. Each field is named after its policy."""

    production_floor: Floor = Floor()
    replica_ceiling: Ceiling = Ceiling()
    protected_namespaces: Protected = Protected()
    load_balancer_availability: Availability = Availability()
    single_owner: PolicySettings = PolicySettings()
    volume_safety: Volumes = Volumes()
    dead_rules: PolicySettings = PolicySettings()
    flapping: Flapping = Flapping()
    replica_hour_budget: Budget = Budget()
    schedule_required: PolicySettings = PolicySettings()

    def of(self, policy: str) -> PolicySettings:
        found: PolicySettings = getattr(self, policy.replace("-", "_"))
        return found
