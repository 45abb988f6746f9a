"""Builds the Go modules in this folder, with the Go on the PATH if that is new enough, or else with conda-forge's."""

import os
import shutil
import subprocess
from pathlib import Path

from tidescale.sandbox import programs

_PINS = {"go": "1.26.3", "go-nocgo": "1.26.3"}
# The same for every module, so that they share Go's build cache.
_BUILD_FLAGS = ("-mod=readonly", "-buildvcs=false", "-trimpath", "-ldflags=-s -w")
UNOPTIMISED = "-gcflags=all=-N -l -dwarf=false"
"""It builds sooner, and the tests give a program little to do."""


class GoModule:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._environment = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOWORK": "off"}
        go = shutil.which("go")
        if not go or not self._is_new_enough(go):
            go = str(programs.install(_PINS) / "go")
            self._environment.pop("GOROOT", None)
        self._go = go

    def build(self, package: str, program: Path, *flags: str) -> None:
        """The program appears whole or not at all. The caller holds a lock that keeps other builds of it out."""
        unfinished = programs.cache_directory() / f"{program.name}.unfinished"
        unfinished.unlink(missing_ok=True)
        self._run("build", *_BUILD_FLAGS, *flags, "-o", str(unfinished), package)
        program.parent.mkdir(parents=True, exist_ok=True)
        unfinished.replace(program)

    def dependency_folder(self, module: str) -> Path:
        """Where Go keeps the files of a module that this one requires."""
        self._run("mod", "download", module)
        return Path(self._run("list", "-m", "-f", "{{.Dir}}", module).strip())

    def version_of(self, module: str) -> str:
        return self._run("list", "-m", "-f", "{{.Version}}", module).strip()

    def _run(self, *arguments: str) -> str:
        return subprocess.check_output([self._go, *arguments], env=self._environment, cwd=self._folder, text=True)

    def _is_new_enough(self, go: str) -> bool:
        # Go refuses to load a module that asks for a newer Go.
        listed = subprocess.run([go, "list", "-m"], env=self._environment, cwd=self._folder, capture_output=True)
        return listed.returncode == 0
