"""Runs the policies over a stack's resources as they arrive.

Pulumi asks about each resource before it writes it, and about the whole stack only afterwards. So a violation is
reported with the resource that completes it, and the end is left only what depends on something being absent.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tidescale.errors import printable
from tidescale.inputs import listed
from tidescale.policy.catalogue import NOT_CHECKED, POLICIES, Policy
from tidescale.policy.configuration import Configuration
from tidescale.policy.declarations import Declaration, Scaler, Workload
from tidescale.policy.findings import PRESETS, Findings, NotChecked, Violation
from tidescale.policy.globs import matches_any
from tidescale.policy.rules.balancers import load_balancer_availability
from tidescale.policy.stack import Stack


class Review:
    def __init__(self, stack: str | None, configuration: Configuration, policies: Iterable[Policy] = POLICIES) -> None:
        self.stack = Stack(stack)
        self._configuration = configuration
        self._policies = [policy for policy in policies if configuration.levels[policy.name] != "disabled"]
        self._reported: set[tuple[str, object, object]] = set()
        self._unchecked: dict[tuple[str, str], dict[Declaration, None]] = {}

    def add(self, declaration: Declaration) -> list[tuple[str, Violation]]:
        """The violations that this resource brings, each with its policy's name."""
        stack = self.stack
        stack.add(declaration)
        if isinstance(declaration, Scaler):
            affected = [declaration]
        elif isinstance(declaration, Workload):
            affected = [scaler for scaler in stack.scalers if stack.selects(scaler, declaration)]
        else:
            return []
        found = self._judge([policy for policy in self._policies if not policy.of_workloads], affected)
        if affected:
            # A backend's scaler may come after its load balancer's.
            fronts = [scaler for scaler in stack.scalers if scaler.is_balancer]
            found += self._judge([one for one in self._policies if one.rule is load_balancer_availability], fronts)
        return found

    def finish(self) -> list[tuple[str, Violation]]:
        """The violations that only the whole stack shows."""
        self.stack.complete = True
        found = []
        for policy in self._policies:
            found += self._judge([policy], self.stack.workloads if policy.of_workloads else self.stack.scalers)
        return found

    def not_checked(self) -> list[tuple[str, str, list[str]]]:
        """After `finish`: a policy, a reason, and the resources for which it holds."""
        if self._configuration.levels[NOT_CHECKED] == "disabled":
            return []
        return [(*key, sorted(one.title for one in declarations)) for key, declarations in self._unchecked.items()]

    def notice(self) -> list[str]:
        """The same in a line for each reason, however large the stack."""
        policies: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for policy, reason, titles in self.not_checked():
            policies.setdefault((reason, tuple(titles)), []).append(policy)
        return [
            printable(f"{', '.join(names)}: not checked for {listed([*map(repr, titles)], 3)}, because {reason}.")
            for (reason, titles), names in policies.items()
        ]

    def _judge(self, policies: Sequence[Policy], declarations: Sequence[Declaration]) -> list[tuple[str, Violation]]:
        found = []
        settings = self._configuration.settings
        for policy in policies:
            name = policy.name
            for declaration in declarations:
                if matches_any(declaration.title, settings.of(name).exempt):
                    continue
                for finding in self._findings(policy, declaration):
                    if isinstance(finding, NotChecked):
                        if self.stack.complete:
                            self._unchecked.setdefault((name, finding.reason), {})[declaration] = None
                    elif (key := (name, declaration.identity, finding.key)) not in self._reported:
                        self._reported.add(key)
                        found.append((name, finding))
        return found

    def _findings(self, policy: Policy, declaration: Declaration) -> Findings:
        settings = self._configuration.settings
        yield from policy.rule(declaration, self.stack, settings)
        if not (policy.of_presets and isinstance(declaration, Scaler)):
            return
        if declaration.presets is None:
            yield NotChecked(declaration, PRESETS)
        for name in declaration.presets or ():
            for finding in policy.rule(declaration.on_preset(name), self.stack, settings):
                if isinstance(finding, NotChecked):
                    yield replace(finding, declaration=declaration)
                else:
                    what = f"with the preset {name!r} {finding.what}"
                    yield replace(finding, declaration=declaration, what=what, key=(name, finding.key))
