"""Each request that a pass of a scaler can make, as the right that allows it, and why it is made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tidescale.capacity.reading.kinds import READERS
from tidescale.engine.scopes import kind_keys
from tidescale.engine.stored import StoredScaler, ordered_together
from tidescale.kube.api_resources import AUTOSCALERS, CONFIG_MAPS, EVENTS, NAMESPACES, PODS, SERVICES
from tidescale.kube.backends import CALLERS
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, UnknownKindError, is_forbidden
from tidescale.plan.autoscaling import is_zero
from tidescale.plan.kinds import ALL_KINDS, KINDS, APIResource, Kind
from tidescale.plan.labels import OWNER
from tidescale.plan.missed_runs import SKIP
from tidescale.plan.original import count_due
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.spec import ScalerSpec
from tidescale.plan.target import Target, lists_namespaces, literal_namespace, names_one, reaches
from tidescale.plan.workload import HPA, SCALED_OBJECT, ListScope
from tidescale.published import ledgers
from tidescale.published.last_pass import SUFFIX
from tidescale.published.record import record_name

_AT_ONCE = "Lets `tidescale watch` see a change at once. Without it, it polls."
_MANY = 10**6


class Right(NamedTuple):
    namespace: str
    """`*` for the whole cluster."""
    group: str
    resource: str
    verb: str
    name: str = EVERYTHING

    def wider(self) -> list["Right"]:
        """Itself, and the rights that include it, the widest first."""
        scopes = ((namespace, name) for namespace in (EVERYTHING, self.namespace) for name in (EVERYTHING, self.name))
        return [self._replace(namespace=namespace, name=name) for namespace, name in scopes]


_Need = tuple[Right, str]


def rights_of(
    scalers: Sequence[StoredScaler], cluster: Cluster, *, watch: bool = False, records: str | None = None
) -> dict[Right, list[str]]:
    """None includes another. The cluster tells what custom kinds are called, and whether it has KEDA.

    They are for refreshes; or, with the namespace of the scalers' `records`, for direct passes.
    """
    has_keda = cluster.may_serve(AUTOSCALERS[SCALED_OBJECT])
    needs = [
        need for one in scalers for need in _Needs(one.spec, one, cluster, has_keda, watch, scalers, records).all()
    ]
    wanted = {right for right, _ in needs}
    rights: dict[Right, list[str]] = {}
    for right, why in needs:
        reasons = rights.setdefault(next(wider for wider in right.wider() if wider in wanted), [])
        if why not in reasons:
            reasons.append(why)
    return rights


def _need(verb: str, kind: APIResource, namespace: str, why: str, name: str = EVERYTHING, part: str = "") -> _Need:
    return Right(namespace, kind.group, kind.plural + part, verb, name), why


@dataclass
class _Needs:
    spec: ScalerSpec
    stored: StoredScaler
    cluster: Cluster
    has_keda: bool
    watch: bool
    stack: Sequence[StoredScaler]
    records: str | None

    def all(self) -> Iterator[_Need]:
        if (identity := self.stored.cluster.identity) and identity.uid:
            why = "Tells this cluster from others. Without it, clusters that share an authority look the same."
            yield _need("get", NAMESPACES, EVERYTHING, why, "kube-system")
        for kind, namespace, name in self._workloads():
            yield from self._to_scale(kind, namespace, name)
            yield from self._for_autoscalers(kind, namespace, name)
            yield from self._beside(kind, namespace)
        yield from self._for_neighbours()
        yield from self._for_targets()
        yield from self._for_webhooks()
        if self.records:
            yield from self._to_follow_its_record(self.records)
            return
        yield from self._to_publish()
        yield from self._for_balancer()
        if self.spec.capacity:
            why = "Tells whether what is due fits on the nodes, for the option `capacity`."
            yield from (_need("list", kind, EVERYTHING, why) for kind in READERS)

    def _to_follow_its_record(self, namespace: str) -> Iterator[_Need]:
        name = record_name(self.spec.owner)
        yield _need("list", CONFIG_MAPS, namespace, "Finds the records.")
        yield _need("get", CONFIG_MAPS, namespace, "Checks that a record is the same, before and after writes.", name)
        yield _need("patch", CONFIG_MAPS, namespace, "Notes the last pass, for `tidescale status`.", name + SUFFIX)
        yield from self._for_its_ledger(namespace)
        if self.watch:
            yield _need("watch", CONFIG_MAPS, namespace, _AT_ONCE)

    def _to_publish(self) -> Iterator[_Need]:
        if namespace := self.spec.published_in:
            name, why = record_name(self.spec.owner), "Keeps a published scaler's record as the stack has it."
            for verb in ("get", "patch"):
                yield from (_need(verb, CONFIG_MAPS, namespace, why, one) for one in (name, name + SUFFIX))
            yield _need("create", CONFIG_MAPS, namespace, "Publishes a record again that someone has deleted.")
            yield from self._for_its_ledger(namespace)

    def _for_its_ledger(self, namespace: str) -> Iterator[_Need]:
        name, why = record_name(self.spec.owner) + ledgers.SUFFIX, "Counts what is saved, for `tidescale report`."
        return (_need(verb, CONFIG_MAPS, namespace, why, name) for verb in ("get", "patch"))

    def _workloads(self) -> Iterator[tuple[Kind, str, str]]:
        targeted = set()
        for target in self.spec.targets:
            for kind, namespace, name in self._taken_by(target):
                targeted.add(ListScope(kind.key, namespace))
                yield kind, namespace, name
        # Workloads that no target means any more, and that are still to be released. A place that was only ever
        # searched needs no right: a pass that is refused there goes on.
        for scope in sorted(self.stored.history.held - targeted):
            if ListScope(scope.kind, EVERYTHING) not in targeted and (held := self._served(scope.kind)):
                yield held, scope.namespace, EVERYTHING

    def _taken_by(self, target: Target) -> Iterator[tuple[Kind, str, str]]:
        keys, errors = kind_keys(self.cluster, set(target.kind))
        for error in errors.values():
            raise error
        name = target.name if target.name and names_one(target) else EVERYTHING
        for kind in (self.cluster.kind(key) for spelling in target.kind for key in keys[spelling]):
            recipe = target.recipe or kind.recipe_for({})
            yield kind.with_recipe(recipe) if recipe else kind, literal_namespace(target) or EVERYTHING, name

    def _for_neighbours(self) -> Iterator[_Need]:
        dues = self.spec.possible_replicas
        shrinks = any(0 < count_due(due, _MANY) < _MANY for due in dues)
        for target in self.spec.targets:
            for kind, namespace, name in self._taken_by(target):
                if kind.has_firings and target.missed_runs == SKIP:
                    why = "Drops the firing that a CronJob has slept through."
                    yield _need("patch", kind, namespace, why, name, "/status")
                for other in KINDS:
                    if other.is_budget and shrinks and not kind.is_switch:
                        why = "Warns of a disruption budget that would block every drain."
                    elif (
                        other.template_ref
                        and kind.by_default
                        and name == EVERYTHING
                        and any(count_due(due, 0) for due in dues)
                    ):
                        why = f"Finds the templates of {other.name}s. Without it a pass warns, and may start one."
                    else:
                        continue
                    if served := self._served(other.key):
                        yield _need("list", served, namespace, why)
                        if self.watch:
                            yield _need("watch", served, namespace, _AT_ONCE)

    def _to_scale(self, kind: Kind, namespace: str, name: str) -> Iterator[_Need]:
        yield _need("list", kind, namespace, "Finds the workloads to scale, and those to release.")
        if kind.through_scale and kind.has_scale and not kind.recipes:
            why = "Reads a custom kind's count."
            yield from (_need("get", kind, namespace, why, name, part) for part in ("", "/scale"))
            why = "Saves a custom kind's original count in a label, and then sets its count."
            yield from (_need("patch", kind, namespace, why, name, part) for part in ("", "/scale"))
        else:
            yield _need("patch", kind, namespace, "Sets the count, and saves the original in a label.", name)
            yield _need("get", kind, namespace, "Reads a workload again that changed just before the write.", name)

    def _for_autoscalers(self, kind: Kind, namespace: str, name: str) -> Iterator[_Need]:
        # At 0 an autoscaler keeps its own bounds, and only KEDA has to be paused.
        written = {
            HPA: any(one != "original" and not is_zero(one) for one in self.spec.possible_replicas),
            SCALED_OBJECT: any(one != "original" for one in self.spec.possible_replicas),
        }
        for sort, autoscaler in AUTOSCALERS.items():
            if sort == SCALED_OBJECT and not self.has_keda:
                continue
            why = "Finds autoscalers. Without it a pass warns, and sets counts that one may undo."
            yield _need("list", autoscaler, namespace, why)
            if self.watch:
                yield _need("watch", autoscaler, namespace, _AT_ONCE)
            if not kind.takes_autoscaler:
                continue
            yield _need("get", autoscaler, namespace, "Reads an autoscaler again after a write that met a change.")
            if written[sort]:
                yield _need("patch", autoscaler, namespace, "Sets an autoscaler's bounds, or pauses KEDA.")
            elif self._may_have_saved_bounds(ListScope(sort, namespace), kind, name):
                yield _need("patch", autoscaler, namespace, "Gives an autoscaler its bounds back, as after a wake.")

    def _beside(self, kind: Kind, namespace: str) -> Iterator[_Need]:
        # A Role can grant this for its own namespace.
        why = "Reads a namespace's holds and exclusions. Without it they are not honoured."
        yield _need("get", NAMESPACES, namespace, why, namespace)
        if self.spec.events:
            yield _need("create", EVENTS, namespace, "Leaves an Event for each change. events=False does without.")
        if kind.has_ordinals:
            yield _need("list", PODS, namespace, "Tells which pod a StatefulSet waits for.")
        if len({target.order for target in self.spec.targets}) > 1 or ordered_together(self.stored, self.stack):
            why = "Waits for an order to be ready. Without it the wait lists again and again."
            yield from (_need("watch", one, namespace, why) for one in ([kind, PODS] if kind.has_ordinals else [kind]))
        if self.watch:
            yield _need("watch", kind, namespace, _AT_ONCE)
            yield from (_need(verb, NAMESPACES, EVERYTHING, _AT_ONCE, namespace) for verb in ("list", "watch"))

    def _for_targets(self) -> Iterator[_Need]:
        if any(map(lists_namespaces, self.spec.targets)):
            yield _need("list", NAMESPACES, EVERYTHING, "Reads the labels that a namespace_selector tests.")
        if not (name := self.spec.headless_services):
            return
        for namespace in sorted({namespace for _, namespace, _ in self._workloads()}):
            why = "Keeps the sizes in headless service definitions equal to those of their StatefulSets."
            sets = [served for kind in KINDS if kind.has_ordinals and (served := self._served(kind.key))]
            yield from (_need(verb, CONFIG_MAPS, namespace, why, name) for verb in ("get", "patch"))
            yield from (_need("list", kind, namespace, why) for kind in sets)
            if namespace == EVERYTHING:
                yield _need("list", NAMESPACES, EVERYTHING, "Finds the namespaces with headless service definitions.")
            if self.watch:
                yield from (_need(verb, CONFIG_MAPS, namespace, _AT_ONCE, name) for verb in ("list", "watch"))
                yield from (_need("watch", kind, namespace, _AT_ONCE) for kind in sets)

    def _for_webhooks(self) -> Iterator[_Need]:
        for kind, namespace, name in self._workloads() if any(map(is_zero, self.spec.possible_replicas)) else ():
            wide = any({kind.key, ALL_KINDS} & {*target.kind} and not names_one(target) for target in self.spec.targets)
            if wide and name == EVERYTHING and kind.by_default:
                why = "Finds the servers of webhooks and aggregated APIs. Without it they are put to sleep too."
                yield from (_need("list", caller, EVERYTHING, why) for caller in CALLERS)
                if self.watch and self.records:
                    yield from (_need("watch", caller, EVERYTHING, _AT_ONCE) for caller in CALLERS)
                yield _need("get", SERVICES, namespace, why)
                yield _need("patch", kind, namespace, "Wakes a workload while a webhook is down.", part="/scale")

    def _for_balancer(self) -> Iterator[_Need]:
        if service := self.spec.balancer_service:
            for target in self.spec.targets:
                why, namespace = "Reads a load balancer's status.", target.namespace or EVERYTHING
                yield _need("get", SERVICES, namespace, why, service)
                yield _need("list", PODS, namespace, why)

    def _may_have_saved_bounds(self, scope: ListScope, kind: Kind, name: str) -> bool:
        """Whatever the schedule, `wake --replicas`, an earlier schedule or kube-downscaler can have moved them."""
        if self.records and scope.kind == HPA:
            return True  # nothing works a runner's roles out again when an autoscaler is added
        try:
            found = self.cluster.autoscalers(scope, 0)
        except ClusterError as error:
            if is_forbidden(error):
                return False
            raise
        meant = {one.namespace for one in found if one.target[0] == kind.key and name in (EVERYTHING, one.target[1])}
        reached = any(
            reaches(target, namespace, None) is not False for target in self.spec.targets for namespace in meant
        )
        return reached or any(one.labels.get(OWNER) == self.spec.owner for one in found)

    def _served(self, key: str) -> Kind | None:
        try:
            return self.cluster.kind(key)
        except UnknownKindError:
            return None
