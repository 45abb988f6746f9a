from dataclasses import replace
from datetime import timedelta

import pytest

from tests.plan.builders import NOW, scaler, workload
from tidescale.plan.labels import StateLabels
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import plan_step
from tidescale.plan.step import Action
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler, FieldManager, Namespace

HOLD = "tidescale/hold-until"
END, END_LABEL = NOW + timedelta(hours=2), "20270105T010000Z"
LATER = "20270109T000000Z"
OWNED = {"owner": "me"}
ASLEEP = {"owner": "me", "original": 3, "applied": 0}


def do(verb, subject, namespace=None, named=True, **fields):
    until = END if verb in ("wake", "sleep", "hold") else None
    return plan_override(Override(Verb(verb), NOW, until, **fields), subject, namespace, named)


def after_pass(due, subject, at=END, **fields):
    return plan_step(replace(scaler(due, **fields), now=at), subject, None)


def autoscaler(low, high, kind=HPA, **fields):
    return Autoscaler(kind, "staging", "web", "autoscaler", "1", ("Deployment", "web"), (low, high), **fields)


@pytest.mark.parametrize(("verb", "live", "marks", "count"), [("wake", 0, ASLEEP, 3), ("sleep", 3, OWNED, 0)])
@pytest.mark.parametrize(("due", "then"), [(0, 0), ("original", 3), ({"min": 1}, 3), ("50%", 2), (7, 7)])
def test_the_first_pass_after_the_end_takes_the_count_for_its_own(verb, live, marks, count, due, then):
    held = do(verb, workload(replicas=live, marks=marks)).result
    assert (held.replicas, held.labels[HOLD]) == (count, END_LABEL)
    assert not after_pass(due, held, END - timedelta(seconds=1)).writes
    step = after_pass(due, replace(held, managers=(FieldManager("argocd-controller", server_side=True),)))
    assert (step.replicas, step.warning) == (then, None)
    assert after_pass("original", step.result).replicas == 3


@pytest.mark.parametrize(("verb", "live", "marks"), [("wake", 0, ASLEEP), ("wake", 3, OWNED), ("hold", 3, OWNED)])
def test_scaling_to_zero_by_hand_under_a_hold_does_not_lose_the_original(verb, live, marks):
    held = do(verb, workload(replicas=live, marks=marks)).result
    night = after_pass(0, replace(held, replicas=0, managers=(FieldManager("kubectl"),))).result
    assert after_pass("original", night).replicas == 3


def test_a_count_raised_by_hand_under_a_hold_stays_while_bounds_are_due():
    raised = replace(do("hold", workload(marks=OWNED)).result, replicas=30, managers=(FieldManager("kubectl"),))
    assert after_pass({"min": 6}, raised).replicas == 30


def test_a_hold_does_not_end_a_new_workloads_grace():
    held = do("hold", workload(marks=OWNED, created=NOW)).result
    assert after_pass(0, held, grace=timedelta(days=1)).replicas == 3
    asleep = do("sleep", workload(marks=OWNED, created=NOW)).result
    assert after_pass("original", asleep, grace=timedelta(days=1)).replicas == 3


@pytest.mark.parametrize(("live", "applied"), [(6, 6), (9, 0)])
def test_waking_never_shrinks_nor_changes_what_is_saved(live, applied):
    step = do("wake", workload(replicas=live, marks={**ASLEEP, "applied": applied}))
    assert (step.replicas, StateLabels.read(step.result.labels), step.overrides.held_until) == (
        live,
        StateLabels("me", 3, applied),
        END,
    )


@pytest.mark.parametrize(("due", "woken"), [({"min": 6}, (6, 8)), ({"max": 2}, (3, 8)), (5, (5, 8)), (0, (3, 8))])
def test_waking_only_raises_an_autoscalers_bounds(due, woken):
    scheduled = after_pass(due, workload(replicas=4, autoscaler=autoscaler(3, 8))).result
    result = do("wake", scheduled).result
    assert (result.autoscaler.bounds, result.replicas >= max(scheduled.replicas, 3)) == (woken, True)
    assert after_pass("original", result).result.autoscaler.bounds == (3, 8)


def test_one_whose_original_is_zero_is_woken_only_to_a_given_count_and_goes_back():
    stopped = workload(replicas=0, marks={**ASLEEP, "original": 0})
    refused = do("wake", stopped)
    assert (refused.writes, "--replicas" in refused.failure) == (False, True)
    woken = do("wake", stopped, replicas=2).result
    assert (woken.replicas, after_pass("original", woken).replicas) == (2, 0)


def test_a_longer_hold_gives_way_only_to_a_change_of_the_count():
    asleep, awake = (workload(replicas=n, marks={**m, "hold-until": LATER}) for n, m in ((0, ASLEEP), (3, OWNED)))
    for verb, subject, label in [("wake", asleep, END_LABEL), ("wake", awake, LATER), ("hold", asleep, LATER)]:
        step = do(verb, subject)
        assert step.result.labels[HOLD] == label
        assert "until 2027-01-09T00:00:00Z" in step.warning
    step = do("sleep", awake)
    assert (step.overrides.held_until, "replaces its hold" in step.warning) == (END, True)


@pytest.mark.parametrize("verb", ["wake", "sleep", "hold"])
@pytest.mark.parametrize("old", ["20200101T000000Z", "soon"])
def test_an_expired_or_unreadable_hold_of_its_own_is_replaced(verb, old):
    step = do(verb, workload(marks={**OWNED, "hold-until": old}, annotations={HOLD: old}))
    assert (step.result.labels[HOLD], HOLD in step.result.annotations, step.warning) == (END_LABEL, False, None)


@pytest.mark.parametrize(
    ("fields", "namespace", "cause"),
    [
        ({}, {}, "no scaler has it"),
        ({"marks": {"declared-by": "lost"}}, {}, "no scaler has it"),
        ({"marks": {**OWNED, "exclude": "true"}}, {}, "excluded"),
        ({"marks": OWNED}, {"tidescale/exclude": "true"}, "excluded"),
        ({"marks": {**OWNED, "exclude": "ture"}}, {}, "'ture'"),
        ({"marks": OWNED}, {HOLD: LATER}, "kubectl label namespace staging tidescale/hold-until-"),
        ({"marks": OWNED, "deleting": True}, {}, "being deleted"),
        ({"marks": OWNED, "volume_loss": "it does. Stop that"}, {}, "--allow-volume-deletion"),
        ({"marks": OWNED, "autoscaler": autoscaler(1, 5, SCALED_OBJECT, paused_at="2")}, {}, "someone else has paused"),
        ({"marks": {**ASLEEP, "original": "3x"}}, {}, "not a count"),
    ],
)
def test_sleep_refuses_what_no_scaler_would_wake_or_would_lose_data(fields, namespace, cause):
    step = do("sleep", workload(**fields), Namespace("staging", namespace))
    assert not step.writes
    assert cause in step.failure


@pytest.mark.parametrize("verb", list(Verb))
def test_a_selection_passes_over_what_no_scaler_has(verb):
    step = do(verb, workload(), named=False)
    assert (step.action, step.writes, step.failure, step.reason) == (Action.SKIP, False, None, "no scaler has it")


def test_resume_lifts_its_own_holds_and_fails_while_the_namespaces_remains():
    held = workload(marks={**OWNED, "hold-until": LATER}, annotations={HOLD: "2027-02-01"})
    lifted = do("resume", held)
    assert (lifted.result, lifted.failure) == (workload(marks=OWNED), None)
    still = do("resume", held, Namespace("staging", annotations={HOLD: LATER}))
    assert (still.result, still.overrides.held_by) == (workload(marks=OWNED), "namespace annotation")
    assert "kubectl annotate namespace staging tidescale/hold-until-" in still.failure


def test_release_keeps_a_count_that_would_cost_volumes_and_a_manifests_label():
    marks = {**ASLEEP, "applied": 5, "declared-by": "me", "hold-until": LATER}
    grown = workload(replicas=5, marks=marks, volume_loss="its whenScaled is Delete. Set that to Retain")
    step = do("release", grown)
    assert (step.replicas, step.result.labels) == (5, {"tidescale/declared-by": "me"})
    assert "--replicas=3" in step.warning
    assert "keeps the label tidescale/declared-by" in step.warning
    assert do("release", grown, allow_volume_deletion=True).replicas == 3


def test_a_failed_release_excludes_nothing():
    assert not do("release", workload(marks={**ASLEEP, "original": "x"}), exclude=True).writes


def test_after_resume_the_grace_for_a_pass_counts_from_then():
    marks = {"owner": "me", "original": 3, "applied": 0, "until": "20270104T080000Z", "hold-until": "20990101T000000Z"}
    step = plan_override(Override(Verb.RESUME, NOW), workload(replicas=0, marks=marks), None)
    assert step.result.labels["tidescale/until"] == "20270104T230000Z"
