"""What a DeployGuard's policy does to a deploy, on the real API server."""

import json

import pytest

from tests.harness.cli_user import Person
from tests.harness.custom import Custom
from tests.harness.history import values_of
from tests.harness.keep_awake import keeping_awake
from tests.harness.namespace import Namespace, eventually, manifest
from tests.harness.passes import Passes
from tidescale.kube.guard import Guard
from tidescale.sandbox import Sandbox, SandboxError

APPLY = ("--server-side", "--field-manager=ci")


@pytest.fixture(scope="module")
def sandbox():
    """Of its own, as the policy is the whole cluster's; and without controllers, so that only the test writes."""
    with Sandbox(nodes=0, controllers=False) as started:
        started.keda = Custom(started, "keda.sh", "v1alpha1", "ScaledObject", "scaledobjects")
        started.rollouts = Custom(started, "argoproj.io", "v1alpha1", "Rollout", "rollouts", ".spec.replicas")
        started.pools = Custom(started, "example.com", "v1", "Pool", "pools", ".spec.shards")
        passes, probe = Passes(started), Namespace(started)
        Guard.of(passes.connect().client).install("test", "test")
        target = {"namespace": probe.name, "name": "*", "kind": ["deploy", "pools"]}
        pool = started.pools.document("web", {"shards": 1})
        for document in (manifest("web", 1), pool):
            probe.apply(document, *APPLY)
        passes.apply(0, target)

        def is_in_force():
            dry_run = "-n", probe.name, "apply", *APPLY, "--dry-run=server", "-o", "json", "-f", "-"
            try:
                started.kubectl(*dry_run, stdin=json.dumps(pool))
                return (
                    json.loads(started.kubectl(*dry_run, stdin=json.dumps(manifest("web", 1))))["spec"]["replicas"] == 0
                )
            except SandboxError:  # the policy's schemas of new kinds are a few seconds behind
                return False

        eventually(is_in_force)
        yield started


def count_of(namespace, name="web"):
    return values_of(namespace.api, namespace.path(name), "replicas")


def bounds_of(namespace, name="web"):
    return values_of(namespace.api, namespace.autoscaler_path(name), "minReplicas", "maxReplicas")


@pytest.mark.parametrize("flags", [(), ("--server-side=false",)])
@pytest.mark.parametrize(("replicas", "count"), [(0, 0), ({"min": 8}, 8), ({"max": 1}, 1), ("50%", 1)])
def test_the_count_never_moves_and_the_last_one_deployed_is_the_mornings(namespace, helm, due, replicas, count, flags):
    helm.deploy("web", 2, *flags)
    due(replicas)
    with count_of(namespace) as seen:
        helm.deploy("web", 4, *flags)
        helm.deploy("web", 6, *flags)
        helm.rollback("web")
    assert seen == [count]
    assert due("original").all_warnings() == []
    assert namespace.counts() == {"web": 4}


@pytest.mark.parametrize(("replicas", "bounds"), [({"min": 8}, (8, 10)), ({"max": 1}, (1, 1)), (4, (4, 4))])
def test_an_autoscalers_bounds_never_move(namespace, helm, due, replicas, bounds):
    helm.deploy("web", (2, 10))
    due(replicas)
    with bounds_of(namespace) as seen, count_of(namespace) as counts:
        helm.deploy("web", (3, 10))
        helm.deploy("web", (5, 10))
        helm.rollback("web")
        assert not due(replicas).writes
    assert (seen, counts) == ([bounds], [bounds[0]])
    due("original")
    assert namespace.bounds("web") == (3, 10)


def test_a_sleeper_with_an_autoscaler_stays_asleep_and_wakes_to_its_new_floor(namespace, helm, due):
    helm.deploy("web", (2, 10))
    due(0)
    with count_of(namespace) as seen:
        helm.deploy("web", (5, 10))
    due("original")
    assert (seen, namespace.counts()) == ([0], {"web": 5})


def test_more_than_the_floor_is_given_at_once_and_a_rollback_stops_at_the_floor(namespace, helm, due):
    helm.deploy("plain", 2)
    helm.deploy("auto", (2, 10))
    due({"min": 12})
    with count_of(namespace, "plain") as counts, bounds_of(namespace, "auto") as bounds:
        for with_a_pass in (False, True):
            helm.deploy("plain", 14)
            helm.deploy("auto", (14, 20))
            if with_a_pass:
                due({"min": 12})
            helm.rollback("plain")
            helm.rollback("auto")
    assert counts == [12, 14, 12, 14, 12]
    assert bounds == [(12, 12), (14, 20), (12, 12), (14, 20), (12, 12)]
    due("original")
    assert (namespace.counts()["plain"], namespace.bounds("auto")) == (2, (2, 10))
    assert "bounds" not in namespace.marks("plain")


def test_a_first_deployer_also_gets_more_than_a_floor_at_once(namespace, due):
    namespace.add("web", 2)
    due({"min": 4})
    with count_of(namespace) as seen:
        for count in (3, 6):
            namespace.apply(manifest("web", count))
    assert seen == [4, 6]


def test_a_deploy_by_day_and_a_person_at_night_are_left_alone(namespace, helm, due):
    helm.deploy("web", 2)
    due("original")
    with count_of(namespace) as seen:
        helm.deploy("web", 3)
        due(0)
        namespace.scale("web", 1)
        namespace.kubectl("patch", "deploy/web", "-p", '{"spec": {"replicas": 5}}')
        due("original")
    assert seen[:5] == [2, 3, 0, 1, 5]


def test_a_count_set_by_hand_under_a_hold_stays_through_a_deploy(namespace, due):
    namespace.apply(manifest("web", 5))
    due(0)
    namespace.kubectl("label", "deploy/web", "tidescale/hold-until=20990101T000000Z")
    namespace.scale("web", 1)
    with count_of(namespace) as seen:
        namespace.apply(manifest("web", 6))
    namespace.kubectl("label", "deploy/web", "tidescale/hold-until-")
    due("original")
    assert (seen, namespace.counts()) == ([1], {"web": 6})


@pytest.mark.parametrize("flags", [(), ("--server-side",)])
def test_a_round_trip_at_night_and_then_the_pipelines_apply_lose_nothing(namespace, due, flags):
    namespace.apply(manifest("web", None), *flags)
    namespace.scale("web", 5)
    due(0)
    namespace.kubectl("label", "deploy/web", "tidescale/hold-until=20000101T000000Z")
    marks = namespace.marks("web")
    with count_of(namespace) as seen:
        namespace.kubectl("apply", *flags, "-f", "-", stdin=namespace.kubectl("get", "deploy/web", "-o", "yaml"))
        for image in ("app:2", "app:3"):
            namespace.apply(manifest("web", None, image=image), *flags)
    assert (seen, namespace.marks("web")) == ([0], marks)
    due("original")
    assert namespace.counts() == {"web": 5}


def test_a_replacement_keeps_our_labels_and_a_hold_each_time(namespace, due):
    namespace.add("web", 5)
    due(0)
    namespace.kubectl("annotate", "deploy/web", "tidescale/hold-until=2000-01-01")
    with count_of(namespace) as seen:
        for count in (6, 7):
            namespace.kubectl("replace", "-f", "-", stdin=json.dumps(manifest("web", count)))
    assert namespace.get("web")["metadata"]["annotations"] == {"tidescale/hold-until": "2000-01-01"}
    due("original")
    assert (seen, namespace.counts()) == ([0], {"web": 7})


def test_a_replacement_keeps_the_holds_of_our_commands_whole(sandbox, namespace, due, capsys):
    namespace.add("web", 5)
    due(0)
    Person(sandbox, capsys).run(f"hold deploy/web -n {namespace.name} --for 1m --reason incident")
    with keeping_awake(namespace):
        before = namespace.get("web")["metadata"]
        replaced = namespace.kubectl("replace", "-o", "json", "-f", "-", stdin=json.dumps(manifest("web", 6)))
    after = json.loads(replaced)["metadata"]
    assert (after["labels"], after["annotations"]) == (
        before["labels"] | {"tidescale/original": "6"},
        before["annotations"],
    )
    assert (namespace.counts(), namespace.marks("web")["original"]) == ({"web": 0}, "6")


def test_a_deployer_may_remove_a_mark_that_it_declared(namespace, due):
    namespace.apply(manifest("web", 2, labels={"tidescale/exclude": "false"}), *APPLY)
    due(0)
    namespace.apply(manifest("web", 2), *APPLY)
    assert "exclude" not in namespace.marks("web")


def test_a_copy_is_not_kept_asleep(namespace, new_namespace, due):
    namespace.add("web", 5)
    due(0)
    elsewhere = new_namespace()
    elsewhere.apply(manifest("web", 0, labels=namespace.get("web")["metadata"]["labels"]))
    elsewhere.apply(manifest("web", 3))
    assert (elsewhere.counts(), elsewhere.marks("web")) == ({"web": 3}, {})


def test_it_fails_open_on_a_label_that_it_cannot_read(namespace, due):
    namespace.apply(manifest("web", 2), *APPLY)
    due({"min": 4})
    namespace.label("web", {"tidescale/bounds": "junk"})
    namespace.apply(manifest("web", 3), *APPLY)
    assert namespace.counts() == {"web": 3}


def test_cron_jobs_and_custom_kinds_stay_asleep_and_a_field_that_is_not_the_count_is_left(sandbox, namespace, due):
    def deploy(count):
        pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": f"app:{count}"}]}}
        spec = {"schedule": "0 3 * * *", "suspend": False, "jobTemplate": {"spec": {"template": pod}}}
        namespace.apply({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "it"}, "spec": spec}, *APPLY)
        namespace.apply(sandbox.rollouts.document("it", {"replicas": count}), *APPLY)
        namespace.apply(sandbox.pools.document("it", {"shards": 1, "replicas": count}), *APPLY)

    def specs():
        job = namespace.api.get(f"/apis/batch/v1/namespaces/{namespace.name}/cronjobs/it")["spec"]["suspend"]
        return job, *(kind.get(namespace, "it")["spec"]["replicas"] for kind in (sandbox.rollouts, sandbox.pools))

    target = {"kind": ["cj", "rollouts", "pools"]}
    deploy(2)
    due(0, target=target)
    deploy(3)
    assert specs() == (True, 0, 3)
    due("original", target=target)
    assert specs() == (False, 3, 3)
    assert sandbox.pools.get(namespace, "it")["spec"]["shards"] == 1


def test_a_scaled_object_keeps_its_pause_and_its_floor(sandbox, namespace, due):
    def deploy(verb="apply", **bounds):
        document = sandbox.keda.document("web", {"scaleTargetRef": {"name": "web"}, **bounds})
        namespace.kubectl(verb, *APPLY * (verb == "apply"), "-f", "-", stdin=json.dumps(document))
        found = sandbox.keda.get(namespace, "web")
        pause = found["metadata"].get("annotations", {}).get("autoscaling.keda.sh/paused-replicas")
        return found["spec"].get("minReplicaCount"), found["spec"].get("maxReplicaCount"), pause

    namespace.add("web", 2)
    deploy(minReplicaCount=1)
    due({"min": 5})
    assert deploy(minReplicaCount=2, maxReplicaCount=30) == (5, 30, None)
    due(0)
    assert deploy("replace", minReplicaCount=3, maxReplicaCount=40) == (3, 40, "0")
    due("original")
    found = sandbox.keda.get(namespace, "web")
    assert (found["spec"]["minReplicaCount"], found["metadata"].get("annotations")) == (3, None)


def test_a_mark_set_with_kubectl_is_at_once_out_of_the_reach_of_pulumi_and_flux(namespace, due):
    namespace.apply(manifest("web", 2), "--server-side", "--field-manager=kustomize-controller")
    due(0)
    namespace.kubectl("label", "deploy/web", "tidescale/exclude=true", "team=shop")
    entries = namespace.get("web")["metadata"]["managedFields"]
    by_hand = next(entry["fieldsV1"] for entry in entries if entry["manager"] == "kubectl-label")
    assert by_hand == {"f:metadata": {"f:labels": {"f:team": {}}}}
    assert namespace.marks("web")["exclude"] == "true"


def test_a_count_raised_by_hand_under_a_hold_is_not_cut_to_the_floor(namespace, due):
    namespace.apply(manifest("web", 3))
    due({"min": 8})
    namespace.kubectl("label", "deploy/web", "tidescale/hold-until=20990101T000000Z")
    namespace.scale("web", 30)
    with count_of(namespace) as seen:
        for image in ("app:2", "app:3"):
            namespace.apply(manifest("web", 3, image=image))
    assert (seen, namespace.marks("web")["original"]) == ([30], "3")


def test_a_replacement_without_a_count_keeps_the_original(namespace, helm, due):
    helm.deploy("web", (2, 10), "--server-side=false")
    namespace.scale("web", 7)
    due(0)
    helm.deploy("web", (2, 10), "--server-side=false", "--force-replace")
    due("original")
    assert namespace.counts() == {"web": 7}


def test_a_replacement_keeps_what_a_recipe_has_saved(sandbox, namespace, due):
    target = {"kind": "pools", "recipe": {"sleep": {"/spec/mode": "Off"}}}
    sandbox.pools.add(namespace, "cache", {"mode": "Large"})
    due(0, target)
    version = sandbox.pools.get(namespace, "cache")["metadata"]["resourceVersion"]
    replacement = sandbox.pools.document("cache", {"mode": "Off"}, resourceVersion=version)
    sandbox.kubectl("-n", namespace.name, "replace", "-f", "-", stdin=json.dumps(replacement))
    due("original", target)
    assert sandbox.pools.get(namespace, "cache")["spec"] == {"mode": "Large"}
