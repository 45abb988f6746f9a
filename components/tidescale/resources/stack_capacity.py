"""Checks the coming week of all of a stack's scalers together, from outside Pulumi. It writes nothing."""

from dataclasses import dataclass, field
from datetime import datetime

from tidescale.kube.identity import Identity
from tidescale.reconcile.one_pass import Mode, reconcile
from tidescale.reconcile.outlook import Forecast, Moment, moments
from tidescale.reconcile.run import Run
from tidescale.reconcile.survey import Survey
from tidescale.resources import state
from tidescale.resources.state import Props
from tidescale.schedule import Schedule


@dataclass
class Week:
    steps: list[Moment] = field(default_factory=list)
    """In the order of time, for each cluster apart."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why some workloads are missing from the steps."""


def check_week(scalers: list[Props], now: datetime) -> Week:
    """Raises `ClusterError` if a cluster, or its nodes and pods, cannot be read."""
    run, week = Run(), Week()
    clusters: dict[Identity, tuple[Survey, list[Forecast]]] = {}
    surveys: dict[object, Survey] = {}
    for props in scalers:
        scaler = state.read_scaler(props, now, props)
        cluster = run.cluster(state.read_connection(props).overridden(), state.read_identity(props))
        # Two providers may lead to one cluster.
        same = next((known for known in clusters if known.difference(cluster.identity) is None), cluster.identity)
        survey = surveys.setdefault(cluster, Survey(cluster))
        forecasts = clusters.setdefault(same, (survey, []))[1]
        report = reconcile(run, cluster, scaler, Mode.OBSERVE, 0, state.read_history(props))
        forecast, warnings = survey.forecast(report, Schedule.model_validate(props["schedule"]))
        forecasts.append(forecast)
        week.warnings += (f"{scaler.name}: {text}" for text in (*report.warnings, *warnings))
        week.errors += (f"{scaler.name}: {text}" for text in report.all_failures())
    for survey, forecasts in clusters.values():
        week.steps += moments(survey.snapshot(), forecasts)
    week.steps.sort(key=lambda step: step.at)
    return week
