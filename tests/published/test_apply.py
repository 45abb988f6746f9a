"""`tidescale apply`, and the other commands that take `--published`, against a real cluster."""

import json
import subprocess
import sys
import threading
from datetime import timedelta
from unittest.mock import ANY

import pytest

from tests.harness.accounts import allowed
from tests.harness.cli_user import Person
from tests.harness.history import values_of
from tests.harness.namespace import Namespace, eventually
from tests.harness.published import Published, everything_in
from tests.harness.stack import MORNING, NEXT_NIGHT, NIGHT, NOON
from tidescale.cli import main
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.spec import Declared


@pytest.fixture
def staging(published, namespace, clock):
    namespace.add("web", 3)
    namespace.add("db", 1, "StatefulSet")
    published.publish("staging", everything_in(namespace))
    clock(NIGHT)
    return namespace


def test_it_sees_a_night_through_and_notes_each_pass_beside_the_record(published, staging, person, clock):
    assert "web" in person.run(f"apply {published.flag} --dry-run")
    [plan] = json.loads(person.run(f"apply {published.flag} --dry-run --json"))["scalers"]
    assert {(one["name"], one["replicas_before"], one["replicas"]) for one in plan["changes"]} == {
        ("web", 3, 0),
        ("db", 1, 0),
    }
    assert person.writes() == []
    assert "overdue" in person.run(f"status {published.flag}", code=1)

    person.run(f"apply {published.flag}")
    assert (staging.counts(), staging.marks("web")["original"]) == ({"web": 0, "db": 0}, "3")
    assert published.contents("status") == {
        "staging.status": {
            "last_applied": NIGHT,
            "by": "tidescale apply",
            "result": "succeeded",
            "failures": [],
            "next_change": "2027-01-05T07:30:00Z",
            "rates": ANY,
            "uncounted_since": None,
        }
    }
    writes = person.writes()
    person.run(f"apply {published.flag}")
    assert person.writes() == writes
    [status] = json.loads(person.run(f"status {published.flag} --json"))["scalers"]
    assert (status["name"], status["last_applied"]) == ("staging", NIGHT)
    assert "office" in person.run(f"timeline {published.flag}")

    clock(MORNING)
    [done] = json.loads(person.run(f"apply {published.flag} --json"))["scalers"]
    assert (done["rule"], done["errors"], staging.counts()) == ("office", [], {"web": 3, "db": 1})


def test_it_imports_no_pulumi(published, staging, person):
    code = (
        "import sys, tidescale.cli, tidescale.watcher.published.process; code = tidescale.cli.main(sys.argv[1:]); "
        "sys.exit(code or [name for name in sys.modules if name.startswith(('pulumi', 'grpc'))] or 0)"
    )
    words = [sys.executable, "-c", code, "apply", published.flag, f"--kubeconfig={person.kubeconfig}"]
    subprocess.run(words, env={"TIDESCALE_NOW": NIGHT}, check=True)
    assert staging.counts() == {"web": 0, "db": 0}


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("{not json", "has no spec.json with a JSON object"),
        ("[]", "has no spec.json with a JSON object"),
        ("[" * 100_000, "has no spec.json with a JSON object"),
        ({"format": 2}, "is in format 2, and this tidescale reads up to format 1"),
        ({"format": "1"}, "format"),
        ({"targets": []}, "targets"),
        ({"schedule": {"timezone": "Mars/Olympus", "default": 0}}, "schedule.timezone"),
        ({"ready_timeout": "soon"}, "soon"),
        ({"surprise": 1}, "surprise"),
        ({"owner": "other"}, "is a copy of other"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_record_is_refused_and_stops_no_other(published, staging, new_namespace, person, damage, said):
    (other := new_namespace()).add("api", 2)
    published.publish("other", everything_in(other))
    published.overwrite("staging", damage) if isinstance(damage, str) else published.edit("staging", **damage)

    output = person.run(f"apply {published.flag}", code=1)
    assert f"error: the record {published.name}/staging" in output
    assert said in output
    assert (staging.counts(), other.counts()) == ({"web": 3, "db": 1}, {"api": 0})
    assert {name for kind, name in person.writes() if kind != "events"} == {"api", "other.status", "other.ledger"}
    for command in ("status", "timeline", "rbac"):
        assert said in person.run(f"{command} {published.flag}", code=1)


def test_a_record_that_was_copied_to_another_cluster_is_refused(published, staging, other_sandbox, capsys):
    Namespace(other_sandbox, published.name)
    (twin := Namespace(other_sandbox, staging.name)).add("web", 3)
    for one in published.sandbox.api.get(f"{published.path()}?labelSelector=tidescale/record")["items"]:
        metadata = {key: one["metadata"][key] for key in ("name", "labels")}
        other_sandbox.api.create(published.path(), {"metadata": metadata, "data": one.get("data")})

    person = Person(other_sandbox, capsys)
    output = person.run(f"apply {published.flag}", code=1)
    assert f"was published for the cluster at {published.sandbox.server}, and this is another" in output
    assert (twin.counts(), person.writes()) == ({"web": 3}, [])


def test_no_record_or_a_deleted_one_turns_it_red(published, staging, person):
    assert "has no records" in person.run(f"apply {Published(published.sandbox).flag}", code=1)
    assert "has no record of the scaler 'stagin'" in person.run(f"apply {published.flag} --scaler stagin", code=1)
    published.sandbox.api.delete(published.path("staging"))
    for command in ("apply", "status"):
        assert "has been deleted, so nothing scales its workloads" in person.run(f"{command} {published.flag}", code=1)
    assert person.writes() == []


def test_it_runs_under_the_printed_roles_which_cannot_change_a_spec(published, staging, person, capsys, clock):
    job = Person(published.sandbox, capsys, groups=())
    assert "`tidescale rbac --published` prints the roles" in job.run(f"apply {published.flag}", code=1)
    roles = person.run(f"rbac {published.flag} --user {job.name}")
    published.sandbox.kubectl("apply", "-f", "-", stdin=roles)
    eventually(lambda: main(["apply", published.flag, "--dry-run", f"--kubeconfig={job.kubeconfig}"]) == 0)
    refused = len([one for one in published.sandbox.audit(job.name) if one.code == 403])

    for now, counts in ((NIGHT, {"web": 0, "db": 0}), (MORNING, {"web": 3, "db": 1})):
        clock(now)
        assert "warning" not in job.run(f"apply {published.flag}")
        assert staging.counts() == counts
    assert len([one for one in published.sandbox.audit(job.name) if one.code == 403]) == refused
    # For an autoscaler that comes later, and whose bounds `tidescale wake` moves.
    asked = {"verb": "patch", "group": "autoscaling", "resource": "horizontalpodautoscalers", "namespace": staging.name}
    assert allowed(published.sandbox, job.name, **asked)
    for verb, name in (("patch", "staging"), ("update", "staging"), ("delete", "staging"), ("create", "")):
        asked = {"verb": verb, "resource": "configmaps", "namespace": published.name, "name": name}
        assert not allowed(published.sandbox, job.name, **asked)


def test_a_failed_pass_is_in_the_status_for_whoever_looks(published, staging, person, capsys):
    job = Person(published.sandbox, capsys, groups=())
    roles = json.loads(person.run(f"rbac {published.flag} --user {job.name} --json"))
    for role in roles["items"]:
        for rule in role.get("rules", ()):
            if "apps" in rule["apiGroups"]:
                rule["verbs"] = [verb for verb in rule["verbs"] if verb != "patch"] or ["get"]
    published.sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(roles))
    eventually(lambda: main(["apply", published.flag, "--dry-run", f"--kubeconfig={job.kubeconfig}"]) == 0)

    assert "403" in job.run(f"apply {published.flag}", code=1)
    assert published.contents("status")["staging.status"]["result"] == "failed"
    assert "its last pass, by tidescale apply, failed" in person.run(f"status {published.flag}", code=1)


@pytest.fixture
def before_first_write(monkeypatch):
    """After the pass has checked its record, and before its first write leaves."""

    def arrange(act):
        write, pending = ClusterWriter.write, [act]

        def late(self, step):
            while pending:
                pending.pop()()
            return write(self, step)

        monkeypatch.setattr(ClusterWriter, "write", late)

    return arrange


def test_what_a_pass_writes_after_its_record_has_gone_is_released(published, staging, person, before_first_write):
    before_first_write(lambda: published.withdraw("staging"))
    person.run(f"apply {published.flag}")
    assert ("deployments", "web") in person.writes() or ("statefulsets", "db") in person.writes()
    assert (staging.counts(), staging.all_marks("web"), staging.all_marks("db")) == ({"web": 3, "db": 1}, {}, {})


def test_a_pass_ends_at_what_its_record_has_become(published, staging, new_namespace, person, before_first_write):
    (other := new_namespace()).add("api", 2)
    before_first_write(lambda: published.publish("staging", everything_in(other), schedule=5))
    person.run(f"apply {published.flag}")
    assert (staging.counts(), staging.all_marks("web"), other.counts()) == ({"web": 3, "db": 1}, {}, {"api": 5})


@pytest.mark.parametrize("declared", [False, True])
def test_a_wait_ends_when_something_else_is_due(published, staging, person, clock, declared):
    db, web = ({"namespace": staging.name, "name": name, "order": order} for name, order in (("db", 0), ("web", 1)))
    published.withdraw("staging")
    for name, targets in ({"db": [db], "web": [web]} if declared else {"staging": [db, web]}).items():
        published.publish(
            name, *targets, ready_timeout=timedelta(minutes=2), declared=Declared(None) if declared else None
        )
    person.run(f"apply {published.flag}")
    if declared:
        assert "without waiting for db" in person.run(f"apply {published.flag} --scaler web")
    published.sandbox.kubelet.fail(staging.name, "db-*")

    def night_falls():
        eventually(lambda: staging.counts()["db"])
        clock(NEXT_NIGHT)

    clock(MORNING)
    (thread := threading.Thread(target=night_falls)).start()
    with values_of(staging.api, staging.path("web"), "replicas") as counts:
        person.run(f"apply {published.flag}")
    thread.join()
    # As a scaler of its own, db has had its pass by then.
    assert (staging.counts(), counts) == ({"web": 0, "db": int(declared)}, [0])


def test_many_scalers_share_their_lists(published, new_namespace, person, clock):
    namespaces = [new_namespace() for _ in range(12)]
    for number, namespace in enumerate(namespaces):
        namespace.add("web", number + 1)
        published.publish(f"team-{number}", {"namespace": namespace.name, "name": "web", "kind": "deploy"})
    for now, counts in ((NIGHT, [0] * 12), (NOON, list(range(1, 13)))):
        clock(now)
        person.run(f"apply {published.flag}")
        assert [namespace.counts()["web"] for namespace in namespaces] == counts
    reads = [one for one in published.sandbox.audit(person.name) if one.resource == "deployments"]
    assert len([one for one in reads if one.verb == "list"]) == 2

    clock(NIGHT)
    person.run(f"apply {published.flag} --scaler team-1* --scaler team-3")
    assert [number for number, one in enumerate(namespaces) if not one.counts()["web"]] == [1, 3, 10, 11]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("status --published --stack dev", "--stack cannot go with --published"),
        ("status --published -A", "--published cannot go with -n or -A"),
        ("watch --published --poll 5s", "--poll cannot go with --published"),
        ("watch --context dev", "--context goes only with --published"),
        ("rbac --scaler staging", "--scaler goes only with --published"),
        ("timeline office.yaml --published", "FILE cannot go with --published"),
        ("apply --published Not_A_Name", "is not the name of a namespace"),
    ],
)
def test_options_that_would_be_passed_over_are_refused(line, said, capsys):
    try:
        code = main(line.split())
    except SystemExit as error:
        code = error.code
    assert (code, said in capsys.readouterr().err) == (2, True)
