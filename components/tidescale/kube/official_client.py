"""What is asked of the official Kubernetes client. Importing that takes a tenth of a second, so each use does it.

Each use of its undocumented parts is here, and tests/test_private_apis.py pins them.
"""

import threading
from concurrent.futures import Future

from tidescale.kube.kubeconfig import Json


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
            answer.set_result(ExecProvider(ConfigNode("exec", plugin), None, ConfigNode("cluster", {**cluster})).run())
        except Exception as error:
            answer.set_exception(ValueError(error) if isinstance(error, ConfigException) else error)

    threading.Thread(target=run, daemon=True).start()
    return answer.result(timeout)


def bypasses_proxy(url: str, no_proxy: str) -> bool:
    """Unlike the standard library, it knows address ranges, as kubectl does."""
    from kubernetes.client.rest import should_bypass_proxies

    return bool(should_bypass_proxies(url, no_proxy))


def _token(keys: dict[str, str]) -> Json:
    return next(({"token": header.partition(" ")[2]} for header in keys.values()), {})
