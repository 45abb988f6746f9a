"""A store of what placement depends on, filled from a cluster or from a file, and the snapshot that it gives."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tidescale.capacity import Snapshot
from tidescale.capacity.reading.kinds import OPTIONAL, READERS, snapshot_of
from tidescale.errors import InputError, Problem
from tidescale.inputs import shown
from tidescale.kube.api_resources import SERVICES
from tidescale.kube.balancers import read_service
from tidescale.kube.cluster import Cluster
from tidescale.kube.dumps import kind_of, read_objects
from tidescale.kube.errors import RefusedError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.reflector import Reflector
from tidescale.kube.store import Store
from tidescale.plan.kinds import APIResource


def cluster_store() -> Store:
    """It holds pods, nodes, volumes, claims, services and the kinds that admission reads. `track` adds any other."""
    store = Store()
    for kind, read in {**READERS, SERVICES: read_service}.items():
        store.track(kind.key, read)
    return store


def live_snapshot(cluster: Cluster) -> Snapshot:
    store = cluster_store()
    reflector = Reflector(cluster.client, store)

    def load(kind: APIResource) -> bool:
        try:
            reflector.load(kind)
        except RefusedError as error:
            if kind not in OPTIONAL or error.status not in (403, 404):
                raise
            return False
        return True

    loaded = dict(zip(READERS, cluster.each(load, READERS), strict=True))
    return snapshot_of(lambda kind: store.list(kind.key) if loaded[kind] else None)


def stored_snapshot(store: Store) -> Snapshot:
    """A file does not tell a kind that was left out from one that has no objects, so both count as unread."""
    return snapshot_of(lambda kind: store.list(kind.key) or (None if kind in OPTIONAL or kind.key == "Node" else ()))


def fill(store: Store, paths: Iterable[str]) -> Iterator[tuple[str, Json]]:
    """Add the files' objects, and yield those of kinds that the store does not hold, each with its file."""
    for path in paths:
        for raw in read_objects(path):
            if (kind := kind_of(raw)) not in store.kinds():
                yield path, raw
                continue
            with blamed(path, raw):
                if not isinstance(raw["metadata"].get("name"), str):
                    raise InputError([Problem("is required, as text.", ("metadata", "name"))])
                try:
                    store.add(kind, raw)
                except (LookupError, TypeError, AttributeError):
                    raise InputError(
                        "is not in the form that the API server returns. Save it with `kubectl get`."
                    ) from None


@contextmanager
def blamed(path: str, raw: Json) -> Iterator[None]:
    """Say which object of a file a problem is in."""
    try:
        yield
    except InputError as error:
        place = f"{path}: the {raw['kind'][:80]} {shown(raw['metadata'].get('name') or '')}"
        raise InputError(replace(problem, file=place) for problem in error.problems) from None
