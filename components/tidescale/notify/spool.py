"""Carries news from the provider's process to the command that runs Pulumi, through a temporary folder."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tidescale.notify.news import Change, Problem, Trouble

_FOLDER = "TIDESCALE_NEWS_FOLDER"


@dataclass(frozen=True)
class Spool:
    folder: Path | None = None

    @property
    def environment(self) -> dict[str, str]:
        """For the Pulumi CLI."""
        return os.environ | ({_FOLDER: str(self.folder)} if self.folder else {})

    def read(self) -> tuple[list[Problem], list[Change]]:
        """A provider may be of another release, or have been killed, so what cannot be read is passed over."""
        problems: list[Problem] = []
        changes: list[Change] = []
        for file in sorted(self.folder.iterdir()) if self.folder else ():
            with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
                found = json.loads(file.read_bytes())
                problems += [Problem(Trouble(trouble), *rest) for trouble, *rest in found["problems"]]
                changes += [Change(*one) for one in found["changes"]]
        return problems, changes


@contextlib.contextmanager
def spool(wanted: bool) -> Iterator[Spool]:
    with contextlib.ExitStack() as cleanup:
        folder = None
        with contextlib.suppress(OSError):
            if wanted:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tidescale-news-"))
        yield Spool(Path(folder) if folder else None)


def is_wanted() -> bool:
    """In the provider."""
    return bool(os.environ.get(_FOLDER))


def leave(problems: Sequence[Problem], changes: Sequence[Change] = ()) -> None:
    """In the provider."""
    if is_wanted() and (problems or changes):
        with (
            contextlib.suppress(OSError),
            tempfile.NamedTemporaryFile("w", dir=os.environ[_FOLDER], delete=False) as file,
        ):
            json.dump({"problems": problems, "changes": changes}, file)
