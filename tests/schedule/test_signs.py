"""`+3` is meant as three more, so it must never be read as three."""

import pytest

from tidescale.errors import InputError
from tidescale.plan.arguments import read_count
from tidescale.schedule import Bounds, Rule, Schedule, Share

CAUSE = "has a sign.*Write the total, without a sign"


@pytest.mark.parametrize(
    "value",
    ["+3", '"+3"', "+ 3", "+3.0", "+.3e1", "+0", "-0", "\u22120", "!!int +3", "+50%", "{min: +3}", "{max: +3}"],
)
@pytest.mark.parametrize("place", ["default: {}", "default: 0\nrules:\n- replicas: {}"], ids=["default", "rule"])
def test_a_signed_count_in_a_file_is_refused_with_its_line(tmp_path, place, value):
    text = f"timezone: UTC\n{place.format(value)}"
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"s.yaml:{len(text.splitlines())}: .*{CAUSE}"):
        Schedule.from_file(tmp_path / "s.yaml")


@pytest.mark.parametrize(
    "read",
    [
        lambda: Rule(replicas=" +3"),
        lambda: Bounds(min="+3"),
        lambda: Share("+50%"),
        lambda: Schedule.model_validate({"timezone": "UTC", "default": "+3"}),
        lambda: read_count("+3"),
    ],
    ids=["rule", "bounds", "share", "config", "declared count"],
)
def test_a_signed_count_in_a_string_is_refused(read):
    with pytest.raises(InputError, match=CAUSE):
        read()


def test_the_sign_of_an_exponent_is_not_the_counts():
    assert Rule(replicas="1e+1").replicas == 10
