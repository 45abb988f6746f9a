"""Finds the examples in a Markdown page."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def code_blocks(page):
    """The language and the text of each."""
    return [(language, textwrap.dedent(text)) for _, language, text in _FENCED.findall(page.read_text())]


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", _FENCED.sub("", page.read_text()))]


def sessions(text):
    """Each command of a `console` block, with the lines that are shown after it."""
    typed = [part.splitlines() for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(command, shown) for command, *shown in typed]
