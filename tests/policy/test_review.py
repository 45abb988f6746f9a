import subprocess
import sys

import pytest

from tests.policy.scene import EVENING, UNKNOWN, by_day, declared, judge, scaler, schedule, secret, target, workload
from tidescale import TidescaleError

EVERYTHING = {"all": "mandatory", "replica-hour-budget": {"replica_hours": 1}}
HUSHED = schedule(
    0,
    {"name": "hush-burst", "start": "03:17", "duration": "7m", "replicas": 4711},
    {"name": "hush-past", "days": "2020-02-02", "replicas": 1},
)


def test_a_secret_schedule_is_judged_and_none_of_it_is_shown():
    violations = judge("flapping", scaler("prod", secret(HUSHED)), config=EVERYTHING).violations
    assert len(violations) == 5
    assert all(
        violation.startswith("'prod' breaks this policy (the details hold a secret). ") for violation in violations
    )
    assert not any(word in " ".join(violations) for word in ("hush", "4711", "2027", "2020"))


def test_secret_targets_hide_the_place_and_not_the_time():
    hidden = scaler("a", by_day(3, 0), targets=secret([target("hush-prod", "hush-web")]))
    wide = scaler("b", schedule(3), target("*"))
    violations = judge("protected-namespaces", hidden, wide, config=EVERYTHING, namespaces=["hush-prod"]).violations
    assert [violation[:3] for violation in violations if "hush" in violation] == ["'b'"], "from the config"
    assert "hush-web" not in " ".join(violations)
    assert any(EVENING in violation for violation in violations)


def test_a_secret_count_is_not_shown_through_the_scaler_that_takes_it():
    web = workload("web", secret(4711))
    (violation,) = judge("replica-ceiling", scaler("staging", schedule("original")), web).violations
    assert "4711" not in violation
    (violation,) = judge("replica-ceiling", declared("web", schedule("original"), secret(4711))).violations
    assert "4711" not in violation


def test_a_secret_that_no_rule_reads_hides_nothing():
    web = declared("web", by_day(3, 0), 3, container={"env": [{"value": secret("hush")}]})
    assert EVENING in judge("production-floor", web, stack="prod").violations[0]


def test_a_secret_that_is_unknown_is_not_checked():
    assert judge("flapping", scaler("a", secret(UNKNOWN))).unchecked == ["the schedule is not known yet"]


def test_the_notice_has_a_line_for_each_reason_however_many_scalers_there_are():
    many = [scaler(f"team-{number:02}", by_day("original", 2)) for number in range(50)]
    assert judge("replica-ceiling", *many, stack="prod", config={"production-floor": "mandatory"}).notice == [
        "production-floor, replica-ceiling: not checked for 'team-00', 'team-01', 'team-02' and 47 more, "
        "as only the cluster knows the original count."
    ]
    assert judge("replica-ceiling", *many, config={"not-checked": "disabled"}).notice == []


def test_a_scaler_of_a_newer_tidescale_is_refused_without_its_values():
    with pytest.raises(TidescaleError, match="same version of tidescale") as refusal:
        judge("flapping", scaler("a", secret(schedule(1) | {"hush": 1})))
    assert "hush" not in str(refusal.value)


def test_the_rules_import_neither_pulumi_nor_a_kubernetes_client():
    code = "import sys, tidescale.policy.review, tidescale.policy.reading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "tidescale.policy.rules.limits" in loaded
    assert not {"pulumi", "pulumi_policy", "kubernetes"} & set(loaded)
