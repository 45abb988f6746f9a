"""The errors that tidescale raises on purpose. Each names its cause and its fix."""

import functools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self


class TidescaleError(Exception):
    """Something that the user can put right. Its message is written for them and needs no traceback."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Pulumi prints a traceback for any exception but its own RunError. So inside a Pulumi program each of our
        # errors is one of those too, without the pure packages importing Pulumi.
        run_error = getattr(sys.modules.get("pulumi"), "RunError", None)
        actual: Any = cls
        if run_error is not None and not issubclass(cls, run_error):
            actual = _joined(actual, run_error)
        error: Self = super().__new__(actual, *args)
        return error

    def __str__(self) -> str:
        return without_passwords(super().__str__())


def without_passwords(text: str) -> str:
    """A message may pass on what a library or Pulumi says of a proxy, a server or a backend."""
    return re.sub(r"(?<=://)[^/\s]*@", "***@", text)


@functools.cache
def _joined(ours: Any, theirs: Any) -> Any:
    def reduce(error: TidescaleError) -> tuple[Any, ...]:
        # Pickle finds a class by its name, and that name belongs to the plain class.
        return ours, error.args, vars(error)

    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__, "__reduce__": reduce})


def printable(text: str) -> str:
    """A label, a name or an error from a cluster is text, and must not move the terminal's cursor."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input, and where it is."""

    message: str
    path: tuple[str | int, ...] = ()
    file: str | None = None
    line: int | None = None

    @property
    def field(self) -> str:
        """The path as users write it: `rules[2].start`."""
        return "".join(map(_step, self.path)).removeprefix(".")

    def __str__(self) -> str:
        place = self.file
        if self.line:
            place = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        return ": ".join(part for part in (place, self.field, self.message) if part)


def _step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    # An unknown key is the user's text, and may be empty, endless or full of terminal escapes.
    return f".{step}" if step.isprintable() and 0 < len(step) <= 80 else f"[{step[:80]!r}]"


class InputError(TidescaleError, ValueError):
    """A schedule, target or setting was refused. `problems` holds everything that is wrong with it."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        self.problems = (Problem(problems),) if isinstance(problems, str) else tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))
