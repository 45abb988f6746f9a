from fnmatch import fnmatchcase
from itertools import product

import pytest

from tidescale.policy.globs import common_name, covers, overlap

GLOBS = ["".join(parts) for length in (1, 2, 3) for parts in product(["a", "b", "*", "?", "[!a]"], repeat=length)]
NAMES = ["".join(letters) for length in range(1, 6) for letters in product("abc", repeat=length)]


@pytest.fixture(scope="module")
def matched():
    return {glob: {name for name in NAMES if fnmatchcase(name, glob)} for glob in GLOBS}


def test_two_globs_overlap_if_and_only_if_a_name_matches_both(matched):
    for one, other in product(GLOBS[::2], GLOBS[::3]):
        assert overlap(one, other) == bool(matched[one] & matched[other]), (one, other)


def test_the_example_of_an_overlap_matches_both_globs():
    for one, other in product(GLOBS[::2], GLOBS[::3]):
        if (name := common_name(one, other)) is not None:
            assert fnmatchcase(name, one), (one, other)
            assert fnmatchcase(name, other), (one, other)


def test_a_glob_never_covers_one_that_matches_a_name_which_it_does_not(matched):
    for outer, inner in product(GLOBS, GLOBS):
        assert not covers(outer, inner) or matched[inner] <= matched[outer], (outer, inner)


def test_a_glob_covers_itself_and_each_name_that_it_matches_and_a_star_covers_every_glob(matched):
    for glob in GLOBS:
        assert covers(glob, glob), glob
        assert covers("*", glob), glob
        assert {name for name in NAMES if covers(glob, name)} == matched[glob], glob


@pytest.mark.parametrize(
    ("outer", "inner"), [("team-*", "team-a-*"), ("team-*", "team-?"), ("*-prod", "eu-*-prod"), ("*a*", "?a*")]
)
def test_a_glob_of_stars_covers_a_narrower_one_and_not_the_other_way_round(outer, inner):
    assert covers(outer, inner)
    assert not covers(inner, outer)
