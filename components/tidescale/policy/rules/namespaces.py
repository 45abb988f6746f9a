"""`protected-namespaces`."""

from tidescale.plan.selector import requirements
from tidescale.plan.target import Target, literal_namespace
from tidescale.policy.declarations import Scaler, same
from tidescale.policy.findings import TARGETS, Findings, NotChecked, Violation
from tidescale.policy.globs import covers, describe_match, describe_overlap, matches_any, overlap, positive
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import NAME_LABEL, Stack, selected_by

_ALWAYS = "kube-system"
_LABELS = "only the cluster knows a protected namespace's labels"
_FIX = 'Use other namespaces, or add the scaler to the setting "exempt".'


def protected_namespaces(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    patterns = config.protected_namespaces.namespaces
    listed = (_ALWAYS, *patterns)
    own = stack.workload_of(scaler.component)
    if own and own.namespace:
        if is_protected(own.namespace, patterns):
            what = f"is in the protected namespace {describe_match(own.namespace, listed)}"
            yield Violation(scaler, what, _FIX, sources=(own,))
        return
    if scaler.has_unknown_places:
        yield NotChecked(scaler, TARGETS)
    for target in (*scaler.targets, *scaler.places):
        if literal := literal_namespace(target):
            answers: dict[str, bool | None] = {literal: is_protected(literal, patterns)}
        else:
            names = _candidates(target, scaler, stack, patterns)
            answers = {name: _can_reach(target, name, scaler, stack) for name in names}
        if name := next((name for name, answer in answers.items() if answer), None):
            which = f" ({target})" if target in scaler.targets else ""
            if name in patterns:
                reached = describe_overlap(target.namespace or "*", name, patterns)
            else:
                reached = describe_match(name, listed)
            what = f"has a target{which} that can reach {reached}, which is protected"
            what = what if scaler.component is None else f"is in the protected namespace {reached}"
            yield Violation(scaler, what, _FIX, sources=tuple(one for one in stack.namespaces if one.name == name))
        elif None in answers.values():
            yield NotChecked(scaler, _LABELS)


def is_protected(name: str, patterns: tuple[str, ...]) -> bool:
    return name == _ALWAYS or matches_any(name, patterns)


def _candidates(target: Target, scaler: Scaler, stack: Stack, patterns: tuple[str, ...]) -> list[str]:
    """The protected names that the stack or the selector spells out, and then the patterns themselves."""
    names = [one.name for one in stack.namespaces if one.name and same(one.cluster, scaler.cluster)]
    for one in requirements(target.namespace_selector or ""):
        if (one.key, one.operator) == (NAME_LABEL, "in"):
            return [name for name in one.values if matches_any(name, patterns)]
    spared = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    if target.namespace is not None and any(covers(pattern, target.namespace) for pattern in spared):
        return []
    wanted = [one for one in positive(patterns) if not any(covers(other, one) for other in spared)]
    return [*(name for name in names if matches_any(name, patterns)), *wanted]


def _can_reach(target: Target, pattern: str, scaler: Scaler, stack: Stack) -> bool | None:
    if pattern.startswith("kube-"):
        return False
    if target.namespace is not None and not overlap(target.namespace, pattern):
        return False
    found = stack.reaches(target.model_copy(update={"namespace": None}), pattern, scaler)
    # A selector that only rules labels out takes a namespace that nobody has labelled, which the program may yet do.
    unlabelled = selected_by(target.namespace_selector or "", {NAME_LABEL: pattern})
    return True if found is None and unlabelled and stack.complete else found
