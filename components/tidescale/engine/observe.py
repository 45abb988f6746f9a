"""Reads what a pass needs. Lists are not filtered by the server, so one serves every scaler and finds releases too."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from tidescale.engine.details import Details
from tidescale.engine.neighbours import Neighbours
from tidescale.inputs import listed
from tidescale.kube.errors import ClusterError, is_forbidden
from tidescale.kube.interfaces import Reader
from tidescale.kube.workloads import with_choice
from tidescale.plan.autoscaling import is_zero
from tidescale.plan.content import RecipeChoice
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.spec import Scaler
from tidescale.plan.target import lists_namespaces, names_one, reaches, scopes
from tidescale.plan.workload import ListScope, Namespace, Observation, Workload


@dataclass
class Observer:
    reader: Reader
    scaler: Scaler
    since: float
    unlisted: dict[ListScope, ClusterError] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def observe(self, wanted: Set[ListScope]) -> Observation:
        wide = {scope for scope in wanted if scope.namespace == EVERYTHING}
        workloads = self._list(wide)
        covered = {scope.kind for scope in wide if scope not in self.unlisted}
        workloads += self._list(scope for scope in wanted - wide if scope.kind not in covered)
        for scope in wide:
            if is_forbidden(self.unlisted.get(scope)):
                workloads += self._list_each_namespace(scope, skip=wanted)

        details = Details(self.reader, self.since, wide=bool(wide), warnings=self.warnings)
        candidates = list(filter(self._may_concern, workloads))
        literal = {scope.namespace for scope in wanted - wide if scope not in self.unlisted}
        autoscalers = details.read_autoscalers(literal | {one.namespace for one in candidates})
        ours = {(one.namespace, *one.target): one for one in autoscalers if one.owner == self.scaler.owner}
        if ours:
            known = {one.uid for one in candidates}
            candidates += (one for one in workloads if _key(one) in ours and one.uid not in known)
        namespaces, unread = self._namespaces({one.namespace for one in candidates}, listing=bool(wide))
        candidates = [self._as_targeted(one, namespaces.get(one.namespace)) for one in candidates]
        present = {_key(one) for one in candidates if one.behaviour.takes_autoscaler}
        orphans = (one for key, one in ours.items() if key not in present and not self._is_unlisted(*key[:2]))
        relevant = list(map(details.with_autoscaler, details.with_counts_and_pods(candidates)))
        if any(map(is_zero, self.scaler.possibly_due)) and not all(map(names_one, self.scaler.targets)):
            relevant = details.with_duties(relevant)
        neighbours = Neighbours(self.reader, self.scaler, self.since, bool(wide), workloads, self.warnings)
        relevant = neighbours.with_templates(neighbours.with_covered(relevant), namespaces)

        # A namespace that could not be read for a passing reason may hold an exclusion or a hold.
        readable = tuple(one for one in relevant if one.namespace not in unread)
        blind = scopes(self.scaler.targets) if self.failures else frozenset()
        strays = () if self.failures else tuple(orphans)
        budgets = neighbours.budgets(readable, namespaces)
        return Observation(readable, namespaces, frozenset(self.unlisted) | blind, strays, budgets)

    def _as_targeted(self, workload: Workload, namespace: Namespace | None) -> Workload:
        if workload.content is None:
            return workload
        target = self.scaler.target_for(workload, namespace)
        return with_choice(workload, RecipeChoice(target.recipe if target else None, self.reader.identity.uid))

    def _may_concern(self, workload: Workload) -> bool:
        owner = workload.owner
        left_in_conflict = owner is None and workload.blocks_deploys
        return owner == self.scaler.owner or left_in_conflict or self.scaler.may_match(workload, None)

    def _is_unlisted(self, namespace: str, kind: str) -> bool:
        return ListScope(kind, namespace) in self.unlisted or ListScope(kind, EVERYTHING) in self.unlisted

    def _list(self, wanted: Iterable[ListScope]) -> list[Workload]:
        def read(scope: ListScope) -> list[Workload]:
            try:
                return self.reader.workloads(scope, self.since)
            except ClusterError as error:
                self.unlisted[scope] = error
                return []

        return [workload for found in self.reader.each(read, sorted(wanted)) for workload in found]

    def _list_each_namespace(self, wide: ListScope, skip: Set[ListScope]) -> list[Workload]:
        """For a role that may list namespaces, but workloads only in some of them."""
        try:
            namespaces = self.reader.namespaces(self.since)
        except ClusterError:
            return []
        del self.unlisted[wide]
        narrow = {ListScope(wide.kind, name) for name in namespaces} - skip
        workloads = self._list(narrow)
        targets = [target for target in self.scaler.targets if wide.kind in target.kind]
        for scope in narrow:
            meant = any(reaches(target, scope.namespace, namespaces[scope.namespace]) for target in targets)
            if not meant and is_forbidden(self.unlisted.get(scope)):
                del self.unlisted[scope]
        return workloads

    def _namespaces(self, names: Set[str], listing: bool) -> tuple[dict[str, Namespace], set[str]]:
        found: dict[str, Namespace] = {}
        unread: set[str] = set()
        if listing:
            try:
                found |= self.reader.namespaces(self.since)
            except ClusterError as error:
                if not self.scaler.leaving and any(map(lists_namespaces, self.scaler.targets)):
                    self.failures.append(f"cannot read the labels that a namespace_selector tests: {error}")

        def read(name: str) -> None:
            try:
                if (namespace := self.reader.namespace(name, self.since)) is not None:
                    found[name] = namespace
            except ClusterError as error:
                unread.add(name)
                self.failures.append(f"cannot read the namespace {name}: {error}")

        self.reader.each(read, sorted(names - found.keys()))
        if (denied := sorted(names - found.keys() - unread)) and not self.scaler.leaving:
            fix = "Grant the right to get it, which `tidescale rbac` includes."
            marks = "a hold, an exclusion or a schedule" if self.scaler.lets_teams_choose else "a hold or an exclusion"
            self.warnings.append(f"cannot read the namespace {listed(denied, 3)}, so {marks} there is not seen. {fix}")
            # Its workloads are left as they are, which may be asleep.
            named = [one for one in self.scaler.targets if one.namespace in denied]
            if untested := [name for name in denied if any(reaches(one, name, None) is None for one in named)]:
                cause = f"cannot read the labels of the namespace {listed(untested, 3)}"
                self.failures.append(f"{cause}, which a namespace_selector tests. {fix}")
        return found, unread


def _key(workload: Workload) -> tuple[str, str, str]:
    return workload.namespace, workload.kind, workload.name
