"""What is read the same way from every object. Whatever a plan does not need is dropped as it is read."""

import json
from collections.abc import Sequence

from tidescale.kube.kubeconfig import Json
from tidescale.plan.downscaler import DOWNTIME, EARLIER_PAUSE, SAVED, Leftover
from tidescale.plan.headless import Definitions
from tidescale.plan.marks import PREFIX
from tidescale.plan.workload import Namespace, Writer

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def read_namespace(raw: Json) -> Namespace:
    metadata = raw["metadata"]
    return Namespace(metadata["name"], metadata.get("labels") or {}, our_annotations(metadata))


def read_definitions(raw: Json) -> Definitions:
    metadata = raw["metadata"]
    return Definitions(metadata["namespace"], metadata["name"], metadata["resourceVersion"], raw.get("data") or {})


def our_annotations(metadata: Json) -> dict[str, str]:
    return {key: value for key, value in (metadata.get("annotations") or {}).items() if key.startswith(PREFIX)}


def leftover_of(metadata: Json, path: Sequence[str] | None) -> Leftover | None:
    """`path` leads from the object's root to the field that kube-downscaler changes, if that is known."""
    annotations = metadata.get("annotations") or {}
    if SAVED not in annotations:
        return None
    both = [[f"f:{key}" for key in keys] for keys in (("metadata", "annotations", SAVED), path or ())]
    untouched = path is not None and any(
        all(_at(entry.get("fieldsV1"), keys) is not None for keys in both)
        for entry in metadata.get("managedFields") or ()
    )
    return Leftover(annotations[SAVED], annotations.get(DOWNTIME), untouched, annotations.get(EARLIER_PAUSE))


def controller_of(metadata: Json) -> Json | None:
    return next((owner for owner in metadata.get("ownerReferences") or () if owner.get("controller")), None)


def writers_of(metadata: Json, path: Sequence[str]) -> tuple[Writer, ...]:
    """The field managers that own a field of the spec."""
    return tuple(
        Writer(entry.get("manager", ""), server_side=entry.get("operation") == "Apply")
        for entry in metadata.get("managedFields") or ()
        if _at(entry.get("fieldsV1"), [f"f:{key}" for key in ("spec", *path)]) is not None
        and not _only_removed_it(entry, metadata, path)
    )


def _only_removed_it(entry: Json, metadata: Json, path: Sequence[str]) -> bool:
    """Applying a manifest that has lost a field resets it to its default, which nobody declared."""
    if entry.get("manager") != "kubectl-client-side-apply":
        return False
    try:
        return _at(json.loads(metadata["annotations"][_LAST_APPLIED]), ("spec", *path)) is None
    except (KeyError, ValueError):
        return False


def _at(found: object, path: Sequence[str]) -> object:
    for key in path:
        found = found.get(key) if isinstance(found, dict) else None
    return found
