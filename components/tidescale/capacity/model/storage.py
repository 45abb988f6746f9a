"""What a pod's claims say about where it can run."""

from collections.abc import Iterable
from typing import NamedTuple

from tidescale.capacity.model.limit_ranges import claim_breaches
from tidescale.capacity.model.objects import Claim, Node, StorageClass
from tidescale.capacity.model.quota import claim_charge
from tidescale.capacity.model.rules import NodeAffinity, NodeTerm, admitted_by
from tidescale.capacity.model.sizes import added
from tidescale.capacity.model.snapshot import Snapshot
from tidescale.capacity.model.template import ClaimTemplate

ZONE_LABELS = {
    f"{prefix}/{name}": f"topology.kubernetes.io/{name}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for name in ("zone", "region")
}
"""Each with its present-day name."""

UNBOUND = "pod has unbound immediate PersistentVolumeClaims"
_NO_VOLUME = "didn't find available persistent volumes to bind"
_ASSUMED = "An unbound claim is assumed to get a volume on whichever node its pod runs."
_ATTACHMENTS = "A node's limit on attached volumes is not modelled."


class NodeFilter(NamedTuple):
    """Keeps a pod to some nodes."""

    reason: str
    affinity: NodeAffinity = None
    zones: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def admits(self, node: Node) -> bool:
        labels = node.labels
        # Nodes without any zone label are taken to be in a cluster of one zone.
        if self.zones and not labels.keys().isdisjoint(ZONE_LABELS):
            return all(labels.get(key, labels.get(ZONE_LABELS[key])) in values for key, values in self.zones)
        return admitted_by(self.affinity, node.name, labels)


class Storage:
    """The claims of one pod."""

    def __init__(
        self, snapshot: Snapshot, namespace: str, names: Iterable[str], to_make: Iterable[ClaimTemplate]
    ) -> None:
        self._snapshot = snapshot
        self.refusal: str | None = None
        self.filters: tuple[NodeFilter, ...] = ()
        self.exclusive: list[tuple[str, str]] = []
        """The claims that only one pod may use."""
        self.charge: dict[str, int] = {}
        self.caveats: list[str] = []
        for name in names:
            self._use(namespace, name)
        for template in to_make:
            self._make(namespace, template)

    def _use(self, namespace: str, name: str) -> None:
        if self._snapshot.claims is None:
            self.caveats.append("PersistentVolumeClaims could not be read, so this answer ignores volumes.")
            return
        claim = self._snapshot.claims.get(namespace, {}).get(name)
        if claim is None:
            self._refuse(f'persistentvolumeclaim "{name}" not found')
        elif claim.lost:
            self._refuse(f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{claim.volume}"')
        elif claim.terminating:
            self._refuse(f'persistentvolumeclaim "{name}" is being deleted')
        else:
            if "ReadWriteOncePod" in claim.access_modes:
                self.exclusive.append((namespace, name))
            (self._follow if claim.bound else self._await)(claim)

    def _follow(self, claim: Claim) -> None:
        if self._snapshot.volumes is None:
            self.caveats.append(
                "PersistentVolumes could not be read, so this answer ignores their zones and node affinity."
            )
            return
        self.caveats.append(_ATTACHMENTS)
        volume = self._snapshot.volumes.get(claim.volume)
        if volume is None:
            self._refuse(f'persistentvolume "{claim.volume}" not found')
            return
        if volume.affinity is not None:
            self._add_filter(NodeFilter("didn't match PersistentVolume's node affinity", volume.affinity))
        if volume.zones:
            self._add_filter(NodeFilter("had no available volume zone", zones=volume.zones))

    def _await(self, claim: Claim) -> None:
        classes = self._snapshot.storage_classes
        known = (classes or {}).get(claim.storage_class)
        if claim.volume or not claim.storage_class or (classes is not None and not (known and known.waits_for_pod)):
            self._refuse(UNBOUND)
            return
        if claim.selected_node:
            self._add_filter(NodeFilter(_NO_VOLUME, (NodeTerm(names=((True, (claim.selected_node,)),)),)))
        self._expect_volume(claim.storage_class)

    def _make(self, namespace: str, template: ClaimTemplate) -> None:
        for breach in claim_breaches(template.storage, (self._snapshot.limit_ranges or {}).get(namespace, ())):
            self._refuse(breach)
        name = self._snapshot.default_storage_class if template.storage_class is None else template.storage_class
        self.charge = added(self.charge, claim_charge(template.storage, name))
        if self._snapshot.claims is None:
            self.caveats.append("PersistentVolumeClaims could not be read, so this answer ignores volumes.")
        else:
            self._expect_volume(name)

    def _expect_volume(self, class_name: str) -> None:
        snapshot = self._snapshot
        if snapshot.storage_classes is None:
            self.caveats += [_ASSUMED, "StorageClasses could not be read, so this answer ignores them."]
            return
        known = snapshot.storage_classes.get(class_name) or StorageClass(class_name, provisions=False)
        spare = snapshot.volumes is None or class_name in snapshot.classes_with_spare_volumes
        if known.provisions or spare:
            self.caveats += [_ASSUMED, _ATTACHMENTS]
            if known.topologies and not spare:
                self._add_filter(NodeFilter(_NO_VOLUME, known.topologies))
        elif known.waits_for_pod:
            self._add_filter(NodeFilter(_NO_VOLUME, ()))
        else:
            self._refuse(UNBOUND)

    def _add_filter(self, node_filter: NodeFilter) -> None:
        # In the order in which the scheduler tries them.
        self.filters = tuple(sorted({*self.filters, node_filter}, key=lambda one: (bool(one.zones), one.reason)))

    def _refuse(self, reason: str) -> None:
        if self.refusal in (None, UNBOUND):
            self.refusal = reason
