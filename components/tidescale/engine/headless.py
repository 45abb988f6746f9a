"""The end of a pass: brings headless service definitions up to date with their StatefulSets."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tidescale.kube.errors import ClusterError, RefusedError, UnknownKindError
from tidescale.kube.interfaces import Reader, Writer
from tidescale.kube.writes import retry_on_conflict
from tidescale.plan.headless import resizes
from tidescale.plan.kinds import KINDS
from tidescale.plan.step import Step
from tidescale.plan.workload import ListScope


@dataclass
class Resized:
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def follow_sets(
    reader: Reader, writer: Writer | None, name: str, namespaces: Iterable[str], steps: Sequence[Step]
) -> Resized:
    """Without a writer, it tells what would change once the steps are taken."""
    outcome, planned = Resized(), () if writer else steps

    def follow(namespace: str) -> None:
        try:
            retry_on_conflict(lambda _: _follow_once(reader, writer, name, namespace, planned, outcome))
        except ClusterError as error:
            outcome.failures.append(f"{namespace}/configmap/{name}: {error}")

    reader.each(follow, sorted(namespaces))
    return Resized(sorted(outcome.changes), sorted(outcome.warnings), sorted(outcome.failures))


def _follow_once(
    reader: Reader, writer: Writer | None, name: str, namespace: str, planned: Sequence[Step], outcome: Resized
) -> None:
    definitions = reader.definitions(namespace, name)
    if definitions is None:
        return
    usual, *others = (kind.key for kind in KINDS if kind.has_ordinals)
    sizes = _sizes(reader, usual, namespace, planned)
    changes, warnings = resizes(definitions, sizes)
    for kind in others if warnings else ():
        # A set that is missing may be of another kind. If that cannot be listed, the warning stands.
        with contextlib.suppress(UnknownKindError, RefusedError):
            sizes = _sizes(reader, kind, namespace, planned) | sizes
            changes, warnings = resizes(definitions, sizes)
    if (changes or definitions.ownership.conflicts) and writer:
        writer.write_definitions(definitions, {change.key: change.text for change in changes})
    if definitions.ownership.conflicts and not changes:
        outcome.changes.append(f"nothing in {definitions}; the write only gives up fields that would block a deploy")
    outcome.changes += (f"{change.key} in {definitions}: {change.old} -> {change.new}" for change in changes)
    outcome.warnings += warnings


def _sizes(reader: Reader, kind: str, namespace: str, planned: Sequence[Step]) -> dict[str, int]:
    after = {step.workload.uid: step.expected for step in planned}
    found = reader.workloads(ListScope(kind, namespace), time.monotonic())
    return {workload.name: after.get(workload.uid, workload.replicas) for workload in found}
