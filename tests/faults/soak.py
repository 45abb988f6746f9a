"""Many seeded runs under faults: python -m tests.faults.soak [--first SEED] [--count N] [--jobs N]"""

import argparse
import itertools
import multiprocessing
import sys
import textwrap
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.faults.scenario import Fault, draw
from tests.faults.trial import Verdict, proving_ground

_RUNS_ON_ONE_SANDBOX = 100
"""etcd keeps each old version for minutes, and the audit log each request for good."""
_SHOWN = 10


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.soak", description="Seeded runs under faults.")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, default=500, metavar="N", help="how many runs (default: 500)")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="how many sandboxes at once (default: 1)")
    parser.add_argument("--verbose", action="store_true", help="also print each plan, and why passes failed")
    options = parser.parse_args()
    if min(options.count, options.jobs) < 1:
        parser.error("--count and --jobs must be 1 or more")
    began, seeds = time.monotonic(), range(options.first, options.first + options.count)
    shares = [seeds[job :: options.jobs] for job in range(options.jobs)]
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as jobs:
        results = [one for found in jobs.map(_soak, shares, itertools.repeat(options.verbose)) for one in found]
    _print_summary(results, time.monotonic() - began)
    return int(any(verdict.problems for _, verdict in results))


def _soak(seeds, verbose):
    sys.stdout.reconfigure(line_buffering=True)
    results = []
    for scenario, verdict, seconds in _runs(seeds):
        results.append((scenario, verdict))
        _print_run(scenario, verdict, seconds, verbose)
    return results


def _runs(seeds):
    while seeds:
        with proving_ground() as ground:
            for seed in seeds[:_RUNS_ON_ONE_SANDBOX]:
                seeds, scenario, began = seeds[1:], draw(seed), time.monotonic()
                try:
                    verdict = ground.try_out(scenario)
                except Exception:
                    yield scenario, Verdict(problems=[traceback.format_exc()]), time.monotonic() - began
                    break  # a pass may still be running on this sandbox
                yield scenario, verdict, time.monotonic() - began


def _print_run(scenario, verdict, seconds, verbose):
    dues = " > ".join([*(" & ".join(map(str, storm.dues)) for storm in scenario.storms), str(scenario.last_due)])
    hits = ", ".join(f"{fault} x{verdict.hits[fault]}" for fault in Fault if verdict.hits[fault])
    how = "pulumi" if scenario.through_pulumi else "in-process"
    result = "FAILED" if verdict.problems else "ok"
    print(f"seed {scenario.seed:<4} {result:6} {seconds:5.1f} s  {how:10}  {dues}  [{hits}]")
    plan = [f"pass {number}: {blow}" for number, storm in enumerate(scenario.storms, 1) for blow in storm.blows]
    more = [f"and {len(verdict.problems) - _SHOWN} more"] * (len(verdict.problems) > _SHOWN)
    for text in [*((*plan, *verdict.failed) if verbose else ()), *verdict.problems[:_SHOWN], *more]:
        print(textwrap.indent(text, "    "))


def _print_summary(results, seconds):
    verdicts = [verdict for _, verdict in results]
    hits = sum((verdict.hits for verdict in verdicts), Counter())
    print("\n| fault | runs | times | runs with a problem |\n| --- | --- | --- | --- |")
    for fault in Fault:
        met = [verdict for verdict in verdicts if verdict.hits[fault]]
        print(f"| {fault} | {len(met)} | {hits[fault]} | {sum(bool(verdict.problems) for verdict in met)} |")
    through_pulumi = sum(scenario.through_pulumi for scenario, _ in results)
    storms = sum(len(scenario.storms) for scenario, _ in results)
    failed = sorted(scenario.seed for scenario, verdict in results if verdict.problems)
    print(f"\n{len(results)} runs in {seconds / 60:.1f} minutes, {through_pulumi} of them through Pulumi.")
    print(f"{sum(len(verdict.failed) for verdict in verdicts)} of {storms} passes under faults ended in an error.")
    print(f"Seeds with a problem: {' '.join(map(str, failed)) or 'none'}.")


if __name__ == "__main__":
    sys.exit(main())
