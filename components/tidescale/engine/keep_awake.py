"""One `keep-awake`: it holds and wakes a namespace, keeps that up on a thread of its own, and puts it back.

The role `edit` cannot write to its namespace, and a pass must need no new right. So each workload gets a hold of its
own, and a watch brings in the new ones.
"""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tidescale.engine.apply import PlanAgain, apply_steps
from tidescale.engine.keep_awake_changes import Changes, Name
from tidescale.engine.override import changes, leave_events
from tidescale.engine.override_search import Search
from tidescale.engine.override_wait import InterruptibleWriter, Wait, apply_and_wait
from tidescale.engine.wording import grouped
from tidescale.errors import TidescaleError
from tidescale.inputs import counted, shown
from tidescale.kube.author import read_author
from tidescale.kube.cluster import Cluster
from tidescale.plan.keep_awake import KeepAwake
from tidescale.plan.override import scaler_of
from tidescale.plan.selection import Selection
from tidescale.plan.step import Action, Step
from tidescale.plan.user_overrides import KEEP_AWAKE, WOKEN_FROM, Note
from tidescale.plan.workload import Namespace, Observation, Workload
from tidescale.schedule.durations import format_duration

_Plan = Callable[[KeepAwake, Workload, Namespace | None], Step]

_RENEWALS = 4
"""In the life of one hold, so that most of it is left when the API server goes away."""
_FIRST_RETRY = 0.5
_LONGEST_RETRY = 15.0
_MOST_NAMED = 20
"""Beyond that many changed workloads, lists are cheaper."""
_MOST_WRITES = 10
"""To one workload between two renewals, so that it does not fight an operator as fast as it can."""
_SHRINKING = timedelta(minutes=2)
"""How long an order waits for the pods of a higher one to go."""


class Keeper:
    def __init__(
        self,
        cluster: Cluster,
        selection: Selection,
        ttl: timedelta,
        reason: str | None,
        clock: Callable[[], datetime],
        say: Callable[[str], None],
    ) -> None:
        """`say` is given each line of its report, from either thread."""
        self._cluster, self._ttl, self._clock, self._say = cluster, ttl, clock, say
        # The command may change the context's namespace.
        self.namespace = Search(cluster, selection).namespace
        self._selection = replace(selection, namespace=self.namespace)
        self._key, self._note = KEEP_AWAKE + secrets.token_hex(4), Note(read_author(cluster), reason)
        self._changes = Changes(cluster, self.namespace, self._key)
        self._thread = threading.Thread(target=self._keep, daemon=True, name="tidescale-keep-awake")
        self._ending = threading.Event()
        self._until = clock()
        self._kinds: set[str] = set()
        self._in_order: Collection[str] = ()
        """The UIDs of the workloads that `start` is waking, and that must wait for their turn."""
        self._writes: Counter[Name] = Counter()
        self._said: set[str] = set()
        self._woken: set[str] = set()
        self._has_written = False

    def start(self, wait: Wait | None, is_stopping: Callable[[], bool]) -> list[str]:
        """Returns why the namespace is not awake. Whatever happens, `finish` must follow."""
        writer = InterruptibleWriter(self._cluster, is_stopping=is_stopping)
        self._extend()
        seen, failures = self._observe(self._selection)
        if failures:
            return failures
        if self._cluster.namespace(self.namespace, 0) is None and not seen.workloads:
            self._warn([f"the namespace {self.namespace} does not exist yet, or cannot be read. Check -n."])
        elif self._selection.selector and not seen.workloads:
            self._warn([f"no workload has the labels {shown(self._selection.selector)} yet. Check -l."])
        held = self._take(writer, KeepAwake.hold, seen)
        if failures := self._failures(held):
            return failures
        self._in_order = {step.workload.uid for step in held}
        self._changes.follow(sorted(self._kinds))
        self._thread.start()
        count = counted(sum(self._key in step.result.labels for step in held), "workload")
        self._say(
            f"holding {count}, and any new ones; if this command is killed, the holds expire within "
            f"{format_duration(self._ttl)}"
        )

        seen, failures = self._observe(self._selection)
        steps, plan_again = self._planned(KeepAwake.wake, seen)
        if wait:
            steps = apply_and_wait(self._cluster, steps, plan_again, set(), wait, is_stopping)
        else:
            steps = apply_steps(writer, steps, plan_again, set(), None)
        self._in_order = ()
        self._report("woke", steps)
        return [*failures, *self._failures(steps)]

    def finish(self, is_hurried: Callable[[], bool]) -> None:
        """What goes wrong is only a warning: the holds expire, and a pass does the rest."""
        self._ending.set()
        self._changes.wake()
        if self._thread.is_alive():
            self._thread.join()
        self._changes.reflector.close()
        if not self._has_written:
            return
        self._cluster.client.try_again()
        try:
            # Without the selector, since a deploy may have changed a workload's labels.
            seen, failures = self._observe(Selection(self.namespace))
            writer = InterruptibleWriter(self._cluster, is_late=is_hurried)
            steps = self._take(writer, KeepAwake.leave, seen, _SHRINKING)
        except TidescaleError as error:
            steps, failures = [], [str(error)]
        self._report("put back", steps)
        for line in grouped(steps, self._why_left_up):
            self._say(f"left up {line}")
        slow = f"its pods had not gone after {format_duration(_SHRINKING)}, so the lower orders went on without it."
        self._warn(grouped(steps, lambda step: slow if step.rescales and step.failure else None))
        if failures := [*failures, *grouped(steps, lambda step: None if step.rescales else step.failure)]:
            then = f"Its holds end within {format_duration(self._ttl)}, and the next pass then applies the schedule."
            self._warn(
                [*(f"could not remove a hold: {failure}" for failure in failures), f"some holds may be left. {then}"]
            )

    def _why_left_up(self, step: Step) -> str | None:
        if step.failure or step.rescales:
            return None
        if str(step.workload) in self._woken and WOKEN_FROM not in step.workload.labels:
            return "it has lost its labels, as when a deploy replaces it, so the next pass decides"
        return step.reason

    def _keep(self) -> None:
        interval, pause = self._ttl.total_seconds() / _RENEWALS, _FIRST_RETRY
        renew_at = time.monotonic() + interval
        while not self._ending.is_set():
            began, names = time.monotonic(), self._changes.take()
            # The monotonic clock stands still while a laptop is shut.
            is_due = began >= renew_at or self._until - self._clock() < self._ttl / 2
            if not (is_due or names):
                self._changes.wait(min(renew_at - began, 1))
                continue
            try:
                failures = self._renew() if is_due else self._cover(names)
            except Exception as error:  # a bug, too, must not end the renewals in silence
                failures = [str(error) if isinstance(error, TidescaleError) else repr(error)]
            if failures and not self._ending.is_set():
                self._warn(f"could not hold or wake, and will try again: {failure}" for failure in failures)
                retry_at = time.monotonic() + min(pause, interval)
                renew_at, pause = retry_at if is_due else min(renew_at, retry_at), min(2 * pause, _LONGEST_RETRY)
            elif is_due:
                renew_at, pause = time.monotonic() + interval, _FIRST_RETRY

    def _renew(self) -> list[str]:
        """It also finds the kinds that the command has installed."""
        self._cluster.forget()
        self._writes.clear()
        self._extend()
        failures = self._hold_and_wake(self._selection)
        if not self._ending.is_set():
            self._changes.follow(sorted(self._kinds))
        return failures

    def _cover(self, names: set[Name]) -> list[str]:
        self._cluster.client.try_again()
        fought = {name for name in names if self._writes[name] >= _MOST_WRITES}
        self._warn(
            f"{self.namespace}/{kind.lower()}/{name}: something keeps undoing its hold or its wake, so it may sleep."
            for kind, name in sorted(fought)
        )
        return self._hold_and_wake(self._narrowed(names - fought)) if names - fought else []

    def _hold_and_wake(self, selection: Selection) -> list[str]:
        writer = InterruptibleWriter(self._cluster, is_stopping=self._ending.is_set)
        seen, failures = self._observe(selection)
        session, steps = self._session(), self._take(writer, KeepAwake.hold, seen)
        asleep = {
            (step.workload.kind, step.workload.name)
            for step in steps
            if not step.failure and step.workload.uid not in self._in_order and session.must_wake(step.workload)
        }
        if asleep:
            seen, _ = self._observe(replace(self._selection, named=tuple(asleep)))
            woken = self._take(writer, KeepAwake.wake, seen)
            self._report("woke", woken)
            steps += woken
        self._writes.update((step.workload.kind, step.workload.name) for step in steps if step.writes)
        return [*failures, *self._failures(steps)]

    def _narrowed(self, names: set[Name]) -> Selection:
        return replace(self._selection, named=tuple(sorted(names))) if len(names) <= _MOST_NAMED else self._selection

    def _observe(self, selection: Selection) -> tuple[Observation, list[str]]:
        """With what could not be listed. That a changed workload has gone since is no failure."""
        search = Search(self._cluster, selection, untaken=True)
        seen = search.observe()
        self._kinds |= search.kinds_found
        if not selection.named and not search.failures:
            self._warn([*search.gaps, *(search.warnings if seen.workloads or search.gaps else ())])
        return seen, [] if selection.named else search.failures

    def _planned(self, plan: _Plan, seen: Observation) -> tuple[list[Step], PlanAgain]:
        observed = time.monotonic()

        def plan_again(not_before: float, workload: Workload) -> Step:
            namespace = seen.namespaces.get(self.namespace)
            if not_before > observed:
                namespace = self._cluster.namespace(self.namespace, not_before) or namespace
            return plan(self._session(), workload, namespace)

        return [plan_again(observed, workload) for workload in seen.workloads], plan_again

    def _take(
        self, writer: InterruptibleWriter, plan: _Plan, seen: Observation, timeout: timedelta | None = None
    ) -> list[Step]:
        steps, plan_again = self._planned(plan, seen)
        self._has_written |= any(step.writes for step in steps)
        taken = apply_steps(writer, steps, plan_again, set(), timeout)
        self._warn(grouped(taken, lambda step: step.warning))
        return taken

    def _extend(self) -> None:
        self._until = (self._clock() + self._ttl).replace(microsecond=0)

    def _session(self) -> KeepAwake:
        now = self._clock()
        return KeepAwake(self._key, self._note, now, self._until, now.astimezone().tzinfo or UTC)

    def _failures(self, steps: Sequence[Step]) -> list[str]:
        """Those that the command can do without are only warned of."""
        self._warn(grouped(steps, _as_warning))
        return grouped(steps, lambda step: None if _as_warning(step) else step.failure)

    def _report(self, verb: str, steps: Sequence[Step]) -> None:
        changed = [step for step in steps if step.rescales]
        self._woken.update(str(step.workload) for step in changed if step.change > 0)
        for step in changed:
            self._say(f"{verb} {step.workload}: {changes(step, marks=False)}")
        self._warn(grouped(steps, lambda step: step.warning))
        self._warn(leave_events(self._cluster, "keep-awake", self._note, changed, marks=False))

    def _warn(self, warnings: Iterable[str]) -> None:
        """Each only once."""
        for warning in warnings:
            if warning not in self._said:
                self._said.add(warning)
                self._say(f"warning: {warning}")


def _as_warning(step: Step) -> str | None:
    """The command can run without a CronJob, and without a hold on what no scaler has."""
    is_unheld = step.action is Action.SPARE and scaler_of(step.workload) is None
    is_needed = step.workload.behaviour.keeps_pods and not is_unheld
    return f"it cannot be kept awake: {step.failure}" if step.failure and not is_needed else None
