import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.harness.stack import MORNING, NIGHT
from tidescale import Target
from tidescale.cli import main
from tidescale.scalers_file.reading import read_file
from tidescale.scalers_file.schema import schema_text

USUAL = ("--namespace", "staging", "--timezone", "Europe/Berlin")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def commands_in(output):
    return [line.strip() for line in output.splitlines() if line.startswith("  ")]


@pytest.mark.parametrize("name", ["no", "123", "on", "null", "0x10", "1e3"])
def test_a_namespace_stays_text_for_every_yaml_reader(name):
    assert main(["init", name, "--namespace", name, "--timezone", "utc", "--context", f"{name}: #'\""]) == 0

    (entry,) = read_file(f"{name}/scalers.yaml").scalers
    assert (entry.name, entry.targets) == (name, [Target(namespace=name, name="*")])
    assert yaml.safe_load(Path(name, "scalers.yaml").read_text())["scalers"][0]["targets"][0]["namespace"] == name
    project = yaml.safe_load(Path(name, "Pulumi.yaml").read_text())
    assert (project["name"], project["config"]) == (
        f"{name}-scalers",
        {"kubernetes:context": {"value": f"{name}: #'\""}},
    )


def test_it_does_not_suggest_making_the_environment_that_it_runs_in(capsys, monkeypatch):
    monkeypatch.setattr(sys, "prefix", os.path.abspath(".venv"))
    assert main(["init", ".", *USUAL]) == 0

    assert commands_in(capsys.readouterr().out)[0] == "tidescale timeline scalers.yaml"


def test_the_file_points_an_editor_to_the_schema_beside_it():
    assert main(["init", ".", *USUAL]) == 0

    comment, _, schema = Path("scalers.yaml").read_text().splitlines()[0].partition("=")
    assert comment == "# yaml-language-server: $schema"
    assert Path(schema).read_text() == schema_text()


@pytest.mark.parametrize("folder", ["my team's $HOME", "-", "-x", "~", "a/../Büro/*"])
def test_the_printed_cd_leads_to_the_project(capsys, folder):
    assert main(["init", *USUAL, "--", folder]) == 0

    script = f"{commands_in(capsys.readouterr().out)[0]} && cat scalers.yaml"
    assert subprocess.check_output(["sh", "-c", script]) == Path(folder, "scalers.yaml").read_bytes()


@pytest.mark.parametrize("name", ["scalers.yaml", "Pulumi.yaml", "Pulumi.yml", "__main__.py", "requirements.txt"])
def test_a_folder_with_other_such_files_is_left_as_it_is(capsys, name):
    Path(name).write_text("mine")

    assert main(["init", ".", *USUAL]) == 1
    assert contents() == {name: b"mine"}
    assert "nothing was written" in capsys.readouterr().err


def test_a_second_run_keeps_what_is_there_and_puts_back_what_is_missing():
    Path(".gitignore").write_text("mine")
    assert main(["init", ".", *USUAL]) == 0
    before = contents()
    Path("__main__.py").unlink()

    assert main(["init", ".", *USUAL]) == 0
    assert contents() == before
    assert before[".gitignore"] == b"mine"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["p", "-n", "a b", "--timezone", "UTC"], "not the name of a namespace"),
        (["p", "-n", "", "--timezone", "UTC"], "not the name of a namespace"),
        (["p", "-n", "kube-system", "--timezone", "UTC"], "Kubernetes itself needs"),
        (["p", "-n", "a", "--timezone", "CET"], "Europe/Berlin"),
        (["p", "-n", "a"], "--timezone"),
        (["p", *USUAL, "-n", "other"], "given twice"),
        (["p", *USUAL, "--context", ""], "name of a context"),
        (["", *USUAL], "is empty"),
        (["a\nb", *USUAL], "cannot be printed"),
        ([f"p/{'x' * 300}", *USUAL], "nothing was written"),
    ],
)
def test_bad_input_writes_nothing(capsys, words, said):
    assert main(["init", *words]) != 0
    assert said in capsys.readouterr().err
    assert contents() == {}


def test_a_new_project_sleeps_survives_a_rename_and_an_emptied_file_and_wakes(capsys, stack, namespace, other_sandbox):
    namespace.add("web", 3)
    # The current context is another cluster's, so only --context leads to the workload.
    ours, other = (yaml.safe_load(Path(one).read_text()) for one in (stack.kubeconfig, other_sandbox.kubeconfig))
    both = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "other",
        "clusters": [],
        "users": [],
        "contexts": [],
    }
    for name, config in (("other", other), ("ours", ours)):
        both["clusters"].append(config["clusters"][0] | {"name": name})
        both["users"].append(config["users"][0] | {"name": name})
        both["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    Path("kubeconfig").write_text(yaml.safe_dump(both))
    stack.env |= {"KUBECONFIG": os.path.abspath("kubeconfig"), "PULUMI_SKIP_CONFIRMATIONS": "true"}

    assert main(["init", "my project", "-n", namespace.name, "--timezone", "UTC", "--context", "ours"]) == 0
    printed = commands_in(capsys.readouterr().out)
    stack.folder = Path("my project").absolute()
    # The tests' own environment stands in for the one that two of the commands would install.
    (stack.folder / ".venv").symlink_to(sys.prefix)

    def shell(*lines):
        script = ["sh", "-e", "-c", "\n".join(lines)]
        done = subprocess.run(script, env=stack.environment(NIGHT), capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shell(*(line for line in printed if " -m venv " not in line and " -m pip " not in line))
    assert namespace.counts() == {"web": 0}
    report = shell(printed[0], "tidescale status", "tidescale job --github")
    assert f"job --run --stack=organization/my-project-scalers/{namespace.name}" in report

    file = stack.folder / "scalers.yaml"
    renamed = file.read_text().replace(f'- name: "{namespace.name}"', "- name: renamed")
    file.write_text("scalers: []\n")
    writes = len(stack.writes())
    assert "scalers.yaml:1: scalers: is empty" in stack.up(at=MORNING, fails=True).output
    assert len(stack.writes()) == writes

    file.write_text(renamed)
    stack.up(at=NIGHT)
    assert [scaling["urn"].rpartition("::")[2] for scaling in stack.resources()] == ["renamed"]
    assert namespace.counts() == {"web": 0}

    stack.destroy(at=NIGHT)
    assert namespace.counts() == {"web": 3}
