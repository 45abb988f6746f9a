"""One port of a load balancer and where it leads. Whatever a `Route` holds is safe to write into a configuration."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from tidescale.errors import InputError, Problem
from tidescale.inputs import DNS_LABEL, shown, suggestion, under
from tidescale.schedule.spelling import is_bare_number, tidy

# A backend's addresses must all fit into one DNS answer over UDP. This many take 16 kB for IPv4 and 28 kB for IPv6.
MOST_SLOTS = 1000
MODES = ("http", "tcp")
BALANCES = ("roundrobin", "leastconn", "random", "source")

_LONGEST_PATH = 1024
# What RFC 3986 allows in a path and a query, less the apostrophe, which would end HAProxy's quoting.
_NOT_IN_A_URL = re.compile(r"[^A-Za-z0-9\-._~!$&()*+,;=:@/?%\[\]]|%(?![0-9A-Fa-f]{2})")
# HAProxy takes a name that ends in a number for an address.
_HOST = re.compile(rf"(?:{DNS_LABEL.pattern}\.)*(?=[a-z]){DNS_LABEL.pattern}")


def read_port(value: object) -> int:
    """Read a port, written as `80`, `"80"` or `80.0`."""
    return _read_whole(value, "port", 65535)


def read_mode(value: object) -> str:
    """Read one of `MODES`, in any letter case."""
    if isinstance(value, str) and tidy(value) in ("https", "tls", "ssl"):
        raise InputError(f"{shown(value)} is not a mode. Write http or tcp, and give a tls_secret to terminate TLS.")
    return _read_choice(value, "mode", MODES)


def read_balance(value: object) -> str:
    """Read one of `BALANCES`, in any letter case."""
    return _read_choice(value, "balancing algorithm", BALANCES)


def read_health_path(value: object) -> str | None:
    """Read the path, with any query, that a health check asks for. It is sent exactly as written."""
    if value is None:
        return None
    if not isinstance(value, str) or not value.startswith("/"):
        raise InputError(f"{shown(value)} is not a path. Start it with a slash, as in /healthz.")
    if len(value) > _LONGEST_PATH:
        raise InputError(f"{shown(value)} is over the limit of {_LONGEST_PATH:,} characters. Use a shorter path.")
    if found := _NOT_IN_A_URL.search(value):
        encoded = quote(found[0], errors="replace")
        raise InputError(
            f"{shown(value)} cannot be sent with {found[0]!r} in it. Remove that character, or write it as {encoded}."
        )
    return value


@dataclass(frozen=True)
class Route:
    """A listener as HAProxy sees it. Each field is checked and kept in its normal form, or `InputError` is raised."""

    port: int
    """The Service's port, which names the route in the configuration and the log."""
    bind_port: int
    """The port that HAProxy binds."""
    host: str
    """The full DNS name of a headless Service: HAProxy tries no search domains."""
    backend_port: int
    slots: int
    """How many pods can get traffic at once."""
    mode: str = "http"
    health_path: str | None = None
    balance: str = "roundrobin"
    certificate: str | None = None
    """The path of a PEM chain with which to terminate TLS. Its key is at that path plus `.key`."""

    def __post_init__(self) -> None:
        readers: dict[str, Callable[[object], object]] = {
            "port": read_port,
            "bind_port": read_port,
            "host": _read_host,
            "backend_port": read_port,
            "slots": lambda value: _read_whole(value, "number of slots", MOST_SLOTS),
            "mode": read_mode,
            "health_path": read_health_path,
            "balance": read_balance,
            "certificate": _read_certificate,
        }
        problems: list[Problem] = []
        for field, read in readers.items():
            try:
                object.__setattr__(self, field, read(getattr(self, field)))
            except InputError as error:
                problems += under((field,), error)
        if problems:
            raise InputError(problems)


def _read_whole(value: object, what: str, most: int) -> int:
    number = float(tidy(value)) if isinstance(value, str) and is_bare_number(value) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or not 1 <= number <= most or number % 1:
        raise InputError(f"{shown(value)} is not a {what}. Write a whole number from 1 to {most}.")
    return int(number)


def _read_choice(value: object, what: str, choices: tuple[str, ...]) -> str:
    text = tidy(value) if isinstance(value, str) else ""
    if text not in choices:
        fix = f"Write {', '.join(choices[:-1])} or {choices[-1]}."
        raise InputError(f"{shown(value)} is not a {what}.{suggestion(text, choices)} {fix}")
    return text


def _read_host(value: object) -> str:
    name = value.lower().removesuffix(".") if isinstance(value, str) and value.isascii() else ""
    if len(name) > 253 or not _HOST.fullmatch(name):
        raise InputError(f"{shown(value)} is not a DNS name. Write one such as web.shop.svc.cluster.local.")
    return name


def _read_certificate(value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str) or not re.fullmatch(r"(?:/[A-Za-z0-9._@+-]+)+", value):
        raise InputError(
            f"{shown(value)} is not a certificate's path. Write an absolute one, of letters, digits and . _ @ + -"
        )
    return value
