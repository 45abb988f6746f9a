"""Makes `.venv`, and keeps it in step with pyproject.toml."""

import hashlib
import importlib.util
import json
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from tools import uv
from tools.lock import locked

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
_RECORD = VENV / "dev.json"
_UNFINISHED = VENV / "dev.unfinished"


def set_up(extra: str) -> None:
    """Install this checkout, editable, with that extra."""
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    with locked(ROOT):
        record = json.loads(_RECORD.read_text()) if _RECORD.exists() and not _UNFINISHED.exists() else {}
        sound = record.get("root", str(ROOT)) == str(ROOT) and _sound()
        extras = record["extras"] if sound and record.get("project") == project else []
        if extra in extras or "dev" in extras:
            return
        _require_ensurepip()
        print(f"Setting up {VENV} ...", file=sys.stderr, flush=True)
        if not sound:
            shutil.rmtree(VENV, ignore_errors=True)
            VENV.mkdir(exist_ok=True)
        _UNFINISHED.touch()
        if not sound:
            venv.create(VENV, symlinks=True)
        installed = _install(extra)
        if installed:
            _RECORD.write_text(json.dumps({"root": str(ROOT), "project": project, "extras": [*extras, extra]}))
        _UNFINISHED.unlink()
        if not installed:
            sys.exit("Could not install the dependencies. Put right what pip reports above, and run this again.")


def _sound() -> bool:
    """Whether the environment is worth updating: whole, made at this path, and with a Python that will do."""
    try:
        if _UNFINISHED.exists() or str(VENV) not in (VENV / "bin" / "activate").read_text():
            return False
        return subprocess.call([PYTHON, "-I", "-S", "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]) == 0
    except OSError:
        return False


def _require_ensurepip() -> None:
    # Debian ships venv with Python, and the ensurepip that it relies on in a separate package.
    if not importlib.util.find_spec("ensurepip"):
        package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
        sys.exit(f"{sys.executable} cannot make virtual environments. On Debian or Ubuntu: sudo apt install {package}")


def _install(extra: str) -> bool:
    # Compiling everything takes several times as long as compiling what the demo imports, when it does.
    return install(PYTHON, ["--editable", f".[{extra}]"], compiled=extra == "dev")


def install(python: Path, arguments: Sequence[str], *, compiled: bool) -> bool:
    """`arguments` are for `pip install`."""
    # Pulumi runs pip to learn which plugins a program needs.
    if uv.install(python, [*(["--compile-bytecode"] if compiled else []), "pip", *arguments], cwd=ROOT):
        return True
    print("Installing with pip, which is slower than uv.", file=sys.stderr, flush=True)
    steps = (["ensurepip", "--default-pip"], ["pip", "install", *arguments])
    return all(subprocess.call([python, "-m", *step], cwd=ROOT, stdout=subprocess.DEVNULL) == 0 for step in steps)
