"""What the passes of one command share: clusters, and knowledge of each other."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tidescale.kube.connection import Connection
from tidescale.kube.errors import ClusterError, WrongClusterError
from tidescale.kube.identity import Identity
from tidescale.kube.shared_reads import SharedReads
from tidescale.plan.scaler import Scaler
from tidescale.reconcile.rehearsal import Rehearsal

if TYPE_CHECKING:
    from tidescale.kube.cluster import Cluster

REBIND = "TIDESCALE_REBIND"

_QUIET = 1.0
_LONGEST_WAIT = 30.0


class Run:
    def __init__(self) -> None:
        self.rehearsal = Rehearsal()
        self._clusters = SharedReads(_connect)
        self._scalers: dict[str, tuple[Scaler, Identity]] = {}
        self._lock = threading.Lock()
        self._working = 0
        self._last_work = time.monotonic()

    def cluster(self, connection: Connection, recorded: Identity | None) -> "Cluster":
        """The only way to a cluster, so that none is used without being compared with the recorded one."""
        errors = []
        for way in connection.ways():
            try:
                cluster = self._clusters.get(way)
                if recorded is not None:
                    check_same_cluster(recorded, cluster.identity)
            except ClusterError as error:
                errors.append(error)
            else:
                return cluster
        raise errors[0]

    def announce(self, scaler: Scaler, cluster: Identity) -> None:
        """Make a scaler known as one that stays, so that others can hand workloads over to it."""
        with self._lock:
            self._scalers[scaler.owner] = (scaler, cluster)

    def scalers_on(self, cluster: Identity) -> list[Scaler]:
        with self._lock:
            return [scaler for scaler, home in self._scalers.values() if home.difference(cluster) is None]

    @contextmanager
    def working(self) -> Iterator[None]:
        """Surrounds all work for a scaler, so that `wait_for_others` can tell when the run has gone quiet."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def wait_for_others(self) -> None:
        """From inside `working`, give the run's other scalers time to announce themselves.

        Pulumi presents them in no fixed order and never says how many there are.
        """
        self._count(-1)
        deadline = time.monotonic() + _LONGEST_WAIT
        while True:
            with self._lock:
                now = time.monotonic()
                if now > deadline or (self._working <= 0 and now - self._last_work > _QUIET):
                    self._working += 1
                    return
            time.sleep(_QUIET / 20)

    def _count(self, change: int) -> None:
        with self._lock:
            self._working += change
            self._last_work = time.monotonic()


def check_same_cluster(recorded: Identity, found: Identity) -> None:
    if difference := recorded.difference(found):
        raise WrongClusterError(
            f"the cluster at {found.server} is not the one that this stack recorded, at {recorded.server}: "
            f"{difference}. Nothing was scaled there. Switch to the right context or kubeconfig; "
            f"or, if the cluster was rebuilt, accept it with `{REBIND}=1 pulumi up`."
        )


def _connect(connection: Connection) -> "Cluster":
    # The Kubernetes client takes a tenth of a second to import, which a user's program need not spend.
    from tidescale.kube.cluster import Cluster

    return Cluster(connection)
