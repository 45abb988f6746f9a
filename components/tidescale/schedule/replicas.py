"""What a rule asks for: a count, the original, a share of it, or bounds."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeAlias

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from tidescale.errors import InputError
from tidescale.inputs import InputModel, shown, suggestion
from tidescale.schedule.spelling import is_bare_number, tidy

_MOST_REPLICAS = 100_000
_LARGEST_PERCENTAGE = 10_000
_PERCENTAGE = re.compile(r"0*([0-9]+)(?:\.([0-9]+))? ?%")
_SIGNED = re.compile(r"\+ ?[0-9.]|-[0.]+(?:e|$)")

CHOICES = "a count such as 3, original, a share such as 50%, or bounds such as {min: 2, max: 8}"


class Share(str):
    """A share of a workload's original count. It equals its own text, such as `"50%"`."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        refuse_sign(text)
        found = _PERCENTAGE.fullmatch(tidy(text)) if isinstance(text, str) else None
        if found is None:
            raise InputError(f"{shown(text)} is not a share. Write a percentage of 0 or more, such as 50% or 12.5%.")
        number = f"{found[1]}.{found[2] or ''}".rstrip("0").rstrip(".")
        if Fraction(number) > _LARGEST_PERCENTAGE:
            raise InputError(f"{shown(text)} is too large. A share is at most {_LARGEST_PERCENTAGE}%.")
        return super().__new__(cls, f"{number}%")

    @property
    def percent(self) -> Fraction:
        return Fraction(self[:-1])

    def of(self, original: int) -> int:
        """This share of a count, rounded up."""
        return math.ceil(self.percent * original / 100)


def refuse_sign(value: object) -> None:
    """Whoever writes `+3` means three more, and would get three. Any other negative number has an error of its own."""
    if isinstance(value, str) and _SIGNED.match(tidy(value)):
        raise InputError(
            f"{shown(value)} has a sign, but a count is not added to what is there. Write the total, without a sign."
        )


def _read_count(value: object, choices: str) -> int:
    refuse_sign(value)
    number = float(tidy(value)) if isinstance(value, str) and is_bare_number(value) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or number != number:
        raise InputError(f"{shown(value)} is not a count. Write {choices}.")
    if number < 0:
        raise InputError(f"{shown(value)} is negative. Write a count of 0 or more.")
    if number > _MOST_REPLICAS:
        raise InputError(f"{shown(value)} is over the limit of {_MOST_REPLICAS:,} replicas. Write a smaller count.")
    if number != int(number):
        raise InputError(f"{shown(value)} is not a whole number. Write {choices}.")
    if isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}\.000", tidy(value)):
        whole = int(number)
        raise InputError(f"{shown(value)} is {whole} in some countries and {whole}000 in others. Write one of those.")
    return int(number)


Bound: TypeAlias = int | Share


def _read_bound(value: object, info: ValidationInfo) -> Bound | None:
    if value is None:
        return None
    is_share = isinstance(value, str) and tidy(value).endswith("%")
    bound = Share(str(value)) if is_share else _read_count(value, "a count such as 3, or a share such as 200%")
    least = info.data.get("min")
    if isinstance(bound, Share):
        crossed = isinstance(least, Share) and least.percent > bound.percent
    else:
        crossed = isinstance(least, int) and least > bound
    if crossed:
        raise InputError(f"{bound} is less than min, which is {least}. Swap them, or leave one out.")
    return bound


def _bound_to_json(bound: Bound | None) -> int | str | None:
    return str(bound) if isinstance(bound, Share) else bound


_BoundField: TypeAlias = Annotated[Bound | None, PlainValidator(_read_bound), PlainSerializer(_bound_to_json)]


class Bounds(InputModel):
    """Limits on a workload's own count: `min` only ever raises it, and `max` only ever lowers it.

    Each is a count, or a share of the workload's own count. Where a count and a share disagree, the count wins.
    """

    min: _BoundField = None
    max: _BoundField = None

    if TYPE_CHECKING:

        def __init__(self, *, min: int | str | None = None, max: int | str | None = None) -> None: ...

    def limits(self, own_min: int, own_max: int) -> tuple[int | None, int | None]:
        """Both as counts. A share in `min` is one of `own_min`, and a share in `max` is one of `own_max`."""
        floor = self.min.of(own_min) if isinstance(self.min, Share) else self.min
        ceiling = self.max.of(own_max) if isinstance(self.max, Share) else self.max
        if floor is None or ceiling is None or floor <= ceiling:
            return floor, ceiling
        return (ceiling, ceiling) if isinstance(self.min, Share) else (floor, floor)

    def of(self, original: int) -> int:
        """The count that is due for a workload with that count of its own."""
        return within(original, self.limits(original, original))

    @model_validator(mode="after")
    def _bound_something(self) -> Self:
        if self.min is None and self.max is None:
            raise InputError("bounds need a min, a max or both. For no bounds, write original.")
        return self

    def __str__(self) -> str:
        if self.max is None:
            return f"at least {self.min}"
        if self.min is None:
            return f"at most {self.max}"
        if isinstance(self.min, Share) != isinstance(self.max, Share):
            return f"at least {self.min}, at most {self.max}"
        return f"exactly {self.min}" if self.min == self.max else f"{self.min} to {self.max}"


def within(count: int, limits: tuple[int | None, int | None]) -> int:
    floor, ceiling = limits
    raised = max(count, floor or 0)
    return raised if ceiling is None else min(raised, ceiling)


Replicas: TypeAlias = int | Literal["original"] | Share | Bounds


def read_replicas(value: object) -> Replicas:
    """Read any spelling of `replicas` or `default`."""
    if isinstance(value, Bounds | Mapping):
        return Bounds.model_validate(value)
    if isinstance(value, str):
        text = tidy(value)
        if text == "original":
            return "original"
        if text.endswith("%"):
            return Share(value)
        if near := suggestion(text, ["original"]):
            raise InputError(f"{shown(value)} is not a count.{near}")
    return _read_count(value, CHOICES)


def replicas_to_json(replicas: Replicas) -> int | str | dict[str, int | str]:
    """As a schedule file spells it: `3`, `"original"`, `"50%"` or `{"min": 6}`."""
    if isinstance(replicas, Bounds):
        return replicas.model_dump(exclude_none=True)
    return replicas if isinstance(replicas, int) else str(replicas)


ReplicasField: TypeAlias = Annotated[Replicas, PlainValidator(read_replicas), PlainSerializer(replicas_to_json)]
