"""The examples in the README and the guides, checked with the real reader and parser."""

import ast
import inspect
import itertools
import json
import re
import shlex

import pytest
import yaml

import tidescale
from tests.docs.pages import ROOT, code_blocks, code_spans, sessions
from tests.harness.stack import NOON
from tidescale.cli import main
from tidescale.cli.entry import _parser, _read
from tools.manual import commands

PAGES = [
    *ROOT.glob("*.md"),
    *(ROOT / "docs" / name for name in ("index.md", "tutorial.md", "explanation/how-it-works.md")),
    *(ROOT / "docs/how-to").glob("*.md"),
]
A_SCALER = {"name": "example", "schedule": {"timezone": "UTC", "default": 0}}
OTHER_TOOLS = {"spec", "data"}  # the first keys of Flux's and Argo CD's settings


def each(found):
    """A test for each example that `found` yields from a page."""
    cases = [
        pytest.param(example, id=f"{page.stem}-{number}")
        for page in sorted(PAGES)
        for number, example in enumerate(found(page), 1)
    ]
    assert cases, "No example was found, so the test would check nothing."
    return pytest.mark.parametrize("example", cases)


def blocks_of(*languages):
    return lambda page: [text for language, text in code_blocks(page) if language in languages]


def command_lines(page):
    lines = [line for text in blocks_of("sh")(page) for line in text.splitlines()]
    lines += [command for text in blocks_of("console")(page) for command, _ in sessions(text)]
    for line in lines:
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for _, part in itertools.groupby(words, lambda word: word in ("|", "&&", ";", ">", ">>")):
            command = list(itertools.dropwhile(re.compile(r"[A-Z_]+=").match, part))
            if command[:1] == ["tidescale"]:
                yield command[1:]


@each(command_lines)
def test_a_command_line_parses(example):
    assert callable(_read(example).run)


@each(lambda page: [span for span in code_spans(page) if span.startswith("tidescale ")])
def test_a_command_in_a_sentence_exists_and_has_those_flags(example):
    [command] = [one for one in commands(_parser("")) if f"{example} ".startswith(f"{one.prog} ")]
    flags = {word for word in example.partition(" -- ")[0].split() if word.startswith("-")}
    assert flags <= set(command._option_string_actions)


@each(lambda page: [text for text in blocks_of("yaml")(page) if OTHER_TOOLS.isdisjoint(yaml.safe_load(text))])
def test_a_scalers_file_or_a_part_of_one_has_no_problem_and_no_warning(example, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TIDESCALE_NOW", NOON)
    written = yaml.safe_load(example)
    file = tmp_path / "scalers.yaml"
    file.write_text(json.dumps({"scalers": [A_SCALER | written]}) if "targets" in written else example)
    main(["check", "--json", str(file)])
    assert json.loads(capsys.readouterr().out)[0]["problems"] == []


@each(blocks_of("python"))
def test_a_program_imports_public_names_and_calls_them_with_arguments_that_they_take(example):
    nodes = list(ast.walk(ast.parse(example)))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "tidescale"]
    imported = {alias.name for node in imports for alias in node.names}
    assert imported <= set(tidescale.__all__)
    for call in nodes:
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) in tidescale.__all__:
            assert call.func.id in imported
            signature = inspect.signature(getattr(tidescale, call.func.id))
            signature.bind(*call.args, **{keyword.arg: keyword.value for keyword in call.keywords})
