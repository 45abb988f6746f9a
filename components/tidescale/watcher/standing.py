"""How a scaler's workloads stand after a pass or a look, for the metrics and the notifications."""

from dataclasses import dataclass
from datetime import timedelta

from tidescale.engine.report import Report
from tidescale.kube.cluster import Cluster
from tidescale.notify.news import Outages, Problem, Sleep, sleeps_of
from tidescale.notify.settings import Settings
from tidescale.plan.alarms import is_asleep
from tidescale.plan.autoscaling import is_zero
from tidescale.plan.step import Action, Step
from tidescale.savings.rates import Rate, Rates, rates_found, total

_LONGEST_RECHECK = timedelta(seconds=30)


@dataclass(frozen=True)
class Standing:
    owner: str
    scaler: str
    rate: Rate
    down: tuple[Problem, ...]
    failed_wakes: int
    """Those that are down, and those that a failed write has left asleep."""
    sleeps: tuple[Sleep, ...]
    recheck: float | None
    """In how many seconds to look again, while pods are awaited. A change of status alone starts no pass."""
    is_whole: bool
    """Whether every namespace could be listed."""


class Inspector:
    """Of one scaler, for one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._outages = settings, Outages()

    def standing(self, report: Report, cluster: Cluster, rates: Rates | None = None) -> Standing:
        """`rates` are for a pass that has written."""
        scaler, steps = report.scaler, report.steps
        down = self._outages.of(report, cluster if self._settings.urls else None)
        unwoken = sum(_is_unwoken(step) for step in steps if step.failure)
        sleeps = tuple(sleeps_of(report)) if self._settings.before_sleep else ()
        pause = max(min(scaler.ready_timeout, _LONGEST_RECHECK).total_seconds(), 1)
        rate = total((rates_found(steps, scaler.owner) if rates is None else rates).values())
        recheck = pause if any(map(_awaits_pods, steps)) else None
        return Standing(
            scaler.owner, scaler.name, rate, tuple(down), len(down) + unwoken, sleeps, recheck, not report.is_partial
        )


def _is_unwoken(step: Step) -> bool:
    workload, due = step.workload, step.schedule.due.replicas if step.schedule else None
    if due is None or is_zero(due) or not (workload.has_saved_original and is_asleep(workload)):
        return False
    return not workload.replicas or due == "original"


def _awaits_pods(step: Step) -> bool:
    workload = step.workload
    is_to_be_up = step.action in (Action.SCALE, Action.SPARE) and step.expected > 0
    return is_to_be_up and (step.change > 0 or workload.outage is not None or not workload.status_is_current)
