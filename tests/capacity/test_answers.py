"""What the judge cannot see: the wording, the caveats, and how a plan shares room."""

import pytest

from tests.capacity.builders import HOST, REQUIRED, cluster, container, node, pod, template, thing
from tidescale.capacity import Demand, fit, fit_plan
from tidescale.errors import InputError

GPU_ONLY = [{"key": "gpu", "effect": "NoSchedule"}]


def missing(snapshot, *demands):
    return [verdict.missing for verdict in fit_plan(snapshot, [Demand(*one) for one in demands])]


def test_it_says_how_many_where_and_what_stops_the_next():
    nodes = node("a"), node("b", cpu=2), node("c", cpu=0.5), node("d", taints=GPU_ONLY)
    answer = fit(cluster(*nodes, pod("api-1", "a"), pod("job-1", "b", phase="Succeeded")), template())
    assert (answer.fits, answer.nodes) == (5, {"a": 3, "b": 2})
    assert answer.reason == "3 Insufficient cpu, 1 untolerated taint"
    assert answer.stops["d"] == "untolerated taint gpu:NoSchedule"


def test_a_limit_ends_the_count_without_a_reason():
    answer = fit(cluster(node("a"), node("b")), template(), limit=2)
    assert (answer.nodes, answer.reason, answer.caveats) == ({"a": 1, "b": 1}, None, ())
    with pytest.raises(InputError, match="Give 0 or more"):
        fit(cluster(node("a")), template(), limit=-1)


def test_no_nodes_and_a_missing_node_are_said_in_words():
    assert fit(cluster(), template()).reason == "no nodes available to schedule pods"
    assert fit(cluster(node("a")), template(nodeName="gone")).reason == 'node "gone" not found'


def test_a_toleration_is_not_taken_for_the_taint_that_it_is_written_like():
    taint = {"key": "team", "value": "red", "effect": "NoSchedule"}
    assert fit(cluster(node("a", taints=[taint])), template(tolerations=[dict(taint)])).fits == 4


@pytest.mark.parametrize(
    ("objects", "spec", "words"),
    [
        ([], {}, "node autoscaler"),
        ([pod("api-1", "a"), thing("PriorityClass", "high", value=9)], {"priorityClassName": "high"}, "Preemption"),
        ([], {"resourceClaims": [{"name": "gpu"}]}, "Dynamic resource allocation"),
        ([], {"schedulerName": "volcano"}, "scheduler volcano"),
        ([], {"schedulingGates": [{"name": "wait"}]}, "scheduling gates"),
        ([pod("api-1", "", phase="Pending")], {}, "1 Pending pod of other"),
        ([pod("web-1", "a", cpu=2)], {}, "injected sidecar"),
    ],
)
def test_what_is_not_modelled_is_named_only_where_it_could_matter(objects, spec, words):
    assert words in " ".join(fit(cluster(node("a"), *objects), template(**spec)).caveats)
    assert fit(cluster(node("a"), pod("api-1", "a")), template(), limit=1).caveats == ()


def test_a_quota_is_no_matter_for_a_node_autoscaler_and_an_unread_one_is_named():
    objects = node("a"), pod("api-1", "a"), thing("ResourceQuota", "share", spec={"hard": {"requests.cpu": 3}})
    answer = fit(cluster(*objects), template())
    assert (answer.fits, answer.caveats) == (2, ())
    assert answer.reason.startswith("exceeded quota: share, requested: requests.cpu=1, used: requests.cpu=3")
    blind = fit(cluster(*objects, unread=["ResourceQuota"]), template(), limit=3)
    assert (blind.fits, blind.caveats) == (3, ("No ResourceQuotas were read, so this answer ignores them.",))


def test_a_plans_workloads_compete_and_room_that_is_freed_counts():
    snapshot = cluster(node("a"), *(pod(f"night-{number}", "a") for number in range(3)))
    web, api, night = template(), template("api"), template("night")
    assert missing(snapshot, (web, 1)) == missing(snapshot, (api, 1)) == [0]
    assert missing(snapshot, (web, 1), (api, 1)) == [0, 1]
    assert missing(snapshot, (web, 2), (api, 2), (night, 0)) == [0, 0, 0]
    assert missing(snapshot, (web, 2), (api, 2), (night, 1)) == [0, 1, 0]
    assert missing(snapshot, (night, 4)) == [0]


def test_a_higher_priority_gets_the_room_first():
    snapshot = cluster(node("a"), thing("PriorityClass", "high", value=9))
    assert missing(snapshot, (template(), 3), (template("api", priorityClassName="high"), 3)) == [2, 0]


def test_a_workload_may_wait_for_one_that_comes_later_in_the_plan():
    near = {"podAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": HOST}]}}
    snapshot = cluster(node("a"), node("b"))
    assert missing(snapshot, (template(affinity=near), 4)) == [4]
    assert missing(snapshot, (template(affinity=near), 4), (template("cache"), 1)) == [1, 0]


def test_a_bare_pod_with_a_deployments_labels_is_not_one_of_its_own():
    bare = thing("Pod", "debug", {"app": "web"}, spec={"nodeName": "a", "containers": [container(cpu=1)]})
    assert missing(cluster(node("a"), bare), (template(), 4)) == [1]


def test_a_vast_count_is_answered():
    assert missing(cluster(node("a")), (template(), 2**31 - 1)) == [2**31 - 5]


def test_a_workload_that_its_own_rules_stop_does_not_stop_another_of_its_size():
    apart = {"podAntiAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOST}]}}
    demands = [Demand(template(affinity=apart), 2), Demand(template("api"), 4), Demand(template("job"), 1)]
    assert [(one.missing, one.reason) for one in fit_plan(cluster(node("a")), demands)] == [
        (1, "1 didn't match pod anti-affinity rules"),
        (1, "1 Insufficient cpu"),
        (1, "1 Insufficient cpu"),
    ]


def test_a_reason_is_that_of_the_room_at_its_own_turn():
    def sized(name, cpu, memory):
        return template(name, containers=[container(cpu=cpu, memory=memory)])

    demands = [Demand(sized("web", 5, "9Gi"), 1), Demand(sized("db", 1, "8Gi"), 1), Demand(sized("api", 5, "9Gi"), 1)]
    assert [one.reason for one in fit_plan(cluster(node("a")), demands)] == [
        "1 Insufficient cpu",
        None,
        "1 Insufficient cpu, 1 Insufficient memory",
    ]
