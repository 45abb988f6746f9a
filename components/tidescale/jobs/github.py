"""The job as a GitHub Actions workflow."""

import sys

from tidescale.jobs.firings import exact_lines, with_catch_up
from tidescale.jobs.job import Job, Written
from tidescale.jobs.project import Command
from tidescale.jobs.quoting import scalar, shell_line

_MINUTES_APART = 5
_MOST_MINUTES = 360


def workflow(job: Job) -> Written:
    crons = exact_lines(with_catch_up(job.changes, job.every, _MINUTES_APART))
    schedule = "\n".join(f"    - cron: {scalar(cron)}" for cron in crons)
    text = f"""\
# Written by `tidescale job --github`. Write it again when a schedule's times change.
# Save it as .github/workflows/{job.name}.yml on the default branch: GitHub runs no other branch's schedules.
# GitHub may start a run hours late, and turns a public repository's schedules off after 60 days without activity.
name: {scalar(job.name)}

on:
  {job.timing("  ")}
  schedule:
{schedule}
  workflow_dispatch:

# One run at a time. The newest of the others waits its turn.
concurrency:
  group: {scalar(job.name)}
  cancel-in-progress: false

permissions:
  contents: read
  # id-token: write  # for a cloud login through OIDC

jobs:
  scale:
    runs-on: ubuntu-latest
    timeout-minutes: {min(job.minutes, _MOST_MINUTES)}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "{sys.version_info.major}.{sys.version_info.minor}"
      - name: Install the Pulumi CLI
        uses: pulumi/actions@v7
      - name: Install the project, whose requirements must include tidescale
        run: {_script(*job.enter, *job.project.install)}

      # YOUR CLOUD LOGIN: add the steps that log in and write a kubeconfig, for a user with the rights that
      # `tidescale rbac --user NAME` prints. If the stack stores a kubeconfig, set TIDESCALE_KUBECONFIG to the new one.

      - name: Refresh the scalers
        # This runs `pulumi refresh --yes --skip-preview --target '**:Scaling::**'`, and waits if the stack is locked.
        run: {_script(*job.enter, ("exec", *job.command))}
        env:
          # YOUR SECRETS: the token for Pulumi Cloud, or else the backend's URL; and the passphrase, if there is one.
          PULUMI_ACCESS_TOKEN: ${{{{ secrets.PULUMI_ACCESS_TOKEN }}}}
          PULUMI_BACKEND_URL: ${{{{ secrets.PULUMI_BACKEND_URL }}}}
          PULUMI_CONFIG_PASSPHRASE: ${{{{ secrets.PULUMI_CONFIG_PASSPHRASE }}}}
          # Optional: Apprise URLs that are told of failures. The project's requirements then need tidescale[notify].
          TIDESCALE_NOTIFY: ${{{{ secrets.TIDESCALE_NOTIFY }}}}
          PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true"  # the scalers need no plugin
          TIDESCALE_CORRELATION_ID: github-${{{{ github.run_id }}}}
"""
    return Written(crons, text)


def _script(*commands: Command) -> str:
    return scalar(" && ".join(map(shell_line, commands)))
