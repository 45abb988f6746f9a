from fnmatch import fnmatchcase
from itertools import product

from tidescale.policy.globs import covers, overlap

GLOBS = ["".join(parts) for length in (1, 2, 3) for parts in product(["a", "b", "*", "?", "[!a]"], repeat=length)]
NAMES = ["".join(letters) for length in range(1, 6) for letters in product("abc", repeat=length)]


def test_overlap_and_cover_agree_with_the_names_that_each_glob_matches():
    matched = {glob: {name for name in NAMES if fnmatchcase(name, glob)} for glob in GLOBS}
    for one, other in product(GLOBS[::2], GLOBS[::3]):
        assert overlap(one, other) == bool(matched[one] & matched[other]), (one, other)
        assert not covers(one, other) or matched[other] <= matched[one], (one, other)
