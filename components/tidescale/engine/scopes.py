"""Where a scaler looks beyond its targets, what it means if it cannot, and what it remembers for the next pass."""

from collections.abc import Iterable, Set
from dataclasses import replace

from tidescale.engine.observe import Observer
from tidescale.engine.report import Report
from tidescale.engine.stored import History
from tidescale.kube.errors import ClusterError, NeverSleepsError, UnknownKindError, is_forbidden
from tidescale.kube.interfaces import Reader
from tidescale.plan.kinds import ALL_KINDS, plural_of, wildcard_kinds
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.spec import Scaler
from tidescale.plan.step import Step
from tidescale.plan.target import Target, scopes
from tidescale.plan.workload import ListScope


def judge_unlisted(observer: Observer, history: History) -> None:
    scaler = observer.scaler
    for scope, error in sorted(observer.unlisted.items(), key=lambda item: item[0]):
        where = "all namespaces" if scope.namespace == EVERYTHING else f"the namespace {scope.namespace}"
        cause = f"cannot list {plural_of(scope.kind)} in {where}: {error}"
        targeted, held = _among(scope, scopes(scaler.targets)), _among(scope, history.held)
        # A place that we could never see, or no longer mean, must not keep a scaler from being deleted or changed.
        needed = held or (targeted and not _among(scope, history.denied)) if scaler.leaving else targeted
        if needed or not is_forbidden(error):
            observer.failures.append(cause)
        elif held or scaler.leaving:
            observer.warnings.append(f"{cause} Any workloads that this scaler has there were not released.")


def history_after(
    earlier: History, observer: Observer, steps: Iterable[Step], wanted: Set[ListScope], applied: bool
) -> History:
    held = _holding(observer.scaler, steps, wanted, applied) | {
        scope for scope in earlier.held if _is_unsure(scope, observer)
    }
    denied = (scope for scope, error in observer.unlisted.items() if is_forbidden(error) and not _among(scope, held))
    return History(frozenset(held), denied=frozenset(denied))


def vacated(reader: Reader, report: Report, searched: Set[ListScope]) -> set[ListScope]:
    """Those of the places where a pass looked that are no targets, and that it is sure to have left nothing in."""
    if report.failures or not report.applied:
        return set()
    keys, _ = kind_keys(reader, {scope.kind for scope in searched})
    troubled = {step.workload.namespace for step in report.steps if step.failure}
    targeted = scopes(report.scaler.targets)
    unsure = (report.history.held - targeted) | report.history.denied
    unsure |= {ListScope(kind, namespace) for found in keys.values() for kind in found for namespace in troubled}

    def is_vacated(key: ListScope) -> bool:
        return key not in targeted and not any(_among(key, {other}) or _among(other, {key}) for other in unsure)

    return {
        scope
        for scope in searched
        if scope.kind in keys and all(is_vacated(ListScope(key, scope.namespace)) for key in keys[scope.kind])
    }


def is_gone(error: Exception) -> bool:
    return isinstance(error, UnknownKindError)


def former_scopes(reader: Reader, former: Set[ListScope], observer: Observer) -> set[ListScope]:
    # While a target's kind is misspelt, the workloads that it means would look unmatched, and be woken.
    if observer.failures:
        return set()
    keys, errors = kind_keys(reader, {scope.kind for scope in former})
    observer.failures += (str(error) for error in errors.values() if not is_gone(error))
    return {ListScope(key, scope.namespace) for scope in former for key in keys.get(scope.kind, ())}


def _among(scope: ListScope, known: Set[ListScope]) -> bool:
    return scope in known or ListScope(scope.kind, EVERYTHING) in known


def _is_unsure(scope: ListScope, observer: Observer) -> bool:
    return bool(observer.failures) or any(_among(unlisted, {scope}) for unlisted in observer.unlisted)


def _holding(scaler: Scaler, steps: Iterable[Step], wanted: Set[ListScope], applied: bool) -> set[ListScope]:
    exact: set[ListScope] = set()
    for step in steps:
        scope = ListScope(step.workload.kind, step.workload.namespace)
        if scope in exact or step.workload.stands_in:
            continue
        # A write that failed may have arrived all the same.
        if step.failure or (step.result if applied else step.workload).owner == scaler.owner:
            exact.add(scope)
    return {scope if scope in wanted else ListScope(scope.kind, EVERYTHING) for scope in exact}


def kind_keys(
    reader: Reader, spellings: set[str], since: float = 0
) -> tuple[dict[str, tuple[str, ...]], dict[str, ClusterError]]:
    """Each spelling is one kind, except `*`."""
    keys, errors = {}, {}
    for spelling in sorted(spellings):
        try:
            keys[spelling] = _served(reader, since) if spelling == ALL_KINDS else (reader.kind(spelling, since).key,)
        except ClusterError as error:
            errors[spelling] = error
    return keys, errors


def _served(reader: Reader, since: float) -> tuple[str, ...]:
    keys, errors = kind_keys(reader, set(wildcard_kinds()), since)
    for error in errors.values():
        if not is_gone(error):
            raise error
    # A spelling may also find a kind whose group only begins with ours.
    return tuple(key for key in wildcard_kinds() if keys.get(key) == (key,) and _is_scalable(reader, key))


def _is_scalable(reader: Reader, key: str) -> bool:
    kind = reader.kind(key)
    return kind.has_scale or bool(kind.recipes) or not kind.through_scale


def with_known_kinds(reader: Reader, scaler: Scaler, since: float = 0) -> tuple[Scaler, list[ClusterError]]:
    """Kinds that cannot be resolved are left out."""
    keys, unresolved = kind_keys(reader, {spelling for target in scaler.targets for spelling in target.kind}, since)
    errors = dict(unresolved)

    def resolved(target: Target) -> Target:
        found = dict.fromkeys(key for spelling in target.kind for key in keys.get(spelling, ()))
        for key, kind in ((key, reader.kind(key)) for key in list(found)):
            if target.recipe is not None and not kind.is_custom:
                errors[key] = UnknownKindError(
                    f"a recipe is for a custom kind, and {key} is Kubernetes' own. Remove the recipe."
                )
                del found[key]
            elif target.recipe is None and not _is_scalable(reader, key):
                errors[key] = (NeverSleepsError if kind.traits.no_sleep else UnknownKindError)(kind.lacks_recipe())
                del found[key]
        return target if tuple(found) == target.kind else target.model_copy(update={"kind": tuple(found)})

    targets = tuple(map(resolved, scaler.targets))
    return scaler if targets == scaler.targets else replace(scaler, targets=targets), list(errors.values())
