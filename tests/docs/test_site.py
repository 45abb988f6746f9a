"""The manual, as MkDocs builds it."""

import html
import re
import subprocess
import sys

import pytest

import tidescale
from tests.docs.pages import ROOT
from tidescale.cli import main
from tidescale.cli.entry import _COMMANDS


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """mkdocs.yml makes a broken link, a broken anchor and a page outside the nav fail this."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_manual_builds_with_every_command_and_public_name_and_loads_nothing_from_another_host(site, capsys):
    """One test, so that the workers do not each build the site."""
    sections = re.split(r"<h2 ", (site / "reference/cli.html").read_text())[1:]
    shown = {re.search(r"<code>(.*?)</code>", text)[1]: html.unescape(text) for text in sections}
    assert {command.split()[1] for command in shown} == {name for names in _COMMANDS.values() for name in names}
    for command, section in shown.items():
        main([*command.split()[1:], "--help"])
        in_help = re.findall(r"^  (-[\w-]+)", capsys.readouterr().out, re.MULTILINE)
        assert sorted(["-h", *re.findall(r"<tr>\s*<td><code>(-[\w-]+)", section)]) == sorted(in_help), command

    api = (site / "reference/api.html").read_text()
    assert re.findall(r'<h2 id="tidescale\.(\w+)"', api) == tidescale.__all__

    loaded = r'<(?:(?:script|img|iframe)\b[^>]*\bsrc|link\b[^>]*\bhref)="((?:\w+:)?//[^"]*)'
    assert [url for page in site.rglob("*.html") for url in re.findall(loaded, page.read_text())] == []
