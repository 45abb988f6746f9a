"""A plan is data: a preview prints it, a pass executes it, tests compare it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from tidescale.plan.autoscaling import settings
from tidescale.plan.content import Content
from tidescale.plan.downscaler import SAVED
from tidescale.plan.frozen import frozen_for_mypy
from tidescale.plan.labels import (
    FIELD_MANAGER,
    MISSED_RUNS,
    ORDER,
    ORIGINAL,
    RULE,
    SUBJECT,
    UNTIL,
    StateLabels,
    as_label,
    write_order,
)
from tidescale.plan.user_overrides import NO_OVERRIDES, UserOverrides
from tidescale.plan.workload import Autoscaler, Workload
from tidescale.plan.workload_schedule import WorkloadSchedule


class Action(StrEnum):
    SCALE = "scale"
    """Bring it to the count that is due, which it may have already."""
    SPARE = "spare"
    """Keep its count for now, although it is ours."""
    RELEASE = "release"
    HAND_OVER = "hand over"
    SKIP = "skip"
    """It is not ours to change."""


@frozen_for_mypy
class Step:
    """What becomes of one workload, and why."""

    workload: Workload
    action: Action
    reason: str
    replicas: int
    state: StateLabels | None = None
    """Our labels afterwards. None leaves them and the count untouched."""
    order: int | None = None
    warning: str | None = None
    failure: str | None = None
    autoscaler: Autoscaler | None = None
    """The workload's autoscaler afterwards. None leaves it untouched."""
    left_to_keda: int | None = None
    """The count that KEDA will set, once its ScaledObject has been changed."""
    relabel: Mapping[str, str | None] = field(default_factory=dict)
    """The users' marks that an override sets, or with None removes."""
    annotate: Mapping[str, str] = field(default_factory=dict)
    """The annotations that go with a hold."""
    dropped: tuple[str, ...] = ()
    """The annotations to remove."""
    overrides: UserOverrides = NO_OVERRIDES
    """What the users' marks ask for, once the step is taken."""
    mends: bool = False
    """Whether its `managedFields` or its autoscaler's must be put right, even if nothing else is written."""
    only_tidies: bool = False
    """Whether all that it writes is the removal of expired holds, which nothing depends on."""
    until: str | None = None
    """When a pass is next expected, as the label has it."""
    blocked: bool = False
    """Whether its failure is a webhook's, which may be over once other workloads are up."""
    missed_runs: str | None = None
    """As the label has it."""
    skips_firing: bool = False
    refusal: str | None = None
    """Why it cannot take a count that its schedule has, now or later."""
    schedule: WorkloadSchedule | None = field(default=None, repr=False, compare=False)
    """The one that the workload follows, if a target takes it."""
    _writes_workload: bool | None = field(default=None, init=False, repr=False, compare=False)

    def labels(self) -> dict[str, str | None]:
        """All that it writes, with None for one that must be absent."""
        if self.state is None:
            return dict(self.relabel)
        saved = self.state.original is not None
        rule = self.schedule.due.rule if saved and self.schedule else None
        return {
            **self.state.labels(),
            UNTIL: self.until if saved else None,
            ORDER: write_order(self.order) if saved else None,
            RULE: rule and (as_label(rule.removeprefix("rule ")) or "unprintable"),
            SUBJECT: self.workload.subject if self.state.owner else None,
            **({MISSED_RUNS: self.missed_runs} if self.workload.firings else {}),
            **self.relabel,
        }

    @property
    def content(self) -> Content | None:
        """The workload's afterwards."""
        before = self.workload.content
        return before.after(self.replicas, self.state) if before and self.state else before

    def content_is_on(self, workload: Workload) -> bool:
        if workload.content is None or self.state is None:
            return True
        try:
            return not workload.content.patch_to(workload.content.after(self.replicas, self.state))
        except ValueError:
            return False

    @property
    def expected(self) -> int:
        return self.replicas if self.left_to_keda is None else self.left_to_keda

    @property
    def change(self) -> int:
        return self.expected - self.workload.replicas

    @property
    def wakes(self) -> datetime | None:
        """When its schedule next raises a workload that this step puts to sleep, or leaves asleep."""
        original, workload = self.state.original if self.state else None, self.workload
        if self.schedule is None or original is None or self.expected >= original or self.change > 0:
            return None
        # A budget follows its workloads, and above zero an autoscaler has the say.
        if workload.lifted or (workload.autoscaler and self.expected):
            return None
        return self.schedule.wakes(original, self.expected)

    @property
    def writes_workload(self) -> bool:
        """A pass asks this of each step many times."""
        if self._writes_workload is None:
            object.__setattr__(self, "_writes_workload", self._differs_from_workload())
        return bool(self._writes_workload)

    def _differs_from_workload(self) -> bool:
        if not self.is_noted_on(self.workload):
            return True
        if self.state is None:
            return False
        workload = self.workload
        return self.replicas != workload.replicas or not (self.labels_are_on(workload) and self.content_is_on(workload))

    def labels_are_on(self, workload: Workload) -> bool:
        labels = self.labels()
        if self.state and self.state.original is not None:
            del labels[RULE]  # no pass is due when another rule takes over at the same count
        return list(map(workload.labels.get, labels)) == list(labels.values())

    def was_overruled(self, found: Workload) -> bool:
        """Whether `found` has half of this step's write, and from our own hand: its labels, or its count."""
        before = self.workload
        if before.content and found.uid == before.uid and found.ownership.stripped and found.replicas == self.replicas:
            return self.replicas != before.replicas
        if (
            found.uid != before.uid
            or self.replicas == before.replicas
            or found.ownership.count_managers != (FIELD_MANAGER,)
        ):
            return False
        if found.ownership.stripped:
            return found.replicas == self.replicas
        # Labels that name no count may be another pass's. They keep the original, so it is safe to write again.
        if self.state and self.state.original is not None and self.state.applied is None:
            return False
        return found.replicas != self.replicas and self.labels_are_on(found) and not self.labels_are_on(before)

    def stripped_original(self, found: Workload) -> bool:
        """Whether admission has taken the saved original from `found`, in a write that left its count alone."""
        before = self.workload
        is_gone = found.ownership.stripped and ORIGINAL in before.labels and ORIGINAL not in found.labels
        return is_gone and (found.uid, found.replicas) == (before.uid, before.replicas)

    def is_noted_on(self, workload: Workload) -> bool:
        """Whether `relabel`, `annotate` and `dropped` have nothing left to do there."""
        if not (self.relabel or self.annotate or self.dropped):
            return True
        if not self.annotate.items() <= workload.annotations.items():
            return False
        relabelled = all(workload.labels.get(label) == value for label, value in self.relabel.items())
        return relabelled and not any(
            workload.downscaler if key == SAVED else key in workload.annotations for key in self.dropped
        )

    @property
    def writes_autoscaler(self) -> bool:
        return self.autoscaler is not None and settings(self.autoscaler) != settings(self.workload.autoscaler)

    @property
    def writes(self) -> bool:
        return self.writes_workload or self.writes_autoscaler or self.mends

    @property
    def only_mends(self) -> bool:
        return self.mends and not (self.writes_workload or self.writes_autoscaler)

    @property
    def rescales(self) -> bool:
        """Whether it changes more than labels."""
        before, after = self.workload.autoscaler, self.autoscaler
        moved = before and after and (before.bounds, before.paused_at) != (after.bounds, after.paused_at)
        return self.change != 0 or bool(moved)

    @property
    def deletes_volumes(self) -> bool:
        return self.change < 0 and self.workload.volume_loss is not None

    @property
    def result(self) -> Workload:
        """The workload as this step leaves it."""
        workload = self.workload
        if self.replicas == workload.replicas and self.autoscaler is None and not self.writes_workload:
            return workload
        labels = {label: value for label, value in {**workload.labels, **self.labels()}.items() if value is not None}
        if self.annotate or self.dropped:
            kept = {key: value for key, value in workload.annotations.items() if key not in self.dropped}
            workload = replace(
                workload,
                annotations={**kept, **self.annotate},
                downscaler=None if SAVED in self.dropped else workload.downscaler,
            )
        return replace(
            workload,
            replicas=self.replicas,
            labels=labels,
            content=self.content,
            managers=workload.managers if self.replicas == workload.replicas else (),
            autoscaler=self.autoscaler or workload.autoscaler,
            status_is_current=workload.status_is_current and self.replicas == workload.replicas,
        )

    @property
    def blocker(self) -> str | None:
        return self.workload.blocker(self.expected)

    def warned(self, warning: str | None) -> "Step":
        return replace(self, warning=" ".join(filter(None, (self.warning, warning))) or None)

    def failed(self, cause: str) -> "Step":
        untouched = replace(self, replicas=self.workload.replicas, state=None, autoscaler=None, left_to_keda=None)
        return replace(untouched, relabel={}, annotate={}, dropped=(), mends=False, skips_firing=False, failure=cause)


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    warnings: tuple[str, ...] = ()
