"""`tidescale schema`: the JSON Schema of a scalers file."""

import argparse


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    commands.add_parser(
        "schema",
        help="print the JSON Schema of scalers.yaml",
        description="Print the JSON Schema of scalers.yaml, which gives an editor completion. "
        "Save it again after you upgrade tidescale.",
        epilog="example: tidescale schema > scalers.schema.json",
    ).set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    from tidescale.scalers_file.schema import schema_text

    print(schema_text(), end="")
    return 0
