"""A project whose environment is uv's, and the job that is printed for it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.harness.stack import MORNING, NIGHT, NOON
from tools import uv

PYPROJECT = """\
[project]
name = "shop"
version = "0"
requires-python = ">=3.11"
dependencies = ["tidescale", "pip"]  # an older language host runs pip

[tool.uv.sources]
tidescale = {{ path = {checkout} }}
"""


def use(stack, **options):
    (stack.folder / "Pulumi.yaml").write_text(json.dumps({"name": "shop", "runtime": {"name": "python", **options}}))


def run(stack, *command, at=NOON):
    done = subprocess.run(command, cwd=stack.folder, env=stack.environment(at), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.newest
def test_the_job_of_a_uv_project_sees_a_night_through_with_no_other_python_that_has_tidescale(stack, namespace):
    namespace.add("web", 3)
    (stack.folder / "pyproject.toml").write_text(PYPROJECT.format(checkout=json.dumps(str(Path(__file__).parents[2]))))
    programs, settings = uv.bootstrap()
    path = os.pathsep.join([str(stack.sandbox.directory / "bin"), str(programs), os.defpath])
    stack.env |= {**(settings or {}), "PATH": path, "UV_SYSTEM_CERTS": "true", "UV_PYTHON": str(programs / "python")}
    run(stack, "uv", "sync")

    # The language host of 3.125 refuses `toolchain: uv`. Only `up` needs a language host, and any can use uv's folder.
    use(stack, options={"virtualenv": ".venv"})
    stack.up()
    use(stack, options={"toolchain": "uv"})

    [job] = yaml.safe_load(run(stack, "uv", "run", "tidescale", "job", "--gitlab")).values()
    install_uv, *script = job["script"]
    assert install_uv.endswith("pip install --quiet uv")
    for at, count in ((NIGHT, 0), (MORNING, 3)):
        run(stack, "sh", "-e", "-c", "\n".join(script), at=at)
        assert namespace.counts() == {"web": count}

    # Without `uv run`, Pulumi's launcher has to find the environment.
    stack.run("refresh", "--preview-only", at=NIGHT)
    assert namespace.counts() == {"web": 3}
    stack.refresh(at=NIGHT)
    assert namespace.counts() == {"web": 0}
    stack.destroy()
    assert (namespace.counts(), namespace.marks("web")) == ({"web": 3}, {})
