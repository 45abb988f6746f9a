"""The workloads that kube-downscaler scales, as few and wide assignments.

The cluster gets the defaults, a namespace that differs from it gets its own, and so does a workload that
differs from its namespace. So what is created later is covered too.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.migration.assignments import Assignment
from tidescale.migration.downscaler.controller import Controller, downscaler_containers, read_controller
from tidescale.migration.downscaler.filters import KINDS, Filters
from tidescale.migration.downscaler.precedence import PREFIX, Precedence, Timing, annotations_read, settings_of
from tidescale.migration.inventory import HPA, SCALED_OBJECT, WORKLOAD_KINDS, Inventory, Manifest, scale_target
from tidescale.migration.notes import Notes
from tidescale.migration.scopes import Scope
from tidescale.plan.downscaler import SAVED
from tidescale.plan.kinds import DEPLOYMENT, kind_for

TOOL = "kube-downscaler"

_POD_FORCES = "a pod with force-uptime keeps everything awake while it runs. Run `tidescale wake` for that time."


def assignments(inventory: Inventory, now: datetime, notes: Notes) -> list[Assignment]:
    annotated = [found for found in inventory.everything() if any(key.startswith(PREFIX) for key in found.annotations)]
    found: list[Assignment] = []
    is_deployed = False
    for deployment in inventory.of(DEPLOYMENT):
        with notes.isolating(deployment):
            for container in downscaler_containers(deployment):
                is_deployed = True
                controller = read_controller(deployment, container, inventory, notes)
                found += _Coverage(controller, inventory, now, notes).assignments(annotated)
    if annotated and not is_deployed:
        notes.to_do(
            TOOL,
            "its own Deployment is not in the files, so its built-in defaults are assumed, and a namespace's "
            "annotations reach only Deployments. Import again with that Deployment and its ConfigMap.",
        )
        is_go = any(f"{PREFIX}downscale-replicas" in each.annotations for each in annotated)
        found += _Coverage(Controller(is_go=is_go), inventory, now, notes).assignments(annotated)
    _note_left_asleep(annotated, found, notes)
    for workload in inventory.of(*WORKLOAD_KINDS) if found else ():
        with suppress(InputError):  # a template that cannot be read makes no pods
            spec = workload.body["spec"]
            template = (spec["jobTemplate"]["spec"] if spec["jobTemplate"] else spec)["template"]
            if template["metadata"]["annotations"][f"{PREFIX}force-uptime"].text().lower() == "true":
                notes.not_carried_over(workload, _POD_FORCES)
    if found:
        notes.to_do(
            TOOL,
            "stop it before `pulumi up`, or it and tidescale will undo each other's changes. Sleeping workloads keep "
            "their saved counts.",
        )
        notes.differs(
            TOOL,
            "tidescale does not read downscaler/* annotations. A workload that is not in these files follows its "
            "namespace's schedule, whatever its annotations. To exclude one, label it tidescale/exclude=true.",
        )
    return found


def _note_left_asleep(annotated: list[Manifest], found: list[Assignment], notes: Notes) -> None:
    scopes = defaultdict(list)
    for scope in (scope for assignment in found for scope in assignment.scopes):
        scopes[scope.namespace].append(scope)
    for asleep in (each for each in annotated if SAVED in each.annotations and each.kind != "ReplicaSet"):
        workload = asleep
        if asleep.kind in (HPA, SCALED_OBJECT):
            with suppress(InputError):
                kind, name = scale_target(asleep)
                workload = replace(asleep, kind=kind, name=name)
        if any(recipe.sleep for recipe in kind_for(asleep.kind).recipes):
            notes.to_do(
                asleep, "kube-downscaler has it asleep in a way that tidescale cannot undo. Switch after it has woken."
            )
        elif not any(scope.takes(workload) for scope in scopes[asleep.namespace] + scopes[None]):
            notes.to_do(asleep, "kube-downscaler has it asleep, and no target takes it. Switch after it has woken.")


class _Coverage:
    def __init__(self, controller: Controller, inventory: Inventory, now: datetime, notes: Notes) -> None:
        self._controller, self._inventory, self._now, self._notes = controller, inventory, now, notes
        self._filters = Filters(controller, notes)
        self._timings: dict[tuple[str, ...], Timing | None] = {}
        self._assignments: list[Assignment] = []

    def assignments(self, annotated: list[Manifest]) -> list[Assignment]:
        filters = self._filters
        for found in annotated:
            self._note_unread(found)
        known: dict[str, dict[str, dict[str, Manifest]]] = defaultdict(lambda: defaultdict(dict))
        for found in filter(self._includes, self._inventory.of(*WORKLOAD_KINDS)):
            known[found.kind][found.namespace][found.name] = found
        # KEDA decides the count of a ScaledObject's workload, so it is the ScaledObject's settings that count.
        for found in filter(self._includes, self._inventory.of(SCALED_OBJECT)):
            with self._notes.isolating(found):
                kind, name = scale_target(found)
                known[kind][found.namespace][name] = found
        for found in filter(self._includes, self._inventory.of(HPA)):
            timing = self._timing_of(found)
            if timing and (settings_of(found, self._controller) or not _sleeps_at_zero(timing)):
                self._notes.not_carried_over(
                    found,
                    "kube-downscaler lowers only its minReplicas, which a schedule cannot do. Give its workload a "
                    "schedule with a max, which lowers both bounds.",
                )
        for kind in dict.fromkeys([*(kind for kind in filters.kinds if kind in WORKLOAD_KINDS), *known]):
            self._cover(kind, known[kind])
        return self._assignments

    def _includes(self, found: Manifest) -> bool:
        assumed = self._controller.deployment is None and bool(settings_of(found, self._controller))
        return found.kind in self._filters.kinds or (assumed and found.kind in KINDS.values())

    def _cover(self, kind: str, known: dict[str, dict[str, Manifest]]) -> None:
        filters, deployment = self._filters, self._controller.deployment
        own = {
            name for place in filter(filters.has_namespace, known) for name in known[place] if name in filters.own_names
        }
        wide = [
            Scope(kind, labels=labels, other_names=filters.other_names | own)
            for labels in filters.selectors or ()
            if filters.other_names is not None and kind in filters.kinds
        ]
        usual = self._timing(kind) if self._controller.is_known and kind in filters.kinds else None
        everywhere = usual if wide and not filters.only_namespaces and filters.other_namespaces is not None else None
        if kind in filters.kinds and (not wide or (usual and not everywhere and not filters.only_namespaces)):
            self._notes.differs(
                deployment,
                "targets have no regular expressions, so they list the matching namespaces and workloads in the files. "
                "Add new ones by hand.",
            )
        apart = set(filters.other_namespaces or ())
        for name in sorted({*self._inventory.namespaces(), *filters.only_namespaces}):
            namespace = self._inventory.get("Namespace", "", name)
            has_settings = namespace is not None and bool(settings_of(namespace, self._controller))
            here = None
            if filters.has_namespace(name) and wide:
                here = self._timing(kind, namespace) if has_settings else usual
            names = self._cover_exceptions(kind, known[name], [scope.inside(name) for scope in wide], here)
            is_system = name.startswith("kube-")
            if is_system and not (
                has_settings or filters.only_namespaces or any(map(filters.has, known[name].values()))
            ):
                continue
            if here != everywhere or names or is_system:
                apart |= set() if is_system else {name}
                inside = [replace(scope.inside(name), other_names=scope.other_names | names) for scope in wide]
                self._assign(namespace if has_settings else deployment, inside, here)
        self._assign(deployment, [replace(scope, other_namespaces=frozenset(apart)) for scope in wide], everywhere)

    def _cover_exceptions(
        self, kind: str, known: dict[str, Manifest], wide: list[Scope], usual: Timing | None
    ) -> set[str]:
        """Assigns the workloads of a namespace that differ from the rest. Returns the names to leave out of that."""
        names = set()
        for name, found in known.items():
            workload = self._inventory.get(kind, found.namespace, name) or replace(found, kind=kind, name=name)
            covered = usual if any(scope.takes(workload) for scope in wide) else None
            if (timing := self._timing_of(found)) != covered:
                names |= {name} if covered else set()
                self._assign(found, [Scope(kind, found.namespace, name)], timing)
        return names

    def _assign(self, source: Manifest | None, scopes: list[Scope], timing: Timing | None) -> None:
        if source and timing:
            self._assignments.append(Assignment(TOOL, source, tuple(scopes), timing.schedule, timing.grace))

    def _timing_of(self, found: Manifest) -> Timing | None:
        if not self._filters.has_namespace(found.namespace) or not self._filters.has(found):
            return None
        objects = [found, self._inventory.get("Namespace", "", found.namespace)]
        if not self._controller.is_known and not any(each and settings_of(each, self._controller) for each in objects):
            return None
        return self._timing(found.kind, *objects)

    def _timing(self, kind: str, *objects: Manifest | None) -> Timing | None:
        """None too where the settings are refused, so that no wider target takes the workload."""
        annotated = [found for found in objects if found and settings_of(found, self._controller)]
        key = (kind, *map(str, annotated))
        if key not in self._timings:
            self._timings[key] = None
            with self._notes.isolating(annotated[0] if annotated else self._controller.deployment):
                self._timings[key] = Precedence(self._controller, annotated, self._now, self._notes).timing(kind)
        return self._timings[key]

    def _note_unread(self, found: Manifest) -> None:
        filters, notes = self._filters, self._notes
        is_namespace = found.kind == "Namespace"
        namespace = found.name if is_namespace else found.namespace
        if filters.only_namespaces and namespace not in filters.only_namespaces:
            if found.kind in (*KINDS.values(), "Namespace") and settings_of(found, self._controller):
                notes.no_effect(found, f"its annotations are outside the namespaces of {self._controller.deployment}.")
            return
        read = annotations_read(self._controller, on_namespace=is_namespace)
        keys = [key for key in found.annotations if key.startswith(PREFIX) and not key.startswith(f"{PREFIX}original-")]
        if not keys:
            return
        if found.kind == "Pod" and f"{PREFIX}force-uptime" in keys:
            notes.not_carried_over(found, _POD_FORCES)
        elif found.kind not in (*KINDS.values(), "Namespace"):
            # The Deployment's controller copies its annotations to each ReplicaSet.
            if not found.owned:
                notes.not_carried_over(found, "tidescale does not scale this kind as kube-downscaler does.")
        elif not filters.has_namespace(namespace) or not (
            is_namespace or (self._includes(found) and filters.has(found))
        ):
            notes.no_effect(found, "kube-downscaler's settings leave it out, so its annotations do nothing.")
        else:
            for key in (key for key in keys if key.removeprefix(PREFIX) not in read):
                notes.no_effect(found, f"{shown(key)} does not change the schedule of this kind of object.")


def _sleeps_at_zero(timing: Timing) -> bool:
    return 0 in (timing.schedule.default, *(rule.replicas for rule in timing.schedule.rules))
