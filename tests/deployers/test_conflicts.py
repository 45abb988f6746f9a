"""No deploy fails because a schedule is acting. Helm is real; `kubectl apply --server-side` is any other applier."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import eventually, manifest
from tidescale.engine import echoes
from tidescale.engine.engine import Mode
from tidescale.engine.override import apply_override
from tidescale.kube import writer
from tidescale.kube.errors import RefusedError
from tidescale.plan.override import Override, Verb
from tidescale.plan.selection import read_selection

APPLY = ("--server-side", "--field-manager=ci")


@pytest.fixture
def override(namespace, passes):
    def run(verb, *names, **fields):
        now = datetime.now(UTC).replace(microsecond=0)
        until = None if verb in (Verb.RELEASE, Verb.RESUME) else now + timedelta(hours=1)
        selection = read_selection(["deploy", *names], namespace.name)
        outcome = apply_override(passes.connect(), Override(verb, now, until, **fields), selection)
        assert outcome.all_failures() == []

    return run


def owners(found, *path):
    def has(fields):
        for key in path:
            fields = (fields or {}).get(f"f:{key}")
        return fields is not None

    return {entry["manager"] for entry in found["metadata"]["managedFields"] if has(entry["fieldsV1"])}


@pytest.mark.parametrize(
    ("replicas", "count", "bounds"), [(0, 0, (3, 9)), ({"min": 8}, 8, (8, 9)), ({"max": 1}, 1, (1, 1)), (5, 5, (5, 5))]
)
def test_helm_upgrades_and_rolls_back_and_the_last_count_deployed_is_the_mornings(
    namespace, helm, due, replicas, count, bounds
):
    helm.deploy("plain", 2)
    helm.deploy("auto", (2, 10))
    due(replicas)
    helm.deploy("plain", 3)
    helm.deploy("auto", (3, 9))
    due(replicas)
    assert (namespace.counts()["plain"], namespace.bounds("auto")) == (count, bounds)
    helm.deploy("plain", 4)
    helm.deploy("auto", (4, 12))
    due(replicas)
    helm.rollback("plain")
    helm.rollback("auto")
    due(replicas)
    due("original")
    assert (namespace.counts()["plain"], namespace.bounds("auto")) == (3, (3, 9))
    # The autoscaler's controller writes this count too, and may still act on the bounds of a moment ago.
    eventually(lambda: namespace.counts()["auto"] >= 3)

    due(replicas)
    due("original", leaving=True)
    helm.deploy("plain", 6)
    helm.deploy("auto", (6, 7))
    helm.rollback("plain")
    assert (namespace.counts()["plain"], namespace.bounds("auto")) == (3, (6, 7))


@pytest.mark.parametrize("verb", [Verb.SLEEP, Verb.WAKE, Verb.HOLD])
def test_a_hold_outlasts_helm_and_what_was_deployed_under_it_is_the_original(namespace, helm, due, override, verb):
    helm.deploy("web", 2)
    due("original" if verb is Verb.SLEEP else 0)
    override(verb, "web")
    helm.deploy("web", 3)
    helm.deploy("web", 4)
    helm.rollback("web")
    assert [step.action for step in due(0).steps] == ["spare"]
    override(Verb.RESUME, "web")
    due(0)
    due("original")
    assert namespace.counts() == {"web": 3}


def test_a_deploy_of_the_very_floor_is_a_new_original_but_a_repeated_zero_is_not(namespace, helm, due):
    helm.deploy("web", 2)
    for replicas, deployed in (({"min": 8}, 8), (0, 0)):
        due(replicas)
        helm.deploy("web", deployed)
        warnings = due("original").all_warnings()
        assert namespace.counts() == {"web": 8}
        assert ["Helm deployed replicas with the value" in one for one in warnings] == ([True] if deployed == 0 else [])


def test_only_a_workload_that_is_applied_on_the_server_costs_a_second_write(namespace, passes, due):
    namespace.add("created", 2)
    namespace.apply(manifest("client-side", 2))
    namespace.apply(manifest("server-side", 2), *APPLY)
    for _ in range(2):
        due(0)
    assert sorted(passes.scaled()) == ["client-side", "created", "server-side", "server-side"]
    assert owners(namespace.get("server-side"), "spec") - {"ci"} == set()


def test_an_applier_of_nothing_but_the_count_meets_no_conflict_either(namespace, due):
    namespace.add("web", 2)
    only = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    namespace.apply({**only, "spec": {"replicas": 3}}, *APPLY, "--force-conflicts")
    due(0)
    due("original")
    namespace.apply({**only, "spec": {"replicas": 4}}, *APPLY)
    assert namespace.counts() == {"web": 4}


def test_what_newer_pulumi_creates_on_the_clients_side_is_given_up_too(namespace, due):
    namespace.api.create(f"{namespace.collection()}?fieldManager=pulumi-kubernetes", manifest("web", 2))
    due(0)
    assert owners(namespace.get("web"), "spec", "replicas") == set()


def test_a_cron_jobs_suspension_and_an_overrides_marks_are_given_up(namespace, due, override):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}}
    spec = {"schedule": "0 3 29 2 *", "suspend": False, "jobTemplate": {"spec": {"template": pod}}}
    job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "job"}, "spec": spec}
    web = manifest("web", 2, labels={"tidescale/exclude": "false"})
    for document in (job, web):
        namespace.apply(document, *APPLY)
    due(0, target={"kind": ["cj", "deploy"]})
    override(Verb.RELEASE, "web", exclude=True)
    for document in (job, web):
        namespace.apply(document, *APPLY)
    assert namespace.marks("web") == {"exclude": "false"}


def test_our_labels_outlast_an_applier_that_once_repeated_them(namespace, due):
    namespace.apply(manifest("web", 5), *APPLY)
    due(0)
    namespace.apply(manifest("web", 0, labels=namespace.get("web")["metadata"]["labels"]), *APPLY)
    namespace.apply(manifest("web", None), *APPLY)
    due("original")
    assert namespace.counts() == {"web": 5}


@pytest.mark.parametrize("then", ["a pass", "a pass whose targets have moved on", "a destroy", "release"])
def test_what_was_left_in_conflict_is_mended(namespace, helm, passes, due, override, monkeypatch, then):
    helm.deploy("plain", 2)
    helm.deploy("auto", (2, 10))
    with monkeypatch.context() as cut_off:
        cut_off.setattr(writer, "mending_patch", lambda *_: [])
        due({"min": 4})
        if then != "a pass":
            due("original", leaving=True)
    with pytest.raises(AssertionError, match='conflict with "tidescale"'):
        helm.deploy("plain", 3)

    if then == "a pass":
        preview = passes.run(passes.scaler({"min": 4}, {"namespace": namespace.name, "name": "*"}), mode=Mode.PREVIEW)
        assert f"  would mend {namespace.name}/deployment/auto: deploys no longer conflict" in "\n".join(
            preview.lines()
        )
        due({"min": 4})
        assert not due({"min": 4}).writes
    elif then == "release":
        override(Verb.RELEASE, "plain", "auto")
    else:
        due("original", leaving=then == "a destroy", target={} if then == "a destroy" else {"name": "other"})
    helm.deploy("plain", 3)
    helm.deploy("auto", (3, 10))
    assert (namespace.counts()["plain"], namespace.bounds("auto")) == (3, (3, 10))


def test_fields_that_cannot_be_given_up_are_a_warning_and_fail_a_release(namespace, passes, due, monkeypatch):
    def refuse(*_):
        raise RefusedError("the API server answered 400: no", 400)

    namespace.apply(manifest("web", 2), *APPLY)
    monkeypatch.setattr("tidescale.kube.writer.mending_patch", refuse)
    assert "a deploy may conflict with tidescale" in due(0).all_warnings()[0]
    assert namespace.counts() == {"web": 0}
    report = passes.apply("original", {"namespace": namespace.name, "name": "*"}, leaving=True)
    assert "a deploy may conflict with tidescale" in report.all_failures()[0]
    assert namespace.counts() == {"web": 2}


def test_argo_cd_can_ignore_our_fields_because_they_stay_ours_while_a_schedule_acts(namespace, due):
    """kubectl stands in for Argo CD, under its field manager's name."""
    namespace.apply(manifest("server-side", 2), "--server-side", "--field-manager=argocd-controller")
    namespace.apply(manifest("client-side", 2), "--field-manager=argocd-controller")
    due(0)
    assert [owners(one, "spec", "replicas") for one in namespace.workloads()] == [{"tidescale"}] * 2
    due("original")
    assert owners(namespace.get("server-side"), "spec", "replicas") == set()


def test_the_controllers_own_updates_do_not_keep_a_fleet_in_conflict(namespace, due):
    for number in range(12):
        namespace.apply(manifest(f"web-{number}", 1), *APPLY)
    eventually(lambda: all(one["status"].get("readyReplicas") for one in namespace.workloads()))
    assert due(0).all_warnings() == []
    assert all(owners(one, "spec") == {"ci"} for one in namespace.workloads())


@pytest.mark.parametrize("manager", ["pulumi-kubernetes-0a1b", "kustomize-controller"])
@pytest.mark.parametrize(("morning", "count"), [("original", 5), ({"min": 8}, 8)])
def test_a_deployer_that_read_before_the_wake_and_writes_after_it_undoes_nothing(
    namespace, due, monkeypatch, manager, morning, count
):
    """kubectl stands in for one that ignores a field by writing back the value that it has just read."""
    flags = "--server-side", f"--field-manager={manager}"
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "auto"}

    def deploy(replicas, high):
        spec = {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": high}
        kind = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
        namespace.apply(manifest("web", replicas), *flags)
        namespace.apply({**kind, "metadata": {"name": "auto"}, "spec": spec}, *flags)

    namespace.add("auto", 1)
    deploy(5, 9)
    due({"max": 1})
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(echoes, "_wait", lambda: deploy(1, 1))
        due(morning)
    assert (namespace.counts()["web"], namespace.bounds("auto")[1]) == (count, 9)
    due("original")
    assert (namespace.counts()["web"], namespace.bounds("auto")) == (5, (1, 9))


@pytest.mark.parametrize("undone_by", ["a deployer", "another pass"])
def test_putting_labels_back_after_an_echo_loses_nothing_to_a_pass_that_comes_between(
    namespace, due, monkeypatch, undone_by
):
    namespace.apply(manifest("web", 3), "--server-side", "--field-manager=pulumi-kubernetes")
    namespace.autoscale("web", 2, 10)
    monkeypatch.setattr(echoes, "_wait", lambda: None)
    due(0)
    read_again, waits, reads = echoes.read_again, [], []

    def undo():
        if not waits:
            waits.append(True)
            if undone_by == "another pass":
                due(0)
            else:
                namespace.api.patch(namespace.autoscaler_path("web"), {"spec": {"minReplicas": 2, "maxReplicas": 10}})
            reads.append(lambda: due("200%"))

    def read_too_early(*arguments):
        found = read_again(*arguments)
        while reads:
            reads.pop()()
        return found

    monkeypatch.setattr(echoes, "_wait", undo)
    monkeypatch.setattr(echoes, "read_again", read_too_early)
    due("200%")
    due("original", leaving=True)
    assert namespace.bounds("web") == (2, 10)
