"""What each object asks for, and how those assignments become scalers that share no workload."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

from tidescale.errors import InputError
from tidescale.migration.inventory import Inventory, Manifest
from tidescale.migration.notes import Notes
from tidescale.migration.schedules import unused
from tidescale.migration.scopes import Scope, may_share, without
from tidescale.plan.target import Target
from tidescale.schedule import Schedule

_MOST_PIECES = 64


@dataclass(frozen=True)
class Assignment:
    tool: str
    source: Manifest
    scopes: tuple[Scope, ...]
    schedule: Schedule
    grace: timedelta | None = None


@dataclass(frozen=True)
class ImportedScaler:
    name: str
    schedule: Schedule
    """Scalers that differ only in their grace have the same object."""
    targets: tuple[Target, ...]
    grace: timedelta | None
    sources: tuple[str, ...]


@dataclass
class _Draft:
    schedule: Schedule
    grace: timedelta | None
    taken: dict[Scope, Assignment]


def scalers_of(assignments: list[Assignment], inventory: Inventory, notes: Notes) -> tuple[ImportedScaler, ...]:
    """Where two overlap, the narrower wins: by a name, then a namespace, then more labels. Else the earlier."""
    schedules: dict[object, Schedule] = {}
    drafts: dict[object, _Draft] = {}
    wanted = []
    for assignment in assignments:
        meaning = _meaning(assignment.schedule)
        schedule = schedules.setdefault(meaning, assignment.schedule)
        draft = drafts.setdefault((meaning, assignment.grace), _Draft(schedule, assignment.grace, {}))
        wanted += [(scope, assignment, draft) for scope in assignment.scopes]
    wanted.sort(key=lambda entry: (entry[0].name is None, entry[0].namespace is None, -len(entry[0].labels)))

    given: dict[tuple[str | None, str | None], list[tuple[Scope, _Draft]]] = defaultdict(list)
    in_namespace: dict[str | None, list[tuple[Scope, _Draft]]] = defaultdict(list)
    for scope, assignment, draft in wanted:
        if scope.name is not None:
            near = given[scope.namespace, scope.name]
        elif scope.namespace is not None:
            near = in_namespace[scope.namespace]
        else:
            near = [entry for entries in in_namespace.values() for entry in entries]
        rivals = [(rival, other.taken[rival]) for rival, other in near if other is not draft]
        with notes.isolating(assignment.source):
            pieces = _remainder(scope, assignment, rivals, inventory, notes)
            for piece in [part for left in pieces for part in _expressible(left, assignment, inventory, notes)]:
                draft.taken.setdefault(piece, assignment)
                given[piece.namespace, piece.name].append((piece, draft))
                in_namespace[piece.namespace].append((piece, draft))

    names: set[str] = set()
    return tuple(_scaler(draft, names) for draft in drafts.values() if draft.taken)


def _meaning(schedule: Schedule) -> object:
    return schedule.timezone, schedule.default, tuple(rule.model_copy(update={"name": None}) for rule in schedule.rules)


def _remainder(
    scope: Scope, assignment: Assignment, rivals: list[tuple[Scope, Assignment]], inventory: Inventory, notes: Notes
) -> list[Scope]:
    pieces = [scope]
    for rival, winner in rivals:
        if not may_share(scope, rival, inventory):
            continue
        shared = {piece: None for piece in pieces if may_share(piece, rival, inventory)}
        if not shared:
            continue
        pieces = [piece for piece in pieces if piece not in shared]
        pieces += [left for piece in shared for left in without(piece, rival, inventory)]
        if sum(piece.labels != scope.labels and piece.name is None for piece in pieces) > _MOST_PIECES:
            raise InputError(
                f"its selector overlaps so many others that telling them apart takes over {_MOST_PIECES} targets. "
                "Give them one label in common, with a value for each."
            )
        if _surely_share(scope, rival, inventory):
            notes.not_carried_over(
                assignment.source,
                f"shares workloads with {winner.source}, and a workload can have only one scaler. The shared "
                f"workloads follow {winner.source}. If both schedules should count, merge them by hand.",
            )
        else:
            notes.differs(
                assignment.source,
                f"if {winner.source} selects one of its workloads as well, that workload follows only {winner.source}.",
            )
    return pieces


def _surely_share(scope: Scope, rival: Scope, inventory: Inventory) -> bool:
    if set(scope.labels) <= set(rival.labels):
        return True
    if rival.name is None and rival.namespace == scope.namespace and set(rival.labels) <= set(scope.labels):
        return True
    if rival.name is not None:
        return inventory.get(rival.kind, rival.namespace or "", rival.name) is not None
    return any(scope.takes(found) and rival.takes(found) for found in inventory.of(scope.kind))


def _expressible(scope: Scope, assignment: Assignment, inventory: Inventory, notes: Notes) -> Iterator[Scope]:
    """Raises `InputError` for what no target can say."""
    replace(scope, other_namespaces=frozenset()).target()
    try:
        scope.target()
    except ValueError:
        notes.differs(
            assignment.source,
            "it excludes more namespaces than a selector can hold, so the targets list the remaining namespaces in "
            "the files. Add new namespaces by hand.",
        )
        for inside in map(scope.inside, filter(scope.reaches, inventory.namespaces())):
            inside.target()
            yield inside
    else:
        yield scope


def _scaler(draft: _Draft, names: set[str]) -> ImportedScaler:
    kinds: dict[Scope, list[str]] = defaultdict(list)
    for scope in sorted(draft.taken, key=lambda scope: (scope.namespace or "", scope.name or "")):
        kinds[replace(scope, kind="")].append(scope.kind)
    assignments = list(draft.taken.values())
    return ImportedScaler(
        name=unused(re.sub("[^a-z0-9]+", "-", _name(list(kinds), assignments).lower())[:50].strip("-"), names, "-"),
        schedule=draft.schedule,
        targets=tuple(scope.target(*found) for scope, found in kinds.items()),
        grace=draft.grace,
        sources=tuple(dict.fromkeys(str(assignment.source) for assignment in assignments)),
    )


def _name(scopes: list[Scope], assignments: list[Assignment]) -> str:
    first = scopes[0]
    if len(scopes) == 1 and first.name:
        return f"{first.namespace}-{first.name}"
    if first.namespace and all(scope.namespace == first.namespace for scope in scopes):
        return first.namespace
    source, *others = {assignment.source.name for assignment in assignments}
    return source if not others and re.match("[a-z0-9]", source) else assignments[0].tool
