"""What a pass knows about the objects in a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from tidescale.plan.content import Content
from tidescale.plan.downscaler import DownscalerState
from tidescale.plan.firings import Firings
from tidescale.plan.frozen import frozen_for_mypy
from tidescale.plan.kinds import Kind, kind_for
from tidescale.plan.labels import (
    APPLIED,
    DECLARED_BY,
    DECLARED_REPLICAS,
    ORIGINAL,
    OWNER,
    SUBJECT,
    read_count,
    subject_of,
)
from tidescale.plan.stateful_set import Layout, Pod

HPA = "HorizontalPodAutoscaler"
SCALED_OBJECT = "ScaledObject"


class ListScope(NamedTuple):
    """One list that a cluster can be asked for. The namespace `*` stands for all of them."""

    kind: str
    namespace: str


class Requests(NamedTuple):
    """Of one pod."""

    millicores: int = 0
    memory: int = 0
    """Bytes."""


@dataclass(frozen=True, slots=True)
class Ownership:
    """What an object's `managedFields` mean for its next deploy."""

    deployed: bool = False
    """A deployer manages it."""
    applied: bool = False
    """One does so on the server's side."""
    conflicts: bool = False
    """We own a field that such a deployer may declare."""
    exposed: tuple[str, ...] = ()
    """The users' marks that were set with kubectl, and that `eraser` would therefore erase."""
    eraser: str | None = None
    repeated: bool = False
    """A deployer manages it that may write back the values that it finds."""
    count_managers: tuple[str, ...] = ()
    """The field managers that own its count."""
    stripped: bool = False
    """We own a label that it does not have, so admission has taken that out of our write."""

    @property
    def needs_mending(self) -> bool:
        return self.conflicts or bool(self.exposed)

    @property
    def mended(self) -> "Ownership":
        return replace(self, conflicts=False, exposed=(), eraser=None) if self.needs_mending else self


@dataclass(frozen=True, slots=True)
class Namespace:
    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    ownership: Ownership = field(default_factory=Ownership)


@dataclass(frozen=True, slots=True)
class FieldManager:
    """A field manager that owns a count."""

    name: str
    server_side: bool = False


class _Labelled:
    """An object that carries our labels."""

    __slots__ = ()
    kind: str
    namespace: str
    name: str
    labels: Mapping[str, str]

    @property
    def subject(self) -> str:
        return subject_of(self.namespace, self.kind, self.name)

    @property
    def is_copy(self) -> bool:
        """Whether our labels on it were written for another object."""
        return SUBJECT in self.labels and self.labels[SUBJECT] != self.subject


@dataclass(frozen=True, slots=True)
class Autoscaler(_Labelled):
    """A HorizontalPodAutoscaler, or a KEDA ScaledObject."""

    kind: str
    namespace: str
    name: str
    uid: str
    version: str
    target: tuple[str, str]
    """Its workload's kind and name."""
    bounds: tuple[int | None, int | None]
    """None where the object leaves one to its default."""
    labels: Mapping[str, str] = field(default_factory=dict)
    managers: tuple[tuple[FieldManager, ...], tuple[FieldManager, ...]] = ((), ())
    paused_at: str | None = None
    """The count in KEDA's pause annotation."""
    frozen: bool = False
    """KEDA's other pause, which keeps whatever count there is."""
    idles: bool = False
    """KEDA takes it below its floor while no trigger is active."""
    deleting: bool = False
    from_keda: bool = False
    """A ScaledObject's own autoscaler, which has a copy of its labels and is never ours to change."""
    downscaler: DownscalerState | None = None
    ownership: Ownership = field(default_factory=Ownership)

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def owner(self) -> str | None:
        return None if self.is_copy else self.labels.get(OWNER) or None


@dataclass(frozen=True, slots=True)
class Outage:
    """A workload has no ready pod, or pods of it are not being created. That is normal for a while."""

    since: datetime
    """By the cluster's clock."""
    cause: str | None = None


@frozen_for_mypy
class Workload(_Labelled):
    kind: str
    namespace: str
    name: str
    uid: str
    version: str
    created: datetime
    replicas: int
    """For a kind that is only on or off, 1 or 0."""
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    managers: tuple[FieldManager, ...] = ()
    deleting: bool = False
    controller: str | None = None
    volume_loss: str | None = None
    """Why shrinking it deletes the volumes of the pods that go, and what else to do."""
    generation: int = 0
    """Only compared: by it the watcher sees a change to a count that is behind `/scale`."""
    as_created: bool = False
    """Whether its spec has never changed."""
    pods: int = 0
    ready_pods: int = 0
    status_is_current: bool = True
    """Whether its controller has seen its present spec, so that the pod counts mean something."""
    outage: Outage | None = None
    autoscaler: Autoscaler | None = None
    layout: Layout | None = None
    """For a StatefulSet."""
    named_pods: tuple[Pod, ...] | None = None
    """The pods that have the name of one of a StatefulSet's members. None if pods were not read."""
    problem: str | None = None
    """Why not enough is known about it to change it."""
    downscaler: DownscalerState | None = None
    ownership: Ownership = field(default_factory=Ownership)
    pod_labels: Mapping[str, str] = field(default_factory=dict)
    """Empty for a CronJob, which serves nothing."""
    requests: Requests = Requests()
    duty: str | None = None
    """Why the cluster itself depends on it, as in "it serves the webhook x"."""
    inert: str | None = None
    """Why it keeps its original, whatever is due."""
    content: Content | None = None
    firings: Firings | None = None
    covers: tuple[str, ...] = ()
    """For a disruption budget, the UIDs of the workloads whose pods it selects."""
    lifted: bool = False
    """For a disruption budget, whether those are shrunk."""
    lifted_until: datetime | None = None
    """When the first of their schedules next changes."""
    _is_copy: bool | None = field(default=None, init=False, repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.kind.lower()}/{self.name}"

    @property
    def behaviour(self) -> Kind:
        """Its kind, as its recipe makes that."""
        return self.content.kind if self.content else kind_for(self.kind)

    @property
    def lacks_count(self) -> bool:
        """Whether its count takes a read of `/scale`."""
        return self.behaviour.through_scale and self.behaviour.has_scale

    @property
    def kubectl_name(self) -> str:
        return f"-n {self.namespace} {self.kind.lower()}/{self.name}"

    def blocker(self, replicas: int) -> str | None:
        """The pod that a StatefulSet's controller waits for on its way to that count, and why."""
        return (
            None if self.layout is None or self.named_pods is None else self.layout.blocker(replicas, self.named_pods)
        )

    @property
    def stands_in(self) -> bool:
        """Whether it only stands in for the workload that its autoscaler has lost."""
        return self.autoscaler is not None and self.autoscaler.uid == self.uid

    @property
    def is_copy(self) -> bool:
        """A pass asks this of each workload many times."""
        if self._is_copy is None:
            object.__setattr__(self, "_is_copy", super(Workload, self).is_copy)  # noqa: UP008, as it has slots
        return bool(self._is_copy)

    @property
    def may_be_copy(self) -> bool:
        """Labels from before the subject was among them may be its controller's own."""
        return self.controller is not None and SUBJECT not in self.labels

    @property
    def saved(self) -> Mapping[str, str]:
        """Its labels, as far as they tell its original. A copy's do only while it has the count that was applied."""
        if self.is_copy and self.labels.get(APPLIED) != str(self.replicas):
            return {}
        return self.labels if self.content is None or self.content.saved is None else self.content.saved

    @property
    def declared_at_birth(self) -> int | None:
        """The count that a replacement should have had. An older Pulumi gives it the last one that it has seen."""
        is_new = self.as_created and OWNER not in self.labels
        return read_count(self.annotations.get(DECLARED_REPLICAS)) if is_new else None

    @property
    def blocks_deploys(self) -> bool:
        return self.ownership.conflicts or (self.autoscaler is not None and self.autoscaler.ownership.conflicts)

    @property
    def has_saved_original(self) -> bool:
        return ORIGINAL in self.saved or self.inherited is not None or self._has_saved_bounds

    @property
    def is_at_its_original(self) -> bool:
        """Whether forgetting what is saved would lose nothing."""
        same = self.saved.get(ORIGINAL, str(self.replicas)) == str(self.replicas)
        return same and self.inherited is None and not self._has_saved_bounds

    @property
    def _has_saved_bounds(self) -> bool:
        return self.autoscaler is not None and (ORIGINAL in self.autoscaler.labels or bool(self.autoscaler.downscaler))

    @property
    def inherited(self) -> int | None:
        """The original of a workload that is asleep without our labels, as kube-downscaler leaves one."""
        if self.content and self.content.is_marked_asleep and ORIGINAL not in self.saved:
            return 1
        return self.downscaler.saved_above(self.replicas) if self.downscaler and ORIGINAL not in self.saved else None

    @property
    def owner(self) -> str | None:
        """The manifest's word comes first. A first pass writes to the autoscaler before it labels the workload."""
        own = None if self.is_copy else self.labels.get(DECLARED_BY) or self.labels.get(OWNER)
        return own or (self.autoscaler.owner if self.autoscaler else None)


@dataclass(frozen=True)
class Observation:
    workloads: tuple[Workload, ...]
    namespaces: Mapping[str, Namespace] = field(default_factory=dict)
    """Those that our role can read."""
    unlisted: frozenset[ListScope] = frozenset()
    """Where workloads may be missing, because a list failed."""
    orphans: tuple[Autoscaler, ...] = ()
    """Autoscalers with bounds of ours whose workload has gone."""
    budgets: tuple[Workload, ...] = ()
    """The disruption budgets beside workloads that may be shrunk, whether or not a target takes them."""
