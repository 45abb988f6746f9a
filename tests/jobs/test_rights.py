"""Each role is enough for a night that meets a hold, a conflict and a wrong cluster, and none of its rights can go.

A night is told by what its passes report, so a refused request that changes nothing for the user does not count.
"""

import functools
import json
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.harness.custom import Custom, add_pod
from tests.harness.namespace import Namespace, eventually, manifest
from tidescale.engine.balancer import with_status
from tidescale.engine.engine import Engine, Mode
from tidescale.jobs.rights import Right, rights_of
from tidescale.jobs.roles import roles, subject
from tidescale.kube.connection import ClusterRef, Connection
from tidescale.kube.errors import WrongClusterError
from tidescale.kube.writer import ClusterWriter
from tidescale.resources.capacity import with_capacity
from tidescale.sandbox import Sandbox
from tidescale.stack import state
from tidescale.watcher.cached_reader import CachedReader
from tidescale.watcher.cluster_watcher import look_at

RBAC = "/apis/rbac.authorization.k8s.io/v1"
HOLD = "tidescale/hold-until"


@pytest.fixture
def extended():
    with Sandbox(nodes=0, controllers=False) as started:
        started.pools = Custom(started, "example.com", "v1", "Pool", "pools", ".spec.size")
        started.keda = Custom(started, "keda.sh", "v1alpha1", "ScaledObject", "scaledobjects")
        started.kruise = Custom(started, "apps.kruise.io", "v1beta1", "StatefulSet", "statefulsets", ".spec.replicas")
        yield started


class Night:
    """A namespace, a scaler and a user of its own. `furnish` fills the first, and returns the scaler's properties."""

    def __init__(self, sandbox, furnish, without=None, watch=False):
        self.sandbox, self.api, self.touched = sandbox, sandbox.api, []
        self.name = f"n{uuid.uuid4().hex[:12]}"
        self.place = Namespace(sandbox, self.name, {"night": self.name})
        admin = Engine().connect(ClusterRef(Connection(str(sandbox.kubeconfig))))
        identity = state.write_identity(admin.identity)
        stored = {"name": "s", "owner": self.name, "cluster": identity, "ready_timeout": "5m", "correlation_id": "it"}
        self.props = stored | furnish(self)
        self.props["schedule"] = {"timezone": "UTC", "default": self.props.pop("due")}
        self.connection = Connection(str(sandbox.kubeconfig_for(self.name)))
        self.scaler = state.read_scaler(self.props, self.props, ClusterRef(self.connection, admin.identity))
        rights = rights_of([self.scaler], admin, watch=watch)
        self.rights = list(rights)
        self._grant({right: why for index, (right, why) in enumerate(rights.items()) if index != without})

    def add(self, name, replicas, kind="Deployment"):
        made = self.place.add(name, replicas, kind)
        self.touched.append(self.place.path(name))
        return made

    def autoscale(self, name, **metadata):
        self.place.autoscale(name, 2, 9, **metadata)
        self.touched.append(self.place.autoscaler_path(name))

    def add_custom(self, kind, name, spec):
        self.touched.append(kind.path(self.place, name))
        return kind.add(self.place, name, spec)

    def touch(self):
        for path in self.touched:
            self.api.patch(path, {"metadata": {"annotations": {"touched": "yes"}}})

    def apply(self, mode=Mode.APPLY, meanwhile=None):
        """`meanwhile` happens between the pass's reads and its first write."""
        engine, write = Engine(), ClusterWriter.write
        pending, turn = [meanwhile] if meanwhile else [], threading.Lock()

        class Interrupted(ClusterWriter):
            def write(self, step):
                with turn:
                    while pending:
                        pending.pop()()
                return write(self, step)

        engine.writer = lambda ref: Interrupted(engine.connect(ref))
        report, cluster = engine.run(self.scaler, datetime.now(UTC), mode), engine.connect(self.scaler.cluster)
        report = with_status(cluster, report)
        return with_capacity(cluster, report, 0, None, False) if "capacity" in self.props else report

    def told(self):
        """One pass under a hold on the namespace, and one whose every write meets a change."""
        self.place.label_itself({HOLD: "20990101T000000Z"})
        held = self.apply(mode=Mode.OBSERVE)
        self.place.label_itself({HOLD: None})
        self.report = self.apply(meanwhile=self.touch)
        lines = [*held.lines(), *self.report.lines(), *self.report.all_failures(), *self._at_a_twin()]
        return [line.replace(self.name, "NS") for line in lines]

    def answered(self, verb):
        return Counter(one.resource for one in self.sandbox.audit(self.name) if (one.verb, one.code) == (verb, 200))

    def refused(self):
        return {(event.verb, event.resource) for event in self.sandbox.audit(self.name) if event.code == 403}

    def _at_a_twin(self):
        """Another cluster with the same authority."""
        try:
            Engine().connect(ClusterRef(self.connection, replace(self.scaler.cluster.identity, uid="another")))
        except WrongClusterError:
            return []
        return ["the wrong cluster was accepted"]

    def _grant(self, rights):
        for one in roles(self.name, rights, [subject("User", self.name)]):
            body = one.as_json()
            scope = f"/namespaces/{where}" if (where := body["metadata"].get("namespace")) else ""
            self.api.create(f"{RBAC}{scope}/{body['kind'].lower()}s", body)
        for right in {right.namespace: right for right in rights}.values():
            resource, _, part = right.resource.partition("/")
            asked = {key: value for key, value in right._asdict().items() if value != "*"}
            spec = {"user": self.name, "resourceAttributes": asked | {"resource": resource, "subresource": part}}
            path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
            eventually(lambda path=path, spec=spec: self.api.create(path, {"spec": spec})["status"]["allowed"])


def as_after_a_wake(night):
    """The labels of an autoscaler whose floor was 1."""
    return {"tidescale/owner": night.name, "tidescale/original": "1-9", "tidescale/applied": "2-9"}


def stalled_set(night):
    add_pod(night.place, "db-0", {"app": "db"}, night.add("db", 1, "StatefulSet"), ready=False)


def a_namespace(night):
    night.add("web", 2)
    night.autoscale("web")
    stalled_set(night)
    return {"due": {"min": 3}, "targets": [{"namespace": night.name, "name": "*"}]}


def one_name_in_a_glob_asleep(night):
    night.add("web", 2)
    return {"due": 0, "events": False, "targets": [{"namespace": f"{night.name}*", "name": "web", "kind": "deploy"}]}


def cron_jobs_by_a_namespace_selector(night):
    template = manifest("report", 1)["spec"]["template"]
    template["spec"]["restartPolicy"] = "Never"
    spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
    path = f"/apis/batch/v1/namespaces/{night.name}/cronjobs"
    night.api.create(path, {"metadata": {"name": "report"}, "spec": spec})
    night.touched.append(f"{path}/report")
    return {"due": 0, "targets": [{"namespace_selector": f"night={night.name}", "name": "*", "kind": "cj"}]}


def a_balancer_and_a_former_place(night):
    night.add("front", 1)
    night.autoscale("front", labels=as_after_a_wake(night))
    service = {"metadata": {"name": "door"}, "spec": {"ports": [{"port": 80}], "clusterIP": "None"}}
    night.api.create(f"/api/v1/namespaces/{night.name}/services", service)
    night.add("left", 0, "StatefulSet")
    night.place.label("left", {"tidescale/owner": night.name, "tidescale/original": "2", "tidescale/applied": "0"})
    return {
        "due": 0,
        "targets": [{"namespace": night.name, "name": "front", "kind": "deploy"}],
        "balancer": {"service": "door"},
        "held": [{"kind": "StatefulSet", "namespace": night.name}],
    }


def a_custom_kind_under_keda_and_headless_services(night):
    sandbox = night.sandbox
    for name in ("plain", "driven", "scaled"):
        night.add_custom(sandbox.pools, name, {"size": 2})
    pool = {"apiVersion": "example.com/v1", "kind": "Pool"}
    night.add_custom(sandbox.keda, "driven", {"scaleTargetRef": {**pool, "name": "driven"}})
    night.place.autoscale("scaled", 2, 9, "Pool", pool["apiVersion"], labels=as_after_a_wake(night))
    night.place.add("db", 2, "StatefulSet")
    sandbox.kruise.add(night.place, "cache", manifest("cache", 3)["spec"])
    data = {name: json.dumps({"headless": {"name": name, "size": 1}}) for name in ("db", "cache")}
    night.api.create(f"/api/v1/namespaces/{night.name}/configmaps", {"metadata": {"name": "services"}, "data": data})
    targets = [{"namespace": night.name, "name": "*", "kind": "pools"}]
    return {"due": 0, "targets": targets, "headless_services": "services"}


def a_shortage_that_depends_on_every_kind(night):
    claims = f"/api/v1/namespaces/{night.name}/persistentvolumeclaims"
    size = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    bound = {"name": "bound", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    night.api.create(claims, {"metadata": bound, "spec": {**size, "volumeName": "gone"}})
    night.api.create(claims, {"metadata": {"name": "new"}, "spec": {**size, "storageClassName": "none"}})
    template = manifest("web", 1)["spec"]["template"]
    apart = {"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}}
    template["spec"] |= {
        "runtimeClassName": "none",
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
        "volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("bound", "new")],
    }
    night.place.add("web", 1, template=template)
    return {"due": 2, "capacity": "warn", "targets": [{"namespace": night.name, "name": "web", "kind": "deploy"}]}


def check(sandbox, furnish, says, refused=frozenset(), removed=lambda right: True):
    whole = Night(sandbox, furnish)
    told = whole.told()
    assert whole.report.all_failures() == []
    assert all(any(words in warning for words in says) for warning in whole.report.all_warnings()), told
    assert whole.refused() == refused
    assert [words for words in says if not any(words in line for line in told)] == [], told
    assert "the wrong cluster was accepted" not in told

    def is_missed(index):
        return Night(sandbox, furnish, without=index).told() != told

    assert not is_missed(None)
    assert [right for index, right in enumerate(whole.rights) if removed(right) and not is_missed(index)] == []
    return whole


def test_the_role_for_a_namespace(other_sandbox):
    says = ("held until", "2..9 -> 3..9", "scaled NS/statefulset/db: 1 -> 3", "waits for the pod db-0")
    night = check(other_sandbox, a_namespace, says)
    assert (night.place.counts(), night.place.bounds("web")) == ({"web": 3, "db": 3}, (3, 9))
    assert [right.name for right in night.rights if right.namespace != night.name] == ["kube-system"]


def test_the_role_for_one_name_in_a_glob_writes_to_nothing_else(other_sandbox):
    # Where it may not list namespaces, a pass reads the few that it needs.
    def has_an_effect(right):
        return (right.verb, right.resource) != ("get", "horizontalpodautoscalers")

    says, refused = ["held until", "2 -> 0"], {("list", "namespaces")}
    night = check(other_sandbox, one_name_in_a_glob_asleep, says, refused, has_an_effect)
    assert night.place.counts() == {"web": 0}
    writes = [(right.resource, right.name) for right in night.rights if right.verb in ("create", "patch")]
    assert writes == [("deployments", "web")]


def test_a_role_that_was_printed_before_a_wake_can_put_the_bounds_back(other_sandbox):
    def autoscaled(night):
        night.add("web", 2)
        night.autoscale("web")
        return {"due": 0, "targets": [{"namespace": night.name, "name": "web", "kind": "deploy"}]}

    night = Night(other_sandbox, autoscaled)
    night.api.patch(night.place.autoscaler_path("web"), {"metadata": {"labels": as_after_a_wake(night)}})
    assert (night.apply().all_failures(), night.place.bounds("web")) == ([], (1, 9))


def test_the_role_for_a_namespace_selector(other_sandbox):
    check(other_sandbox, cron_jobs_by_a_namespace_selector, ["running -> suspended"])


def test_a_role_that_lists_namespaces_also_gets_them_to_see_a_hold_that_comes_during_a_pass(other_sandbox, monkeypatch):
    def scales_despite_the_hold(night):
        report = night.apply(meanwhile=lambda: (night.place.label_itself({HOLD: "20990101T000000Z"}), night.touch()))
        return report.writes

    monkeypatch.setattr("tidescale.engine.one_pass._FRESH", 0)
    whole = Night(other_sandbox, cron_jobs_by_a_namespace_selector)
    getting = whole.rights.index(Right("*", "", "namespaces", "get"))
    assert not scales_despite_the_hold(whole)
    assert scales_despite_the_hold(Night(other_sandbox, cron_jobs_by_a_namespace_selector, without=getting))


def test_the_role_for_a_load_balancer_and_for_what_an_earlier_program_left(other_sandbox, monkeypatch):
    monkeypatch.setattr("tidescale.engine.registry._QUIET", 0)
    night = check(
        other_sandbox, a_balancer_and_a_former_place, ["the load balancer is", "released NS/statefulset/left"]
    )
    assert (night.place.counts(), night.place.bounds("front")) == ({"front": 0, "left": 2}, (1, 9))


def test_the_role_for_a_custom_kind_keda_and_headless_services(extended):
    says = (
        "plain: 2 -> 0",
        "-> paused",
        "db in NS/configmap/services: 1 -> 2",
        "services: 1 -> 3",
    )
    check(extended, a_custom_kind_under_keda_and_headless_services, says)


def test_the_role_for_capacity(other_sandbox):
    def for_capacity(right):
        return (right.namespace, right.verb) == ("*", "list")

    night = check(other_sandbox, a_shortage_that_depends_on_every_kind, ["does not fit"], removed=for_capacity)
    assert sum(map(for_capacity, night.rights)) == 10


def ordered(night):
    night.add("web", 0)
    night.add("api", 0)
    night.add("db", 0, "StatefulSet")
    first = [{"namespace": night.name, "name": name, "kind": kind} for name, kind in (("api", "deploy"), ("db", "sts"))]
    return {"due": 1, "targets": [*first, {"namespace": night.name, "name": "web", "kind": "deploy", "order": 1}]}


def test_a_wait_for_an_order_watches_and_without_any_one_such_right_keeps_listing(other_sandbox):
    def wait_until(night, condition):
        with ThreadPoolExecutor() as threads:
            waking = threads.submit(night.apply)
            try:
                eventually(lambda: condition(night.answered))
            finally:
                for name in ("api", "db"):
                    night.api.delete(night.place.path(name))
            assert (waking.result().all_failures(), night.place.counts()) == ([], {"web": 1})
        return night.answered("list")

    whole = Night(other_sandbox, ordered)
    watches = {right.resource: index for index, right in enumerate(whole.rights) if right.verb == "watch"}
    lists = wait_until(whole, lambda answered: answered("watch").keys() == watches.keys())
    assert (whole.refused(), len(watches)) == (set(), 3)
    for resource, index in watches.items():
        night = Night(other_sandbox, ordered, without=index)
        wait_until(night, lambda answered, resource=resource: answered("list")[resource] > lists[resource])


def headless_set(night, glob=""):
    night.add("db", 1, "StatefulSet")
    data = {"db": json.dumps({"headless": {"name": "db", "size": 1}})}
    night.api.create(f"/api/v1/namespaces/{night.name}/configmaps", {"metadata": {"name": "services"}, "data": data})
    targets = [{"namespace": night.name + glob, "name": "db", "kind": "sts"}]
    return {"due": 0, "targets": targets, "headless_services": "services"}


@contextmanager
def watching(night):
    with closing(CachedReader(Engine().connect(ClusterRef(night.connection)), lambda *_: None)) as cluster:
        assert look_at(cluster, [night.scaler], datetime.now(UTC))[0].writes
        yield


@pytest.mark.parametrize("glob", ["", "*"])
def test_the_role_for_watch_lets_it_follow_everything_and_without_any_one_such_right_it_polls(other_sandbox, glob):
    furnish = functools.partial(headless_set, glob=glob)
    whole = Night(other_sandbox, furnish, watch=True)
    followed = {"statefulsets", "horizontalpodautoscalers", "namespaces", "configmaps"}
    with watching(whole):
        eventually(lambda: whole.answered("watch").keys() == followed)
    assert whole.refused() == set()

    lists = whole.answered("list")
    for index, right in enumerate(whole.rights):
        if not glob and (right.verb == "watch" or (right.verb == "list" and right.name != "*")):
            night = Night(other_sandbox, furnish, without=index, watch=True)
            verb, usual = ("list", lists) if right.verb == "watch" else ("get", whole.answered("get"))
            with watching(night):
                eventually(lambda n=night, v=verb, u=usual, r=right.resource: n.answered(v)[r] > u[r])
