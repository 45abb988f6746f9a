"""Builds a newer Pulumi CLI than the sandbox's into the cache, for `./dev interop --newest`."""

import hashlib
import shutil
import sys
from pathlib import Path

from tidescale.sandbox import programs
from tools.go import UNOPTIMISED, GoModule

_MODULE = Path(__file__).with_name("pulumi-cli")
_CLI, _SDK = "github.com/pulumi/pulumi/pkg/v3", "github.com/pulumi/pulumi/sdk/v3"
_LAUNCHER = "pulumi-resource-pulumi-python"


def get() -> Path:
    """The folder of its programs. Python's language host is in neither module, so that is the sandbox's."""
    identity = hashlib.sha256((_MODULE / "go.mod").read_bytes()).hexdigest()[:12]
    folder = programs.cache_directory() / "pulumi-cli" / identity
    with programs.exclusively(programs.cache_directory() / "pulumi-cli.lock"):
        if not (folder / "pulumi").exists():
            _build(folder)
    return folder


def _build(folder: Path) -> None:
    module = GoModule(_MODULE)
    print("Building the Pulumi CLI (once). On two cores that takes several minutes.", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    for program in programs.install().glob("pulumi-*"):
        shutil.copy(program, folder)
    sdk = module.dependency_folder(_SDK)
    # This keeps the mode of the sandbox's launcher. Go's copy is not executable.
    shutil.copyfile(sdk / "python" / "dist" / _LAUNCHER, folder / _LAUNCHER)
    version = f"-ldflags=-s -w -X {_SDK}/go/common/version.Version={module.version_of(_CLI)}"
    module.build(f"{_CLI}/cmd/pulumi", folder / "pulumi", UNOPTIMISED, version)
