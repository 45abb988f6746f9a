"""What each system would make of the text that we print for it."""

import json
import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from tidescale.errors import InputError
from tidescale.jobs.cronjob import cron_job
from tidescale.jobs.github import workflow
from tidescale.jobs.gitlab import pipeline
from tidescale.jobs.job import Job
from tidescale.jobs.project import Project
from tidescale.sandbox.programs import install

DOCS = Path(__file__).parents[2] / "docs"
ODD = [
    "plain",
    """it's "quoted" `id` \\ #: {a} [b] *""",
    "two\nlines\r\n  - run: id\u2028\x85\t",
    "${{ secrets.KEY }} $${{ x }} $[[ inputs.x ]]",
    "$(HOME) $$(HOME) $HOME ${HOME} %HOME% $",
    "-süß 🌙",
]


def job_for(text):
    """The project, the stack, the folder and the virtual environment all have this name."""
    program = f"./{text}/tidescale"
    project = Project(text, text, text, ((program, "install", text),), (program,))
    return Job(project.job_name, project, {450, 451, 1140}, timedelta(hours=1), timedelta(minutes=10))


def expected(text):
    return [[text, "install", text], [text, "job", "--run", f"--stack={text}", "--lock-wait=10m"]]


def calls_of(scripts, text, repository):
    """The folder and the arguments of each call that these scripts make, each in a shell of its own."""
    program = repository / text / text / "tidescale"
    program.parent.mkdir(parents=True)
    report = "print(json.dumps([os.path.basename(os.getcwd()), *sys.argv[1:]]))"
    program.write_text(f"#!{sys.executable} -S\nimport json, os, sys\n{report}\n")
    program.chmod(0o755)
    shells = (["sh", "-e", "-c", script] for script in scripts)
    output = b"".join(subprocess.check_output(shell, cwd=repository, env={"PATH": os.defpath}) for shell in shells)
    return list(map(json.loads, output.splitlines()))


def starts(job, **variables):
    """A stand-in for GitLab's reading of `rules`. It knows `==` and `=~`."""

    def holds(condition):
        name, text, pattern = re.fullmatch(r'\$(\w+) (?:== "(.*)"|=~ /(.*)/)', condition).groups()
        return bool(re.search(pattern, variables.get(name, ""))) if pattern else variables.get(name) == text

    return any(holds(rule["if"]) for rule in job["rules"])


@pytest.mark.server
def test_the_workflows_pass_actionlint_which_does_find_faults(tmp_path):
    def lint(*texts):
        files = [tmp_path / f"{index}.yml" for index in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        command = [install({"actionlint": "1.7.12"}) / "actionlint", "-shellcheck=", "-pyflakes=", *files]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    texts = [workflow(job_for(text)).text for text in ODD]
    in_the_docs = re.search(
        r"```yaml\n(name: policies.*?)```", (DOCS / "reference" / "policies.md").read_text(), re.DOTALL
    )[1]
    assert lint(*texts, in_the_docs) == (0, "")
    code, output = lint(re.sub(r'cron: ".*"', 'cron: "*/2 * * * *"', texts[0]))
    assert (code, "once every 5 minutes" in output) == (1, True)


@pytest.mark.parametrize("text", ODD)
def test_a_name_stays_text_in_a_workflow(text, tmp_path):
    written = workflow(job_for(text))
    document = yaml.load(written.text, yaml.BaseLoader)
    assert [entry["cron"] for entry in document["on"]["schedule"]] == written.crons
    assert document["concurrency"] == {"group": document["name"], "cancel-in-progress": "false"}
    assert written.text.count("${{") == workflow(job_for("plain")).text.count("${{")
    scripts = [step["run"] for step in document["jobs"]["scale"]["steps"] if "run" in step]
    assert calls_of(scripts, text, tmp_path) == expected(text)


@pytest.mark.parametrize("text", ODD)
def test_a_name_stays_text_in_a_gitlab_job(text, tmp_path):
    written = pipeline(job_for(text), image="example.com/ci:1")
    [(name, job)] = yaml.safe_load(written.text).items()
    assert job["resource_group"] == name
    assert starts(job, CI_PIPELINE_SCHEDULE_DESCRIPTION=name)
    assert job["image"]["name"] == "example.com/ci:1"
    assert all(f"#   {cron}\n" in written.text for cron in written.crons)
    assert "$[[" not in written.text
    assert calls_of(["\n".join(job["script"])], text, tmp_path) == expected(text)


@pytest.mark.parametrize(
    ("description", "started"),
    [
        ("tidescale-a-a", True),
        (" tidescale-a-a ", True),
        ("Evenings: tidescale-a-a (UTC)", True),
        ("tidescale-a-a-2", False),
        ("old-tidescale-a-a", False),
        ("nightly build", False),
    ],
)
def test_a_gitlab_schedule_names_its_job_in_its_description_and_needs_no_variable(description, started):
    [job] = yaml.safe_load(pipeline(job_for("a")).text).values()
    assert starts(job, CI_PIPELINE_SCHEDULE_DESCRIPTION=description) == started


def test_a_gitlab_schedule_that_sets_the_variable_still_starts_its_job_and_a_push_does_not():
    [job] = yaml.safe_load(pipeline(job_for("a")).text).values()
    assert starts(job, TIDESCALE_JOB="tidescale-a-a")
    assert not starts(job, TIDESCALE_JOB="tidescale-a-b")
    assert not starts(job)


@pytest.mark.parametrize("text", ODD)
def test_a_name_stays_text_in_a_cron_job(text, other_sandbox):
    written = cron_job(job_for(text), "default")
    accepted = other_sandbox.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", stdin=written.text)
    spec = json.loads(accepted)["spec"]
    assert ([spec["schedule"]], spec["timeZone"], spec["concurrencyPolicy"]) == (written.crons, "Etc/UTC", "Forbid")
    [container] = spec["jobTemplate"]["spec"]["template"]["spec"]["containers"]

    def as_the_kubelet_reads(word):
        return re.sub(r"\$\$|\$\([^)]*\)", lambda found: "$" if found[0] == "$$" else "a variable's value", word)

    assert list(map(as_the_kubelet_reads, container["command"])) == [f"./{text}/tidescale", *expected(text)[1][1:]]


def test_a_folder_whose_name_is_not_utf_8_is_refused():
    with pytest.raises(InputError, match="is not UTF-8"):
        workflow(job_for(os.fsdecode(b"caf\xe9")))
