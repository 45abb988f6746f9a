"""Workloads in the API's JSON."""

import re
from dataclasses import replace
from datetime import datetime

from tidescale.kube.kubeconfig import Json
from tidescale.kube.managed_fields import managers_of, read_ownership
from tidescale.kube.objects import controller_of, downscaler_state_of, our_annotations
from tidescale.kube.outages import read_outage
from tidescale.kube.pod_requests import read_requests
from tidescale.plan.content import Content, RecipeChoice, read_content
from tidescale.plan.downscaler import SAVED
from tidescale.plan.firings import Firings
from tidescale.plan.kinds import ByRecipe, Kind
from tidescale.plan.labels import APPLIED, ORIGINAL, RECORD, subject_of
from tidescale.plan.selector import label_selector
from tidescale.plan.stateful_set import Layout
from tidescale.plan.workload import Workload

_CRITICAL = ("system-cluster-critical", "system-node-critical")
_SPAN = re.compile(r"\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10})\s*)?")


def read_workload(kind: Kind, raw: Json, scale: Json | None = None, choice: RecipeChoice | None = None) -> Workload:
    """A kind that is scaled through `/scale` has a problem until it is read again with that."""
    if not (kind.recipes or kind.is_custom):
        return _read(kind, raw, scale)
    metadata, choice = raw["metadata"], choice or RecipeChoice()
    try:
        content = read_content(kind, raw, subject_of(metadata["namespace"], kind.key, metadata["name"]), choice)
    except ValueError as error:
        unread = Content.bare(replace(kind, has_scale=False), raw, choice)
        return replace(_read(unread.kind, raw, None, replace(unread, served=kind)), problem=str(error))
    return _read(content.kind, content.base, scale, content)


def with_choice(workload: Workload, choice: RecipeChoice) -> Workload:
    """For a workload as a list has it, which knows of no target."""
    content = workload.content
    if content is None or (choice.given is None and RECORD not in workload.annotations):
        return workload
    return read_workload(content.served, content.raw, None, choice)


def _read(kind: Kind, raw: Json, scale: Json | None, content: Content | None = None) -> Workload:
    metadata, spec = raw["metadata"], raw.get("spec") or {}
    labels = metadata.get("labels") or {}
    replicas, path = kind.read_count(raw, scale)
    controller = controller_of(metadata)
    pods, ready_pods, status_is_current = kind.readiness(raw, scale)
    template = _pod_template(kind, raw)
    pod = template.get("spec") or {}
    priority = pod.get("priorityClassName")
    return Workload(
        kind=kind.key,
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        created=datetime.fromisoformat(metadata["creationTimestamp"]),
        replicas=replicas,
        labels=labels,
        annotations=our_annotations(metadata),
        managers=managers_of(metadata, path) if path and APPLIED in labels else (),
        deleting="deletionTimestamp" in metadata,
        controller=f"{controller['kind']} {controller['name']}" if controller else None,
        volume_loss=kind.volume_loss(raw),
        generation=metadata.get("generation", 0),
        as_created=metadata.get("generation") == 1,
        layout=_layout(kind, metadata, spec) if kind.has_ordinals else None,
        downscaler=downscaler_state_of(metadata, path and ("spec", *path)),
        ownership=read_ownership(metadata, path),
        pod_labels={} if kind.has_firings else (template.get("metadata") or {}).get("labels") or {},
        requests=read_requests(pod),
        duty=f"it has the priority {priority}" if priority in _CRITICAL else None,
        pods=pods,
        ready_pods=ready_pods,
        status_is_current=status_is_current,
        outage=read_outage(kind, raw, replicas, pods, ready_pods, status_is_current),
        problem=_problem(kind, raw, scale),
        inert="it has run to its end" if kind.ended_by and kind.has_ended(raw) else None,
        content=content,
        firings=Firings.read(raw) if kind.has_firings else None,
    )


def _problem(kind: Kind, raw: Json, scale: Json | None) -> str | None:
    if kind.through_scale and scale is None:
        if kind.has_scale:
            return "its count has not been read."
        if ORIGINAL in (raw["metadata"].get("labels") or ()):
            return (
                f"its annotation {RECORD} has gone. Put it back; or wake it by hand, and remove its tidescale labels."
            )
        return kind.lacks_recipe()
    if isinstance(kind, ByRecipe) and kind.recipe.sleep and SAVED in (raw["metadata"].get("annotations") or ()):
        return (
            f"kube-downscaler has it asleep. Let that wake it; or wake it by hand, and remove the annotation {SAVED}."
        )
    return None


def _pod_template(kind: Kind, raw: Json) -> Json:
    found: object = raw
    for key in kind.template_path:
        found = found.get(key) if isinstance(found, dict) else None
    # A custom kind may mean anything by that name.
    if isinstance(found, dict) and all(isinstance(found.get(key) or {}, dict) for key in ("metadata", "spec")):
        return found
    return {}


def _layout(kind: Kind, metadata: Json, spec: Json) -> Layout:
    spans = (_SPAN.fullmatch(str(entry)) for entry in spec.get("reserveOrdinals") or ())
    try:
        selector = label_selector(spec.get("selector") or {})
    except ValueError:
        selector = ()
    return Layout(
        reference=(kind.name, metadata["name"], metadata["uid"]),
        selector=selector,
        ordered=spec.get("podManagementPolicy") != "Parallel",
        start=(spec.get("ordinals") or {}).get("start", 0),
        reserved=tuple(range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span),
        service=spec.get("serviceName") or None,
    )
