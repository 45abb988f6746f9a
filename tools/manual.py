"""MkDocs hooks that fill in the command and API reference, and add the pages at the repository's root."""

import argparse
import html
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import tidescale
from tidescale.cli.entry import _parser

_ROOT_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")
_LINK_TO_ROOT_PAGE = re.compile(rf"\]\(\.\./((?:\.\./)*(?:{'|'.join(_ROOT_PAGES)}))")
_OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]*)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name in _ROOT_PAGES:
        text = Path(config.docs_dir).with_name(name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = _LINK_TO_ROOT_PAGE.sub(r"](\1", markdown)
    parts = {"commands": _command_reference, "api": _api_reference}
    return re.sub(r"<!-- generated: (\w+) -->", lambda mark: "\n\n".join(parts[mark[1]]()), markdown)


def _api_reference() -> Iterator[str]:
    return (f"::: tidescale.{name}" for name in tidescale.__all__)


def _command_reference() -> Iterator[str]:
    for command in commands(_parser("")):
        yield f"## `{command.prog}`"
        yield _prose(command.description or "")
        if command.epilog:
            examples = re.sub(r"^examples?:\s+|^ +", "", command.epilog, flags=re.MULTILINE)
            yield f"```sh\n{re.sub(r'(?<=[^ ])( {2,})(?=[^ #])', _as_comment, examples)}\n```"
        yield f"```text\n{command.format_usage()}```"
        formatter = argparse.HelpFormatter(command.prog)
        rows = [
            f"| `{formatter._format_action_invocation(action)}` | {_prose(formatter._expand_help(action))} |"
            for action in command._actions
            if action.help not in (None, argparse.SUPPRESS) and not isinstance(action, argparse._HelpAction)
        ]
        yield "\n".join(["| argument | meaning |", "| --- | --- |", *rows])


def _as_comment(gap: re.Match[str]) -> str:
    return f"{gap[0]}# "


def commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """The parsers that run something, such as that of `policy init` and not that of `policy`."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield parser
    for group in groups:
        for child in group.choices.values():
            yield from commands(child)


def _prose(help_text: str) -> str:
    """Help is plain text, apart from its `code`. The rest must not turn into emphasis, a tag or a table's cell."""
    pieces = " ".join(help_text.split()).split("`")
    for index in range(0, len(pieces), 2):
        escaped = re.sub(r"[\\*_|\[\]]", r"\\\g<0>", html.escape(pieces[index], quote=False))
        pieces[index] = _OPTION.sub(r"`\1`", escaped)
    return "`".join(pieces)
