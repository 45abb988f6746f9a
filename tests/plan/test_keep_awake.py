import random
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from tests.plan.builders import NOW, scaler, workload
from tidescale.plan.deadline import read_deadline
from tidescale.plan.keep_awake import KeepAwake
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import plan_step
from tidescale.plan.user_overrides import HOLD_UNTIL, KEEP_AWAKE, Note, hold_label, read_overrides
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler, FieldManager

MINUTE = timedelta(minutes=1)
MORNING = 480


def at(minutes):
    return NOW + minutes * MINUTE


def job(name="a", minutes=0):
    return KeepAwake(KEEP_AWAKE + name, Note(name), at(minutes), at(minutes + 10))


def start(subject, name="a", minutes=0):
    held = job(name, minutes).hold(subject, None).result
    return job(name, minutes).wake(held, None).result if job(name, minutes).must_wake(subject) else held


def leave(subject, name="a", minutes=5):
    return job(name, minutes).leave(subject, None).result


def a_pass(due, subject, minutes=0, ends=MORNING):
    planned = scaler(due)
    step = plan_step(replace(planned, now=at(minutes)), subject, None)
    return replace(step, until=ends and hold_label(at(ends))).result


def ask(verb, subject, minutes=0, lasting=60, **fields):
    until = at(minutes + lasting) if verb in ("wake", "sleep", "hold") else None
    return plan_override(Override(Verb(verb), at(minutes), until, note=Note("dev"), **fields), subject, None)


def size(subject):
    return subject.replicas, subject.autoscaler and (subject.autoscaler.bounds, subject.autoscaler.paused_at)


def scaled_by(kind, replicas=6):
    autoscaler = kind and Autoscaler(kind, "staging", "web", "autoscaler", "1", ("Deployment", "web"), (4, 8))
    return workload(replicas=replicas, autoscaler=autoscaler)


@pytest.mark.parametrize("kind", [None, HPA, SCALED_OBJECT])
@pytest.mark.parametrize("due", [0, 1, 5, 9, "50%", {"max": 2}, {"max": 6}, {"min": 7}, "original"])
@pytest.mark.parametrize("ends", [MORNING, None])
def test_it_raises_to_the_original_and_puts_back_what_was_there(kind, due, ends):
    before = a_pass(due, scaled_by(kind), ends=ends)
    awake = start(before)
    assert size(awake) == size(ask("wake", before).result)
    assert size(a_pass(0, awake, 9)) == size(awake)
    after = leave(awake)
    assert (size(after)[1], after.annotations) == (size(before)[1], {})
    if kind is None or (kind == HPA and due == 0):
        assert (after.replicas, after.labels) == (before.replicas, before.labels)
    assert size(a_pass("original", after))[1] == size(scaled_by(kind))[1]
    assert kind or a_pass("original", after).replicas == 6


def test_what_is_due_to_be_up_by_then_stays_up_and_is_not_overdue_at_once():
    after = leave(start(a_pass(0, workload())), minutes=MORNING + 200)
    deadline = read_deadline(after, read_overrides(after, None, NOW, UTC))
    assert (after.replicas, deadline.at, HOLD_UNTIL in after.labels) == (3, at(MORNING + 200), False)


@pytest.mark.parametrize("kind", [None, HPA, SCALED_OBJECT])
@pytest.mark.parametrize(
    ("slept", "due", "stays_up"),
    [(0, "original", True), (0, 1, True), ({"max": 2}, {"min": 7}, True), ("50%", "50%", False), ("50%", 0, False)],
)
def test_what_a_new_schedule_wants_up_stays_up_once_a_pass_has_seen_that(kind, slept, due, stays_up):
    before = a_pass(slept, scaled_by(kind))
    awake = start(before)
    seen = a_pass(due, awake, 2)
    assert size(seen) == size(awake)
    assert not plan_step(replace(scaler(due), now=at(3)), seen, None).writes
    assert size(leave(seen)) == size(awake if stays_up else leave(awake))
    assert size(leave(a_pass(slept, seen, 3))) == size(leave(awake))


def test_what_an_older_release_put_to_sleep_is_left_to_its_next_pass():
    old = workload(replicas=0, marks={"owner": "me", "original": 3, "applied": 0})
    assert leave(start(old)).replicas == 3


def test_a_count_that_the_command_deploys_becomes_the_original_and_one_that_it_lowers_stays():
    awake = start(a_pass(0, workload()))
    deployed = replace(awake, replicas=5, managers=(FieldManager("helm", server_side=True),))
    assert (leave(deployed).replicas, a_pass("original", leave(deployed)).replicas) == (0, 5)
    stopped = replace(awake, replicas=0, managers=(FieldManager("kubectl"),))
    assert (start(stopped, minutes=3).replicas, a_pass("original", leave(stopped)).replicas) == (0, 3)


def test_a_killed_ones_hold_expires_and_the_next_pass_leaves_no_trace_of_it():
    before = a_pass(0, workload())
    assert a_pass(0, start(before), 10) == replace(before, status_is_current=False)
    assert leave(start(start(before), "b", 20), "b", 25).labels == before.labels


@pytest.mark.parametrize("lasting", [7, 60])
def test_a_persons_wake_outlasts_it_and_a_persons_sleep_is_put_back(lasting):
    slept = ask("sleep", a_pass("original", workload()), lasting=lasting).result
    after = leave(start(slept))
    assert (after.replicas, after.labels, after.annotations) == (0, slept.labels, slept.annotations)

    woken = leave(ask("wake", start(slept), 1, lasting=5).result)
    assert (woken.replicas, read_overrides(woken, None, at(5), UTC).held_until) == (3, at(6))


def test_resume_and_sleep_do_not_end_it_but_release_does():
    awake = ask("hold", start(a_pass(0, workload()))).result
    for verb in ("resume", "sleep"):
        step = ask(verb, awake)
        assert "a `tidescale keep-awake` (by a) holds it" in step.failure
        assert size(a_pass(0, step.result, 9)) == size(awake)
    released = ask("release", awake).result
    assert (released.labels, released.annotations) == ({}, {})


def test_a_set_that_would_lose_volumes_is_left_to_a_pass():
    awake = replace(start(a_pass(0, workload())), volume_loss="its whenScaled is Delete")
    assert leave(awake).replicas == 3


@pytest.mark.parametrize(
    "fields",
    [
        {"marks": {"declared-by": "me"}, "replicas": 0},
        {"annotations": {"tidescale/declared-replicas": "3"}, "replicas": 0, "as_created": True},
        {"marks": {"owner": "me", "original": 3, "applied": 0, "subject": "another"}, "replicas": 0},
    ],
)
def test_one_that_is_born_asleep_is_not_kept_from_the_pass_that_tells_its_count(fields):
    assert not job().hold(workload(**fields), None).writes


@pytest.mark.parametrize("seed", range(40))
def test_whatever_comes_and_goes_no_hold_is_shortened_and_older_releases_see_the_longest(seed):
    draw, subject, ends = random.Random(seed), a_pass(0, workload()), {}
    is_overwritten = False
    for minute in range(40):
        name, act = draw.choice("abc"), draw.choice(["start", "start", "leave", "leave", "hold", "kubectl", "pass"])
        if act == "start":
            subject, ends[name] = start(subject, name, minute), at(minute + 10)
        elif act == "leave":
            subject = leave(subject, name, minute)
            ends.pop(name, None)
        elif act == "hold":
            lasting = draw.randint(1, 15)
            subject = ask("hold", subject, minute, lasting).result
            ends["person"] = max(at(minute + lasting), ends.get("person", NOW))
        elif act == "kubectl":
            ends["person"] = at(minute + draw.randint(1, 15) + 0.5)
            subject = replace(subject, labels={**subject.labels, HOLD_UNTIL: hold_label(ends["person"])})
        else:
            subject = a_pass(0, subject, minute)
        # kubectl can write over the label that older releases read. The next renewal repairs that.
        is_overwritten = act == "kubectl" or (is_overwritten and act != "start")
        running = {who: end for who, end in ends.items() if end > at(minute)}
        holds = read_overrides(subject, None, at(minute), UTC).holds
        assert sorted(hold.until for hold in holds) == sorted(running.values())
        if running.keys() - {"person"}:
            assert subject.replicas == 3
            known = max(marks.get(HOLD_UNTIL, "") for marks in (subject.labels, subject.annotations))
            assert is_overwritten or known == hold_label(max(running.values()))
    after = a_pass(0, subject, 60)
    assert (after.replicas, after.annotations, a_pass("original", after, 60).replicas) == (0, {}, 3)
