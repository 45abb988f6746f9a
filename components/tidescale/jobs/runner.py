"""The Deployment of a `Runner`. Its values may be Pulumi's Outputs."""

from collections.abc import Sequence
from typing import Any

from tidescale.notify.settings import BEFORE_SLEEP, CHANGES, URLS
from tidescale.published.runners import LABELS

PORT = 9464

_USER = 65532


def runner_spec(
    account: Any, image: Any, pull_secret: Any, namespace: Any, owners: Sequence[Any], env: Any = None
) -> dict[str, Any]:
    """It has no schedule and no target in it, so an edit of those restarts nothing."""
    labels = {**LABELS, "app.kubernetes.io/instance": account}
    chosen = [word for owner in owners for word in ("--scaler", owner)]
    container = {
        "name": "runner",
        "image": image,
        "command": ["tidescale", "watch", "--published", namespace, "--listen", f"0.0.0.0:{PORT}", *chosen],
        "env": env,
        "ports": [{"name": "metrics", "containerPort": PORT}],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}},
        # No restart cures what /healthz tells of, and the scalers that work would pay for it.
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": "metrics"}, "timeoutSeconds": 5},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
    }
    pod = {
        "serviceAccountName": account,
        "containers": [container],
        "imagePullSecrets": None if pull_secret is None else [{"name": pull_secret}],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {
        "replicas": 1,
        "selector": {"matchLabels": labels},
        # Two may run at once. The old one goes even if the new one is not ready, as for a scaler that fails.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }


def notifying_env(secret: str, changes: bool, before_sleep: str | None) -> list[dict[str, Any]]:
    """A missing Secret must not keep the pod from starting. The watcher then warns, since the next variable is set."""
    return [
        {"name": URLS, "valueFrom": {"secretKeyRef": {"name": secret, "key": URLS, "optional": True}}},
        {"name": CHANGES, "value": str(changes).lower()},
        *([{"name": BEFORE_SLEEP, "value": before_sleep}] if before_sleep else ()),
    ]
