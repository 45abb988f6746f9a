"""An import as mappings and lists: for `--json`, and for the writers of Python and YAML."""

from typing import Any

from tidescale.migration.conversion import Imported
from tidescale.plan.target import Target
from tidescale.schedule import Schedule
from tidescale.schedule.durations import format_duration


def as_data(imported: Imported) -> dict[str, Any]:
    scalers = [
        {
            "name": scaler.name,
            "schedule": scaler.schedule.model_dump(mode="json", exclude_none=True),
            "targets": [target.model_dump(mode="json", exclude_defaults=True) for target in scaler.targets],
            "grace": format_duration(scaler.grace) if scaler.grace else None,
            "sources": scaler.sources,
        }
        for scaler in imported.scalers
    ]
    notes = [{"kind": note.kind, "subject": note.subject, "message": note.message} for note in imported.notes]
    return {"complete": imported.is_complete, "scalers": scalers, "notes": notes}


def schedule_names(imported: Imported) -> dict[Schedule, str]:
    names: dict[Schedule, str] = {}
    for scaler in imported.scalers:
        names.setdefault(scaler.schedule, scaler.name)
    return names


def schedule_fields(schedule: Schedule) -> dict[str, Any]:
    fields = schedule.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    if schedule.rules:
        fields["rules"] = [_single(rule, "days") for rule in fields["rules"]]
    return fields


def target_fields(target: Target) -> dict[str, Any]:
    return _single(target.model_dump(mode="json", exclude_defaults=True), "kind", "exclude")


def _single(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Without the brackets around a list of one."""
    return {key: value[0] if key in keys and len(value) == 1 else value for key, value in fields.items()}
