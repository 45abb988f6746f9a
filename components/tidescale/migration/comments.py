"""An import's notes as text: on the terminal, and as comments in Python or YAML."""

import textwrap
from collections.abc import Sequence

from tidescale.errors import printable
from tidescale.inputs import listed
from tidescale.migration.assignments import ImportedScaler
from tidescale.migration.notes import Note, NoteKind

WIDTH = 120

_MOST_SOURCES = 8
_HEADINGS = {
    NoteKind.NOT_CARRIED_OVER: "Not carried over:",
    NoteKind.TO_DO: "To do when you switch:",
    NoteKind.DIFFERS: "Behaves differently, or needs a look:",
    NoteKind.NO_EFFECT: "Left out, as it had no effect:",
    NoteKind.PASSED_OVER: "Passed over:",
}


def header(notes: Sequence[Note]) -> list[str]:
    lines = ["Written by `tidescale import`.", *([""] if notes else []), *report(notes, WIDTH - 2, ascii_only=True)]
    return [f"# {line}".rstrip() for line in lines]


def origin(scaler: ImportedScaler, indent: str = "") -> list[str]:
    start = f"{indent}# "
    return _wrapped(f"From {listed(scaler.sources, _MOST_SOURCES)}.", WIDTH, start, start, ascii_only=True)


def report(notes: Sequence[Note], width: int = WIDTH, *, ascii_only: bool = False) -> list[str]:
    """The notes under their headings. What is said of several objects is said once."""
    lines: list[str] = []
    for kind, heading in _HEADINGS.items():
        subjects: dict[str, list[str]] = {}
        for note in notes:
            if note.kind is kind:
                subjects.setdefault(note.message, []).append(note.subject)
        if subjects:
            lines += ["", heading] if lines else [heading]
        for message, about in subjects.items():
            lines += _wrapped(f"{', '.join(about)}: {message}", width, "- ", "  ", ascii_only)
    return lines


def _wrapped(text: str, width: int, first: str, rest: str, ascii_only: bool) -> list[str]:
    text = printable(text).encode("ascii" if ascii_only else "utf-8", "backslashreplace").decode()
    return textwrap.wrap(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
