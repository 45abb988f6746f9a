"""Ramps and share floors, followed step by step on a cluster with its real controllers."""

from datetime import UTC, datetime, timedelta

from tests.harness.namespace import eventually
from tidescale import Schedule, Target
from tidescale.engine.engine import Engine, Mode
from tidescale.plan.spec import ScalerSpec

MIDNIGHT = datetime(2027, 1, 4, tzinfo=UTC)
DOUBLE = {"min": "200%"}


def everything(namespace):
    return {"namespace": namespace.name, "name": "*"}


def a_day(passes, namespace, default, replicas):
    """Runs a pass at each change that the last one announced, and yields its time."""
    rule = {"start": "08:00", "end": "18:00", "ramp": "1h", "ramp_steps": 4, "replicas": replicas}
    schedule = Schedule(timezone="UTC", default=default, rules=[rule])
    spec, now = ScalerSpec("s", passes.user, (Target(**everything(namespace)),), schedule), MIDNIGHT
    while now < MIDNIGHT + timedelta(1):
        report = Engine().run(passes.stored(spec), now, Mode.APPLY)
        assert report.all_failures() == []
        yield f"{now:%H:%M}"
        now = report.scaler.due.until


def test_a_ramp_wakes_each_workload_in_steps_of_its_own_size_and_keeps_its_original(passes, namespace):
    namespace.add("web", 8)
    namespace.add("db", 3, "StatefulSet")
    seen = [(time, *namespace.counts().values()) for time in a_day(passes, namespace, 0, "original")]

    assert seen == [
        ("00:00", 0, 0),
        *[("07:00", 2, 1), ("07:15", 4, 2), ("07:30", 6, 3), ("07:45", 8, 3)],
        *[("18:15", 6, 3), ("18:30", 4, 2), ("18:45", 2, 1), ("19:00", 0, 0)],
    ]
    assert [namespace.marks(name)["original"] for name in ("web", "db")] == ["8", "3"]
    assert namespace.all_marks("web")["until"] == "20270105T070000Z"


def test_a_share_floor_ramps_a_plain_count_and_an_autoscalers_floor_and_gives_both_back(passes, namespace):
    namespace.add("plain", 4)
    namespace.add("auto", 4)
    namespace.autoscale("auto", 4, 7)
    seen = []
    for _ in a_day(passes, namespace, "original", DOUBLE):
        counts, bounds = namespace.counts(), namespace.bounds("auto")
        assert bounds[0] <= counts["auto"] <= bounds[1]
        seen.append((counts["plain"], bounds))

    climb = [(4, (4, 7)), (5, (5, 7)), (6, (6, 7)), (7, (7, 7))]
    assert seen == [*climb, (8, (8, 8)), *reversed(climb)]
    assert list(namespace.marks("plain")) == list(namespace.marks("auto")) == ["owner"]


def test_a_share_floor_neither_undoes_nor_multiplies_what_the_engineer_on_call_sets(passes, namespace):
    namespace.add("plain", 2)
    namespace.add("auto", 2)
    namespace.autoscale("auto", 2, 10)
    passes.apply(DOUBLE, everything(namespace))
    namespace.scale("plain", 5)
    namespace.kubectl("patch", "hpa/auto", "-p", '{"spec": {"minReplicas": 5, "maxReplicas": 12}}')
    eventually(lambda: namespace.counts()["auto"] == 5)

    for due in (DOUBLE, DOUBLE, {"min": "150%"}, "original"):
        assert passes.apply(due, everything(namespace)).all_failures() == []
        assert (namespace.counts(), namespace.bounds("auto")) == ({"plain": 5, "auto": 5}, (5, 12)), due
        assert not passes.apply(due, everything(namespace)).writes


def test_a_share_floor_moves_a_scaled_objects_floor_and_leaves_its_ceiling(bare, bare_passes, place):
    place.add("web", 3)
    bare.keda.add(place, "web", {"scaleTargetRef": {"name": "web"}, "minReplicaCount": 3})

    def bounds_under(due):
        assert bare_passes.apply(due, everything(place)).all_failures() == []
        spec = bare.keda.get(place, "web")["spec"]
        return spec["minReplicaCount"], spec.get("maxReplicaCount")

    dues = DOUBLE, {"min": "400%", "max": 10}, {"max": "50%"}, "original"
    assert list(map(bounds_under, dues)) == [(6, None), (10, 10), (3, 50), (3, None)]
