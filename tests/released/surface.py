"""Describes the public surface of whichever tidescale is importable, through that surface alone."""

import contextlib
import importlib
import io
import json
import pkgutil
import re
import subprocess
import sys
import typing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.harness.stack import NIGHT
from tests.released.signatures import describe, incompatibilities
from tests.watcher.watch_process import Watching, get
from tidescale.cli import main
from tidescale.sandbox import Sandbox

PINNED = Path(__file__).with_name("surface.yaml")
_ROOT = Path(__file__).parent.parent.parent
_MODULES = ("tidescale", "tidescale.capacity", "tidescale.schedule", "tidescale.sandbox", "tidescale.cli")


def breaks(released, current, where=""):
    """A line for each part of the released surface that the current one lacks or has changed."""
    if where.endswith(" > parameters"):
        return [f"{where}: {line}" for line in incompatibilities(released, current)]
    if isinstance(released, dict):
        lines = []
        for key, part in released.items():
            inner = f"{where} > {key}" if where else key
            lines += breaks(part, current[key], inner) if key in current else [f"{inner} is gone"]
        return lines
    if isinstance(released, list):
        return [f"{where}: {item} is gone" for item in released if item not in current]
    return [] if released == current else [f"{where} was {released}, and is {current}"]


def python():
    found = {}
    for module in map(importlib.import_module, _MODULES):
        found[module.__name__] = {name: describe(getattr(module, name)) for name in module.__all__}
    found["tidescale.policy.pack"] = {"serve": describe(pkgutil.resolve_name("tidescale.policy.pack:serve"))}
    for name in ("api", "kubelet"):
        part = typing.get_type_hints(getattr(Sandbox, name).fget)["return"]
        found[f"Sandbox.{name}"] = {"methods": describe(part)["methods"]}
    return found


def registrations(folder):
    (folder / "config.json").write_text("{}")
    command = [sys.executable, "-m", "tests.released.registrations", folder / "config.json"]
    return json.loads(subprocess.check_output(command, cwd=_ROOT))


def commands(*words):
    """Each command's arguments and flags, from its help. A flag that takes a value ends in `=`."""
    text = _printed(*words, "--help").partition("\n\n")[2]
    entries = re.findall(r"^  (\S.*?)(?:  |$)", text.partition("\nexample")[0], re.MULTILINE)
    flags = [
        flag + ("=" if re.search(r" [^-]", entry) else "")
        for entry in entries
        if entry.startswith("-")
        for flag in re.findall(r"(?:^|, )(-[\w-]+)", entry)
    ]
    found = {" ".join(("tidescale", *words)): flags}
    for name in re.findall(r"^    (\w[\w-]*)", text.partition("commands:\n")[2].partition("\n\n")[0], re.MULTILINE):
        found |= commands(*words, name)
    return found


def json_of_files(folder):
    good, bad = folder / "good.yaml", folder / "bad.yaml"
    good.write_text("{timezone: UTC, default: 0, rules: [{name: day, start: '08:00', end: '18:00', replicas: 4}]}")
    bad.write_text("{timezone: Mars, default: 0}")
    (folder / "old.yaml").write_text("{timezone: UTC, default: 2}")
    lines = {
        "check": ("check", good, bad),
        "at": ("at", good, NIGHT),
        "timeline FILE": ("timeline", good, "--from", NIGHT, "--original=3", "--against", folder / "old.yaml"),
        "import": ("import", _ROOT / "tests" / "migration" / "estate.yaml"),
    }
    return {name: _keys(json.loads(_printed(*words, "--json"))) for name, words in lines.items()}


def live(stack, namespace):
    """What needs a cluster and a stack. One workload does not fit, and one has drifted, so that no list is empty."""
    namespace.add("web", 3)
    namespace.add("huge", 1)
    namespace.kubectl("set", "resources", "deploy/huge", "--requests=cpu=1000")
    namespace.autoscale("web", 2, 6)
    stack.up(at=NIGHT)
    namespace.scale("huge", 1)

    def keys(line):
        command = [sys.executable, "-m", "tidescale.cli", *line.split(), "--json"]
        done = subprocess.run(command, cwd=stack.folder, env=stack.environment(NIGHT), capture_output=True, text=True)
        assert done.stdout, done.stderr
        return _keys(json.loads(done.stdout))

    web = f"deploy/web -n {namespace.name}"
    lines = {
        "capacity WORKLOAD": f"capacity {web}",
        "capacity --stack": "capacity --stack test",
        "timeline --stack": "timeline --stack test --cpu-price 1 --memory-price 1",
        "job": "job --cronjob --image example.test/job:1",
        "rbac": "rbac",
        "wake": f"wake {web} --for 1h",
        "status": "status",
        "sleep": f"sleep {web} --for 1h",
        "hold": f"hold {web} --for 1h",
        "resume": f"resume {web}",
        "release": f"release {web}",
    }
    found = {name: keys(line) for name, line in lines.items()}
    with Watching(stack, "--listen=0", at=NIGHT) as watch:
        for event in ("listening", "notice", "refreshing", "output", "refreshed", "cluster-seen"):
            watch.until(event)
            found[f"watch, event {event}"] = _keys(watch.lines(event)[0])
        url = watch.until("listening")["url"]
        families = text_string_to_metric_families(get(f"{url}/metrics")[1])
    metrics = {
        sample.name: sorted(sample.labels)
        for family in families
        for sample in family.samples
        if sample.name.startswith("tidescale_") and not sample.name.endswith("_created")
    }
    return {"json": found, "metrics": metrics}


def _printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main([str(word) for word in words])
    return re.sub(r"\x1b\[[\d;]*m", "", output.getvalue())


def _keys(document):
    """The path of each key, as jq spells it. Nodes' names are data, and not keys."""

    def paths(value, prefix):
        if isinstance(value, list):
            for item in value:
                yield from paths(item, f"{prefix}[]")
        elif isinstance(value, dict):
            for key, item in value.items():
                if not key.startswith("node-"):
                    yield f"{prefix}.{key}"
                    yield from paths(item, f"{prefix}.{key}")

    return sorted(set(paths(document, "")))
