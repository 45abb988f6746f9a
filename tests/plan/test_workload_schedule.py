"""Which schedule a workload follows, and what a plan makes of that. It is Monday 23:00 in UTC."""

from dataclasses import replace
from datetime import datetime

import pytest

from tests.plan.builders import EVERYTHING, NOW, workload
from tidescale import Schedule, Target
from tidescale.engine.report import Report
from tidescale.plan.budgets import in_light_of
from tidescale.plan.planner import make_plan, plan_step
from tidescale.plan.spec import ScalerSpec
from tidescale.plan.step import Action
from tidescale.plan.workload import Namespace, Observation

KEY = "tidescale/schedule"
NEW_YORK = "Mon-Fri 09:00-17:00 America/New_York"


def office(zone, default=0, **fields):
    rule = {"name": "office", "days": "mon-fri", "start": "07:30", "end": "19:00", "replicas": "original"}
    return Schedule(timezone=zone, default=default, rules=[rule | fields])


PRESETS = {"apac": office("Asia/Tokyo"), "emea": office("Europe/London")}


def scaler(schedule=None, owner="me", targets=EVERYTHING, **fields):
    fields = {"presets": PRESETS, "custom_hours": True, **fields}
    return ScalerSpec(owner, owner, tuple(targets), schedule or office("Europe/Berlin"), **fields).at(NOW)


def choosing(value, name="web", **fields):
    return workload(name, annotations={KEY: value}, **fields)


def report(of, *workloads):
    plan = make_plan(of, Observation(workloads))
    return Report(of, True, plan.steps, plan.warnings)


@pytest.mark.parametrize(
    ("own", "of_namespace", "choice"),
    [
        ({}, {}, None),
        ({}, {"labels": {KEY: "apac"}}, "apac"),
        ({}, {"annotations": {KEY: " APAC\n"}, "labels": {KEY: "emea"}}, "apac"),
        ({"labels": {KEY: "emea"}}, {"annotations": {KEY: "apac"}}, "emea"),
        ({"annotations": {KEY: NEW_YORK}}, {"annotations": {KEY: "apac"}}, NEW_YORK),
        ({"annotations": {KEY: ""}}, {"annotations": {KEY: "apac"}}, "apac"),
        ({"labels": {KEY: "default"}}, {"annotations": {KEY: "apac"}}, None),
    ],
)
def test_the_workloads_choice_comes_before_its_namespaces(own, of_namespace, choice):
    found = scaler().schedule_for(workload(**own), Namespace("staging", **of_namespace))
    assert (found.choice, found.problem) == (choice, None)


def test_a_scaler_that_offers_no_choice_ignores_the_mark():
    found = report(scaler(presets={}, custom_hours=False), choosing("apac"), choosing("nonsense", "api"))
    assert ([step.replicas for step in found.steps], found.all_warnings()) == ([0, 0], [])


def test_each_workload_gets_the_count_the_label_and_the_words_of_its_own_schedule():
    asleep = {"replicas": 0, "marks": {"owner": "me", "original": 3, "applied": 0}}
    found = report(
        scaler(),
        workload("a"),
        choosing("apac", "b", **asleep),
        choosing("emea", "c"),
        choosing(NEW_YORK, "d"),
        choosing("20:00-01:00", "e", **asleep),
        choosing("2027-02-01", "f"),
    )
    assert [(step.replicas, step.reason, step.labels()["tidescale/until"]) for step in found.steps] == [
        (0, "default", "20270105T063000Z"),
        (3, "rule office", None),
        (0, "default", "20270105T073000Z"),
        (0, "default", "20270105T140000Z"),
        (3, "rule 20:00-01:00", None),
        (0, "default", "20270131T230000Z"),
    ]
    assert [found.change(step).partition(": ")[2].rpartition(" [")[0] for step in found.steps] == [
        "3 -> 0 (no rule applies; wakes Tue 07:30 CET)",
        "0 -> 3 (rule office of the preset apac)",
        "3 -> 0 (no rule of the preset emea applies; wakes Tue 07:30 GMT)",
        "3 -> 0 (outside its hours; wakes Tue 09:00 EST)",
        "0 -> 3 (within its hours, 20:00-01:00)",
        "3 -> 0 (outside its hours; wakes Mon 2027-02-01 00:00 CET)",
    ]
    assert found.next_change == datetime.fromisoformat("2027-01-05T00:00Z")


def test_a_sleeper_wakes_when_its_count_rises_and_not_when_its_schedule_next_changes():
    rules = [{"start": "01:00", "end": "02:00", "replicas": "0%"}, {"start": "08:00", "end": "09:00", "replicas": 1}]
    step = plan_step(scaler(Schedule(timezone="UTC", default=0, rules=rules)), workload(), None)
    assert (step.until, step.wakes) == ("20270105T010000Z", datetime.fromisoformat("2027-01-05T08:00Z"))
    assert plan_step(scaler(), workload(replicas=0), None).wakes is None


@pytest.mark.parametrize(
    ("value", "custom_hours", "said"),
    [
        ("apca", True, "Did you mean 'apac'?"),
        ("apca", False, "Did you mean 'apac'?"),
        (NEW_YORK, False, "takes no custom hours. The presets are apac, emea."),
        ("Mon-Fry 00:00-24:00", True, "Did you mean 'friday'?"),
        ("2020-01-01 09:00-18:00", True, "do not open in the coming 400 days"),
        ("Mon 09:00-18:00 except Mon", True, "do not open in the coming 400 days"),
        ("\x1b[31m\n::error::", True, "is '\\x1b[31m\\n::error::'"),
        pytest.param("x" * 200_000, True, "the limit is 500", id="endless"),
    ],
)
def test_a_value_that_cannot_be_followed_leaves_the_scalers_schedule_in_force(value, custom_hours, said):
    of = scaler(custom_hours=custom_hours)
    seen = Observation((choosing(value),), {"staging": Namespace("staging", {KEY: "apac"})})
    found = Report(of, True, make_plan(of, seen).steps)
    [step], [warning] = found.steps, found.all_warnings()
    assert (step.replicas, step.until) == (0, "20270105T063000Z")
    assert said in warning
    assert warning.isprintable()
    assert len(warning) < 500


def test_hours_under_a_default_that_lowers_nothing_keep_the_original_and_say_so():
    found = report(scaler(office("UTC", default=10, replicas=1)), choosing(NEW_YORK), workload("other"))
    assert ([step.replicas for step in found.steps], found.all_warnings()) == ([10, 3], [])
    found = report(scaler(office("UTC", default="200%")), choosing(NEW_YORK))
    assert found.steps[0].replicas == 3
    assert "the scaler's default lowers no count" in found.all_warnings()[0]


def test_each_distinct_choice_is_evaluated_once_in_a_pass(monkeypatch):
    of, asked, at = scaler(), [], Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda schedule, now: asked.append(schedule) or at(schedule, now))
    report(of, *(choosing(("apac", NEW_YORK, "apca")[number % 3], f"w{number}") for number in range(90)))
    assert len(asked) == 2


def test_what_the_cluster_depends_on_is_spared_by_its_own_schedule():
    day = scaler(office("Asia/Tokyo"))
    step = plan_step(day, choosing(NEW_YORK, duty="it serves the webhook x"), None)
    assert (step.action, step.replicas) == (Action.SPARE, 3)


def test_a_workload_is_handed_over_to_its_heirs_reading_of_its_choice():
    asleep = choosing("emea", replicas=0, marks={"owner": "me", "original": 3, "applied": 0})
    giver = scaler(targets=[Target(namespace="other", name="*")])
    step = plan_step(giver, asleep, None, [scaler(owner="default", presets={"emea": PRESETS["apac"]})])
    assert (step.action, step.replicas) == (Action.HAND_OVER, 3)
    assert "(to 'default', rule office of the preset emea)" in Report(giver, True).change(step)


def test_a_budget_expects_a_pass_when_the_first_of_its_workloads_does():
    of = scaler()
    steps = {one.uid: plan_step(of, one, None) for one in (choosing(NEW_YORK), choosing("emea", "api"))}
    budget = in_light_of(workload("budget", covers=("web", "api")), steps)
    assert of.due_for(budget, None).until == datetime.fromisoformat("2027-01-05T07:30Z")


def test_a_workload_that_is_up_while_a_lower_order_sleeps_by_other_hours_is_named():
    def tiers(*namespaces):
        return [
            Target(namespace=one, name=name, order=at) for one in namespaces for at, name in enumerate(["db", "web"])
        ]

    def environment(name, value):
        return [choosing(value, one, namespace=name, uid=name + one) for one in ("db", "web")]

    [warning] = report(scaler(targets=tiers("staging")), workload("db"), choosing("apac")).all_warnings()
    assert warning.startswith("staging/deployment/web: it is due to be up, but staging/deployment/db, which has a")
    both = scaler(targets=tiers("a", "b"))
    assert report(both, *environment("a", "apac"), *environment("b", "emea")).all_warnings() == []
    shared = replace(both, targets=(*tiers("a"), tiers("b")[0]))
    [warning] = report(shared, *environment("a", "apac"), environment("b", "emea")[0]).all_warnings()
    assert "but b/deployment/db" in warning
