"""Kubernetes' quantities, read exactly."""

import functools
import math
import re
from fractions import Fraction

from tidescale.errors import InputError
from tidescale.inputs import shown

_BINARY: dict[str, int] = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", start=1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"(?P<number>[+-]?([0-9]+\.?[0-9]*|\.[0-9]+))([eE](?P<exponent>[+-]?[0-9]{1,3})|(?P<suffix>[KMGTPE]i|[numkMGTPE]?))"
)
_LONGEST = 100
_LARGEST = 2**63 - 1


def parse_quantity(value: str | int | float) -> Fraction:
    """The number that `500m`, `1.5Gi`, `12e6` or `0.1` stands for. Raises `InputError`."""
    if isinstance(value, int) and not isinstance(value, bool):
        return Fraction(value)
    # A float means the decimal that was typed: 0.1 is a little over a tenth, which would round up to 101m.
    text = repr(value) if isinstance(value, float) else value
    found = _QUANTITY.fullmatch(text.strip()) if isinstance(text, str) and len(text) <= _LONGEST else None
    if found is None:
        raise InputError(f"{shown(value)} is not a quantity. Write one like 2, 500m, 1.5Gi or 200M.")
    number = Fraction(found["number"])
    if found["suffix"] in _BINARY:
        return number * _BINARY[found["suffix"]]
    return number * Fraction(10) ** (int(found["exponent"]) if found["exponent"] else _DECIMAL[found["suffix"]])


@functools.lru_cache(maxsize=4096, typed=True)
def thousandths(value: str | int | float) -> int:
    """An amount of a resource as the API server stores it: rounded up to a thousandth, capped, and never negative."""
    exact = parse_quantity(value)
    if exact < 0:
        raise InputError(f"{shown(value)} is negative. Write 0 or more.")
    return math.ceil(min(exact, Fraction(_LARGEST)) * 1000)


def spelt(amount: int) -> str:
    """Thousandths as a quantity, for a message."""
    units, rest = divmod(amount, 1000)
    if rest:
        return f"{amount}m"
    # A smaller number is a count, or CPUs, more often than it is bytes.
    sizes = _BINARY | {suffix: 10**power for suffix, power in _DECIMAL.items() if power > 0} if units >= 100_000 else {}
    return min(
        [str(units), *(f"{units // size}{suffix}" for suffix, size in sizes.items() if not units % size)], key=len
    )
