"""A watcher's notifications: each problem once and its end, each change, and each coming sleep.

A source is whatever reports its problems together, such as one scaler's passes.
"""

import contextlib
import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from tidescale.errors import TidescaleError
from tidescale.inputs import counted
from tidescale.notify import messages
from tidescale.notify.news import Change, Problem, Sleep, failure
from tidescale.notify.receivers import Receivers
from tidescale.notify.settings import Settings
from tidescale.watcher.log import log
from tidescale.watcher.scheduler import Clocks
from tidescale.watcher.standing import Standing

SETTLE = 5.0
"""For how many seconds a problem, or its end, must last. A retry cures most failures sooner."""

_GATHER = 1.0
"""How long news waits for more of its kind, as from other scalers."""
_RETRIES = (5.0, 30.0, 120.0)


@dataclass
class _Case:
    problems: list[Problem]
    since: float
    """When it began; or once it has been told, when it ended."""
    is_told: bool = False


class Announcer:
    """For the loop's thread. Nothing in it waits."""

    def __init__(self, settings: Settings, receivers: Receivers) -> None:
        self.settings, self._receivers = settings, receivers
        self._cases: dict[Hashable, dict[tuple[str, ...], _Case]] = {}
        self._look_at = math.inf
        self._changes: list[Change] = []
        self._changed_at = -math.inf
        self._sleeps: dict[Hashable, dict[datetime, list[Sleep]]] = {}
        self._warned: set[tuple[Hashable, datetime, str]] = set()

    @property
    def is_heard(self) -> bool:
        return bool(self.settings.urls)

    def speak_for(self, place: str) -> None:
        self._receivers.sender += f", for {place}"

    def see(self, source: Hashable, problems: Iterable[Problem], now: float, is_whole: bool = True) -> None:
        """All that the source has now, if it `is_whole`. Otherwise none of its problems ends."""
        found: dict[tuple[str, ...], list[Problem]] = {}
        for problem in problems if self.is_heard else ():
            found.setdefault(problem.key, []).append(problem)
        cases = self._cases.setdefault(source, {})
        for key in cases.keys() - found.keys() if is_whole else ():
            if cases[key].is_told:
                cases[key].since = min(cases[key].since, now)
            else:
                del cases[key]
        for key, same in found.items():
            case = cases.setdefault(key, _Case(same, now))
            case.problems, case.since = same, math.inf if case.is_told else case.since
        self._plan_look()

    def changed(self, changes: Iterable[Change], now: float) -> None:
        if self.settings.changes:
            self._changed_at = self._changed_at if self._changes else now
            self._changes += changes

    def stand(self, standing: Standing, now: float) -> None:
        self.see(standing.owner, standing.down, now, standing.is_whole)
        coming: dict[datetime, list[Sleep]] = {}
        self._sleeps[standing.owner] = coming
        for sleep in standing.sleeps:
            coming.setdefault(sleep.at, []).append(sleep)

    def forget(self, owner: str, now: float) -> None:
        self.see(owner, (), now)
        self._sleeps.pop(owner, None)

    def turn(self, now: Clocks) -> None:
        if now.steady >= self._look_at:
            self._tell_problems(now.steady)
        if self._changes and now.steady >= self._changed_at + _GATHER:
            self._tell_changes()
        self._receivers.send(messages.about_sleeps(self._imminent(now.wall)))

    def close(self) -> None:
        self._tell_changes()
        self._receivers.close()

    def _plan_look(self) -> None:
        first = min((case.since for cases in self._cases.values() for case in cases.values()), default=math.inf)
        self._look_at = first + SETTLE + _GATHER

    def _tell_problems(self, now: float) -> None:
        begun: list[Problem] = []
        ended: list[Problem] = []
        for cases in self._cases.values():
            for key, case in list(cases.items()):
                if now < case.since + SETTLE:
                    continue
                if case.is_told:
                    ended += cases.pop(key).problems
                else:
                    begun += case.problems
                    case.is_told, case.since = True, math.inf
        self._receivers.send([*messages.about_ends(ended), *messages.about_problems(begun)])
        self._plan_look()

    def _tell_changes(self) -> None:
        changes, self._changes = self._changes, []
        self._receivers.send(messages.about_changes(changes))

    def _imminent(self, now: datetime) -> Iterator[Sleep]:
        """Each namespace is warned of each sleep once."""
        if (lead := self.settings.before_sleep) is None:
            return
        self._warned = {one for one in self._warned if one[1] > now}
        for source, coming in self._sleeps.items():
            for at in [at for at in coming if at - lead <= now]:
                new = [one for one in coming.pop(at) if at > now and (source, at, one.namespace) not in self._warned]
                self._warned |= {(source, at, one.namespace) for one in new}
                yield from new


@contextlib.contextmanager
def announcing(settings: Settings, sender: str) -> Iterator[Announcer]:
    """An error that ends the watcher is told too."""
    for mistake in settings.mistakes:
        log.warning(mistake, event="notice")
    if settings.urls:
        log.info(f"notifying {counted(len(settings.urls), 'receiver')}", event="notifying")
    receivers = Receivers(settings.urls, sender, lambda text: log.warning(text, event="not-notified"), _RETRIES)
    receivers.check()
    with contextlib.closing(Announcer(settings, receivers)) as announcer:
        try:
            yield announcer
        except Exception as error:
            cause = str(error) if isinstance(error, TidescaleError) else repr(error)
            receivers.send(
                messages.about_problems([failure(f"the watcher has stopped, so nothing is scaled: {cause}")])
            )
            raise
