import random
from datetime import timedelta
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from tests.migration.estates import (
    HALF_HOUR,
    INSTANTS,
    ZONES,
    assert_agrees,
    at,
    counts,
    imported,
    rules,
    said,
    sleep_info,
    takers,
    workload,
)
from tidescale import Recipe
from tidescale.migration.program import program
from tidescale.plan.kinds import normal_kind

NIGHT = "2027-03-01 23:00"
WEEKDAYS = {"1-5": {1, 2, 3, 4, 5}, "*": set(range(7)), "0,6": {0, 6}, "fri": {5}, "*/3": {0, 3, 6}}


def named(name, kind="Deployment"):
    return {"apiVersion": "apps/v1", "kind": kind, "name": name}


@pytest.mark.parametrize("seed", range(40))
def test_the_counts_are_those_of_a_model_of_kube_green(seed):
    dice = random.Random(seed)
    zone, weekdays = dice.choice(ZONES), dice.choice(list(WEEKDAYS))
    hours = dice.sample(range(24), 4)
    sleep, wake = ((hours[first : first + dice.randint(1, 2)], dice.choice([0, 30])) for first in (0, 2))

    # It waits for the next time of whichever operation it did not do last.
    asleep, theirs = False, []
    for step in range(-14 * 48, len(INSTANTS)):
        wall = (INSTANTS[0] - timedelta(minutes=1) + step * HALF_HOUR).astimezone(ZoneInfo(zone))
        awaited = wake if asleep else sleep
        asleep ^= wall.hour in awaited[0] and wall.minute == awaited[1] and wall.isoweekday() % 7 in WEEKDAYS[weekdays]
        theirs.append(0 if asleep else 7)

    sleep_at, wake_at = (f"{','.join(map(str, hours))}:{minute:02}" for hours, minute in (sleep, wake))
    result = imported(sleep_info(weekdays=weekdays, sleepAt=sleep_at, wakeUpAt=wake_at, timeZone=zone))
    assert result.is_complete
    assert_agrees(result, counts(result), theirs[14 * 48 :], [zone], days=7)


def test_the_rule_is_whichever_of_waking_and_sleeping_is_shorter_to_say():
    [awake], [asleep] = rules(imported(sleep_info())), rules(imported(sleep_info(sleepAt="01:00")))
    assert (awake["days"], awake["start"], awake["end"], awake["replicas"]) == (
        ["mon-fri"],
        "08:00",
        "20:00",
        "original",
    )
    assert (asleep["days"], asleep["start"], asleep["end"], asleep["replicas"]) == (["mon-fri"], "01:00", "08:00", 0)


def test_of_two_with_the_same_workloads_the_one_that_is_awake_for_longer_is_kept():
    result = imported(sleep_info("a-saturdays", weekdays="6"), sleep_info("b-weekdays"))
    assert [scaler.sources for scaler in result.scalers] == [("SleepInfo shop/b-weekdays",)]
    assert "a-saturdays: shares workloads with SleepInfo shop/b-weekdays" in said(result, "not_carried_over")


def test_a_misspelt_field_is_named():
    assert "Did you mean 'timeZone'?" in said(imported(sleep_info(timezone="Europe/Rome")), "no_effect")


def test_switches_and_exclusions_choose_the_workloads():
    excluded = [named("gateway"), {"matchLabels": {"keep": "yes", "tier": "db"}}, {"kind": "Deployment", "name": "web"}]
    result = imported(sleep_info(suspendStatefulSets=False, suspendCronJobs=True, excludeRef=excluded))
    assert takers(result, "web")
    assert takers(result, "gateway", kind="CronJob")
    assert not takers(result, "gateway")
    assert not takers(result, kind="StatefulSet")
    assert not takers(result, labels={"tier": "db"})
    assert not takers(result, namespace="other")
    assert "ignores the reference to 'web'" in said(result, "no_effect")


def test_included_names_bind_only_their_own_kind_and_must_all_hold():
    result = imported(sleep_info(includeRef=[named("web")]))
    assert takers(result, "web")
    assert not takers(result, "api")
    assert takers(result, "db", kind="StatefulSet")
    assert "names no StatefulSet" in said(result, "differs")
    assert not takers(imported(sleep_info(includeRef=[named("web"), named("api")])), "web")
    both = sleep_info(includeRef=[named("web"), {"matchLabels": {"tier": "web"}}])
    assert not takers(imported(both, workload("web")), "web")
    assert takers(imported(both, workload("web", labels={"tier": "web"})), "web")


def patched(kind, patch):
    name, _, group = kind.partition(".")
    patches = [{"target": {"group": group, "kind": name}, "patch": patch}]
    return imported(sleep_info(patches=patches, suspendDeployments=False, suspendStatefulSets=False))


@pytest.mark.parametrize(
    ("kind", "patch", "recipe"),
    [
        ("Rollout.argoproj.io", "- op: replace\n  path: /spec/replicas\n  value: 0", None),
        ("Job.batch", "[{op: add, path: /spec/suspend, value: true}]", None),
        ("CronJob.batch", '[{"op": "add", "path": "/spec/suspend", "value": true}]', None),
        ("DaemonSet.apps", "[{op: add, path: /spec/template/spec/nodeSelector, value: {none: 'true'}}]", None),
        (
            "Cluster.postgresql.cnpg.io",
            "[{op: add, path: /metadata/annotations/cnpg.io~1hibernation, value: 'on'}]",
            None,
        ),
        ("Cluster.db.example.com", "[{op: replace, path: /spec/instances, value: 0}]", Recipe(count="/spec/instances")),
        (
            "Cache.example.com",
            "[{op: add, path: /spec/paused, value: true}, {op: remove, path: /spec/backup}]",
            Recipe(sleep={"/spec/paused": True, "/spec/backup": None}),
        ),
    ],
)
def test_a_patch_becomes_a_recipe_unless_it_is_the_built_in_one(kind, patch, recipe):
    result = patched(kind, patch)
    [target] = result.scalers[0].targets
    assert (result.is_complete, target.kind, target.recipe) == (True, (normal_kind(kind),), recipe)
    with mock.patch("tidescale.ScheduledScaler") as made:
        exec(program(result), {})
    assert made.call_args.kwargs["targets"] == [target]


@pytest.mark.parametrize(
    ("kind", "patch", "why"),
    [
        ("Cache.example.com", "[{op: move, from: /spec/a, path: /spec/b}]", "cannot 'move'"),
        ("Cache.example.com", "[{op: add, path: /spec/items/-, value: 1}]", "by its index"),
        ("Cache.example.com", "[{op: add", "not valid YAML"),
        ("Cache.example.com", "", "must map"),
        ("Elasticsearch.elasticsearch.k8s.elastic.co", "[{op: add, path: /spec/nodeSets/0/count, value: 0}]", "master"),
        ("Deployment.apps", "[{op: add, path: /spec/paused, value: true}]", "only in tidescale's own way"),
    ],
)
def test_a_patch_that_no_recipe_can_say_is_not_carried_over(kind, patch, why):
    result = patched(kind, patch)
    assert (result.scalers, why in said(result, "not_carried_over")) == ((), True), result.notes
    assert ".py" not in said(result, "not_carried_over")


def patch_of(kind, path, value, group="apps"):
    return {"target": {"group": group, "kind": kind}, "patch": f"[{{op: replace, path: {path}, value: {value}}}]"}


@pytest.mark.parametrize("kind", ["Deployment.apps", "ReplicaSet.apps", "Rollout.argoproj.io", "Pool.example.com"])
def test_a_patch_to_one_replica_leaves_one_at_night_and_the_other_kinds_at_zero(kind):
    name, _, group = kind.partition(".")
    result = imported(sleep_info(patches=[patch_of(name, "/spec/replicas", 1, group)]))
    assert result.is_complete
    assert (at(result, NIGHT, kind=kind), at(result, "2027-03-01 12:00", kind=kind)) == (1, "original")
    assert at(result, NIGHT, kind="StatefulSet") == 0


def test_a_patch_that_suspends_cron_jobs_gives_the_same_program_as_the_switch():
    patches = [patch_of("CronJob", "/spec/suspend", "true", "batch")]
    wanted = program(imported(sleep_info(suspendCronJobs=True)))
    assert program(imported(sleep_info(suspendCronJobs=True, patches=patches))) == wanted
    assert program(imported(sleep_info(patches=patches))) == wanted


@pytest.mark.parametrize(
    "patch",
    [
        patch_of("Deployment", "/spec/paused", "true"),
        patch_of("Deployment", "/spec/replicas", -1),
        patch_of("Deployment", "/spec/replicas", 10**6),
        patch_of("Deployment", "/spec/replicas", "true"),
        patch_of("CronJob", "/spec/suspend", "false", "batch"),
    ],
)
def test_a_kind_whose_patch_is_not_carried_over_is_not_put_to_sleep_in_the_usual_way(patch):
    result = imported(sleep_info(suspendCronJobs=True, patches=[patch]))
    assert patch["target"]["kind"] in said(result, "not_carried_over")
    assert not takers(result, kind=patch["target"]["kind"])
    assert at(result, NIGHT, kind="StatefulSet") == 0


def test_patches_that_kube_green_never_applied_are_listed():
    twice = [patch_of("Deployment", "/spec/replicas", count) for count in (1, 2)]
    result = imported(sleep_info(patches=[*twice, patch_of("StatefulSet", "/spec/replicas", 1, group="")]))
    assert (at(result, NIGHT), at(result, NIGHT, kind="StatefulSet")) == (2, 0)
    assert "patches[0]" in said(result, "no_effect")
    assert "patches[2]" in said(result, "no_effect")


def test_a_patch_for_an_autoscaler_is_left_to_its_workloads_target():
    result = patched("ScaledObject.keda.sh", "[{op: add, path: /spec/minReplicaCount, value: 0}]")
    assert (result.scalers, "with its workload's schedule" in said(result, "differs")) == ((), True)


def test_a_sleep_without_a_wake_up_is_not_carried_over_and_what_is_asleep_is_pointed_out():
    result = imported({**sleep_info(wakeUpAt=None), "status": {"operation": "SLEEP"}})
    assert not result.scalers
    assert "spec.wakeUpAt: is missing" in said(result, "not_carried_over")
    assert "only kube-green knows their counts" in said(result, "to_do")


@pytest.mark.parametrize("slip", [{"kind": "Sleepinfo"}, {"kind": "SleepInfos"}, {"apiVersion": "kubegreen.com/v1"}])
def test_a_misspelt_kind_is_not_passed_over_in_silence(slip):
    assert "is not a SleepInfo of kube-green.com" in said(imported(sleep_info() | slip), "not_carried_over")
