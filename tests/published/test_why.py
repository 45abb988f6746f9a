"""`tidescale why`, for a scaler with a record, and for someone who cannot read that."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests.harness.cli_user import Person
from tests.harness.namespace import manifest
from tests.harness.published import everything_in
from tests.harness.stack import NIGHT, NOON
from tidescale import Rule, Schedule

FREEZE = Schedule(
    timezone="UTC",
    default=0,
    rules=[
        Rule(name="office", start="07:30", end="19:00", replicas="original"),
        Rule(name="Nacht \u00fcber; $(x)", start="22:00", end="23:30", replicas=1),
        Rule(name="late", start="23:30", end="07:30", replicas=1),
    ],
)


@pytest.fixture
def team(sandbox, capsys, namespace):
    member = Person(sandbox, capsys, groups=()).works_in(namespace.name)
    namespace.grant(member.name, ["get", "list"])
    return member


@pytest.fixture
def asleep(published, namespace, person, clock):
    namespace.add("web", 3)
    published.publish("staging", everything_in(namespace))
    clock(NIGHT)
    person.run(f"apply {published.flag}")
    return namespace


def why(who, namespace, *flags, name="web"):
    [row] = json.loads(who.run(f"why deploy/{name} -n {namespace.name} --json {' '.join(flags)}"))["workloads"]
    return row


def test_it_tells_what_put_a_workload_to_sleep_and_its_command_wakes_it(asleep, published, person, team):
    before = person.writes()
    full, bare = why(person, asleep, published.flag), why(team, asleep, published.flag)
    for row in (full, bare):
        assert (row["replicas"], row["original"], row["set_by"], row["owner"]) == (0, 3, "tidescale", "staging")
        assert (row["reason"], row["next_change"], row["late"]) == ("default", "2027-01-05T07:30:00Z", False)
        assert abs(datetime.fromisoformat(row["set_at"]) - datetime.now(UTC)).total_seconds() < 600
    assert (full["scaler"], full["due"], bare["scaler"], bare["due"]) == ("staging", 0, None, None)
    text = person.run(f"why deploy web -n {asleep.name} {published.flag}")
    assert all(part in text for part in ("0; its original is 3", "no rule applies, so 0", "original is due then"))
    assert (person.writes(), team.writes()) == (before, [])

    person.run(full["wake_command"].removeprefix("tidescale ") + " --reason 'demo for \x1b[2Jsales'")
    assert asleep.counts() == {"web": 3}
    row = why(team, asleep)
    [hold] = row["holds"]
    assert (hold["author"], hold["until"], row["wake_command"]) == (person.name, row["next_change"], None)
    text = team.run("why deploy/web")
    assert f"asked by {person.name}: demo for" in text
    assert "\x1b" not in text


def test_it_names_whoever_else_has_set_the_count_and_a_pass_that_is_late(asleep, published, team, clock):
    asleep.scale("web", 2)
    assert why(team, asleep)["set_by"] == "kubectl"
    asleep.api.apply(asleep.path("api"), manifest("api", 0), "helm")
    row = why(team, asleep, name="api")
    assert (row["set_by"], row["owner"], row["wake_command"], row["reason"]) == ("Helm", None, None, None)
    clock("2027-01-05T10:30:00Z")
    assert "a pass has been due for 3h" in team.run("why deploy/web")


def test_a_count_whose_writer_kubernetes_has_not_recorded_is_not_put_down_to_tidescale(
    asleep, published, person, team, clock
):
    person.run(f"wake deploy/web -n {asleep.name} --for 1h")
    asleep.scale("web", 0)
    assert (why(team, asleep)["set_by"], why(team, asleep)["set_at"]) == (None, None)
    clock("2027-01-05T10:30:00Z")
    person.run(f"apply {published.flag}")
    asleep.api.patch(asleep.path("web"), {"spec": {"replicas": 4}}, manager="tidescale")
    asleep.scale("web", 0)
    text = team.run("why deploy/web")
    assert re.search("set by +not recorded", text)
    assert "no pass wakes it" in text


def test_without_the_record_it_still_shows_what_a_team_has_chosen(asleep, published, team):
    asleep.kubectl("label", "deploy/web", "tidescale/schedule=emae")
    [note] = why(team, asleep, published.flag)["notes"]
    assert note.startswith("its label tidescale/schedule is 'emae'")


def test_a_namespace_that_the_role_does_not_reach_is_an_error_that_points_at_the_flag(team):
    answer = json.loads(team.run("why deploy/web -n elsewhere --json", 1).partition("\n")[0])
    assert "Check -n" in answer["errors"][0]


def test_the_labels_tell_the_rule_and_a_new_rule_at_the_same_count_needs_no_write(
    published, namespace, person, team, clock
):
    namespace.add("web", 3)
    published.publish("staging", everything_in(namespace), schedule=FREEZE)
    clock(NIGHT)
    person.run(f"apply {published.flag}")
    assert why(team, namespace)["rule"] == "Nacht-ber-x"
    assert why(person, namespace, published.flag)["rule"] == FREEZE.rules[1].name
    clock("2027-01-05T01:00:00Z")
    before = person.writes().count(("deployments", "web"))
    person.run(f"apply {published.flag}")
    assert person.writes().count(("deployments", "web")) == before
    clock(NOON)
    person.run(f"apply {published.flag}")
    assert "rule" not in namespace.all_marks("web")
    assert why(team, namespace)["reason"] is None
    assert why(person, namespace, published.flag)["next_change"] == "2027-01-04T19:00:00Z"


@pytest.mark.parametrize("kind", ["*", "deploy"])
def test_a_target_is_recognised_however_its_kind_is_spelt(asleep, published, person, kind):
    published.publish("staging", everything_in(asleep, kind=kind))
    row = why(person, asleep, published.flag)
    assert (row["due"], row["notes"]) == (0, [])


def test_a_garbled_record_only_warns(asleep, published, person):
    published.overwrite("staging", "{")
    text = person.run(f"why deploy/web -n {asleep.name} {published.flag}")
    assert "its original is 3" in text
    assert "cannot be read" in text


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [("deploy", 2, "only a kind"), ("web", 2, "needs a kind"), ("deploy/wbe", 1, "there is no deployment/wbe")],
)
def test_a_wrong_name_is_explained(person, namespace, words, code, said):
    assert said in person.run(f"why {words} -n {namespace.name}", code)
