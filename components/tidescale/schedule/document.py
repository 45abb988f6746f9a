"""The text of a schedule file, as plain values that remember their lines."""

import codecs
import os
from dataclasses import dataclass, replace
from typing import Any

from tidescale.errors import InputError, Problem
from tidescale.schedule.tree import MOST_BYTES, Node, parse_tree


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


def load_file(path: str | os.PathLike[str]) -> Document:
    """Read a YAML or JSON file."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError([Problem(f"cannot be read: {cause}. Give the path of a schedule file.", file=name)]) from None
    return load_text(content, name)


def load_text(content: str | bytes | bytearray, file: str | None = None) -> Document:
    """Read the contents of a YAML or JSON file."""
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else bytes(content)
    try:
        if len(raw) > MOST_BYTES:
            raise InputError("is larger than the limit of 1 MB. Check that it is a schedule, or split it.")
        root, problems = parse_tree(_decode(raw))
    except InputError as error:
        raise InputError(replace(problem, file=file) for problem in error.problems) from None
    return Document(file, root, tuple(replace(problem, file=file) for problem in problems))


def _decode(raw: bytes) -> str:
    encoding = encoding_of(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise InputError([Problem("is not UTF-8 or UTF-16 text. Save it as UTF-8.", line=line)]) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(raw: bytes) -> str:
    """By the byte order mark or, without one, by the zero bytes around a first character that is ASCII."""
    if raw.startswith(codecs.BOM_UTF32_BE) or raw[:3] == b"\0\0\0":
        return "utf-32-be"
    if raw.startswith(codecs.BOM_UTF32_LE) or raw[1:4] == b"\0\0\0":
        return "utf-32-le"
    if raw.startswith(codecs.BOM_UTF16_BE) or raw[:1] == b"\0":
        return "utf-16-be"
    if raw.startswith(codecs.BOM_UTF16_LE) or raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-8"
