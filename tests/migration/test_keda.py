import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.migration.estates import (
    HALF_HOUR,
    INSTANTS,
    ZONES,
    assert_agrees,
    at,
    counts,
    cron,
    imported,
    rules,
    said,
    scaled_object,
    thing,
)
from tidescale.schedule import Bounds

# Each spelling of the last three fields, and the dates that robfig/cron takes it for.
DATES = {
    "* * *": lambda day: True,
    "? * 1-5": lambda day: day.weekday() < 5,
    "* * sat,SUN": lambda day: day.weekday() >= 5,
    "* * 1/2": lambda day: day.weekday() in (0, 2, 4),
    "* * 5": lambda day: day.weekday() == 4,
    "1-31 * 1": lambda day: True,
    "*/10 * ?": lambda day: day.day % 10 == 1,
    "15 * mon": lambda day: day.day == 15 or day.weekday() == 0,
    "* mar-apr 0-2": lambda day: day.month in (3, 4) and day.weekday() in (6, 0, 1),
}


def next_firings(minute, hour, dates, zone):
    """For each instant, when the expression next fires."""
    ticks = [INSTANTS[0] - timedelta(minutes=1) + step * HALF_HOUR for step in range(1, len(INSTANTS) + 12 * 48)]
    walls = ((tick, tick.astimezone(ZoneInfo(zone))) for tick in ticks)
    firings = [tick for tick, wall in walls if (wall.minute, wall.hour) == (minute, hour) and DATES[dates](wall)]
    return [next(firing for firing in firings if firing > instant) for instant in INSTANTS]


@pytest.mark.parametrize("seed", range(40))
def test_the_counts_are_those_of_a_model_of_keda(seed):
    dice = random.Random(seed)
    low, high = dice.choice([0, 0, 2, 4]), dice.choice([6, 100])
    idle = 0 if low and dice.random() < 0.4 else None
    triggers, wanted = [], []
    for _ in range(dice.randint(1, 3)):
        zone, count, dates = dice.choice(ZONES), dice.randint(1, 9), dice.choice(list(DATES))
        weekly = list(DATES)[:6]
        end_dates = dice.choice(weekly) if dates in weekly and dice.random() < 0.5 else dates
        edges = [
            (dice.choice([0, 30]), hour, on)
            for hour, on in zip(dice.sample(range(24), 2), (dates, end_dates), strict=True)
        ]
        triggers.append(cron(*(" ".join(map(str, edge)) for edge in edges), count, zone))
        starts, ends = (next_firings(*edge, zone) for edge in edges)
        wanted.append([0 if start < end else count for start, end in zip(starts, ends, strict=True)])
    resting = low if idle is None else idle
    theirs = [min(max(*due, low), high) if any(due) else resting for due in zip(*wanted, strict=True)]

    result = imported(scaled_object(*triggers, minReplicaCount=low, maxReplicaCount=high, idleReplicaCount=idle))
    assert result.is_complete
    assert_agrees(result, counts(result), theirs, ZONES, days=7)


def test_weekly_cron_becomes_days_and_times_with_the_highest_count_first():
    result = imported(scaled_object(cron("0 6 * * 1-5", "0 20 * * 1-5", 4), cron("0 22 * * 5", "0 2 * * 6", 9)))
    assert rules(result) == [
        {"name": "fri night", "days": ["fri"], "start": "22:00", "end": "02:00", "replicas": 9},
        {"name": "weekday daytime", "days": ["mon-fri"], "start": "06:00", "end": "20:00", "replicas": 4},
    ]
    assert "cooldownPeriod of 5m" in said(result, "differs")


def test_an_end_without_a_start_keeps_the_weekend_active_as_in_keda_and_is_pointed_out():
    result = imported(scaled_object(cron("0 8 * * 1-5", "0 18 * * *")))
    assert (at(result, "2027-03-06 03:00"), at(result, "2027-03-07 19:00")) == (5, 0)
    assert "do not take turns" in said(result, "differs")


def test_beside_other_triggers_a_count_is_a_floor():
    result = imported(scaled_object(cron(), {"type": "kafka"}))
    assert (at(result, "2027-03-01 09:00"), at(result, "2027-03-01 19:00")) == (Bounds(min=5), "original")
    assert result.is_complete
    assert not imported(scaled_object(cron(), {"type": "kafka"}, minReplicaCount=1, idleReplicaCount=0)).is_complete


def test_cpu_alone_does_not_keep_a_workload_awake():
    assert at(imported(scaled_object(cron(), {"type": "cpu"})), "2027-03-01 19:00") == 0
    assert at(imported(scaled_object(cron(), {"type": "cpu"}, minReplicaCount=1)), "2027-03-01 19:00") == "original"


def test_the_target_is_the_scaled_workload_of_whatever_kind():
    reference = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "api"}
    [target] = imported(scaled_object(cron(), scaleTargetRef=reference)).scalers[0].targets
    assert (target.kind, target.namespace, target.name) == (("rollout.argoproj.io",), "shop", "api")


def test_a_yearly_window_stays_cron():
    result = imported(scaled_object(cron("0 0 20 nov ?", "0 0 2 1 ?")))
    assert rules(result) == [{"name": "season", "start": "0 0 20 NOV *", "end": "0 0 2 JAN *", "replicas": 5}]
    assert result.scalers[0].schedule.at(datetime.fromisoformat("2027-12-24T00:00Z")).replicas == 5


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (scaled_object(cron(), cron("0 8 * * 7")), "triggers[1].metadata.start: '7' is not a day of week"),
        (scaled_object(cron("0 8 L * *")), "'l' is not a day of month"),
        (scaled_object(cron("0 0 8 * * *")), "five fields"),
        (scaled_object(cron("0 8 1 * *")), "do not take turns"),
        (scaled_object(cron("0 18 * * ?")), "equals start"),
        (scaled_object(cron(count=0)), "must be 1 or more"),
        (scaled_object(cron(zone="Mars/Olympus")), "not a known time zone"),
        (scaled_object(cron(metricType="Value")), "AverageValue"),
        (scaled_object(cron(), advanced={"scalingModifiers": {"formula": "a*2"}}), "formula"),
        (scaled_object(cron(), scaleTargetRef={"name": "*"}), "not a Kubernetes name"),
        (thing("keda.sh/v1alpha1", "ScaledJob", "web", spec={"triggers": [cron()]}), "starts Jobs"),
    ],
)
def test_what_cannot_be_carried_over_is_listed_and_hides_nothing(manifest, cause):
    result = imported(manifest, scaled_object(cron(), name="good"))
    assert [scaler.name for scaler in result.scalers] == ["shop-good"]
    assert cause in said(result, "not_carried_over")
