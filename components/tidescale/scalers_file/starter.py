"""The files of a new Pulumi project whose scalers are in scalers.yaml."""

import json
import os
import re
from pathlib import Path

from tidescale.errors import InputError
from tidescale.scaffold import write_new_files
from tidescale.scalers_file.schema import schema_text

SCALERS, SCHEMA = "scalers.yaml", "scalers.schema.json"

_PROGRAM = f'''\
"""Declares the scalers of {SCALERS}. Edit that file, and not this one."""

import tidescale

tidescale.load_scalers("{SCALERS}")
'''


def write_project(
    folder: Path, *, namespace: str, timezone: str, context: str | None, requirement: str
) -> dict[Path, bool]:
    """Each file, and whether it was written."""
    for other in (folder / "Pulumi.yml", folder / "Pulumi.json"):
        if os.path.lexists(other):
            raise InputError(f"{other} is another Pulumi project, so nothing was written. Name another folder.")
    files = {
        SCALERS: _scalers(namespace, timezone),
        SCHEMA: schema_text(),
        "Pulumi.yaml": _project(folder, context),
        "__main__.py": _PROGRAM,
        "requirements.txt": f"{requirement}\n",
        ".gitignore": ".venv/\n__pycache__/\n",
    }
    return write_new_files(folder, files, may_differ=[".gitignore"])


def _quoted(text: str) -> str:
    """So that no YAML reader takes `no` for a boolean, or `123` for a number."""
    return json.dumps(text, ensure_ascii=False)


def _scalers(namespace: str, timezone: str) -> str:
    return f"""\
# yaml-language-server: $schema={SCHEMA}
# After an edit, run `tidescale check {SCALERS}` and then `pulumi up`.
scalers:
  - name: {_quoted(namespace)}
    schedule:
      timezone: {timezone}
      default: 0  # the replica count while no rule applies
      rules:
        - name: office
          days: mon-fri
          start: "07:30"
          end: "19:00"
          replicas: original  # the count that each workload had before it slept
    targets:
      - namespace: {_quoted(namespace)}
        name: "*"  # every Deployment and StatefulSet
"""


def _project(folder: Path, context: str | None) -> str:
    # Never the bare name of the folder: with another project's name, this one would share its stacks.
    words = re.findall(r"[a-z0-9]+", os.path.basename(os.path.abspath(folder)).lower()[:40])
    name = "-".join([*(word for word in words if word != "scalers"), "scalers"])
    text = f"""\
name: {name}
description: Scales Kubernetes workloads on the schedules in {SCALERS}.
runtime:
  name: python
  options:
    virtualenv: .venv
"""
    return text if context is None else f"{text}config:\n  kubernetes:context:\n    value: {_quoted(context)}\n"
