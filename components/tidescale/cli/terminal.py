"""What the commands' output has in common."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from tidescale.errors import printable

PLAIN, BOLD, RED, YELLOW = "", "1", "31", "33"


def show(lines: Iterable[str], file: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=file)


def table(rows: Sequence[Sequence[object]], numbers: bool = False) -> list[str]:
    """With `numbers`, all columns but the first are aligned on the right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    align = str.rjust if numbers else str.ljust
    return ["  ".join([row[0].ljust(widths[0]), *map(align, row[1:], widths[1:])]).rstrip() for row in cells]


def painted(lines: Iterable[tuple[str, str]], colour: bool) -> list[str]:
    """Each line comes with its style."""
    return [f"\x1b[{style}m{printable(text)}\x1b[0m" if colour and style else printable(text) for text, style in lines]


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
