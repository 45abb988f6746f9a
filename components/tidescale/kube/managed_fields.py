"""Who owns which field of an object, and which owners must go so that deploys neither conflict nor erase a hold.

A write owns what it changes, so it takes a second write to give that up. A field without an owner keeps its value
through any apply that leaves it out, and conflicts with none that declares it.
"""

import functools
import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from tidescale.kube.kubeconfig import Json
from tidescale.plan.deployers import ARGO_CD, DEPLOYERS, FLUX, KUBECTL_APPLY, PULUMI, REPEATERS
from tidescale.plan.labels import FIELD_MANAGER, ORIGINAL, OWNER, RECORD, STATE_LABELS, SUBJECT
from tidescale.plan.user_overrides import OVERRIDE_KEYS
from tidescale.plan.workload import FieldManager, Ownership

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
CLIENT_SIDE = (KUBECTL_APPLY, *ARGO_CD)
"""The managers that record their manifest in that annotation, unless they apply on the server's side."""
ERASERS = (PULUMI, FLUX)
"""They take over the fields of every manager whose name starts with `kubectl`, and then drop those."""

_DEPLOYERS = tuple(DEPLOYERS)
_OUR_LABELS = frozenset(f"f:{label}" for label in STATE_LABELS)
_PLACEHOLDER: Json = {"f:metadata": {"f:labels": {f"f:{SUBJECT}": {}}}}
_field_manager = functools.lru_cache(maxsize=256)(FieldManager)
_RECORD = ("metadata", "annotations", RECORD)
_MARKS = [("metadata", sort, mark) for sort in ("labels", "annotations") for mark in OVERRIDE_KEYS]


def owns(entry: Json, path: Sequence[str]) -> bool:
    """`path` leads from the object's root to the field."""
    fields = entry.get("fieldsV1")
    for key in path:
        if not fields:
            return False
        fields = fields.get(f"f:{key}")
    return fields is not None


def managers_of(metadata: Json, path: Sequence[str]) -> tuple[FieldManager, ...]:
    """The field managers that own a field of the spec."""
    return tuple(
        _field_manager(entry.get("manager", ""), entry.get("operation") == "Apply")
        for entry in _entries(metadata)
        if owns(entry, ("spec", *path)) and not _only_removed_it(entry, metadata, path)
    )


def without_deployed(patch: Json, before: Json, now: Json, path: tuple[str, ...] = ()) -> Json:
    """A merge patch, less the fields that a deploy has changed from `before` to `now`.

    What a repeater writes does not count, since it may be an old value of ours.
    """
    entries = (one for one in _entries(now["metadata"]) if not _manager(one).startswith(REPEATERS))
    deploys = [one for one in entries if _manager(one).startswith(_DEPLOYERS)]
    kept = {}
    for key, value in patch.items():
        field = (*path, key)
        if isinstance(value, dict):
            kept[key] = without_deployed(value, before, now, field)
        elif _at(before, field) == _at(now, field) or not any(owns(one, field) for one in deploys):
            kept[key] = value
    return kept


def last_writes(metadata: Json) -> dict[str, datetime | None]:
    """By field manager, apart from writes to the status."""
    entries = sorted(_entries(metadata), key=lambda entry: entry.get("time") or "")
    times = {_manager(one): one.get("time") for one in entries if one.get("subresource") != "status"}
    return {manager: datetime.fromisoformat(time) if time else None for manager, time in times.items()}


def read_ownership(metadata: Json, count: Sequence[str] | None = None) -> Ownership:
    """`count` leads from the spec to the count, if the object has one."""
    entries, labels = _entries(metadata), metadata.get("labels") or ()
    managers = [_manager(entry) for entry in entries]
    path = ("spec", *count) if count else None
    count_managers = tuple(name for name, entry in zip(managers, entries, strict=True) if path and owns(entry, path))
    ours = [entry for name, entry in zip(managers, entries, strict=True) if name == FIELD_MANAGER]
    absent = [label for label in (OWNER, ORIGINAL) if label not in labels]
    stripped = any(owns(entry, ("metadata", "labels", label)) for entry in ours for label in absent)
    stripped = stripped or (any(owns(entry, _RECORD) for entry in ours) and _at(metadata, _RECORD[1:]) is None)
    applies = any(map(_applies, entries))
    # An applier that declares nothing but the count has no entry left once we have changed that, and given it up.
    applied = applies or (bool(count and entries) and not count_managers)
    if not applies and not any(name.startswith(_DEPLOYERS) for name in managers):
        return _plain(applied, count_managers, stripped)
    exposed = [mark[-1] for entry in _exposing(metadata) for mark in _MARKS if owns(entry, mark)]
    return Ownership(
        deployed=True,
        applied=applied,
        repeated=any(name.startswith(REPEATERS) for name in managers),
        count_managers=count_managers,
        stripped=stripped,
        conflicts=any(_only_our_labels(entry) != entry.get("fieldsV1") for entry in _conflicting(metadata, False)),
        exposed=tuple(dict.fromkeys(exposed)),
        eraser=DEPLOYERS[_eraser(entries) or FLUX].name if exposed else None,
    )


@functools.lru_cache(maxsize=64)
def _plain(applied: bool, count_managers: tuple[str, ...], stripped: bool) -> Ownership:
    return Ownership(applied=applied, count_managers=count_managers, stripped=stripped)


def mending_patch(metadata: Json, applied: bool) -> list[Json]:
    """A JSON patch, which is empty if all is well. `applied` is as it was before our write.

    It tests only the entries that it changes, since a controller updates the object as soon as its count has changed.
    """
    ours, exposing = _conflicting(metadata, applied), _exposing(metadata)
    if not (ours or exposing):
        return []
    entries, operations = _entries(metadata), []
    left = len(entries)
    for index, entry in reversed(list(enumerate(entries))):
        fields = entry.get("fieldsV1")
        kept = _only_our_labels(entry) if entry in ours else _without_marks(entry) if entry in exposing else fields
        # With no entry at all, the next apply would find every field owned by `before-first-apply`.
        if not kept and left == 1:
            kept = _PLACEHOLDER if entry in ours else fields
        if kept == fields:
            continue
        path = f"/metadata/managedFields/{index}"
        operations.append({"op": "test", "path": path, "value": entry})
        if kept:
            operations.append({"op": "replace", "path": f"{path}/fieldsV1", "value": kept})
        else:
            operations.append({"op": "remove", "path": path})
            left -= 1
    return operations


def _conflicting(metadata: Json, applied: bool) -> list[Json]:
    """Our entries, if an applier may meet them."""
    entries = _entries(metadata)
    appliers = list(filter(_applies, entries))
    # Argo CD forces, and can be told to ignore our fields. For that they must stay ours while a schedule acts.
    if any(_manager(entry).startswith(ARGO_CD) for entry in entries):
        acting = ORIGINAL in (metadata.get("labels") or ())
        applied = any(not acting if _manager(one).startswith(ARGO_CD) else owns(one, ["spec"]) for one in appliers)
    else:
        applied = applied or bool(appliers)
    return [entry for entry in entries if applied and entry.get("manager") == FIELD_MANAGER]


def _only_our_labels(entry: Json) -> Json:
    """While we own these, an applier that once repeated them cannot remove them by leaving them out."""
    labels = ((entry.get("fieldsV1") or {}).get("f:metadata") or {}).get("f:labels") or {}
    kept = {key: value for key, value in labels.items() if key in _OUR_LABELS}
    parts = {"f:labels": kept, "f:annotations": {f"f:{RECORD}": {}} if owns(entry, _RECORD) else {}}
    return {"f:metadata": found} if (found := {sort: part for sort, part in parts.items() if part}) else {}


def _exposing(metadata: Json) -> list[Json]:
    """The entries through which a deployer would erase a hold or an exclusion."""
    entries = _entries(metadata)
    by_hand = [entry for entry in entries if _manager(entry).startswith("kubectl")]
    return [entry for entry in by_hand if _eraser(entries) and any(owns(entry, path) for path in _MARKS)]


def _without_marks(entry: Json) -> Json:
    fields: Json = entry["fieldsV1"]
    for path in _MARKS:
        fields = _without(fields, [f"f:{key}" for key in path])
    return fields


def _without(fields: Json, keys: Sequence[str]) -> Json:
    """A branch that is left empty goes too, as it would otherwise stand for the whole map."""
    if _at(fields, keys) is None:
        return fields
    others = {key: value for key, value in fields.items() if key != keys[0]}
    rest = _without(fields[keys[0]], keys[1:]) if keys[1:] else {}
    return {**others, keys[0]: rest} if rest.keys() - {"."} else others


def _eraser(entries: Sequence[Json]) -> str | None:
    return next((name for name in ERASERS for entry in entries if _manager(entry).startswith(name)), None)


def _applies(entry: Json) -> bool:
    """From 4.29, pulumi-kubernetes creates an object on the client's side, and applies from its first update on."""
    return (entry.get("operation") == "Apply" or _manager(entry).startswith(PULUMI)) and "subresource" not in entry


def _only_removed_it(entry: Json, metadata: Json, path: Sequence[str]) -> bool:
    """Applying a manifest that has lost a field resets it to its default, which nobody declared."""
    if entry.get("operation") == "Apply" or not _manager(entry).startswith(CLIENT_SIDE):
        return False
    try:
        return _at(json.loads(metadata["annotations"][LAST_APPLIED]), ("spec", *path)) is None
    except (KeyError, ValueError):
        return False


def _entries(metadata: Json) -> Sequence[Json]:
    return metadata.get("managedFields") or ()


def _manager(entry: Json) -> str:
    return str(entry.get("manager", "")).lower()


def _at(found: object, path: Iterable[str]) -> object:
    for key in path:
        found = found.get(key) if isinstance(found, dict) else None
    return found
