"""The environment in which kubectl, Pulumi and tidescale reach a sandbox and nothing else."""

import os
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from tidescale.sandbox.api import SandboxError
from tidescale.sandbox.credentials import LOOPBACK
from tidescale.sandbox.programs import plugin_directory

OWN_PULUMI = "TIDESCALE_SANDBOX_PULUMI"
"""Names the folder of a Pulumi installation, to be used in place of the sandbox's."""

_LEADS_ELSEWHERE = (
    "PULUMI_*",
    "KUBE*",
    "HELM_KUBE*",
    "TIDESCALE_KUBECONFIG",
    "TIDESCALE_REBIND",
    # Code that a shell runs unasked, and that could set any of the above again.
    "BASH_ENV",
    "BASH_FUNC_*",
    "ENV",
    "PROMPT_COMMAND",
)


def make_directories(directory: Path, programs: Path) -> None:
    """Make the folders that `variables` names."""
    for name in ("bin", "pulumi-home", "pulumi-state"):
        (directory / name).mkdir()
    for program in (programs / "kubectl", *(_own_pulumi() or programs).glob("pulumi*")):
        (directory / "bin" / program.name).symlink_to(program)
    plugin_directory().mkdir(parents=True, exist_ok=True)
    (directory / "pulumi-home" / "plugins").symlink_to(plugin_directory())


def _own_pulumi() -> Path | None:
    if not (named := os.environ.get(OWN_PULUMI)):
        return None
    folder = Path(os.path.expanduser(named)).absolute()
    if not os.path.isfile(folder / "pulumi"):
        raise SandboxError(
            f"{OWN_PULUMI} is {named!r}, which is not a folder with the program `pulumi`. "
            "Name one such as ~/.pulumi/bin, or unset the variable."
        )
    return folder


def variables(inherited: Mapping[str, str], directory: Path, kubeconfig: Path) -> dict[str, str]:
    kept = {
        name: value
        for name, value in inherited.items()
        if not any(fnmatchcase(name, pattern) for pattern in _LEADS_ELSEWHERE)
    }
    path = [str(directory / "bin"), str(Path(sys.executable).parent), inherited.get("PATH") or os.defpath]
    unproxied = _unproxied(inherited)
    return kept | {
        "PATH": os.pathsep.join(path),
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(directory / "kubectl-cache"),
        "KUBERC": "off",
        "PULUMI_HOME": str(directory / "pulumi-home"),
        "PULUMI_BACKEND_URL": f"file://{directory / 'pulumi-state'}",
        # The same in every sandbox, because a stack's Pulumi.<stack>.yaml outlives one and is tied to its passphrase.
        "PULUMI_CONFIG_PASSPHRASE": "sandbox",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "ZDOTDIR": str(directory),  # zsh reads ~/.zshenv even to run a script.
        "NO_PROXY": unproxied,
        "no_proxy": unproxied,
    }


def _unproxied(inherited: Mapping[str, str]) -> str:
    theirs = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in inherited.get(name, "").split(",")]
    # Many clients take a star for "everything" only when it stands alone.
    return "*" if "*" in theirs else ",".join(dict.fromkeys(filter(None, [*theirs, LOOPBACK, "localhost"])))
