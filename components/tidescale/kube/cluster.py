"""Reads one cluster, in the terms of a plan. An engine's scalers share its connections, discovery and lists."""

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from tidescale.balancer.status import BalancerState
from tidescale.kube.api_resources import (
    AUTOSCALERS,
    CONFIG_MAPS,
    DISCOVERY,
    PODS,
    SERVICES,
    find_kind,
    read_discovery,
)
from tidescale.kube.autoscalers import read_autoscaler
from tidescale.kube.backends import CALLERS, Backend, read_backends
from tidescale.kube.balancers import read_rollout, read_service
from tidescale.kube.connection import Connection
from tidescale.kube.errors import ClusterError, RefusedError, UnreachableError
from tidescale.kube.events import RecentWarnings
from tidescale.kube.identity import Identity, KeyDigests
from tidescale.kube.kubeconfig import Json, default_namespace, find_context
from tidescale.kube.objects import read_definitions, read_namespace
from tidescale.kube.pods import OF_A_SET, read_pod
from tidescale.kube.single_flight import SingleFlight
from tidescale.kube.worker_pool import WorkerPool, results
from tidescale.kube.workloads import read_workload
from tidescale.plan.content import RecipeChoice
from tidescale.plan.headless import Definitions
from tidescale.plan.kinds import BUILT_IN, DEPLOYMENT, APIResource, Kind
from tidescale.plan.labels import OWNER
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.stateful_set import Pod
from tidescale.plan.workload import SCALED_OBJECT, Autoscaler, ListScope, Namespace, Workload

Item = TypeVar("Item")
Result = TypeVar("Result")
Written = TypeVar("Written", Workload, Autoscaler)

_NAMESPACES = "/api/v1/namespaces"
_EVER = float("-inf")
_SILENT_AFTER = 2.5


class Cluster:
    """A read that takes `since` may be answered by another that began after that moment on the monotonic clock."""

    def __init__(self, connection: Connection) -> None:
        # urllib3 takes a twentieth of a second to import, which a user's program need not spend.
        from tidescale.kube.client import Client

        context = find_context(connection)
        self.client = client = Client(context)
        self.context = context.name if context else None
        """None for the account of the pod that this runs in."""
        self.connection = connection
        self._pool = WorkerPool()
        self._served: SingleFlight[str, list[Kind]] = SingleFlight(
            lambda path: read_discovery(client.get(path, accept=DISCOVERY))
        )
        self._kinds = dict(BUILT_IN)
        self._workloads = SingleFlight(self._list_workloads)
        self._autoscalers = SingleFlight(self._list_autoscalers)
        self._pods = SingleFlight(self._list_pods)
        self._backends = SingleFlight(self._list_backends)
        self._selectors = SingleFlight(self._read_selector)
        self._namespace_list = SingleFlight(self._list_namespaces)
        self._namespace = SingleFlight(self.read_namespace)
        self._written: dict[tuple[str, str], Any] = {}
        self.recent_warnings = RecentWarnings()
        self.identity = self.read_identity()

    def read_identity(self) -> Identity:
        system = self.client.find(f"{_NAMESPACES}/kube-system", absent=(403, 404))
        uid = system["metadata"]["uid"] if system else None
        return Identity(self.client.server, uid, KeyDigests(self.client.authorities))

    def forget(self) -> None:
        """What discovery and the lists have said, and that the server was out of reach. For a process that lasts."""
        self.client.try_again()
        self._kinds = dict(BUILT_IN)
        for reads in (self._served, self._workloads, self._autoscalers, self._pods, self._namespace):
            reads.clear()

    def start(self, lane: Hashable, work: Callable[[], Result]) -> Future[Result]:
        """Do the work beside other work. Lanes take turns. It must not wait for other work of this cluster."""
        return self._pool.submit(lane, work)

    @property
    def is_silent(self) -> bool:
        return self._pool.longest_run() > _SILENT_AFTER

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        lane = object()
        return results([self.start(lane, functools.partial(work, item)) for item in items])

    def kind(self, spelling: str, since: float = _EVER) -> Kind:
        """Discovery is asked again only for a kind that it did not have, which the same command may have installed."""
        kinds = self._kinds
        if spelling not in kinds:
            try:
                found = find_kind(spelling, self._served.get("/apis"))
            except ClusterError:
                found = find_kind(spelling, self._served.get("/apis", since))
            kinds[spelling] = kinds.setdefault(found.key, found)
        return kinds[spelling]

    def custom_kinds(self) -> list[str]:
        """The keys of the kinds with a count that only discovery knows."""
        return sorted({kind.key for kind in self._served.get("/apis") if kind.has_scale} - BUILT_IN.keys())

    def kinds_for_recipes(self) -> list[str]:
        """The keys of the custom kinds that only a recipe can scale."""
        return sorted({kind.key for kind in self._served.get("/apis") if kind.is_custom} - set(self.custom_kinds()))

    def default_namespace(self) -> str:
        """The one that kubectl would use without `-n`."""
        return default_namespace(self.connection, self.context)

    def owned_workloads(self, scope: ListScope) -> list[Workload]:
        """Like `workloads`, but only those with an owner's label."""
        kind = self.kind(scope.kind)
        return self.client.list(kind.path(scope.namespace), functools.partial(read_workload, kind), selector=OWNER)

    def workloads(self, scope: ListScope, since: float) -> list[Workload]:
        """Without their autoscalers and pods, and without the counts that only `/scale` can tell."""
        return list(map(self._after_our_writes, self._workloads.get(scope, since)))

    def autoscalers(self, scope: ListScope, since: float) -> list[Autoscaler]:
        if scope.kind == SCALED_OBJECT and not self.may_serve(AUTOSCALERS[scope.kind], since):
            return []
        return list(map(self._after_our_writes, self._autoscalers.get(scope, since)))

    def pods(self, namespace: str, since: float) -> list[Pod]:
        """Across all namespaces, only those that a StatefulSet's controller has labelled."""
        return self._pods.get(namespace, since)

    def namespaces(self, since: float) -> Mapping[str, Namespace]:
        return self._namespace_list.get(_NAMESPACES, since)

    def namespace(self, name: str, since: float) -> Namespace | None:
        """None if it does not exist, or our role may not read it."""
        return self._namespace.get(name, since)

    def definitions(self, namespace: str, name: str) -> Definitions | None:
        raw = self.client.find(CONFIG_MAPS.path(namespace, name))
        return read_definitions(raw) if raw and "deletionTimestamp" not in raw["metadata"] else None

    def balancer(self, namespace: str, deployment: str, service: str) -> BalancerState:
        raw_rollout = self.client.find(BUILT_IN[DEPLOYMENT].path(namespace, deployment))
        raw_front = self.client.find(SERVICES.path(namespace, service))
        rollout = read_rollout(raw_rollout) if raw_rollout else None
        pods = self.client.list(PODS.path(namespace), read_pod, selector=rollout.selector) if rollout else []
        return BalancerState(rollout, read_service(raw_front) if raw_front else None, tuple(pods))

    def read_workload(self, known: Workload) -> Workload | None:
        """Whatever has that name now, if anything, with its count."""
        return self.find_workload(
            ListScope(known.kind, known.namespace), known.name, known.content.choice if known.content else None
        )

    def find_workload(self, scope: ListScope, name: str, choice: RecipeChoice | None = None) -> Workload | None:
        kind = self.kind(scope.kind)
        path = kind.path(scope.namespace, name)
        # The object first: if the count is newer than its version, a write is refused and nothing is lost.
        if (raw := self.client.find(path)) is None:
            return None
        if not (found := read_workload(kind, raw, None, choice)).lacks_count:
            return found
        scale = self.client.find(f"{path}/scale")
        return read_workload(kind, raw, scale, choice) if scale else None

    def read_autoscaler(self, known: Autoscaler) -> Autoscaler | None:
        raw = self.client.find(AUTOSCALERS[known.kind].path(known.namespace, known.name))
        return read_autoscaler(known.kind, raw) if raw else None

    def backends(self, since: float) -> list[Backend]:
        """As far as our role may see them."""
        return [one for found in self.each(lambda kind: self._backends.get(kind, since), CALLERS) for one in found]

    def selector_of(self, backend: Backend, since: float) -> Mapping[str, str]:
        """Empty if its Service has none, does not exist, or may not be read."""
        return self._selectors.get((backend.namespace, backend.service), since)

    def remember(self, before: Written, after: Written, reply: Json) -> None:
        """Have shared lists show our write, with its own version: that of a mending may hide someone's change."""
        if (version := reply["resourceVersion"]) != before.version:
            self._written[before.uid, before.version] = replace(
                after, version=version, ownership=after.ownership.mended
            )

    def _after_our_writes(self, found: Written) -> Written:
        while (later := self._written.get((found.uid, found.version))) is not None:
            found = later
        return found

    def _list_workloads(self, scope: ListScope) -> list[Workload]:
        kind = self.kind(scope.kind)
        return self.client.list(kind.path(scope.namespace), functools.partial(read_workload, kind))

    def _list_autoscalers(self, scope: ListScope) -> list[Autoscaler]:
        kind = AUTOSCALERS[scope.kind]
        try:
            return self.client.list(kind.path(scope.namespace), functools.partial(read_autoscaler, scope.kind))
        except RefusedError as error:
            if error.status == 404:
                return []
            raise

    def may_serve(self, kind: APIResource, since: float = _EVER) -> bool:
        """Asking discovery first spares a role the right to list a kind that its cluster does not have."""
        try:
            return any(one.key == kind.key for age in (_EVER, since) for one in self._served.get("/apis", age))
        except UnreachableError:
            raise
        except ClusterError:
            return True

    def _list_backends(self, kind: APIResource) -> list[Backend]:
        try:
            return [one for found in self.client.list(kind.path(EVERYTHING), read_backends) for one in found]
        except RefusedError as error:
            if error.status in (403, 404):
                return []
            raise

    def _read_selector(self, service: tuple[str, str]) -> Mapping[str, str]:
        raw = self.client.find(SERVICES.path(*service), absent=(403, 404))
        return (raw["spec"].get("selector") if raw else None) or {}

    def _list_pods(self, namespace: str) -> list[Pod]:
        selector = OF_A_SET if namespace == EVERYTHING else None
        return self.client.list(PODS.path(namespace), read_pod, selector=selector)

    def _list_namespaces(self, path: str) -> dict[str, Namespace]:
        return {found.name: found for found in self.client.list(path, read_namespace, metadata_only=True)}

    def read_namespace(self, name: str) -> Namespace | None:
        raw = self.client.find(f"{_NAMESPACES}/{name}", absent=(403, 404))
        return read_namespace(raw) if raw else None
