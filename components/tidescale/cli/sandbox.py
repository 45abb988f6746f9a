"""`tidescale sandbox`: a shell, or one command, in a throwaway cluster."""

import argparse
import sys

_EXAMPLES = """\
examples:
  tidescale sandbox                        open a shell; leaving it deletes the cluster
  tidescale sandbox -- kubectl get nodes   run one command, and exit with its code
"""

_WELCOME = """\
kubectl and pulumi now use a throwaway cluster and a throwaway Pulumi backend. Your shell's start-up files are not read.

  kubectl create deployment web --image=nginx --replicas=3     pods turn ready, though no container runs
  pulumi stack init sandbox && pulumi up                       in a project of yours
  TIDESCALE_NOW=2027-01-05T23:00Z pulumi refresh --yes         see what it does at another time
  exit                                                         delete the cluster and the stacks

A program that names a kubeconfig of its own, or declares cloud resources, still reaches the real ones.
"""


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "sandbox",
        help="open a shell in a throwaway cluster",
        description="Start a real Kubernetes control plane with a simulated kubelet, and open a shell in it.\n"
        "Your kubeconfig and your Pulumi login are left alone.",
        usage="%(prog)s [-h] [-- COMMAND...]",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMMAND", help="run this command instead of a shell"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tidescale.sandbox import Sandbox

    command = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not command:
        print("Starting the sandbox...", file=sys.stderr)
    with Sandbox() as sandbox:
        if not command:
            print(_WELCOME, file=sys.stderr)
        return sandbox.run(command)
