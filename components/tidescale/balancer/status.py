"""A load balancer's status, as a function of what was observed and of nothing else."""

from dataclasses import dataclass
from typing import Literal

from tidescale.plan.stateful_set import Pod

Phase = Literal["pending", "provisioning", "provisioned", "scaling", "upgrading", "deleting", "failed"]

CONTAINER = "haproxy"
SURGE = 1


@dataclass(frozen=True)
class Rollout:
    """What the Deployment says."""

    desired: int
    selector: str
    image: str
    config_maps: frozenset[str] = frozenset()
    is_first: bool = False
    """Whether its spec is the one that it was created with."""
    is_current: bool = True
    """Whether its controller has seen that spec."""
    old_pods: int = 0
    error: tuple[str, str] | None = None
    """A reason and a message."""
    deleting: bool = False

    def is_new(self, pod: Pod) -> bool:
        """Webhooks add containers and volumes to a pod, and may move its image to another registry."""
        return self.config_maps <= pod.config_maps and _version(pod) == version_of(self.image)


@dataclass(frozen=True)
class ServiceState:
    """What the Service says."""

    address: str | None
    port: int | None
    awaits_cloud: bool = False
    """Whether a controller has taken it on, and so will give it an address."""
    deleting: bool = False


@dataclass(frozen=True)
class BalancerState:
    rollout: Rollout | None
    front: ServiceState | None
    pods: tuple[Pod, ...] = ()


@dataclass(frozen=True)
class Status:
    phase: Phase
    ready: bool
    """Whether it takes traffic: it has an address, and a ready pod."""
    desired_replicas: int
    max_replicas: int
    replicas: int
    ready_replicas: int
    failed_replicas: int
    address: str | None
    port: int | None
    selector: str | None
    version: str | None
    """While an upgrade is under way, still that of the old pods."""
    error_reason: str | None
    error_message: str | None

    def __str__(self) -> str:
        place = f"at {self.address}:{self.port}" if self.address else "no address"
        error = f"; {self.error_reason}: {self.error_message}" if self.error_reason else ""
        return f"{self.phase}, {self.ready_replicas} of {self.desired_replicas} pods ready, {place}{error}"


def status_of(observed: BalancerState) -> Status:
    rollout, front = observed.rollout, observed.front
    pods = sorted((pod for pod in observed.pods if not pod.terminating), key=lambda pod: pod.name)
    running = [pod for pod in pods if not pod.ended]
    ready = sum(pod.trouble is None for pod in running)
    desired = rollout.desired if rollout else 0
    # An evicted pod stays until it is collected, and matters only while its place is empty.
    gap = rollout is not None and rollout.is_current and len(running) < desired
    failed = [pod for pod in (pods if gap else running) if pod.fault is not None]
    settled = rollout is not None and rollout.is_current and not rollout.old_pods and len(running) == ready == desired

    error = (failed[0].fault if failed else None) or (rollout.error if rollout and not settled else None)
    phase = _phase(observed, running, settled, failed=error is not None)
    if error is None and (missing := "Deployment" if rollout is None else "Service" if front is None else None):
        error = ("NotFound", f"its {missing} does not exist. Run `pulumi up --refresh` to create it.")
    error = error or next((("Unschedulable", f"{pod.name} {pod.trouble}") for pod in running if pod.unplaced), None)
    version = version_of(rollout.image) if rollout else None
    return Status(
        phase=phase,
        ready=bool(front and front.address and ready) and phase != "deleting",
        desired_replicas=desired,
        max_replicas=desired + SURGE,
        replicas=len(running),
        ready_replicas=ready,
        failed_replicas=len(failed),
        address=front.address if front else None,
        port=front.port if front else None,
        selector=rollout.selector if rollout else None,
        version=next((_version(pod) for pod in running if _version(pod) != version), version),
        error_reason=error[0] if error else None,
        error_message=error[1] if error else None,
    )


def version_of(image: str) -> str | None:
    """The image's tag."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2] or None


def _version(pod: Pod) -> str | None:
    return version_of(pod.images.get(CONTAINER, ""))


def _phase(observed: BalancerState, running: list[Pod], settled: bool, failed: bool) -> Phase:
    rollout, front = observed.rollout, observed.front
    if (rollout and rollout.deleting) or (front and front.deleting):
        return "deleting"
    if failed:
        return "failed"
    if rollout is None or front is None:
        return "pending"
    if rollout.old_pods:
        return "upgrading"
    if settled:
        return "provisioned" if front.address else "provisioning"
    if not rollout.is_first:
        return "scaling"
    return "provisioning" if any(pod.scheduled for pod in running) else "pending"
