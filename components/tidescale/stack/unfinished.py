"""Finds the scalers that an `up` left out of the stack, because it was cancelled or killed after it had scaled.

Such an `up` has stored a scaler's owner, but not its scaling resource, which is all that a refresh would go by.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import Report
from tidescale.engine.stored import History
from tidescale.kube.errors import ClusterError
from tidescale.plan.spec import Declared
from tidescale.plan.step import Action
from tidescale.plan.target import scopes
from tidescale.published.publisher import withdraw
from tidescale.stack import searched, state
from tidescale.stack.export import is_ours
from tidescale.stack.state import Props

_REASON = "the `pulumi up` that scaled it did not finish"


def unfinished_reports(resources: Sequence[Props], mode: Mode, now: datetime) -> Iterator[Report]:
    """One pass that releases, for each such scaler. `resources` are a stack's, with secrets revealed."""
    engine, scalings = Engine(), _scalings(resources)
    # A scaler that is deployed keeps what its targets match, and takes over what it wants.
    for props in scalings.values():
        engine.registry.announce(state.read_scaler(props, props), now)
    for owner in unfinished_owners(resources):
        added = state.read_scopes(_added(owner, scalings))
        scaler = state.read_leaving_scaler(owner["outputs"], owner["id"], History(held=added))
        targets = tuple(target for target in scaler.spec.targets if scopes([target]) & added)
        spec = replace(scaler.spec, targets=targets, events=False)
        try:
            if stranded := _born_asleep(owner, resources):
                raise ClusterError(stranded)
            if (namespace := _stray_record(owner, scalings)) and mode is Mode.APPLY:
                withdraw(engine.connect(scaler.cluster), namespace, owner["id"], now)
            report = engine.run(replace(scaler, spec=spec), now, mode, time.monotonic())
        except ClusterError as error:
            report = Report(spec.at(now), applied=False, failures=(str(error),))
        steps = (replace(step, reason=_REASON) if step.action is Action.RELEASE else step for step in report.steps)
        yield replace(report, steps=tuple(steps))


def unfinished_owners(resources: Sequence[Props]) -> list[Props]:
    scalings = _scalings(resources)
    owners = (one for one in resources if is_ours(one, "Owner") and not one.get("delete"))
    return [
        one
        for one in owners
        if _added(one, scalings) or _stray_record(one, scalings) or (one["id"] not in scalings and _declares(one))
    ]


def _scalings(resources: Sequence[Props]) -> dict[str, Props]:
    """By owner id. One that is waiting to be deleted counts only if nothing has replaced it."""
    found = sorted((one for one in resources if is_ours(one, "Scaling")), key=lambda one: not one.get("delete"))
    return {one["id"]: one["outputs"] for one in found}


def _added(owner: Props, scalings: dict[str, Props]) -> list[Props]:
    return searched.without(owner["outputs"].get("searched"), scalings.get(owner["id"], {}).get("searched"))


def _stray_record(owner: Props, scalings: dict[str, Props]) -> str | None:
    """The namespace where that `up` may have published, unless the scaler in the stack does too."""
    namespace = state.read_published_in(owner["outputs"])
    return None if namespace == state.read_published_in(scalings.get(owner["id"], {})) else namespace


def _declares(owner: Props) -> bool:
    return "intended_schedule" in owner["inputs"]


def _born_asleep(owner: Props, resources: Sequence[Props]) -> str | None:
    """A declared workload is created with the count that is due. Only its scaling resource would save its own."""
    if not _declares(owner):
        return None
    own = Declared(owner["inputs"].get("intended_replicas")).replicas_at_birth
    for one in resources:
        if one.get("parent") == owner["parent"] and one["type"].startswith("kubernetes:apps/v1:"):
            born, metadata = one["inputs"]["spec"].get("replicas", own), one["outputs"]["metadata"]
            if born < own:
                workload = f"{metadata['namespace']}/{one['type'].rpartition(':')[2].lower()}/{metadata['name']}"
                return f"{workload} was created with {born} of its {own} replicas, and has no schedule in the stack."
    return None
