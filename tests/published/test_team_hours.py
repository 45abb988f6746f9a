"""Teams' schedules, through the commands that follow a record."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.history import values_of
from tests.harness.namespace import eventually
from tests.harness.passes import Passes
from tests.harness.published import OFFICE, everything_in
from tests.harness.stack import NIGHT, NOON
from tests.watcher.watch_process import WatchingRecords
from tidescale import Rule, Schedule, Target
from tidescale.capacity.checker import check_week
from tidescale.plan.spec import ScalerSpec

KEY = "tidescale/schedule"
LATE = Schedule(timezone="UTC", default=0, rules=[Rule(name="late", start="20:00", end="02:00", replicas="original")])
EARLY = "daily 12:00-15:00 Asia/Tokyo"
TEAMS = {"presets": {"late": LATE, "unused": OFFICE}, "custom_hours": True}


def choose(namespace, name, value):
    namespace.api.patch(namespace.path(name), {"metadata": {"annotations": {KEY: value}}})


@pytest.fixture
def teams(published, namespace):
    for name, replicas in (("api", 2), ("db", 1), ("web", 3)):
        namespace.add(name, replicas)
    namespace.label_itself({KEY: "late"})
    choose(namespace, "api", EARLY)
    choose(namespace, "db", "default")
    published.publish("staging", everything_in(namespace), **TEAMS)
    return namespace


def test_apply_and_status_follow_each_workloads_own_schedule(published, teams, person, clock):
    def status(at, code):
        clock(at)
        [scaler] = json.loads(person.run(f"status {published.flag} --json", code))["scalers"]
        return scaler, *scaler["workloads"]

    clock(NIGHT)
    [done] = json.loads(person.run(f"apply {published.flag} --json"))["scalers"]
    assert teams.counts() == {"api": 0, "db": 0, "web": 3}
    assert [one["schedule"] for one in done["changes"]] == [EARLY, None, "late"]
    assert (teams.all_marks("api")["until"], teams.all_marks("db")["until"]) == ("20270105T030000Z", "20270105T073000Z")
    assert published.contents("status")["staging.status"]["next_change"] == "2027-01-05T02:00:00Z"

    _, api, _, web = status(NIGHT, 0)
    assert (web["schedule"], web["rule"], web["next_change"]) == ("late", "late", "2027-01-05T02:00:00Z")
    assert (api["schedule"], api["reason"], api["next_change"]) == (EARLY, "default", "2027-01-05T03:00:00Z")
    assert "follows the preset late" in person.run(f"status {published.flag}")

    _, api, db, web = status("2027-01-05T04:00:00Z", 1)
    assert (web["pending_since"], web["overdue"]) == ("2027-01-05T02:00:00Z", True)
    assert (api["pending_since"], api["overdue"], db["pending_since"]) == ("2027-01-05T03:00:00Z", False, None)
    assert status("2027-01-05T07:00:00Z", 1)[0]["missed"] == "2027-01-05T03:00:00Z"

    clock("2027-01-05T05:00:00Z")
    assert "api" in person.run(f"status -n {teams.name}", 1).partition("overdue for 2h")[0]
    person.run(f"apply {published.flag}")
    assert teams.counts() == {"api": 2, "db": 0, "web": 0}


def test_the_timeline_has_a_row_for_each_schedule_in_use(published, teams, person, clock, tmp_path):
    clock(NOON)
    rows = json.loads(person.run(f"timeline {published.flag} --days 1 --json"))["scalers"]
    assert [(row["name"], row["totals"]["replica_hours"]["scheduled"]) for row in rows] == [
        ("staging", 11.5),
        ("staging (late)", 3 * 6),
        (f"staging ({EARLY})", 2 * 3),
    ]
    (old := tmp_path / "old.yaml").write_text("timezone: UTC\ndefault: 0\n")
    compared = json.loads(person.run(f"timeline {published.flag} --against {old} --json"))
    assert [row["name"] for row in compared["scalers"]] == ["staging"]
    assert any("follow a team's schedule" in note for note in compared["notes"])


def test_capacity_adds_up_only_the_pods_that_are_due_together(sandbox, teams):
    spec = ScalerSpec("s", "s", (Target(**everything_in(teams)),), OFFICE, **TEAMS)
    week = check_week([Passes(sandbox).stored(spec)], datetime.fromisoformat(NOON))
    assert [(f"{step.at:%H:%M}", step.pods) for step in week.steps][:4] == [
        ("12:00", 1),
        ("19:00", 0),
        ("20:00", 3),
        ("03:00", 2),
    ]


def test_the_watcher_follows_a_change_of_choice_and_wakes_a_team_when_its_hours_open(published, namespace, person):
    def has_logged(text):
        return any(text in line["message"] for line in watching.lines("output"))

    namespace.add("web", 3)
    awake = Schedule(timezone="UTC", default="original")
    published.publish("staging", everything_in(namespace), schedule=0, presets={"awake": awake}, custom_hours=True)
    with WatchingRecords(published, person.kubeconfig) as watching:
        eventually(lambda: namespace.counts() == {"web": 0})
        namespace.label_itself({KEY: "awake"})
        eventually(lambda: namespace.counts() == {"web": 3})

        # Open and shut in turn, so that however slow the machine is, a change is about to come.
        began = datetime.now(UTC)
        spans = (f"{began + timedelta(seconds=4 * turn):%H:%M:%S} for 2s" for turn in range(24))
        choose(namespace, "web", ", ".join(spans))
        eventually(lambda: has_logged("3 -> 0 (outside its hours") and has_logged("0 -> 3 (within its hours"))
        watching.until("applied", reason="schedule", result="succeeded")


def test_a_wait_for_an_order_ends_when_a_teams_hours_do(published, namespace, person, clock):
    namespace.add("db", 1, "StatefulSet")
    namespace.add("web", 3)
    namespace.label_itself({KEY: "late"})
    db, web = ({"namespace": namespace.name, "name": name, "order": order} for name, order in (("db", 0), ("web", 1)))
    published.publish("staging", db, web, ready_timeout=timedelta(seconds=20), **TEAMS)
    clock(NOON)
    person.run(f"apply {published.flag}")
    published.sandbox.kubelet.fail(namespace.name, "db-*")

    def hours_end():
        eventually(lambda: namespace.counts()["db"])
        clock("2027-01-05T02:00:00Z")

    clock(NIGHT)
    (thread := threading.Thread(target=hours_end)).start()
    with values_of(namespace.api, namespace.path("web"), "replicas") as counts:
        person.run(f"apply {published.flag}")
    thread.join()
    assert (namespace.counts(), counts) == ({"web": 0, "db": 0}, [0])
