"""`production-floor` and `replica-ceiling`."""

from dataclasses import replace

from tidescale.plan.hours import outside_hours
from tidescale.plan.target import has_replicas, keeps_pods
from tidescale.policy import production
from tidescale.policy.declarations import Scaler
from tidescale.policy.findings import COUNT, ORIGINAL, SCHEDULE, Findings, NotChecked, Violation
from tidescale.policy.outlook import Outlook, counts_due
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Selected, Stack, is_open
from tidescale.schedule import Bounds, Replicas

CUSTOM_HOURS = "custom_hours"
"""The key of a violation that only a team's hours would bring."""
OFFER_PRESETS = "Turn custom_hours off and offer presets instead, which the policies can check."
_HOURS_UNKNOWN = "custom_hours is not known yet"


def production_floor(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    floor = config.production_floor.floor
    fix = f"Keep the count at {floor} or more, for example with replicas={{'min': {floor}}}."
    if only_suspends(scaler):
        floor, fix = min(floor, 1), "The targets' kinds can only be on or off, so do not schedule them in production."
    if scaler.has_unknown_targets or not scaler.targets or any(map(keeps_pods, scaler.targets)):
        yield from under_floor_in_production(scaler, stack, config, floor, fix)


def under_floor_in_production(scaler: Scaler, stack: Stack, config: AllSettings, floor: int, fix: str) -> Findings:
    patterns = config.production_floor.production
    for member in _every_case(scaler, stack):
        if member.workload is None or scaler.component is not None:
            is_production = production.holds_scaler(patterns, stack, scaler)
        else:
            target = stack.target_for(scaler, member.workload)
            is_production = production.holds_workload(patterns, stack, member.workload, target)
        if is_production is False:
            continue
        for finding in under(scaler, member, floor, f"the floor of {floor} in production", fix):
            if isinstance(finding, Violation) and isinstance(is_production, production.InProduction):
                yield replace(finding, why=is_production.why, sources=(*finding.sources, *is_production.sources))
            elif is_production or scaler.outlook is None:
                yield finding
            else:
                yield NotChecked(scaler, production.doubt(stack, scaler))


def under(scaler: Scaler, member: Selected, least: int, limit: str, fix: str, key: object = None) -> Findings:
    """The first time that a workload has fewer than `least`; or else whether a team's hours could bring that about."""
    found = list(_under_by_schedule(scaler, member, least, limit, fix, key))
    yield from found
    if scaler.custom_hours is False or scaler.outlook is None or any(isinstance(one, Violation) for one in found):
        return
    for due, when in by_custom_hours(scaler.outlook):
        low, high = counts_due(due, member.own)
        if low >= least:
            continue
        if scaler.custom_hours is None:
            yield NotChecked(scaler, _HOURS_UNKNOWN)
        elif member.own is not None or high < least or not found:
            # With nothing found, the schedule holds the limit whatever the original is, and hours would lift that.
            count = f"{low}," if member.own else f"{high}," if high < least else "its original count, which may be"
            what = f"with custom_hours {scales(scaler, member)} to {count} under {limit}"
            yield Violation(scaler, what, OFFER_PRESETS, when, member.sources, (CUSTOM_HOURS, key))
            return


def by_custom_hours(outlook: Outlook) -> list[tuple[Replicas, str]]:
    """What any hours can make due, and when. They expose the default even where the rules always hide it."""
    outside = [] if None in outlook.unknown else [(outside_hours(outlook.schedule.default), "outside a team's hours")]
    return [*outside, ("original", "within a team's hours")]


def _under_by_schedule(scaler: Scaler, member: Selected, least: int, limit: str, fix: str, key: object) -> Findings:
    if (outlook := scaler.outlook) is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    for turn in outlook.first_turns:
        if not outlook.knows(turn):
            yield NotChecked(scaler, COUNT)
            continue
        low, high = counts_due(outlook.due(turn), member.own)
        if low < least and (member.own is not None or high < least):
            what = f"{scales(scaler, member)} to {high if member.own is None else low}, under {limit}"
            yield Violation(scaler, what, fix, outlook.when(turn), member.sources, key, turn.position)
            return
        if low < least:
            yield NotChecked(scaler, ORIGINAL)


def replica_ceiling(scaler: Scaler, stack: Stack, config: AllSettings) -> Findings:
    if scaler.outlook is None:
        yield NotChecked(scaler, SCHEDULE)
        return
    for member in _every_case(scaler, stack):
        yield from _over(scaler, scaler.outlook, member, config.replica_ceiling.ceiling)


def _over(scaler: Scaler, outlook: Outlook, member: Selected, ceiling: int) -> Findings:
    for turn in outlook.first_turns:
        if not outlook.knows(turn):
            yield NotChecked(scaler, COUNT)
            continue
        due = outlook.due(turn)
        low, high = counts_due(due, member.own)
        bound = max(one or 0 for one in due.limits(0, 0)) if isinstance(due, Bounds) else 0
        most = low if member.own is None else high
        if max(bound, most) > ceiling:
            what = f"has a bound of {bound}" if bound > most else f"{scales(scaler, member)} to {most}"
            what, fix = f"{what}, over the ceiling of {ceiling}", 'Lower the count, or raise the setting "ceiling".'
            yield Violation(scaler, what, fix, outlook.when(turn), member.sources, position=turn.position)
            return
        if high > ceiling:
            yield NotChecked(scaler, ORIGINAL)
    if scaler.custom_hours is False or (member.own is not None and member.own.high <= ceiling):
        return
    if member.own is None or scaler.custom_hours is None:
        yield NotChecked(scaler, _HOURS_UNKNOWN if member.own else ORIGINAL)
    else:
        what = f"with custom_hours {scales(scaler, member)} to {member.own.high}, over the ceiling of {ceiling}"
        yield Violation(scaler, what, OFFER_PRESETS, "within a team's hours", member.sources, CUSTOM_HOURS)


def scales(scaler: Scaler, member: Selected) -> str:
    return "scales" if member.workload is None or scaler.component is not None else f"scales {member.workload}"


def only_suspends(scaler: Scaler) -> bool:
    return not scaler.has_unknown_targets and bool(scaler.targets) and not any(map(has_replicas, scaler.targets))


def _every_case(scaler: Scaler, stack: Stack) -> list[Selected]:
    """Each member, also at its autoscaler's bounds. A glob or a selector may take more than the stack declares."""
    members = stack.members(scaler)
    members += [member._replace(own=member.bounds) for member in members if member.bounds]
    if any(map(is_open, scaler.targets)):
        members.append(Selected(None, None))
    return list(dict.fromkeys(members))
