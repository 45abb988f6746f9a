"""How two patterns for names relate to each other."""

import functools
import re
import string
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from tidescale.inputs import DNS_LABEL

_ALPHABET = string.ascii_lowercase + string.digits + "-."


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name matches one of a setting's patterns, and none of those that begin with `!`."""
    matching = [pattern for pattern in patterns if fnmatchcase(name.lower(), pattern.lower().removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def positive(patterns: Iterable[str]) -> list[str]:
    """A setting's patterns, without those that begin with `!`."""
    return [pattern for pattern in patterns if not pattern.startswith("!")]


def covers(outer: str, inner: str) -> bool:
    """Whether every name that matches `inner` certainly matches `outer`."""
    if outer in ("*", inner):
        return True
    if "[" in inner or (("*" in inner or "?" in inner) and ("?" in outer or "[" in outer)):
        return False
    return fnmatchcase(inner, outer)


def overlap(one: str, other: str) -> bool:
    """Whether some name matches both."""
    return common_name(one, other) is not None


@functools.lru_cache(maxsize=4096)
def common_name(one: str, other: str) -> str | None:
    """The shortest name that matches both, if there is any."""
    ours, theirs = _parts(one), _parts(other)
    names = {(0, 0): ""}

    def reach(place: tuple[int, int], name: str) -> None:
        names[place] = min(names.get(place, name), name, key=len)

    for i in range(len(ours) + 1):
        for j in range(len(theirs) + 1):
            if (name := names.get((i, j))) is None:
                continue
            left, right = ours[i] if i < len(ours) else "", theirs[j] if j < len(theirs) else ""
            if "*" in (left, right):
                # The star ends, or it takes in the other's next part.
                for place, part in (((i + 1, j), left), ((i, j + 1), right)):
                    reach(place, name if part == "*" else name + (_letter(part) or part))
            elif letter := _letter(left, right):
                reach((i + 1, j + 1), name + letter)
    return names.get((len(ours), len(theirs)))


def describe_match(name: str, patterns: Sequence[str]) -> str:
    """For a message: a name that matches a setting, with the glob that it matches unless the setting spells it out."""
    if name.lower() in patterns:
        return repr(name)
    pattern = next(one for one in positive(patterns) if matches_any(name, [one]))
    return f"{name!r} (matched by {pattern!r})"


def describe_overlap(glob: str, pattern: str, patterns: Sequence[str]) -> str:
    """For a message: the namespaces that a target's glob has in common with one of a setting's patterns."""
    if DNS_LABEL.fullmatch(pattern):
        return repr(pattern)
    # The shortest name may be no namespace's, as `-prod` is, or one that the setting takes out with `!`.
    for name in (common_name(glob, pattern), common_name(glob.replace("*", "*x*"), pattern)):
        if name and DNS_LABEL.fullmatch(name) and matches_any(name, patterns):
            return f"names such as {name!r} (matched by {pattern!r})"
    return f"names that match {pattern!r}"


@functools.lru_cache(maxsize=4096)
def _letter(*parts: str) -> str | None:
    return next((letter for letter in _ALPHABET if all(fnmatchcase(letter, part) for part in parts)), None)


def _parts(pattern: str) -> list[str]:
    return re.findall(r"\[[^\]]+\]|.", pattern)
