"""Reads an object that may have been written by hand, and names the field that is wrong."""

import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tidescale.capacity.model.sharing import EMPTY, FrozenMap, shared
from tidescale.errors import InputError, Problem
from tidescale.inputs import shown, suggestion
from tidescale.plan.quantity import thousandths

PathElement = str | int


class Fields:
    """A mapping in an object. An absent or null field reads as empty, as it does for the API server."""

    __slots__ = ("_path", "raw")

    def __init__(self, raw: object, path: tuple[PathElement, ...] = ()) -> None:
        self._path = path
        if not isinstance(raw, dict) and not isinstance(raw, Mapping):
            raise self.refusal(f"must be a mapping, not {shown(raw)}. Check its indentation.")
        self.raw: Mapping[str, Any] = raw

    def refusal(self, message: str, *steps: PathElement) -> InputError:
        return InputError([Problem(message, (*self._path, *steps))])

    def has(self, key: str) -> bool:
        return self.raw.get(key) is not None

    def part(self, key: str) -> "Fields":
        found = self.raw.get(key)
        return Fields(EMPTY if found is None else found, (*self._path, key))

    def parts(self, key: str) -> list["Fields"]:
        return [Fields(item, (*self._path, key, index)) for index, item in enumerate(self.items(key))]

    def items(self, key: str) -> Sequence[Any]:
        found = self.raw.get(key)
        if found is None:
            return ()
        if not isinstance(found, list | tuple):
            raise self.refusal(f"must be a list, not {shown(found)}. Start each item with a dash.", key)
        return found

    def text(self, key: str) -> str:
        found = self.raw.get(key)
        return "" if found is None else self._text(found, key)

    def required(self, key: str) -> str:
        if not (found := self.text(key)):
            raise self.refusal("is required. Add it.", key)
        return found

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self._text(item, key, index) for index, item in enumerate(self.items(key)))

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        found = self.required(key) if default is None else self.text(key) or default
        if found not in choices and found != default:
            fix = suggestion(found, choices) or f" Write one of {', '.join(choices)}."
            raise self.refusal(f"cannot be {shown(found)}.{fix}", key)
        return found

    def flag(self, key: str) -> bool:
        found = self.raw.get(key)
        if found is not None and not isinstance(found, bool):
            raise self.refusal(f"must be true or false, without quotes, not {shown(found)}.", key)
        return bool(found)

    def number(self, key: str, default: int = 0, least: int | None = 0) -> int:
        found = self.raw.get(key)
        if found is None:
            return default
        # Pulumi hands integers over as floats.
        number = int(found) if isinstance(found, float) and found.is_integer() else found
        if not isinstance(number, int) or isinstance(number, bool):
            raise self.refusal(f"must be a whole number, without quotes, not {shown(found)}.", key)
        if least is not None and number < least:
            raise self.refusal(f"must be {least} or more, not {shown(number)}.", key)
        return number

    def labels(self, key: str) -> FrozenMap[str]:
        if self.raw.get(key) is None:
            return EMPTY
        labels = self.part(key)
        return shared(FrozenMap({sys.intern(str(name)): labels.text(name) for name in labels.raw}))

    def amounts(self, key: str) -> FrozenMap[int]:
        if self.raw.get(key) is None:
            return EMPTY
        amounts = self.part(key)
        return shared(FrozenMap({str(name): amounts._amount(name) for name in amounts.raw}))

    def _amount(self, key: str) -> int:
        found = self.raw[key]
        if found is None:
            return 0
        if not isinstance(found, str | int | float):
            raise self.refusal(f"must be a quantity such as 500m or 2Gi, not {shown(found)}.", str(key))
        try:
            return thousandths(found)
        except InputError as error:
            raise self.refusal(str(error), str(key)) from None

    def _text(self, found: object, *steps: PathElement) -> str:
        if not isinstance(found, str):
            raise self.refusal(f"must be text, not {shown(found)}. Put it in quotes.", *steps)
        return sys.intern(str(found))
