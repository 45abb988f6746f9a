"""The scalers that a stack has deployed, read from outside Pulumi."""

import json
from typing import Any

from tidescale.resources import state
from tidescale.resources.stack_export import export_resources, is_ours
from tidescale.resources.state import Props

# Pulumi marks a secret with this key.
_SIGNATURE = "4dabf18193072939515e22adb298388d"


def deployed_scalers(stack: str | None) -> list[Props]:
    """Each one's stored inputs and outputs, by name, for the readers in `state`. Secrets are revealed.

    The working directory must be the project's.
    """
    exported = export_resources("pulumi", stack, secrets=True)
    scalers = [_revealed(one["outputs"]) for one in exported if is_ours(one, "Scaling") and not one.get("delete")]
    for props in scalers:
        state.check_format(props)
    return sorted(scalers, key=lambda props: str(props["name"]))


def _revealed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_revealed, value))
    if not isinstance(value, dict):
        return value
    if _SIGNATURE in value:
        return _revealed(json.loads(value["plaintext"]))
    return {key: _revealed(inner) for key, inner in value.items()}
