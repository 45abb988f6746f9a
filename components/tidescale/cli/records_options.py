"""The options that have a command read published scalers, in place of a stack."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tidescale.cli import options
from tidescale.errors import InputError
from tidescale.plan.labels import RECORDS_NAMESPACE

if TYPE_CHECKING:
    from tidescale.engine.engine import Engine
    from tidescale.engine.stored import StoredScaler
    from tidescale.published.records import Records


def add_to(
    parser: "argparse._ActionsContainer", text: str, *, always: bool = False, cluster: bool = True, scaler: bool = True
) -> None:
    """A command that has its own options for the `cluster` or the `scaler` leaves those out."""
    parser.add_argument(
        "--published",
        action=options.Once,
        nargs="?",
        type=_namespace,
        const=RECORDS_NAMESPACE,
        default=RECORDS_NAMESPACE if always else None,
        metavar="NAMESPACE",
        help=f"{text} (default: {RECORDS_NAMESPACE})",
    )
    if scaler:
        text = "only this published scaler: a name, a glob of names or an owner id; may be repeated"
        parser.add_argument("--scaler", action="append", metavar="NAME", help=text)
    if cluster:
        options.add_cluster_options(parser)


def mistake(
    args: argparse.Namespace,
    of_stack: Sequence[str] = (),
    of_records: Sequence[str] = ("kubeconfig", "context", "scaler"),
) -> str | None:
    """An option that would be passed over in silence. `of_stack` adds to `--stack` and `--cwd`."""
    is_published = args.published is not None
    for name in ("stack", "cwd", *of_stack) if is_published else of_records:
        if options.is_given(args, name) or (name == "scaler" and args.scaler):
            cause = "cannot go with --published, which reads no stack" if is_published else "goes only with --published"
            return f"--{name.replace('_', '-')} {cause}"
    return None


def chosen_records(args: argparse.Namespace, engine: "Engine | None" = None) -> "Records":
    from tidescale.published.records import Records

    return Records(options.chosen_cluster(args, engine), args.published, args.scaler or ())


def all_scalers(records: "Records") -> list["StoredScaler"]:
    """For a command whose answer would be wrong without one of them."""
    listing = records.read()
    if errors := records.errors_in(listing):
        raise InputError(" ".join(errors))
    return [records.stored(record) for record in listing.records]


def _namespace(text: str) -> str:
    from tidescale.inputs import DNS_LABEL

    if not DNS_LABEL.fullmatch(text.strip()):
        raise argparse.ArgumentTypeError(f"{text[:80]!r} is not the name of a namespace")
    return text.strip()
