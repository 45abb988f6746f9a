"""`presets` and `custom_hours`, with the real Pulumi CLI."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.namespace import Namespace, eventually
from tests.harness.stack import NIGHT, Stack
from tests.watcher.watch_process import Watching
from tidescale import InputError
from tidescale.components.arguments import checked_inputs

KEY = "tidescale/schedule"
ASLEEP = {"timezone": "UTC", "default": 0}
PROGRAM = """
late = {"timezone": "UTC", "default": 0, "rules": [{"start": "20:05", "end": "02:05", "replicas": "original"}]}
targets = [Target(namespace=NS, name="*")]
ScheduledScaler("staging", schedule=OFFICE, presets={"late": late}, custom_hours=True, targets=targets)
"""


@pytest.fixture
def namespace(other_sandbox):
    return Namespace(other_sandbox)


@pytest.fixture
def stack(other_sandbox, namespace, tmp_path):
    return Stack(other_sandbox, tmp_path / "stack", namespace.name)


def warnings(namespace):
    found = namespace.api.get(f"/api/v1/namespaces/{namespace.name}/events")["items"]
    return [event["message"] for event in found if event["reason"] == "InvalidSchedule"]


def test_a_scaler_that_offers_no_choice_stores_nothing_new():
    for presets, custom_hours in ((None, False), ({}, "false")):
        assert checked_inputs("s", presets=presets, custom_hours=custom_hours) == {
            "presets": None,
            "custom_hours": None,
        }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"presets": [ASLEEP]}, "must map names to schedules"),
        ({"presets": ASLEEP}, "presets.timezone: must be a Schedule or a mapping"),
        ({"presets": {"US East": ASLEEP}}, "cannot be a label's value"),
        ({"presets": {"emea": ASLEEP, "EMEA": ASLEEP}}, "differ only in case"),
        ({"presets": {"emea": ASLEEP | {"timezone": "CET"}}}, "presets.emea.timezone: 'CET' is an abbreviation"),
        ({"presets": {f"p{number}": ASLEEP for number in range(51)}}, "the limit is 50"),
        ({"custom_hours": "Mon-Fri"}, "must be true or false"),
    ],
)
def test_a_bad_argument_is_refused_with_its_fix(arguments, message):
    with pytest.raises(InputError) as refusal:
        checked_inputs("s", **arguments)
    assert message in str(refusal.value)


def test_a_stack_its_job_and_its_watcher_follow_what_teams_choose(stack, namespace):
    def choose(name, value):
        namespace.kubectl("annotate", "--overwrite", f"deploy/{name}", f"{KEY}={value}")

    namespace.add("web", 3, labels={KEY: "late"})
    namespace.add("api", 2)
    stack.program(PROGRAM)
    assert "2 -> 0 (no rule applies; wakes Tue 07:30 UTC)" in stack.up(at=NIGHT).diagnostics
    assert namespace.counts() == {"web": 3, "api": 0}

    # This update has nothing to scale.
    choose("api", "<{%fg 1%}>lat")
    assert "fg 1%}>lat', so the scaler's own schedule applies" in stack.up(at=NIGHT).diagnostics
    assert len(warnings(namespace)) == 1

    command = [sys.executable, "-m", "tidescale.cli", "job", "--github", "--json"]
    job = json.loads(subprocess.check_output(command, cwd=stack.folder, env=stack.environment(NIGHT)))
    assert "Custom hours wait for the catch-up run, so up to 1h." in job["text"]
    assert any("5" in cron.split()[0].split(",") for cron in job["crons"])

    with Watching(stack, at=NIGHT) as watching:
        watching.until("waiting", next_change="2027-01-05T02:05:00Z")
        choose("api", "Mon 17:00-18:45 America/New_York")
        eventually(lambda: namespace.counts() == {"web": 3, "api": 2})
        watching.until("waiting", next_change="2027-01-04T23:45:00Z")
        choose("api", "lat")
        eventually(lambda: len(warnings(namespace)) == 2)
        assert namespace.counts() == {"web": 3, "api": 0}


def test_the_policy_pack_judges_the_known_part_of_a_preset_and_custom_hours(stack):
    stack.program("""
        rule = {"start": "07:30", "end": "19:00", "replicas": Late(count=5).count}
        presets = {"emea": {"timezone": "UTC", "default": 1, "rules": [rule]}}
        always = Schedule(timezone="UTC", default=0, rules=[Rule(days="daily", replicas={"min": 2})])
        targets = [Target(namespace="prod", name="*")]
        ScheduledScaler("shop", schedule=always, presets=presets, custom_hours=True, targets=targets)
    """)
    said = stack.preview("--policy-pack", str(Path(__file__).parents[2] / "policies"), fails=True).output
    assert "'shop' with the preset 'emea' scales to 1, under the floor" in said
    assert "'shop' with custom_hours scales to 0, under the floor" in said
