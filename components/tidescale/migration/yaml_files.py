"""Writes an import as a scalers file, and as schedule files."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tidescale.errors import InputError
from tidescale.migration import comments
from tidescale.migration.conversion import Imported
from tidescale.migration.plain_data import schedule_fields, schedule_names, target_fields
from tidescale.scalers_file.reading import SCALERS_FILE
from tidescale.schedule.document import load_text
from tidescale.schedule.durations import format_duration

# What every version of YAML reads as text, so that an editor or a formatter keeps the meaning too.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z]([\w./ -]*\w)?", re.IGNORECASE | re.ASCII)


def scalers_file(imported: Imported, folder: str | None = None) -> str:
    """With a folder, it names `schedule_files` there. It is ASCII, so any encoding keeps it whole."""
    names = schedule_names(imported)
    entries = []
    for scaler in imported.scalers:
        path = f"{folder}/{names[scaler.schedule]}.yaml"
        entry = {
            "name": scaler.name,
            "schedule": schedule_fields(scaler.schedule) if folder is None else path,
            "targets": [target_fields(target) for target in scaler.targets],
            **({"grace": format_duration(scaler.grace)} if scaler.grace else {}),
        }
        entries.append("\n".join([*comments.origin(scaler, "  "), _dumped([_quoted(entry)], ascii_only=True)]))
    text = "\n".join([*comments.header(imported.notes), "", "scalers:", *entries])
    try:
        load_text(text, expected=SCALERS_FILE)
    except InputError as error:
        cause = error.problems[-1].message.partition(". ")[0]
        raise InputError(
            f"--yaml: tidescale could not read the result back ({cause}). Leave out --yaml to get a Python program, "
            "or import fewer namespaces at a time."
        ) from None
    return text


def schedule_files(imported: Imported) -> dict[str, str]:
    """The text of each, by its file's name."""
    return {f"{name}.yaml": _dumped(schedule_fields(schedule)) for schedule, name in schedule_names(imported).items()}


def _quoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {_quoted(key): _quoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_quoted, value))
    return DoubleQuotedScalarString(value) if isinstance(value, str) and not _PLAIN.fullmatch(value) else value


def _dumped(value: object, *, ascii_only: bool = False) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    if ascii_only:
        yaml.allow_unicode, yaml.width = False, 100_000
    yaml.dump(value, text)
    return text.getvalue()
