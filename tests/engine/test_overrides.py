"""The five commands, on a real API server, between real passes."""

import io
import json
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.cli_user import Person, ending
from tests.harness.keep_awake import hold_marks, keeping_awake
from tests.harness.namespace import Namespace, eventually, manifest
from tests.harness.passes import Passes
from tests.harness.stack import real_writes
from tests.harness.webhooks import DeniedError, webhook
from tidescale.cli import main
from tidescale.engine.engine import Mode
from tidescale.kube.client import Client
from tidescale.kube.errors import ClusterError, RefusedError
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.workload import ListScope
from tidescale.stack.status import statuses_of

HOLD = "tidescale/hold-until"
PAUSE = "autoscaling.keda.sh/paused-replicas"
SAVED = "downscaler/original-replicas"
KINDS = ["deploy", "sts", "cj", "pools"]


@pytest.fixture
def person(bare, place, capsys, monkeypatch):
    monkeypatch.delenv("TIDESCALE_NOW", raising=False)
    return Person(bare, capsys).works_in(place.name)


@pytest.fixture
def run_pass(bare_passes, place):
    def run(due, hours=0, name="*"):
        scaler = bare_passes.scaler(due, {"namespace": place.name, "name": name, "kind": KINDS})
        report = bare_passes.run(replace(scaler, now=scaler.now + timedelta(hours=hours)))
        assert report.all_failures() == []
        return report

    return run


@pytest.fixture
def fleet(bare, place):
    """One of each way in which a workload is scaled. Returns how to read them all."""
    for name in ("web", "api", "queue"):
        place.add(name, 4, labels={"tier": name})
    place.autoscale("api", 3, 8)
    bare.keda.add(place, "queue", {"scaleTargetRef": {"name": "queue"}, "minReplicaCount": 2})
    bare.pools.add(place, "pool", {"workers": {"size": 5}})
    jobs = f"/apis/batch/v1/namespaces/{place.name}/cronjobs"
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}}
    spec = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": pod}}}
    place.api.create(jobs, {"metadata": {"name": "report"}, "spec": spec})

    def state():
        counts = place.counts()
        paused = bare.keda.get(place, "queue")["metadata"].get("annotations", {}).get(PAUSE)
        suspended = place.api.get(f"{jobs}/report")["spec"]["suspend"]
        return counts["web"], counts["api"], paused, bare.pools.get(place, "pool")["spec"]["workers"]["size"], suspended

    return state


AWAKE, ASLEEP = (4, 4, None, 5, False), (0, 0, "0", 0, True)


def test_a_workload_that_is_newer_than_the_last_pass_is_named_and_can_be_covered(place, person, run_pass):
    place.add("web", 2)
    run_pass(0)
    place.add("new", 3)
    assert "deployment/new: it is new, so the next pass may yet take it" in person.run("wake --all --for 2h")
    person.run("wake deploy/new --for 2h")
    run_pass(0, hours=1)
    assert place.counts() == {"web": 2, "new": 3}


def test_every_kind_is_woken_and_put_to_sleep_until_the_first_pass_after_the_end(fleet, person, run_pass):
    run_pass(0)
    person.run("wake --all --for 2h")
    assert not run_pass(0, hours=1).writes
    assert fleet() == AWAKE
    assert run_pass(0, hours=3).all_warnings() == []
    assert fleet() == ASLEEP

    run_pass("original", hours=3)
    person.run("sleep --all --for 2h")
    assert not run_pass("original", hours=1).writes
    assert fleet() == ASLEEP
    assert run_pass("original", hours=3).all_warnings() == []
    assert fleet() == AWAKE


def test_a_wake_is_one_write_that_says_where_and_until_when(bare, place, person, run_pass, monkeypatch):
    place.add("web", 3)
    run_pass(0)
    monkeypatch.setenv("TIDESCALE_NOW", "2027-01-04T22:00:00Z")
    line = "wake deploy/web --until 08:00 --timezone Europe/Berlin"
    assert f"would wake {place.name}/deployment/web: 0 -> 3" in person.run(f"{line} --dry-run")
    planned = json.loads(person.run(f"{line} --dry-run --json"))
    assert person.writes() == []

    printed = person.run(line)
    assert f"({planned['server']}), namespace {place.name}" in printed
    assert "after Tue 2027-01-05 08:00 CET (2027-01-05T07:00:00Z, in 9h)" in printed
    [row] = planned["workloads"]
    assert (row["replicas_before"], row["replicas"], row["held_until"]) == (0, 3, "2027-01-05T07:00:00Z")
    assert (place.counts(), place.marks("web")["hold-until"]) == ({"web": 3}, "20270105T070000Z")
    assert [resource for resource, _ in person.writes()] == ["deployments", "events"]
    [event] = place.api.get(f"/api/v1/namespaces/{place.name}/events")["items"]
    assert event["message"].startswith("tidescale wake: 0 -> 3, held until 2027-01-05T07:00:00Z")


def test_the_last_keep_awake_puts_every_kind_back_with_its_original(bare, fleet, place, run_pass):
    run_pass(0)
    with keeping_awake(place):
        with keeping_awake(place):
            assert not run_pass(0).writes
        assert fleet() == AWAKE
    assert (fleet(), hold_marks(place, "web")) == (ASLEEP, {})
    assert not run_pass(0).writes
    run_pass("original")
    assert (fleet(), place.bounds("api")) == (AWAKE, (3, 8))


@pytest.mark.parametrize(("ends", "suspended"), [("2999-01-01T00:00:00Z", True), ("2020-01-01T00:00:00Z", False)])
def test_keep_awake_puts_a_switch_back_with_its_labels_unless_it_is_due_to_be_on(
    bare_passes, fleet, place, ends, suspended
):
    def labels():
        found = place.api.get(f"/apis/batch/v1/namespaces/{place.name}/cronjobs/report")["metadata"]["labels"]
        return [found.get(f"tidescale/{key}") for key in ("original", "until", "order")]

    target = {"namespace": place.name, "name": "*", "kind": "cj", "order": 2}
    bare_passes.run(ending(bare_passes.scaler(0, target), ends))
    before = labels()
    with keeping_awake(place):
        assert not fleet()[-1]
    assert (fleet()[-1], labels() == before, all(before)) == (suspended, suspended, True)


def test_keep_awake_holds_and_puts_back_what_sleeps_by_a_recipe(bare, bare_passes, place):
    agent = manifest("agent", None, "DaemonSet")
    place.api.create(place.collection("DaemonSet"), agent)
    bare.pools.add(place, "cache", {"mode": "Large"})
    by_mode = {"namespace": place.name, "name": "*", "kind": "pools", "recipe": {"sleep": {"/spec/mode": "Off"}}}
    targets = by_mode, {"namespace": place.name, "name": "*", "kind": "ds"}

    def state(name="agent"):
        pod = place.api.get(f"{place.collection('DaemonSet')}/{name}")["spec"]["template"]["spec"]
        return bare.pools.get(place, "cache")["spec"]["mode"], "nodeSelector" in pod

    bare_passes.apply(0, *targets)
    place.api.create(place.collection("DaemonSet"), manifest("fresh", None, "DaemonSet"))
    with keeping_awake(place):
        bare_passes.apply(0, *targets)
        assert (state(), state("fresh")) == (("Large", False),) * 2
    assert state() == ("Off", True)
    bare_passes.apply("original", *targets)
    assert state() == ("Large", False)


def test_keep_awake_undoes_the_pause_of_a_pass_that_it_has_raced_with(bare, fleet, place, run_pass):
    run_pass(0)
    paused = bare.keda.get(place, "queue")["metadata"]
    with keeping_awake(place):
        # The first of a pass's two writes, which does not depend on the workload's version.
        stale = {key: paused[key] for key in ("labels", "annotations")}
        place.api.patch(bare.keda.path(place, "queue"), {"metadata": stale}, manager="tidescale")
        eventually(lambda: fleet() == AWAKE, seconds=20)
    assert fleet() == ASLEEP


def test_status_and_events_say_who_asked_and_why_until_someone_sets_another_hold(place, person, run_pass):
    def asked():
        [row] = json.loads(person.run(f"status -n {place.name} --json"))["workloads"]
        return row["hold_author"], row["hold_reason"]

    place.add("web", 3)
    run_pass(0)
    person.run("wake deploy/web --for 2h --reason 'démo\x1b[2J\nfor <b>sales</b>'")
    reason = "démo [2J for <b>sales</b>"
    assert asked() == (person.name, reason)
    assert f"asked by {person.name}: {reason}" in person.run(f"status -n {place.name}")
    [event] = place.api.get(f"/api/v1/namespaces/{place.name}/events")["items"]
    assert f"(by {person.name}: {reason})" in event["message"]

    same = place.marks("web")["hold-until"]
    for change in (f"{HOLD}=29990101T000000Z", f"{HOLD}={same}"):
        place.kubectl("label", "--overwrite", "deploy/web", change)
        assert asked() == (None, None)
    run_pass(0, hours=3)
    assert (place.counts(), place.marks("web")["hold-until"]) == ({"web": 0}, same)


def test_the_login_name_is_recorded_where_the_server_does_not_say_who_asked(place, person, run_pass, monkeypatch):
    def unserved(*_):
        raise RefusedError("not found", 404)

    place.add("web", 3)
    monkeypatch.setattr(Client, "create", unserved)
    monkeypatch.setenv("LOGNAME", "dev")
    assert json.loads(person.run("hold deploy/web --for 1h --json"))["by"] == "dev (local user)"


def test_a_pass_removes_our_expired_hold_but_no_preview_does_and_nothing_fails_over_it(
    bare_passes, place, person, run_pass, monkeypatch
):
    def deny(*_):
        raise DeniedError("frozen")

    place.add("web", 3)
    run_pass(0)
    person.run("hold deploy/web --for 1h")
    held = hold_marks(place, "web")
    now = datetime.now(UTC) + timedelta(days=1)
    later = replace(bare_passes.scaler(0, {"namespace": place.name, "name": "*"}), now=now)
    preview = bare_passes.run(later, mode=Mode.PREVIEW)
    assert f"  would remove an expired hold from {place.name}/deployment/web" in list(preview.lines())
    with webhook(place, deny):
        [status] = statuses_of([bare_passes.stored(later)], now, timedelta(minutes=1))
        assert (status.overdue, status.report.all_failures()) == (0, [])
        assert "could not be removed" in run_pass(0, hours=24).all_warnings()[0]
    assert hold_marks(place, "web") == held != {}
    run_pass(0, hours=24)
    assert hold_marks(place, "web") == {}


def test_a_hold_freezes_bounds_until_resume_which_owns_up_to_the_namespaces_hold(fleet, place, person, run_pass):
    run_pass({"min": 6})
    person.run("hold -l 'tier in (web,api)' --for 4h")
    place.api.patch(place.path("web"), {"metadata": {"annotations": {HOLD: "2999-01-01"}}})
    run_pass(1)
    assert (fleet()[:2], place.bounds("api"), fleet()[3]) == ((6, 6), (6, 8), 1)

    place.label_itself({HOLD: "29990101T000000Z"})
    printed = person.run(f"resume deploy web -n {place.name} api", code=1)
    assert "resumed " not in printed
    assert f"kubectl label namespace {place.name} {HOLD}-" in printed
    place.label_itself({HOLD: None})
    run_pass(1)
    assert (fleet()[:2], place.bounds("api")) == ((1, 1), (1, 1))


def test_release_puts_everything_back_with_no_scaler_and_exclude_keeps_it_so(bare, fleet, place, person, run_pass):
    place.add("gone", 2)
    place.autoscale("gone", 2, 5)
    run_pass(7)
    place.api.delete(place.path("gone"))
    person.run("sleep deploy/queue cj/report --for 1h")
    assert "To prevent that, release the workloads by name with --exclude" in person.run("release --all")
    assert (fleet(), place.bounds("api"), place.bounds("gone")) == ((4, 7, None, 5, False), (3, 8), (2, 5))
    everything = json.loads(place.kubectl("get", "deploy,hpa,cj,pools,scaledobjects", "-o", "json"))["items"]
    assert [key for one in everything for key in one["metadata"].get("labels", {}) if "tidescale" in key] == []

    run_pass(0)
    place.add("stranger", 2)
    person.run("release --all --exclude")
    assert place.marks("stranger") == {}
    person.run("release deploy/stranger --exclude")
    run_pass(0)
    assert (fleet(), place.counts()["stranger"]) == ((4, 7, None, 5, False), 2)
    assert "it is excluded by tidescale/exclude" in person.run("resume deploy/web", code=1)


def test_a_selection_spares_the_system_and_says_what_it_left(bare, bare_passes, place, person, run_pass):
    system, tag = Namespace(bare, f"kube-{place.name}"), {"test": place.name}
    system.add("dns", 2, labels=tag)
    bare_passes.apply("original", {"namespace": system.name, "name": "*"})
    for name in ("web", "nobodys"):
        place.add(name, 3, labels=tag)
    run_pass("original", name="web")

    printed = person.run(f"sleep -A -l test={place.name} --for 1h")
    assert (place.counts(), system.counts()) == ({"web": 0, "nobodys": 3}, {"dns": 2})
    assert f"left alone {place.name}/deployment/nobodys: no scaler has it" in printed
    assert f"write -n {system.name}" in printed
    assert "nothing would wake it" in person.run("sleep deploy/nobodys --for 1h", code=1)
    assert "there is no deployment/wbe" in person.run("wake deploy/wbe deploy/web --for 1h", code=1)
    assert place.counts() == {"web": 3, "nobodys": 3}
    assert "there is nothing to hold" in person.run("hold -l no=match --for 1h", code=1)

    assert f"Add -n {system.name}" in person.works_in(system.name).run("sleep --all --for 1h", code=1)
    person.run(f"sleep --all --for 1h -n {system.name}")
    assert system.counts() == {"dns": 0}


@pytest.fixture
def answer(monkeypatch):
    """Makes standard input a terminal, at which a person types this."""

    def give(typed, meanwhile=lambda: None):
        class Keyboard(io.StringIO):
            def isatty(self):
                return True

            def readline(self):
                meanwhile()
                return typed

        monkeypatch.setattr(sys, "stdin", Keyboard())

    return give


def test_on_a_terminal_a_sleep_across_namespaces_lists_them_and_writes_only_what_was_confirmed(
    bare, place, person, answer
):
    tag, shop, late = {"test": place.name, "tidescale/owner": "someone"}, Namespace(bare), Namespace(bare)
    for where, name in ((place, "web"), (place, "api"), (shop, "web")):
        where.add(name, 3, labels=tag)
    line = f"sleep -A -l test={place.name} --for 1h"

    for typed in ("n\n", "\n", ""):
        answer(typed)
        printed = person.run(line, code=1)
        assert re.search(f"{place.name} +2 workloads", printed), printed
        assert re.search(f"{shop.name} +1 workload", printed), printed
        assert "Nothing was changed" in printed
    assert "[y/N]" not in person.run(f"{line} --dry-run")
    assert person.writes() == []

    answer("y\n", meanwhile=lambda: [where.add("new", 3, labels=tag) for where in (shop, late)])
    assert len(json.loads(person.run(f"{line} --json"))["workloads"]) == 3
    assert (place.counts(), shop.counts(), late.counts()) == ({"web": 0, "api": 0}, {"web": 0, "new": 3}, {"new": 3})

    answer("n\n")
    person.run(f"sleep --all -n {late.name} --for 1h")
    assert late.counts() == {"new": 0}
    person.run(f"{line} --yes")
    assert shop.counts() == {"web": 0, "new": 0}


def test_a_namespace_that_is_excluded_while_the_question_waits_is_not_put_to_sleep(bare, place, person, answer):
    shop = Namespace(bare)
    for where in (place, shop):
        where.add("web", 3, labels={"test": place.name, "tidescale/owner": "someone"})
    answer("yes\n", meanwhile=lambda: shop.label_itself({"tidescale/exclude": "true"}))
    person.run(f"sleep -A -l test={place.name} --for 1h")
    assert (place.counts(), shop.counts()) == ({"web": 0}, {"web": 3})


def test_a_developers_role_is_enough_and_a_refused_write_claims_no_hold(bare, place, run_pass, capsys):
    developer = Person(bare, capsys, groups=()).works_in(place.name)
    place.add("web", 3)
    run_pass(0)
    place.grant(developer.name, ["get", "list"])
    [row] = json.loads(developer.run("wake --all --for 1h --json", code=1))["workloads"]
    assert (row["outcome"], row["replicas"], row["held_until"]) == ("failed", 0, None)
    place.grant(developer.name, ["patch"])
    assert "cannot read the namespace" in developer.run("wake --all --for 1h")
    assert place.counts() == {"web": 3}


def test_what_is_saved_on_an_autoscaler_that_the_user_cannot_see_is_not_called_woken_or_released(
    bare, fleet, place, run_pass, capsys
):
    developer = Person(bare, capsys, groups=()).works_in(place.name)
    place.grant(developer.name, ["get", "list", "patch"])
    run_pass({"min": 6})
    assert "an autoscaler, which this user may not list" in developer.run("release deploy/api", code=1)
    run_pass(0)
    rows = json.loads(developer.run("wake deploy web queue --for 1h --json", code=1))["workloads"]
    assert [(row["name"], row["outcome"]) for row in rows] == [("queue", "failed"), ("web", "done")]
    assert [name for resource, name in developer.writes() if resource != "events"] == ["web"]


def test_a_context_that_the_kubeconfig_lacks_never_falls_back_to_its_current_one(place, person, run_pass, monkeypatch):
    place.add("web", 3)
    run_pass("original")
    monkeypatch.setenv("TIDESCALE_KUBECONFIG", str(person.kubeconfig))
    assert main(["sleep", "--all", "--for=1h", "--context=prod"]) == 1
    assert "no context named 'prod'" in person.capsys.readouterr().err
    assert "a namespace goes after -n" in person.run(f"sleep {place.name} --all --for 1h", code=1)
    assert person.writes() == []


def interfere(monkeypatch, change, times):
    """Change the cluster between the product's read and each of its next writes."""
    patch, left = Client.patch, iter(range(times))

    def after_another(client, *arguments):
        if (turn := next(left, None)) is not None:
            change(turn)
        return patch(client, *arguments)

    monkeypatch.setattr(Client, "patch", after_another)


def test_a_conflict_is_planned_again_even_where_only_the_hold_changes(place, person, run_pass, monkeypatch):
    place.add("web", 3)
    run_pass(0)
    interfere(monkeypatch, lambda turn: place.label("web", {"turn": str(turn)}), 2)
    person.run("hold deploy/web --for 1h")
    assert datetime.fromisoformat(place.marks("web")["hold-until"]) > datetime.now(UTC)


def test_giving_up_fields_fails_aloud_if_every_write_conflicts(bare, place, monkeypatch):
    place.add("web", 3, labels={"tidescale/declared-by": "me"})
    cluster = Passes(bare).connect()
    web = cluster.find_workload(ListScope("Deployment", place.name), "web")
    interfere(monkeypatch, lambda turn: place.label("web", {"turn": str(turn)}), 10)
    with pytest.raises(ClusterError, match="still has the label tidescale/declared-by, because it changed under"):
        ClusterWriter(cluster).give_up_fields(web)
    ClusterWriter(cluster).give_up_fields(web)
    assert place.marks("web") == {}


def test_what_kube_downscaler_left_asleep_keeps_its_count_and_loses_the_annotation_in_one_write(
    bare, bare_passes, fleet, place, run_pass
):
    def downscale(path, saved, spec, **annotations):
        body = {"metadata": {"annotations": {SAVED: saved, **annotations}}, "spec": spec}
        place.api.patch(path, body, manager="pykube-ng")
        return path

    place.api.create(place.collection(), manifest("stale", 6))
    paths = [
        downscale(place.path("web"), "4", {"replicas": 1}),
        downscale(place.path("stale"), "6", {"replicas": 0}),
        downscale(place.autoscaler_path("api"), "3", {"minReplicas": 1}),
        downscale(bare.keda.path(place, "queue"), "-1", {}, **{PAUSE: "0"}),
        downscale(bare.pools.path(place, "pool"), "5", {"workers": {"size": 0}}),
        downscale(f"/apis/batch/v1/namespaces/{place.name}/cronjobs/report", "1", {"suspend": True}),
    ]
    place.api.patch(place.path("stale"), {"spec": {"replicas": 2}}, manager="kubectl")

    run_pass(0)
    assert [path for path in paths if SAVED in place.api.get(path)["metadata"].get("annotations", {})] == []
    assert [bare_passes.scaled().count(name) for name in ("web", "pool", "report")] == [1, 1, 1]
    assert fleet() == ASLEEP
    run_pass("original")
    assert (fleet(), place.bounds("api"), place.counts()["stale"]) == (AWAKE, (3, 8), 2)


@pytest.fixture
def until_morning(bare_passes, place, monkeypatch):
    """Runs a pass whose step ends at 07:30. Returns how to set the commands' clock to a time of that day."""

    def run(due, *targets):
        targets = targets or [{"namespace": place.name, "name": "*", "kind": KINDS}]
        assert bare_passes.run(ending(bare_passes.scaler(due, *targets))).all_failures() == []
        return lambda time: monkeypatch.setenv("TIDESCALE_NOW", f"2027-01-05T{time}:00Z")

    return run


def overdue(person, line, code):
    found = json.loads(person.run(f"status {line} --json", code=code))
    return {row["name"] for row in found["workloads"] if row["overdue"]}


def test_every_kind_that_oversleeps_turns_status_red_until_it_is_woken(fleet, place, person, until_morning, run_pass):
    at, here = until_morning(0), f"-n {place.name}"
    at("08:59")
    assert overdue(person, here, 0) == set()
    assert "--grace 0" in person.run("wake --overdue")
    assert len(overdue(person, f"{here} --grace 1h", 1)) == 5

    at("09:01")
    assert overdue(person, here, 1) == {"web", "api", "queue", "pool", "report"}
    assert f"`tidescale wake --overdue {here} --kubeconfig " in person.run(f"status {here}", code=1)
    person.run(f"wake --overdue {here} --dry-run")
    assert (fleet(), real_writes(place.sandbox.audit(person.name))) == (ASLEEP, [])

    person.run(f"wake --overdue {here}")
    assert (fleet(), place.all_marks("web").keys()) == (AWAKE, {"owner", "subject"})
    assert overdue(person, here, 0) == set()
    assert "Nothing was overdue" in person.run(f"wake --overdue {here}")
    assert not run_pass("original").writes
    run_pass(0)
    assert (fleet(), place.marks("web")["original"]) == (ASLEEP, "4")


def test_waking_the_overdue_shrinks_nothing_and_keeps_what_is_still_moved_red(place, person, until_morning, run_pass):
    for name, count in {"low": 8, "high": 2, "by-hand": 8, "pinned": 4, "capped": 7}.items():
        place.add(name, count)
    place.autoscale("pinned", 3, 8)
    place.autoscale("capped", 6, 9)
    until_morning(5)("12:00")
    place.scale("by-hand", 11)
    assert "above its original" in person.run("wake --overdue")
    assert place.counts() == {"low": 8, "high": 5, "by-hand": 11, "pinned": 5, "capped": 6}
    assert (place.bounds("pinned"), place.bounds("capped")) == ((5, 8), (6, 9))
    assert overdue(person, f"-n {place.name}", 1) == {"high", "by-hand", "pinned"}

    run_pass("100%")
    assert (place.counts()["high"], place.counts()["by-hand"], place.bounds("pinned")) == (2, 8, (3, 8))


def test_a_hold_delays_the_alarm_and_the_wake_and_copies_and_old_labels_are_only_mentioned(
    place, person, until_morning
):
    for name in ("web", "held", "old"):
        place.add(name, 3)
    at, here = until_morning(0), f"-n {place.name}"
    place.add("copy", 0, labels=place.get("web")["metadata"]["labels"])
    place.label("old", {"tidescale/until": None, "tidescale/subject": None})
    place.label("held", {HOLD: "20270105T120000Z"})
    place.label_itself({HOLD: "20270105T090000Z"})
    at("10:00")
    printed = person.run(f"status {here}")
    assert re.search("warning: .*/copy: its labels are copies", printed), printed
    assert re.search("warning: .*/old: its labels do not say when the next", printed), printed
    at("13:00")
    assert overdue(person, here, 1) == {"web"}
    person.run("wake --overdue")
    assert place.counts() == {"web": 3, "held": 0, "old": 0, "copy": 0}


@pytest.mark.parametrize("label", ["until", "original", "hold-until", "exclude"])
def test_a_sleeper_with_an_unreadable_label_is_an_error_and_is_not_guessed_at(place, person, until_morning, label):
    place.add("web", 3)
    until_morning(0)("08:00")
    place.label("web", {f"tidescale/{label}": "soon"})
    for line in (f"status -n {place.name}", "wake --overdue --grace 0"):
        assert re.search(f"error: .*/web: .*tidescale/{label} is 'soon'", person.run(line, code=1))
    assert place.counts() == {"web": 0}


def test_the_whole_cluster_includes_the_system_namespaces(bare, place, person, until_morning):
    system = Namespace(bare, f"kube-{place.name}")
    system.add("dns", 2, labels={"test": place.name})
    until_morning(0, {"namespace": system.name, "name": "dns"})("12:00")
    assert "dns" in overdue(person, "-A", 1)
    person.run(f"wake --overdue -A -l test={place.name}")
    assert system.counts() == {"dns": 2}


def test_what_status_cannot_list_is_an_error_but_no_right_to_patch_is_none(bare, place, person, until_morning, capsys):
    place.add("web", 3)
    until_morning(0)("08:00")
    viewer = Person(bare, capsys, groups=())
    place.grant(viewer.name, ["list"])
    printed = viewer.run(f"status -n {place.name}", code=1)
    assert all(words in printed for words in ("CronJob", "Pool.example.com", "--kind")), printed
    assert "not tried" in viewer.run(f"status -n {place.name} --kind deploy,sts")
    assert "lacks the right to list" in viewer.run("status -A --kind deploy", code=1)
    assert "does not exist" in person.run("status -n misspelt", code=1)


def test_moved_bounds_that_the_workloads_labels_do_not_date_are_mentioned(place, person, until_morning):
    place.add("api", 3)
    place.autoscale("api", 3, 8)
    until_morning(1)("12:00")
    # As a pass leaves it that is cut off between its two writes.
    place.label("api", {"tidescale/original": None, "tidescale/until": None})
    assert "/api: its labels do not say when the next" in person.run(f"status -n {place.name}")
