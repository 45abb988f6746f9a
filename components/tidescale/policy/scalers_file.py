"""The policies, applied to a scalers file as to a stack that declares nothing else."""

from collections.abc import Iterator
from datetime import datetime

from tidescale.errors import Problem
from tidescale.inputs import listed
from tidescale.policy.catalogue import NOT_CHECKED
from tidescale.policy.configuration import Configuration
from tidescale.policy.declarations import Scaler
from tidescale.policy.findings import Violation
from tidescale.policy.outlook import outlook_of
from tidescale.policy.review import Review
from tidescale.scalers_file.model import ScalerEntry
from tidescale.scalers_file.reading import ScalersFile
from tidescale.schedule.timetable import rule_index

_FLOOR = "production-floor"
_ABOUT_TARGETS = ("protected-namespaces", "single-owner")
_NO_STACK = "no --stack says whether this is production, so only the namespaces of the targets were judged."


def judge_scalers(
    file: ScalersFile, stack: str | None, configuration: Configuration, now: datetime
) -> Iterator[tuple[str, Problem, str]]:
    """The level, problem and policy of each finding."""
    # A stack's full name begins with its organization and project.
    review = Review((stack or "").rpartition("/")[2], configuration)
    found = [one for entry in file.scalers for one in review.add(_declaration(entry, now))]
    indexes = {entry.name: index for index, entry in enumerate(file.scalers)}
    for policy, violation in [*found, *review.finish()]:
        index = indexes[violation.declaration.title]
        path = ("scalers", index, *_part_at_fault(policy, violation, file.scalers[index]))
        yield configuration.levels[policy], file.locate(Problem(str(violation), path)), policy

    name = file.document.file
    for policy, why, titles in review.not_checked():
        yield NOT_CHECKED, Problem(f"for {listed([*map(repr, titles)], 3)}, {why}.", file=name), policy
    if not stack and "disabled" not in (configuration.levels[_FLOOR], configuration.levels[NOT_CHECKED]):
        yield NOT_CHECKED, Problem(_NO_STACK, file=name), _FLOOR


def _declaration(entry: ScalerEntry, now: datetime) -> Scaler:
    return Scaler(
        title=entry.name,
        outlook=outlook_of(entry.schedule, now),
        presets={name: outlook_of(preset, now) for name, preset in entry.presets.items()},
        custom_hours=bool(entry.custom_hours),
        targets=tuple(entry.targets),
    )


def _part_at_fault(policy: str, violation: Violation, entry: ScalerEntry) -> tuple[str | int, ...]:
    if policy in _ABOUT_TARGETS:
        return ("targets",)
    index = rule_index(violation.position)
    part = ("default",) if index is None else ("rules", index)
    preset = next((name for name in entry.presets if violation.what.startswith(f"with the preset {name!r} ")), None)
    return ("schedule", *part) if preset is None else ("presets", preset, *part)
