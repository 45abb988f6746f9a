"""`single-owner` and `schedule-required`: a workload has one owner of its count, and no fewer."""

from itertools import takewhile
from typing import NamedTuple

from tidescale.plan.kinds import DEFAULT_KINDS
from tidescale.plan.selector import EVERYTHING, Requirement, requirements
from tidescale.plan.target import Target, kinds_of, literal_namespace
from tidescale.plan.user_overrides import EXCLUDE
from tidescale.policy import production
from tidescale.policy.declarations import Scaler, Workload, every, same, some
from tidescale.policy.findings import MANIFEST, TARGETS, Findings, NotChecked, Violation
from tidescale.policy.globs import covers, matches_any, overlap
from tidescale.policy.rules.namespaces import is_protected
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Stack

_CLUSTER = "the cluster is not known yet"
_OR_EXEMPT = 'or add it to the setting "exempt".'


def single_owner(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    if scaler.has_unknown_targets and scaler.component is None:
        yield NotChecked(scaler, TARGETS)
    selected = stack.selected(scaler)
    for workload in selected:
        if workload.is_reset is None:
            yield NotChecked(scaler, MANIFEST)
        elif workload.is_reset and workload.component == scaler.component:
            fix = (
                f"Give {workload}, or its Chart or ConfigGroup, the option transforms=[tidescale.ignore_scaling]. "
                f"On a plain resource, ignore_changes=['{workload.reset_field}'] does the same."
            )
            what = f"scales {workload}, whose {workload.reset_field} Pulumi would reset"
            yield Violation(scaler, what, fix, key=workload)
    for patch in stack.patches:
        if (is_reset := every((patch.is_reset, stack.selects(scaler, patch)))) is None:
            yield NotChecked(scaler, MANIFEST)
        elif is_reset:
            what = f"scales a {patch.kind} whose {patch.reset_field} the patch {patch.title!r} would reset"
            yield Violation(scaler, what, "Take that field out of the patch.", key=patch)
    if (
        scaler.component is None
        and scaler.targets
        and any(stack.selects(scaler, one) is None for one in stack.workloads)
    ):
        yield NotChecked(scaler, MANIFEST)

    # Each pair is judged once, at the later of the two.
    for other in takewhile(lambda one: one is not scaler, stack.scalers):
        together = same(scaler.cluster, other.cluster)
        if together is False or not (shared := _shared(scaler, other, selected, stack)):
            continue
        if together is None:
            yield NotChecked(scaler, _CLUSTER)
        elif not matches_any(other.title, config.single_owner.exempt):
            what = f"and {other.title!r} both select {shared.workloads}"
            why = " ".join(
                f"The target of {owner.title!r} has {target}."
                for owner, target in ((scaler, shared.ours), (other, shared.theirs))
                if target and owner.component is None
            )
            fix = f"Narrow the targets of {scaler.title!r} or {other.title!r}, for example with exclude."
            yield Violation(scaler, what, fix, sources=(other,), key=other.identity, why=why)
            return


def schedule_required(workload: Workload, stack: Stack, config: AllSettings) -> Findings:
    if workload.kind not in DEFAULT_KINDS or workload.component is not None:
        return
    is_production = production.holds_workload(config.production_floor.production, stack, workload)
    if is_production or is_protected(workload.namespace or "", config.protected_namespaces.namespaces):
        return
    scheduled = some(stack.selects(scaler, workload) for scaler in stack.scalers)
    if scheduled is False and is_production is False:
        fix = f"Make it a Scaled{workload.kind}, add it to a ScheduledScaler, {_OR_EXEMPT}"
        if workload.excluded:
            fix = f"Remove its {EXCLUDE}, which makes every scaler skip it, {_OR_EXEMPT}"
        yield Violation(workload, "has no schedule, so it runs day and night", fix)
    elif not scheduled:
        yield NotChecked(workload, "it is not known yet whether a scaler selects it")


class _Shared(NamedTuple):
    workloads: str
    ours: Target | None
    theirs: Target | None


def _shared(scaler: Scaler, other: Scaler, selected: list[Workload], stack: Stack) -> _Shared | None:
    for workload in selected:
        if stack.selects(other, workload):
            return _Shared(str(workload), stack.target_for(scaler, workload), stack.target_for(other, workload))
    for ours in scaler.targets:
        for theirs in other.targets:
            if common := _common(ours, theirs, stack, scaler):
                return _Shared(f"the workloads with {common}", ours, theirs)
    return None


def _common(ours: Target, theirs: Target, stack: Stack, scaler: Scaler) -> Target | None:
    """A target within both. One may be the narrower in where it looks, and the other in what it takes there."""
    pairs = ((ours, theirs), (theirs, ours))
    whats = [inner for inner, outer in pairs if _takes_within(inner, outer)]
    wheres = whats and [inner for inner, outer in pairs if _looks_within(inner, outer, stack, scaler)]
    if not wheres:
        return None
    place = {"namespace": wheres[0].namespace, "namespace_selector": wheres[0].namespace_selector}
    return next((one for one in whats if one in wheres), whats[0].model_copy(update=place))


def _looks_within(inner: Target, outer: Target, stack: Stack, scaler: Scaler) -> bool:
    if (namespace := literal_namespace(inner)) and (found := stack.reaches(outer, namespace, scaler)) is not None:
        return found
    return _narrows(inner.namespace, inner.namespace_selector, outer.namespace, outer.namespace_selector)


def _takes_within(inner: Target, outer: Target) -> bool:
    """Whether, in one namespace, `outer` takes whatever `inner` takes."""
    if not _narrows(inner.name, inner.selector, outer.name, outer.selector):
        return False
    if inner.kind != outer.kind and not set(kinds_of(inner)) <= set(kinds_of(outer)):
        return False
    return all(
        not overlap(left_out, inner.name or "*") or any(covers(own, left_out) for own in inner.exclude)
        for left_out in outer.exclude
    )


def _narrows(glob: str | None, selector: str | None, outer_glob: str | None, outer_selector: str | None) -> bool:
    if outer_glob is not None and not covers(outer_glob, glob or EVERYTHING):
        return False
    ours = requirements(selector or EVERYTHING)
    return all(any(_implies(one, wanted) for one in ours) for wanted in requirements(outer_selector or EVERYTHING))


def _implies(one: Requirement, other: Requirement) -> bool:
    if one.key == other.key and one.operator == "in":
        return all(other.matches({one.key: value}) for value in one.values)
    return one == other
