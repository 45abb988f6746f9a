"""Who is running a command."""

import getpass

from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import RefusedError

_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def read_author(cluster: Cluster) -> str | None:
    """As `kubectl auth whoami` has it, which every user may ask from Kubernetes 1.28. Or else the login name."""
    try:
        review = cluster.client.create(_REVIEWS, {"metadata": {}})
    except RefusedError:
        review = {}
    if name := ((review.get("status") or {}).get("userInfo") or {}).get("username"):
        return str(name)
    try:
        return f"{getpass.getuser()} (local user)"
    except (KeyError, OSError):  # a container's user may have no name
        return None
