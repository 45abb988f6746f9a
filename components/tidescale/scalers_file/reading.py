"""Reads a scalers file and the schedule files that it names. Each problem gets its file and line."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tidescale.errors import InputError, Problem
from tidescale.inputs import shown
from tidescale.scalers_file.model import TO_RELEASE_ALL, Contents, ScalerEntry
from tidescale.scalers_file.values import values_of
from tidescale.schedule.advice import warnings_about
from tidescale.schedule.document import Document, load_file
from tidescale.schedule.rule import read_name
from tidescale.schedule.schedule import FROM_FILE, Schedule, read_document
from tidescale.schedule.tree import SCHEDULE_FILE, FileKind, Node

SCALERS_FILE = FileKind("scalers", f"It needs a list under `scalers:`. {TO_RELEASE_ALL}")

_CLUSTER_KEYS = ("cluster", "context", "kubeconfig", "provider", "opts")
_STACK_CHOOSES = "unknown key. The stack chooses the cluster: run `pulumi config set kubernetes:context NAME`."
# Each is also the name of a namespace, in which `publish: no` would publish.
_LIKE_A_SWITCH = ("yes", "no", "y", "n", "on", "off", "0", "1")

_Path = tuple[str | int, ...]


@dataclass(frozen=True)
class ScalersFile:
    scalers: tuple[ScalerEntry, ...]
    document: Document
    schedule_files: dict[str, Document]
    """By their paths as written."""

    def locate(self, problem: Problem) -> Problem:
        """The problem with its file and line, which may be those of a schedule file."""
        node = self.document.root
        for depth, step in enumerate(problem.path):
            if step not in node.children:
                if isinstance(node.value, str) and node.value in self.schedule_files:
                    return self.schedule_files[node.value].locate(replace(problem, path=problem.path[depth:]))
                break
            node = node.children[step][1]
        return self.document.locate(problem)

    def warnings(self, year: int) -> Iterator[Problem]:
        """Those about a schedule that several scalers share come once."""
        first_uses: dict[int, tuple[_Path, Schedule]] = {}
        for index, scaler in enumerate(self.scalers):
            first_uses.setdefault(id(scaler.schedule), (("scalers", index, "schedule"), scaler.schedule))
            for name, preset in scaler.presets.items():
                first_uses.setdefault(id(preset), (("scalers", index, "presets", name), preset))
        for path, schedule in first_uses.values():
            for warning in warnings_about(schedule, year):
                yield self.locate(replace(warning, path=path + warning.path))


def read_file(path: str | os.PathLike[str]) -> ScalersFile:
    """Raises `InputError` with every problem."""
    return read_scalers(load_file(path, SCALERS_FILE))


def read_either(path: str) -> Schedule | ScalersFile:
    """For a command that takes both kinds of file."""
    document = load_either(path)
    return read_scalers(document) if holds_scalers(document) else read_document(Schedule, document)


def load_either(path: str) -> Document:
    return load_file(path, SCALERS_FILE if _is_named_so(path) else SCHEDULE_FILE)


def holds_scalers(document: Document) -> bool:
    """The keys decide. The file's name only chooses the errors for a file that is neither kind."""
    keys = document.root.children
    return "scalers" in keys or ("timezone" not in keys and _is_named_so(document.file or ""))


def _is_named_so(path: str) -> bool:
    return "scalers" in Path(path).name.lower()


def read_scalers(document: Document) -> ScalersFile:
    schedules = _ScheduleReader(Path(document.file or "").parent)
    problems = [*_repeated_names(document.root), *_doubtful_switches(document.root)]
    try:
        contents = Contents.model_validate(values_of(document.root), context=schedules)
    except InputError as error:
        problems += map(_with_hint, error.problems)
    if problems or document.problems or schedules.problems:
        own = sorted([*document.problems, *map(document.locate, problems)], key=lambda problem: problem.line or 0)
        raise InputError([*own, *schedules.problems])
    return ScalersFile(contents.scalers, document, schedules.files)


class _ScheduleReader:
    """Reads a schedule once, and reports its problems once, however many scalers share it."""

    def __init__(self, folder: Path) -> None:
        self.files: dict[str, Document] = {}
        self.problems: list[Problem] = []
        """Those inside the schedule files."""
        self._folder = folder
        self._read: dict[str | int, Schedule | None] = {}

    def __call__(self, value: object) -> Schedule:
        if not isinstance(value, str | dict):
            raise InputError(f"must be a schedule or the path of a schedule file, not {shown(value)}.")
        key = value if isinstance(value, str) else id(value)
        if key not in self._read:
            self._read[key] = None
            self._read[key] = (
                self._from_file(value) if isinstance(value, str) else Schedule.model_validate(value, context=FROM_FILE)
            )
        if (schedule := self._read[key]) is None:
            raise InputError(())
        return schedule

    def _from_file(self, written: str) -> Schedule | None:
        path = self._folder / written
        if not os.path.isfile(path):
            raise InputError(
                f"there is no file {shown(written)}. Write the schedule here, or give the path of a schedule file "
                "from this file's folder."
            )
        try:
            self.files[written] = load_file(path)
            return read_document(Schedule, self.files[written])
        except InputError as error:
            self.problems += error.problems
            return None


def _each(root: Node, key: str) -> Iterator[tuple[_Path, Node]]:
    """The path and value of that key in each scaler that has it, whatever else is wrong."""
    if "scalers" in root.children:
        for index, (_, scaler) in root.children["scalers"][1].children.items():
            if key in scaler.children:
                yield ("scalers", index, key), scaler.children[key][1]


def _repeated_names(root: Node) -> Iterator[Problem]:
    taken: dict[str, _Path] = {}
    for path, node in _each(root, "name"):
        with suppress(InputError):  # the field itself reports a bad name
            name = read_name(values_of(node))
            if (first := taken.setdefault(name, path)) != path:
                yield Problem(f"{shown(name)} is also the name of scalers[{first[1]}]. Give each its own.", path)


def _doubtful_switches(root: Node) -> Iterator[Problem]:
    for path, node in _each(root, "publish"):
        if node.unquoted in _LIKE_A_SWITCH:
            fix = "Write true or false, or put the namespace's name in quotes."
            yield Problem(f"{shown(node.unquoted)} could be a switch or a namespace. {fix}", path)


def _with_hint(problem: Problem) -> Problem:
    if problem.message.startswith("unknown key") and problem.path[-1] in _CLUSTER_KEYS:
        return replace(problem, message=_STACK_CHOOSES)
    return problem
