"""The policies. Their names are in users' config files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from tidescale.policy.findings import Findings
from tidescale.policy.rules.balancers import load_balancer_availability
from tidescale.policy.rules.budget import replica_hour_budget
from tidescale.policy.rules.limits import production_floor, replica_ceiling
from tidescale.policy.rules.namespaces import protected_namespaces
from tidescale.policy.rules.ownership import schedule_required, single_owner
from tidescale.policy.rules.timing import dead_rules, flapping
from tidescale.policy.rules.volumes import volume_safety
from tidescale.policy.settings import AllSettings
from tidescale.policy.stack import Stack

Level: TypeAlias = Literal["mandatory", "advisory", "disabled"]

NOT_CHECKED = "not-checked"
"""The name under which one notice lists what could not be judged. It is never mandatory."""


@dataclass(frozen=True)
class Policy:
    rule: Callable[[Any, Stack, AllSettings], Findings]
    level: Level
    description: str
    of_workloads: bool = False
    """It judges workloads, once the program has ended. The others judge scalers."""
    needs_stack: bool = True
    """Whether it has nothing to say about a schedule alone."""
    of_presets: bool = True
    """Whether a scaler is judged again for each of its presets."""

    @property
    def name(self) -> str:
        return self.rule.__name__.replace("_", "-")


POLICIES = (
    Policy(production_floor, "mandatory", "Production keeps a floor of replicas.", needs_stack=False),
    Policy(replica_ceiling, "mandatory", "No count or bound is over the ceiling.", needs_stack=False),
    Policy(protected_namespaces, "mandatory", "No target reaches a protected namespace.", of_presets=False),
    Policy(load_balancer_availability, "mandatory", "A load balancer is up while its backends are.", of_presets=False),
    Policy(single_owner, "mandatory", "A workload's count has one owner.", of_presets=False),
    Policy(volume_safety, "mandatory", "A StatefulSet keeps its volumes and its quorum."),
    Policy(dead_rules, "advisory", "Every rule applies at some time.", needs_stack=False),
    Policy(flapping, "advisory", "No count is due so briefly that a refresh misses it.", needs_stack=False),
    Policy(replica_hour_budget, "mandatory", "A week's use stays within the budget, if set.", needs_stack=False),
    Policy(schedule_required, "disabled", "Every workload outside production has a schedule.", of_workloads=True),
)
