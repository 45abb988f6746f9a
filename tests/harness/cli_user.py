"""Someone with a kubeconfig of their own, who runs the commands that need no stack."""

import shlex
import uuid
from dataclasses import replace
from datetime import datetime

import yaml

from tests.harness.stack import WRITES
from tidescale.cli import main


class Person:
    def __init__(self, sandbox, capsys, groups=("system:masters",)):
        self.sandbox, self.capsys, self.name = sandbox, capsys, f"person-{uuid.uuid4().hex[:8]}"
        self.kubeconfig = sandbox.kubeconfig_for(self.name, groups)

    def works_in(self, namespace):
        config = yaml.safe_load(self.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = namespace
        self.kubeconfig.write_text(yaml.safe_dump(config))
        return self

    def run(self, line, code=0):
        found = main([*shlex.split(line), "--kubeconfig", str(self.kubeconfig)])
        printed = self.capsys.readouterr()
        assert found == code, printed
        return printed.out if "--json" in line else printed.out + printed.err

    def writes(self):
        """Asking who one is takes a POST, and stores nothing."""
        made = (one for one in self.sandbox.audit(self.name) if one.resource != "selfsubjectreviews")
        return [(one.resource, one.name) for one in made if one.verb in WRITES]


def ending(scaler, at="2027-01-05T07:30:00Z"):
    """The scaler, in a step that has an end."""
    return replace(scaler, due=replace(scaler.due, until=datetime.fromisoformat(at)))
