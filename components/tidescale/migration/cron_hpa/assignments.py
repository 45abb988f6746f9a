"""The workload that a CronHPA scales, and the zone of its controller."""

from contextlib import suppress
from datetime import datetime

from tidescale.errors import InputError
from tidescale.inputs import listed
from tidescale.migration.assignments import Assignment
from tidescale.migration.clocks import note_dst, read_tool_zone
from tidescale.migration.cron_hpa.firings import CannotSkip, schedule_for
from tidescale.migration.cron_hpa.jobs import Job, read_exclusions, read_jobs
from tidescale.migration.inventory import CRON_HPA, HPA, SCALED_OBJECT, Inventory, Manifest, scale_target
from tidescale.migration.notes import Notes
from tidescale.migration.scopes import Scope
from tidescale.plan.kinds import DEPLOYMENT
from tidescale.schedule import Bounds, Replicas
from tidescale.schedule.zones import load_zone

TOOL = "cronhpa"

_SHIPPED_ZONE = "Asia/Shanghai"


def assignments(inventory: Inventory, now: datetime, notes: Notes) -> list[Assignment]:
    scalers = inventory.of(CRON_HPA)
    if not scalers:
        return []
    zones = _zones(inventory)
    autoscalers = {}
    for autoscaler in inventory.of(HPA, SCALED_OBJECT):
        with suppress(InputError):  # one that names no workload scales none
            autoscalers[autoscaler.namespace, *scale_target(autoscaler)] = autoscaler
    found: list[Assignment] = []
    for scaler in scalers:
        with notes.isolating(scaler):
            if len(zones) > 1:
                raise InputError(f"the files have controllers in the zones {listed(zones)}. Import with only one.")
            zone = read_tool_zone(zones[0] if zones else _SHIPPED_ZONE)
            found += _assignments(scaler, zone, inventory, autoscalers, now, notes)
    if found:
        if not zones:
            notes.to_do(
                TOOL,
                f"check the time zone. The controller's Deployment, with its TZ, is not in the files, so the times are "
                f"taken to be in {_SHIPPED_ZONE}, its default. Import again with that Deployment, or edit `timezone`.",
            )
        notes.to_do(
            TOOL,
            "delete the CronHorizontalPodAutoscalers before `pulumi up`, at a time when the counts are the ones to "
            "keep as originals.",
        )
        notes.differs(
            TOOL,
            "a job set the count once, when it fired. tidescale sets it at `pulumi up`, and puts it back at the next "
            "pass if someone changes it.",
        )
    return found


def _zones(inventory: Inventory) -> list[str]:
    """A CronHPA has no zone of its own. Without TZ, the controller's image is on UTC."""
    zones = set()
    for deployment in inventory.of(DEPLOYMENT):
        with suppress(InputError):  # a template that cannot be read makes no pods
            for container in deployment.body["spec"]["template"]["spec"]["containers"].entries():
                if "cronhpa-controller" in container["image"].text():
                    variables = {variable["name"].text(): variable for variable in container["env"].entries()}
                    if "TZ" not in variables:
                        zones.add("UTC")
                    elif not variables["TZ"]["valueFrom"]:
                        zones.add(variables["TZ"]["value"].text() or "UTC")
    return sorted(zones)


def _assignments(
    scaler: Manifest,
    zone: str,
    inventory: Inventory,
    autoscalers: dict[tuple[str, str, str], Manifest],
    now: datetime,
    notes: Notes,
) -> list[Assignment]:
    for text in scaler.body["spec"].unknown_keys("scaleTargetRef", "jobs", "excludeDates"):
        notes.no_effect(scaler, text)
    wall_now = now.astimezone(load_zone(zone)).replace(tzinfo=None)
    jobs, excluded = list(read_jobs(scaler, wall_now, notes)), list(read_exclusions(scaler, notes))
    if not jobs:
        notes.no_effect(scaler, "it has no job that will still fire.")
        return []
    if len({job.size for job in jobs}) == 1 and not all(job.once for job in jobs):
        raise InputError(
            "all its jobs have the same targetSize, so something else changes the count in between, and a schedule "
            "would undo that. Add a job for the other count."
        )
    kind, name = scale_target(scaler)
    sets_floor = kind == HPA
    if sets_floor:
        kind, name = _behind_hpa(scaler, name, jobs, inventory, notes)
    elif autoscaler := autoscalers.get((scaler.namespace, kind, name)):
        notes.differs(scaler, f"each count now pins {autoscaler}. To let that scale higher, write {{min: N}}.")

    def due(size: int) -> Replicas:
        return size if not sets_floor else Bounds(min=size) if size else "original"

    try:
        schedule = schedule_for(jobs, excluded, zone, wall_now, due)
    except CannotSkip as error:
        notes.not_carried_over(scaler, str(error))
        schedule = schedule_for(jobs, [], zone, wall_now, due)
    times = [(job.cron, set(job.cron.times())) for job in jobs]
    note_dst(scaler, zone, lambda day, at: any(at in m and cron.falls_on(day) for cron, m in times), now, notes)
    return [Assignment(TOOL, scaler, (Scope(kind, scaler.namespace, name),), schedule)]


def _behind_hpa(scaler: Manifest, name: str, jobs: list[Job], inventory: Inventory, notes: Notes) -> tuple[str, str]:
    """Through an HPA, a job moves minReplicas to its size, and raises maxReplicas if it must."""
    if (hpa := inventory.get(HPA, scaler.namespace, name)) is None:
        raise InputError(
            f"it scales the HorizontalPodAutoscaler {name}, which is not in the files. Import again with that too."
        )
    notes.to_do(
        scaler,
        f"before `pulumi up`, set minReplicas of {hpa} to {max(1, min(job.size for job in jobs))} or less, and check "
        "its maxReplicas. The jobs have overwritten them, and each targetSize is now a floor above the HPA's own.",
    )
    return scale_target(hpa)
