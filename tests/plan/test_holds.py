import json
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from tests.plan.builders import NOW, scaler, workload
from tidescale.plan.drift import is_pending
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import plan_step
from tidescale.plan.user_overrides import HOLD_NOTE, HOLD_UNTIL, Note, read_overrides
from tidescale.plan.workload import Namespace

END, END_LABEL = NOW + timedelta(hours=2), "20270105T010000Z"
ASKED = Note("dev", "demo")


def asleep(**fields):
    return plan_step(scaler(0), workload(**fields), None).result


def held(subject, verb="hold"):
    return plan_override(Override(Verb(verb), NOW, END, note=ASKED), subject, None).result


def a_pass(subject, at=END, **fields):
    return plan_step(replace(scaler(0, **fields), now=at), subject, None)


@pytest.mark.parametrize("verb", ["wake", "sleep", "hold"])
def test_a_hold_has_its_author_and_reason_until_the_first_pass_after_its_end_removes_it(verb):
    subject = held(asleep(), verb)
    hold = read_overrides(subject, None, NOW, UTC).last_hold
    assert (hold.until, hold.by, hold.reason) == (END, "dev", "demo")
    assert not a_pass(subject, END - timedelta(seconds=1)).writes
    after = a_pass(subject).result
    assert (after.labels, after.annotations) == (asleep().labels, {})


def test_an_expired_hold_is_no_pending_change():
    step = a_pass(held(asleep()))
    assert (step.only_tidies, is_pending(step)) == (True, False)


@pytest.mark.parametrize("own", [{"labels": {HOLD_UNTIL: END_LABEL}}, {"annotations": {HOLD_UNTIL: END_LABEL}}])
def test_a_users_own_expired_hold_stays(own):
    subject = a_pass(workload(**own)).result
    assert HOLD_UNTIL in {**subject.labels, **subject.annotations}
    assert not a_pass(subject).writes


def test_a_later_hold_gets_neither_the_reason_nor_removed():
    ours = held(asleep())
    theirs = replace(ours, labels={**ours.labels, HOLD_UNTIL: "20270105T003000Z"})
    assert read_overrides(theirs, None, NOW, UTC).note == Note()
    assert read_overrides(ours, Namespace("staging", {HOLD_UNTIL: "20990101T000000Z"}), NOW, UTC).note == Note()
    after = a_pass(theirs).result
    assert (after.labels, after.annotations) == (theirs.labels, {})


def test_another_scalers_expired_hold_is_left_to_that_one():
    assert not a_pass(held(asleep()), owner="other").writes


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("", Note()),
        ("[1]", Note()),
        pytest.param("[" * 100_000, Note(), id="deep"),
        (json.dumps({"until": END_LABEL, "by": 3, "reason": ["x"]}), Note()),
        (json.dumps({"until": END_LABEL, "reason": "a\x1b[2J\nb"}), Note(None, "a [2J b")),
        pytest.param(json.dumps({"until": END_LABEL, "reason": "x" * 9000}), Note(None, "x" * 200), id="long"),
    ],
)
def test_a_note_that_someone_has_edited_is_short_text_or_nothing_and_the_hold_stands(text, note):
    found = read_overrides(workload(labels={HOLD_UNTIL: END_LABEL}, annotations={HOLD_NOTE: text}), None, NOW, UTC)
    assert (found.held_until, found.note) == (END, note)
