"""Pools of connections, with kubectl's rules for authorities and proxies."""

import contextlib
import ipaddress
import ssl
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies

import urllib3
from urllib3.exceptions import LocationParseError
from urllib3.util import Url


def new_tls(file: str | None = None, pem: str | None = None) -> ssl.SSLContext:
    """Trusts these authorities, or without any, the machine's."""
    # Not the default context: from Python 3.13 that is strict, and refuses the CA of older EKS clusters.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if file or pem:
        tls.load_verify_locations(file, cadata=pem)
    else:
        tls.load_default_certs()
    return tls


def read_url(text: str, what: str) -> Url:
    try:
        return urllib3.util.parse_url(text)
    except LocationParseError:
        # The parser's own message quotes the address, which may hold a password.
        raise ValueError(f"{what} is not a URL (in a password, write / as %2F, # as %23 and ? as %3F)") from None


def choose_proxy(server: str, own: str | None = None) -> Url | None:
    """As in kubectl, a kubeconfig's `own` proxy always applies, and the environment's never to loopback."""
    address = own or _ambient_proxy(server)
    if not address:
        return None
    what = "its proxy-url" if own else "the proxy in HTTPS_PROXY or HTTP_PROXY"
    return read_url(address if "://" in address else f"http://{address}", what)


def new_pool(tls: ssl.SSLContext, proxy: Url | None, **options: Any) -> urllib3.PoolManager:
    options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode}
    if proxy is None:
        return urllib3.PoolManager(**options)
    if proxy.scheme not in ("http", "https"):
        from urllib3.contrib.socks import SOCKSProxyManager

        return SOCKSProxyManager(proxy.url, **options)
    headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers, **options)


def _ambient_proxy(server: str) -> str | None:
    url, proxies = read_url(server, "the server"), getproxies()
    address = proxies.get(url.scheme or "") or proxies.get("all")
    exempt = any(_names(entry, url) for entry in proxies.get("no", "").split(","))
    if not address or exempt or _is_loopback(url.host or ""):
        return None
    return address


def _names(entry: str, url: Url) -> bool:
    """Whether an entry of NO_PROXY does. Unlike the standard library, kubectl knows address ranges."""
    entry, host = entry.strip().lower().lstrip("."), (url.host or "").strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    return entry == "*" or (bool(entry) and any(f".{name}".endswith(f".{entry}") for name in (host, url.netloc)))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
