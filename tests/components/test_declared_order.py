"""`order` among a stack's declared workloads, each of which has a scaler of its own."""

import shlex
import subprocess
from datetime import timedelta
from itertools import groupby

import pytest

from tests.components.test_declared import declare
from tests.harness.cli_user import Person
from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT
from tidescale import ScaledDeployment, ScaledStatefulSet
from tidescale.engine.stored import ordered_together
from tidescale.errors import InputError
from tidescale.jobs.job import longest_waits
from tidescale.resources.cli_process import Cli
from tidescale.resources.command_line import read_command_line
from tidescale.stack.state import read_scaler

SCALERS = "--target=**:Scaling::**"


def scaled(requests):
    """A change of count may take several writes."""
    return [name for name, _ in groupby(one.name for one in requests if one.verb == "patch")]


@pytest.mark.plugin
@pytest.mark.versions
def test_declared_workloads_wake_and_sleep_in_their_order(stack, namespace, new_namespace, capsys, monkeypatch):
    """With one call at a time, Pulumi presents them as `depends_on` has them, which suits neither direction."""
    data = new_namespace()
    declare(
        stack,
        'api = ScaledDeployment("api", schedule=OFFICE, order=pulumi.Output.secret(1), **of("api", 1))',
        f"home, NS = NS, {data.name!r}",
        "after = lambda one: pulumi.ResourceOptions(depends_on=[one])",
        'db = ScaledStatefulSet("db", schedule=OFFICE, opts=after(api), **of("db", 1, service_name=""))',
        "NS = home",
        'ScaledDeployment("web", schedule=OFFICE, order=pulumi.Output.secret(2), opts=after(db), **of("web", 1))',
    )
    stack.up(at=NIGHT)
    assert [namespace.all_marks(name)["order"] for name in ("api", "web")] == ["1", "2"]

    job = stack.sandbox.kubeconfig_for(user := f"{stack.user}-job")
    line = ["tidescale", "rbac", "--cwd", stack.folder, "--user", user, "--name", user]
    roles = subprocess.run(line, env=stack.environment(NIGHT), capture_output=True, text=True, check=True).stdout
    stack.sandbox.kubectl("apply", "-f", "-", stdin=roles)
    as_job = {"KUBECONFIG": str(job)}

    stack.sandbox.kubelet.fail(data.name, "db-*")
    with stack.start("refresh", "--yes", "--skip-preview", SCALERS, "--parallel=1", at=MORNING, env=as_job) as cli:
        try:
            eventually(lambda: data.counts()["db"], 60)
            assert namespace.counts() == {"api": 0, "web": 0}
            eventually(lambda: [one for one in stack.sandbox.audit(user) if one.verb == "watch"], 60)
            assert namespace.counts() == {"api": 0, "web": 0}
            stack.sandbox.kubelet.recover(data.name, "*")
            output = cli.communicate(timeout=60)[0]
        finally:
            cli.kill()
    assert cli.returncode == 0, output
    stack.refresh(SCALERS, "--parallel=1", at=NIGHT, env=as_job)
    assert scaled(stack.sandbox.audit(user)) == ["db", "api", "web", "api", "db"]
    assert [one.uri for one in stack.sandbox.audit(user) if one.code == 403] == []

    stack.sandbox.kubelet.fail(data.name, "db-*")
    monkeypatch.setenv("TIDESCALE_NOW", "2027-01-05T12:00:00Z")
    db = data.api.get(f"{data.collection('StatefulSet')}/db")["metadata"]["labels"]["tidescale/owner"]
    only_these = f"-l 'tidescale/owner in ({db},{namespace.marks('api')['owner']})'"
    said = Person(stack.sandbox, capsys).run(f"wake --overdue -A {only_these} --ready-timeout 1s", code=1)
    assert "db: it had 0 of 1 pods ready after 1s" in said


@pytest.mark.plugin
def test_only_a_lower_workload_that_should_be_ready_is_waited_for_and_not_for_ever(stack, namespace):
    declare(
        stack,
        'ScaledDeployment("web", schedule=OFFICE, ready_timeout="1s", **of("web", 1))',
        'for name in ("db", "held", "excluded", "deleted", "asleep"):',
        '    schedule = by_day(0 if name == "asleep" else "original", default=0)',
        "    ScaledDeployment(name, schedule=schedule, order=-1, **of(name, 1))",
    )
    stack.up(at=NIGHT)
    namespace.label("held", {"tidescale/hold-until": "20270106T000000Z"})
    namespace.label("excluded", {"tidescale/exclude": "true", "tidescale/original": "0"})
    namespace.kubectl("delete", "deployment/deleted")
    stack.sandbox.kubelet.fail(namespace.name, "db-*")

    before = len(stack.writes())
    stack.run("refresh", "--preview-only", SCALERS, at=MORNING)
    assert stack.writes()[before:] == []

    said = stack.refresh(SCALERS, "--parallel=2", at=MORNING, fails=True).diagnostics
    assert "the scaler 'web' did not finish" in said
    assert "deployment/db: it had 0 of 1 pods ready after 1s, so the higher orders were woken anyway" in said
    assert said.count("pods ready after") == 1
    assert namespace.counts() == {"web": 1, "db": 1, "held": 0, "excluded": 0, "asleep": 0}

    stack.refresh("--target=**:Scaling::db", at=NIGHT)
    assert (namespace.counts()["db"], namespace.counts()["web"]) == (0, 1)


@pytest.mark.parametrize("component", [ScaledDeployment, ScaledStatefulSet])
def test_a_wrong_order_or_timeout_is_refused_under_its_own_name(component):
    with pytest.raises(InputError) as caught:
        component("db", schedule={"timezone": "UTC", "default": 0}, spec={}, order=1.5, ready_timeout="soon")
    assert "the scaler 'db': order: must be a whole number" in str(caught.value)
    assert "the scaler 'db': ready_timeout: " in str(caught.value)


def stored(name, order, cluster="one", **more):
    props = {
        "name": name,
        "owner": name,
        "cluster": {"server": f"https://{cluster}.example", "uid": cluster},
        "schedule": {"timezone": "UTC", "default": 0},
        "targets": [{"namespace": "shop", "name": name, "order": order}],
        "declared": {},
    }
    return read_scaler(props | more, {})


def test_only_declared_workloads_on_one_cluster_are_ordered_together():
    web, db = stored("web", 1), stored("db", 0)
    others = [stored("far", 0, "two"), stored("plain", 0, declared=None), stored("front", 0, balancer={"service": "s"})]
    assert ordered_together(web, [web, db, stored("twin", 1), *others]) == [db]


def test_the_time_limit_of_a_job_allows_for_each_order_that_is_waited_for():
    stack = [stored("db", 0), stored("cache", 0), stored("api", 1, ready_timeout="10m"), stored("web", 2)]
    assert longest_waits([one.spec for one in stack[:2]]) == timedelta(0)
    assert longest_waits([one.spec for one in stack]) == timedelta(minutes=20)


@pytest.mark.parametrize(
    ("flags", "environ", "covered"),
    [
        ("", {}, True),
        (SCALERS, {}, True),
        ("-t **::db -t **::web", {}, True),
        ("--exclude **::web", {}, True),
        ("-t **::web", {}, False),
        ("-t *::db", {}, False),
        ("-x **::db -x **::web", {}, False),
        ("-x **::web --exclude-dependents", {}, False),
        ("", {"PULUMI_OPTION_TARGET": "**::web"}, False),
    ],
)
def test_no_pass_is_begun_for_a_scaler_that_the_refresh_may_leave_out(flags, environ, covered):
    urn = "urn:pulumi:test::shop::tidescale:index:ScaledDeployment$pulumi-python:dynamic/tidescale:Scaling::db"
    assert Cli(read_command_line(shlex.split(f"refresh {flags}")), environ).surely_covers(urn) is covered
