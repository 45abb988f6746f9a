"""Runs the targeted refresh, and leaves the user's project as it was."""

import contextlib
import math
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tidescale.jobs.project import config_file
from tidescale.jobs.refresh import SCALERS
from tidescale.notify.spool import spool
from tidescale.schedule.durations import format_duration
from tidescale.stack.cli import REFRESH, Completed, run_pulumi
from tidescale.stack.lock import lock_notice_for, remove_lock_of
from tidescale.watcher.outcome import RefreshOutcome, Result, read_outcome


class Refresher:
    def __init__(self, stack: str, timeout: timedelta, wants_news: bool = False) -> None:
        """The working directory must be the project's."""
        self._stack, self._timeout, self._wants_news = stack, timeout, wants_news
        self._stop_at = math.inf
        self.may_have_left_a_lock = False

    def refresh(self, reason: str) -> RefreshOutcome:
        self.may_have_left_a_lock = False
        flags = (f"--target={SCALERS}", f"--message=tidescale watch: {reason}", "--color=never", "--suppress-outputs")
        try:
            with _spare_config(self._stack) as config, spool(self._wants_news) as left:
                done = run_pulumi(
                    *REFRESH,
                    *flags,
                    *config,
                    stack=self._stack,
                    env=left.environment | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
                    timeout=self._timeout.total_seconds(),
                    stop_at=lambda: self._stop_at,
                )
                problems, changes = left.read()
                return replace(self._outcome(done, config), problems=tuple(problems), changes=tuple(changes))
        except Exception as error:  # a full disk, or a CLI that has gone: the loop must get an outcome
            cause = f"cannot run the refresh: {type(error).__name__}: {error}"
            return RefreshOutcome(Result.FAILED, (("error", cause),))

    def stop(self, within: float) -> None:
        """Cut a refresh short that has not ended in so many seconds. Another thread may be running it."""
        self._stop_at = min(self._stop_at, time.monotonic() + within)

    def _outcome(self, done: Completed, config: list[str]) -> RefreshOutcome:
        outcome = read_outcome(done.code, done.stdout, done.stderr, datetime.now(UTC))
        if outcome.result is Result.LOCKED:
            notice = self._stop_at == math.inf and lock_notice_for(self._stack, done.stderr)
            return replace(outcome, lines=(("warning", notice),)) if notice else outcome
        if done.code == 0 or (done.code > 0 and not done.overdue):
            return outcome
        # Pulumi's errors now only tell of the providers that we ended.
        lines = [line for line in outcome.lines if line[0] != "error"]
        if done.code < 0:
            unlocked, what = remove_lock_of(done, self._stack, config)
            self.may_have_left_a_lock = not unlocked
            lines.append(("error", what))
        if not done.overdue:
            return RefreshOutcome(Result.FAILED, tuple(lines))
        if self._stop_at < math.inf:
            return RefreshOutcome(Result.STOPPED, tuple(lines))
        late = f"the refresh was cut short after {format_duration(self._timeout)}. If it needs longer, raise --timeout."
        return RefreshOutcome(Result.FAILED, (*lines, ("error", late)))


@contextlib.contextmanager
def _spare_config(stack: str) -> Iterator[list[str]]:
    """The flag for a copy of the stack's config file. A refresh would add a salt to the user's file, or make it."""
    file = config_file(stack, Path.cwd())
    if file is None:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="tidescale-watch-") as folder:
        spare = Path(folder, file.name)
        if file.exists():
            shutil.copyfile(file, spare)
        yield [f"--config-file={spare}"]
