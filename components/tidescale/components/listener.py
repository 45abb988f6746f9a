"""One port of a load balancer, and where its traffic goes."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import pulumi

from tidescale.balancer.route import MOST_SLOTS, read_balance, read_health_path, read_mode, read_port
from tidescale.components.arguments import plainly
from tidescale.components.declared import DeclaredWorkload
from tidescale.errors import InputError, Problem
from tidescale.inputs import DNS_LABEL, shown, under
from tidescale.plan.arguments import read_count, read_dns_name
from tidescale.plan.target import is_pending

if TYPE_CHECKING:
    from tidescale.components.scaled_deployment import ScaledDeployment
    from tidescale.components.scaled_stateful_set import ScaledStatefulSet

_SERVICE = re.compile(rf"{DNS_LABEL.pattern}(\.{DNS_LABEL.pattern})?")


@dataclass(frozen=True)
class Listener:
    """Every field but `port` may be a Pulumi Output."""

    _: KW_ONLY
    port: int
    backend: "ScaledDeployment | ScaledStatefulSet | pulumi.Input[str]"
    """A component, or a headless Service as `name` or `name.namespace`."""
    backend_port: pulumi.Input[int] | None = None
    """The port on the backend's pods. By default, `port`."""
    mode: pulumi.Input[str] = "http"
    """`http` or `tcp`."""
    health_path: pulumi.Input[str] | None = None
    """A path that a healthy pod answers. Without one, a pod is healthy if it takes a connection."""
    balance: pulumi.Input[str] = "roundrobin"
    tls_secret: pulumi.Input[str] | None = None
    """The name of a `kubernetes.io/tls` Secret in the load balancer's namespace, to terminate TLS with."""
    max_backends: pulumi.Input[int] | None = None
    """The most pods to use. By default at least twice a component's scheduled peak, and 100 for a Service."""

    def __post_init__(self) -> None:
        problems: list[Problem] = []
        for field, read in _READERS.items():
            value = getattr(self, field)
            try:
                later = is_pending(value) and field != "port"
                if later and field == "tls_secret":
                    read = _late_secret
                checked = pulumi.Output.from_input(value).apply(plainly(read)) if later else read(value)
                object.__setattr__(self, field, checked)
            except InputError as error:
                problems += under((f"the listener on port {shown(self.port)}", field), error)
        if problems:
            raise InputError(Problem(problem.message, problem.path[1:], str(problem.path[0])) for problem in problems)


def _port(value: object) -> int:
    if is_pending(value):
        raise InputError("must be a plain number, because it names resources. Only the other fields may be Outputs.")
    return read_port(value)


def _backend(value: object) -> object:
    if not isinstance(value, DeclaredWorkload) and not (isinstance(value, str) and _SERVICE.fullmatch(value)):
        raise InputError(
            f"{shown(value)} is not a backend. Give a ScaledDeployment, a ScaledStatefulSet, "
            'or a headless Service as "name" or "name.namespace".'
        )
    return value


def _late_secret(value: object) -> str | None:
    if value is None:
        raise InputError("tls_secret is an Output with no value. For a listener without TLS, leave it out.")
    return read_dns_name(value)


def _max_backends(value: object) -> int | None:
    if (count := read_count(value)) == 0:
        raise InputError("is 0, which leaves no room for a pod. Give the most pods that the backend will have.")
    if count is not None and count > MOST_SLOTS:
        raise InputError(f"is over the limit of {MOST_SLOTS:,}. Lower it, or name an ordinary Service as the backend.")
    return count


_READERS: dict[str, Callable[[Any], object]] = {
    "port": _port,
    "backend": _backend,
    "backend_port": lambda value: None if value is None else read_port(value),
    "mode": read_mode,
    "health_path": read_health_path,
    "balance": read_balance,
    "tls_secret": read_dns_name,
    "max_backends": _max_backends,
}
