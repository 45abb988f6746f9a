import pytest

from tests.migration.estates import imported, said, scaled_object, sleep_info, thing, workload

REFERENCE = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}


def cron_job(*command):
    pod = {"spec": {"containers": [{"command": list(command[:2]), "args": list(command[2:])}]}}
    return thing("batch/v1", "CronJob", "nights", spec={"jobTemplate": {"spec": {"template": pod}}})


@pytest.mark.parametrize(
    "found",
    [
        thing("snorlax.nyc/v1alpha1", "SleepSchedule", "nights"),
        thing("tmax.io/v1", "ScheduledScaler", "nights"),
        thing("autoscaling.d-kuro.github.io/v1", "ScheduledPodAutoscaler", "nights"),
        thing("example.com/v1", "CronHPA", "nights"),
        thing("example.com/v1", "CronHorizontalPodAutoscaler", "nights"),
        thing("example.com/v1", "Schedule", "nights", spec={"schedules": [{"cron": "0 8 * * *", "replicas": 1}]}),
        thing("example.com/v1", "Tide", "nights", spec={**REFERENCE, "rules": [{"startTime": "08:00"}]}),
        thing("apps/v1", "Deployment", "nights", annotations={"zalando.org/schedule-actions": "[]"}),
        cron_job("kubectl", "scale", "deploy/web", "--replicas=0"),
        cron_job("sh", "-c", "set -e\n/bin/kubectl -n shop \\\n  scale deploy --all --replicas 0"),
    ],
    ids=lambda found: found["kind"],
)
def test_another_tools_schedule_is_listed_as_not_carried_over(found):
    result = imported(sleep_info(), found)
    assert f"{found['kind']} shop/nights: " in said(result, "not_carried_over")
    assert len(result.scalers) == 1


def test_every_other_custom_kind_is_listed_once_and_fails_nothing():
    result = imported(
        *(thing("cert-manager.io/v1", "Certificate", name) for name in ("a", "b")),
        thing("velero.io/v1", "Schedule", "backup", spec={"schedule": "0 1 * * *"}),
        thing("db.example.com/v1", "Timescale", "db", spec={"replicas": 2, "backup": {"schedule": "0 1 * * *"}}),
        thing("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web"),
        scaled_object({"type": "kafka"}),
    )
    assert result.is_complete
    assert [note.subject for note in result.notes if note.kind == "passed_over"] == [
        "Certificate.cert-manager.io",
        "Schedule.velero.io",
        "Timescale.db.example.com",
        "VerticalPodAutoscaler.autoscaling.k8s.io",
        "ScaledObject shop/web",
    ]


def test_kubernetes_own_objects_and_workloads_get_no_note():
    result = imported(
        workload(),
        thing("v1", "Service", "web"),
        thing("networking.k8s.io/v1", "Ingress", "web"),
        thing("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=REFERENCE),
        thing("argoproj.io/v1alpha1", "CronWorkflow", "web", spec={"schedule": "0 1 * * *"}),
        cron_job("sh", "-c", "kubectl get pods; echo large scale"),
    )
    assert result.notes == ()


def test_a_workloads_kind_in_the_wrong_letter_case_is_named():
    assert "Write Deployment" in said(imported(workload(kind="deployment")), "not_carried_over")
