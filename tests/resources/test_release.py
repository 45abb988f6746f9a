"""How a workload leaves a scaler, and how it passes from one to another."""

import pytest

from tests.harness.stack import MORNING, NIGHT


def generations(namespace):
    """A workload's generation rises with each change to its spec, so it shows even a count that came back."""
    return {item["metadata"]["name"]: item["metadata"]["generation"] for item in namespace.workloads()}


def test_destroying_at_night_wakes_everything_even_under_a_hold(stack, namespace):
    namespace.add("web", 3)
    namespace.add("db", 2, "StatefulSet")
    stack.up(at=NIGHT)
    namespace.label("db", {"tidescale/hold-until": "20280101T000000Z"})
    stack.destroy(at=NIGHT)
    assert namespace.counts() == {"web": 3, "db": 2}
    assert namespace.marks("web") == {}
    assert namespace.marks("db") == {"hold-until": "20280101T000000Z"}


def test_dropping_a_target_removing_a_label_and_excluding_a_namespace_each_release(stack, namespace, new_namespace):
    dropped, excluded = new_namespace(), new_namespace()
    for place in (namespace, dropped, excluded):
        place.add("web", 3, labels={"sleeps": "yes"})
    namespace.add("stays", 2, labels={"sleeps": "yes"})

    def targets(*places):
        names = [place.name for place in places]
        stack.program(
            f'ScheduledScaler("s", schedule=OFFICE, targets=[dict(namespace=n, selector="sleeps") for n in {names}])'
        )

    def released(place):
        return (place.counts()["web"], place.marks("web")) == (3, {})

    targets(namespace, dropped, excluded)
    stack.up(at=NIGHT)
    targets(namespace, excluded)
    assert f"would release {dropped.name}/deployment/web: 0 -> 3" in stack.preview(at=NIGHT).diagnostics
    stack.up(at=NIGHT)
    assert [released(place) for place in (dropped, namespace, excluded)] == [True, False, False]

    namespace.label("web", {"sleeps": None})
    excluded.label_itself({"tidescale/exclude": "true"})
    stack.refresh(at=NIGHT)
    assert released(namespace)
    assert released(excluded)
    assert namespace.counts()["stays"] == 0


@pytest.mark.parametrize("aliased", [True, False])
@pytest.mark.versions
def test_a_rename_changes_no_count(stack, namespace, aliased):
    namespace.add("web", 3)
    stack.up(at=NIGHT)
    before, owner = generations(namespace), namespace.marks("web")["owner"]
    options = 'pulumi.ResourceOptions(aliases=[pulumi.Alias(name="staging")])' if aliased else None
    stack.program(
        f'ScheduledScaler("renamed", schedule=OFFICE, targets=[Target(namespace=NS, name="*")], opts={options})'
    )
    # Newer CLIs pass the whole configuration to the provider, which this makes them update.
    stack.run("up", "--yes", "--config", "note=renamed", at=NIGHT)
    assert generations(namespace) == before
    assert namespace.marks("web")["owner"] == stack.resources("Owner")[0]["id"]
    assert (namespace.marks("web")["owner"] == owner) == aliased
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3}


@pytest.mark.versions
def test_a_replacement_changes_no_count(stack, namespace):
    namespace.add("web", 3)
    stack.up(at=NIGHT)
    before, marks = generations(namespace), namespace.marks("web")
    assert "replaced" in stack.up("--refresh", "--replace", stack.resources()[0]["urn"], at=NIGHT).output
    assert namespace.marks("web") == marks
    assert "replaced" in stack.up("--replace", "**", at=NIGHT).output
    assert (generations(namespace), namespace.marks("web")) == (before, marks)
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3}


def test_the_preview_of_a_rename_names_what_the_new_schedule_would_do(stack, namespace):
    namespace.add("web", 3)
    stack.up(at=NIGHT)
    stack.program('ScheduledScaler("renamed", schedule=by_day(5, 1), targets=[Target(namespace=NS, name="*")])')
    assert "the workload is handed over and scaled 0 -> 1 (default)" in stack.run("up", "--yes", at=NIGHT).diagnostics
    assert (namespace.counts(), namespace.marks("web")["original"]) == ({"web": 1}, "3")


def test_removing_a_scaler_from_the_program_releases_even_after_a_refresh_step(stack, namespace):
    namespace.add("web", 3)
    stack.up(at=NIGHT)
    stack.program("")
    stack.up("--refresh", at=NIGHT)
    assert (namespace.counts(), namespace.marks("web")) == ({"web": 3}, {})


def test_a_workload_that_moves_between_scalers_stays_asleep(stack, namespace):
    namespace.add("by-label", 3, labels={"team": "a"})
    namespace.add("by-program", 4, labels={"team": "c"})
    program = """
        ScheduledScaler("a", schedule=OFFICE, targets=[Target(namespace=NS, selector="team in ({})")])
        ScheduledScaler("b", schedule=OFFICE, targets=[Target(namespace=NS, selector="team in ({})")])
    """
    stack.program(program.format("a,c", "b"))
    stack.up(at=NIGHT)
    before = generations(namespace)
    namespace.label("by-label", {"team": "b"})
    stack.refresh(at=NIGHT)
    stack.program(program.format("a", "b,c"))
    stack.up(at=NIGHT)
    assert generations(namespace) == before
    assert all(namespace.marks(name)["owner"].startswith("shop.test.b-") for name in before)
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"by-label": 3, "by-program": 4}


def test_two_scalers_on_one_workload_never_take_turns(stack, namespace):
    namespace.add("web", 3)
    stack.program("""
        for name, count in (("one", 1), ("two", 2)):
            ScheduledScaler(name, schedule=by_day(count, count), targets=[Target(namespace=NS, name="web")])
    """)
    assert stack.preview().diagnostics.count("would scale") == 1
    stack.up()
    marks, written = namespace.marks("web"), stack.writes()
    assert namespace.counts() == {"web": 1 if ".one-" in marks["owner"] else 2}
    for result in (stack.refresh(), stack.up(), stack.refresh()):
        assert "left to the scaler" in result.diagnostics
        assert marks["owner"] in result.diagnostics
    assert stack.writes() == written
    stack.destroy()
    assert (namespace.counts(), namespace.marks("web")) == ({"web": 3}, {})
