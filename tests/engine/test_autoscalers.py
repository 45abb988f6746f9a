"""HorizontalPodAutoscalers with their real controller, and KEDA's ScaledObject as a CRD without one."""

import pytest

from tests.harness.namespace import eventually
from tests.harness.passes import Passes
from tidescale.engine.engine import Engine, Mode

PAUSE = "autoscaling.keda.sh/paused-replicas"


def web(namespace):
    return {"namespace": namespace.name, "name": "web"}


def labels_of(found):
    return found["metadata"].get("labels", {})


def test_each_kind_of_due_moves_the_bounds_and_original_brings_them_back(bare_passes, place):
    place.add("web", 4)
    place.autoscale("web", 3, 8)
    day = [
        ({"min": 5}, (5, 8), 5),
        ({"min": 12}, (12, 12), 12),
        ({"max": 6}, (3, 6), 6),
        ({"max": 2}, (2, 2), 2),
        (7, (7, 7), 7),
        ("50%", (2, 4), 4),
        (0, (3, 8), 0),
        ({"min": 6}, (6, 8), 6),
        ({"max": 0}, (3, 8), 0),
        ("original", (3, 8), 4),
    ]
    for due, bounds, count in day:
        assert bare_passes.apply(due, web(place)).all_failures() == []
        assert (place.bounds("web"), place.counts()["web"]) == (bounds, count), due
        assert not bare_passes.apply(due, web(place)).writes
    assert labels_of(place.api.get(place.autoscaler_path("web"))) == {}
    assert list(place.marks("web")) == ["owner"]


def test_a_preview_says_that_a_count_pins_the_autoscaler(bare_passes, place):
    place.add("web", 4)
    place.autoscale("web", 3, 8)
    lines = bare_passes.run(bare_passes.scaler(5, web(place)), mode=Mode.PREVIEW).lines()
    assert "4 -> 5, HorizontalPodAutoscaler web 3..8 -> 5..5 (no rule applies; a count pins the" in list(lines)[1]
    assert bare_passes.requests("patch") == []


def test_the_real_autoscaler_leaves_it_asleep_and_its_own_scaling_is_nobodys_change(passes, namespace):
    namespace.add("web", 2)
    namespace.add("stopped", 0)
    for name in ("web", "stopped"):
        namespace.autoscale(name, 2, 10)
    target = {"namespace": namespace.name, "name": "*"}
    passes.apply(0, target)
    namespace.api.patch(namespace.autoscaler_path("web"), {"spec": {"minReplicas": 4}})
    eventually(lambda: "ScalingDisabled" in str(namespace.api.get(namespace.autoscaler_path("web"))["status"]))
    assert namespace.counts() == {"web": 0, "stopped": 0}
    passes.apply("original", target)
    assert namespace.counts() == {"web": 4, "stopped": 0}

    passes.apply({"min": 3}, target)
    namespace.api.patch(namespace.autoscaler_path("stopped"), {"spec": {"minReplicas": 5}})
    eventually(lambda: namespace.counts()["stopped"] == 5)
    assert not passes.apply({"min": 3}, target).steps[0].change
    passes.apply("original", target)
    assert namespace.counts() == {"web": 4, "stopped": 0}


def test_someone_elses_bounds_are_treated_like_a_changed_count(bare_passes, place):
    place.add("web", 6)
    declared = {**place.autoscale("web", 2, 10), "metadata": {"name": "web"}, "status": None}

    def edit(**spec):
        place.api.patch(place.autoscaler_path("web"), {"spec": spec}, manager="kubectl-edit")

    def after(due):
        report = bare_passes.apply(due, web(place))
        return place.bounds("web"), report.steps[0].warning

    after({"min": 6})
    edit(minReplicas=1, maxReplicas=40)
    assert after({"min": 6}) == ((6, 40), None)
    after(3)
    edit(maxReplicas=99)
    assert after(3) == ((3, 3), None)
    assert after("original") == ((2, 40), None)

    after({"min": 6})
    declared["spec"] |= {"minReplicas": 1, "maxReplicas": 8}
    place.apply(declared, "--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
    bounds, warning = after({"min": 6})
    assert bounds == (6, 8)
    assert "Flux set minReplicas to 1, which is now the original." in warning
    assert "add /spec/minReplicas to the Kustomization's spec.ignore" in warning
    bare_passes.apply(0, web(place), leaving=True)
    assert (place.bounds("web"), labels_of(place.api.get(place.autoscaler_path("web")))) == ((1, 8), {})


def test_an_autoscaler_whose_workload_has_gone_gets_its_bounds_back(bare_passes, place):
    place.add("web", 4)
    place.autoscale("web", 3, 8)
    bare_passes.apply(20, web(place))
    place.api.delete(place.path("web"))
    bare_passes.apply(20, web(place))
    assert (place.bounds("web"), labels_of(place.api.get(place.autoscaler_path("web")))) == ((3, 8), {})


def test_a_conflict_after_the_bounds_were_written_still_reports_the_whole_change(bare_passes, place):
    place.add("web", 4)
    place.autoscale("web", 3, 8)
    run, scaler = Engine(), bare_passes.scaler({"min": 6}, web(place))
    bare_passes.run(scaler, run, Mode.OBSERVE)
    place.label("web", {"touched": "yes"})
    assert "4 -> 6, HorizontalPodAutoscaler web 3..8 -> 6..8" in list(bare_passes.run(scaler, run).lines())[1]
    assert labels_of(place.api.get(place.autoscaler_path("web")))["tidescale/original"] == "3-8"


def test_a_role_that_cannot_see_autoscalers_is_warned_and_one_that_cannot_patch_them_changes_nothing(bare, place):
    passes = Passes(bare, groups=())
    place.add("web", 4)
    place.autoscale("web", 3, 8)
    place.grant(passes.user, ["get", "list", "patch"])
    assert "cannot see HorizontalPodAutoscalers" in passes.apply("original", web(place)).warnings[0]
    place.grant(passes.user, ["list"], ["horizontalpodautoscalers"], group="autoscaling")
    [failure] = passes.apply(20, web(place)).all_failures()
    assert "lacks the right to patch horizontalpodautoscalers.autoscaling" in failure
    assert place.counts() == {"web": 4}


@pytest.fixture
def scaled_object(bare, place):
    place.add("web", 4)
    made = bare.keda.add(place, "on-queue", {"scaleTargetRef": {"name": "web"}, "maxReplicaCount": 20})
    reference = {key: made[key] for key in ("apiVersion", "kind")} | {"name": "on-queue", "controller": True}
    place.autoscale("web", 1, 20, ownerReferences=[{**reference, "uid": made["metadata"]["uid"]}])

    def state():
        found = bare.keda.get(place, "on-queue")
        spec = found["spec"]
        return spec.get("minReplicaCount"), spec["maxReplicaCount"], found["metadata"].get("annotations", {}).get(PAUSE)

    return state


def test_keda_is_driven_through_its_scaled_object_alone(bare, bare_passes, place, scaled_object):
    day = [
        ({"min": 6}, (6, 20, None)),
        (0, (None, 20, "0")),
        ("50%", (None, 10, None)),
        (3, (3, 3, None)),
        (0, (None, 20, "0")),
    ]
    for due, expected in day:
        bare_passes.apply(due, web(place))
        assert scaled_object() == expected
        # KEDA copies the ScaledObject's labels to its autoscaler.
        labels = labels_of(bare.keda.get(place, "on-queue"))
        place.api.patch(place.autoscaler_path("web"), {"metadata": {"labels": labels}})
        assert not bare_passes.apply(due, web(place)).writes
    bare_passes.apply(0, web(place), leaving=True)
    assert (scaled_object(), labels_of(bare.keda.get(place, "on-queue"))) == ((None, 20, None), {})
    assert {event.resource for event in bare_passes.requests("patch")} == {"deployments", "scaledobjects"}
    assert (place.get("web")["metadata"]["generation"], place.marks("web")) == (1, {})


def test_someone_elses_keda_pause_is_never_lifted(bare, bare_passes, place, scaled_object):
    def pause(count):
        place.api.patch(bare.keda.path(place, "on-queue"), {"metadata": {"annotations": {PAUSE: count}}})

    pause("0")
    for due in (0, "original", 5):
        assert "someone else has paused" in bare_passes.apply(due, web(place)).steps[0].reason
    assert scaled_object() == (None, 20, "0")
    pause(None)
    bare_passes.apply(0, web(place))
    pause("2")
    for due in (0, "original"):
        bare_passes.apply(due, web(place))
        assert scaled_object() == (None, 20, "2")


def test_a_count_comes_back_although_its_autoscaler_was_removed_meanwhile(bare, bare_passes, place, scaled_object):
    place.add("api", 6)
    place.autoscale("api", 2, 10)
    everything = {"namespace": place.name, "name": "*"}
    for due in (0, {"max": 1}):
        bare_passes.apply(due, everything)
    place.scale("web", 0)  # as KEDA would
    place.api.delete(bare.keda.path(place, "on-queue"))
    for name in ("web", "api"):
        place.api.delete(place.autoscaler_path(name))
    bare_passes.apply("original", everything)
    assert place.counts() == {"web": 4, "api": 6}


def test_a_release_that_cannot_see_an_autoscaler_with_moved_bounds_fails(bare, place, bare_passes):
    target = {"namespace": place.name, "name": "*"}
    place.add("web", 2)
    place.autoscale("web", 2, 10)
    bare_passes.apply({"min": 8}, target)
    blind = Passes(bare, groups=())
    place.grant(blind.user, ["get", "list", "patch"])
    report = blind.apply("original", target, owner=bare_passes.user, leaving=True)
    assert "it has an autoscaler, which this user may not list" in report.all_failures()[0]
    bare_passes.apply("original", target, leaving=True)
    assert place.bounds("web") == (2, 10)


def test_a_role_that_may_not_patch_autoscalers_stays_enough_where_the_bounds_are_met(bare, place):
    place.add("web", 2)
    autoscaler = place.autoscale("web", 2, 10)
    kind = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    place.apply({**kind, "metadata": {"name": "web"}, "spec": autoscaler["spec"]})
    limited = Passes(bare, groups=())
    place.grant(limited.user, ["get", "list", "patch"])
    place.grant(limited.user, ["list"], ["horizontalpodautoscalers"], group="autoscaling")
    report = limited.apply({"max": 50}, {"namespace": place.name, "name": "*"})
    assert report.all_failures() == []
    assert any("are out of date" in warning for warning in report.all_warnings())
    assert any("so a hold or an exclusion there is not seen" in warning for warning in report.all_warnings())


def test_a_preview_shows_the_handover_of_a_workload_with_moved_bounds(place, bare_passes):
    place.add("web", 5)
    place.add("other", 1)
    place.autoscale("web", 2, 9)
    web, other = ({"namespace": place.name, "name": name} for name in ("web", "other"))
    bare_passes.apply({"min": 5}, web)
    run = Engine()
    bare_passes.run(bare_passes.scaler({"min": 5}, other), run, Mode.PREVIEW)
    heir = bare_passes.run(bare_passes.scaler({"max": 2}, web, owner="heir"), run, Mode.PREVIEW)
    assert [(step.action, step.expected) for step in heir.steps] == [("hand over", 2)]
