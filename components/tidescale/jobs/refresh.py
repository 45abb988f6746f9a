"""The refresh that every job runs: the scalers alone, with a bounded wait for a locked stack."""

import contextlib
import math
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tidescale.errors import TidescaleError
from tidescale.notify.news import Problem, Trouble, failure
from tidescale.notify.one_run import Run
from tidescale.notify.spool import spool
from tidescale.schedule.durations import format_duration
from tidescale.stack.cli import REFRESH, export_resources, run_pulumi
from tidescale.stack.export import is_ours
from tidescale.stack.lock import lock_notice, lock_notice_for, remove_lock_of

SCALERS = "**:Scaling::**"
"""For `--target`."""
_OWNERS = "**/tidescale:Owner::**"

_INITIAL_BACKOFF = 2.0
_MAX_BACKOFF = 15.0
_GRACE_PERIOD = 3.0
"""Once a job is told to stop. GitHub kills it after 10 seconds."""


def refresh_scalers(stack: str | None, lock_wait: timedelta, news: Run) -> None:
    """In the project's folder, on the main thread. Pulumi's own output goes to ours."""
    if _refresh_when_unlocked(stack, SCALERS, lock_wait, news).asked:
        return
    # Afterwards, so that it delays no change.
    try:
        resources = export_resources("pulumi", stack)
    except TidescaleError:
        return
    if not any(is_ours(one, "Scaling") for one in resources):
        # A first `up` that did not finish has stored only owners, whose refresh releases what it scaled.
        if any(is_ours(one, "Owner") for one in resources):
            _refresh_when_unlocked(stack, _OWNERS, lock_wait, news)
        text = "the stack has no scalers. Check --stack, or run `pulumi up`."
        print(f"warning: {text}", file=sys.stderr)
        news.problems.append(failure(text))


def _refresh_when_unlocked(stack: str | None, target: str, lock_wait: timedelta, news: Run) -> "_Stop":
    deadline, backoff = time.monotonic() + lock_wait.total_seconds(), _INITIAL_BACKOFF
    with _graceful_stop() as stop:
        while True:
            code, errors = _refresh(stack, target, stop, news)
            notice = lock_notice(errors, datetime.now(UTC)) if code else None
            left = deadline - time.monotonic()
            if notice is None or left <= 0:
                break
            if backoff == _INITIAL_BACKOFF:
                print(f"The stack is locked. Waiting for up to {format_duration(lock_wait)}.", file=sys.stderr)
            stop.sleep(min(backoff, left))
            backoff = min(backoff * 2, _MAX_BACKOFF)
    if notice is not None:
        text = f"Nothing was scaled, after a wait of {format_duration(lock_wait)}: {lock_notice_for(stack, errors)}"
        news.problems.append(Problem(Trouble.LOCKED, "", "", text))
        raise TidescaleError(text)
    sys.stderr.write(errors)
    if code:
        if not (stop.asked or news.has_failed):
            news.problems.append(failure(f"the refresh failed, and the job's log has the rest. {errors.strip()}"))
        raise TidescaleError("The refresh was stopped." if stop.asked else "The refresh failed, as Pulumi says above.")
    return stop


@dataclass
class _Stop:
    asked: bool = False
    deadline: float = math.inf

    def ask(self, *_: object) -> None:
        self.asked, self.deadline = True, min(self.deadline, time.monotonic() + _GRACE_PERIOD)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.asked and time.monotonic() < end:
            time.sleep(0.1)
        if self.asked:
            raise TidescaleError("Stopped while waiting for the stack's lock. Nothing was scaled.")


@contextlib.contextmanager
def _graceful_stop() -> Iterator[_Stop]:
    stop = _Stop()
    before = {number: signal.signal(number, stop.ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _refresh(stack: str | None, target: str, stop: _Stop, news: Run) -> tuple[int, str]:
    command = (*REFRESH, f"--target={target}")
    try:
        with spool(news.is_heard) as left:
            done = run_pulumi(
                *command,
                stack=stack,
                env=left.environment,
                capture_stdout=False,
                timeout=math.inf,
                stop_at=lambda: stop.deadline,
            )
            problems, changes = left.read()
    except OSError as error:
        fix = " Put the Pulumi CLI on the PATH." if error.filename == "pulumi" else ""
        raise TidescaleError(f"cannot run `pulumi`: {error.strerror}.{fix}") from None
    news.problems += problems
    news.changes += changes
    if done.code < 0:
        # Before anything is printed, since our own output may be closed too.
        _, what = remove_lock_of(done, stack)
        raise TidescaleError(f"{done.stderr}The refresh did not finish: {what} The next run completes the work.")
    return done.code, done.stderr
