"""`keep-awake` around a block of a test, in the test's own process."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tidescale.engine.engine import Engine
from tidescale.engine.keep_awake import Keeper
from tidescale.kube.connection import ClusterRef, Connection
from tidescale.plan.selection import Selection


@contextmanager
def keeping_awake(namespace, now=None, ttl=600, kubeconfig=None):
    """Yields the lines that it has said so far. It does not wait for pods."""
    cluster = Engine().connect(ClusterRef(Connection(str(kubeconfig or namespace.sandbox.kubeconfig))))
    said = []

    def clock():
        return datetime.fromisoformat(now) if now else datetime.now(UTC)

    keeper = Keeper(cluster, Selection(namespace.name), timedelta(seconds=ttl), None, clock, said.append)
    try:
        assert keeper.start(None, lambda: False) == []
        yield said
    finally:
        keeper.finish(lambda: True)
        print(*said, sep="\n")


def hold_marks(namespace, name):
    """The labels and annotations that have to do with holds."""
    metadata = namespace.get(name)["metadata"]
    return {
        (sort, key): value
        for sort in ("labels", "annotations")
        for key, value in metadata.get(sort, {}).items()
        if key.startswith(("tidescale/hold-", "tidescale/keep-awake-", "tidescale/woken-from"))
    }
