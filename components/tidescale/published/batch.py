"""The passes of several published scalers, side by side."""

import functools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from tidescale.engine.declared_order import DeclaredOrder
from tidescale.engine.stored import declared_order
from tidescale.inputs import listed
from tidescale.kube.errors import ClusterError
from tidescale.plan.step import Step
from tidescale.published.direct_pass import DirectScaler, Outcome, Setting, step_is_over
from tidescale.published.last_pass import LastPass
from tidescale.published.ledgers import Ledgers
from tidescale.published.record import Record
from tidescale.published.records import Listing, Records
from tidescale.savings.rates import digest, rates_after


def in_order_together(records: Iterable[Record]) -> dict[str, frozenset[str]]:
    """The declared workloads of each stack that gives them orders. Each owner id leads to those of its stack."""
    declared = [one for one in records if declared_order(one.spec) is not None]
    stacks = {one.stack for one in declared if declared_order(one.spec)}
    groups = (frozenset(one.spec.owner for one in declared if one.stack == stack) for stack in stacks)
    return {owner: group for group in groups for owner in group}


def split_orders(listing: Listing) -> list[str]:
    """A warning for each stack whose declared workloads have orders, and are only in part among the chosen."""
    chosen = {one.spec.owner for one in listing.records}
    names = {one.spec.owner: one.spec.name for one in (*listing.records, *listing.others)}
    groups = set(in_order_together((*listing.records, *listing.others)).values()) if listing.others else set()
    return sorted(
        f"the order is not kept: {listed(sorted(names[one] for one in group & chosen))} will be scaled without "
        f"waiting for {listed(sorted(names[one] for one in group - chosen))}. Select all of these scalers with "
        "--scaler, or give them one runner."
        for group in groups
        if group & chosen and group - chosen
    )


class Batch:
    """Each scaler's pass is run once, by whichever thread asks for it. They share their lists."""

    def __init__(
        self,
        records: Records,
        setting: Setting,
        scalers: Sequence[DirectScaler],
        by: str,
        hold_back: Mapping[str, Callable[[Step], Step]] | None = None,
    ) -> None:
        """`by` names the command, for the status. `hold_back` is by owner id, and is as `DirectScaler.apply` has it."""
        self._records, self._setting, self._by, self._hold_back = records, setting, by, hold_back or {}
        self._scalers = {scaler.record.spec.owner: scaler for scaler in scalers}
        self._since = time.monotonic()
        self._orders: dict[str, DeclaredOrder[Outcome]] = {}
        for group in set(in_order_together(one.record for one in scalers).values()):
            members = {owner: records.stored(self._scalers[owner].record) for owner in group}
            is_over = step_is_over([self._scalers[owner].record for owner in group], setting.now(), setting.now)
            ends_waits = functools.partial(_either, setting.is_stopping, is_over)
            order = DeclaredOrder(setting.engine, members, lambda one: self.observe(one).steps, self._apply, ends_waits)
            self._orders |= dict.fromkeys(members, order)

    def observe(self, owner: str) -> Outcome:
        return self._scalers[owner].observe(self._setting, self._since)

    def apply(self, owner: str, earlier: LastPass | None) -> Outcome:
        """`earlier` is the status as it was last read."""
        if owner in self._orders:
            outcome, late = self._orders[owner].outcome(owner)
            outcome = replace(outcome, errors=(*outcome.errors, *late))
        else:
            outcome = self._apply(owner, 0)
        return self._noted(outcome, earlier) if outcome.is_complete else outcome

    def _apply(self, owner: str, since: float) -> Outcome:
        hold_back = self._hold_back.get(owner, lambda step: step)
        return self._scalers[owner].apply(self._setting, max(since, self._since), hold_back)

    def _noted(self, outcome: Outcome, earlier: LastPass | None) -> Outcome:
        record, report = outcome.record, outcome.last_report(self._setting.now())
        last = LastPass.of(report, self._by, outcome.failures)
        rates = rates_after(report.steps, record.spec.owner) if outcome.reports else None
        outcome = replace(outcome, rates=rates)
        expected = last.counting_as(earlier) if rates is None else replace(last, rates=digest(rates))
        if not outcome.versions and not expected.adds_to(earlier):
            return outcome
        try:
            self._records.check_cluster(record.read_at)
            if rates is None:
                last = expected
            else:
                last, warnings = Ledgers(self._records).count(record, report, rates, last, earlier)
                outcome = replace(outcome, warnings=warnings)
            if outcome.versions or last.adds_to(earlier):
                self._records.note(record.name, last)
        except ClusterError as error:
            return replace(outcome, warnings=(f"`tidescale status` will not know of this pass: {error}",))
        return outcome


def _either(*conditions: Callable[[], bool]) -> bool:
    return any(condition() for condition in conditions)
