"""What the events of a real cluster mean. A pass in this process stands in for the refresh."""

import json
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.namespace import Namespace, eventually
from tests.harness.passes import Passes
from tests.harness.stack import WRITES
from tidescale.engine.engine import Engine, Mode
from tidescale.kube.connection import ClusterRef
from tidescale.kube.errors import StaleError
from tidescale.kube.identity import Identity
from tidescale.kube.writer import ClusterWriter
from tidescale.notify.settings import Settings
from tidescale.plan.workload import ListScope
from tidescale.stack import state
from tidescale.watcher import cached_reader, cluster_watcher
from tidescale.watcher.cached_reader import CachedReader
from tidescale.watcher.cluster_watcher import ClusterWatcher, look_at
from tidescale.watcher.findings import read_findings

HOLD = "tidescale/hold-until"
SOON, LATER = datetime(2100, 1, 1, tzinfo=UTC), datetime(2100, 1, 2, tzinfo=UTC)


class Scene:
    def __init__(self, sandbox, groups):
        self.namespace, self.refreshes, self.watcher = Namespace(sandbox), Passes(sandbox), Passes(sandbox, groups)
        self.changed = threading.Event()
        self.cluster = CachedReader(self.watcher.connect(), lambda *_: self.changed.set())

    def deploy(self, due=0, target=None, **props):
        self.props = {
            "name": "s",
            "owner": self.refreshes.user,
            "schedule": {"timezone": "UTC", "default": due},
            "targets": [{"namespace": self.namespace.name, "name": "*", **(target or {})}],
            "ready_timeout": "5m",
            **props,
        }
        self.refresh()

    @property
    def scaler(self):
        return state.read_scaler(self.props, self.props, ClusterRef(self.watcher.connection))

    def refresh(self):
        assert not self.refreshes.run(self.scaler.spec).all_failures()

    def look(self, now=None):
        self.changed.clear()
        return read_findings(look_at(self.cluster, [self.scaler], now or datetime.now(UTC)))

    def writes(self, now=None):
        return {key.name.rpartition("/")[2] for key in self.look(now).writes}

    def after(self, change, writes):
        """The change must wake us, and lead to those writes."""
        self.changed.clear()
        change()
        eventually(lambda: self.cluster.check() or self.changed.is_set())
        eventually(lambda: self.writes() == writes)

    def scale(self, name, replicas, manager="someone"):
        self.namespace.api.patch(self.namespace.path(name), {"spec": {"replicas": replicas}}, manager)


@pytest.fixture
def scene(other_sandbox, request):
    made = Scene(other_sandbox, getattr(request, "param", ("system:masters",)))
    with closing(made.cluster):
        yield made
    assert not [event for event in made.watcher.requests() if event.verb in WRITES]


def test_only_what_a_pass_would_write_to_matters(scene):
    namespace = scene.namespace
    namespace.add("web-a", 3)
    scene.deploy(target={"name": "web-*"})
    assert scene.writes() == set()
    scene.after(lambda: namespace.add("other", 2), set())
    scene.after(lambda: namespace.add("web-b", 2), {"web-b"})
    scene.after(lambda: scene.scale("web-a", 1), {"web-a", "web-b"})
    scene.after(scene.refresh, set())
    scene.after(lambda: namespace.label("web-a", {"tidescale/exclude": "true"}), {"web-a"})
    lists = [event for event in scene.watcher.requests("list") if "/deployments" in event.uri]
    assert len(lists) == 1


def test_a_status_update_is_kept_but_is_no_event(scene):
    namespace = scene.namespace
    namespace.add("web", 3)
    scene.deploy()
    scene.look()
    scene.changed.clear()
    status = {"replicas": 3, "readyReplicas": 1, "observedGeneration": 2}
    namespace.api.patch(namespace.path("web") + "/status", {"status": status})
    eventually(lambda: scene.cluster.workloads(ListScope("Deployment", namespace.name), 0)[0].ready_pods == 1)
    assert not scene.changed.wait(0.2)


def test_an_autoscalers_move_is_no_event_but_an_edit_of_its_bounds_is(scene):
    namespace = scene.namespace
    namespace.add("web", 3)
    namespace.autoscale("web", 2, 10)
    scene.deploy({"min": 4})
    assert scene.writes() == set()
    scene.after(lambda: scene.scale("web", 8, "kube-controller-manager"), set())
    scene.after(lambda: namespace.api.patch(namespace.autoscaler_path("web"), {"spec": {"minReplicas": 1}}), {"web"})


@pytest.mark.parametrize("wide", [False, True])
def test_it_knows_when_each_sort_of_hold_ends(scene, wide):
    namespace = scene.namespace
    scene.deploy(target={"namespace": f"{namespace.name}*"} if wide else None)
    scene.look()
    scene.after(lambda: namespace.add("web", 3, labels={HOLD: "21000101T000000Z"}), set())
    assert (scene.look().until, len(scene.look().held), scene.writes(SOON)) == (SOON, 1, {"web"})
    scene.after(lambda: namespace.label_itself({HOLD: "21000102T000000Z"}), set())
    assert (scene.look().until, scene.writes(SOON), scene.writes(LATER)) == (LATER, set(), {"web"})
    namespace.api.patch(namespace.path("web"), {"metadata": {"annotations": {HOLD: "2100-01-02T02:00:00+01:00"}}})
    eventually(lambda: scene.look().until == LATER + timedelta(hours=1))


def test_it_knows_when_a_grace_ends(scene):
    born = datetime.fromisoformat(scene.namespace.add("web", 3)["metadata"]["creationTimestamp"])
    scene.deploy(grace="1h")
    end = born + timedelta(hours=1)
    assert (scene.writes(), scene.look().until, scene.writes(end)) == (set(), end, {"web"})


def test_a_count_that_only_scale_can_tell_is_read_once_for_each_change(scene):
    namespace = scene.namespace
    path = f"/api/v1/namespaces/{namespace.name}/replicationcontrollers"
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    namespace.api.create(path, {"metadata": {"name": "old"}, "spec": {"replicas": 2, "template": template}})
    scene.deploy(target={"kind": "rc"})
    assert [scene.writes() for _ in range(3)] == [set()] * 3
    scene.after(lambda: namespace.api.patch(f"{path}/old/scale", {"spec": {"replicas": 1}}), {"old"})
    assert sum(event.uri.endswith("/scale") for event in scene.watcher.requests("get")) == 2


@pytest.mark.parametrize("scene", [()], indirect=True)
@pytest.mark.parametrize("verbs", [["get"], ["get", "list", "watch"]])
def test_a_role_in_one_namespace_sees_headless_definitions_and_the_namespaces_hold(scene, verbs, monkeypatch):
    monkeypatch.setattr(cached_reader, "_POLL", 0.2)
    namespace, user = scene.namespace, scene.watcher.user
    namespace.grant(user, ["list", "watch"])
    namespace.grant(user, verbs, ["configmaps"], ["services"], group="")
    namespace.grant(user, ["get"], ["namespaces"], [namespace.name], group="")
    namespace.add("db", 2, "StatefulSet")
    namespace.add("web", 2)
    path = f"/api/v1/namespaces/{namespace.name}/configmaps"

    def sized(size):
        return {
            "metadata": {"name": "services"},
            "data": {"db": json.dumps({"headless": {"name": "db", "size": size}})},
        }

    namespace.api.create(path, sized(2))
    namespace.label_itself({HOLD: "21000101T000000Z"})
    scene.deploy(target={"name": "web"}, headless_services="services")
    assert scene.writes() == set()
    scene.after(lambda: scene.scale("db", 3), {"services"})
    scene.after(lambda: namespace.api.patch(f"{path}/services", sized(3)), set())
    scene.after(lambda: namespace.label_itself({HOLD: None}), {"web"})


def test_another_cluster_than_the_recorded_one_is_not_watched(scene):
    scene.namespace.add("web", 2)
    scene.deploy()
    updates = []
    home = ClusterRef(scene.watcher.connection, Identity("https://recorded.invalid", "another-uid"))
    with closing(ClusterWatcher(home, [scene.scaler], 900, updates.append, Settings())):
        assert "is not the one that this stack recorded" in eventually(lambda: updates)[0].problem
    assert not scene.watcher.requests("list")


@pytest.mark.parametrize("scene", [()], indirect=True)
def test_an_early_refusal_is_soon_forgotten_and_a_missing_right_to_watch_is_told(scene, monkeypatch):
    monkeypatch.setattr(cluster_watcher, "_FIRST_LIFE", 0.3)
    scene.deploy()
    scene.namespace.add("web", 2)
    updates = []
    with closing(
        ClusterWatcher(
            ClusterRef(scene.watcher.connection, scene.cluster.identity),
            [scene.scaler],
            900,
            updates.append,
            Settings(),
        )
    ):
        assert not eventually(lambda: updates)[0].findings.writes
        scene.namespace.grant(scene.watcher.user, ["list"])
        eventually(lambda: updates[-1].findings.writes)
        assert "lacks the right to watch" in eventually(lambda: updates[-1].unwatched)


def test_a_plan_from_the_cache_cannot_overwrite_an_edit_that_the_cache_has_not_seen(scene):
    scene.namespace.add("web", 2)
    scene.deploy(due="original")
    scene.props["schedule"]["default"] = 0
    [step] = Engine().run(scene.scaler, SOON, Mode.OBSERVE, cache=scene.cluster).steps
    assert not any(hasattr(scene.cluster, name) for name in ("write", "scale", "client"))
    assert int(step.workload.version) > 2 * step.workload.generation

    scene.scale("web", 7)
    with pytest.raises(StaleError):
        ClusterWriter(scene.refreshes.connect()).write(step)
    assert scene.namespace.counts() == {"web": 7}
