"""Prints the tables of docs/explanation/speed.md, and exits with 1 if a target is missed."""

import argparse
import functools
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed.harness import FLEET, IDLE, ONE_EACH, Candidate, Harness, Sample
from benchmarks.speed.timing import Command, timed
from benchmarks.speed.watcher import NAME as WATCH
from benchmarks.speed.watcher import watching
from tidescale.sandbox import Sandbox

_CHANGE, _QUIET = "all change", "no change"
_FLOORS = {"apply": {_CHANGE: 1.2, _QUIET: 1.5}, "refresh": {_CHANGE: 1.25, _QUIET: 2.0}}
"""How many times the floor's time a command may take, beyond its start."""
_HELM_FLEET = 1_000
_CORRECTIONS = 5
_SHORT = 1_000
_ONE_MODEL = "from pydantic import BaseModel\nclass Model(BaseModel):\n    count: int\n"

_Samples = dict[tuple[str, str], list[Sample]]
"""By the work and the command."""


@dataclass(frozen=True)
class Goal:
    what: str
    measured: float
    most: float
    unit: str = "s"

    def __str__(self) -> str:
        digits = 2 if self.unit in ("s", "writes a workload") else 0
        figures = (f"{figure:,.{digits}f} {self.unit}" for figure in (self.measured, self.most))
        return _row(self.what, *figures, "met" if self.measured <= self.most else "MISSED")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 1_000, 10_000], metavar="DEPLOYMENTS")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        nargs=2,
        metavar=("NAME", "COMMAND"),
        help="a shell command that, through $KUBECONFIG, scales every Deployment to 0 when $PHASE is night, "
        "and back when it is day",
    )
    parser.add_argument(
        "--idle", type=float, default=600, metavar="SECONDS", help="how long the watcher idles, at the largest size"
    )
    parser.add_argument("--apply-only", action="store_true", help="time only `tidescale apply` and the floor")
    args = parser.parse_args()
    if args.rounds < 1 or any(size < 1 for size in args.sizes):
        parser.error("--rounds and --sizes must be 1 or more")
    _header("Deployments", "work", "command", "median", "range", "memory", "reads", "writes")
    goals = [goal for size in args.sizes for goal in _fleet(size, args.rounds, dict(args.peer), args.apply_only)]
    goals.append(_many_records(args.rounds))
    if not args.apply_only:
        goals += [_helm_fleet(args.rounds), _many_scalers(args.rounds), _at(args.rounds)]
        goals += _idle(max(args.sizes), args.idle) if args.sizes and args.idle else ()
    print()
    _header("target", "measured", "at most", "")
    print(*goals, sep="\n")
    return int(any(goal.measured > goal.most for goal in goals))


def _fleet(size: int, rounds: int, peers: dict[str, str], apply_only: bool) -> Iterator[Goal]:
    samples: _Samples = defaultdict(list)
    corrections: list[float] = []
    with Sandbox(nodes=0, controllers=False) as sandbox:
        harness = Harness(sandbox, size)
        idle = harness.stack("idle", IDLE)
        commands = [harness.stack("refresh", FLEET, publish=True), harness.apply(), harness.floor()]
        commands += (harness.peer(name, script) for name, script in peers.items())

        def run(candidate: Candidate) -> None:
            samples[_QUIET, "idle"].append(harness.run(idle, "day", check=False))
            for work, phase in ((_CHANGE, "night"), (_QUIET, "night"), (_CHANGE, "day"), (_QUIET, "day")):
                samples[work, candidate.name].append(harness.run(candidate, phase, check=work == _CHANGE))

        def watch() -> None:
            with watching(sandbox, harness) as watcher:
                changes, delays = watcher.night(10 + size // 125, range(min(size, _CORRECTIONS)))
            samples[_CHANGE, WATCH].extend(changes)
            corrections.extend(delays)

        turns: list[Callable[[], None]] = [watch, *(functools.partial(run, one) for one in commands)]
        if apply_only:
            turns = [functools.partial(run, one) for one in commands if one.name in ("apply", "floor")]
        # A short run is the more easily disturbed.
        for number in range(rounds if size > _SHORT else 3 * rounds):
            for turn in turns[number % len(turns) :] + turns[: number % len(turns)]:
                turn()
        for (work, name), found in sorted(samples.items()):
            _print(size, work, name, found)
        if apply_only:
            yield from _whole_process_goals(size, samples, "apply")
            return
        yield from _goals(size, samples, peers)
        yield Goal(f"`{WATCH}`, {size:,}, the slowest correction of a count", max(corrections), 1.5)


def _idle(size: int, seconds: float) -> Iterator[Goal]:
    with Sandbox(nodes=0, controllers=False) as sandbox:
        harness = Harness(sandbox, size)
        harness.stack("published", FLEET, publish=True)
        with watching(sandbox, harness) as watcher:
            requests, share = watcher.idle(seconds)
            lead = f"`{WATCH}`, {size:,}, idle for {seconds:.0f} s at {share:.1%} of a core"
            yield Goal(lead, requests, 0, "lists and writes")
            yield Goal(lead, watcher.memory, 120, "MB")


def _goals(size: int, samples: _Samples, peers: Iterable[str]) -> Iterator[Goal]:
    watched = _seconds(samples[_CHANGE, WATCH])
    yield Goal(f"`{WATCH}`, {size:,}, {_CHANGE}", watched, 0.1 + 1.15 * _seconds(samples[_CHANGE, "floor"]))
    if size < 1_000:
        return
    for peer in peers:
        yield Goal(f"`{WATCH}`, {size:,}, ahead of {peer}", watched, _seconds(samples[_CHANGE, peer]))
    for name in _FLOORS:
        yield from _whole_process_goals(size, samples, name)
    peak = max(one.timing.provider_memory for work in (_CHANGE, _QUIET) for one in samples[work, "refresh"])
    yield Goal(f"`refresh`, {size:,}, the provider's memory", peak, 150, "MB")


def _whole_process_goals(size: int, samples: _Samples, name: str) -> Iterator[Goal]:
    start = 0.5 + (_seconds(samples[_QUIET, "idle"]) if name == "refresh" else 0)
    for work, floors in _FLOORS[name].items():
        what, runs = f"`{name}`, {size:,}, {work}", samples[work, name]
        yield Goal(what, _seconds(runs), start + floors * _seconds(samples[work, "floor"]))
        yield Goal(what, max(one.writes for one in runs), size if work == _CHANGE else 0, "writes")


def _helm_fleet(rounds: int) -> Goal:
    with Sandbox(nodes=0, controllers=False) as sandbox:
        harness = Harness(sandbox, _HELM_FLEET, applier="helm")
        ours = harness.stack("refresh", FLEET)
        runs = [harness.run(ours, phase) for _ in range(rounds) for phase in ("night", "night", "day", "day")]
    for work, samples in ((_CHANGE, runs[::2]), (_QUIET, runs[1::2])):
        _print(_HELM_FLEET, work, "refresh, Helm's fleet", samples)
    each = max(sample.writes for sample in runs) / _HELM_FLEET
    return Goal(f"{_HELM_FLEET:,} that Helm's field manager owns, all change", each, 2, "writes a workload")


def _many_scalers(rounds: int) -> Goal:
    with Sandbox(nodes=0, controllers=False) as sandbox:
        harness = Harness(sandbox, 200)
        scalers = harness.stack("scalers", ONE_EACH)
        three = harness.stack("idle", IDLE), harness.with_no_op_providers(scalers), scalers
        idle, no_op, ours = zip(*([harness.run(one, "day") for one in three] for _ in range(2 * rounds)), strict=True)
    _print(200, _QUIET, "idle", idle)
    _print(200, _QUIET, "no-op providers, 200 scalers", no_op)
    _print(200, _QUIET, "refresh, 200 scalers", ours)
    return Goal("`refresh`, 200 scalers, no change", _seconds(ours), 3 * _seconds(idle))


def _many_records(rounds: int) -> Goal:
    with Sandbox(nodes=0, controllers=False) as first, Sandbox(nodes=0, controllers=False) as second:
        pair = Harness(first, 200), Harness(second, 200)
        for harness, program in zip(pair, (FLEET, ONE_EACH), strict=True):
            harness.stack("published", program, publish=True)
        turns = ([harness.run(harness.apply(), "day") for harness in pair] for _ in range(5 * rounds))
        one, many = zip(*turns, strict=True)
    _print(200, _QUIET, "apply, one scaler", one)
    _print(200, _QUIET, "apply, 200 scalers", many)
    return Goal("`apply`, 200 scalers, no change", _seconds(many), 1.5 * _seconds(one))


def _at(rounds: int) -> Goal:
    rules = (f"  - {{name: r{n}, days: mon-fri, start: '{n}:00', end: '{n}:30', replicas: {n}}}\n" for n in range(20))
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "schedule.yaml")
        file.write_text("timezone: Europe/Berlin\ndefault: 0\nrules:\n" + "".join(rules))
        pair = [str(Path(sys.executable).with_name("tidescale")), "at", str(file)], [sys.executable, "-c", _ONE_MODEL]
        turns = ([timed(Command(words, env)).seconds for words in pair] for _ in range(10 * rounds))
        ours, model = map(median, zip(*turns, strict=True))
    return Goal("`tidescale at`, 20 rules", ours, 1.5 * model)


def _seconds(samples: Iterable[Sample]) -> float:
    return median(sample.timing.seconds for sample in samples)


def _print(size: int, work: str, name: str, samples: Iterable[Sample]) -> None:
    seconds, memory, reads, writes = zip(
        *((one.timing.seconds, one.timing.memory, one.reads, one.writes) for one in samples), strict=True
    )
    times = f"{median(seconds):.2f} s", f"{min(seconds):.2f} to {max(seconds):.2f}"
    counts = f"{max(memory):.0f} MB", f"{median(reads):,.0f}", f"{median(writes):,.0f}"
    print(_row(f"{size:,}", work, name, *times, *counts), flush=True)


def _header(*cells: str) -> None:
    print(_row(*cells), _row(*["---"] * len(cells)), sep="\n", flush=True)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
