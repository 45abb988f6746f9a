"""The words of each notification."""

import re
import shlex
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Literal, NamedTuple, TypeVar

from tidescale.errors import printable, without_passwords
from tidescale.inputs import counted, listed
from tidescale.notify.news import MOST_LINES, Change, Problem, Sleep, Trouble
from tidescale.schedule.instants import format_instant

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Level = Literal["info", "success", "warning", "failure"]

_LONGEST_LINE = 1000
_POSTPONEMENT = timedelta(hours=2)
# Chat services find a mention by an `@` or a `<` and what comes straight after it, and a disguised link by `](`.
_STARTS_MARKUP = re.compile(r"[@<]|\](?=\()")
_BEGUN = {
    Trouble.FAILED: "a pass has failed",
    Trouble.DOWN: "workloads have not come up",
    Trouble.LOCKED: "a lock keeps the schedules from running",
}
_ENDED = {
    Trouble.FAILED: ("a failure is over", "no longer failing"),
    Trouble.DOWN: ("an outage is over", "up again, or no longer due to be"),
    Trouble.LOCKED: ("the lock has gone", "the stack can be refreshed again"),
}


class Message(NamedTuple):
    level: Level
    title: str
    lines: Sequence[str]

    def as_text(self, sender: str) -> tuple[str, str]:
        """Its title and its body. Names and causes come from the cluster, so nothing in them may mention anyone."""
        return _plain(self.title), "\n".join(map(_plain, (*self.lines, f"Sent by {sender}.")))


TEST = Message("info", "tidescale: a test", ["Notifications arrive here."])


def about_problems(problems: Iterable[Problem]) -> Iterator[Message]:
    for trouble, found in _by(lambda one: one.trouble, problems).items():
        yield Message("failure", _title(found, _BEGUN[trouble]), _problem_lines(found))


def about_ends(problems: Iterable[Problem]) -> Iterator[Message]:
    for trouble, found in _by(lambda one: one.trouble, problems).items():
        title, text = _ENDED[trouble]
        ended = list(dict.fromkeys(one._replace(text=f"{text}.") for one in found))
        yield Message("success", _title(found, title), _problem_lines(ended))


def about_changes(changes: Sequence[Change]) -> Iterator[Message]:
    if not changes:
        return
    total = sum(one.workloads for one in changes)
    details = [f"- {line}" for one in changes for line in one.lines][:MOST_LINES]
    if total > len(details):
        details.append(f"- and {total - len(details):,} more")
    summaries = _first([f"{one.scaler}: {one.summary}" for one in changes])
    yield Message("info", _title(changes, f"scaled {counted(total, 'workload')}"), [*summaries, *details])


def about_sleeps(sleeps: Iterable[Sleep]) -> Iterator[Message]:
    for found in _by(lambda one: one.at, sleeps).values():
        title = _title(found, f"{counted(len(found), 'workload')} will sleep at {found[0].local}")
        commands = [_postponing(*one) for one in sorted(_by(lambda one: one.namespace, found).items())]
        names = listed([f"{one.namespace}/{one.workload}" for one in found], MOST_LINES)
        yield Message("warning", title, [f"{names}. To sleep two hours later, run:", *_first(commands)])


def _postponing(namespace: str, sleeps: Sequence[Sleep]) -> str:
    """`--all` also holds the namespace's other workloads, so it is only for names that do not fit on a line."""

    def command(*which: str) -> str:
        until = format_instant(sleeps[0].at + _POSTPONEMENT)
        return shlex.join(["tidescale", "hold", *which, "-n", namespace, "--until", until])

    named = command(*(one.workload for one in sleeps))
    return named if len(named) <= _LONGEST_LINE else command("--all")


def _title(found: Sequence[Problem | Change | Sleep], text: str) -> str:
    scalers = listed(sorted({one.scaler for one in found} - {""}), 3)
    return f"tidescale {scalers}: {text}" if scalers else f"tidescale: {text}"


def _problem_lines(problems: Sequence[Problem]) -> list[str]:
    lines = []
    for (_, text), same in _by(lambda one: (bool(one.workload), one.text), problems).items():
        names = listed(list(dict.fromkeys(filter(None, (one.workload or one.scaler for one in same)))), MOST_LINES)
        lines.append(f"{names}: {text}" if names else text)
    return _first(lines)


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], f"and {more:,} more"] if more > 0 else lines


def _by(key: Callable[[Item], Key], items: Iterable[Item]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _plain(line: str) -> str:
    line = printable(without_passwords(line))
    # A line ends with its fix.
    half = _LONGEST_LINE // 2
    line = line if len(line) <= _LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"
    return _STARTS_MARKUP.sub("\\g<0>\u200b", line)
