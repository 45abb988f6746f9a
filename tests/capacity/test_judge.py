"""The real scheduler judges each constraint. `benchmarks.capacity.judge` runs many more cases."""

import pytest

from benchmarks.capacity.court import Court
from benchmarks.capacity.features import FEATURES, mixed_templates, one_template
from benchmarks.capacity.judge import FIRST_PLAN, judge_one, judge_plan
from tidescale.sandbox import Sandbox


@pytest.fixture(scope="module")
def court():
    with Sandbox(nodes=0) as sandbox:
        yield Court(sandbox)


def test_the_scheduler_binds_what_was_predicted_under_each_constraint(court):
    rulings = [judge_one(court, one_template(seed, feature)) for seed, feature in enumerate(FEATURES)]
    exact = [ruling for ruling in rulings if not ruling.order_matters]
    assert [str(ruling) for ruling in exact if ruling.error] == []
    assert len(exact) >= len(FEATURES) - 2
    reasons = [ruling.reasons for ruling in exact if ruling.reasons]
    assert [pair for pair in reasons if pair[0] != pair[1]] == []
    assert len(reasons) >= len(FEATURES) // 2

    wanted, predicted, left_over = judge_plan(court, mixed_templates(FIRST_PLAN))
    assert abs(predicted - left_over) <= 2 < wanted
