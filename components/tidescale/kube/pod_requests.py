"""What one pod of a workload requests. A pass reads that of every workload, so this is not the capacity model's."""

import functools

from tidescale.kube.kubeconfig import Json
from tidescale.plan.quantity import thousandths
from tidescale.plan.workload import Requests

_NONE = Requests()


def read_requests(pod: Json) -> Requests:
    """From a pod's spec. A custom kind may have anything there, and then requests nothing."""
    try:
        running = [_asked(one) for one in pod.get("containers") or ()]
        starting: list[tuple[str, str] | None] = []
        for one in pod.get("initContainers") or ():
            (running if one.get("restartPolicy") == "Always" else starting).append(_asked(one))
        return _of_pod(_asked(pod), tuple(running), tuple(starting))
    except (AttributeError, TypeError, ValueError):
        return _NONE


def _asked(holder: Json) -> tuple[str, str] | None:
    """A limit stands in for a request that is left out."""
    if not (resources := holder.get("resources")):
        return None
    given = {**(resources.get("limits") or {}), **(resources.get("requests") or {})}
    return given.get("cpu", "0"), given.get("memory", "0")


_Asked = tuple[str, str] | None


@functools.lru_cache(maxsize=1024)
def _of_pod(own: _Asked, running: tuple[_Asked, ...], starting: tuple[_Asked, ...]) -> Requests:
    def amount(index: int) -> int:
        def of(asked: _Asked) -> int:
            return thousandths(asked[index]) if asked else 0

        return of(own) or max([sum(map(of, running)), *map(of, starting)])

    return Requests(amount(0), amount(1) // 1000)
