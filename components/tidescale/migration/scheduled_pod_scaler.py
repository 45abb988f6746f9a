"""int128's ScheduledPodScaler: daily ranges, of which the first that is active wins, and a default."""

import re
from datetime import datetime

from tidescale.inputs import shown
from tidescale.migration.assignments import Assignment
from tidescale.migration.clocks import dst_minutes, read_tool_zone
from tidescale.migration.fields import Field
from tidescale.migration.inventory import POD_SCALER, Inventory, Manifest
from tidescale.migration.notes import Notes
from tidescale.migration.schedules import rules_of, schedule_of
from tidescale.migration.scopes import Scope, with_labels
from tidescale.migration.week import Window, part_of_day
from tidescale.plan.kinds import DEPLOYMENT
from tidescale.schedule.instants import format_time_of_day

TOOL = "scheduled-scaler"


def assignments(inventory: Inventory, now: datetime, notes: Notes) -> list[Assignment]:
    found = []
    for scaler in inventory.of(POD_SCALER):
        with notes.isolating(scaler):
            found.append(_assignment(scaler, inventory, now, notes))
    if found:
        notes.to_do(
            TOOL,
            "delete the ScheduledPodScalers before `pulumi up`, at a time when the counts are the ones to keep as "
            "originals.",
        )
        notes.differs(
            TOOL, "tidescale undoes a manual change of the count at its next pass, not when a range next ends."
        )
    return found


def _assignment(scaler: Manifest, inventory: Inventory, now: datetime, notes: Notes) -> Assignment:
    spec = scaler.body["spec"]
    for text in spec.unknown_keys("scaleTarget", "schedule", "default"):
        notes.no_effect(scaler, text)
    selectors = spec["scaleTarget"]["selectors"]
    if not (labels := selectors.texts()):
        raise selectors.refusal("is empty, which takes every Deployment of the cluster. Name some labels.")
    with selectors.located():
        scope = Scope(DEPLOYMENT, labels=with_labels(labels))
    # The controller lists Deployments in every namespace, whichever its own is.
    notes.differs(scaler, "its selector still reaches every namespace, except kube-* ones that no target names.")
    system = [scope.inside(name) for name in inventory.namespaces() if not scope.reaches(name)]
    scopes = (scope, *(inside for inside in system if any(map(inside.takes, inventory.of(DEPLOYMENT)))))
    rules = [rule for entry in spec["schedule"].entries() for rule in _rules(scaler, entry, now, notes)]
    return Assignment(TOOL, scaler, scopes, schedule_of(rules, spec["default"]["replicas"].count()))


def _rules(scaler: Manifest, entry: Field, now: datetime, notes: Notes) -> list[Window]:
    for text in entry.unknown_keys("daily", "timezone", "spec"):
        notes.no_effect(scaler, text)
    start, end = _seconds(entry["daily"]["startTime"]), _seconds(entry["daily"]["endTime"])
    zone = entry["timezone"].parsed(read_tool_zone, "UTC")
    if start == end:
        notes.no_effect(scaler, f"the range from {format_time_of_day(start)} to the same time is never active.")
        return []
    if 0 < end < start:
        notes.differs(
            scaler,
            "an overnight range now always lasts until its end, as the tool documents. Its controller ended one early "
            "whenever it ran between midnight and that end.",
        )
    if dst_minutes(zone, now.date()):
        notes.differs(
            scaler,
            f"on the days when clocks change in {zone}, times are now those on the wall. The tool counted hours from "
            "midnight, and was off by the change.",
        )
    window = {
        "name": part_of_day(start // 60, end // 60 or 24 * 60),
        "start": format_time_of_day(start),
        "end": format_time_of_day(end) if end else "24:00",
    }
    return rules_of([window], zone, entry["spec"]["replicas"].count())


def _seconds(time: Field) -> int:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])", time.text())
    if found is None:
        raise time.refusal(f"{shown(time.value)} is not a time that the tool reads. Write one like 07:30:00.")
    return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3])
