"""The job as a Kubernetes CronJob, in the cluster that it scales."""

from tidescale.jobs.firings import one_line, with_catch_up
from tidescale.jobs.job import Job, Written
from tidescale.jobs.quoting import container_word, scalar, sequence
from tidescale.kube.connection import IN_CLUSTER, OVERRIDE
from tidescale.plan.user_overrides import EXCLUDE


def cron_job(job: Job, namespace: str, image: str | None = None) -> Written:
    """One CronJob, since `concurrencyPolicy` does not hold between two. So its one line has some firings to spare."""
    cron, name = one_line(with_catch_up(job.changes, job.every)), scalar(job.name)
    # A name that can never resolve: a placeholder that a stranger could publish would be given the secrets.
    image = image or f"registry.invalid/{job.name}"
    text = f"""\
# Written by `tidescale job --cronjob`. Write it again when a schedule's times change.
# It needs the namespace {namespace}, the ServiceAccount and roles that `tidescale rbac` prints, and the Secret below.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {name}
  namespace: {scalar(namespace)}
  labels:
    app.kubernetes.io/name: tidescale
    app.kubernetes.io/instance: {name}
    {EXCLUDE}: "true"  # a scaler that suspended this job would never wake anything again
spec:
  {job.timing("  ")}
  schedule: {scalar(cron)}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid  # one run at a time; one that falls due meanwhile starts afterwards
  jobTemplate:
    spec:
      backoffLimit: 0  # the next firing tries again
      activeDeadlineSeconds: {job.minutes * 60}
      template:
        spec:
          serviceAccountName: {name}
          restartPolicy: Never
          terminationGracePeriodSeconds: 120  # for Pulumi to unlock the stack
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: refresh
              # YOUR IMAGE: the Pulumi CLI, and in /project the Pulumi project, installed with its requirements.
              image: {scalar(image)}
              workingDir: /project
              # This runs `pulumi refresh --yes --skip-preview --target '**:Scaling::**'`, and waits for a lock.
              command: {sequence(map(container_word, job.command))}
              envFrom:
                # YOUR SECRETS: PULUMI_ACCESS_TOKEN for Pulumi Cloud, or else PULUMI_BACKEND_URL; and
                # PULUMI_CONFIG_PASSPHRASE, if the stack has one. Optional: TIDESCALE_NOTIFY, with Apprise URLs that are
                # told of failures. The image then needs tidescale[notify].
                # YOUR CLOUD LOGIN, for a state bucket or a key service: add its variables to this Secret, or bind a
                # workload identity to the ServiceAccount.
                - secretRef:
                    name: {name}
              env:
                - name: {OVERRIDE}
                  value: {IN_CLUSTER}
                - name: TIDESCALE_CORRELATION_ID
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION  # the scalers need no plugin
                  value: "true"
                - name: PULUMI_SKIP_UPDATE_CHECK
                  value: "true"
                # Pulumi needs both, and the image need not know this user.
                - name: USER
                  value: tidescale
                - name: HOME
                  value: /tmp
              resources:
                requests:
                  cpu: 100m
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
"""
    return Written([cron], text)
