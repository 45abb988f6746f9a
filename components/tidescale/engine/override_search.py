"""Finds what a command line selects, with all that a pass would know about it."""

import contextlib
import time
from dataclasses import dataclass, field

from tidescale.engine.details import Details
from tidescale.errors import InputError
from tidescale.inputs import listed
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, MissingRightError, RefusedError, UnknownKindError, is_forbidden
from tidescale.kube.refusals import without_advice
from tidescale.kube.workloads import with_choice
from tidescale.plan.content import RecipeChoice
from tidescale.plan.kinds import BUILT_IN, DEFAULT_KINDS, plural_of
from tidescale.plan.labels import ORIGINAL, RECORD, SUBJECT
from tidescale.plan.override import has_state_labels
from tidescale.plan.selection import WAYS, Selection
from tidescale.plan.selector import EVERYTHING, selects
from tidescale.plan.workload import Autoscaler, ListScope, Observation, Workload

_Key = tuple[str, str, str]


@dataclass
class Search:
    cluster: Cluster
    selection: Selection
    thorough: bool = False
    """Whether to find autoscalers whose workload has gone, and custom kinds' workloads without an owner."""
    to_zero: bool = False
    labelled: bool = False
    """Whether to find just what has our labels, copies too, and to do so in kube-* as well."""
    untaken: bool = False
    """Whether to find, of every kind that a scaler could take without a user's recipe, those that none has yet."""
    kinds_found: set[str] = field(default_factory=set)
    """The kinds that it has listed in full, and those of the other workloads that it found."""
    gaps: list[str] = field(default_factory=list)
    """The kinds that nobody asked for by name, and that could not be listed."""
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    _since: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.namespace = self.selection.namespace or self.cluster.default_namespace()
        if self.selection.namespace is None and not self.selection.named and _is_system(self.namespace):
            raise InputError(
                f"the context's namespace is {self.namespace}, which --all and -l reach only with an explicit -n. Add "
                f"-n {self.namespace}, or the namespace that you mean."
            )
        self._choice = RecipeChoice(None, self.cluster.identity.uid, stackless=True)
        try:
            self._kinds = [self.cluster.kind(spelling).key for spelling in self.selection.kinds]
            self._names = [(self.cluster.kind(spelling).key, name) for spelling, name in self.selection.named]
        except UnknownKindError as error:
            raise InputError(f"{error} {WAYS}") from None

    def observe(self) -> Observation:
        try:
            return self._observe()
        except MissingRightError as error:
            raise MissingRightError(_explained(error), error.status) from None

    def _observe(self) -> Observation:
        found = {_key(one): one for one in (self._named() if self._names else self._listed())}
        details = Details(self.cluster, self._since, wide=self.namespace == EVERYTHING)
        autoscalers = details.read_autoscalers({one.namespace for one in found.values()} or {self.namespace})
        self.warnings += details.warnings if found or not self.failures else ()
        orphans = []
        for autoscaler in autoscalers:
            marked = not autoscaler.is_copy and (ORIGINAL in autoscaler.labels or autoscaler.owner)
            if marked and (autoscaler.namespace, *autoscaler.target) not in found:
                orphans += self._follow(autoscaler, found)
        for kind, name in self._names:
            if (self.namespace, kind, name) not in found and not any(one.target == (kind, name) for one in orphans):
                self.failures.append(
                    f"there is no {kind.lower()}/{name} in the namespace {self.namespace}. Check the name, and -n."
                )

        selected = [one for one in found.values() if selects(self.selection.selector or EVERYTHING, one.labels)]
        if self.labelled and not self._names:
            selected = [one for one in selected if one.is_copy or has_state_labels(details.with_autoscaler(one))]
        elif not self._names:
            ours = {one.uid for one in selected if has_state_labels(details.with_autoscaler(one))}
            self._mention_system([one.namespace for one in selected if one.uid in ours])
            selected = [
                one for one in selected if (one.controller is None or one.uid in ours) and self._reaches(one.namespace)
            ]
        workloads = [details.with_autoscaler(one) for one in details.with_counts_and_pods(selected)]
        if self.to_zero and not self._names:
            workloads = details.with_duties(workloads)
        names = sorted({one.namespace for one in workloads})
        read = self.cluster.each(lambda name: self.cluster.namespace(name, self._since), names)
        namespaces = {one.name: one for one in read if one is not None}
        if unread := [name for name in names if name not in namespaces]:
            self.warnings.append(f"cannot read the namespace {unread[0]}, so a hold or an exclusion there is not seen.")
        return Observation(tuple(sorted(workloads, key=_key)), namespaces, orphans=tuple(orphans))

    def _named(self) -> list[Workload]:
        found = self.cluster.each(
            lambda one: self.cluster.find_workload(ListScope(one[0], self.namespace), one[1], self._choice), self._names
        )
        for one in found:
            if one and not one.lacks_count and one.behaviour.through_scale and not _has_had_recipe(one):
                raise InputError(f"{one.behaviour.lacks_recipe()} {WAYS}")
        return [one for one in found if one is not None]

    def _listed(self) -> list[Workload]:
        denied: dict[str, ClusterError] = {}

        def read(kind: str) -> list[Workload]:
            scope = ListScope(kind, self.namespace)
            try:
                # Of the kinds that nobody asked for, ReplicaSets alone can outnumber the workloads tenfold.
                if self.thorough or self.untaken or self._kinds or kind in BUILT_IN:
                    return self._all_of(scope)
                return self.cluster.owned_workloads(scope)
            except ClusterError as error:
                if is_forbidden(error) and not self._kinds:
                    denied[kind] = error
                else:
                    self.failures.append(f"cannot list {plural_of(kind)}: {_explained(error)}")
                return []

        usual = [key for key, kind in BUILT_IN.items() if not kind.recipes]
        lists = self.cluster.each(read, self._kinds or [*usual, *self._custom_kinds()])
        if denied.keys() >= set(DEFAULT_KINDS):
            self.failures.append(f"cannot list {DEFAULT_KINDS[0]}s: {_explained(denied[DEFAULT_KINDS[0]])}")
        elif denied:
            self.gaps.append(f"kinds that this user may not list were left out: {', '.join(sorted(denied))}.")
        workloads = [workload for found in lists for workload in found]
        return [with_choice(one, self._choice) for one in (*workloads, *([] if self._kinds else self._by_recipe()))]

    def _by_recipe(self) -> list[Workload]:
        """Those of the kinds that only a recipe scales. A role need not cover every kind, so a refusal only warns."""
        kinds = [key for key, kind in BUILT_IN.items() if kind.recipes]
        with contextlib.suppress(ClusterError):  # `_custom_kinds` has said why
            kinds += self.cluster.kinds_for_recipes()
        unlisted = []

        def read(key: str) -> list[Workload]:
            kind = self.cluster.kind(key)
            scope, in_full = ListScope(key, self.namespace), self.untaken and kind.recipes
            try:
                found = self._all_of(scope) if in_full else self.cluster.owned_workloads(scope)
            except ClusterError as error:
                if kind.recipes and not is_forbidden(error):
                    self.failures.append(f"cannot list {plural_of(key)}: {error}")
                elif not (isinstance(error, RefusedError) and error.status in (404, 405)):
                    unlisted.append((not kind.recipes, key))
                return []
            # Operators copy labels to objects of every kind.
            return [one for one in found if kind.recipes or (_has_had_recipe(one) and not one.is_copy)]

        found = [workload for workloads in self.cluster.each(read, kinds) for workload in workloads]
        self.kinds_found |= {workload.kind for workload in found}
        if unlisted:
            names = listed([key for _, key in sorted(unlisted)])
            self.warnings.append(f"cannot list {names}, so any that a recipe has put to sleep were left out.")
        return found

    def _all_of(self, scope: ListScope) -> list[Workload]:
        found = self.cluster.workloads(scope, self._since)
        self.kinds_found.add(scope.kind)
        return found

    def _custom_kinds(self) -> list[str]:
        try:
            return self.cluster.custom_kinds()
        except ClusterError as error:
            self.gaps.append(f"custom kinds were left out: {error}")
            return []

    def _follow(self, autoscaler: Autoscaler, found: dict[_Key, Workload]) -> list[Autoscaler]:
        """Add the workload of an autoscaler with saved bounds, or else return that as a stray."""
        kind, name = autoscaler.target
        meant = autoscaler.target in self._names if self._names else not self._kinds or kind in self._kinds
        if not meant or not self._reaches(autoscaler.namespace):
            return []
        try:
            workload = self.cluster.find_workload(ListScope(kind, autoscaler.namespace), name, self._choice)
        except UnknownKindError:
            workload = None
        except ClusterError as error:
            self.warnings.append(f"cannot read what the {autoscaler} in {autoscaler.namespace} scales: {error}")
            return []
        if workload is not None:
            found[_key(workload)] = workload
        return [autoscaler] if workload is None and self.thorough and not self.selection.selector else []

    def _reaches(self, namespace: str) -> bool:
        return self.labelled or namespace == self.namespace or not _is_system(namespace)

    def _mention_system(self, namespaces: list[str]) -> None:
        self.warnings += (
            f"-A never reaches {name}, where a scaler has workloads. For those, write -n {name}."
            for name in sorted(set(namespaces))
            if not self._reaches(name)
        )


def _has_had_recipe(workload: Workload) -> bool:
    """For a kind without `/scale`. The labels tell, even if its record has been removed."""
    return RECORD in workload.annotations or workload.labels.keys() >= {ORIGINAL, SUBJECT}


def _is_system(namespace: str) -> bool:
    return namespace.startswith("kube-")


def _explained(error: ClusterError) -> str:
    """The usual advice is for whoever runs the scalers."""
    if isinstance(error, MissingRightError):
        return f"{without_advice(error)} (403). Check -n and the context, or ask for that right."
    return str(error)


def _key(workload: Workload) -> _Key:
    return workload.namespace, workload.kind, workload.name
