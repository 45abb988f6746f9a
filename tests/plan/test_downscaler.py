from datetime import timedelta

import pytest

from tests.plan.builders import NOW, scaler, workload
from tidescale.plan.downscaler import DownscalerState
from tidescale.plan.planner import plan_step
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler


def under(kind, bounds, downscaler, replicas, **fields):
    found = Autoscaler(kind, "staging", "web", "a", "1", ("Deployment", "web"), bounds, downscaler=downscaler, **fields)
    return workload(replicas=replicas, autoscaler=found)


@pytest.mark.parametrize(
    ("live", "downscaler", "original"),
    [
        (0, DownscalerState("4"), 4),
        (0, DownscalerState(" 4\n"), 4),
        (1, DownscalerState("4", downtime="1"), 4),
        (1, DownscalerState("4", untouched=True), 4),
        (2, DownscalerState("4", downtime="1"), 2),
        (6, DownscalerState("4", untouched=True), 6),
        (2, DownscalerState("50%", untouched=True), 2),
        (0, DownscalerState("0"), 0),
    ],
)
def test_the_saved_count_is_the_original_unless_it_is_stale(live, downscaler, original):
    step = plan_step(scaler(0), workload(replicas=live, downscaler=downscaler), None)
    assert (step.state.original, step.result.downscaler) == (original, None)
    assert ("left it asleep" in step.warning) == (original != live)


@pytest.mark.parametrize("text", ["", "four", "-1", "50%", "9" * 30])
def test_one_that_is_asleep_with_an_unreadable_count_is_not_taken(text):
    step = plan_step(scaler(0), workload(replicas=0, downscaler=DownscalerState(text)), None)
    assert (step.writes, "to the workload's original count" in step.warning) == (False, True)


def test_an_original_of_our_own_comes_first():
    both = workload(replicas=0, marks={"owner": "me", "original": 3, "applied": 6}, downscaler=DownscalerState("6"))
    step = plan_step(scaler("original"), both, None)
    assert (step.replicas, step.result.downscaler) == (3, None)


def test_the_annotation_stays_until_its_count_is_saved():
    held = workload(
        replicas=0, marks={"owner": "me", "hold-until": "20280101T000000Z"}, downscaler=DownscalerState("4")
    )
    assert plan_step(scaler(leaving=True), held, None, [scaler(0, "heir")]).result.downscaler == DownscalerState("4")
    new = workload(replicas=0, created=NOW, downscaler=DownscalerState("4"))
    assert plan_step(scaler(0, grace=timedelta(hours=1)), new, None).state.original == 4


@pytest.mark.parametrize(("saved", "floor"), [("4", 4), ("20", 8), ("junk", 1)])
def test_an_autoscaler_gets_its_saved_floor_within_its_ceiling(saved, floor):
    step = plan_step(scaler("original"), under(HPA, (1, 8), DownscalerState(saved, untouched=True), 1), None)
    assert (step.autoscaler.bounds, step.autoscaler.downscaler, step.replicas) == ((floor, 8), None, floor)


@pytest.mark.parametrize("saved", ["-1", "1", "2147483648"])
def test_its_keda_pause_becomes_ours(saved):
    night = plan_step(scaler(0), under(SCALED_OBJECT, (2, 8), DownscalerState(saved), 0, paused_at="0"), None).result
    assert (night.autoscaler.paused_at, night.autoscaler.downscaler) == ("0", None)
    assert plan_step(scaler("original"), night, None).autoscaler.paused_at is None


def test_a_keda_pause_from_before_it_is_still_someone_elses():
    paused = under(SCALED_OBJECT, (2, 8), DownscalerState("3", earlier_pause="3"), 0, paused_at="0")
    step = plan_step(scaler("original"), paused, None)
    assert (step.writes, "at 3 before kube-downscaler" in step.warning) == (False, True)
