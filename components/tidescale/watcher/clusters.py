"""The sentries of all of a stack's clusters, and what their sightings do to the agenda."""

import functools
from collections.abc import Callable, Sequence

from tidescale.resources.state import Props
from tidescale.watcher.agenda import Agenda, Moment
from tidescale.watcher.log import Log
from tidescale.watcher.sentry import Home, Sentry, Sighting


class Clusters:
    """For the loop's thread. The sentries call `tell` from theirs, and the loop hands that on to `note`."""

    def __init__(self, agenda: Agenda, log: Log, tell: Callable[[Home, Sighting], None]) -> None:
        self._agenda, self._log, self._tell = agenda, log, tell
        self._sentries: dict[Home, Sentry] = {}
        self._problems: dict[Home, str | None] = {}
        self._polled: set[Home] = set()
        self._void_before = float("-inf")

    @property
    def unseen(self) -> int:
        return sum(problem is not None for problem in self._problems.values())

    def follow(self, scalers: Sequence[Props], now: Moment) -> None:
        homes: dict[Home, list[Props]] = {}
        for props in scalers:
            homes.setdefault(Home.of(props), []).append(props)
        for home in self._sentries.keys() - homes.keys():
            self._sentries.pop(home).close()
            self._problems.pop(home, None)
            self._agenda.pending.see(home, set(), now.steady)
        for home, residents in homes.items():
            if home in self._sentries:
                self._sentries[home].follow(residents)
            else:
                self._sentries[home] = Sentry(home, residents, self._agenda.every, functools.partial(self._tell, home))

    def note(self, home: Home, sighting: Sighting, now: Moment) -> None:
        if home not in self._sentries:
            return
        pending, findings, server = self._agenda.pending, sighting.findings, home.identity.server
        before = self._problems.get(home)
        if sighting.problem and sighting.problem != before:
            self._log.say("warning", "cluster-unseen", f"cannot watch the cluster: {sighting.problem}", server=server)
        elif not sighting.problem and (before or home not in self._problems):
            self._log.say("info", "cluster-seen", f"watching the cluster at {server}", server=server)
        if sighting.unwatched and home not in self._polled:
            self._polled.add(home)
            text = f"listing every few seconds, without the roles of `tidescale rbac --watch`: {sighting.unwatched}"
            self._log.say("warning", "cluster-polled", text, server=server)
        if before and not sighting.problem:
            pending.forgive(findings.writes)
            self._agenda.hasten(now)
        self._problems[home] = sighting.problem
        if sighting.began >= self._void_before:
            pending.forgive(findings.held)
            pending.see(home, findings.writes, now.steady)

    def rest(self) -> None:
        for sentry in self._sentries.values():
            sentry.rest()

    def resume(self, now: Moment) -> None:
        """A look that began before the refresh ended may show what that has since written."""
        self._void_before = now.steady
        for sentry in self._sentries.values():
            sentry.resume()

    def reconnect(self) -> None:
        for sentry in self._sentries.values():
            sentry.reconnect()

    def close(self) -> None:
        for sentry in self._sentries.values():
            sentry.close()
