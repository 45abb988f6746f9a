"""A stack's lock: who holds it, and the removal of one that our own Pulumi left when it died."""

import contextlib
import json
import re
import signal
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from tidescale.errors import TidescaleError
from tidescale.schedule.durations import format_duration
from tidescale.stack.cli import REFRESH, Completed, full_stack_name, run_pulumi

# What a self-managed backend says, and what Pulumi Cloud says. Only the first tells who took the lock, and when.
_LOCKED = ("the stack is currently locked by", "[409] Conflict: Another update is currently in progress")
_HOLDER = re.compile(
    r": created by (.*)@(.*?) \(pid (\d+)\) at (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d))",
)
# No command only lists locks. A refresh of no resource meets them, on every backend, and scales nothing.
_PROBE = (*REFRESH, "--target=**:NoSuchType::**", "--message=tidescale: lock check")
_UNREADABLE = (OSError, ValueError, LookupError, TypeError)


@dataclass(frozen=True, order=True)
class _Holder:
    since: datetime
    user: str
    host: str
    pid: int


def lock_notice(output: str, now: datetime, since: datetime | None = None) -> str | None:
    """What to tell the user if Pulumi's output says that the stack is locked. `now` must be the real time.

    `since` is when the lock was taken, for a backend whose message does not say.
    """
    return _notice(_holders(output), now, since) if any(text in output for text in _LOCKED) else None


def locked_since(output: str) -> datetime | None:
    return min((holder.since for holder in _holders(output)), default=None)


def lock_notice_for(stack: str | None, output: str) -> str | None:
    """As `lock_notice`, and asks the backend for the lock's age where the output does not have it."""
    return lock_notice(output, datetime.now(UTC), None if _holders(output) else _update_began(stack))


def remove_lock_of(killed: Completed, stack: str | None, flags: Sequence[str] = ()) -> tuple[bool, str]:
    """Whether the stack is unlocked now, and what became of the CLI and its lock. `flags` are for a refresh."""
    name = next((one.name for one in signal.Signals if one == -killed.code), f"the signal {-killed.code}")
    causes = {"SIGKILL": ", as when memory runs out", "SIGPIPE": ", because its output was closed"}
    death = f"Pulumi (pid {killed.pid}) was killed by {name}{causes.get(name, '')}."
    with contextlib.suppress(OSError):
        probe = run_pulumi(*_PROBE, *flags, stack=stack)
        if probe.code == 0:
            return True, f"{death} It left no lock."
        holders = _holders(probe.stderr)
        # `pulumi cancel` removes every lock. While this one is there, nobody else can take another.
        if len(holders) == 1 and _took(killed, holders[0]):
            if run_pulumi("cancel", "--yes", stack=stack).code == 0:
                return True, f"{death} Its lock on the stack was removed."
        elif notice := lock_notice_for(stack, probe.stderr):
            return False, f"{death} The lock was left, since it may be another update's: {notice}"
    return False, f"{death} If the stack is still locked, run `pulumi cancel`."


class LockUnknownError(TidescaleError):
    """The backend shows its locks only to a command that tries to take one."""


def read_lock(stack: str | None) -> str | None:
    """The notice for a locked stack, or None. It takes no lock, so it can fail nobody's update."""
    with contextlib.suppress(TidescaleError, *_UNREADABLE):
        backend = urlsplit(json.loads(run_pulumi("whoami", "--json").stdout)["url"])
        if backend.scheme in ("http", "https"):
            since = _update_began(stack)
            return _notice([], datetime.now(UTC), since) if since else None
        if backend.scheme == "file":
            folder = Path(backend.netloc + backend.path, ".pulumi", "locks", full_stack_name(stack)).expanduser()
            holders = list(map(_read_holder, folder.glob("*.json")))
            return _notice(holders, datetime.now(UTC)) if holders else None
    raise LockUnknownError


def _took(cli: Completed, lock: _Holder) -> bool:
    """A host gives a pid to one process at a time. Pulumi prints whole seconds."""
    in_its_life = cli.started.replace(microsecond=0) <= lock.since <= cli.ended
    return (lock.host, lock.pid) == (socket.gethostname(), cli.pid) and in_its_life


def _notice(holders: Sequence[_Holder], now: datetime, since: datetime | None = None) -> str:
    by = ""
    if oldest := min(holders, default=None):
        since, by = oldest.since, f" by {oldest.user}@{oldest.host} (pid {oldest.pid})"
    if since is None:
        state = "is locked by another update, whose age `pulumi stack history` shows"
    else:
        age = format_duration(max(now - since, timedelta(0)))
        state = f"has been locked for {age}{by}, since {since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"the stack {state}. If that update is no longer running, unlock the stack with `pulumi cancel`."


def _holders(output: str) -> list[_Holder]:
    return [
        _Holder(datetime.fromisoformat(at), user, host, int(pid)) for user, host, pid, at in _HOLDER.findall(output)
    ]


def _read_holder(file: Path) -> _Holder:
    lock = json.loads(file.read_bytes())
    return _Holder(datetime.fromisoformat(lock["timestamp"]), lock["username"], lock["hostname"], lock["pid"])


def _update_began(stack: str | None) -> datetime | None:
    """When the update that is running began, where the backend's history has it, as Pulumi Cloud's does."""
    with contextlib.suppress(*_UNREADABLE):
        latest = json.loads(run_pulumi("stack", "history", "--json", "--page-size=1", stack=stack).stdout)[0]
        if latest["result"] == "in-progress":
            return datetime.fromisoformat(latest["startTime"])
    return None
