"""Holds and exclusions: the marks that users set on a workload or its namespace, and those that our commands set."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo

from tidescale.errors import InputError, printable
from tidescale.plan.workload import Namespace, Workload
from tidescale.schedule.instants import read_date_time

EXCLUDE = "tidescale/exclude"
HOLD_UNTIL = "tidescale/hold-until"
OVERRIDE_KEYS = (EXCLUDE, HOLD_UNTIL)
HOLD_NOTE = "tidescale/hold-note"
"""An annotation beside the hold of `wake`, `sleep` or `hold`: who set it, and why."""
KEEP_AWAKE = "tidescale/keep-awake-"
"""With an id after it, one `keep-awake`'s hold: a label with its end, and an annotation with its note."""
WOKEN_FROM = "tidescale/woken-from"
"""What the last `keep-awake` to end puts back."""
LONGEST_REASON = 200

_LONGEST_AUTHOR = 253
_OUR_INSTANT = re.compile(r"[0-9]{8}T[0-9]{6}Z")
_YES = ("true", "yes", "on", "1")
_NO = ("false", "no", "off", "0")


@dataclass(frozen=True, slots=True)
class OverrideSource:
    key: str
    sort: str
    """`label` or `annotation`."""
    on_namespace: bool

    def __str__(self) -> str:
        whose = "its namespace's" if self.on_namespace else "its"
        return f"{whose} {self.sort} {self.key}"


@dataclass(frozen=True, slots=True)
class Note:
    """Who asked for a hold, and why."""

    by: str | None = None
    reason: str | None = None

    def write(self, until: str | None = None) -> str:
        """`until` is the label of the hold that it is about, so that it says nothing of a later one."""
        fields = {"until": until, "by": self.by, "reason": self.reason}
        return json.dumps({key: value for key, value in fields.items() if value}, ensure_ascii=False)

    @classmethod
    def read(cls, text: str, until: str | None = None) -> "Note | None":
        """Anyone who can edit the workload can have written it."""
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            return None
        if not isinstance(found, dict) or found.get("until") != until:
            return None
        return cls(_as_text(found.get("by"), _LONGEST_AUTHOR), _as_text(found.get("reason"), LONGEST_REASON))

    def __str__(self) -> str:
        """As in `by ci: nightly tests`. It is empty if nothing is known."""
        return ": ".join(filter(None, (self.by and f"by {self.by}", self.reason)))


@dataclass(frozen=True, slots=True)
class Hold:
    until: datetime
    source: OverrideSource
    by: str | None = None
    """Who asked for it. Like the reason, it is one printable line, and None unless one of our commands set the hold."""
    reason: str | None = None

    @property
    def note(self) -> Note:
        return Note(self.by, self.reason)

    @property
    def is_keep_awake(self) -> bool:
        """Whether it is renewed for as long as a command runs."""
        return self.source.key.startswith(KEEP_AWAKE)


@dataclass(frozen=True, slots=True)
class UserOverrides:
    excluded: bool = False
    held_until: datetime | None = None
    """The end of the longest hold that is still running."""
    unreadable: str | None = None
    """What is wrong with a mark. Whoever set it wanted us to keep off, so we do."""
    last_hold: Hold | None = None
    """The hold that ends last, even if it is over."""
    holds: tuple[Hold, ...] = ()
    """All that are still running, the longest first."""

    @property
    def note(self) -> Note:
        """Of the longest hold that is still running."""
        return self.holds[0].note if self.holds else Note()

    @property
    def other_hold(self) -> Hold | None:
        """The longest that is still running, apart from those of `keep-awake`."""
        return next((hold for hold in self.holds if not hold.is_keep_awake), None)

    @property
    def fixed_end(self) -> datetime | None:
        """Until when it is sure to be held. A `keep-awake` may end at any moment."""
        return self.other_hold.until if self.other_hold else None

    @property
    def held_by(self) -> str | None:
        """Where the hold is that is still running, as in `namespace label`."""
        if self.held_until is None or self.last_hold is None:
            return None
        source = self.last_hold.source
        return f"namespace {source.sort}" if source.on_namespace else source.sort


NO_OVERRIDES = UserOverrides()


def hold_label(until: datetime) -> str:
    """A label cannot hold a colon."""
    return _without_colons(until.astimezone(UTC))


@functools.lru_cache(maxsize=64)
def _without_colons(instant: datetime) -> str:
    return instant.strftime("%Y%m%dT%H%M%SZ")


def read_overrides(workload: Workload, namespace: Namespace | None, now: datetime, zone: tzinfo) -> UserOverrides:
    if not (may_be_marked(workload) or (namespace is not None and may_be_marked(namespace))):
        return NO_OVERRIDES
    excluded, holds, unreadable = False, [], None
    for where, value in _found(EXCLUDE, workload, namespace):
        if value.lower() in _YES:
            excluded = True
        elif value.lower() not in _NO:
            unreadable = f"{where} is {value!r}. Set it to true, or remove it"
    for where, value in _found(HOLD_UNTIL, workload, namespace):
        if not where.on_namespace and is_mirror(workload, where.sort):
            continue
        note = (note_of_hold(workload) if where.sort == "label" and not where.on_namespace else None) or Note()
        try:
            holds.append(Hold(_instant(value, zone), where, note.by, note.reason))
        except (ValueError, OverflowError):
            unreadable = f"{where} is {value!r}. Set it to an instant such as 20270105T003000Z, or remove it"
    for key, end in keep_awake_labels(workload).items():
        note = Note.read(workload.annotations.get(key, "")) or Note()
        holds.append(Hold(end, OverrideSource(key, "label", False), note.by, note.reason))
    holds.sort(key=lambda hold: hold.until, reverse=True)
    running = tuple(hold for hold in holds if hold.until > now)
    return UserOverrides(excluded, running[0].until if running else None, unreadable, next(iter(holds), None), running)


def may_be_marked(source: Workload | Namespace) -> bool:
    """A quick test for a fleet. Beside a `keep-awake`'s label there are always its note and `tidescale/hold-until`."""
    return bool(source.annotations) or EXCLUDE in source.labels or HOLD_UNTIL in source.labels


def read_reason(text: str) -> str | None:
    if len(text) > LONGEST_REASON:
        raise InputError(f"it has {len(text):,} characters. Shorten it to {LONGEST_REASON}, or link to the rest")
    return _as_text(text, LONGEST_REASON)


def note_of_hold(workload: Workload) -> Note | None:
    """None unless `wake`, `sleep` or `hold` has set its label `tidescale/hold-until`."""
    label = workload.labels.get(HOLD_UNTIL, "")
    return Note.read(workload.annotations.get(HOLD_NOTE, ""), label) if _OUR_INSTANT.fullmatch(label) else None


def keep_awake_labels(workload: Workload) -> dict[str, datetime]:
    ends = {}
    for key, value in workload.labels.items():
        if key.startswith(KEEP_AWAKE) and _OUR_INSTANT.fullmatch(value):
            with contextlib.suppress(ValueError):
                ends[key] = datetime.fromisoformat(value)
    return ends


def is_mirror(workload: Workload, sort: str) -> bool:
    """Whether its `tidescale/hold-until` of that sort only repeats a `keep-awake`'s end, for older releases."""
    value = (workload.labels if sort == "label" else workload.annotations).get(HOLD_UNTIL)
    repeats = any(value == hold_label(end) for end in keep_awake_labels(workload).values())
    return repeats and not (sort == "label" and note_of_hold(workload))


def _as_text(value: object, longest: int) -> str | None:
    return " ".join(printable(value[:longest]).split()) or None if isinstance(value, str) else None


def _found(key: str, workload: Workload, namespace: Namespace | None) -> Iterator[tuple[OverrideSource, str]]:
    for source in (workload, namespace):
        if source is None:
            continue
        for sort, marks in (("label", source.labels), ("annotation", source.annotations)):
            if key in marks:
                yield OverrideSource(key, sort, source is namespace), marks[key].strip()


def _instant(text: str, zone: tzinfo) -> datetime:
    """One without an offset is in the schedule's zone."""
    found = read_date_time(text)
    if found is None:
        raise ValueError(text)
    moment = found if isinstance(found, datetime) else datetime.combine(found, time())
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
