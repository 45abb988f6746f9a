"""From the inputs of tidescale's own resources to what the rules know about a scaler."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tidescale.errors import InputError, TidescaleError
from tidescale.plan.target import WHERE, Target
from tidescale.policy.declarations import ClusterKey, Scaler
from tidescale.policy.inputs import UNKNOWN, Inputs, is_known
from tidescale.policy.outlook import Counts, Outlook, outlook_of
from tidescale.schedule import Schedule


def read_intent(
    title: str, component: str | None, is_balancer: bool, sent: Mapping[str, Any], now: datetime
) -> Scaler | None:
    """A component's scaler, as its owner announces it. The workload waits for the owner, and so for this verdict."""
    if component is None or "intended_schedule" not in sent:
        return None
    inputs = {
        "schedule": sent["intended_schedule"],
        "declared": {"replicas": sent.get("intended_replicas")},
        "targets": [{"namespace": sent.get("intended_namespace"), "name": UNKNOWN}],
    }
    return read_scaler(title, component, is_balancer, {**sent, **inputs}, now)


def read_scaler(title: str, component: str | None, is_balancer: bool, sent: Mapping[str, Any], now: datetime) -> Scaler:
    counts, where, connection = Inputs(sent), Inputs(sent), Inputs(sent)
    schedule, own, targets = counts.get("schedule"), counts.get("declared", "replicas"), where.get("targets")
    offered, custom_hours = counts.get("presets") or {}, counts.get("custom_hours")
    entries = [UNKNOWN] if targets is UNKNOWN else targets
    try:
        outlook = _outlook(schedule, now)
        presets = None if offered is UNKNOWN else {name: _outlook(offered[name], now) for name in sorted(offered)}
        known = tuple(map(Target.model_validate, filter(is_known, entries)))
    except InputError:
        # The program has checked both, and the problems would quote values.
        raise TidescaleError(
            f"cannot read the scaler {title!r}. Run the policy pack with the same version of tidescale as the program."
        ) from None
    places = [_place(entry) for entry in entries if not is_known(entry)]
    context, cluster = (connection.get("connection", key) for key in ("context", "cluster"))
    return Scaler(
        title=title,
        component=component,
        cluster=read_cluster(connection.get("kubeconfig"), context, cluster),
        outlook=outlook,
        presets=presets,
        custom_hours=None if custom_hours is UNKNOWN else bool(custom_hours),
        targets=known,
        has_unknown_targets=bool(places),
        places=tuple(filter(None, places)),
        has_unknown_places=None in places,
        own=read_counts(own, own),
        born_at_one=component is not None and own is None,
        is_balancer=is_balancer,
        secret=counts.secret or where.secret,
        secret_counts=counts.secret,
    )


def read_cluster(kubeconfig: object, context: object, cluster: object) -> ClusterKey | None:
    # An explicit provider copies KUBECONFIG when it is given none, and then means what the default one means.
    found = [None if kubeconfig == os.environ.get("KUBECONFIG") else kubeconfig, context, cluster]
    return tuple(str(part or "") for part in found) if is_known(found) else None


def read_counts(low: object, high: object) -> Counts | None:
    return Counts(int(low), int(high)) if isinstance(low, int | float) and isinstance(high, int | float) else None


def _outlook(schedule: Any, now: datetime) -> Outlook | None:
    """None unless all but its counts are known."""
    if schedule is UNKNOWN or (rules := schedule.get("rules") or []) is UNKNOWN or UNKNOWN in rules:
        return None
    unknown: set[int | None] = {position for position, rule in enumerate(rules) if not is_known(rule["replicas"])}
    filled = {**schedule, "rules": [rule | {"replicas": 0} if at in unknown else rule for at, rule in enumerate(rules)]}
    if not is_known(filled["default"]):
        unknown.add(None)
        filled["default"] = 0
    # The steps of a ramp, and whether it has any, depend on the counts at its ends.
    if unknown and any(rule.get("ramp") for rule in rules):
        return None
    return outlook_of(Schedule.model_validate(filled), now, frozenset(unknown)) if is_known(filled) else None


def _place(target: Any) -> Target | None:
    if target is UNKNOWN or not is_known(where := {key: target.get(key) for key in WHERE}):
        return None
    try:
        return Target.model_validate(where | {"name": "*"})
    except InputError:  # a component that leaves its namespace to the provider
        return None
