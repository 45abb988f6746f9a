"""The command line alone. What the commands do to a cluster is in tests/engine/test_overrides.py."""

import shlex
import time
from datetime import datetime

import pytest

from tidescale.cli import main
from tidescale.cli.hold_end import end_at, unambiguous
from tidescale.plan.selection import Selection, read_selection
from tidescale.schedule.zones import load_zone

FRIDAY_EVENING = datetime.fromisoformat("2027-03-26T20:00:00+01:00")
"""Berlin's clocks go forward on the Sunday after."""


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("command", ["wake", "sleep", "hold", "resume", "release", "status"])
def test_the_help_has_an_example(capsys, command):
    assert main([command, "--help"]) == 0
    assert f"example: tidescale {command} " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("23:00", "2027-03-26T22:00Z"),
        ("08:00", "2027-03-27T07:00Z"),
        ("20:00", "2027-03-27T19:00Z"),
        ("midnight", "2027-03-26T23:00Z"),
        ("tomorrow 9 pm", "2027-03-27T20:00Z"),
        ("Monday at 8:00", "2027-03-29T06:00Z"),
        ("fri 08:00", "2027-04-02T06:00Z"),
        ("2027-03-30", "2027-03-29T22:00Z"),
        ("2027-03-30T08:00:00-05:00", "2027-03-30T13:00Z"),
    ],
)
@pytest.mark.usefixtures("in_berlin")
def test_until_is_the_next_such_time_in_the_given_zone_or_else_the_machines(text, end):
    for zone in (load_zone("Europe/Berlin"), None):
        assert end_at(text, FRIDAY_EVENING, zone) == datetime.fromisoformat(end)


def test_an_end_is_printed_in_the_zone_in_utc_and_as_a_length_of_time():
    zone = load_zone("America/New_York")
    end = end_at("mon 08:00", FRIDAY_EVENING, zone)
    assert unambiguous(end, FRIDAY_EVENING, zone) == "Mon 2027-03-29 08:00 EDT (2027-03-29T12:00:00Z, in 2d17h)"


def test_targets_are_read_as_kubectl_reads_them():
    web, api = ("Deployment", "web"), ("Deployment", "api")
    assert read_selection(["deploy", "web", "api"]).named == (web, api)
    assert read_selection(["deployments.apps/web", "sts/db", "deploy/web"]).named == (web, ("StatefulSet", "db"))
    both = read_selection(["deploy,cj"], selector="tier==web", everywhere=True)
    assert both == Selection("*", (), ("Deployment", "CronJob"), "tier=web")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wake --for 2h", "no workload is named"),
        ("wake web --for 2h", "'web' needs a kind before it. Write deploy/web"),
        ("wake deploy --for 2h", "'deploy' is only a kind"),
        ("wake staging/deployment/web --for 2h", "Write deployment/web -n staging"),
        ("wake deploy/web --for 2h --context ''", "--context: it is empty"),
        ("wake deploy/web --for 2h --kubeconfig ''", "--kubeconfig: it is empty"),
        ("wake deploy -n staging web --for 2h --dryrun", "unrecognized arguments"),
        ("release -A", "no workload is named"),
        ("release -l ''", "write --all"),
        ("release --all -n ''", "not a namespace's name"),
        ("release --all -n '*'", "-A for all"),
        ("release -l 'a=b c'", "-l: cannot read"),
        ("release deploy/web --all", "a name cannot go with"),
        ("release deploy/web -A", "a name cannot go with"),
        ("release deploy/web api", "give every name its kind"),
        ("release deploy/../secrets", "not a workload's name"),
        ("release deploymnet/web", "Did you mean 'Deployment'"),
        ("resume ns/staging", "--all -n NAME"),
        ("hold hpa/web --for 1h", "Name what it scales"),
        ("hold deploy/web", "--for --until is required"),
        ("hold deploy/web --for 2", "Give it a unit"),
        ("hold deploy/web --for 0s", "too short for a hold"),
        ("sleep deploy/web --until 2h", "use --for"),
        ("sleep deploy/web --until '2020-01-01 08:00'", "is in the past"),
        ("sleep deploy/web --until 08:00 --timezone CST", "abbreviation"),
        ("wake deploy/web --for 1h --replicas 0", "1 or more"),
        ("wake deploy/web --for 1h --replicas +3", "Write the total, without a sign"),
        ("wake --overdue --for 1h", "not allowed with"),
        ("wake --overdue --replicas 2", "--replicas cannot go with --overdue"),
        ("wake deploy/web --for 1h --grace 1h", "--grace goes only with --overdue"),
        ("wake deploy/web --for 1h --timeout 1m", "--timeout goes only with --wait"),
        ("wake --overdue --wait --ready-timeout 1m", "Use --timeout"),
        ("wake deploy/web --for 1h --time CST", "abbreviation"),
        pytest.param(f"hold deploy/web --for 1h --reason {'x' * 201}", "Shorten it to 200", id="a long reason"),
        ("keep-awake -n staging", "Put it after --"),
        ("keep-awake -n staging --", "Put it after --"),
        ("keep-awake -n '*' -- true", "not a namespace's name"),
        ("keep-awake --ttl 1s -- true", "from 4s to 1d"),
        ("keep-awake --no-wait --timeout 1m -- true", "not allowed with"),
        ("status --grace soon", "not a duration"),
        ("status -n a -n b", "given twice"),
        ("status -n ''", "not a namespace's name"),
        ("status -A --stack prod", "--stack cannot go with -n or -A"),
        ("status --context prod", "--context goes only with -n or -A"),
    ],
)
def test_a_wrong_command_line_is_explained_before_any_cluster_is_asked(capsys, monkeypatch, tmp_path, line, cause):
    monkeypatch.setenv("TIDESCALE_KUBECONFIG", str(tmp_path / "absent"))
    assert main(shlex.split(line)) == 2
    assert cause in capsys.readouterr().err


def test_in_cluster_means_the_pods_account_and_has_no_contexts(capsys, monkeypatch):
    monkeypatch.setenv("TIDESCALE_KUBECONFIG", "in-cluster")
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert main(["resume", "--all"]) == 1
    assert "pod" in capsys.readouterr().err
    assert main(["resume", "--all", "--context", "staging"]) == 1
    assert "--context cannot go with" in capsys.readouterr().err
