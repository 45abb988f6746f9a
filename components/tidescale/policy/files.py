"""The policies that need only a schedule, applied to a schedule file."""

from dataclasses import dataclass
from datetime import datetime

from tidescale.errors import Problem
from tidescale.policy.catalogue import NOT_CHECKED, POLICIES
from tidescale.policy.configuration import Configuration
from tidescale.policy.outlook import outlook_of
from tidescale.policy.review import Review
from tidescale.policy.subjects import Scaler
from tidescale.schedule.document import load_file
from tidescale.schedule.schedule import Schedule, read_document


@dataclass(frozen=True)
class Remark:
    policy: str
    level: str
    """`mandatory`, `advisory` or `not-checked`."""
    problem: Problem


def judge_file(path: str, title: str, stack: str, configuration: Configuration, now: datetime) -> list[Remark]:
    """As a scaler of that title in that stack, with one workload. Raises `InputError` if the file is refused."""
    document = load_file(path)
    outlook = outlook_of(read_document(Schedule, document), now)
    review = Review(stack, configuration, [policy for policy in POLICIES if not policy.needs_stack])
    remarks = []
    for policy, found in [*review.add(Scaler(title=title, outlook=outlook, targets=())), *review.finish()]:
        where = ("default",) if found.position is None else ("rules", found.position)
        problem = document.locate(Problem(f"the schedule {found.text}", where))
        remarks.append(Remark(policy, configuration.levels[policy], problem))
    remarks += (Remark(policy, NOT_CHECKED, Problem(f"{why}.", file=path)) for policy, why, _ in review.not_checked())
    return remarks
