"""The component that scales workloads which exist already."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import pulumi

from tidescale.components.arguments import checked_inputs
from tidescale.components.cluster_choice import provider_of
from tidescale.components.known_parts import presets_in_part, schedule_in_part, targets_in_part
from tidescale.components.resource_targets import as_targets, with_their_provider
from tidescale.components.scaled import Scaled
from tidescale.plan.target import Target
from tidescale.schedule import Schedule


class ScheduledScaler(Scaled):
    """Keeps workloads at the count that a schedule says is due.

    `pulumi up` and `pulumi refresh --yes` apply that count, and deleting the scaler puts each workload's own count
    back. The cluster is that of the `pulumi_kubernetes.Provider` in `opts`, if there is one.

    :param schedule: A `Schedule`, or a mapping with its fields.
    :param targets: `Target`s, mappings with their fields, or pulumi-kubernetes resources. A workload belongs to the
        first that matches it.
    :param presets: Other schedules, by name. A team chooses one with the annotation or label `tidescale/schedule`, on
        a namespace or a workload.
    :param custom_hours: Whether that annotation may also give hours, such as `Mon-Fri 09:00-18:00 America/New_York`.
        They mean `original` inside and the schedule's default outside, and never raise a count.
    :param ready_timeout: How long a higher `order` waits for a lower one, before it wakes anyway and the run fails.
    :param grace: How long a newly created workload keeps its own count.
    :param headless_services: The name of a ConfigMap of Skupper 1.x service definitions, whose headless sizes each
        pass brings up to date in the targets' namespaces.
    :param capacity: `off`, `warn` or `fail`: what to do if the coming week's pods do not fit on the nodes.
    :param events: Whether each change of count leaves a Kubernetes Event.
    :param correlation_id: For log lines and Events. By default each pass makes one.
    :param publish: Whether to keep its spec in the cluster too, for `tidescale apply` and a `Runner`. That is in the
        namespace `tidescale`, unless this is the name of another.
    """

    def __init__(
        self,
        name: str,
        *,
        schedule: pulumi.Input[Schedule | Mapping[str, Any]],
        targets: pulumi.Input[Sequence[pulumi.Input[Target | Mapping[str, Any] | pulumi.CustomResource]]],
        presets: pulumi.Input[Mapping[str, pulumi.Input[Schedule | Mapping[str, Any]]]] | None = None,
        custom_hours: pulumi.Input[bool] = False,
        ready_timeout: pulumi.Input[str | timedelta] = "5m",
        grace: pulumi.Input[str | timedelta] | None = None,
        headless_services: pulumi.Input[str] | None = None,
        capacity: pulumi.Input[str] = "off",
        events: pulumi.Input[bool] = True,
        correlation_id: pulumi.Input[str] | None = None,
        publish: pulumi.Input[bool | str] = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        opts = with_their_provider(opts or pulumi.ResourceOptions(), targets)
        super().__init__("tidescale:index:ScheduledScaler", name, None, opts)
        entries = as_targets(name, targets, provider_of(self))
        inputs = checked_inputs(
            name,
            schedule=schedule,
            targets=entries,
            presets=presets,
            custom_hours=custom_hours,
            ready_timeout=ready_timeout,
            grace=grace,
            headless_services=headless_services,
            capacity=capacity,
            events=events,
            correlation_id=correlation_id,
            publish=publish,
        )
        # Pulumi hands these two down only to children that ask for them.
        inherited = pulumi.ResourceOptions(
            parent=self, retain_on_delete=opts.retain_on_delete, deleted_with=opts.deleted_with
        )
        self._add_owner(name, {"targets": inputs["targets"]}, inputs, inherited)
        inputs["schedule"] = schedule_in_part(schedule, inputs["schedule"])
        inputs["presets"] = presets_in_part(presets, inputs["presets"])
        inputs["targets"] = targets_in_part(entries, inputs["targets"])
        self._add_scaling(name, inputs, inherited)
