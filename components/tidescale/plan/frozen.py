"""Dataclasses that a pass makes tens of thousands of."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen_for_mypy(cls: type[Class]) -> type[Class]:
    """One that is frozen at run time too takes five times as long to make."""
    return dataclass(slots=True)(cls)
