"""The scalers that the stack has now. Reading them takes no lock."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from tidescale.engine.stored import StoredScaler
from tidescale.errors import TidescaleError
from tidescale.schedule import Schedule
from tidescale.stack.export import deployed_scalers


@dataclass(frozen=True)
class StackState:
    scalers: Sequence[StoredScaler]

    @property
    def owners(self) -> set[str]:
        return {scaler.spec.owner for scaler in self.scalers}

    def next_change(self, now: datetime, chosen: Iterable[Schedule] = ()) -> datetime | None:
        """Of the scalers' own schedules, and of those that teams have `chosen`."""
        schedules = {*(scaler.spec.schedule for scaler in self.scalers), *chosen}
        return min(filter(None, (schedule.at(now).until for schedule in schedules)), default=None)

    def news_since(self, earlier: "StackState") -> Iterator[tuple[str, str]]:
        """Each scaler that was added, changed or removed, and which of those. A pass's outputs are no news."""
        old, new = ({scaler.spec.owner: scaler for scaler in one.scalers} for one in (earlier, self))
        yield from ((scaler.spec.name, "removed") for owner, scaler in old.items() if owner not in new)
        for owner, scaler in new.items():
            if owner not in old or scaler.revision != old[owner].revision:
                yield scaler.spec.name, "changed" if owner in old else "added"


class StackReader:
    """Reads the stack every so many seconds, on a thread of its own."""

    def __init__(self, stack: str, every: float) -> None:
        self._stack, self._every = stack, every
        self._woken, self._closed = threading.Event(), False
        self._thread: threading.Thread | None = None

    def start(self, tell: Callable[[StackState | str], None]) -> None:
        """It tells each deployment, or why there is none."""
        self._thread = threading.Thread(target=self._run, args=(tell,), daemon=True, name="tidescale-stack")
        self._thread.start()

    def hasten(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """A read that is under way goes on."""
        self._closed = True
        self._woken.set()

    def is_alive(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _run(self, tell: Callable[[StackState | str], None]) -> None:
        while not self._closed:
            self._woken.wait(self._every)
            self._woken.clear()
            try:
                if not self._closed:
                    tell(StackState(deployed_scalers(self._stack)))
            except Exception as error:  # a bug, too, must not end the reading in silence
                tell(str(error) if isinstance(error, TidescaleError) else repr(error))
