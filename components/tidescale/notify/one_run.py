"""Notifications for a command that runs once. It remembers nothing, so each run tells of what is still wrong."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from tidescale.errors import TidescaleError
from tidescale.notify.messages import about_changes, about_problems
from tidescale.notify.news import Change, Problem, Trouble, failure
from tidescale.notify.receivers import Receivers
from tidescale.notify.settings import read_settings


@dataclass
class Run:
    sender: str
    is_heard: bool
    """Whether there is anyone to tell."""
    problems: list[Problem] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return any(one.trouble is not Trouble.DOWN for one in self.problems)


@contextlib.contextmanager
def told(sender: str, *, writes: bool) -> Iterator[Run]:
    """Sends when the work is over. An error that leaves the block is a problem too, unless one explains it already."""
    settings = read_settings(os.environ if writes else {})
    for mistake in settings.mistakes:
        _warn(mistake)
    run = Run(sender, bool(settings.urls))
    try:
        yield run
    except Exception as error:
        if not run.has_failed:
            run.problems.append(failure(str(error) if isinstance(error, TidescaleError) else repr(error)))
        raise
    finally:
        if run.is_heard:
            receivers = Receivers(settings.urls, run.sender, _warn)
            receivers.send([*about_problems(run.problems), *about_changes(run.changes if settings.changes else ())])
            receivers.close()


def _warn(text: str) -> None:
    sys.stderr.write(f"warning: {text}\n")
