import time

import pytest

from tests.harness.custom import Custom
from tests.harness.kubeconfigs import write_kubeconfig
from tests.harness.namespace import Namespace, manifest
from tests.harness.passes import Passes
from tests.harness.proxies import faulty_front
from tidescale.engine.engine import Engine, Mode
from tidescale.kube.connection import Connection
from tidescale.sandbox import Sandbox


def of_kind(place, kind, **more):
    return {"namespace": place.name, "name": "*", "kind": kind, **more}


@pytest.mark.parametrize(
    "spelling", ["ro", "Rollout", "rollouts.argoproj", "rollouts.argoproj.io", "rollouts.v1alpha1.argoproj.io"]
)
def test_a_kind_with_a_scale_sleeps_and_wakes_under_any_of_kubectls_spellings(bare, bare_passes, place, spelling):
    bare.rollouts.add(place, "web", {"replicas": 3})
    place.add("web", 5)
    bare_passes.apply(0, of_kind(place, spelling))
    asleep = bare.rollouts.get(place, "web")
    assert (asleep["spec"]["replicas"], asleep["metadata"]["labels"]["tidescale/original"]) == (0, "3")
    assert [event.subresource for event in bare_passes.requests("patch")] == ["", "scale", ""]
    assert not bare_passes.apply(0, of_kind(place, spelling)).writes
    bare_passes.apply("original", of_kind(place, spelling))
    assert (bare.rollouts.get(place, "web")["spec"]["replicas"], place.counts()) == (3, {"web": 5})


def test_a_count_may_be_anywhere_in_the_spec_and_a_deployer_is_still_recognised(bare, bare_passes, place):
    def deploy(size):
        place.apply(bare.pools.document("gpu", {"workers": {"size": size}}), "--server-side", "--force-conflicts")

    deploy(5)
    bare_passes.apply(0, of_kind(place, "pools"))
    deploy(2)
    assert "which is now the original" in bare_passes.apply(0, of_kind(place, "pools")).steps[0].warning
    bare_passes.apply("original", of_kind(place, "pools"))
    assert bare.pools.get(place, "gpu")["spec"] == {"workers": {"size": 2}}


@pytest.mark.parametrize("writes_done", [0, 1, 2])
@pytest.mark.parametrize(("before", "cut_off"), [("original", 9), (9, 5), (0, 9), (9, "original")])
def test_a_pass_cut_off_between_its_writes_loses_no_original(
    bare, bare_passes, place, tmp_path, before, cut_off, writes_done
):
    bare.pools.add(place, "gpu", {"workers": {"size": 3}})
    target = of_kind(place, "pools")
    bare_passes.apply(before, target)
    with faulty_front(bare) as front:
        front.faults += [("PATCH", None)] * writes_done + [("PATCH", (400, {}))]
        bare_passes.connection = Connection(
            write_kubeconfig(tmp_path / "c", "it", it=({"server": f"http://{front.address}"}, {}))
        )
        assert bare_passes.apply(cut_off, target).all_failures()
        bare_passes.apply("original", target)
    assert bare.pools.get(place, "gpu")["spec"] == {"workers": {"size": 3}}


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("rolouts", "Did you mean 'rollouts'?"),
        ("controllerrevisions", "ControllerRevision.apps has no /scale subresource"),
    ],
)
def test_an_unknown_kind_fails_without_waking_what_the_scaler_had(bare, bare_passes, place, kind, message):
    bare.rollouts.add(place, "web", {"replicas": 3})
    history = bare_passes.apply(0, of_kind(place, "ro")).history
    report = bare_passes.run(bare_passes.scaler(0, of_kind(place, kind)), history=history)
    assert [message in failure for failure in report.all_failures()] == [True]
    assert (bare.rollouts.get(place, "web")["spec"]["replicas"], report.history.held) == (0, history.held)
    leaving = bare_passes.run(bare_passes.scaler(0, of_kind(place, kind), leaving=True), history=report.history)
    assert (leaving.all_failures(), bare.rollouts.get(place, "web")["spec"]["replicas"]) == ([], 3)


def test_an_object_without_a_count_fails_alone(bare, bare_passes, place):
    bare.pools.add(place, "empty", {})
    bare.pools.add(place, "gpu", {"workers": {"size": 3}})
    [failure] = bare_passes.apply(0, of_kind(place, "pools")).all_failures()
    assert "pool.example.com/empty: cannot read its count" in failure
    assert bare.pools.get(place, "gpu")["spec"]["workers"]["size"] == 0


def test_a_cron_job_is_suspended_at_zero_and_resumed_only_if_we_suspended_it(passes, namespace):
    jobs = f"/apis/batch/v1/namespaces/{namespace.name}/cronjobs"
    for name in ("running", "stopped"):
        namespace.kubectl("create", "cronjob", name, "--image=app:1", "--schedule=0 0 1 1 *")
    namespace.api.patch(f"{jobs}/stopped", {"spec": {"suspend": True}})

    def suspended_after(due):
        report = passes.apply(due, of_kind(namespace, "cj"))
        return [job["spec"]["suspend"] for job in namespace.api.get(jobs)["items"]], list(report.lines())

    states, lines = suspended_after(0)
    assert states == [True, True]
    assert f"  scaled {namespace.name}/cronjob/running: running -> suspended (no rule applies)" in lines
    assert suspended_after(5)[0] == [False, True]
    namespace.api.patch(f"{jobs}/running", {"spec": {"suspend": True}})
    assert [suspended_after(due)[0] for due in (5, 0, "original")] == [[True, True]] * 3


def test_a_selector_skips_what_another_controller_owns_and_says_why(passes, namespace):
    namespace.add("web", 2)
    namespace.kubectl("rollout", "status", "deployment/web")
    alone = {**manifest("alone", 2), "kind": "ReplicaSet"}
    namespace.api.create(namespace.collection("ReplicaSet"), alone)
    report = passes.apply(0, of_kind(namespace, "rs"))
    assert any("Deployment web controls it" in line for line in report.lines())
    counts = [one["spec"]["replicas"] for one in namespace.api.get(namespace.collection("ReplicaSet"))["items"]]
    assert counts == [0, 2]


@pytest.mark.server
def test_a_kind_and_keda_that_are_installed_during_a_command_are_found():
    with Sandbox(nodes=0, controllers=False) as sandbox:
        place, passes, run = Namespace(sandbox), Passes(sandbox), Engine()
        scaler = passes.scaler(0, {"namespace": place.name, "name": "*", "kind": ["deploy", "herds"]})
        assert "has no kind 'herds'" in passes.run(scaler, run).all_failures()[0]
        herds = Custom(sandbox, "example.com", "v1", "Herd", "herds", ".spec.size")
        keda = Custom(sandbox, "keda.sh", "v1alpha1", "ScaledObject", "scaledobjects")
        herds.add(place, "goats", {"size": 3})
        place.add("web", 2)
        keda.add(place, "web", {"scaleTargetRef": {"name": "web"}})
        report = run.run(passes.stored(scaler), scaler.now, Mode.APPLY, time.monotonic())
        assert (report.all_failures(), herds.get(place, "goats")["spec"]) == ([], {"size": 0})
        assert keda.get(place, "web")["metadata"]["annotations"] == {"autoscaling.keda.sh/paused-replicas": "0"}
