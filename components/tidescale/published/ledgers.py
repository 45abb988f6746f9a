"""The ledger beside each record. Only Pulumi makes one, so a runner need create nothing; and nothing removes one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from tidescale.engine.report import Report
from tidescale.errors import TidescaleError
from tidescale.kube.errors import ClusterError, MissingRightError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.refusals import without_advice
from tidescale.kube.writes import retry_on_conflict
from tidescale.plan.labels import FIELD_MANAGER
from tidescale.plan.step import Step
from tidescale.published.last_pass import LastPass
from tidescale.published.record import REPUBLISH, Record
from tidescale.published.records import Records
from tidescale.savings.ledger import LaterFormatError, Ledger, read_ledger, write_ledger
from tidescale.savings.rates import Rates, digest, rates_between, rates_found
from tidescale.savings.statement import Account

KEY = "ledger.json"
LABEL = "tidescale/ledger"
"""Not the records' own, so that no pass lists the ledgers."""
SUFFIX = ".ledger"

_LONGEST_DELAY = 24 * 3600
"""Seconds. While no pass runs, people scale by hand. A pass that is later, and finds that, cannot tell since when."""


class LedgerError(TidescaleError):
    pass


@dataclass(frozen=True)
class Ledgers:
    records: Records

    def count(
        self,
        record: Record,
        report: Report,
        rates: Rates,
        last: LastPass,
        earlier: LastPass | None,
        opens: bool = False,
    ) -> tuple[LastPass, tuple[str, ...]]:
        """Enter a pass that has left those rates. Returns its status, which tells how far the ledger is right; and
        warnings, since no count depends on a ledger. Only a pass that `opens` may go on with one that was closed.
        """
        now = int(last.at.timestamp())

        def enter(ledger: Ledger | None) -> Ledger | None:
            if ledger is not None and ledger.rates is None and not opens:
                return ledger
            about = record.spec.name, record.spec.owner, record.stack, record.spec.schedule.timezone
            ledger = Ledger(*about, ledger.since, ledger.rates, ledger.entries) if ledger else Ledger(*about, now)
            then = ledger.rates or {}
            return _caught_up(ledger, earlier, report.steps, now).with_rates(now, _with_unseen(report, rates, then))

        try:
            kept = self._change(record.name, enter)
        except (ClusterError, LedgerError) as error:
            last = last.counting_as(earlier)
            if last.uncounted_since is None and (last.rates != digest(rates) or report.writes):
                last = replace(last, uncounted_since=last.at)
            return last, (f"`tidescale report` will not know of this pass: {self._explained(error, record.name)}",)
        return replace(last, rates=digest(kept.rates or {}) if kept else None), ()

    def recount(self, name: str, rates: Rates, now: datetime) -> None:
        """For a scaler that was handed workloads between its passes. Raises `ClusterError` and `LedgerError`."""

        def recount(ledger: Ledger | None) -> Ledger | None:
            is_open = ledger and ledger.rates is not None and _missed_from(ledger, last) is None
            return ledger.with_rates(int(now.timestamp()), rates) if ledger and is_open else ledger

        last = self.records.find_last_pass(name)
        self._change(name, recount)

    def close(self, name: str, now: datetime, last: LastPass | None, steps: Sequence[Step]) -> None:
        """For a record that goes, whose workloads are in `steps`. Raises `ClusterError` and `LedgerError`."""
        at = int(now.timestamp())

        def close(ledger: Ledger | None) -> Ledger | None:
            return ledger and _caught_up(ledger, last, steps, at).with_rates(at, None)

        if self.records.cluster.client.find(self.records.path(name + SUFFIX)):
            self._change(name, close)

    def read(self, last_passes: dict[str, LastPass]) -> tuple[list[Account], list[str]]:
        """All that there are, and why some cannot be read. `last_passes` is by the record's name."""

        def account(raw: Json) -> Account | str | None:
            try:
                ledger = self._read(raw)
            except LedgerError as error:
                return str(error)
            last = last_passes.get(raw["metadata"]["name"].removesuffix(SUFFIX))
            if ledger is None or last is None:
                return Account(ledger, ledger.since) if ledger else None
            return Account(ledger, _missed_from(ledger, last) or int(last.at.timestamp()))

        try:
            found = list(self.records.cluster.client.list(self.records.path(), account, selector=LABEL))
        except MissingRightError as error:
            raise self.records.unreadable(error) from None
        return [one for one in found if isinstance(one, Account)], [one for one in found if isinstance(one, str)]

    def _change(self, name: str, change: Callable[[Ledger | None], Ledger | None]) -> Ledger | None:
        client, path = self.records.cluster.client, self.records.path(name + SUFFIX)

        def attempt(_: bool) -> Ledger | None:
            if (raw := client.find(path)) is None:
                raise LedgerError(f"its ledger {self.records.namespace}/{name}{SUFFIX} is missing. {REPUBLISH}")
            old = self._read(raw)
            if (new := change(old)) is None or new == old:
                return old
            try:
                data = {KEY: write_ledger(new.trimmed())}
            except ValueError:
                raise self.garbled(name) from None
            body = {"metadata": {"resourceVersion": raw["metadata"]["resourceVersion"]}, "data": data}
            if (client.patch(path, body, FIELD_MANAGER).get("data") or {}).get(KEY) != data[KEY]:
                raise LedgerError(
                    f"the API server did not keep what was written to {name}{SUFFIX}. Make admission webhooks and "
                    "policies leave that ConfigMap alone."
                )
            return new

        return retry_on_conflict(attempt, statuses=(409,))

    def _read(self, raw: Json) -> Ledger | None:
        """None before the first pass."""
        name, data = raw["metadata"]["name"].removesuffix(SUFFIX), raw.get("data") or {}
        try:
            return read_ledger(data[KEY]) if KEY in data else None
        except LaterFormatError:
            lead = f"the ledger {self.records.namespace}/{name}{SUFFIX}"
            raise LedgerError(f"{lead} is in a later format. Upgrade tidescale here.") from None
        except ValueError:
            raise self.garbled(name) from None

    def garbled(self, name: str) -> LedgerError:
        return LedgerError(
            f"the ledger {self.records.namespace}/{name}{SUFFIX} cannot be read. Restore it from a backup; or delete "
            "it, and `pulumi up --refresh` on its stack creates an empty ledger."
        )

    def _explained(self, error: TidescaleError, name: str) -> str:
        if isinstance(error, MissingRightError):
            return f"{without_advice(error)}. Grant get and patch on {name}{SUFFIX}, as `tidescale rbac` prints them."
        return str(error)


def _caught_up(ledger: Ledger, last: LastPass | None, steps: Sequence[Step], now: int) -> Ledger:
    """With what has happened since the last pass, as far as the workloads tell of that."""
    if (then := ledger.rates) is None:
        return ledger
    if (missed := _missed_from(ledger, last)) is not None:
        return ledger.with_rates(missed, None)
    for at, between in rates_between(steps, ledger.owner, then, datetime.fromtimestamp(ledger.since, UTC)):
        ledger = ledger.with_rates(min(int(at.timestamp()), now), between)
    due = last and last.next_change and int(last.next_change.timestamp())
    if due and now - due > _LONGEST_DELAY and rates_found(steps, ledger.owner) != ledger.rates:
        return ledger.with_rates(due, None)
    return ledger


def _missed_from(ledger: Ledger, last: LastPass | None) -> int | None:
    """Since when passes have not kept the ledger, as for lack of a right, or in a release that has none."""
    if last is None or last.at.timestamp() <= ledger.since:
        return None
    if last.uncounted_since is not None:
        return int(last.uncounted_since.timestamp())
    return ledger.since if last.rates is None else None


def _with_unseen(report: Report, rates: Rates, then: Rates) -> Rates:
    """A namespace that a failed pass could not list is most likely as it was."""
    if not report.is_partial:
        return rates
    seen = {step.workload.namespace for step in report.steps}
    return {**{namespace: rate for namespace, rate in then.items() if namespace not in seen}, **rates}
