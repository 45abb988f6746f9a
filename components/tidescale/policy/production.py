"""What counts as production, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidescale.plan.selector import requirements
from tidescale.plan.target import Target, keeps_pods, literal_namespace
from tidescale.policy.declarations import Declaration, Scaler, Workload, same
from tidescale.policy.findings import TARGETS
from tidescale.policy.globs import covers, describe_match, describe_overlap, matches_any, overlap, positive
from tidescale.policy.stack import NAME_LABEL, Stack


@dataclass(frozen=True)
class InProduction:
    why: str
    sources: tuple[Declaration, ...] = ()
    """The resources whose values `why` shows, besides the scaler's."""


Verdict = InProduction | bool | None
"""False outside production, and None where that cannot be told."""


def doubt(stack: Stack, scaler: Scaler) -> str:
    """Why it cannot be told whether a scaler is in production."""
    if stack.name is None:
        return "no --stack says whether this is production"
    if scaler.has_unknown_places:
        return TARGETS
    return "only the cluster knows whether a target reaches a production namespace"


def holds_workload(patterns: Sequence[str], stack: Stack, workload: Workload, target: Target | None = None) -> Verdict:
    """`target` is the one that selects the workload, if any."""
    if found := _holds_stack(patterns, stack):
        return found
    if workload.namespace is None:
        return None
    return _holds_namespace(patterns, workload.namespace, target, workload)


def holds_scaler(patterns: Sequence[str], stack: Stack, scaler: Scaler) -> Verdict:
    if (found := _holds_stack(patterns, stack)) is not False:
        return found
    own = stack.workload_of(scaler.component)
    if scaler.has_unknown_targets and own and own.namespace:
        return holds_workload(patterns, stack, own)
    targets = filter(keeps_pods, (*scaler.targets, *scaler.places))
    verdicts = [_holds_target(patterns, stack, scaler, target) for target in targets]
    unsure = None in verdicts or scaler.has_unknown_places
    return next(filter(None, verdicts), None if unsure else False)


def _holds_stack(patterns: Sequence[str], stack: Stack) -> Verdict:
    if stack.name is None:
        return None
    return matches_any(stack.name, patterns) and InProduction(
        f"The {stack.noun} {describe_match(stack.name, patterns)} counts as production."
    )


def _holds_namespace(patterns: Sequence[str], name: str, target: Target | None, *sources: Declaration) -> Verdict:
    if not matches_any(name, patterns):
        return False
    if target is None or literal_namespace(target):
        return InProduction(f"The namespace {describe_match(name, patterns)} counts as production.", sources)
    return _reached(target, describe_match(name, patterns), sources)


def _reached(target: Target, what: str, sources: tuple[Declaration, ...] = ()) -> InProduction:
    way = f"glob {target.namespace!r}" if target.namespace else f"selector {target.namespace_selector!r}"
    return InProduction(f"The namespace {way} reaches {what}, which counts as production.", sources)


def _holds_target(patterns: Sequence[str], stack: Stack, scaler: Scaler, target: Target) -> Verdict:
    if name := literal_namespace(target):
        return _holds_namespace(patterns, name, target)
    for declared in stack.namespaces:
        if (
            declared.name
            and same(declared.cluster, scaler.cluster)
            and (found := _holds_namespace(patterns, declared.name, target, declared))
            and stack.reaches(target, declared.name, scaler)
        ):
            return found
    glob = target.namespace
    for one in requirements(target.namespace_selector or ""):
        if (one.key, one.operator) == (NAME_LABEL, "in"):
            names = (name for name in sorted(one.values) if overlap(glob or "*", name))
            return next(filter(None, (_holds_namespace(patterns, name, target) for name in names)), False)
    if glob is None:
        return None
    # `prod-*` and `prod*` are aimed at production. `*` and `team-*` reach it only if the cluster has such a namespace.
    for pattern in positive(patterns):
        if (matches_any(glob, patterns) and matches_any(glob, [pattern])) or (glob != "*" and covers(glob, pattern)):
            return _reached(target, describe_overlap(glob, pattern, patterns))
    return None if any(overlap(glob, pattern) for pattern in positive(patterns)) else False
