"""The watchers of all of a stack's clusters, and what their updates mean for the next refresh."""

import functools
from collections.abc import Callable, Sequence

from tidescale.engine.stored import StoredScaler
from tidescale.kube.connection import ClusterRef
from tidescale.notify.settings import Settings
from tidescale.schedule import Schedule
from tidescale.watcher.cluster_watcher import ClusterUpdate, ClusterWatcher
from tidescale.watcher.findings import Findings
from tidescale.watcher.log import log
from tidescale.watcher.scheduler import Clocks, RefreshScheduler
from tidescale.watcher.work_queue import Key


class Clusters:
    """For the loop's thread. The watchers call `tell` from theirs, and the loop hands that on to `note`."""

    def __init__(
        self, scheduler: RefreshScheduler, tell: Callable[[ClusterRef, ClusterUpdate], None], settings: Settings
    ) -> None:
        self._scheduler, self._tell, self._settings = scheduler, tell, settings
        self._watchers: dict[ClusterRef, ClusterWatcher] = {}
        self._problems: dict[ClusterRef, str | None] = {}
        self._polled: set[ClusterRef] = set()
        self._void_before = float("-inf")
        self._last_seen: dict[ClusterRef, Findings] = {}
        self._warned: set[tuple[Key, str]] = set()

    @property
    def schedules(self) -> frozenset[Schedule]:
        """The presets and hours that workloads follow. Those of a cluster that is out of sight stay as they were."""
        return frozenset().union(*(findings.schedules for findings in self._last_seen.values()))

    @property
    def unseen(self) -> int:
        return sum(problem is not None for problem in self._problems.values())

    def follow(self, scalers: Sequence[StoredScaler], now: Clocks) -> None:
        refs: dict[ClusterRef, list[StoredScaler]] = {}
        for scaler in scalers:
            refs.setdefault(scaler.cluster, []).append(scaler)
        for ref in self._watchers.keys() - refs.keys():
            self._watchers.pop(ref).close()
            self._problems.pop(ref, None)
            self._last_seen.pop(ref, None)
            self._scheduler.queue.see(ref, set(), now.steady)
        for ref, residents in refs.items():
            if ref in self._watchers:
                self._watchers[ref].follow(residents)
            else:
                self._watchers[ref] = ClusterWatcher(
                    ref, residents, self._scheduler.every, functools.partial(self._tell, ref), self._settings
                )

    def note(self, ref: ClusterRef, update: ClusterUpdate, now: Clocks) -> None:
        if ref not in self._watchers:
            return
        queue, findings, server = self._scheduler.queue, update.findings, ref.identity and ref.identity.server
        before = self._problems.get(ref)
        if update.problem and update.problem != before:
            log.warning(f"cannot watch the cluster: {update.problem}", event="cluster-unseen", server=server)
        elif not update.problem and (before or ref not in self._problems):
            log.info(f"watching the cluster at {server}", event="cluster-seen", server=server)
        if update.unwatched and ref not in self._polled:
            self._polled.add(ref)
            text = f"listing every few seconds, without the roles of `tidescale rbac --watch`: {update.unwatched}"
            log.warning(text, event="cluster-polled", server=server)
        if before and not update.problem:
            queue.forgive(findings.writes)
            self._scheduler.hasten(now)
        self._problems[ref] = update.problem
        if not update.problem:
            self._last_seen[ref] = findings
        if update.began >= self._void_before:
            queue.forgive(findings.held)
            queue.see(ref, findings.writes | {key for key, _ in findings.bad_choices - self._warned}, now.steady)

    def rest(self) -> None:
        """A refresh begins, which tells the teams of each bad choice that has been seen."""
        self._warned = {one for findings in self._last_seen.values() for one in findings.bad_choices}
        for watcher in self._watchers.values():
            watcher.rest()

    def resume(self, now: Clocks) -> None:
        """A look that began before the refresh ended may show what that has since written."""
        self._void_before = now.steady
        for watcher in self._watchers.values():
            watcher.resume()

    def reconnect(self) -> None:
        for watcher in self._watchers.values():
            watcher.reconnect()

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.close()
