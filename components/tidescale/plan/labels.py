"""The labels that we keep on a workload. They are a stored format.

They are labels, not annotations, because `kubectl rollout undo` swaps a Deployment's annotations for old ones.
"""

import functools
import hashlib
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

FIELD_MANAGER = "tidescale"
PREFIX = "tidescale/"
OWNER = "tidescale/owner"
ORIGINAL = "tidescale/original"
APPLIED = "tidescale/applied"
BOUNDS = "tidescale/bounds"
"""The bounds that are due, such as `8-none`, on what a deployer manages. Only a DeployGuard reads them."""
UNTIL = "tidescale/until"
"""When the present step ends, so that a pass is expected by then. Like the order, it goes with a saved original."""
ORDER = "tidescale/order"
SUBJECT = "tidescale/subject"
"""A digest of the object that the labels were written for. On any other they are copies."""
MISSED_RUNS = "tidescale/missed-runs"
"""`skip` on a CronJob whose target says so, for the commands that have no stack."""
RULE = "tidescale/rule"
"""The rule that applied at our last write, for `tidescale why`. It is never the cause of a write."""
DESCRIPTIVE = (BOUNDS, UNTIL, ORDER, SUBJECT, MISSED_RUNS, RULE)
"""Scaling works without these."""
STATE_LABELS = (OWNER, ORIGINAL, APPLIED, *DESCRIPTIVE)
RECORD = "tidescale/saved"
"""An annotation with a recipe and what that has overwritten. No Deployment has one."""
DECLARED_BY = "tidescale/declared-by"
"""In a declared workload's manifest, so that it has its owner from birth. No pass writes it, so it never conflicts."""
ASLEEP = "tidescale/asleep"
"""The node selector of a sleeping DaemonSet."""
DECLARED_REPLICAS = "tidescale/declared-replicas"
"""An annotation that `ignore_scaling` puts in a manifest: the count that Pulumi is told to ignore."""

RECORDS_NAMESPACE = "tidescale"
"""Where scalers are published, unless they name another."""

_LARGEST_COUNT = 2**31 - 1
_LONGEST_LABEL = 63
_MINUS = "minus-"


@dataclass(frozen=True, slots=True)
class StateLabels:
    owner: str | None = None
    original: int | None = None
    applied: int | None = None
    bounds: str | None = None

    @classmethod
    def read(cls, labels: Mapping[str, str]) -> "StateLabels":
        """Raises `ValueError` if the saved original is not a count."""
        original = read_count(labels.get(ORIGINAL))
        if original is None and ORIGINAL in labels:
            raise ValueError(f"its label {ORIGINAL} is {labels[ORIGINAL]!r}, which is not a count")
        return cls(labels.get(OWNER) or None, original, read_count(labels.get(APPLIED)), labels.get(BOUNDS))

    def labels(self) -> dict[str, str | None]:
        """With None for one that must be absent."""
        original, applied = self.original, self.applied
        return {
            OWNER: self.owner,
            ORIGINAL: None if original is None else str(original),
            APPLIED: None if applied is None else str(applied),
            BOUNDS: self.bounds,
        }


def new_owner_id(hint: str) -> str:
    """A random id that fits a label. It starts with the hint, so that a person can find the scaler behind it."""
    random = secrets.token_hex(6)
    readable = as_label(hint, _LONGEST_LABEL - len(random) - 1)
    return f"{readable}-{random}" if readable else random


@functools.lru_cache(maxsize=256)
def as_label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """As much of it as a label's value can hold."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", text)[:longest].strip("-._")


@functools.lru_cache(maxsize=16384)
def subject_of(namespace: str, kind: str, name: str) -> str:
    return hashlib.sha256(f"{namespace}/{kind}/{name}".encode()).hexdigest()[:12]


def write_order(order: int | None) -> str | None:
    """A label cannot start with a dash."""
    return str(order).replace("-", _MINUS) if order else None


def read_order(labels: Mapping[str, str]) -> int:
    text = labels.get(ORDER, "")
    order = read_count(text.removeprefix(_MINUS)) or 0
    return -order if text.startswith(_MINUS) else order


def write_pair(bounds: tuple[int | None, int | None]) -> str:
    return "-".join("none" if bound is None else str(bound) for bound in bounds)


def read_count(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and int(text) <= _LARGEST_COUNT else None
