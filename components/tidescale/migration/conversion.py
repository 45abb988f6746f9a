"""From manifests to scalers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tidescale.migration import keda, kube_green, scheduled_pod_scaler, unconverted
from tidescale.migration.assignments import Assignment, ImportedScaler, scalers_of
from tidescale.migration.cron_hpa import assignments as cron_hpa
from tidescale.migration.downscaler import coverage
from tidescale.migration.inventory import WORKLOAD_KINDS, Inventory
from tidescale.migration.notes import Note, NoteKind, Notes
from tidescale.plan.kinds import kind_for


@dataclass(frozen=True)
class Imported:
    scalers: tuple[ImportedScaler, ...]
    """No two select one workload."""
    notes: tuple[Note, ...]

    @property
    def is_complete(self) -> bool:
        return all(note.kind is not NoteKind.NOT_CARRIED_OVER for note in self.notes)


def convert(
    objects: Iterable[Mapping[str, Any]], now: datetime, namespace: str | None = None, notes: Notes | None = None
) -> Imported:
    """`namespace` is that of objects which name none. `notes` may hold what went wrong in reading the objects."""
    notes = notes or Notes()
    inventory = Inventory(unconverted.noting(objects, notes), namespace or "default", notes)
    tools = (keda, cron_hpa, scheduled_pod_scaler, kube_green, coverage)
    assignments = [assignment for tool in tools for assignment in tool.assignments(inventory, now, notes)]
    for one in assignments:
        if namespace is None and not one.source.placed and any(scope.namespace for scope in one.scopes):
            notes.to_do(one.source, "names no namespace, so default is assumed. To change that, give --namespace.")
    _note_volumes(assignments, inventory, notes)
    scalers = scalers_of(assignments, inventory, notes)
    _note_system_namespaces(scalers, notes)
    return Imported(scalers, notes.in_order())


def _note_system_namespaces(scalers: Iterable[ImportedScaler], notes: Notes) -> None:
    for scaler in scalers:
        for target in scaler.targets:
            if isinstance(target.namespace, str) and target.namespace.startswith("kube-"):
                notes.differs(
                    f"scaler {scaler.name}",
                    f"it scales workloads in {target.namespace}, which the old tool's settings reach. If the cluster "
                    "itself needs them, take those targets out.",
                )


def _note_volumes(assignments: list[Assignment], inventory: Inventory, notes: Notes) -> None:
    for found in inventory.of(*WORKLOAD_KINDS):
        deletes = kind_for(found.kind).volume_loss(found.body.value)
        if deletes and any(scope.takes(found) for assignment in assignments for scope in assignment.scopes):
            notes.to_do(
                found,
                "shrinking it deletes volumes, which tidescale refuses. Exclude it, or set its target's "
                "allow_volume_deletion.",
            )
