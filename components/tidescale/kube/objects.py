"""What is read the same way from every object. Whatever a plan does not need is dropped as it is read."""

from collections.abc import Sequence

from tidescale.kube.kubeconfig import Json
from tidescale.kube.managed_fields import owns, read_ownership
from tidescale.plan.downscaler import DOWNTIME, EARLIER_PAUSE, SAVED, DownscalerState
from tidescale.plan.headless import Definitions
from tidescale.plan.labels import FIELD_MANAGER, PREFIX
from tidescale.plan.user_overrides import HOLD_NOTE, HOLD_UNTIL
from tidescale.plan.workload import Namespace


def read_namespace(raw: Json) -> Namespace:
    metadata = raw["metadata"]
    return Namespace(
        metadata["name"], metadata.get("labels") or {}, our_annotations(metadata), read_ownership(metadata)
    )


def read_definitions(raw: Json) -> Definitions:
    metadata = raw["metadata"]
    name = metadata["namespace"], metadata["name"]
    return Definitions(*name, metadata["resourceVersion"], raw.get("data") or {}, read_ownership(metadata))


def our_annotations(metadata: Json) -> dict[str, str]:
    found = {key: value for key, value in (metadata.get("annotations") or {}).items() if key.startswith(PREFIX)}
    # A hold that someone else has written or declares is theirs, even if it has the end that our note is about.
    if HOLD_NOTE in found and any(
        entry.get("manager") != FIELD_MANAGER and owns(entry, ("metadata", "labels", HOLD_UNTIL))
        for entry in metadata.get("managedFields") or ()
    ):
        del found[HOLD_NOTE]
    return found


def downscaler_state_of(metadata: Json, path: Sequence[str] | None) -> DownscalerState | None:
    """`path` leads from the object's root to the field that kube-downscaler changes, if that is known."""
    annotations = metadata.get("annotations") or {}
    if SAVED not in annotations:
        return None
    untouched = path is not None and any(
        owns(entry, ("metadata", "annotations", SAVED)) and owns(entry, path)
        for entry in metadata.get("managedFields") or ()
    )
    return DownscalerState(annotations[SAVED], annotations.get(DOWNTIME), untouched, annotations.get(EARLIER_PAUSE))


def controller_of(metadata: Json) -> Json | None:
    return next((owner for owner in metadata.get("ownerReferences") or () if owner.get("controller")), None)
