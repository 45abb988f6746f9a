"""`tidescale rbac`: prints the smallest roles with which a stack's scalers can be refreshed."""

import argparse
import functools
import json

from tidescale.cli import options, records_options
from tidescale.cli.job import DEFAULT_NAMESPACE, add_naming_options, refuse

_HEADER = """\
# Written by `tidescale rbac`. Write it again when a scaler's targets, options or schedule change,
# and when KEDA, or an operator whose kinds a target takes, is installed.
# {}
"""
_FOR_REFRESHES = "These rights are for refreshing the scalers. `pulumi up` may need more."
_FOR_RECORDS = (
    "These rights are for applying the scalers that are published now. Print them again when you publish another "
    "scaler."
)


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "rbac",
        help="print the smallest roles for a stack's scheduled job",
        description=(
            "Print a ServiceAccount, and the smallest roles with which it can refresh a stack's scalers. With "
            "--published, print the roles for `tidescale apply` instead. Reads which kinds the cluster has, and "
            "changes nothing."
        ),
        epilog="example: tidescale rbac --stack staging | kubectl apply -f -",
    )
    options.add_stack_options(parser)
    parser.add_argument("--watch", action="store_true", help="add the rights that `tidescale watch` needs")
    for kind in ("user", "group"):
        text = f"bind the roles to this {kind} instead of a new ServiceAccount; may be repeated"
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="NAME", help=text)
    parser.add_argument(
        "--cluster-of",
        action=options.Once,
        metavar="SCALER",
        help="for a stack with several clusters: print the roles for this scaler's cluster",
    )
    add_naming_options(parser, "the ServiceAccount and the roles", "the ServiceAccount")
    parser.add_argument("--json", action="store_true", help="print a Kubernetes List as JSON, without the comments")
    records_options.add_to(
        parser.add_argument_group("without a stack"),
        "print the roles for the scalers that are published in this namespace",
    )
    parser.set_defaults(run=functools.partial(run, parser=parser))


def run(args: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    from tidescale.engine.engine import Engine
    from tidescale.jobs.rights import rights_of
    from tidescale.jobs.roles import roles, service_account, subject
    from tidescale.jobs.stack import on_one_cluster, read_stack

    subjects = [subject("User", name) for name in args.user] + [subject("Group", name) for name in args.group]
    if subjects and args.namespace:
        return refuse(
            parser,
            "--namespace is the ServiceAccount's, and --user or --group makes no ServiceAccount. Leave --namespace out",
        )
    if not all(name.strip() for name in (*args.user, *args.group)):
        return refuse(parser, "--user and --group need a name, and one is empty")
    if mistake := records_options.mistake(args, of_stack=("cluster_of",)):
        return refuse(parser, mistake)
    if args.published is None:
        with options.in_project(args):
            project, scalers = read_stack(args.stack)
            scalers = on_one_cluster(scalers, "Print each cluster's roles with --cluster-of SCALER.", args.cluster_of)
            rights = rights_of(scalers, Engine().connect(scalers[0].cluster), watch=args.watch)
        name, header = args.name or project.job_name, _HEADER.format(_FOR_REFRESHES)
    else:
        records = records_options.chosen_records(args)
        scalers = records_options.all_scalers(records)
        rights = rights_of(scalers, records.cluster, watch=args.watch, records=records.namespace)
        name, header = (
            args.name or f"tidescale-published-{records.namespace}"[:63].rstrip("-"),
            _HEADER.format(_FOR_RECORDS),
        )

    manifests = []
    if not subjects:
        account, its_subject = service_account(name, args.namespace or args.published or DEFAULT_NAMESPACE)
        manifests, subjects = [account], [its_subject]
    manifests += roles(name, rights, subjects)
    if args.json:
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": [one.as_json() for one in manifests]}))
    else:
        print(header + "---\n".join(one.as_yaml() for one in manifests), end="")
    return 0
