"""Reads the parts of an object that no API server has checked."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from tidescale.errors import InputError, Problem
from tidescale.inputs import shown, suggestion, under

Parsed = TypeVar("Parsed")


@dataclass(frozen=True, slots=True)
class Field:
    """A value and its path. An absent one reads as empty; one of the wrong type raises `InputError`."""

    value: Any
    path: tuple[str | int, ...] = ()

    def __getitem__(self, key: str) -> "Field":
        return Field(self._mapping().get(key), (*self.path, key))

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def entries(self) -> list["Field"]:
        if not isinstance(self.value, list | None):
            raise self.refusal(f"must be a list, not {shown(self.value)}.")
        return [Field(item, (*self.path, index)) for index, item in enumerate(self.value or ())]

    def text(self) -> str:
        if isinstance(self.value, Mapping | list):
            raise self.refusal(f"must be text, not {shown(self.value)}.")
        if isinstance(self.value, bool):
            return shown(self.value)
        return "" if self.value is None else str(self.value)

    def texts(self) -> dict[str, str]:
        return {str(key): Field(value, (*self.path, str(key))).text() for key, value in self._mapping().items()}

    def count(self, absent: int = 0) -> int:
        if self.value is None:
            return absent
        if not re.fullmatch(r"[0-9]{1,10}", self.text().strip()):
            raise self.refusal(f"must be a whole number of 0 or more, not {shown(self.value)}.")
        return int(self.text())

    def flag(self, absent: bool = False) -> bool:
        # Kubernetes reads YAML 1.1, which has the other four.
        word = self.text().lower() or shown(absent)
        if word not in ("true", "yes", "on", "false", "no", "off"):
            raise self.refusal(f"must be true or false, not {shown(self.value)}.")
        return word in ("true", "yes", "on")

    def parsed(self, parse: Callable[[str], Parsed], absent: str = "") -> Parsed:
        text = self.text() or absent
        with self.located():
            return parse(text)

    def unknown_keys(self, *known: str) -> Iterator[str]:
        """A sentence for each key of a mapping that is none of these."""
        for key in map(str, self._mapping()):
            if key not in known:
                yield f"the field {shown(key)} is not known, so it is ignored.{suggestion(key, known)}"

    def refusal(self, message: str) -> InputError:
        return InputError([Problem(message, self.path)])

    @contextmanager
    def located(self) -> Iterator[None]:
        """Puts this field's path on what is refused meanwhile."""
        try:
            yield
        except InputError as error:
            raise InputError(under(self.path, error)) from None
        except ValueError as error:
            raise self.refusal(str(error)) from None

    def _mapping(self) -> Mapping[Any, Any]:
        if not isinstance(self.value, Mapping | None):
            raise self.refusal(f"must be a mapping, not {shown(self.value)}.")
        return self.value or {}
