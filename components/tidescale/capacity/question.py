"""Finds the snapshot and the pod template that `tidescale capacity` was asked about."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tidescale.capacity import Snapshot, Template
from tidescale.capacity.reading.snapshots import blamed, cluster_store, fill, live_snapshot, stored_snapshot
from tidescale.capacity.reading.templates import read_template
from tidescale.errors import InputError
from tidescale.inputs import DNS_LABEL, listed, shown, suggestion
from tidescale.kube.cluster import Cluster
from tidescale.kube.dumps import kind_of, read_objects
from tidescale.kube.errors import RefusedError
from tidescale.kube.kubeconfig import Json
from tidescale.plan.kinds import normal_kind

_WORKLOAD = re.compile(r"([A-Za-z][A-Za-z0-9.-]*)/([a-z0-9][a-z0-9.-]{0,252})(?<!\.yaml)(?<!\.yml)(?<!\.json)")
_LISTED = 10


class Question(NamedTuple):
    what: str
    """`KIND/NAME`, or a manifest's path."""
    namespace: str | None
    name: str | None
    snapshots: Sequence[str]
    """Files to use in place of a cluster."""
    connect: Callable[[], Cluster]


def read_question(question: Question) -> tuple[Snapshot, Template]:
    if [question.what, *question.snapshots].count("-") > 1:
        raise InputError("'-' is given twice, but standard input can be read only once. Use a file for the other.")
    if question.namespace is not None and not DNS_LABEL.fullmatch(question.namespace):
        raise InputError(f"-n: {shown(question.namespace)} is not a namespace. Use lower-case letters, digits and '-'.")
    if not os.path.isfile(question.what) and (named := _WORKLOAD.fullmatch(question.what)):
        return _about_workload(question, named[1], named[2])
    if question.what != "-" and not os.path.exists(question.what):
        raise InputError(
            f"{shown(question.what)} is neither a file nor a workload. "
            "Check the path, or write KIND/NAME, such as deploy/web."
        )

    raw = _chosen(question.what, list(read_objects(question.what)), question.name)
    written = raw["metadata"].get("namespace")
    if question.namespace and written and written != question.namespace:
        raise InputError(
            f"{question.what} is for the namespace {shown(written)}, not {question.namespace}. Leave -n out."
        )
    if question.snapshots:
        return _from_files(question.snapshots)[0], _template(question.what, raw, question.namespace)
    cluster = question.connect()
    return live_snapshot(cluster), _template(question.what, raw, question.namespace or cluster.default_namespace())


def doubts_about(saved: Snapshot) -> list[str]:
    """The signs that a file lacks some of the cluster's pods, whose room then counts as free."""
    if not saved.pods:
        return ["The snapshot has no pods, so every node counts as empty."]
    if len(saved.by_namespace) == 1:
        return [
            f"The snapshot's pods are all in {saved.pods[0].namespace}. "
            "If other namespaces have pods, save the snapshot with `kubectl get -A`."
        ]
    return []


def _about_workload(question: Question, spelling: str, name: str) -> tuple[Snapshot, Template]:
    if question.name is not None:
        raise InputError("--name chooses among a manifest's workloads. Leave it out, or give a file.")
    try:
        wanted = normal_kind(spelling)
    except ValueError as error:
        raise InputError(str(error)) from None
    if question.snapshots and _is_called("Pod", wanted):
        raise InputError(
            "pod/NAME does not work with --snapshot. Name the pod's workload, or give its manifest as a file."
        )
    if question.snapshots:
        snapshot, namesakes = _from_files(question.snapshots, name)
        found = {
            str(raw["metadata"].get("namespace")): (path, raw)
            for path, raw in namesakes
            if _is_called(kind_of(raw), wanted) and question.namespace in (None, raw["metadata"].get("namespace"))
        }
        if len(found) > 1:
            raise InputError(f"{question.what} is in the namespaces {_some(found)}. Choose one with -n.")
        if not found:
            raise InputError(
                f"the snapshot has no {question.what}. Check the name and -n, and include its kind in the file."
            )
        return snapshot, _template(*found.popitem()[1])

    cluster = question.connect()
    kind, namespace = cluster.kind(wanted), question.namespace or cluster.default_namespace()
    try:
        raw = cluster.client.get(kind.path(namespace, name))
    except RefusedError as error:
        if error.status != 404:
            raise
        raise InputError(f"the namespace {namespace} has no {kind.name} {name}. Check the name, and -n.") from None
    return live_snapshot(cluster), _template(namespace, raw)


def _from_files(paths: Iterable[str], name: str | None = None) -> tuple[Snapshot, list[tuple[str, Json]]]:
    """And the files' other objects of that name."""
    store = cluster_store()
    namesakes = [(path, raw) for path, raw in fill(store, paths) if name and raw["metadata"].get("name") == name]
    return stored_snapshot(store), namesakes


def _is_called(key: str, spelling: str) -> bool:
    """Without discovery, a custom kind's short names are not known."""
    name, _, group = key.lower().partition(".")
    word, _, written_group = spelling.lower().partition(".")
    return word in (name, f"{name}s", f"{name}es") and written_group in ("", group)


def _chosen(path: str, objects: list[Json], name: str | None) -> Json:
    workloads = {}
    for raw in objects:
        with blamed(path, raw):
            if template := read_template(raw):
                workloads[f"{template.kind.lower()}/{template.name}", template.namespace] = raw
    names = [label for label, _ in workloads]
    found = [raw for (label, _), raw in workloads.items() if name in (None, label, label.partition("/")[2])]
    if not workloads:
        raise InputError(f"{path} has no pod template. Give the manifest of a Deployment, a StatefulSet or a Pod.")
    if not found:
        fix = suggestion(name or "", names) or f" It has {_some(names)}."
        raise InputError(f"{path} has no workload {shown(name)}.{fix}")
    if len(found) > 1:
        raise InputError(f"{path} has several workloads: {_some(names)}. Choose one with --name, or split the file.")
    return found[0]


def _template(source: str, raw: Json, namespace: str | None = None) -> Template:
    with blamed(source, raw):
        if (template := read_template(raw, namespace)) is None:
            raise InputError("has no pod template at spec.template. Give the manifest of one of its pods.")
        return template


def _some(names: Iterable[str]) -> str:
    return listed(list(map(shown, names)), _LISTED)
