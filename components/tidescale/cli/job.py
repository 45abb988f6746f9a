"""`tidescale job`: prints a scheduled job for a stack's scalers, and is what that job runs."""

import argparse
import functools
import json
import os
import re
import sys
from datetime import timedelta

from tidescale.cli import options

DEFAULT_NAMESPACE = "tidescale"

_LONGEST_LOCK_WAIT = timedelta(hours=4)
_SYSTEMS_OF = {
    "every": ("github", "gitlab", "cronjob"),
    "name": ("github", "gitlab", "cronjob"),
    "json": ("github", "gitlab", "cronjob"),
    "image": ("gitlab", "cronjob"),
    "namespace": ("cronjob",),
}


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "job",
        help="print a scheduled job that keeps a stack's schedules running",
        description="Print a job that refreshes a stack's scalers at each change of their schedules,\nand to catch up.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="example: tidescale job --github --stack staging > .github/workflows/tidescale.yml",
    )
    systems = parser.add_mutually_exclusive_group(required=True)
    for system, text in (
        ("github", "print a GitHub Actions workflow"),
        ("gitlab", "print a GitLab CI/CD job, and the schedules to add for it"),
        ("cronjob", "print a Kubernetes CronJob; `tidescale rbac` prints its account"),
        ("run", "refresh the scalers now, which may scale workloads: this is what those jobs run"),
    ):
        systems.add_argument(f"--{system}", dest="system", action="store_const", const=system, help=text)
    options.add_stack_options(parser)
    parser.add_argument(
        "--every",
        type=_interval,
        metavar="DURATION",
        help="the time between catch-up runs (default: 1h, or 15m for a CronJob)",
    )
    parser.add_argument(
        "--lock-wait",
        type=_lock_wait,
        default="10m",
        metavar="DURATION",
        help="how long a run waits for a locked stack before it fails (default: 10m)",
    )
    parser.add_argument("--image", help="the image of the CronJob or of the GitLab job")
    add_naming_options(parser, "the job", "the CronJob")
    parser.add_argument("--json", action="store_true", help="print an object with the keys name, crons, timezone, text")
    parser.set_defaults(run=functools.partial(run, parser=parser))


def add_naming_options(parser: argparse.ArgumentParser, named: str, placed: str) -> None:
    """A CronJob finds its ServiceAccount by these, so `job` and `rbac` must agree on them."""
    parser.add_argument(
        "--name",
        action=options.Once,
        type=functools.partial(_name, 52),
        help=f"the name of {named} (default: tidescale-PROJECT-STACK)",
    )
    parser.add_argument(
        "-n",
        "--namespace",
        action=options.Once,
        type=functools.partial(_name, 63),
        help=f"the namespace of {placed} (default: {DEFAULT_NAMESPACE})",
    )


def run(args: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    for option, systems in _SYSTEMS_OF.items():
        if getattr(args, option) and args.system not in systems:
            return refuse(parser, f"--{option} does not go with --{args.system}, only with --{' or --'.join(systems)}")
    if args.system == "run":
        _refresh(args)
    else:
        with options.in_project(args):
            _print(args)
    return 0


def _refresh(args: argparse.Namespace) -> None:
    from tidescale.jobs.refresh import refresh_scalers
    from tidescale.notify.one_run import told
    from tidescale.resources.consent import only_observes

    sender = f"`tidescale job --run`, for the stack {args.stack}" if args.stack else "`tidescale job --run`"
    with told(sender, writes=not only_observes(os.environ)) as news, options.in_project(args):
        refresh_scalers(args.stack, args.lock_wait, news)


def refuse(parser: argparse.ArgumentParser, message: str) -> int:
    """As `parser.error`, which would leave `main` by an exception."""
    print(f"{parser.format_usage()}{parser.prog}: error: {message}", file=sys.stderr)
    return 2


def _print(args: argparse.Namespace) -> None:
    from tidescale.jobs import cronjob, github, gitlab
    from tidescale.jobs.firings import changes_of
    from tidescale.jobs.job import Job, longest_waits
    from tidescale.jobs.stack import on_one_cluster, read_stack

    now = options.now()
    project, scalers = read_stack(args.stack)
    job = Job(
        name=args.name or project.job_name,
        project=project,
        changes=changes_of((schedule for scaler in scalers for schedule in scaler.spec.schedules), now),
        every=args.every or timedelta(minutes=15 if args.system == "cronjob" else 60),
        lock_wait=args.lock_wait,
        waits=longest_waits([scaler.spec for scaler in scalers]),
        custom_hours=any(scaler.spec.custom_hours for scaler in scalers),
    )
    if args.system == "cronjob":
        on_one_cluster(
            scalers, "A CronJob reaches only its own: give each cluster a stack, or use --github or --gitlab."
        )
        written = cronjob.cron_job(job, args.namespace or DEFAULT_NAMESPACE, args.image)
    else:
        written = github.workflow(job) if args.system == "github" else gitlab.pipeline(job, args.image)
    if args.json:
        print(json.dumps({"name": job.name, "crons": written.crons, "timezone": "UTC", "text": written.text}))
    else:
        print(written.text, end="")


def _interval(text: str) -> timedelta:
    from tidescale.jobs.firings import INTERVALS
    from tidescale.schedule.durations import format_duration

    if (interval := options.duration(text)) not in INTERVALS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(map(format_duration, INTERVALS))}.")
    return interval


def _lock_wait(text: str) -> timedelta:
    if (wait := options.duration(text)) > _LONGEST_LOCK_WAIT:
        raise argparse.ArgumentTypeError(f"{text!r} is over the limit of 4h. The next run tries again anyway.")
    return wait


def _name(longest: int, text: str) -> str:
    if len(text) > longest or not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", text):
        raise argparse.ArgumentTypeError(
            f"{text[:80]!r} is not a Kubernetes name. Use up to {longest} lower-case letters, digits and inner dashes."
        )
    return text
