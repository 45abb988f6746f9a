"""The namespace that a command means when it names none."""

from pathlib import Path

from tidescale.kube.connection import Connection
from tidescale.kube.kubeconfig import namespace_of

_OF_THE_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def default_namespace(connection: Connection, context: str | None) -> str:
    """Without a context, that of the pod that this runs in."""
    if context is None:
        return _OF_THE_POD.read_text(encoding="utf-8").strip() if _OF_THE_POD.exists() else "default"
    return namespace_of(connection, context) or "default"
