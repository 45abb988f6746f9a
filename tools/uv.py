"""Installs with uv, which is many times faster than pip, wherever it can follow pip's settings."""

import ast
import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.lock import locked

_UV = "uv==0.13.15"
# pip's setting: uv's variable, and what separates the items of a list there.
_EQUIVALENTS = {
    "index-url": ("UV_DEFAULT_INDEX", None),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", None),
}
_WITHOUT_BEARING = {
    "break-system-packages",
    "cache-dir",
    "default-timeout",
    "disable-pip-version-check",
    "no-cache-dir",
    "no-color",
    "no-input",
    "progress-bar",
    "quiet",
    "require-virtualenv",
    "retries",
    "root-user-action",
    "timeout",
}


def install(python: Path, arguments: Sequence[str], cwd: Path) -> bool:
    """Returns False where pip has to do it instead."""
    try:
        programs, settings = bootstrap()
        if settings is None:
            return False
        options = ["--quiet", "--system-certs", "--python", str(python)]
        command = [str(programs / "uv"), "pip", "install", *options, *arguments]
        return subprocess.call(command, cwd=cwd, env=os.environ | settings) == 0
    except (OSError, subprocess.CalledProcessError):
        return False


def bootstrap() -> tuple[Path, Mapping[str, str] | None]:
    """The folder that has uv, and its variables as `translate` gives them."""
    programs = _cached()
    pip_config = subprocess.check_output([programs / "python", "-m", "pip", "config", "list"], text=True)
    return programs, translate(pip_config)


def translate(pip_config: str) -> Mapping[str, str] | None:
    """uv's variables for the output of `pip config list`, or None if uv might install something else than pip."""
    entries = dict(line.split("=", 1) for line in pip_config.splitlines() if "=" in line)
    variables = {}
    for section in ("global.", "install.", ":env:."):  # From weakest to strongest.
        for key, quoted in entries.items():
            name = key.removeprefix(section)
            if name == key or name in _WITHOUT_BEARING:
                continue
            if name not in _EQUIVALENTS:
                return None
            variable, separator = _EQUIVALENTS[name]
            value = ast.literal_eval(quoted)
            variables[variable] = separator.join(value.split()) if separator else value
    return variables


def _cached() -> Path:
    """The programs of a cached environment that holds pip and uv."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    identity = hashlib.sha256(repr((_UV, sys.base_prefix, sys.version)).encode()).hexdigest()[:12]
    home = (cache if cache.is_absolute() else Path.home() / ".cache") / "tidescale" / "uv" / identity
    home.mkdir(parents=True, exist_ok=True)
    with locked(home):
        if not (home / "complete").exists():
            venv.create(home, clear=True, symlinks=True, with_pip=True)
            pip = [str(home / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
            subprocess.check_call([*pip, "install", "--quiet", "--only-binary=:all:", _UV])
            (home / "complete").touch()
    return home / "bin"
