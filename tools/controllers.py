"""Builds the real controllers of `./dev interop` into the cache, each beside its CRDs.

Run with the Python of `.venv`. Arguments name the controllers to build; without any, all are built.
"""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tidescale.sandbox import SandboxError, programs
from tools.go import UNOPTIMISED, GoModule


@dataclass(frozen=True)
class Controller:
    name: str
    """Its folder in the cache."""
    program: str
    """The name of its file, and of the Go module in this folder that depends on it."""
    dependency: str
    command: str
    """The path of its main package within the dependency."""
    crds: Mapping[str, Sequence[str]]
    """The stems of their files, by what the paths within the dependency start with."""

    @property
    def module(self) -> Path:
        return Path(__file__).with_name(self.program)

    @property
    def file(self) -> Path:
        """Where the program is once it is built. A change to `go.mod` moves it, so that it is built again."""
        identity = hashlib.sha256((self.module / "go.mod").read_bytes()).hexdigest()[:12]
        return programs.cache_directory() / self.name / identity / self.program

    @property
    def crd_files(self) -> dict[str, Path]:
        """Where each is in the cache, by its path within the dependency."""
        folder = self.file.parent
        return {f"{start}{one}.yaml": folder / f"{one}.yaml" for start, plurals in self.crds.items() for one in plurals}

    def is_built(self) -> bool:
        return all(file.exists() for file in (self.file, *self.crd_files.values()))

    def build(self) -> None:
        module = GoModule(self.module)
        print(f"Building {self.program} (once). On two cores that takes several minutes.", file=sys.stderr)
        # The program comes last, so that it never stands beside half a CRD.
        self.file.unlink(missing_ok=True)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        source = module.dependency_folder(self.dependency)
        for path, file in self.crd_files.items():
            shutil.copyfile(source / path, file)
        module.build(self.dependency + self.command, self.file, UNOPTIMISED)


FLUX = Controller(
    name="flux",
    program="kustomize-controller",
    dependency="github.com/fluxcd/kustomize-controller",
    command="",
    crds={"config/crd/bases/kustomize.toolkit.fluxcd.io_": ["kustomizations"]},
)
PROMETHEUS = Controller(
    name="prometheus",
    program="prometheus-operator",
    dependency="github.com/prometheus-operator/prometheus-operator",
    command="/cmd/operator",
    crds={
        "example/prometheus-operator-crd/monitoring.coreos.com_": [
            *("prometheuses", "prometheusagents", "alertmanagers", "thanosrulers"),
            *("alertmanagerconfigs", "podmonitors", "probes", "prometheusrules", "servicemonitors"),
        ]
    },
)
KEDA = Controller(
    name="keda",
    program="keda-operator",
    dependency="github.com/kedacore/keda/v2",
    command="/cmd/operator",
    crds={
        "config/crd/bases/keda.sh_": [
            *("scaledobjects", "scaledjobs"),
            *("triggerauthentications", "clustertriggerauthentications"),
        ],
        "config/crd/bases/eventing.keda.sh_": ["cloudeventsources", "clustercloudeventsources"],
    },
)
ROLLOUTS = Controller(
    name="rollouts",
    program="rollouts-controller",
    dependency="github.com/argoproj/argo-rollouts",
    command="/cmd/rollouts-controller",
    crds={
        "manifests/crds/": [
            f"{kind}-crd"
            for kind in ("rollout", "experiment", "analysis-run", "analysis-template", "cluster-analysis-template")
        ]
    },
)
CONTROLLERS = {controller.name: controller for controller in (FLUX, PROMETHEUS, KEDA, ROLLOUTS)}


def main(names: Sequence[str]) -> int:
    if unknown := [name for name in names if name not in CONTROLLERS]:
        print(f"There is no controller {unknown[0]!r}. Choose from: {', '.join(CONTROLLERS)}.", file=sys.stderr)
        return 2
    for name in names or CONTROLLERS:
        controller = CONTROLLERS[name]
        try:
            with programs.exclusively(programs.cache_directory() / f"{name}.lock"):
                if not controller.is_built():
                    controller.build()
        except (SandboxError, OSError, subprocess.SubprocessError) as error:
            print(f"Could not build {controller.program}: {error}", file=sys.stderr)
            return 1
        print(f"{controller.program} is {controller.file}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
