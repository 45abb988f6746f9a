"""The Events that a pass leaves on a workload."""

import hashlib
import time
from datetime import UTC, datetime

from tidescale.kube.kubeconfig import Json
from tidescale.plan.kinds import Kind
from tidescale.plan.labels import FIELD_MANAGER
from tidescale.plan.workload import Workload

_LONGEST_MESSAGE = 1024
_REMEMBERED = 600.0
"""For how many seconds. By default a cluster keeps an Event for an hour."""


def event_for(kind: Kind, workload: Workload, message: str, correlation_id: str, reason: str) -> Json:
    # The real time even under TIDESCALE_NOW, because kubectl shows an Event's age.
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "metadata": {
            "generateName": f"{workload.name[:200].rstrip('.-')}-",
            "annotations": {"tidescale/correlation-id": correlation_id},
        },
        "involvedObject": {
            "apiVersion": f"{kind.group}/{kind.version}".removeprefix("/"),
            "kind": kind.name,
            "namespace": workload.namespace,
            "name": workload.name,
            "uid": workload.uid,
        },
        "type": "Normal",
        "reason": reason,
        "message": message[:_LONGEST_MESSAGE],
        "source": {"component": FIELD_MANAGER},
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    }


def warning_name(workload: Workload, message: str) -> str:
    """The same in every process, so that the API server refuses a warning that it still has."""
    digest = hashlib.sha256(f"{workload.uid} {message}".encode()).hexdigest()[:16]
    return f"{workload.name[:200].rstrip('.-')}-{digest}"


def as_warning(event: Json, name: str) -> Json:
    return event | {"type": "Warning", "metadata": {"name": name, "annotations": event["metadata"]["annotations"]}}


class RecentWarnings:
    """The names of those that a cluster is known to have, so that a watcher does not offer them in every pass."""

    def __init__(self) -> None:
        self._seen: dict[str, float] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._seen

    def add(self, name: str) -> None:
        self._seen[name] = time.monotonic()

    def forget_old(self) -> None:
        oldest = time.monotonic() - _REMEMBERED
        self._seen = {name: at for name, at in self._seen.copy().items() if at > oldest}
