"""kube-green's SleepInfo: it sleeps and wakes at two times of day, each on the same weekdays."""

from collections.abc import Iterator
from datetime import datetime

from tidescale.inputs import shown
from tidescale.migration.assignments import Assignment
from tidescale.migration.clocks import note_dst, read_tool_zone, weekly
from tidescale.migration.fields import Field
from tidescale.migration.go_cron import read_go_cron
from tidescale.migration.inventory import SLEEP_INFO, Inventory, Manifest, literal_name
from tidescale.migration.notes import Notes
from tidescale.migration.patches import Sleep, patched_kinds
from tidescale.migration.schedules import either_way, schedule_of
from tidescale.migration.scopes import Scope, can_hold, with_labels
from tidescale.migration.week import WeekMask, switched
from tidescale.plan.kinds import CRON_JOB, DEPLOYMENT, STATEFUL_SET, kind_key
from tidescale.plan.selector import Requirement

TOOL = "kube-green"

_SWITCHES = (
    (DEPLOYMENT, "suspendDeployments", True),
    (STATEFUL_SET, "suspendStatefulSets", True),
    (CRON_JOB, "suspendCronJobs", False),
)
_FIELDS = (
    *("weekdays", "sleepAt", "wakeUpAt", "timeZone", "includeRef", "excludeRef", "patches"),
    *(switch for _, switch, _ in _SWITCHES),
)


def assignments(inventory: Inventory, now: datetime, notes: Notes) -> list[Assignment]:
    found: list[tuple[int, Assignment]] = []
    for info in inventory.of(SLEEP_INFO):
        with notes.isolating(info):
            if info.body["status"]["operation"].text() == "SLEEP":
                notes.to_do(
                    info,
                    "its workloads are asleep, and only kube-green knows their counts. Switch after it has woken them.",
                )
        with notes.isolating(info):
            for text in info.body["spec"].unknown_keys(*_FIELDS):
                notes.no_effect(info, text)
            zone, awake = _awake(info, now, notes)
            scopes: dict[int, list[Scope]] = {}
            for count, scope in _scopes(info, inventory, notes):
                scopes.setdefault(count, []).append(scope)
            for count, taken in sorted(scopes.items()):
                schedule = schedule_of(*either_way(awake, zone, "original", count))
                found.append((awake.bit_count(), Assignment(TOOL, info, tuple(taken), schedule)))
    if found:
        notes.to_do(
            TOOL,
            "delete the SleepInfos before `pulumi up`, and only while their workloads are awake. The counts of "
            "sleeping workloads are in a Secret that is deleted with the SleepInfo.",
        )
        notes.differs(
            TOOL,
            "it scaled down once, at sleepAt. tidescale also scales down a workload that is created or scaled up "
            "during the night. `tidescale wake` keeps a workload up.",
        )
    # Of two with the same workloads the earlier wins, and sleeping too little is the lesser harm.
    return [assignment for _, assignment in sorted(found, key=lambda entry: -entry[0])]


def _awake(info: Manifest, now: datetime, notes: Notes) -> tuple[str, WeekMask]:
    """The zone, and when the workloads are awake."""
    spec = info.body["spec"]
    if not spec["wakeUpAt"]:
        raise spec["wakeUpAt"].refusal(
            "is missing, so kube-green never wakes the workloads, and people do. A schedule would undo their work. "
            "Add a wakeUpAt, or write a schedule with default 0 and use `tidescale wake`."
        )
    zone = spec["timeZone"].parsed(read_tool_zone, "UTC")
    sleeps, wakes = _minutes(spec["sleepAt"], spec["weekdays"]), _minutes(spec["wakeUpAt"], spec["weekdays"])
    if sleeps & wakes:
        raise spec["wakeUpAt"].refusal("equals sleepAt, so there is no window. Change one of the two.")
    note_dst(info, zone, weekly(sleeps | wakes), now, notes)
    return zone, switched(wakes, sleeps)


def _minutes(time: Field, weekdays: Field) -> set[int]:
    parts, days = time.text().split(":"), weekdays.text()
    if len(parts) != 2 or any(len(part.split()) != 1 for part in parts):
        raise time.refusal(f"{shown(time.value)} is not a time. Write one like 20:00, in quotes.")
    if len(days.split()) != 1:
        raise weekdays.refusal(f"{shown(weekdays.value)} is not a cron field. Write one like 1-5.")
    with weekdays.located():
        read_go_cron(f"0 0 * * {days}")
    with time.located():
        return read_go_cron(f"{parts[1]} {parts[0]} * * {days}").in_a_week()


def _scopes(info: Manifest, inventory: Inventory, notes: Notes) -> Iterator[tuple[int, Scope]]:
    """Each with its count at night."""
    spec = info.body["spec"]
    # Every reference has to hold, and each excluded label counts by itself.
    labels = tuple(dict.fromkeys([*_labels(spec["includeRef"], "in"), *_labels(spec["excludeRef"], "notin")]))
    kinds = {kind: Sleep() for kind, switch, usual in _SWITCHES if spec[switch].flag(usual)} | patched_kinds(
        info, notes
    )
    included, excluded = _names(info, spec["includeRef"], notes), _names(info, spec["excludeRef"], notes)
    if not kinds:
        notes.no_effect(info, "it suspends no kind.")
    for kind, sleep in kinds.items():
        if sleep is None:
            continue
        names, others = included.get(kind, set()), frozenset(excluded.get(kind, ()))
        wide = Scope(kind, info.namespace, labels=labels, other_names=others, recipe=sleep.recipe)
        known = inventory.get(kind, info.namespace, min(names, default=""))
        if len(names) > 1 or names & others or not can_hold(labels) or (known and not wide.takes(known)):
            notes.no_effect(info, f"kube-green takes only what meets every reference at once, and no {kind} does.")
        elif names:
            if labels and not known:
                notes.differs(info, f"{kind} {min(names)} is not in the files, so its labels are not checked.")
            yield sleep.count, wide.named(info.namespace, min(names))
        else:
            if included and not labels:
                notes.differs(
                    info,
                    f"includeRef names no {kind}, so kube-green takes every {kind}, and so does the target. Check "
                    "that this is what you meant.",
                )
            yield sleep.count, wide


def _labels(references: Field, operator: str) -> Iterator[Requirement]:
    for reference in references.entries():
        labels = reference["matchLabels"].texts()
        with reference["matchLabels"].located():
            found = with_labels(labels, operator)
        yield from found


def _names(info: Manifest, references: Field, notes: Notes) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for reference in references.entries():
        group, slash, _ = reference["apiVersion"].text().partition("/")
        if reference["name"] and slash and reference["kind"]:
            names.setdefault(kind_key(reference["kind"].text(), group), set()).add(literal_name(reference["name"]))
        elif reference["name"]:
            notes.no_effect(
                info,
                f"kube-green ignores the reference to {shown(reference['name'].value)}, which lacks a kind or an "
                "apiVersion with a group.",
            )
    return names
