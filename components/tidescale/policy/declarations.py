"""What the rules know about a stack's resources. None stands for a value that is not known yet."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from tidescale.plan.kinds import kind_for
from tidescale.plan.target import Target
from tidescale.policy.outlook import Counts, Outlook

ClusterKey: TypeAlias = tuple[str, ...]
"""How a cluster is reached. It may hold credentials."""
Labels: TypeAlias = Mapping[str, str | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Declaration:
    title: str
    """Its name in Pulumi, which is never a secret."""
    cluster: ClusterKey | None = field(default=(), repr=False)
    component: str | None = None
    """The same for a component's scaler and for the objects that the component makes."""
    secret: bool = False
    """Whether anything of it that a rule may show is a secret."""

    @property
    def identity(self) -> object:
        """A component's scaler is seen twice: as an intent before its workload, and in full afterwards."""
        return self if self.component is None else (type(self), self.component, self.title)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaler(Declaration):
    outlook: Outlook | None
    presets: Mapping[str, Outlook | None] | None = field(default_factory=dict)
    custom_hours: bool | None = False
    targets: tuple[Target, ...]
    """Those that are known. A schedule that is judged alone has none, and stands for one workload."""
    has_unknown_targets: bool = False
    places: tuple[Target, ...] = ()
    """Of the unknown targets, those that are known to look somewhere. Each stands here with the name `*`."""
    has_unknown_places: bool = False
    own: Counts | None = None
    """The count that a component declares."""
    born_at_one: bool = False
    """A component that declares no count."""
    is_balancer: bool = False
    secret_counts: bool = False
    """Whether the secret is in its schedule or its count, and not only in its targets."""

    offered_by: "Scaler | None" = None
    """For a scaler that stands for another's preset, with that as its outlook."""

    def on_preset(self, name: str) -> "Scaler":
        """As if every team had chosen it."""
        return replace(self, outlook=(self.presets or {})[name], presets={}, custom_hours=False, offered_by=self)

    def has_target(self, test: Callable[[Target], bool | None]) -> bool | None:
        return some([*map(test, self.targets), None if self.has_unknown_targets else False])


@dataclass(frozen=True, eq=False, kw_only=True)
class KubernetesObject(Declaration):
    namespace: str | None
    name: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Workload(KubernetesObject):
    kind: str
    """A kind's key."""
    labels: Labels | None = field(default_factory=dict)
    pod_labels: Labels | None = field(default_factory=dict)
    own: Counts | None = None
    excluded: bool = False
    is_reset: bool | None = False
    """Its manifest has a field that a pass writes, which Pulumi is not told to ignore."""
    reset_field: str = ""
    deletes_volumes: bool | None = False
    millicores: int | None = None
    """What one pod requests."""
    secret_requests: bool = False
    is_patch: bool = False
    """It only sets some fields of a workload."""

    @property
    def has_count(self) -> bool:
        return kind_for(self.kind).has_count

    def __str__(self) -> str:
        return f"the {self.kind} {self.title!r}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Autoscaler(KubernetesObject):
    target: tuple[str, str | None]
    """Its workload's kind and name."""
    bounds: Counts | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Namespace(KubernetesObject):
    labels: Labels | None
    excluded: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Service(KubernetesObject):
    """Its `component` is the load balancer that made it for a backend."""

    selector: Labels | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Routes(Declaration):
    """A load balancer's configuration."""

    backends: tuple[tuple[str, str], ...] | None
    """The namespace and name of each Service."""


def same(one: object, other: object) -> bool | None:
    return None if one is None or other is None else one == other


def every(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return False if False in found else None if None in found else True


def some(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False
