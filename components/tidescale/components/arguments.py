"""Checks a component's arguments, at once or as soon as they are known, and gives them their stored form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pulumi

from tidescale.errors import InputError, Problem, TidescaleError
from tidescale.inputs import under
from tidescale.plan.arguments import READERS
from tidescale.plan.target import Target, is_pending
from tidescale.stack.state import Props

_Value = TypeVar("_Value")
_Result = TypeVar("_Result")


def checked_inputs(name: str, **arguments: object) -> Props:
    """Raises `InputError` with the problems of every argument that is known already."""
    inputs: Props = {}
    problems: list[Problem] = []
    for argument, value in arguments.items():
        try:
            inputs[argument] = _input(name, argument, value)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return inputs


def checked(read: Callable[[Sequence[Any]], Any], *values: object) -> Any:
    """The result of a check of several values: at once if they are known, and otherwise as an Output."""
    return _resolved(values).apply(plainly(read)) if is_pending(values) else read(values)


def plainly(read: Callable[[_Value], _Result]) -> Callable[[_Value], _Result]:
    """For a check inside `apply`, where Pulumi would bury a `ValueError` under three tracebacks."""

    def run(value: _Value) -> _Result:
        try:
            return read(value)
        except InputError as error:
            raise TidescaleError(str(error)) from None

    return run


def _input(name: str, argument: str, value: object) -> object:
    def read(known: object) -> object:
        try:
            return READERS[argument](known)
        except InputError as error:
            problems = under((argument,), error)
            raise InputError(replace(problem, file=f"the scaler {name!r}") for problem in problems) from None

    return _resolved(value).apply(plainly(read)) if is_pending(value) else read(value)


def _resolved(value: object) -> pulumi.Output[Any]:
    """Pulumi looks for Outputs in lists and dicts only."""

    def plain(item: object) -> object:
        if isinstance(item, Target | Mapping):
            return {key: plain(inner) for key, inner in dict(item).items()}
        if isinstance(item, list | tuple):
            return [plain(inner) for inner in item]
        return item

    return pulumi.Output.from_input(plain(value)).apply(lambda found: _resolved(found) if is_pending(found) else found)
