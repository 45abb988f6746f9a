"""`tidescale report`, after real passes on a real cluster."""

import csv
import json

import pytest

from tests.harness.keep_awake import hold_marks
from tests.harness.namespace import manifest
from tests.harness.published import everything_in
from tests.harness.stack import MORNING, NEXT_MORNING, NEXT_NIGHT, NIGHT, NOON
from tests.published.test_publishing import scaler, tidescale
from tests.published.test_watch import account
from tests.watcher.watch_process import WatchingRecords

LATE = "2027-01-05T09:00:00Z"
FEBRUARY = "2027-02-10T00:00:00Z"


@pytest.fixture
def staging(published, namespace):
    web = manifest("web", 3)
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "250m", "memory": "512Mi"}}
    namespace.apply(web)
    published.publish("staging", everything_in(namespace))
    return namespace


@pytest.fixture
def run(published, person, clock):
    def at(now, line="apply", code=0, user=person):
        clock(now)
        return user.run(f"{line} {published.flag}" if line.startswith(("apply", "report")) else line, code)

    return at


def january(run, flags=""):
    return json.loads(run(FEBRUARY, f"report --month 2027-01 --json {flags}"))


def test_a_late_wake_counts_as_it_happened_and_the_rest_is_unknown(published, staging, person, run, tmp_path):
    runner = account(published, person)
    for now in (NOON, NIGHT, "2027-01-05T01:00:00Z", "2027-01-05T03:00:00Z", LATE, "2027-01-05T12:00:00Z"):
        run(now, user=runner)
    assert [name for _, name in runner.writes()].count("staging.ledger") == 3

    found = january(run, "--cpu-price 0.04 --memory-price 0.01")
    figures = [found[f"saved_{key}"] for key in ("replica_hours", "cpu_hours", "gib_hours", "cost")]
    assert (figures, found["added_replica_hours"], found["unknown_hours"]) == ([30, 7.5, 15, 0.45], 0, 30 * 24)
    assert [day["saved_replica_hours"] for day in found["days"][2:6]] == [None, 3, 27, None]
    assert [(row["namespace"], row["saved_replica_hours"]) for row in found["rows"]] == [(staging.name, 30)]
    part = json.loads(run(FEBRUARY, "report --from 2027-01-05T02:00 --to 2027-01-05T08:00 --json"))
    assert (part["saved_replica_hours"], part["unknown_hours"]) == (18, 0)

    assert "720 hours without data" in run(FEBRUARY, "report --month 2027-01")
    assert "unknown" in run(FEBRUARY, "report").splitlines()[3]
    run(FEBRUARY, f"report --month 2027-01 --html {tmp_path}/page.html")
    assert "Tue 05 Jan: 27 saved" in (tmp_path / "page.html").read_text()
    assert person.writes() == [("selfsubjectaccessreviews", "")] * len(person.writes())


@pytest.mark.parametrize("resumes", [0, 2])
def test_a_wake_between_two_passes_counts_from_when_it_was_made(staging, run, resumes):
    run(NIGHT)
    run("2027-01-05T02:00:00Z", f"wake deploy/web -n {staging.name} --for 2h")
    for _ in range(resumes):
        run("2027-01-05T03:00:00Z", f"resume deploy/web -n {staging.name}")
    run("2027-01-05T05:00:00Z")
    assert hold_marks(staging, "web") == {}
    run(LATE)
    assert january(run)["saved_replica_hours"] == 3 * (3 + 4)


@pytest.mark.parametrize(("by_hand", "saved", "unknown"), [(True, 3 * 8.5, 73.5), (False, 3 * 82, 0)])
def test_days_without_a_pass_are_unknown_if_somebody_has_scaled_meanwhile(staging, run, by_hand, saved, unknown):
    run(NIGHT)
    if by_hand:
        staging.scale("web", 3)
    run(friday := "2027-01-08T09:00:00Z")
    found = json.loads(run(FEBRUARY, f"report --from {NIGHT} --to {friday} --json"))
    assert (found["saved_replica_hours"], found["unknown_hours"]) == (saved, unknown)


def test_floors_are_added_and_a_name_stays_text_in_a_spreadsheet_and_a_page(published, namespace, run):
    name = "=HYPERLINK(1)<b>"
    namespace.add("web", 2)
    namespace.add("api", 2)
    namespace.autoscale("api", 2, 20)
    published.publish("production", everything_in(namespace), schedule={"min": 5})
    published.edit("production", name=name)
    run(NIGHT)
    run(LATE)
    output = run(FEBRUARY, "report --month 2027-01 --by scaler --csv")
    [row] = csv.DictReader(line for line in output.splitlines() if not line.startswith(("warning", "TIDESCALE_NOW")))
    assert (row["scaler"], float(row["added_replica_hours"]), float(row["saved_replica_hours"])) == (f"'{name}", 60, 0)
    assert "<b>" not in run(FEBRUARY, "report --month 2027-01 --by scaler --html -")


def test_a_ledger_that_cannot_be_kept_holds_no_count_back_and_its_time_is_unknown(published, staging, run):
    run(NIGHT)
    path = published.path("staging.ledger")
    kept = published.sandbox.api.get(path)["data"]
    published.sandbox.api.patch(path, {"data": {"ledger.json": "{"}})
    assert "`tidescale report` will not know of this pass" in run(MORNING)
    assert staging.counts() == {"web": 3}
    assert "cannot be read" in run(MORNING, "report", code=1)
    published.sandbox.api.patch(path, {"data": kept})
    run(NEXT_NIGHT)
    run(NEXT_MORNING)
    found = january(run)
    assert found["saved_replica_hours"] == 2 * 27
    assert {"scaler": None, "from": MORNING, "to": NEXT_NIGHT} in found["unknown"]


def test_the_watcher_exports_the_present_saving(published, staging, person):
    with WatchingRecords(published, person.kubeconfig, "--listen=0", at=NIGHT) as watching:
        watching.until("applied", result="succeeded")
        units = ("saved_replicas", "saved_cpu_cores", "saved_memory_bytes", "added_replicas")
        assert [watching.metric(unit, scaler="staging") for unit in units] == [3, 0.75, 1.5 * 2**30, 0]


def test_the_ledger_outlives_a_rename_and_a_destroy_and_has_a_wake_that_no_pass_saw(published, stack, namespace):
    namespace.add("web", 3)
    stack.program(scaler(published.name))
    stack.up(at=NIGHT)
    stack.program(scaler(published.name, "renamed"))
    stack.up(at="2027-01-05T02:00:00Z")
    tidescale(stack, "wake", "deploy/web", "-n", namespace.name, "--for=8h", at="2027-01-05T06:00:00Z")
    stack.destroy(at=LATE)
    printed = tidescale(stack, "report", published.flag, "--month=2027-01", "--by=scaler", "--json", at=FEBRUARY)
    found = json.loads(printed.splitlines()[0])
    assert (found["saved_replica_hours"], found["unknown_hours"]) == (3 * 7, 31 * 24 - 10)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--month 01-2027", "Write the year first"),
        ("--month 2027-01 --from 2027-01-04", "Give one or the other"),
        ("--to 2027-01-04", "--to needs --from"),
        ("--from 2027-01-06 --to 2027-01-04", "--from must be before --to"),
        ("--from 2020-01-01", "up to two years"),
        ("--from=", "not a date"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(staging, run, line, said):
    run(NOON)
    assert said in run(NOON, f"report {line}", code=2)
