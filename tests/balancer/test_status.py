from dataclasses import replace

import pytest

from tidescale.balancer.slots import slots_for
from tidescale.balancer.status import BalancerState, Rollout, ServiceState, status_of, version_of
from tidescale.errors import InputError
from tidescale.kube.pods import read_pod
from tidescale.plan.stateful_set import Pod

ROLLOUT = Rollout(2, "app=lb", "haproxy:3.2")
FRONT = ServiceState("192.0.2.1", 80)
UP = Pod("ns", "up", images={"sidecar": "proxy:stable", "haproxy": "mirror.example.com/haproxy:3.2"})
STARTING = replace(UP, trouble="is not ready")
UNPLACED = replace(UP, trouble="cannot be scheduled (no room)", scheduled=False, unplaced=True)
CRASHING = replace(STARTING, fault=("CrashLoopBackOff", "it crashes"))
EVICTED = replace(STARTING, fault=("Evicted", "no disk"), ended=True)
STOPPING = replace(CRASHING, terminating=True)
STALLED = ("ProgressDeadlineExceeded", "too slow")


@pytest.mark.parametrize(
    ("rollout", "front", "pods", "expected"),
    [
        (None, FRONT, [], ("pending", False, "NotFound")),
        ({}, None, [UP, UP], ("pending", False, "NotFound")),
        ({"is_first": True}, FRONT, [UNPLACED], ("pending", False, "Unschedulable")),
        ({"is_first": True}, FRONT, [STARTING], ("provisioning", False, None)),
        ({}, ServiceState(None, 80), [UP, UP], ("provisioning", False, None)),
        ({}, FRONT, [UP, UP], ("provisioned", True, None)),
        ({}, FRONT, [UP, UP, STOPPING, EVICTED], ("provisioned", True, None)),
        ({"desired": 0, "error": STALLED}, FRONT, [STOPPING], ("provisioned", False, None)),
        ({"is_current": False}, FRONT, [UP, UP], ("scaling", True, None)),
        ({}, FRONT, [UP, UP, UP], ("scaling", True, None)),
        ({}, FRONT, [UP, UNPLACED], ("scaling", True, "Unschedulable")),
        ({"old_pods": 2}, FRONT, [UP, UP, STARTING], ("upgrading", True, None)),
        ({"old_pods": 2}, FRONT, [UP, UP, CRASHING], ("failed", True, "CrashLoopBackOff")),
        ({}, FRONT, [UP, STARTING, EVICTED], ("scaling", True, None)),
        ({}, FRONT, [EVICTED], ("failed", False, "Evicted")),
        ({"error": STALLED}, FRONT, [STARTING], ("failed", False, "ProgressDeadlineExceeded")),
        ({"deleting": True}, FRONT, [UP, UP], ("deleting", False, None)),
        ({}, replace(FRONT, deleting=True), [UP, UP], ("deleting", False, None)),
    ],
)
def test_the_phase_follows_from_what_was_observed(rollout, front, pods, expected):
    status = status_of(BalancerState(None if rollout is None else replace(ROLLOUT, **rollout), front, tuple(pods)))
    assert (status.phase, status.ready, status.error_reason) == expected


def test_the_version_is_the_old_one_until_its_last_pod_has_gone():
    old = replace(UP, images={"haproxy": "haproxy:3.0"})
    assert status_of(BalancerState(ROLLOUT, FRONT, (UP, old))).version == "3.0"
    assert status_of(BalancerState(ROLLOUT, FRONT, (UP, replace(old, terminating=True)))).version == "3.2"
    images = ("example.com:5000/haproxy", "example.com:5000/haproxy:3.0-alpine@sha256:ab", "haproxy@sha256:ab")
    assert list(map(version_of, images)) == [None, "3.0-alpine", None]


def test_a_pod_that_is_running_between_two_crashes_has_failed():
    container = {
        "ready": False,
        "state": {"running": {}},
        "lastState": {"terminated": {"reason": "Error", "exitCode": 2}},
    }
    raw = {"metadata": {"namespace": "ns", "name": "a"}, "spec": {"containers": []}}
    pod = read_pod({**raw, "status": {"phase": "Running", "containerStatuses": [container]}})
    assert pod.fault == ("Error", "the pod a is not ready (Error): exit code 2")


def test_slots_leave_room_above_the_peak():
    assert [slots_for(peak, None) for peak in (None, 0, 3, 16, 17, 100)] == [100, 32, 32, 32, 64, 256]
    assert slots_for(10, 12) == 12
    with pytest.raises(InputError, match="the backend's schedule reaches 20 pods"):
        slots_for(20, 12)
    with pytest.raises(InputError, match="over the limit"):
        slots_for(100_000, None)
