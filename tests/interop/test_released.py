"""The released commit's own code, from git's history. CI has its stored state alone, in tests/resources/formats."""

from tests.harness.keep_awake import hold_marks, keeping_awake
from tests.harness.stack import MORNING, NEXT_NIGHT, NIGHT
from tests.released.checkout import extract


def test_what_the_release_put_to_sleep_wakes_sleeps_again_and_is_released(stack, namespace, tmp_path):
    released = extract(tmp_path / "released")
    namespace.add("web", 3)
    namespace.add("api", 4)
    namespace.autoscale("api", 2, 6)
    namespace.add("db", 2, kind="StatefulSet")
    awake = namespace.counts()

    stack.up(env=released)
    stack.refresh(at=NIGHT, env=released)
    assert namespace.counts() == dict.fromkeys(awake, 0)
    assert "subject" not in namespace.all_marks("web"), "The release writes no such label, so it did not run."

    stack.refresh(at=MORNING)
    assert (namespace.counts(), namespace.bounds("api")) == (awake, (2, 6))
    stack.up("--expect-no-changes", at=MORNING)
    stack.refresh(at=NEXT_NIGHT)
    assert namespace.counts() == dict.fromkeys(awake, 0)
    stack.destroy()
    assert (namespace.counts(), namespace.all_marks("web")) == (awake, {})


def test_the_release_keeps_off_what_keep_awake_holds_and_puts_it_to_sleep_again(stack, namespace, tmp_path):
    released = extract(tmp_path / "released")
    namespace.add("web", 3)
    namespace.add("held", 2)
    stack.up(at=NIGHT, env=released)
    namespace.label("held", {"tidescale/hold-until": "20000101T000000Z"})
    with keeping_awake(namespace, now=NIGHT):
        before = len(stack.writes())
        stack.refresh(at=NIGHT, env=released)
        assert (stack.writes()[before:], namespace.counts()) == ([], {"web": 3, "held": 2})
    assert (hold_marks(namespace, "web"), namespace.counts()) == ({}, {"web": 3, "held": 2})
    stack.refresh(at=NIGHT, env=released)
    assert namespace.counts() == {"web": 0, "held": 0}
    stack.refresh(at=MORNING, env=released)
    assert namespace.counts() == {"web": 3, "held": 2}
