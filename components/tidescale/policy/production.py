"""What counts as production."""

from collections.abc import Sequence

from tidescale.plan.selector import requirements
from tidescale.plan.target import Target, keeps_pods, literal_namespace
from tidescale.policy.declarations import Scaler, Workload, same, some
from tidescale.policy.findings import TARGETS
from tidescale.policy.globs import covers, matches_any, overlap
from tidescale.policy.stack import NAME_LABEL, Stack


def doubt(stack: Stack, scaler: Scaler) -> str:
    """Why it cannot be told whether a scaler is in production."""
    if stack.name is None:
        return "no --stack says whether this is production"
    if scaler.has_unknown_places:
        return TARGETS
    return "only the cluster knows whether a target reaches a production namespace"


def holds_workload(patterns: Sequence[str], stack: Stack, workload: Workload) -> bool | None:
    if matches_any(stack.name or "", patterns):
        return True
    return None if workload.namespace is None else matches_any(workload.namespace, patterns)


def holds_scaler(patterns: Sequence[str], stack: Stack, scaler: Scaler) -> bool | None:
    if stack.name is None:
        return None
    if matches_any(stack.name, patterns):
        return True
    own = stack.workload_of(scaler.component)
    if scaler.has_unknown_targets and own and own.namespace:
        return holds_workload(patterns, stack, own)

    def holds(target: Target) -> bool | None:
        return keeps_pods(target) and _holds_target(patterns, stack, scaler, target)

    return some([*map(holds, (*scaler.targets, *scaler.places)), None if scaler.has_unknown_places else False])


def _holds_target(patterns: Sequence[str], stack: Stack, scaler: Scaler, target: Target) -> bool | None:
    if name := literal_namespace(target):
        return matches_any(name, patterns)
    declared = [one.name for one in stack.namespaces if one.name and same(one.cluster, scaler.cluster)]
    if any(matches_any(name, patterns) and stack.reaches(target, name, scaler) for name in declared):
        return True
    glob = target.namespace
    for one in requirements(target.namespace_selector or ""):
        if (one.key, one.operator) == (NAME_LABEL, "in"):
            return any(matches_any(name, patterns) and overlap(glob or "*", name) for name in one.values)
    if glob is None:
        return None
    # `prod-*` and `prod*` are aimed at production. `*` and `team-*` reach it only if the cluster has such a namespace.
    if matches_any(glob, patterns) or (glob != "*" and any(covers(glob, one) for one in patterns)):
        return True
    return None if any(overlap(glob, one) for one in patterns) else False
