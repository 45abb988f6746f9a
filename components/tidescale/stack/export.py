"""Reads a stack's resources through the Pulumi CLI."""

import json
from typing import Any

from tidescale.engine.stored import StoredScaler
from tidescale.stack import state
from tidescale.stack.cli import export_resources
from tidescale.stack.state import Props

# Pulumi marks a secret with this key.
_SIGNATURE = "4dabf18193072939515e22adb298388d"


def is_ours(resource: Props, type_name: str) -> bool:
    return bool(resource["type"] == f"pulumi-python:dynamic/tidescale:{type_name}")


def revealed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(revealed, value))
    if not isinstance(value, dict):
        return value
    if _SIGNATURE in value:
        return revealed(json.loads(value["plaintext"]))
    return {key: revealed(inner) for key, inner in value.items()}


def deployed_scalers(stack: str | None) -> list[StoredScaler]:
    """By name. The working directory must be the project's."""
    return scalers_among(deployed_resources(stack))


def deployed_resources(stack: str | None) -> list[Props]:
    return list(map(revealed, export_resources("pulumi", stack, secrets=True)))


def scalers_among(resources: list[Props]) -> list[StoredScaler]:
    scalers = [one["outputs"] for one in resources if is_ours(one, "Scaling") and not one.get("delete")]
    for props in scalers:
        state.check_format(props)
    return sorted((state.read_scaler(props, props) for props in scalers), key=lambda scaler: scaler.spec.name)


def runners_among(resources: list[Props]) -> list[Props]:
    """Their Deployments."""
    kind = "tidescale:index:Runner$kubernetes:apps/v1:Deployment::"
    return [one["outputs"] for one in resources if kind in one["urn"] and not one.get("delete")]


def with_secret_schedules(stack: str | None) -> set[str]:

    # Without --show-secrets, Pulumi leaves a ciphertext in the place of each secret value.
    stored = (one["outputs"] for one in export_resources("pulumi", stack) if is_ours(one, "Scaling"))
    return {props["name"] for props in stored if _has_ciphertext([props["schedule"], props.get("presets")])}


def _has_ciphertext(value: object) -> bool:
    if isinstance(value, dict):
        return "ciphertext" in value or any(map(_has_ciphertext, value.values()))
    return isinstance(value, list) and any(map(_has_ciphertext, value))
