"""Programs from Debian's packages, unpacked into the cache without root."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tidescale.sandbox import SandboxError, programs


@dataclass(frozen=True)
class DebianProgram:
    name: str
    packages: tuple[str, ...]
    """Those that have it in one release of Debian or another. The first that this machine's sources have is taken."""
    version_flag: str

    def find(self) -> Path | None:
        """One that runs here, if there is one. It downloads nothing."""
        if on_path := shutil.which(self.name):
            return Path(on_path)
        launcher = self._home / self.name
        # A cache can outlive the system libraries that its program was linked with.
        if launcher.exists() and subprocess.run([launcher, self.version_flag], capture_output=True).returncode == 0:
            return launcher
        return None

    def get(self) -> Path:
        with programs.exclusively(programs.cache_directory() / f"{self.name}.lock"):
            return self.find() or self._unpack()

    @property
    def _home(self) -> Path:
        return programs.cache_directory() / self.name

    def _unpack(self) -> Path:
        if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
            raise SandboxError("there is none on the PATH, and no apt-get with which to download Debian's.")
        home = self._home
        print(f"Unpacking Debian's {self.name} into {home} (once).", file=sys.stderr, flush=True)
        shutil.rmtree(home, ignore_errors=True)
        root = home / "root"
        root.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            for package in _download(self.packages, Path(scratch)):
                _run(["dpkg-deb", "-x", str(package), str(root)], home)
        if (program := next(root.glob(f"usr/*bin/{self.name}"), None)) is None:
            raise SandboxError(f"Debian's package has no {self.name} in it.")
        libraries = sorted({str(library.parent) for library in root.rglob("lib*.so*")})
        search = f"export LD_LIBRARY_PATH={shlex.quote(':'.join(libraries))}\n" if libraries else ""
        # Written last, so that an interrupted run leaves nothing that `find` accepts.
        launcher = home / self.name
        launcher.write_text(f'#!/bin/sh\n{search}exec {shlex.quote(str(program))} "$@"\n')
        launcher.chmod(0o755)
        _run([str(launcher), self.version_flag], home)
        return launcher


def _download(packages: tuple[str, ...], scratch: Path) -> list[Path]:
    """Download a package and the libraries that this machine lacks for it, from the machine's own apt sources."""
    # The system's lists may be empty or stale, and only root can update them.
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    settings = scratch / "apt.conf"
    settings.write_text(
        f'Dir::State::Lists "{scratch / "lists"}";\n'
        f'Dir::Cache "{scratch / "cache"}";\n'
        'Acquire::Languages "none";\n'
        # These hooks tidy the system's caches and wake its services.
        "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    apt = ["apt-get", "-q", "-c", str(settings)]
    # One unreachable source fails the update, though another may well have the package.
    update = subprocess.run([*apt, "update"], capture_output=True, text=True, timeout=600)
    try:
        shown = (subprocess.run([*apt, "--simulate", "install", one], capture_output=True) for one in packages[:-1])
        package = next((one for one, done in zip(packages, shown, strict=False) if not done.returncode), packages[-1])
        plan = _run([*apt, "--simulate", "--no-install-recommends", "install", package], scratch)
        _run([*apt, "download", package, *re.findall(r"^Inst (lib\S+)", plan, re.MULTILINE)], scratch)
    except SandboxError as error:
        raise SandboxError(f"{error}\n{update.stderr}".strip()) from None
    return sorted(scratch.glob("*.deb"))


def _run(command: list[str], folder: Path) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise SandboxError(f"`{shlex.join(command)}` failed:\n{done.stderr.strip()}")
    return done.stdout
