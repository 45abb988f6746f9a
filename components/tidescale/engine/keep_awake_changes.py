"""Tells a `keep-awake` which workloads of its namespace are new, or have been changed."""

import contextlib
import functools
import queue
from collections.abc import Iterable
from typing import NamedTuple

from tidescale.kube.api_resources import AUTOSCALERS
from tidescale.kube.autoscalers import read_autoscaler
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError
from tidescale.kube.informer import Informer
from tidescale.kube.kubeconfig import Json
from tidescale.kube.objects import controller_of, our_annotations
from tidescale.plan.kinds import APIResource
from tidescale.plan.labels import OWNER

Name = tuple[str, str]
"""A workload's kind and name."""


class _Seen(NamedTuple):
    workload: Name | None
    """None for an object that is of no concern."""
    state: object
    """All but its status."""
    is_held: bool


class Changes(Informer):
    def __init__(self, cluster: Cluster, namespace: str, key: str) -> None:
        """`key` is the label of the hold."""
        super().__init__(cluster)
        self._cluster, self._namespace, self._key = cluster, namespace, key
        self._changed_names: queue.SimpleQueue[Name] = queue.SimpleQueue()

    def follow(self, kinds: Iterable[str]) -> None:
        """And the autoscalers. What cannot be followed is still seen at each renewal, which also says why."""
        for key in (*kinds, *AUTOSCALERS):
            with contextlib.suppress(ClusterError):
                kind = AUTOSCALERS.get(key) or self._cluster.kind(key)
                if kind.key not in self.store.kinds():
                    self.store.track(kind.key, functools.partial(self._read, kind))
                    self.store.on(kind.key, add=self._added, update=self._updated)
                self.reflector.follow(kind, self._namespace)

    def take(self) -> set[Name]:
        names = {self._changed_names.get() for _ in range(self._changed_names.qsize())}
        return {name for name in names if name[0] in self.store.kinds()}

    def _read(self, kind: APIResource, raw: Json) -> _Seen:
        metadata = raw["metadata"]
        labels = metadata.get("labels") or {}
        state = labels, our_annotations(metadata), metadata.get("generation")
        if kind.name in AUTOSCALERS:
            return _Seen(read_autoscaler(kind.name, raw).target if OWNER in labels else None, state, False)
        concerns = OWNER in labels or controller_of(metadata) is None
        return _Seen((kind.key, metadata["name"]) if concerns else None, state, self._key in labels)

    def _added(self, seen: _Seen) -> None:
        if not seen.is_held:
            self._tell(seen)

    def _updated(self, old: _Seen, new: _Seen) -> None:
        if old != new:
            self._tell(new)

    def _tell(self, seen: _Seen) -> None:
        if seen.workload:
            self._changed_names.put(seen.workload)
            self.wake()
