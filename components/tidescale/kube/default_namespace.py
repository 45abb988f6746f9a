"""The namespace that a command means when it names none."""

import os
from pathlib import Path

from tidescale.kube.connection import Connection
from tidescale.kube.kubeconfig import _ambient, _named

_OF_THE_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def default_namespace(connection: Connection, context: str | None) -> str:
    """Without a context, that of the pod that this runs in."""
    if context is None:
        return _OF_THE_POD.read_text(encoding="utf-8").strip() if _OF_THE_POD.exists() else "default"
    config = _named(connection.kubeconfig) if connection.kubeconfig else _ambient(os.environ)
    return str(config.entry("contexts", context).get("namespace") or "default")
