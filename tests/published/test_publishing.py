"""`publish=`, through the real Pulumi CLI."""

import subprocess

import pytest

from tests.components.test_declared import declare
from tests.harness.namespace import eventually
from tests.harness.stack import MORNING, NIGHT, NOON, Stack, real_writes


def scaler(publish, name="staging", schedule="OFFICE", target="*", more=""):
    targets = f"[Target(namespace=NS, name={target!r})]"
    return f"ScheduledScaler({name!r}, schedule={schedule}, targets={targets}, publish={publish!r}, {more})"


def tidescale(stack, *words, at, code=0):
    done = subprocess.run(
        ["tidescale", *words], cwd=stack.folder, env=stack.environment(at), capture_output=True, text=True
    )
    assert done.returncode == code, done
    return done.stdout + done.stderr


def test_the_record_follows_the_stack_from_its_first_preview_to_its_destroy(published, stack, namespace):
    namespace.add("web", 3)
    namespace.add("api", 2)
    stack.program(scaler(published.name))
    assert "would publish its record" in stack.preview().output
    assert stack.writes() == []

    assert "published its record" in stack.up().output
    [(name, record)] = published.contents("spec").items()
    assert (record["name"], record["schedule"]["default"]) == ("staging", 0)
    assert published.contents("status")[f"{name}.status"]["by"] == "pulumi"
    stack.preview("--expect-no-changes")

    # Both sides agree on a night that only a direct pass saw.
    tidescale(stack, "apply", published.flag, at=NIGHT)
    assert namespace.counts() == {"web": 0, "api": 0}
    tidescale(stack, "apply", published.flag, at=MORNING)
    assert "2027-01-05T08:00" in tidescale(stack, "status", "--json", at=MORNING)

    published.edit(name, schedule={"timezone": "UTC", "default": 9})
    assert "differs from the stack" in tidescale(stack, "status", at=MORNING, code=1)
    writes = stack.writes()
    stack.run("refresh", "--preview-only", at=MORNING)
    assert stack.writes() == writes
    stack.refresh(at=NIGHT)
    assert published.contents("spec") == {name: record}

    stack.program(scaler(published.name, schedule="by_day(5, default=1)", target="web"))
    stack.up(at=NIGHT)
    tidescale(stack, "apply", published.flag, at=NOON)
    assert (namespace.counts(), namespace.all_marks("api")) == ({"web": 5, "api": 2}, {})

    published.sandbox.api.delete(published.path(name))
    assert "is missing, so only Pulumi scales it" in tidescale(stack, "status", at=NOON, code=1)
    stack.refresh()
    assert list(published.contents("spec")) == [name]

    before = len(stack.writes())
    stack.destroy()
    assert [one.resource for one in stack.writes()[before:]][:4] == [*["configmaps"] * 3, "deployments"]
    assert (published.contents("spec"), published.contents("status")) == ({}, {})
    assert (namespace.counts(), namespace.all_marks("web")) == ({"web": 3, "api": 2}, {})


def test_a_rename_a_replacement_a_move_and_turning_it_off_leave_no_stray_record(published, stack, namespace):
    namespace.add("web", 3)
    stack.program(scaler(published.name))
    stack.up(at=NIGHT)
    stack.program(scaler(published.name, "renamed"))
    stack.up(at=NIGHT)
    assert [one["name"] for one in published.contents("spec").values()] == ["renamed"]
    stack.up("--replace", stack.resources()[0]["urn"], at=NIGHT)
    assert [one["name"] for one in published.contents("spec").values()] == ["renamed"]

    first, published.name = published.name, f"{published.name}-2"
    stack.program(scaler(published.name, "renamed"))
    assert f"removed its record from the namespace {first}" in stack.up(at=NIGHT).output
    assert len(published.contents("spec")) == 1

    stack.program(scaler(False, "renamed"))
    assert "would remove its record" in stack.preview(at=NIGHT).output
    assert len(published.contents("spec")) == 1
    stack.up(at=NIGHT)
    for published.name in (first, f"{first}-2"):
        assert (published.contents("spec"), published.contents("status")) == ({}, {})
    assert (namespace.counts(), namespace.marks("web")["original"]) == ({"web": 0}, "3")
    assert [one.verb for one in stack.writes() if one.resource == "deployments" and one.code == 200] == ["patch"] * 2


def test_a_secret_is_never_published(published, stack):
    stack.program(scaler(published.name, schedule="pulumi.Output.secret(OFFICE)"))
    assert "because a Pulumi secret is in its schedule" in stack.up(fails=True).output
    assert stack.writes() == []


def test_without_the_rights_to_publish_the_error_says_how_and_the_counts_are_applied(
    published, limited_stack, namespace, new_namespace
):
    stack = limited_stack
    namespace.add("web", 3)
    namespace.grant(stack.user, ["list", "get", "patch"])
    stack.program(scaler(published.name, more="events=False"))
    assert "Create that namespace if it is missing, and grant" in stack.up(at=NIGHT, fails=True).output
    assert namespace.counts() == {"web": 0}

    new_namespace(published.name).grant(stack.user, ["get", "create", "patch", "delete"], ["configmaps"], group="")
    stack.up(at=NIGHT)
    assert len(published.contents("spec")) == 1
    stack.destroy()
    assert (published.contents("spec"), namespace.counts()) == ({}, {"web": 3})


def test_the_record_of_an_up_that_was_killed_does_not_outlive_the_stack(published, stack, namespace):
    namespace.add("db", 1, "StatefulSet")
    namespace.add("web", 1)
    stack.sandbox.kubelet.fail(namespace.name, "db-*")
    targets = '[Target(namespace=NS, name="db"), Target(namespace=NS, name="web", order=1)]'
    stack.program(f'ScheduledScaler("s", schedule=by_day(2, 0), targets={targets}, publish={published.name!r})')
    with stack.start("up", "--yes", "--skip-preview") as cli:
        eventually(lambda: namespace.counts()["db"] == 2)
        cli.kill()
    assert len(published.contents("spec")) == 1
    stack.run("cancel", "--yes")
    stack.destroy()
    assert (published.contents("spec"), namespace.counts()) == ({}, {"web": 1, "db": 1})


@pytest.mark.plugin
def test_declared_workloads_are_applied_in_their_order_and_pulumi_agrees(published, sandbox, namespace, tmp_path):
    stack, common = Stack(sandbox, tmp_path / "stack", namespace.name), f"schedule=OFFICE, publish={published.name!r}"
    declare(
        stack,
        "from tidescale import Listener, ScaledLoadBalancer",
        f'ScaledStatefulSet("db", {common}, **of("db", 2, service_name=""))',
        f'web = ScaledDeployment("web", {common}, order=1, **of("web", 3))',
        f'ScaledLoadBalancer("front", schedule=by_day(2, 1), publish={published.name!r}, namespace=NS,',
        '    listeners=[Listener(port=80, backend=web, backend_port=80)], service_type="ClusterIP")',
    )
    stack.up()
    awake = namespace.counts()
    assert (len(published.contents("spec")), sorted(awake.values())) == (3, [2, 2, 3])

    for at, counts, order in ((NIGHT, [0, 0, 1], ["web", "db"]), (MORNING, [2, 2, 3], ["db", "web"])):
        before = len(stack.writes())
        tidescale(stack, "apply", published.flag, at=at)
        assert sorted(namespace.counts().values()) == counts
        names = (one.name for one in real_writes(stack.writes()[before:]) if one.name in order)
        assert list(dict.fromkeys(names)) == order
        tidescale(stack, "status", at=at)
    stack.up(at=MORNING)
    assert namespace.counts() == awake
    stack.destroy()
    assert published.contents("spec") == {}
