"""The properties of our resources in a Pulumi stack. They are a stored format.

Pulumi returns every integer as a float and drops every None, so readers here expect both.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tidescale.engine.stored import History, StoredScaler
from tidescale.errors import TidescaleError
from tidescale.kube.connection import ClusterRef, Connection
from tidescale.kube.identity import Identity, without_credentials
from tidescale.plan.presets import read_presets
from tidescale.plan.spec import Declared, ScalerSpec, correlation_id_in
from tidescale.plan.target import Target
from tidescale.plan.workload import ListScope
from tidescale.schedule import Schedule, parse_duration
from tidescale.schedule.instants import parse_instant

Props = dict[str, Any]

FORMAT = 1
_CONNECTION = ("format", "name", "kubeconfig", "connection")
BINDING_INPUTS = (*_CONNECTION, "stack", "anchor")
OWNER_INPUTS = (*BINDING_INPUTS, "cluster", "targets", "publish")
SCALING_INPUTS = (
    *_CONNECTION,
    *("cluster", "owner", "searched", "targets", "schedule", "ready_timeout", "grace", "headless_services", "declared"),
    *("balancer", "events", "correlation_id", "capacity", "publish", "presets", "custom_hours"),
)
DUE_OUTPUTS = ("replicas", "rule", "next_change")
DECLARED_OUTPUTS = ("settled", "dns_names", "status")
PASS_OUTPUTS = (
    *DECLARED_OUTPUTS,
    *("last_applied", "totals", "workloads", "held", "denied", "cleared", "failures", "failed_at", "left_to"),
    "warned",
)
PREVIEW = "preview"
"""An input that `check` takes out again. It is set in a preview only, to what stands in for an unknown owner id."""
MANIFEST = "manifest"
"""Likewise: the declared workload, for a capacity check, since a preview does not put it into the cluster."""
WORKLOAD_SCOPE = "workload_place"
"""Likewise, but never in a preview: the kind and namespace of a declared workload, for its owner."""
INTENT = ("intended_schedule", "intended_replicas", "intended_namespace")
"""Inputs of a declared workload's owner, for the policies alone, which see them before the workload is written."""


def check_format(props: Props) -> None:
    if props.get("format", FORMAT) > FORMAT:
        raise TidescaleError(
            f"its state is in format {props['format']:g}, and this tidescale reads up to format {FORMAT}. "
            "Upgrade tidescale to the version that last ran `pulumi up` on this stack."
        )


def pick(props: Props, keys: Iterable[str]) -> Props:
    return {key: props[key] for key in keys if props.get(key) is not None}


def read_connection(props: Props) -> Connection:
    stored = props.get("connection") or {}
    return Connection(
        props.get("kubeconfig"), stored.get("context"), stored.get("cluster"), bool(stored.get("ambient_path"))
    )


def read_identity(props: Props) -> Identity:
    stored = props["cluster"]
    # An earlier version stored the address as the kubeconfig had it.
    return Identity(without_credentials(stored["server"]), stored.get("uid"), tuple(stored.get("authorities") or ()))


def write_identity(identity: Identity) -> Props:
    return {"server": identity.server, "uid": identity.uid, "authorities": list(identity.authorities)}


def read_targets(props: Props) -> tuple[Target, ...]:
    return tuple(map(Target.model_validate, props.get("targets") or ()))


def read_published_in(props: Props) -> str | None:
    return (props.get("publish") or {}).get("namespace")


def read_scopes(stored: Iterable[Mapping[str, str]] | None) -> frozenset[ListScope]:
    return frozenset(ListScope(scope["kind"], scope["namespace"]) for scope in stored or ())


def write_scopes(scopes: Iterable[ListScope]) -> list[dict[str, str]]:
    return [scope._asdict() for scope in sorted(scopes)]


def read_history(outputs: Props, searched: Iterable[Mapping[str, str]] | None = None) -> History:
    return History(read_scopes(outputs.get("held")), read_scopes(searched), read_scopes(outputs.get("denied")))


def read_declared(props: Props, outputs: Props) -> Declared | None:
    if (declared := props.get("declared")) is None:
        return None
    replicas, settled = declared.get("replicas"), outputs.get("settled") or {}
    return Declared(
        None if replicas is None else int(replicas),
        settled.get("uid") if settled.get("replicas") == replicas else None,
        bool(declared.get("retained")),
    )


def read_scaler(props: Props, outputs: Props, cluster: ClusterRef | None = None) -> StoredScaler:
    """`outputs` are those of the last pass. `cluster` is for a preview, which may not know the recorded one."""
    cluster = cluster or ClusterRef(read_connection(props).overridden(), read_identity(props))
    spec = ScalerSpec(
        name=props["name"],
        owner=props["owner"],
        targets=read_targets(props),
        schedule=Schedule.model_validate(props["schedule"]),
        grace=parse_duration(props.get("grace") or ScalerSpec.grace),
        ready_timeout=parse_duration(props.get("ready_timeout") or ScalerSpec.ready_timeout),
        headless_services=props.get("headless_services"),
        declared=read_declared(props, outputs),
        balancer_service=(props.get("balancer") or {}).get("service"),
        capacity=props.get("capacity"),
        events=props.get("events", True),
        correlation_id=correlation_id_in(os.environ) or props.get("correlation_id") or "",
        published_in=read_published_in(props),
        presets=read_presets(props.get("presets"), Schedule.model_validate),
        custom_hours=bool(props.get("custom_hours")),
    )
    last_applied = parse_instant(outputs["last_applied"]) if outputs.get("last_applied") else None
    revision = hashlib.sha256(json.dumps(pick(props, SCALING_INPUTS), sort_keys=True).encode()).hexdigest()
    return StoredScaler(spec, cluster, read_history(outputs), last_applied, revision)


def read_leaving_scaler(props: Props, owner: str, history: History) -> StoredScaler:
    """Its schedules are not read, so that nothing in one can stand in the way of a release."""
    schedules = {"schedule": {"timezone": "UTC", "default": "original"}, "presets": None, "custom_hours": None}
    scaler = read_scaler({**props, "owner": owner, **schedules}, props)
    return StoredScaler(replace(scaler.spec, leaving=True), scaler.cluster, history)
