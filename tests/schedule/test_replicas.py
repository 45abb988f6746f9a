import pytest

from tidescale.schedule import Bounds, Share


@pytest.mark.parametrize(
    ("share", "original", "count"),
    [("50%", 3, 2), ("50%", 4, 2), ("1%", 1, 1), ("50%", 0, 0), ("0%", 9, 0), ("7%", 100, 7), ("110%", 10, 11)],
)
def test_a_share_is_rounded_up_but_never_by_a_float_error(share, original, count):
    assert Share(share).of(original) == count


def test_a_share_stands_in_for_its_text():
    assert {"50%": "found"}[Share("50.0 %")] == "found"


@pytest.mark.parametrize(
    ("bounds", "text"),
    [
        (Bounds(min=6), "at least 6"),
        (Bounds(max=4), "at most 4"),
        (Bounds(min=2, max=8), "2 to 8"),
        (Bounds(min=3, max=3), "exactly 3"),
        (Bounds(min="200%"), "at least 200%"),
        (Bounds(min="200%", max=10), "at least 200%, at most 10"),
    ],
)
def test_bounds_read_as_a_few_words(bounds, text):
    assert str(bounds) == text


@pytest.mark.parametrize(
    ("bounds", "counts"),
    [
        ({"min": "150 %"}, [0, 2, 6, 30]),
        ({"max": "50%"}, [0, 1, 2, 10]),
        ({"min": "200%", "max": 10}, [0, 2, 8, 10]),
        ({"min": 3, "max": "50%"}, [3, 3, 3, 10]),
    ],
)
def test_a_bound_may_be_a_share_and_yields_to_one_that_is_a_count(bounds, counts):
    assert [Bounds(**bounds).of(original) for original in (0, 1, 4, 20)] == counts
