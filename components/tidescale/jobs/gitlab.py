"""The job for GitLab CI/CD, whose schedules are kept in the project's settings and not in a file."""

from tidescale.jobs.firings import hourly_lines, with_catch_up
from tidescale.jobs.job import Job, Written
from tidescale.jobs.quoting import scalar, shell_line

_IMAGE = "pulumi/pulumi-python-3.12"
# GitLab.com's free tier allows a project this many schedules, and runs each at most once an hour.
_MOST_SCHEDULES = 10


def pipeline(job: Job, image: str | None = None) -> Written:
    crons = hourly_lines(with_catch_up(job.changes, job.every), _MOST_SCHEDULES)
    schedules = "\n".join(f"#   {cron}" for cron in crons)
    install = "\n".join(f"    - {scalar(shell_line(command))}" for command in (*job.enter, *job.project.install))
    text = f"""\
# Written by `tidescale job --gitlab`. Add it to .gitlab-ci.yml, or include it there.
#
# YOUR SCHEDULES: under Build > Pipeline schedules, add one for each line below, with the time zone UTC and the
# description {job.name}. Write them again when a schedule's times change.
{job.timing()}
#
{schedules}
#
# A schedule also starts the project's other jobs, unless their rules begin with
# {{if: '$CI_PIPELINE_SCHEDULE_DESCRIPTION =~ /{job.name}/', when: never}}.
#
# YOUR SECRETS: as masked CI/CD variables, PULUMI_ACCESS_TOKEN for Pulumi Cloud, or else PULUMI_BACKEND_URL; and
# PULUMI_CONFIG_PASSPHRASE, if the stack has one. Optional: TIDESCALE_NOTIFY, with Apprise URLs that are told of
# failures. The project's requirements then need tidescale[notify].
{scalar(job.name)}:
  rules:
    - if: '$CI_PIPELINE_SCHEDULE_DESCRIPTION =~ /(^|\\s){job.name}(\\s|$)/'
    # GitLab before 17.8 does not pass on the description. There, give each schedule this variable.
    - if: '$TIDESCALE_JOB == "{job.name}"'
  stage: test  # any stage that the project has
  needs: []
  resource_group: {scalar(job.name)}  # one run at a time
  interruptible: false
  timeout: {job.minutes} minutes
  image:
    # YOUR IMAGE: it needs the Pulumi CLI, Python 3.11 or later, and your cloud's tools.
    name: {scalar(image or _IMAGE)}
    entrypoint: [""]
  variables:
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true"  # the scalers need no plugin
    TIDESCALE_CORRELATION_ID: gitlab-$CI_JOB_ID
  before_script:
    # YOUR CLOUD LOGIN: add the commands that log in and write a kubeconfig, for a user with the rights that
    # `tidescale rbac --user NAME` prints. If the stack stores a kubeconfig, set TIDESCALE_KUBECONFIG to the new one.
    - pulumi version
  script:
    # The project's requirements must include tidescale.
{install}
    # This runs `pulumi refresh --yes --skip-preview --target '**:Scaling::**'`, and waits if the stack is locked.
    - {scalar(shell_line(job.command))}
"""
    return Written(crons, text)
