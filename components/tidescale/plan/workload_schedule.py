"""The schedule that one workload follows: its scaler's, or one that its team has chosen with `tidescale/schedule`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tidescale.errors import InputError, printable
from tidescale.inputs import listed, shown, suggestion
from tidescale.plan.hours import LONGEST, read_hours
from tidescale.plan.original import count_due
from tidescale.plan.user_overrides import OverrideSource
from tidescale.plan.workload import Namespace, Workload
from tidescale.schedule import Decision, Schedule
from tidescale.schedule.spans import spans
from tidescale.schedule.zones import load_zone

SCHEDULE = "tidescale/schedule"
SCALERS_OWN = "default"
"""The value by which a workload steps out of its namespace's choice."""

_HORIZON = timedelta(days=400)
_SOURCES = {
    (sort, on_namespace): OverrideSource(SCHEDULE, sort, on_namespace)
    for sort in ("annotation", "label")
    for on_namespace in (False, True)
}


def as_reason(rule: str | None) -> str:
    """A rule without a name is already called by its position, as in `rule 2`."""
    return "default" if rule is None else f"rule {rule.removeprefix('rule ')}"


@dataclass(frozen=True, eq=False)
class WorkloadSchedule:
    """A schedule at one instant. Within a pass, the workloads that have made the same choice share one."""

    schedule: Schedule
    due: Decision
    preset: str | None = None
    hours: str | None = None
    """As the team wrote them, on one line. With neither these nor a preset, the schedule is the scaler's."""
    source: OverrideSource | None = None
    """Where the choice is written, even if it could not be followed."""
    problem: str | None = None
    """What the team should know about its choice, as a whole sentence."""
    _rises: dict[tuple[int, int], datetime | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def choice(self) -> str | None:
        return self.preset or self.hours

    @property
    def title(self) -> str:
        if self.preset:
            return f"the preset {self.preset}"
        return f"the hours {self.hours!r}" if self.hours else "the scaler's schedule"

    @property
    def zone(self) -> ZoneInfo:
        return load_zone(self.schedule.timezone)

    @property
    def reason(self) -> str:
        return as_reason(self.due.rule)

    def wakes(self, original: int, count: int = 0) -> datetime | None:
        """When more than `count` is next due, for a workload with that original. None if not within 400 days."""
        if (start := self.due.until) is None:
            return None
        if (original, count) not in self._rises:
            coming = spans(self.schedule, start, start + _HORIZON)
            rises = (span.start for span in coming if count_due(span.replicas, original) > count)
            self._rises[original, count] = next(rises, None)
        return self._rises[original, count]


def find_choice(workload: Workload, namespace: Namespace | None) -> tuple[str, OverrideSource] | None:
    """An empty value, as a chart's template leaves one, is no choice."""
    for marked in (workload, namespace) if namespace else (workload,):
        if value := marked.annotations.get(SCHEDULE, "").strip():
            return value, _SOURCES["annotation", marked is namespace]
        if value := marked.labels.get(SCHEDULE, ""):
            return value, _SOURCES["label", marked is namespace]
    return None


def follow_choice(
    value: str,
    source: OverrideSource,
    own: WorkloadSchedule,
    presets: Mapping[str, Schedule],
    custom_hours: bool,
    now: datetime,
) -> WorkloadSchedule:
    """`own` is the scaler's schedule, which stays in force where the value cannot be followed."""

    def refused(why: str) -> WorkloadSchedule:
        problem = f"{source} is {shown(value)}, so the scaler's own schedule applies: {why}"
        return replace(own, source=source, problem=printable(problem))

    word = value[: LONGEST + 1].lower()
    if preset := next((name for name in presets if name.lower() == word), None):
        return WorkloadSchedule(presets[preset], presets[preset].at(now), preset=preset, source=source)
    if word == SCALERS_OWN:
        return replace(own, source=source)
    near = suggestion(word, [*presets, SCALERS_OWN])
    offered = f" The presets are {listed(list(presets), 10)}." if presets else ""
    if not custom_hours:
        return refused(f"no preset has that name, and this scaler takes no custom hours.{near}{offered}")
    try:
        schedule = read_hours(value, own.schedule.timezone, own.schedule.default)
    except InputError as error:
        return refused(f"no preset has that name.{near}{offered}" if near else f"{error}{offered}")
    due, problem = schedule.at(now), None
    if schedule.default == "original":
        problem = (
            f"{source} is {shown(value)}, which keeps it at its original outside those hours too, because the "
            f"scaler's default lowers no count. Remove that setting, to follow the scaler's schedule.{offered}"
        )
    elif due.rule is None and due.until is None:
        return refused(f"those hours do not open in the coming {_HORIZON.days} days. Correct their dates.")
    return WorkloadSchedule(schedule, due, hours=" ".join(value.split()), source=source, problem=problem)
