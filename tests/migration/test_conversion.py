import copy
import itertools
import random
from pathlib import Path

import pytest

from tests.migration.estates import (
    NOW,
    cron,
    cron_hpa,
    downscaler,
    imported,
    job,
    pod_scaler,
    said,
    scaled_object,
    sleep_info,
    takers,
    workload,
)
from tidescale.kube.dumps import read_objects
from tidescale.migration.conversion import convert
from tidescale.migration.program import program

ESTATE = list(read_objects(Path(__file__).with_name("estate.yaml")))
LABELS = [dict(filter(None, pair)) for pair in itertools.product([("a", "1"), ("a", "2"), None], [("b", "1"), None])]
WORKLOADS = [
    {"name": name, "namespace": place, "labels": labels}
    for name, place, labels in itertools.product(["web", "api", "new"], ["shop", "lab", "new"], LABELS)
]


@pytest.mark.parametrize("seed", range(40))
def test_no_workload_has_two_scalers_and_none_gains_or_loses_one_in_silence(seed):
    dice = random.Random(seed)
    exclusions = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}, {"matchLabels": {"a": "2"}}]
    objects = [
        downscaler("--default-uptime=Mon-Fri 05:00-06:00 UTC", f"--exclude-namespaces={dice.choice(['lab', 'x'])}"),
        *(scaled_object(cron(count=count), name=name) for count, name in enumerate(["web", "api"], 1)),
        *(pod_scaler(name=f"p{n}", labels=dice.choice(LABELS[:-1]), default=n) for n in range(3)),
        *(
            sleep_info(
                f"s{n}",
                dice.choice(["shop", "lab"]),
                sleepAt=f"2{n}:00",
                includeRef=[{"matchLabels": dice.choice(LABELS)}],
                excludeRef=dice.sample(exclusions, dice.randint(0, 2)),
            )
            for n in range(3)
        ),
    ]
    objects = dice.sample(objects, dice.randint(2, 6))
    result, alone = imported(*objects), [imported(each) for each in objects]
    for which in WORKLOADS:
        overrides = [scaler.schedule for each in alone for scaler in takers(each, **which)]
        given = [scaler.schedule for scaler in takers(result, **which)]
        assert len(given) <= 1
        assert set(given) <= set(overrides)
        if set(given) != set(overrides):
            assert "shares workloads" in said(result, "not_carried_over") or "as well" in said(result, "differs")
        # Only a name together with a selector is more than a target can say.
        assert given or not overrides or which["name"] == "api"


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inner:
        yield (*path, key)
        yield from places(item, (*path, key))


@pytest.mark.parametrize("junk", [None, -1, 10**12, True, "", "*", 'x"\n<b>\ud800', [], [[1]], {"a": {}}], ids=ascii)
def test_junk_in_any_field_gives_a_program_with_the_other_objects(junk):
    good = scaled_object(cron(), name="good")
    good["metadata"]["namespace"] = "elsewhere"
    for *path, last in places(ESTATE):
        if not path:
            continue
        objects = parent = copy.deepcopy(ESTATE)
        for step in path:
            parent = parent[step]
        parent[last] = junk
        result = imported(*(objects[:3] if path[0] < 3 else [objects[path[0]]]), good)
        assert len(takers(result, "good", "elsewhere")) == 1
        compile(program(result).encode("ascii"), "scalers.py", "exec")


def test_equal_schedules_share_a_scaler_whatever_their_rules_are_called():
    result = imported(scaled_object(cron(name="day")), scaled_object(cron(name="open"), name="api"))
    [scaler] = result.scalers
    assert (scaler.name, [target.name for target in scaler.targets]) == ("shop", ["api", "web"])


def test_the_order_of_the_objects_does_not_change_the_program():
    assert program(imported(*ESTATE)) == program(imported(*reversed(ESTATE)))


def test_an_object_without_a_namespace_gets_the_given_one_or_a_note():
    info = sleep_info(namespace=None)
    assert "--namespace" in said(imported(info), "to_do")
    result = convert([info], NOW, "lab")
    assert takers(result, namespace="lab")
    assert "--namespace" not in said(result, "to_do")


@pytest.mark.parametrize(
    "objects",
    [
        [sleep_info()],
        [scaled_object(cron())],
        [cron_hpa(job("0 0 7 * * *", 4), job("0 0 19 * * *", 1))],
        [pod_scaler(), workload(labels={"app": "echo"})],
        [downscaler("--default-uptime=Mon-Fri 08:00-18:00 UTC", "--exclude-namespaces=prod"), workload()],
    ],
    ids=lambda objects: objects[0]["kind"],
)
def test_no_program_reaches_a_system_namespace_without_a_note(objects):
    moved = [{**each, "metadata": {**each["metadata"], "namespace": "kube-addons"}} for each in objects]
    result = imported(*moved)
    assert takers(result, namespace="kube-addons", labels={"app": "echo"})
    assert "workloads in kube-addons" in said(result, "differs")


def test_a_set_that_would_lose_volumes_is_pointed_out():
    spec = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}, "volumeClaimTemplates": [{}]}
    result = imported(sleep_info(), {**workload("db", kind="StatefulSet"), "spec": spec})
    assert "StatefulSet shop/db: shrinking it deletes volumes" in said(result, "to_do")
