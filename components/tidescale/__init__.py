"""Scale Kubernetes workloads on a schedule, from Pulumi."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidescale.components.deploy_guard import DeployGuard
    from tidescale.components.from_file import load_scalers
    from tidescale.components.listener import Listener
    from tidescale.components.runner import Runner
    from tidescale.components.scaled_deployment import ScaledDeployment
    from tidescale.components.scaled_load_balancer import ScaledLoadBalancer
    from tidescale.components.scaled_stateful_set import ScaledStatefulSet
    from tidescale.components.scheduled_scaler import ScheduledScaler
    from tidescale.components.transform import ignore_scaling
    from tidescale.errors import InputError, Problem, TidescaleError
    from tidescale.plan.recipe import Recipe
    from tidescale.plan.target import Target
    from tidescale.schedule import Bounds, Decision, Rule, Schedule, Share

__all__ = [
    "Bounds",
    "Decision",
    "DeployGuard",
    "InputError",
    "Listener",
    "Problem",
    "Recipe",
    "Rule",
    "Runner",
    "ScaledDeployment",
    "ScaledLoadBalancer",
    "ScaledStatefulSet",
    "Schedule",
    "ScheduledScaler",
    "Share",
    "Target",
    "TidescaleError",
    "ignore_scaling",
    "load_scalers",
]

# Each name is imported on first use, so that reading a schedule does not wait for Pulumi to load.
_HOMES = {
    "errors": ("InputError", "Problem", "TidescaleError"),
    "plan.recipe": ("Recipe",),
    "plan.target": ("Target",),
    "components.deploy_guard": ("DeployGuard",),
    "components.scaled_deployment": ("ScaledDeployment",),
    "components.from_file": ("load_scalers",),
    "components.runner": ("Runner",),
    "components.listener": ("Listener",),
    "components.scaled_load_balancer": ("ScaledLoadBalancer",),
    "components.scaled_stateful_set": ("ScaledStatefulSet",),
    "components.scheduled_scaler": ("ScheduledScaler",),
    "components.transform": ("ignore_scaling",),
    "schedule": ("Bounds", "Decision", "Rule", "Schedule", "Share"),
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
