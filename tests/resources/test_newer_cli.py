"""What the sandbox's own Pulumi CLI cannot be asked to do, judged by the API server's audit log."""

import re

import pytest

from tests.harness.stack import MORNING, NIGHT, real_writes
from tidescale.resources.command_line import read_command_line

pytestmark = pytest.mark.newest

EDITED = """
ScheduledScaler("staging", schedule=by_day("original", 2), targets=[Target(namespace=NS, name="*")])
ScheduledScaler("added", schedule=by_day(9, 9), targets=[Target(namespace=NS, name="other")])
"""
DECLARED = """
from tidescale import ScaledDeployment

labels = {"app": "web"}
pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
spec = {"replicas": 3, "selector": {"match_labels": labels}, "template": pod}
ScaledDeployment("web", schedule=OFFICE, metadata={"name": "web", "namespace": NS}, spec=spec)
"""


def test_each_flag_of_refresh_is_known_to_take_a_value_or_not(stack):
    flags = re.findall(r"^ +(?:-\w, )?(--[\w-]+)( [\w:]+ )?", stack.run("refresh", "--help").output, re.M)
    flags = [(flag, value) for flag, value in flags if flag not in ("--help", "--version")]
    assert ("--preview-only", "") in flags
    lines = {flag: read_command_line([flag, *(["x"] if value else []), "refresh"]) for flag, value in flags}
    assert [flag for flag, line in lines.items() if line.command != "refresh"] == []


def test_a_refresh_that_runs_the_program_applies_what_is_deployed_and_its_previews_write_nothing(stack, namespace):
    namespace.add("web", 3)
    stack.up()
    namespace.add("other", 1)
    stack.program(EDITED)
    before = len(stack.writes())
    for arguments in (["refresh", "--preview-only"], ["preview", "--refresh"], ["destroy", "--preview-only"]):
        stack.run(*arguments, "--run-program", at=NIGHT)
    assert stack.writes()[before:] == []

    stack.run("refresh", "--yes", "--run-program", at=NIGHT)
    assert namespace.counts() == {"web": 0, "other": 0}
    stack.refresh(at=MORNING, env={"PULUMI_RUN_PROGRAM": "true"})
    assert namespace.counts() == {"web": 3, "other": 1}
    stack.refresh("--run-program", "--target=**:Scaling::**", at=NIGHT)
    assert namespace.counts() == {"web": 0, "other": 0}
    stack.destroy("--run-program", at=NIGHT)
    assert (namespace.counts(), namespace.marks("web")) == ({"web": 3, "other": 1}, {})


def test_up_with_a_refresh_that_runs_the_program_applies_only_the_new_schedule(stack, namespace):
    namespace.add("web", 3)
    stack.up()
    stack.program(EDITED.splitlines()[1])
    before = len(stack.writes())
    stack.run("up", "--yes", "--refresh", "--run-program", at=NIGHT)
    assert [event.resource for event in stack.writes()[before:]] == ["deployments", "events"]
    assert namespace.counts() == {"web": 2}


@pytest.mark.plugin
def test_a_declared_workload_sleeps_and_wakes_under_a_refresh_that_runs_the_program(stack, namespace):
    stack.program(DECLARED)
    stack.up()
    before = len(stack.writes())
    stack.run("refresh", "--preview-only", "--run-program", at=NIGHT)
    assert real_writes(stack.writes()[before:]) == []
    for at, count in ((NIGHT, 0), (MORNING, 3)):
        stack.refresh("--run-program", at=at)
        assert namespace.counts() == {"web": count}
    stack.destroy("--run-program")
    assert namespace.counts() == {}


def test_flags_from_the_environment_decide_as_those_on_the_command_line_do(stack, namespace):
    namespace.add("web", 3)
    stack.up()
    stack.run("refresh", at=NIGHT, env={"PULUMI_OPTION_PREVIEW_ONLY": "true", "TIDESCALE_REFRESH": "apply"})
    assert namespace.counts() == {"web": 3}
    stack.run("refresh", at=NIGHT, env={"PULUMI_OPTION_SKIP_PREVIEW": "true"})
    assert namespace.counts() == {"web": 0}
