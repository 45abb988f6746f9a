"""The real scheduler judges a few cases. `benchmarks.capacity.judge` runs 250."""

import pytest

from benchmarks.capacity.court import Court
from benchmarks.capacity.features import FEATURES, mixed_templates, one_template
from benchmarks.capacity.judge import FIRST_PLAN, judge_one, judge_plan
from tidescale.sandbox import Sandbox

SEEDS = range(0, len(FEATURES), 4)


@pytest.fixture(scope="module")
def court():
    with Sandbox(nodes=0) as sandbox:
        yield Court(sandbox)


def test_the_scheduler_binds_what_was_predicted_and_for_the_same_reasons(court):
    rulings = [judge_one(court, one_template(seed)) for seed in SEEDS]
    exact = [ruling for ruling in rulings if not ruling.order_matters]
    assert [str(ruling) for ruling in exact if ruling.error] == []
    assert len(exact) >= len(SEEDS) - 2
    reasons = [ruling.reasons for ruling in exact if ruling.reasons]
    assert [pair for pair in reasons if pair[0] != pair[1]] == []
    assert len(reasons) >= len(SEEDS) // 2

    wanted, predicted, left_over = judge_plan(court, mixed_templates(FIRST_PLAN))
    assert abs(predicted - left_over) <= 2 < wanted
