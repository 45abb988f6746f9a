import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pexpect
import pytest

from tests.harness.namespace import manifest
from tests.harness.stack import NIGHT
from tidescale.cli import main

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "office-hours.yaml")


@pytest.fixture(autouse=True)
def _on_a_monday(monkeypatch, tmp_path):
    monkeypatch.setenv("TIDESCALE_NOW", "2027-01-04T12:00Z")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def timeline(capsys):
    def run(*words, code=0):
        assert main(["timeline", *words]) == code, capsys.readouterr().err
        return capsys.readouterr()

    return run


def unwrapped(out):
    """Where a line breaks depends on the length of any path in it."""
    return " ".join(out.split())


def test_the_week_from_today_has_each_change_with_its_rule_and_the_totals(timeline):
    out = timeline(EXAMPLE, "--original", "3").out

    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "Mon 04 Jan 2027 to Sun 10 Jan 2027, 168 hours, Europe/Berlin" in unwrapped(out)
    assert {"Mon 04 Jan 07:20 original 3 office", "Fri 08 Jan 19:00 0 0 (default)"} <= set(lines)
    # Five days of 11 h 40 min with 3, and three hours with 8.
    assert {"scheduled 199", "always-on 504 61% less", "always-at-peak 1,344 85% less"} <= set(lines)
    assert "\x1b" not in out


def test_a_time_that_comes_twice_says_which_it_is(timeline):
    assert "Sun 31 Oct 02:00 CEST  8" in timeline(EXAMPLE, "--from", "2027-10-31", "--days", "1").out


def test_another_clock_is_shown_beside_the_schedules_own(timeline):
    assert "Mon 04 Jan 01:20  Mon 04 Jan 07:20" in timeline(EXAMPLE, "--timezone", "america/new_york").out


def test_a_narrow_terminal_loses_nothing(timeline, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")

    out = timeline(EXAMPLE).out

    assert max(map(len, out.splitlines())) <= 30
    assert "Sun 10 Jan 02:00 | 8 | 8 | batch" in unwrapped(out)


def test_a_terminal_gets_colour_and_one_without_utf8_gets_ascii():
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PYTHONIOENCODING": "ascii"}

    out = pexpect.run(f"'{sys.executable}' -m tidescale.cli timeline '{EXAMPLE}'", env=env, timeout=120)

    assert b"\x1b[33m######\x1b[0m" in out
    assert b"\\u" not in out


def test_an_edit_shows_in_the_terminal_the_json_and_the_page(timeline):
    Path("old.yaml").write_text(Path(EXAMPLE).read_text().replace("19:00", "18:00"))
    words = [EXAMPLE, "--against", "old.yaml", "--days", "1", "--original", "2"]

    assert "Mon 04 Jan 18:00 to 19:00  0 (default)  original (office)" in timeline(*words).out
    data = json.loads(timeline(*words, "--json", "--html", "week.html").out)

    (scaler,) = data["scalers"]
    assert scaler["changes"][0] == {
        "at": "2027-01-04T06:20:00Z",
        "from": 0,
        "replicas": "original",
        "rule": "office",
        "count": 2,
    }
    assert scaler["against"]["differences"] == [
        {
            "start": "2027-01-04T17:00:00Z",
            "end": "2027-01-04T18:00:00Z",
            "before": {"replicas": 0, "rule": None, "count": 0},
            "after": {"replicas": "original", "rule": "office", "count": 2},
        }
    ]
    assert data["totals"]["replica_hours"] == {"scheduled": 23.3333, "always_on": 48, "at_peak": 48, "before": 21.3333}
    page = Path("week.html").read_text(encoding="utf-8")
    assert "the edit changes what is due for 1 hour." in page
    assert timeline(*words, "--html", "-").out == page


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--days", "367"], 2, "from 1 to 366"),
        (["--days", "0"], 2, "from 1 to 366"),
        (["--original", "2.5"], 2, "a whole number"),
        (["--cpu-price", "0,04"], 2, "with a point"),
        (["--memory-price", "nan"], 2, "such as 0.04"),
        (["--cpu-price", "0.04"], 2, "Give --stack in place of FILE"),
        (["--stack", "test"], 2, "Give a file or a stack"),
        (["--json", "--html", "-"], 2, "Give --html a file"),
        (["--from", "soon"], 2, "--from: 'soon' is not a date"),
        (["--timezone", "CST"], 2, "--timezone: 'CST' is an abbreviation"),
        (["--against", "gone.yaml"], 1, "gone.yaml: cannot be read"),
        (["--html", "gone/week.html"], 1, "cannot write gone/week.html"),
    ],
)
def test_a_slip_is_refused_with_its_fix(timeline, words, code, said):
    out, err = timeline(EXAMPLE, *words, code=code)

    assert said in err
    assert out == ""


def test_a_page_never_replaces_a_schedule(timeline):
    Path("mine.yaml").write_text("timezone: UTC")

    assert "is not an .html file" in timeline("--html", "mine.yaml", code=1).err
    assert Path("mine.yaml").read_text() == "timezone: UTC"


@pytest.mark.parametrize(
    ("count", "words", "said"),
    [
        (0, [], "the stack has no scalers"),
        (2, ["--scaler", "taem-1"], "Did you mean 'team-1'?"),
        (2, ["--against", EXAMPLE], "Choose one of team-0, team-1 with --scaler"),
        (100, ["--days", "101", "--html", "week.html"], "Ask for --days 100"),
    ],
)
def test_a_choice_of_scalers_that_cannot_be_drawn_is_refused(timeline, monkeypatch, count, words, said):
    scalers = [SimpleNamespace(spec=SimpleNamespace(name=f"team-{number}")) for number in range(count)]
    monkeypatch.setattr("tidescale.stack.export.deployed_scalers", lambda stack: scalers)

    assert said in timeline(*words, code=1).err


def test_a_sleeping_stack_is_priced_by_its_real_originals_and_drawn_without_its_cluster(
    stack, namespace, other_sandbox, timeline, monkeypatch
):
    web = manifest("web", 3)
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "500m", "memory": "1Gi"}}
    namespace.apply(web)
    namespace.add("db", 2, "StatefulSet")
    for name, replicas in (("api", 6), ("held", 1)):
        namespace.add(name, replicas, labels={"tier": "shop"})
    namespace.autoscale("api", 2, 10)
    namespace.kubectl("create", "cronjob", "report", "--image=app:1", "--schedule=0 0 1 1 *")
    stack.program("""
        asleep = [Target(namespace=NS, name=name, kind=["deploy", "sts", "cj"]) for name in ("web", "db", "report")]
        ScheduledScaler("staging", schedule=OFFICE, targets=asleep)
        rush = by_day({"min": 8}, default={"max": 4})
        ScheduledScaler("shop", schedule=rush, targets=[Target(namespace=NS, selector="tier=shop")])
    """)
    stack.up(at=NIGHT)
    namespace.label("held", {"tidescale/hold-until": "20270106T000000Z"})
    assert namespace.counts() == {"web": 0, "db": 0, "api": 4, "held": 1}
    writes = stack.writes()
    for name, value in stack.environment("2027-01-05T12:00Z").items():
        monkeypatch.setenv(name, value)
    where = ["--stack", "test", "--cwd", str(stack.folder)]

    # By now a wake is overdue, which a pass that applies would not leave alone.
    data = json.loads(timeline(*where, "--json", "--cpu-price=0.04", "--memory-price=0.01", "--html=week.html").out)

    shop, staging = data["scalers"]
    assert (staging["workloads"], staging["original"], shop["original"]) == (2, 5, 7)
    assert staging["totals"]["replica_hours"] == {"scheduled": 287.5, "always_on": 840, "at_peak": 840}
    assert staging["without_requests"] == {"cpu": 1, "memory": 1}
    assert [span["count"] for span in shop["spans"][:2]] == [5, 16]
    # 1.5 cores and 3 GiB cost 0.09 an hour, and sleep for 110.5 hours.
    assert data["totals"]["saving"] == pytest.approx(9.945, abs=0.006)
    assert [note.split(",")[0] for note in data["notes"][-2:]] == ["Held or spared just now", "Left out as CronJobs"]
    assert "Estimated saving" in Path("week.html").read_text(encoding="utf-8")
    assert stack.writes() == writes

    monkeypatch.setenv("TIDESCALE_KUBECONFIG", "gone.yaml")
    out, err = timeline(*where, "--original=2")
    assert "warning: shop, staging: " in err
    assert "gone.yaml" in err
    assert "assumed    115            336        66% less    staging" in out

    monkeypatch.setenv("TIDESCALE_KUBECONFIG", str(other_sandbox.kubeconfig_for(stack.user, ("system:masters",))))
    out, err = timeline(*where, "--scaler=sta*", "--against", EXAMPLE, "--cpu-price=1", code=1)
    assert "the edit changes what is due" in unwrapped(out)
    assert "is not the one that this stack recorded" in err
    assert "the saving cannot be estimated" in err
