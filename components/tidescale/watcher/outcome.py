"""How a refresh went, and the part of Pulumi's output that is worth a log's space."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from tidescale.notify.news import Change, Problem, Trouble, failure
from tidescale.stack.lock import lock_notice, locked_since

Level = Literal["info", "warning", "error"]
Line = tuple[Level, str]

_PREFIXES: tuple[Level, ...] = ("warning", "error")
_INDENT = "    "
_NOISE = ("error: update failed", "error: refresh failed")


class Result(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    LOCKED = "locked"
    STOPPED = "stopped"


@dataclass(frozen=True)
class RefreshOutcome:
    result: Result
    lines: tuple[Line, ...] = ()
    locked_since: datetime | None = None
    """Where the backend tells."""
    problems: tuple[Problem, ...] = ()
    changes: tuple[Change, ...] = ()

    def failures(self) -> list[Problem]:
        """Those of its passes; or Pulumi's errors, if it failed without one."""
        found = [one for one in self.problems if one.trouble is Trouble.FAILED]
        if found or self.result is not Result.FAILED:
            return found
        return [failure(text) for level, text in self.lines if level == "error"]


def read_outcome(code: int, stdout: str, stderr: str, now: datetime) -> RefreshOutcome:
    if code and (notice := lock_notice(stderr, now)):
        return RefreshOutcome(Result.LOCKED, (("warning", notice),), locked_since(stderr))
    lines = list(_diagnostics(stdout))
    lines += (_with_level(line, "error" if code else "warning") for line in stderr.splitlines() if _is_relevant(line))
    if code and not any(level == "error" for level, _ in lines):
        lines.append(("error", f"`pulumi refresh` ended with the exit code {code}."))
    return RefreshOutcome(Result.FAILED if code else Result.SUCCEEDED, tuple(lines))


def _diagnostics(stdout: str) -> Iterator[Line]:
    """The closing summary, where each resource's lines are indented under its name. What comes before repeats it."""
    level: Level = "info"
    for line in stdout.partition("\nDiagnostics:\n")[2].splitlines():
        if line[:1].strip():
            return
        if line.startswith(_INDENT) and _is_relevant(text := line.removeprefix(_INDENT)):
            level, text = _with_level(text, level if text.startswith(" ") else "info")
            yield level, text


def _is_relevant(text: str) -> bool:
    return text.strip() not in ("", *_NOISE)


def _with_level(text: str, otherwise: Level) -> Line:
    level = next((prefix for prefix in _PREFIXES if text.startswith(f"{prefix}: ")), otherwise)
    return level, text.removeprefix(f"{level}: ").rstrip()
