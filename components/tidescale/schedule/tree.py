"""YAML 1.2, and so JSON, built from the parser's events.

Working on events lets the limits stop a hostile file early. Scalars stay the text that was typed, for each field to
read in its own way: `07:30` is no number, `no` is no boolean, and a rule called `1.10` keeps its zero.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from tidescale.errors import InputError, Problem
from tidescale.files import DEEPEST_SCHEDULE, MOST_SCHEDULE_BYTES, without_json_tabs
from tidescale.inputs import shown

MOST_RULES = 1000
FEWER_RULES = "Join rules that differ only in their days, or split the schedule."
_MOST_BESIDE_RULES = 10_000
"""A schedule has about a dozen. The parser is slow, and this spares it most of a file that is something else."""
_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "timestamp", "map", "seq")
}

_LIKELY_SLIPS = (
    (r":\s+[*@]", 'Put a value that begins with * or @ in quotes, such as "*/30 * * * *" or "@daily".'),
    ("\t", "Use spaces, not tabs."),
    ("\xa0", "Retype the spaces here: one is a no-break space, as pasted text often has."),
    ("```", "Take out the ``` lines of the Markdown code block."),
    (r"(?:^|\s)/[/*]", "Begin a comment with #."),
)
_ANY_SLIP = "Check the indentation, brackets, commas and quotes on this line and the ones before it."

_Path = tuple[str | int, ...]


class FileKind(NamedTuple):
    """What a file is meant to be, in the words of its errors."""

    noun: str
    if_empty: str


SCHEDULE_FILE = FileKind("schedule", "A schedule needs a timezone and a default.")


@dataclass
class Node:
    """A value and where it was written."""

    value: Any
    line: int
    children: dict[str | int, tuple[int, "Node"]] = field(default_factory=dict)
    """By key or index: the line on which the entry begins, and its value."""
    unquoted: str | None = None
    """A scalar as it was typed, if it has no quotes."""
    depth: int = 0
    """How many levels lie below it."""


def parse_tree(text: str, expected: FileKind) -> tuple[Node, list[Problem]]:
    """The one document in the text, and the problems that did not stop it from being read."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    text = without_json_tabs(text)
    builder = _Builder(YAML(typ="safe", pure=True).parse(text), len(text.encode()), expected)
    try:
        with warnings.catch_warnings(action="ignore"):
            return builder.only_document(), builder.problems
    except InputError:
        raise
    # The parser lets plain errors out for an escape beyond Unicode and for a YAML version that it does not know.
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise InputError([*builder.problems, _syntax_problem(error, text)]) from None


def _syntax_problem(error: Exception, text: str) -> Problem:
    mark = getattr(error, "problem_mark", None)
    position = mark.index if mark else getattr(error, "position", 0)
    cause = getattr(error, "problem", None) or getattr(error, "reason", None) or str(error)
    line = text.count("\n", 0, min(position, len(text.rstrip()))) + 1
    nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    fix = next((fix for sign, fix in _LIKELY_SLIPS if re.search(sign, nearby)), _ANY_SLIP)
    return Problem(f"is not valid YAML or JSON: {cause}. {fix}", line=line)


class _Builder:
    def __init__(self, events: Iterator[Any], size: int, expected: FileKind) -> None:
        self.problems: list[Problem] = []
        self._events = events
        self._expected = expected
        self._size = size
        self._beside_rules = 0
        self._anchors: dict[str, tuple[Node, int]] = {}

    def only_document(self) -> Node:
        root = None
        for event in self._events:
            if _kind(event) == "DocumentStart":
                node = self._node(next(self._events), ())
                if root is not None and node.value is not None:
                    self._stop(f"holds a second YAML document. Keep one {self._expected.noun} in a file.", node.line)
                root = root if node.value is None else node
        if root is None:
            self._stop(f"is empty. {self._expected.if_empty}", 1)
        return root

    def _node(self, event: Any, path: _Path) -> Node:
        kind, line = _kind(event), event.start_mark.line + 1
        self._count(path, line)
        if kind == "Alias":
            return self._alias(event.anchor, line, path)
        self._check_depth(len(path), line)
        if event.tag not in (None, "!") and event.tag not in _STANDARD_TAGS:
            self.problems.append(Problem(f"has the YAML tag {shown(event.tag)}. Take it out.", path, line=line))
        size_before, end = self._size, event
        if kind == "Scalar":
            node = Node(_scalar(event), line, unquoted=event.value if _is_unquoted(event) else None)
        elif kind == "SequenceStart":
            node = Node([], line)
            end = self._fill_list(node, path)
        else:
            node = Node({}, line)
            end = self._fill_mapping(node, path)
        node.depth = max((1 + child.depth for _, child in node.children.values()), default=0)
        if event.anchor:
            written = end.end_mark.index - event.start_mark.index
            self._anchors[event.anchor] = node, written + self._size - size_before
        return node

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > DEEPEST_SCHEDULE:
            self._stop(f"is nested over {DEEPEST_SCHEDULE} levels deep. Check its brackets.", line)

    def _count(self, path: _Path, line: int) -> None:
        if path[-2:] == ("rules", MOST_RULES):
            self._stop(f"has more rules than the limit of {MOST_RULES:,}. {FEWER_RULES}", line, path[:-1])
        self._beside_rules += "rules" not in path
        if self._beside_rules > _MOST_BESIDE_RULES:
            fix = f"Check that it is a {self._expected.noun}, or split it."
            self._stop(f"has over {_MOST_BESIDE_RULES:,} values outside `rules`. {fix}", line)

    def _alias(self, anchor: str, line: int, path: _Path) -> Node:
        if anchor not in self._anchors:
            self._stop(
                f"{shown('*' + anchor)} refers to no YAML anchor that is complete above it. "
                "If it is meant as text, put it in quotes.",
                line,
                path,
            )
        node, size = self._anchors[anchor]
        self._check_depth(len(path) + node.depth, line)
        self._size += size
        if self._size > MOST_SCHEDULE_BYTES:
            self._stop("is larger than the limit of 1 MB once its YAML aliases are expanded. Use fewer of them.", line)
        return node

    def _fill_list(self, node: Node, path: _Path) -> Any:
        while _kind(event := next(self._events)) != "SequenceEnd":
            index = len(node.value)
            child = self._node(event, (*path, index))
            node.children[index] = event.start_mark.line + 1, child
            node.value.append(child.value)
        return event

    def _fill_mapping(self, node: Node, path: _Path) -> Any:
        while _kind(event := next(self._events)) != "MappingEnd":
            key, line = self._node(event, (*path, "?")).value, event.start_mark.line + 1
            if isinstance(key, list | dict):
                self._stop(f"has {shown(key)} as a key. Check its brackets, and fill in any template.", line, path)
            key = key or ""
            child = self._node(next(self._events), (*path, key))
            if key in node.children:
                message = f"is repeated; it is also on line {node.children[key][0]}. Keep one of the two."
                self.problems.append(Problem(message, (*path, key), line=line))
            else:
                node.children[key] = line, child
        if "<<" in node.children:
            self._merge(node, path)
        node.value.update((key, child.value) for key, (_, child) in node.children.items())
        return event

    def _merge(self, node: Node, path: _Path) -> None:
        """`<<: *other` left the standard with YAML 1.2, but every common reader keeps it."""
        line, merged = node.children.pop("<<")
        for source in [child for _, child in merged.children.values()] if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                self._stop("<< takes only mappings. Point it at the anchor of one.", line, path)
            node.children = source.children | node.children

    def _stop(self, message: str, line: int, path: _Path = ()) -> NoReturn:
        raise InputError([*self.problems, Problem(message, path, line=line)])


def _kind(event: object) -> str:
    # By name, so that the parser is imported only when a file is read.
    return type(event).__name__.removesuffix("Event")


def _is_unquoted(event: Any) -> bool:
    return event.style is None and event.tag != "tag:yaml.org,2002:str"


def _scalar(event: Any) -> str | None:
    text: str = event.value
    if _is_unquoted(event):
        if text in ("", "~", "null", "Null", "NULL"):
            return None
        if re.fullmatch("0x[0-9a-fA-F]{1,16}|0o[0-7]{1,16}", text):
            return str(int(text, 0))
    # JSON escapes a character beyond the first 65,536 as two halves, which the YAML parser leaves apart.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
