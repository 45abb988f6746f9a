"""The kinds that a capacity snapshot holds, each read down to the fields that the model uses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tidescale.capacity import Snapshot
from tidescale.capacity.reading import objects
from tidescale.errors import InputError
from tidescale.kube.api_resources import NAMESPACES, PODS
from tidescale.kube.kubeconfig import Json
from tidescale.plan.kinds import APIResource

NODES = APIResource("Node", "", "v1", "nodes")
VOLUMES = APIResource("PersistentVolume", "", "v1", "persistentvolumes")
CLAIMS = APIResource("PersistentVolumeClaim", "", "v1", "persistentvolumeclaims")
QUOTAS = APIResource("ResourceQuota", "", "v1", "resourcequotas")
LIMIT_RANGES = APIResource("LimitRange", "", "v1", "limitranges")
STORAGE_CLASSES = APIResource("StorageClass", "storage.k8s.io", "v1", "storageclasses")
RUNTIME_CLASSES = APIResource("RuntimeClass", "node.k8s.io", "v1", "runtimeclasses")
PRIORITY_CLASSES = APIResource("PriorityClass", "scheduling.k8s.io", "v1", "priorityclasses")

READERS: Mapping[APIResource, Callable[[Json], object]] = {
    NODES: objects.read_node,
    PODS: objects.read_pod,
    VOLUMES: objects.read_volume,
    CLAIMS: objects.read_claim,
    QUOTAS: objects.read_quota,
    LIMIT_RANGES: objects.read_limit_range,
    NAMESPACES: objects.read_namespace,
    STORAGE_CLASSES: objects.read_storage_class,
    RUNTIME_CLASSES: objects.read_runtime_class,
    PRIORITY_CLASSES: objects.read_priority_class,
}
"""Each raises `InputError`, naming the field, for an object that no API server would have stored."""

OPTIONAL = frozenset(READERS) - {NODES, PODS}
"""The kinds without which an answer is still useful."""


def snapshot_of(listed: Callable[[APIResource], Iterable[Any] | None]) -> Snapshot:
    """`listed` gives what the kind's reader returned for each object, or None if an optional kind cannot be read."""

    def by_name(kind: APIResource) -> dict[str, Any] | None:
        objects = listed(kind)
        return None if objects is None else {one.name: one for one in objects}

    def by_namespace(kind: APIResource) -> dict[str, list[Any]] | None:
        objects = listed(kind)
        if objects is None:
            return None
        found = defaultdict(list)
        for one in sorted(objects, key=lambda one: one.name):
            found[one.namespace].append(one)
        return dict(found)

    nodes, pods, claims, namespaces = by_name(NODES), listed(PODS), by_namespace(CLAIMS), by_name(NAMESPACES)
    if nodes is None or pods is None:
        raise InputError(
            f"capacity cannot be checked without the cluster's {'nodes' if nodes is None else 'pods'}. "
            "Allow the role to list nodes and pods, or include both in the snapshot."
        )
    return Snapshot(
        nodes=tuple(nodes[name] for name in sorted(nodes)),
        pods=tuple(pods),
        volumes=by_name(VOLUMES),
        claims=None if claims is None else {place: {one.name: one for one in found} for place, found in claims.items()},
        quotas=by_namespace(QUOTAS),
        limit_ranges=by_namespace(LIMIT_RANGES),
        namespaces=None if namespaces is None else {name: one.labels for name, one in namespaces.items()},
        storage_classes=by_name(STORAGE_CLASSES),
        runtime_classes=by_name(RUNTIME_CLASSES),
        priority_classes=by_name(PRIORITY_CLASSES),
    )
