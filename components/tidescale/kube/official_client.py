"""What is asked of the official Kubernetes client. Importing that takes a tenth of a second, so each use does it.

Each use of its undocumented parts is here, and tests/test_private_apis.py pins them.
"""

import threading
from concurrent.futures import Future

from tidescale.kube.kubeconfig import Json

_PLUGIN_CONFIG = "client.authentication.k8s.io/exec"


def pod_account() -> tuple[Json, Json]:
    """A kubeconfig's cluster and user, for the service account of the pod that this runs in."""
    from kubernetes import client, config

    settings = client.Configuration()
    config.load_incluster_config(settings, try_refresh_token=False)
    return {"server": settings.host, "certificate-authority": settings.ssl_ca_cert}, _token(settings.api_key)


def provider_token(provider: Json) -> Json:
    """A user's token, from an `auth-provider`. Empty if the client does not know that provider."""
    from kubernetes import client, config

    settings = client.Configuration()
    document = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": {"auth-provider": provider}}],
    }
    config.load_kube_config_from_dict(document, client_configuration=settings, persist_config=False)
    return _token(settings.api_key)


def run_exec_plugin(plugin: Json, cluster: Json, timeout: float) -> Json:
    """Raises `ValueError` if it fails."""
    from kubernetes.config import ConfigException
    from kubernetes.config.exec_provider import ExecProvider
    from kubernetes.config.kube_config import ConfigNode

    answer: Future[Json] = Future()

    def run() -> None:
        try:
            told = _with_plugin_config(cluster) if plugin.get("provideClusterInfo") else {}
            answer.set_result(ExecProvider(ConfigNode("exec", plugin), None, ConfigNode("cluster", told)).run())
        except Exception as error:
            answer.set_exception(ValueError(error) if isinstance(error, ConfigException) else error)

    threading.Thread(target=run, daemon=True).start()
    return answer.result(timeout)


def _with_plugin_config(cluster: Json) -> Json:
    """kubectl hands a plugin this extension as `config`, and so does the client from 34."""
    extensions = {one["name"]: one.get("extension") for one in cluster.get("extensions") or ()}
    return {**cluster, "config": extensions[_PLUGIN_CONFIG]} if _PLUGIN_CONFIG in extensions else {**cluster}


def _token(keys: dict[str, str]) -> Json:
    """Under any key, since that changed within the client's release 36."""
    return next(({"token": header.partition(" ")[2]} for header in keys.values()), {})
