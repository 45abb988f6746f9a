"""The policies that need only a schedule, applied to a schedule file."""

import os
from datetime import datetime
from pathlib import Path

from tidescale.errors import Problem
from tidescale.policy.catalogue import NOT_CHECKED, POLICIES
from tidescale.policy.configuration import Configuration
from tidescale.policy.declarations import Scaler
from tidescale.policy.globs import matches_any
from tidescale.policy.outlook import outlook_of
from tidescale.policy.review import Review
from tidescale.schedule.document import Document
from tidescale.schedule.schedule import Schedule, read_document
from tidescale.schedule.timetable import rule_index


def judge_file(
    path: str, document: Document, stack: str | None, configuration: Configuration, now: datetime
) -> list[tuple[str, Problem, str]]:
    """The level, problem and policy of each finding. Raises `InputError` if the file is refused.

    The file stands for a scaler of one workload that is named after it.
    """
    title, noun = Path(path).stem, "stack" if stack else "file or folder name"
    if stack:
        # A stack's full name begins with its organization and project.
        stack = stack.rpartition("/")[2]
    else:
        production = configuration.settings.production_floor.production
        stack = next((name for name in _names_in(path) if matches_any(name, production)), None)
    outlook = outlook_of(read_document(Schedule, document), now)
    review = Review(stack, configuration, [policy for policy in POLICIES if not policy.needs_stack])
    review.stack.noun = noun
    findings: list[tuple[str, Problem, str]] = []
    for policy, found in [*review.add(Scaler(title=title, outlook=outlook, targets=())), *review.finish()]:
        where = ("default",) if (index := rule_index(found.position)) is None else ("rules", index)
        problem = document.locate(Problem(f"the schedule {found.text}", where))
        findings.append((configuration.levels[policy], problem, policy))
    findings += ((NOT_CHECKED, Problem(f"{why}.", file=path), policy) for policy, why, _ in review.not_checked())
    return findings


def _names_in(path: str) -> list[str]:
    """Each part of the file's name, and its folders. Those above the working directory say nothing about it."""
    file, here = Path(os.path.abspath(path)), Path.cwd()
    folders = file.parent.relative_to(here).parts if file.is_relative_to(here) else (file.parent.name,)
    return [file.stem, *file.stem.split("."), *folders]
