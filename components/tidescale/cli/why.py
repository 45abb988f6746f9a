"""`tidescale why`: what has set a workload's count, and what comes next, with only a kubeconfig."""

import argparse
import functools
import json
import sys
from datetime import UTC

from tidescale.cli import options, records_options
from tidescale.errors import InputError


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "why",
        help="explain a workload's replica count, and when it changes next",
        description="Show a workload's current and original replica count, who set the count, its scaler and rule, "
        "the next change, any hold, and the command to wake the workload. Needs only a kubeconfig, and changes "
        "nothing.",
        epilog="example: tidescale why deploy/web -n staging",
    )
    parser.add_argument(
        "targets", nargs="+", metavar="TARGET", help="the workloads, as for kubectl: `deploy/web` or `deploy web api`"
    )
    parser.add_argument("-n", "--namespace", action=options.Once, help="the namespace (default: from the context)")
    records_options.add_to(
        parser, "the namespace that the workload's scaler is published in, if any", always=True, scaler=False
    )
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.cli import why_output
    from tidescale.cli.override_output import cluster_name
    from tidescale.cli.terminal import show
    from tidescale.engine.explanation import explain
    from tidescale.kube.errors import ClusterError, is_forbidden
    from tidescale.plan.selection import read_named
    from tidescale.plan.spec import ScalerSpec
    from tidescale.published.record import RecordError, record_name
    from tidescale.published.records import Records

    try:
        selection = read_named(args.targets, args.namespace)
    except InputError as error:
        show([f"tidescale why: error: {error}"], sys.stderr)
        return 2
    now, cluster = options.now(), options.chosen_cluster(args)
    records = Records(cluster, args.published)
    warnings: list[str] = []

    @functools.cache
    def spec_of(owner: str) -> ScalerSpec | None:
        """Most scalers have no record, and a team's role may read none."""
        try:
            record = records.find(name := record_name(owner))
            last = record and records.find_last_pass(name)
        except (RecordError, ClusterError) as error:
            warnings.extend(() if is_forbidden(error) else [str(error)])
            return None
        warnings.extend(f"the last pass of {owner} failed: {text}" for text in (last.failures if last else ()))
        return record.spec if record else None

    found, search = explain(cluster, selection, now, now.astimezone().tzinfo or UTC, spec_of)
    warnings += search.warnings
    flags = options.cluster_flags(args)
    if args.json:
        where = {"context": cluster.context, "server": cluster.client.server}
        rows = [why_output.row(one, now, flags) for one in found]
        print(json.dumps({**where, "workloads": rows, "warnings": warnings, "errors": search.failures}))
    else:
        for one in found:
            show([f"{one.workload}, in {cluster_name(cluster)}", *why_output.lines(one, now, flags)])
        sys.stdout.flush()
        show((f"warning: {text}" for text in warnings), sys.stderr)
        show((f"error: {text}" for text in search.failures), sys.stderr)
    return 1 if search.failures else 0
