"""Puts the pulumi-kubernetes provider plugin where every sandbox finds it.

Run with the Python of `.venv`. Its arguments are the ways to try, in order: `download`, `build`.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tidescale.sandbox import SandboxError, programs
from tools.go import GoModule

VERSION = "4.25.0"
_MODULE = Path(__file__).with_name("kubernetes-plugin")


def main(ways: Sequence[str]) -> int:
    if not get(ways):
        return 1
    print(f"The pulumi-kubernetes plugin {VERSION} is in {program().parent}")
    return 0


def program(version: str = VERSION) -> Path:
    return programs.plugin_directory() / f"resource-kubernetes-v{version}" / "pulumi-resource-kubernetes"


def get(ways: Sequence[str], version: str = VERSION) -> bool:
    """Whether it is cached in the end. Only `VERSION` can be built."""
    plugin = program(version)
    # Pulumi's mark of a download that did not finish.
    partial = Path(f"{plugin.parent}.partial")
    with programs.exclusively(programs.cache_directory() / "plugin.lock"):
        for way in ways:
            if plugin.exists() and not partial.exists():
                break
            try:
                if way == "download":
                    _download(version)
                else:
                    _build(plugin)
                    partial.unlink(missing_ok=True)
            except (SandboxError, OSError, subprocess.SubprocessError) as error:
                print(f"The plugin's {way} failed: {error}", file=sys.stderr)
    return plugin.exists() and not partial.exists()


def _download(version: str) -> None:
    own = {"PULUMI_HOME": str(programs.plugin_directory().parent), "PULUMI_SKIP_UPDATE_CHECK": "true"}
    command = [str(programs.install() / "pulumi"), "plugin", "install", "resource", "kubernetes", version]
    subprocess.run(command, env=os.environ | own, cwd=programs.cache_directory(), check=True, timeout=900)


def _build(plugin: Path) -> None:
    module = GoModule(_MODULE)
    print("Building the pulumi-kubernetes plugin (once). On two cores that takes over ten minutes.", file=sys.stderr)
    module.build(".", plugin)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except SandboxError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
