"""The status beside a record: the last pass, whoever ran it. It is a stored format."""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tidescale.engine.report import Report
from tidescale.kube.kubeconfig import Json
from tidescale.schedule.instants import format_instant, parse_instant

KEY = "status.json"
SUFFIX = ".status"
HEARTBEAT = timedelta(minutes=10)
"""How old a status may be before a pass that has changed nothing writes it again."""

_MOST_FAILURES = 10
_LONGEST_FAILURE = 2000


@dataclass(frozen=True)
class LastPass:
    at: datetime
    by: str
    """The command that ran it."""
    next_change: datetime | None
    failures: tuple[str, ...] = ()
    rates: str | None = None
    """A digest of the ledger's present rates, so that a pass which finds the same need not read the ledger."""
    uncounted_since: datetime | None = None
    """When passes began to fail to keep the ledger."""

    @classmethod
    def of(cls, report: Report, by: str, failures: list[str]) -> "LastPass":
        kept = [text[:_LONGEST_FAILURE] for text in failures[:_MOST_FAILURES]]
        if (more := len(failures) - _MOST_FAILURES) > 0:
            kept.append(f"and {more:,} more")
        return cls(report.scaler.now.replace(microsecond=0), by, report.next_change, tuple(kept))

    def counting_as(self, earlier: "LastPass | None") -> "LastPass":
        """For a pass that has not been entered in the ledger."""
        return replace(self, rates=earlier.rates, uncounted_since=earlier.uncounted_since) if earlier else self

    def adds_to(self, earlier: "LastPass | None") -> bool:
        """Whether it is worth a write, although it changed no workload."""
        if earlier is None or abs(self.at - earlier.at) >= HEARTBEAT:
            return True
        return replace(self, at=earlier.at, by=earlier.by) != earlier


def write_last_pass(last: LastPass) -> str:
    fields = {
        "last_applied": format_instant(last.at),
        "by": last.by,
        "result": "failed" if last.failures else "succeeded",
        "failures": last.failures,
        "next_change": last.next_change and format_instant(last.next_change),
        "rates": last.rates,
        "uncounted_since": last.uncounted_since and format_instant(last.uncounted_since),
    }
    return json.dumps(fields, indent=1)


def read_last_pass(raw: Json) -> LastPass | None:
    """None if it cannot be read. No count depends on it, and the next pass writes it again."""
    try:
        fields = json.loads(raw["data"][KEY])
        next_change, uncounted = (
            fields.get(key) and parse_instant(fields[key]) for key in ("next_change", "uncounted_since")
        )
        failures = tuple(map(str, fields["failures"]))
        at, by = parse_instant(fields["last_applied"]), str(fields["by"])
        return LastPass(at, by, next_change or None, failures, fields.get("rates"), uncounted or None)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return None
