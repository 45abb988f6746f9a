"""The text of a schedule file, as plain values that remember their lines."""

import io
import os
from dataclasses import dataclass, replace
from typing import Any

from tidescale.errors import InputError, Problem
from tidescale.files import MOST_SCHEDULE_BYTES, chunks_of
from tidescale.schedule.tree import SCHEDULE_FILE, FileKind, Node, parse_tree


@dataclass(frozen=True)
class Document:
    """`problems` are those that did not stop the reading, such as a repeated key."""

    file: str | None
    root: Node
    problems: tuple[Problem, ...]

    @property
    def data(self) -> Any:
        """Mappings, lists, text and None."""
        return self.root.value

    def locate(self, problem: Problem) -> Problem:
        """The problem with its file and line. A field that is missing gets the line of what lacks it."""
        node, line = self.root, self.root.line
        for step in problem.path:
            if step not in node.children:
                break
            line, node = node.children[step]
        return replace(problem, file=self.file, line=line)


def load_file(path: str | os.PathLike[str], expected: FileKind = SCHEDULE_FILE) -> Document:
    """Read a YAML or JSON file."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            content = file.read(MOST_SCHEDULE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        fix = f"Give the path of a {expected.noun} file."
        raise InputError([Problem(f"cannot be read: {cause}. {fix}", file=name)]) from None
    return load_text(content, name, expected)


def load_text(
    content: str | bytes | bytearray, file: str | None = None, expected: FileKind = SCHEDULE_FILE
) -> Document:
    """Read the contents of a YAML or JSON file."""
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else bytes(content)
    try:
        root, problems = parse_tree("".join(chunks_of(io.BytesIO(raw), MOST_SCHEDULE_BYTES)), expected)
    except InputError as error:
        raise InputError(replace(problem, file=file) for problem in error.problems) from None
    return Document(file, root, tuple(replace(problem, file=file) for problem in problems))
