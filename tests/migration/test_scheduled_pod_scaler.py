import random
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.migration.estates import (
    INSTANTS,
    ZONES,
    assert_agrees,
    counts,
    imported,
    pod_scaler,
    rules,
    said,
    takers,
    workload,
)

ECHO = {"app": "echo"}


def is_active(instant, start, end, zone):
    """Elapsed time since a midnight, as the controller counts, with the overnight range that it documents."""
    midnight = instant.astimezone(ZoneInfo(zone)).replace(hour=0, minute=0, fold=0)
    end += timedelta(days=end < start)
    return any(start < instant - (midnight - timedelta(back)).astimezone(UTC) < end for back in (0, 1))


@pytest.mark.parametrize("seed", range(30))
def test_the_counts_are_those_of_a_model_of_the_controller(seed):
    dice = random.Random(seed)
    ranges = [
        (
            *(timedelta(seconds=dice.randrange(48) * 1800 + dice.choice([0, 15])) for _ in "ab"),
            dice.choice(ZONES),
            count,
        )
        for count in dice.sample(range(9), dice.randint(1, 3))
    ]
    theirs = [next((count for *when, count in ranges if is_active(instant, *when)), 3) for instant in INSTANTS]
    result = imported(pod_scaler(*((str(start), str(end), *rest) for start, end, *rest in ranges), default=3))
    assert result.is_complete
    assert_agrees(result, counts(result, labels=ECHO), theirs, [zone for _, _, zone, _ in ranges], days=2)


def test_the_selector_reaches_deployments_in_every_namespace():
    result = imported(pod_scaler(("21:00:00", "07:00:00", None, 0)), workload("dns", None, "kube-system", labels=ECHO))
    assert rules(result) == [{"name": "night", "start": "21:00", "end": "07:00", "replicas": 0}]
    assert takers(result, namespace="elsewhere", labels=ECHO)
    assert takers(result, namespace="kube-system", labels=ECHO)
    assert not takers(result, kind="StatefulSet", labels=ECHO)
    assert "overnight" in said(result, "differs")


def test_an_empty_selector_is_not_taken_for_the_whole_cluster():
    result = imported(pod_scaler(labels={}))
    assert not result.scalers
    assert "every Deployment" in said(result, "not_carried_over")
