"""The files of a user's own copy of the pack. The rules stay in this package, so a copy follows its upgrades."""

import json
import os
from pathlib import Path

from tidescale.policy.catalogue import POLICIES
from tidescale.policy.configuration import LEVEL, schema_of
from tidescale.scaffold import write_new_files

_CONFIG_FILE = "config.json"

_PROGRAM = '''\
"""tidescale's policies. Their levels and settings are in config.json."""

import sys
from pathlib import Path

try:
    from tidescale.policy.pack import serve
except ModuleNotFoundError as error:
    sys.exit(f"{error} in {sys.executable}. Run Pulumi in an environment that has tidescale with its extra `policy`.")

serve(Path(__file__).with_name("config.json"))
'''


def pack_files(virtualenv: str | None = None) -> dict[str, str]:
    """By name. `virtualenv` is a path from the pack's folder; without one, Pulumi runs the `python3` on the PATH."""
    runtime = " python"
    if virtualenv is not None:
        runtime = f"\n  name: python\n  options:\n    virtualenv: {json.dumps(virtualenv, ensure_ascii=False)}"
    config = {
        policy.name: {LEVEL: policy.level}
        | {key: schema["default"] for key, schema in schema_of(policy.name).items() if "default" in schema}
        for policy in POLICIES
    }
    entries = ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in config.items())
    return {
        "PulumiPolicy.yaml": f"description: Stops a dangerous schedule before it is deployed.\nruntime:{runtime}\n",
        "__main__.py": _PROGRAM,
        _CONFIG_FILE: f"{{\n{entries}\n}}\n",
    }


def write_pack(folder: Path, virtualenv: Path | None = None) -> dict[Path, bool]:
    """Each file, and whether it was written. One that exists is never changed."""
    relative = None if virtualenv is None else Path(os.path.relpath(virtualenv.resolve(), folder.resolve())).as_posix()
    # A config is there to be edited. With another program or project file, the folder would not be this pack.
    return write_new_files(folder, pack_files(relative), may_differ=[_CONFIG_FILE])
