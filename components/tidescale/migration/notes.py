"""What the user has to know about an import, beside its scalers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from tidescale.errors import InputError


class NoteKind(StrEnum):
    """In the order in which they are listed."""

    NOT_CARRIED_OVER = "not_carried_over"
    TO_DO = "to_do"
    DIFFERS = "differs"
    NO_EFFECT = "no_effect"
    PASSED_OVER = "passed_over"


@dataclass(frozen=True)
class Note:
    kind: NoteKind
    subject: str
    """An object, a tool or a file."""
    message: str


class Notes:
    """Keeps each note once."""

    def __init__(self) -> None:
        self._notes: dict[Note, None] = {}

    def not_carried_over(self, subject: object, message: str) -> None:
        self._add(NoteKind.NOT_CARRIED_OVER, subject, message)

    def to_do(self, subject: object, message: str) -> None:
        self._add(NoteKind.TO_DO, subject, message)

    def differs(self, subject: object, message: str) -> None:
        self._add(NoteKind.DIFFERS, subject, message)

    def no_effect(self, subject: object, message: str) -> None:
        self._add(NoteKind.NO_EFFECT, subject, message)

    def passed_over(self, subject: object, message: str) -> None:
        self._add(NoteKind.PASSED_OVER, subject, message)

    @contextmanager
    def isolating(self, subject: object) -> Iterator[None]:
        """Turns a refusal into a note, so that one bad object hides no other. What was said of it so far is void."""
        before = len(self._notes)
        try:
            yield
        except InputError as error:
            while len(self._notes) > before:
                self._notes.popitem()
            for problem in error.problems:
                self.not_carried_over(subject, str(problem))

    def in_order(self) -> tuple[Note, ...]:
        return tuple(sorted(self._notes, key=lambda note: list(NoteKind).index(note.kind)))

    def _add(self, kind: NoteKind, subject: object, message: str) -> None:
        self._notes[Note(kind, str(subject), message)] = None
