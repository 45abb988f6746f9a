"""Follows the README's "Use it" in new environments, from a wheel and from a git URL: python -m tools.install_check

It installs the checkout's last commit, and exits with 1 at the first step that fails or leaves a wrong count.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tidescale.sandbox import Sandbox
from tools.virtualenv import ROOT, VENV

_DAY, _NIGHT = "2027-01-04T12:00:00Z", "2027-01-04T23:00:00Z"
_OWN = 3
# For the README's lines that begin so: the time at which each runs, and the count that it must leave.
_EXPECTED = {
    "pulumi preview": (_NIGHT, _OWN),
    "pulumi up": (_DAY, _OWN),
    "pulumi refresh": (_NIGHT, 0),
    "tidescale status": (_NIGHT, 0),
    "tidescale job": (_NIGHT, 0),
    "pulumi destroy": (_NIGHT, _OWN),
}


class _Project:
    def __init__(self, sandbox: Sandbox, folder: Path, source: str) -> None:
        self._sandbox, self.folder = sandbox, folder
        folder.mkdir()
        env = sandbox.environment()
        # Nothing may come from the checkout's own environment, but the Python that it was made from.
        path = [part for part in env["PATH"].split(os.pathsep) if not part.startswith(str(VENV))]
        self._env = {name: value for name, value in env.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")} | {
            "PATH": os.pathsep.join([path[0], str(Path(sys.base_prefix, "bin")), *path[1:]]),
            "SOURCE": source,
            "PULUMI_SKIP_CONFIRMATIONS": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        }

    def run(self, line: str, at: str = _DAY, count: int | None = None) -> None:
        script = f"[ ! -d .venv ] || . .venv/bin/activate; {line}"
        done = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder,
            env=self._env | {"TIDESCALE_NOW": at},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        found = self._sandbox.api.get("/apis/apps/v1/namespaces/staging/deployments/web")["spec"]["replicas"]
        print(f"  {line.partition('  #')[0].strip()[:90]:<90}  exit {done.returncode}, {found} replicas", flush=True)
        if done.returncode or count not in (None, found):
            sys.exit(f"That {'failed' if done.returncode else 'left a wrong count'}:\n{done.stdout}{done.stderr}")


def _follow_readme(source: str, folder: Path) -> None:
    readme = (ROOT / "README.md").read_text()
    lines = re.findall(r"```sh\n(.*?)```", readme.partition("## Use it")[2], re.DOTALL)[0].splitlines()
    steps = {start: line for line in lines for start in _EXPECTED if line.startswith(start)}
    set_up = [line for line in lines if line not in steps.values()]
    with Sandbox(nodes=0, controllers=False) as sandbox:
        sandbox.kubectl("create", "namespace", "staging")
        sandbox.kubectl("create", "deployment", "web", "-n", "staging", "--image=nginx", f"--replicas={_OWN}")
        first = _Project(sandbox, folder / "first", source)
        for line in set_up:
            first.run(line)
        for start, expected in _EXPECTED.items():
            first.run(steps[start], *expected)

        print("  Once more, and then from another folder and environment:")
        first.run(steps["pulumi up"], _NIGHT, 0)
        second = _Project(sandbox, folder / "second", source)
        shutil.copytree(first.folder, second.folder, ignore=shutil.ignore_patterns(".venv"), dirs_exist_ok=True)
        shutil.rmtree(first.folder)
        # As a colleague or a job would, from the requirements that `tidescale init` wrote.
        second.run("python3 -m venv .venv && .venv/bin/pip install -r requirements.txt")
        second.run("pulumi stack select staging")
        second.run(steps["pulumi refresh"], _DAY, _OWN)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="tidescale-install-") as temporary:
        # An older pip refuses a requirement whose URL has no host.
        folder, from_git = Path(temporary), f"git+{ROOT.as_uri()}".replace("file://", "file://localhost")
        subprocess.run([sys.executable, "-m", "venv", folder / "builder"], check=True)
        subprocess.run([folder / "builder/bin/pip", "wheel", "-q", "--no-deps", "-w", folder, from_git], check=True)
        wheel = next(folder.glob("*.whl")).as_uri()
        for name, source in {"wheel": wheel, "git": from_git}.items():
            print(f"From {source}:", flush=True)
            (folder / name).mkdir()
            _follow_readme(source, folder / name)


if __name__ == "__main__":
    main()
