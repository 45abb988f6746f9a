from tests.policy.builders import (
    UNKNOWN,
    by_day,
    declared,
    outcome,
    run_policy,
    scaler,
    schedule,
    secret,
    target,
    workload,
)

POLICY = "replica-hour-budget"
OFFICE = by_day("original", 0, start="08:00", end="18:00")
"""50 hours a week."""


def test_it_is_off_until_a_budget_is_set():
    assert outcome(run_policy(POLICY, scaler("shop", schedule(1000)))) == "passes"


def test_the_instant_is_that_at_which_the_budget_runs_out():
    assert run_policy(POLICY, declared("web", OFFICE, 4), replica_hours=190).early == [
        "'web' uses at least 200 replica-hours in a week, over the budget of 190, "
        "first on Fri 2027-01-15 15:30+00:00, by the rule 'office'. "
        "Lower a count, shorten a window, or raise the budget."
    ]
    assert outcome(run_policy(POLICY, declared("web", OFFICE, 4), replica_hours=200)) == "passes"


def test_one_busy_week_is_enough():
    due = schedule(1, {"name": "launch", "days": "2027-11-26", "replicas": 10})
    (violation,) = run_policy(POLICY, declared("web", due, 1), replica_hours=200).violations
    assert "384 replica-hours in a week, over the budget of 200, first on Fri 2027-11-26 10:24+00:00" in violation


def test_a_stack_shares_its_budget_and_is_reported_once():
    three = [declared(name, OFFICE, 2) for name in "abc"]
    (violation,) = run_policy(POLICY, *three, replica_hours=150).violations
    assert violation.startswith("'b' brings the stack to at least 200 replica-hours")
    assert outcome(run_policy(POLICY, *three, replica_hours=150, per="scaler")) == "passes"
    assert outcome(run_policy(POLICY, *three, replica_hours=150, exempt=["a", "c"])) == "passes"


def test_a_selector_counts_the_workloads_that_the_stack_declares_or_else_one():
    staging = scaler("staging", schedule(1))
    assert "at least 168 " in run_policy(POLICY, staging, replica_hours=100).violations[0]
    assert "at least 336 " in run_policy(POLICY, staging, workload("a"), workload("b"), replica_hours=200).violations[0]
    assert run_policy(POLICY, staging, replica_hours=200).unchecked == [
        "only the cluster knows how many workloads a target matches"
    ]
    assert outcome(run_policy(POLICY, scaler("a", OFFICE, target(name="web")), replica_hours=1)) == "not checked"


def test_cpu_hours_count_where_requests_are_known():
    container = {"image": UNKNOWN, "env": secret([]), "resources": {"requests": {"cpu": "250m"}}}
    web = declared("web", OFFICE, 4, container=container)
    assert "uses at least 50 CPU-hours" in run_policy(POLICY, web, cpu_hours=49.5).early[0]
    assert outcome(run_policy(POLICY, web, cpu_hours=50)) == "passes"
    unknown = declared("api", OFFICE, 4, container={"resources": {"requests": {"cpu": UNKNOWN}}})
    result = run_policy(POLICY, unknown, web, cpu_hours=49.5)
    assert (len(result.violations), result.unchecked) == (1, ["the CPU requests are not known"])


def test_a_budget_that_is_raised_to_the_figure_in_the_message_passes():
    due = schedule(1, {"name": "launch", "days": "2027-11-26", "replicas": 10})
    (violation,) = run_policy(POLICY, declared("web", due, 1), replica_hours=100).violations
    assert "at least 384 replica-hours in a week, over the budget of 100, first on Fri 2027-01-08 16:00" in violation
    assert outcome(run_policy(POLICY, declared("web", due, 1), replica_hours=384)) == "passes"
