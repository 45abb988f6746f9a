"""Writes starter files into a user's folder: all of them or none, and never over one that exists."""

import os
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

from tidescale.errors import InputError
from tidescale.files import read_text
from tidescale.inputs import shown


def read_folder(name: str, example: str) -> Path:
    if not name.strip():
        raise InputError(f"the folder's name is empty. Give one, such as {example}.")
    if not name.isprintable():
        raise InputError(f"the folder's name {shown(name)} has a character that cannot be printed. Take it out.")
    return Path(name)


def as_argument(folder: Path) -> str:
    """For a command to suggest, which must not take the folder for an option."""
    return f"./{folder}" if str(folder).startswith("-") else str(folder)


def write_new_files(folder: Path, texts: Mapping[str, str], may_differ: Collection[str] = ()) -> dict[Path, bool]:
    """Each file, and whether it was written. One that exists must hold the same text, unless it `may_differ`."""
    files = {folder / name: text for name, text in texts.items()}
    missing = [path for path in files if not os.path.lexists(path)]
    try:
        for path, text in files.items():
            if path not in missing and path.name not in may_differ and not _holds(path, text):
                raise InputError(f"{path} exists and differs, so nothing was written. Move it, or name another folder.")
        with ExitStack() as undo:
            for above in reversed((folder, *folder.parents)):
                if not above.is_dir():
                    above.mkdir()
                    undo.callback(above.rmdir)
            for path in missing:
                with path.open("x", encoding="utf-8", newline="\n") as file:
                    undo.callback(path.unlink)
                    file.write(files[path])
            undo.pop_all()
    except OSError as error:
        where = error.filename or folder
        raise InputError(
            f"{where}: {error.strerror}, so nothing was written. Name a folder that you can write to."
        ) from None
    return {path: path in missing for path in files}


def describe(written: Mapping[Path, bool]) -> list[str]:
    return [f"{'wrote' if is_new else 'kept '} {path}" for path, is_new in written.items()]


def _holds(path: Path, text: str) -> bool:
    try:
        return path.is_file() and read_text(path) == text
    except InputError:
        return False
