"""When a watcher speaks. A list stands in for the receivers."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.plan.builders import workload
from tidescale import Rule, Schedule, Target
from tidescale.engine.report import Report
from tidescale.notify.news import Problem, Trouble, failure
from tidescale.notify.settings import Settings
from tidescale.plan.planner import make_plan
from tidescale.plan.spec import ScalerSpec
from tidescale.plan.workload import Observation
from tidescale.watcher.announcer import Announcer
from tidescale.watcher.scheduler import Clocks
from tidescale.watcher.standing import Inspector

EVENING = datetime(2027, 1, 4, 18, 30, tzinfo=UTC)
SETTINGS = Settings(("a://x",), before_sleep=timedelta(minutes=15))
OFFICE = Schedule(timezone="UTC", default=0, rules=[Rule(start="07:30", end="19:00", replicas="original")])


class Listener(list):
    send = list.extend

    def __init__(self):
        self.announcer = Announcer(SETTINGS, self)

    def at(self, seconds):
        """What is said then."""
        self.clear()
        self.announcer.turn(Clocks(seconds, EVENING, EVENING + timedelta(seconds=seconds)))
        return [(message.title, *message.lines) for message in self]

    def sees(self, *workloads, schedule=OFFICE, seconds=0):
        spec = ScalerSpec("staging", "me", (Target(namespace="*", name="*"),), schedule)
        scaler = spec.at(EVENING + timedelta(seconds=seconds))
        report = Report(scaler, True, make_plan(scaler, Observation(workloads)).steps)
        self.announcer.stand(Inspector(SETTINGS).standing(report, None), seconds)


def down(name, text="it has no pod."):
    return Problem(Trouble.DOWN, "staging", name, text)


def test_a_problem_is_told_once_and_so_is_its_end_and_another_beside_it_is_news():
    heard = Listener()
    heard.announcer.see("s", [down("web"), down("api")], 0)
    assert heard.at(10) == [("tidescale staging: workloads have not come up", "web, api: it has no pod.")]
    heard.announcer.see("s", [down("web", "for longer."), down("api"), down("db")], 20)
    assert heard.at(30) == [("tidescale staging: workloads have not come up", "db: it has no pod.")]
    heard.announcer.see("s", [], 40, is_whole=False)
    assert heard.at(50) == []
    heard.announcer.see("s", [down("db")], 60)
    assert heard.at(70) == [("tidescale staging: an outage is over", "web, api: up again, or no longer due to be.")]
    assert heard.at(9999) == []


def test_neither_a_failure_that_a_retry_cures_nor_a_moment_of_calm_is_told():
    heard = Listener()
    for second, problems, said in ((0, 1, 0), (2, 0, 0), (20, 1, 0), (30, 1, 1), (31, 0, 0), (33, 1, 0), (60, 1, 0)):
        heard.announcer.see("s", [failure("down")] * problems, second)
        assert len(heard.at(second)) == said


def test_an_outage_of_many_scalers_is_one_short_message():
    heard = Listener()
    for number in range(200):
        heard.announcer.see(number, [failure(f"cause {number}", f"s{number}")], number / 1000)
    [message] = heard.at(10)
    assert (len(message), message[-1]) == (12, "and 190 more")


@pytest.mark.parametrize(("count", "named"), [(30, 30), (300, 0)])
def test_the_postponing_command_holds_only_what_will_sleep_unless_it_would_be_cut(count, named):
    heard = Listener()
    heard.sees(*(workload(f"web-{number}") for number in range(count)))
    [(*_, command)] = heard.at(15 * 60)
    assert (command.count("deployment/"), "--all" in command) == (named, not named)


def test_a_sleep_is_announced_once_and_again_when_its_postponement_ends():
    heard, web = Listener(), workload()
    heard.sees(web)
    assert heard.at(14 * 60) == []
    [(title, _, command)] = heard.at(15 * 60)
    assert title == "tidescale staging: 1 workload will sleep at Mon 2027-01-04 19:00 UTC"
    assert command == f"tidescale hold deployment/web -n {web.namespace} --until 2027-01-04T21:00:00Z"
    heard.sees(web, seconds=16 * 60)
    assert heard.at(16 * 60) == []

    heard.sees(replace(web, labels={"tidescale/hold-until": "20270104T210000Z"}), seconds=17 * 60)
    assert heard.at(60 * 60) == []
    assert "will sleep at Mon 2027-01-04 21:00" in heard.at(140 * 60)[0][0]


@pytest.mark.parametrize(
    ("labels", "replicas", "night"),
    [
        ({"tidescale/exclude": "true"}, 3, 0),
        ({"tidescale/keep-awake-1": "20270104T190500Z", "tidescale/hold-until": "20270104T190500Z"}, 3, 0),
        ({}, 0, 0),
        ({}, 3, 1),
    ],
)
def test_what_will_not_go_to_sleep_is_not_announced(labels, replicas, night):
    heard = Listener()
    heard.sees(
        workload(replicas=replicas, labels=labels), schedule=Schedule(timezone="UTC", default=night, rules=OFFICE.rules)
    )
    assert heard.at(29 * 60) == []
