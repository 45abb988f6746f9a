"""Declares the scalers of a scalers file."""

import os

import pulumi

from tidescale.components.scheduled_scaler import ScheduledScaler
from tidescale.scalers_file.reading import read_file


def load_scalers(
    path: str | os.PathLike[str], opts: pulumi.ResourceOptions | None = None
) -> dict[str, ScheduledScaler]:
    """Declare a `ScheduledScaler` for each entry of a scalers file, and return them by name.

    The whole file is checked before any scaler is declared. If it is missing, empty or wrong, this raises `InputError`,
    so that Pulumi stops and releases nothing.

    :param path: The file, in YAML or JSON. Pulumi runs a program in its project's folder.
    :param opts: The options of every scaler, such as its `pulumi_kubernetes.Provider`.
    """
    return {entry.name: ScheduledScaler(**entry.arguments, opts=opts) for entry in read_file(path).scalers}
