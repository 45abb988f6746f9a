"""Turns a kubeconfig's context into authenticated connections."""

import base64
import functools
import re
import ssl
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import urllib3
from urllib3.connection import HTTPSConnection

from tidescale.kube.errors import UnreachableError
from tidescale.kube.fast_connection import FastConnection
from tidescale.kube.identity import without_credentials
from tidescale.kube.kubeconfig import Context, Json
from tidescale.kube.official_client import pod_account, provider_token, run_exec_plugin
from tidescale.kube.oidc import id_token, uses_oidc
from tidescale.kube.redaction import redacted
from tidescale.kube.transport import choose_proxy, new_pool, new_tls, read_url

_PLUGIN_TIMEOUT = 120
_STATIC_CREDENTIALS = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data")


@dataclass(frozen=True)
class Login:
    server: str
    pool: urllib3.PoolManager
    streams: urllib3.PoolManager
    """For watches, which keep their connections, and so must not use up those of `pool`."""
    headers: urllib3.HTTPHeaderDict = field(repr=False)
    authorities: bytes
    """The certificates, in PEM, that the server's is checked against. Empty if it is not, or not against its own."""
    expires: datetime | None = None

    @functools.cached_property
    def route(self) -> tuple[urllib3.PoolManager | urllib3.HTTPConnectionPool, str]:
        """What to send a request through, and what goes before its path. Finding that out each time is slow."""
        url = read_url(self.server, "its server")
        # A proxy is given the whole address of a request that is not tunnelled.
        if url.scheme != "https":
            return self.pool, self.server
        pool = self.pool.connection_from_url(self.server)
        if pool.ConnectionCls is HTTPSConnection:  # a SOCKS proxy has a class of its own
            pool.ConnectionCls = FastConnection
        return pool, url.path or ""

    @functools.cached_property
    def common_headers(self) -> urllib3.HTTPHeaderDict:
        """Of every request that is no watch."""
        host = read_url(self.server, "its server").netloc or ""
        host = host.removesuffix(":443" if self.server.startswith("https") else ":80")
        return self.headers | {"Host": host, "Accept-Encoding": "gzip", "User-Agent": "tidescale"}


def log_in(context: Context | None, connections: int) -> Login:
    """None stands for the service account of the pod that this runs in."""
    user, expires = _with_credentials(context) if context else ({}, None)
    try:
        cluster, user = (context.cluster, _with_provider_token(user)) if context else pod_account()
        if "server" not in cluster:
            raise ValueError("its cluster has no server")
        server = _address(cluster["server"]).rstrip("/")
        tls, authorities = _tls(cluster, user) if server.startswith("https") else (new_tls(), b"")
        proxy, name = choose_proxy(server, cluster.get("proxy-url")), cluster.get("tls-server-name")
        pool, streams = (
            new_pool(tls, proxy, maxsize=connections, block=block, server_hostname=name) for block in (True, False)
        )
        headers = _headers(user)
    except Exception as error:  # the client lets every kind of error through, from each library that it logs in with
        if context is None:
            raise UnreachableError(f"cannot use the in-cluster account: {error} Is this running in a pod?") from None
        cause = redacted(str(error), user)
        raise UnreachableError(
            f"cannot use the context {context.name!r}: {cause}. Check its entries with `kubectl config view`."
        ) from None
    return Login(server, pool, streams, headers, authorities, expires)


def _address(server: str) -> str:
    """Without a user and a password, which are never sent, while the address is printed and stored."""
    address = server if "://" in server else f"https://{server}"
    read_url(address, "its server")
    return without_credentials(address)


def _with_credentials(context: Context) -> tuple[Json, datetime | None]:
    if not uses_oidc(context.user):
        return _with_plugin_credentials(context)
    token, expires = id_token(context)
    user = {key: value for key, value in context.user.items() if key not in ("auth-provider", "exec")}
    return user | {"token": token}, expires


def _with_provider_token(user: Json) -> Json:
    return user | provider_token(user["auth-provider"]) if "auth-provider" in user else user


def _with_plugin_credentials(context: Context) -> tuple[Json, datetime | None]:
    """The official loader would log the plugin's failure, and go on anonymously."""
    user = {key: value for key, value in context.user.items() if key != "exec"}
    if "exec" not in context.user or any(key in user for key in _STATIC_CREDENTIALS):
        return user, None
    plugin = context.user["exec"]
    try:
        status = run_exec_plugin(plugin, context.cluster, _PLUGIN_TIMEOUT)
        if status.get("token"):
            user["token"] = status["token"]
        else:
            user["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode()).decode()
            user["client-key-data"] = base64.b64encode(status["clientKeyData"].encode()).decode()
        expires = status.get("expirationTimestamp")
        return user, datetime.fromisoformat(expires) if expires else None
    except TimeoutError:
        cause = f"it gave no answer in {_PLUGIN_TIMEOUT} s"
    except KeyError:
        cause = "it gave neither a token nor a certificate"
    except (OSError, ValueError, TypeError, AttributeError) as error:
        cause = str(error).strip().removesuffix(".")
    fix = plugin.get("installHint") or "Install it or log in again, until kubectl works with that context."
    command, cause = (redacted(str(text), context.user) for text in (plugin.get("command"), cause))
    raise UnreachableError(f"the login command {command!r} of the context {context.name!r} failed: {cause}. {fix}")


def _tls(cluster: Json, user: Json) -> tuple[ssl.SSLContext, bytes]:
    """Also the authorities that it trusts."""
    verifies = not cluster.get("insecure-skip-tls-verify")
    # Keys reach the disk only for as long as it takes to load them, because Pulumi ends providers with SIGKILL.
    with tempfile.TemporaryDirectory() as folder:
        authority = _file(cluster, "certificate-authority", folder) if verifies else None
        tls = new_tls(authority)
        if not verifies:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        certificate, key = _file(user, "client-certificate", folder), _file(user, "client-key", folder)
        if certificate:
            tls.load_cert_chain(certificate, key, password="")
        return tls, Path(authority).read_bytes() if authority else b""


def _file(entry: Json, key: str, folder: str) -> str | None:
    """The file that the entry names, or a new one in that folder with the data that the entry holds."""
    if (data := entry.get(f"{key}-data")) is not None:
        (file := Path(folder, key)).write_bytes(base64.b64decode(data))
        return str(file)
    if key in entry and not Path(entry[key]).is_file():
        raise ValueError(f"its {key} {entry[key]} does not exist")
    return entry.get(key)


def _headers(user: Json) -> urllib3.HTTPHeaderDict:
    headers = urllib3.HTTPHeaderDict()
    if token := user.get("token") or ("tokenFile" in user and Path(user["tokenFile"]).read_text(encoding="utf-8")):
        headers["Authorization"] = f"Bearer {token}".strip()
    elif "username" in user and "password" in user:
        headers.update(urllib3.make_headers(basic_auth=f"{user['username']}:{user['password']}"))
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if key in user:
            headers[header] = str(user[key])
    for group in user.get("as-groups", ()):
        headers.add("Impersonate-Group", str(group))
    # Nothing checks them when they are sent.
    for header, value in headers.items():
        if re.search(r"[^\t -~\xa0-\xff]", value):
            what = "its token" if header.lower() == "authorization" else "whom it impersonates"
            raise ValueError(f"{what} has a line break, or another character that cannot be sent. Take that out")
    return headers
