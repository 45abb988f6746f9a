"""`tidescale import`: other scalers' manifests as a Pulumi program or a scalers file."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tidescale.cli import options, terminal
from tidescale.errors import InputError
from tidescale.inputs import DNS_LABEL
from tidescale.migration.notes import Notes


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "import",
        help="convert another scaler's manifests to tidescale",
        description="Convert the manifests of KEDA's cron triggers, kube-downscaler, kube-green, Alibaba's CronHPA and "
        "int128's ScheduledPodScaler, and print a Pulumi program. Notes on what to do and what changes are at the top "
        "of the output, and on standard error. If something could not be converted, the command prints the rest and "
        "exits with 1. It never contacts a cluster.",
        epilog="example: tidescale import sleepinfos.yaml --yaml > scalers.yaml",
    )
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="manifests, or the output of kubectl get; - is standard input"
    )
    parser.add_argument(
        "-n",
        "--namespace",
        action=options.Once,
        type=_namespace,
        help="the namespace for objects that have none (default: default)",
    )
    parser.add_argument(
        "--schedules", metavar="DIR", help="write each schedule to a file in DIR, and name that file in the output"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--yaml", action="store_true", help="print a scalers.yaml, not a program")
    form.add_argument("--json", action="store_true", help="print the scalers and the notes as JSON, not a program")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.migration import comments, plain_data, program, yaml_files
    from tidescale.migration.conversion import convert

    notes = Notes()
    imported = convert(_objects(args.files, notes), options.now(), args.namespace, notes)
    folder = None if args.schedules is None else Path(args.schedules)
    text = ""
    if args.json:
        text = json.dumps(plain_data.as_data(imported), indent=2) + "\n"
    elif imported.scalers:
        render = yaml_files.scalers_file if args.yaml else program.program
        text = render(imported, None if folder is None else folder.as_posix())
    if folder is not None:
        _write(folder, yaml_files.schedule_files(imported))
    print(text, end="", flush=True)
    terminal.show(comments.report(imported.notes), sys.stderr)
    if not imported.scalers and not imported.is_complete:
        raise InputError("Nothing was imported. The notes above say why.")
    if not imported.scalers:
        raise InputError(
            "Nothing was imported. Give files with ScaledObjects that have cron triggers, SleepInfos, "
            "CronHorizontalPodAutoscalers, ScheduledPodScalers, or kube-downscaler's Deployment with the "
            "namespaces and workloads that it scales."
        )
    return 0 if imported.is_complete else 1


def _namespace(text: str) -> str:
    if not DNS_LABEL.fullmatch(text):
        raise argparse.ArgumentTypeError("is not a namespace's name. Write one like staging.")
    return text


def _objects(files: list[str], notes: Notes) -> Iterator[Mapping[str, Any]]:
    from tidescale.kube.dumps import read_objects

    for file in files:
        read = 0
        try:
            for raw in read_objects(file):
                read += 1
                yield raw
        except InputError as error:
            rest = " The objects after that were not read." if read else ""
            for problem in error.problems:
                notes.not_carried_over(f"{file}:{problem.line}" if problem.line else file, problem.message + rest)


def _write(folder: Path, files: Mapping[str, str]) -> None:
    """Writes none if one would replace other text, which may be the user's edit."""
    try:
        for name, text in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
                raise InputError(
                    f"--schedules: {folder / name} exists with other contents. Move it, or name another folder."
                )
        for name, text in files.items():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"--schedules: {folder} cannot be written: {error.strerror}. Name another folder.") from None
