"""`tidescale init`: a new Pulumi project with office hours."""

import argparse
import shlex
import sys
from pathlib import Path

from tidescale.cli.options import Once
from tidescale.cli.terminal import show
from tidescale.errors import InputError


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "init",
        help="start a project that puts a namespace to sleep outside office hours",
        description="Write a small Pulumi project that puts a namespace to sleep outside office hours, and print the "
        "commands that deploy it. You edit only its scalers.yaml. No file is overwritten, and no cluster is contacted.",
        epilog="example: tidescale init scalers --namespace staging --timezone Europe/Berlin",
    )
    add = parser.add_argument
    add("folder", metavar="DIR", help="the folder for the project; it is created if it does not exist")
    add("-n", "--namespace", action=Once, required=True, type=_namespace, metavar="NS", help="the namespace to scale")
    add(
        "--timezone",
        action=Once,
        required=True,
        type=_timezone,
        metavar="ZONE",
        help="the time zone of the office hours, such as Europe/Berlin",
    )
    add(
        "--context",
        action=Once,
        type=_context,
        help="the kubeconfig context of the cluster (default: the context that is current at the first `pulumi up`)",
    )
    parser.set_defaults(run=run)


def _namespace(text: str) -> str:
    from tidescale.inputs import DNS_LABEL, shown

    name = text.strip().lower()
    if not DNS_LABEL.fullmatch(name):
        raise argparse.ArgumentTypeError(
            f"{shown(text)} is not the name of a namespace. Give one name of up to 63 letters, digits and '-'. "
            "You can add more namespaces and globs to scalers.yaml afterwards."
        )
    if name.startswith("kube-"):
        raise argparse.ArgumentTypeError(f"Kubernetes itself needs {name} at night. Give a namespace of your own.")
    return name


def _timezone(text: str) -> str:
    from tidescale.schedule.zones import read_zone

    try:
        return read_zone(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _context(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise argparse.ArgumentTypeError("give the name of a context, as `kubectl config get-contexts` lists them.")
    return text


def run(args: argparse.Namespace) -> int:
    from importlib.metadata import distribution

    from tidescale.scaffold import as_argument, describe, read_folder
    from tidescale.scalers_file.requirement import requirement_of
    from tidescale.scalers_file.starter import SCALERS, write_project

    folder, requirement = read_folder(args.folder, example="scalers"), requirement_of(distribution("tidescale"))
    written = write_project(
        folder, namespace=args.namespace, timezone=args.timezone, context=args.context, requirement=requirement.line
    )
    cluster = "kubectl's current context" if args.context is None else f"the context {args.context}"
    installing = [
        f"  {shlex.quote(sys.executable)} -m venv .venv",  # the python3 on the PATH may be too old
        "  . .venv/bin/activate",
        "  python -m pip install -r requirements.txt",
    ]
    show(
        [
            *describe(written),
            "",
            f"The namespace {args.namespace} will be awake Monday to Friday from 07:30 to 19:00 ({args.timezone}).",
            f"To change that, edit {folder / SCALERS}.",
            f"The first `pulumi up` ties the stack to the cluster of {cluster}, and its preview names the cluster.",
            "With the Pulumi CLI installed and logged in, run:",
            "",
            *([] if folder.samefile(".") else [f"  cd {shlex.quote(as_argument(folder))}"]),
            *([] if (folder / ".venv").resolve() == Path(sys.prefix).resolve() else installing),
            f"  tidescale timeline {SCALERS}",
            f"  pulumi stack init {args.namespace}",
            "  pulumi up",
            "",
            "`pulumi up` scales only once. To keep to the schedule, add the job that `tidescale job --github` prints",
            "(or --gitlab, or --cronjob). `pulumi destroy` puts every count back.",
        ]
    )
    if requirement.note:
        sys.stdout.flush()
        show([f"note: {requirement.note}"], sys.stderr)
    return 0
