"""Writes that admission changes, refuses or never answers, with real webhooks."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import Namespace, eventually, manifest
from tests.harness.passes import Passes
from tests.harness.webhooks import CONFIGURATIONS, NAME, DeniedError, DownError, configuration, webhook
from tidescale.engine.override import apply_override
from tidescale.kube import client
from tidescale.kube.errors import RefusedError
from tidescale.plan.override import Override, Verb
from tidescale.plan.selection import read_selection

AT_ONCE = timedelta(0)


@pytest.fixture
def due(place, bare_passes, monkeypatch):
    monkeypatch.setattr(client, "Timeouts", functools.partial(client.Timeouts, error=0))

    def apply(replicas, *targets, passes=bare_passes, **fields):
        targets = targets or [{"name": "*", "kind": ["deploy", "pools"]}]
        placed = ({"namespace": place.name, **target} for target in targets)
        return passes.apply(replicas, *placed, owner=bare_passes.user, ready_timeout=AT_ONCE, **fields)

    return apply


def keep_spec(new, old):
    new["spec"] = old["spec"]


def strip(*kept):
    def review(new, _):
        new["metadata"]["labels"] = {
            key: text for key, text in new["metadata"].get("labels", {}).items() if key in kept
        }

    return review


def down(*_):
    raise DownError


@pytest.fixture(params=["answered", "with its reply lost"])
def _replies(request, monkeypatch):
    """A write whose reply is lost is sent again, and then meets a conflict."""
    patch = client.Client.patch

    def twice(self, *arguments):
        patch(self, *arguments)
        return patch(self, *arguments)

    if request.param != "answered":
        monkeypatch.setattr(client.Client, "patch", twice)


@pytest.mark.usefixtures("_replies")
@pytest.mark.parametrize("leaving", [False, True])
def test_a_wake_that_is_overruled_fails_and_keeps_the_original(place, due, leaving):
    place.add("web", 5)
    due(0)
    with webhook(place, keep_spec):
        for _ in range(2):
            report = due("original", leaving=leaving)
            (failure,) = report.all_failures()
            assert "its count was to be 5, and is 0" in failure
            assert "mutating admission webhook" in failure
            assert "0 -> 5" not in "".join(report.lines())
            assert place.marks("web").keys() == {"owner", "original", "applied"}
    assert due("original", leaving=leaving).all_failures() == []
    assert place.counts() == {"web": 5}


@pytest.mark.usefixtures("_replies")
def test_bounds_that_are_overruled_stay_saved(place, due):
    place.add("web", 8)
    place.autoscale("web", 2, 10)
    due({"min": 8})
    with webhook(place, keep_spec):
        assert "was to be 2..10, and is 8..10" in due("original").all_failures()[0]
    assert (due("original").all_failures(), place.bounds("web")) == ([], (2, 10))


@pytest.mark.usefixtures("_replies")
@pytest.mark.parametrize("bounds", [False, True])
def test_labels_that_are_stripped_from_the_write_after_the_counts_lose_no_original(place, due, bounds):
    """That write gives our fields up, for an applier."""

    def strip_once_saved(new, old):
        if "tidescale/original" in old["metadata"].get("labels", ()):
            strip()(new, old)

    place.api.apply(place.path("web"), manifest("web", 5), "helm")
    if bounds:
        spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 9}
        head = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}}
        place.api.apply(place.autoscaler_path("web"), {**head, "spec": spec}, "helm")
    with webhook(place, strip_once_saved):
        assert "did not keep what was written" in due({"min": 7} if bounds else 0).all_failures()[0]
    due("original")
    assert place.bounds("web") == (1, 9) if bounds else place.counts() == {"web": 5}


def test_a_count_that_admission_raises_does_not_become_the_original(place, due):
    place.add("web", 1)
    with webhook(place, lambda new, _: new["spec"].update(replicas=max(new["spec"]["replicas"], 3))):
        assert "its count was to be 0, and is 3" in due(0).all_failures()[0]
    due("original")
    assert place.counts() == {"web": 1}


def test_a_custom_kind_that_is_put_back_by_the_last_write_keeps_its_original(bare, place, due):
    def back_to_sleep(new, _):
        new["spec"]["workers"]["size"] = 0

    bare.pools.add(place, "gpu", {"workers": {"size": 4}})
    due(0)
    with webhook(place, back_to_sleep):
        assert "its count was to be 4, and is 0" in due("original").all_failures()[0]
    due("original")
    assert bare.pools.get(place, "gpu")["spec"]["workers"]["size"] == 4


@pytest.mark.usefixtures("_replies")
def test_where_labels_are_stripped_the_count_goes_back_and_is_not_moved_again(place, due):
    place.add("web", 5)
    place.add("auto", 2)
    place.autoscale("auto", 2, 10)
    with webhook(place, strip()):
        generations = []
        for _ in range(2):
            failures = due({"max": 1}).all_failures()
            assert [("did not keep" in failure) for failure in failures] in ([True], [True, True])
            assert (place.counts(), place.bounds("auto")) == ({"web": 5, "auto": 2}, (2, 10))
            generations.append(place.get("web")["metadata"]["generation"])
    assert generations[0] == generations[1]
    assert (due(0).all_failures(), place.marks("web")["original"]) == ([], "5")


@pytest.mark.parametrize("replicas", [0, 6])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_custom_kind_whose_last_write_is_stripped_gets_its_count_back(
    bare, place, due, replicas, is_lost, monkeypatch
):
    patch = client.Client.patch

    def strip_the_last(new, old):
        if "tidescale/applied" in new["metadata"].get("labels", ()):
            strip()(new, old)

    def lose_its_reply(self, path, body, *rest):
        if is_lost and isinstance(body, dict) and body["metadata"].get("labels", {}).get("tidescale/applied"):
            patch(self, path, body, *rest)
        return patch(self, path, body, *rest)

    bare.pools.add(place, "gpu", {"workers": {"size": 5}})
    monkeypatch.setattr(client.Client, "patch", lose_its_reply)
    with webhook(place, strip_the_last):
        failures = due(replicas).all_failures()
    due("original")
    assert bare.pools.get(place, "gpu")["spec"]["workers"]["size"] == 5
    assert ["It has its own count back, 5." in failure for failure in failures] == [True]


@pytest.mark.usefixtures("_replies")
@pytest.mark.parametrize("first", [0, 6])
@pytest.mark.parametrize("then", ["original", 3, "hold"])
def test_a_write_of_labels_alone_that_strips_the_saved_original_puts_the_count_back(
    bare, place, bare_passes, due, first, then
):
    place.add("web", 5)
    bare.pools.add(place, "gpu", {"workers": {"size": 5}})
    due(first)
    with webhook(place, strip()):
        if then == "hold":
            now, selection = datetime.now(UTC), read_selection(["deploy/web", "pools/gpu"], place.name)
            outcome = apply_override(bare_passes.connect(), Override(Verb.HOLD, now, now + timedelta(1)), selection)
        else:
            outcome = due(then)
    due("original")
    assert (place.counts(), bare.pools.get(place, "gpu")["spec"]["workers"]["size"]) == ({"web": 5}, 5)
    assert "did not keep what was written" in outcome.all_failures()[-1]


@pytest.mark.usefixtures("_replies")
def test_a_write_of_labels_alone_that_strips_the_saved_bounds_puts_them_back(place, due):
    place.add("web", 8)
    place.autoscale("web", 2, 10)
    due({"min": 8})
    place.kubectl("label", "hpa/web", "tidescale/subject-")
    with webhook(place, strip(), resources=["horizontalpodautoscalers"]):
        failures = due({"min": 8}).all_failures()
    due("original")
    assert place.bounds("web") == (2, 10)
    assert "It has its own bounds back, 2..10." in failures[0]


@pytest.mark.parametrize(
    ("review", "done"),
    [(strip(), "It has its own count back, 12."), (keep_spec, "Its own count, 12, is saved in tidescale/original.")],
)
def test_the_write_that_keeps_an_original_safe_outlasts_conflicts(place, due, monkeypatch, review, done):
    patch, conflicts = client.Client.patch, [RefusedError("a stand-in for a conflict", 409)] * 2

    def conflicting(self, path, body, *rest):
        if "uid" in body["metadata"] and conflicts:
            raise conflicts.pop()
        return patch(self, path, body, *rest)

    place.add("web", 12)
    monkeypatch.setattr(client.Client, "patch", conflicting)
    with webhook(place, review):
        (failure,) = due("50%").all_failures()
    assert (place.counts(), conflicts) == ({"web": 12}, [])
    assert done in failure


@pytest.mark.parametrize(("manager", "count", "bounds"), [("helm", 26, (2, 30)), ("kubectl", 5, (2, 10))])
def test_what_is_put_back_does_not_overwrite_a_deploy_that_came_first(place, due, monkeypatch, manager, count, bounds):
    patch = client.Client.patch
    deploys = {place.path("web"): {"replicas": 26}, place.autoscaler_path("auto"): {"maxReplicas": 30}}

    def after_a_deploy(self, path, body, *rest):
        if "uid" in body["metadata"] and path in deploys:
            place.api.patch(path, {"spec": deploys.pop(path)}, manager)
        return patch(self, path, body, *rest)

    place.add("web", 5)
    place.add("auto", 4)
    place.autoscale("auto", 2, 10)
    monkeypatch.setattr(client.Client, "patch", after_a_deploy)
    with webhook(place, strip()):
        failures = due(4).all_failures()
    assert (place.counts()["web"], place.bounds("auto")) == (count, bounds)
    assert {"A deploy has changed it since" in failure for failure in failures} == {manager == "helm"}


def test_another_pass_that_moves_an_autoscaled_count_is_not_taken_for_admission(place, due, monkeypatch):
    """Both write the same labels, since those name no count where an autoscaler sets it."""
    patch = client.Client.patch

    def after_the_other_pass(self, path, *rest):
        if "/deployments/" in path:
            monkeypatch.setattr(client.Client, "patch", patch)
            assert due({"max": 2}).all_failures() == []
        return patch(self, path, *rest)

    place.add("web", 4)
    place.autoscale("web", 3, 9)
    monkeypatch.setattr(client.Client, "patch", after_the_other_pass)
    assert due({"min": 6}).all_failures() == []
    assert (place.counts(), place.bounds("web")) == ({"web": 6}, (6, 9))


def test_a_webhook_that_knows_only_the_first_three_labels_costs_a_warning(place, due):
    place.add("web", 5)
    with webhook(place, strip("tidescale/owner", "tidescale/original", "tidescale/applied")):
        report = due(0)
    assert (report.all_failures(), place.counts()) == ([], {"web": 0})
    assert "tidescale/subject" in report.all_warnings()[0]


def test_wakes_that_a_sleeping_webhook_blocks_succeed_once_it_is_up(bare, place, due):
    def until_its_server_is_up(*_):
        if not place.counts()["hook"]:
            raise DownError

    for name in ("hook", "web"):
        place.add(name, 2)
    due(0)
    # This role may use /scale for the webhook's server alone, so the other has to be tried again.
    limited = Passes(bare, groups=())
    place.grant(limited.user, ["get", "list", "patch"], ["deployments"])
    place.grant(limited.user, ["patch"], ["deployments/scale"], names=["hook"])
    with webhook(place, until_its_server_is_up):
        report = due("original", {"name": "*", "kind": "deploy"}, passes=limited)
    assert (report.all_failures(), place.counts()) == ([], {"hook": 2, "web": 2})
    assert [step.change for step in report.steps] == [2, 2]
    assert place.marks("hook").keys() == {"owner"}


@pytest.mark.parametrize("by", ["a pass", "a destroy", "wake", "release"])
def test_a_webhook_that_stays_down_is_named_and_the_workload_wakes_all_the_same(
    place, bare_passes, due, by, monkeypatch
):
    monkeypatch.setattr("tidescale.engine.apply._WEBHOOKS_START", AT_ONCE)
    place.add("web", 5)
    due(0)
    with webhook(place, down):
        if by in ("wake", "release"):
            now = datetime.now(UTC)
            override = Override(Verb(by), now, now + timedelta(hours=1) if by == "wake" else None)
            cluster = bare_passes.connect()
            (failure,) = apply_override(cluster, override, read_selection(["deploy/web"], place.name)).all_failures()
        else:
            (failure,) = due({"min": 8}, leaving=by == "a destroy").all_failures()
    assert f"woken through /scale, but keeps its old labels, as the admission webhook {NAME} fails closed" in failure
    assert "failurePolicy" in failure
    assert place.counts() == {"web": 5}
    assert (due("original").all_failures(), place.counts()) == ([], {"web": 5})


def test_a_webhook_that_says_no_is_obeyed(place, due):
    def freeze(*_):
        raise DeniedError("a change freeze")

    place.add("web", 5)
    due(0)
    with webhook(place, freeze):
        (failure,) = due("original").all_failures()
    assert (NAME in failure, "a change freeze" in failure, place.counts()) == (True, True, {"web": 0})


def test_a_silent_webhook_holds_up_no_other_namespace_nor_its_next_order(bare, bare_passes):
    stuck, healthy = Namespace(bare, f"{bare_passes.user}-a"), Namespace(bare, f"{bare_passes.user}-b")
    for number in range(48):
        stuck.add(f"app-{number}", 1)
    for name in ("db", "web"):
        healthy.add(name, 1)
    where, answer = f"{bare_passes.user}-*", threading.Event()
    targets = {"namespace": where, "name": "web", "order": -1}, {"namespace": where, "name": "*"}
    with webhook(stuck, lambda *_: answer.wait(), timeout=30), ThreadPoolExecutor() as threads:
        night = threads.submit(bare_passes.apply, 0, *targets, ready_timeout=AT_ONCE)
        try:
            eventually(lambda: healthy.counts() == {"db": 0, "web": 0})
            assert [event.code for event in bare_passes.requests("patch")] == [200, 200]
        finally:
            answer.set()
        night.result()
    assert set(stuck.counts().values()) == {0}


@pytest.mark.parametrize("duty", ["priority", "webhook", "api"])
def test_only_a_literal_name_takes_to_zero_what_the_cluster_depends_on(bare, place, bare_passes, due, duty, request):
    template = manifest("core", 2)["spec"]["template"]
    if duty == "priority":
        template["spec"]["priorityClassName"] = "system-cluster-critical"
    else:
        # Headless, so that the API server has no address to call.
        spec = {"clusterIP": "None", "selector": {"app": "core"}, "ports": [{"port": 443}]}
        place.api.create(f"/api/v1/namespaces/{place.name}/services", {"metadata": {"name": "front"}, "spec": spec})
        service = {"service": {"namespace": place.name, "name": "front"}}
        path, body = CONFIGURATIONS, configuration(place.name, service)
        if duty == "api":
            priorities = {"groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": True}
            spec = {"group": "metrics.example.com", "version": "v1", **priorities, **service}
            path = "/apis/apiregistration.k8s.io/v1/apiservices"
            body = {"metadata": {"name": "v1.metrics.example.com"}, "spec": spec}
        place.api.create(path, body)
        request.addfinalizer(lambda: place.api.delete(f"{path}/{body['metadata']['name']}"))
    place.add("core", 2, template=template)
    place.add("web", 2)

    due(0, {"name": "core"}, {"name": "web"})
    assert place.counts() == {"core": 0, "web": 0}
    due(0)
    assert place.counts() == {"core": 2, "web": 0}
    reason = {"priority": "has the priority system-cluster-critical", "webhook": f"serves the webhook {NAME}"}
    assert reason.get(duty, "serves the API v1.metrics.example.com") in "".join(due(0).lines())

    due({"max": 1})
    assert place.counts() == {"core": 1, "web": 1}
    now = datetime.now(UTC)
    everything = read_selection([], place.name, everything=True)
    apply_override(bare_passes.connect(), Override(Verb.SLEEP, now, now + timedelta(1)), everything)
    assert place.counts() == {"core": 1, "web": 0}


def test_where_annotations_are_stripped_a_recipe_is_undone_and_the_pass_fails(bare, place, due):
    def review(new, _):
        new["metadata"].pop("annotations", None)

    bare.pools.add(place, "cache", own := {"mode": "Large", "workers": {"size": 5}})
    target = {"name": "*", "kind": "pools", "recipe": {"sleep": {"/spec/mode": "Off"}}}
    with webhook(place, review):
        for _ in range(2):
            (failure,) = due(0, target).all_failures()
            assert "tidescale/saved" in failure
            found = bare.pools.get(place, "cache")
            assert (found["spec"], found["metadata"]["generation"]) == (own, 3)
    for replicas, spec in ((0, own | {"mode": "Off"}), ("original", own)):
        assert (due(replicas, target).all_failures(), bare.pools.get(place, "cache")["spec"]) == ([], spec)


def test_the_labels_of_a_recipe_whose_record_has_gone_are_not_taken_for_those_of_scale(bare, place, due):
    bare.pools.add(place, "cache", {"mode": "Large", "workers": {"size": 5}})
    target = {"name": "*", "kind": "pools", "recipe": {"sleep": {"/spec/mode": "Off"}}}
    due(0, target)
    place.kubectl("annotate", "pools/cache", "tidescale/saved-")
    for replicas in (0, "original"):
        assert "tidescale/saved" in due(replicas, target).all_failures()[0]
    assert bare.pools.get(place, "cache")["spec"] == {"mode": "Off", "workers": {"size": 5}}


def test_a_recipes_wake_that_is_overruled_fails_and_keeps_what_was_overwritten(bare, place, due):
    bare.pools.add(place, "cache", {"mode": "Large"})
    target = {"name": "*", "kind": "pools", "recipe": {"sleep": {"/spec/mode": "Off"}}}
    due(0, target)
    with webhook(place, keep_spec):
        for _ in range(2):
            assert "mutating admission webhook" in due("original", target).all_failures()[0]
    assert due("original", target).all_failures() == []
    assert bare.pools.get(place, "cache")["spec"] == {"mode": "Large"}
