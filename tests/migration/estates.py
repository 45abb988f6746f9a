"""Manifests of the other tools, and what the imported scalers then make due."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from tidescale.migration.conversion import convert
from tidescale.plan.kinds import normal_kind
from tidescale.plan.original import count_due
from tidescale.plan.target import matches
from tidescale.schedule.spans import spans

NOW = datetime(2027, 3, 1, tzinfo=UTC)
ZONES = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"]
HALF_HOUR = timedelta(minutes=30)
# Five weeks with a clock change in each of the first three zones: forward in two, and back on Lord Howe.
INSTANTS = [datetime(2027, 3, 8, 0, 1, tzinfo=UTC) + step * HALF_HOUR for step in range(35 * 48)]


def thing(api_version, kind, name, namespace="shop", labels=None, annotations=None, **parts):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts}


def workload(name="web", settings=None, namespace="shop", kind="Deployment", labels=None):
    annotations = {f"downscaler/{key}": value for key, value in (settings or {}).items()}
    return thing("batch/v1" if kind == "CronJob" else "apps/v1", kind, name, namespace, labels, annotations)


def namespace(name="shop", settings=None):
    return {**workload(name, settings, None), "apiVersion": "v1", "kind": "Namespace"}


def downscaler(*args, image="py-kube-downscaler:1", env=None, **container):
    variables = [{"name": name, "value": value} for name, value in (env or {}).items()]
    containers = [{"image": f"example.test/{image}", "args": list(args), "env": variables, **container}]
    spec = {"template": {"spec": {"containers": containers}}}
    return thing("apps/v1", "Deployment", "kube-downscaler", "kube-system", spec=spec)


def cron(start="0 8 * * *", end="0 18 * * *", count=5, zone="UTC", **more):
    metadata = {"start": start, "end": end, "desiredReplicas": str(count), "timezone": zone}
    return {"type": "cron", "metadata": metadata, **more}


def scaled_object(*triggers, name="web", annotations=None, **spec):
    spec = {"scaleTargetRef": {"name": name}, "triggers": list(triggers), **spec}
    return thing("keda.sh/v1alpha1", "ScaledObject", name, annotations=annotations, spec=spec)


def sleep_info(name="nights", namespace="shop", **spec):
    spec = {"weekdays": "1-5", "sleepAt": "20:00", "wakeUpAt": "08:00", **spec}
    return thing("kube-green.com/v1alpha1", "SleepInfo", name, namespace, spec=spec)


def pod_scaler(*ranges, name="echo", labels=None, default=1):
    """Each range is a start, an end, a zone and a count."""
    rules = [
        {"daily": {"startTime": start, "endTime": end}, "timezone": zone, "spec": {"replicas": count}}
        for start, end, zone, count in ranges
    ]
    selectors = {"app": "echo"} if labels is None else labels
    spec = {"scaleTarget": {"selectors": selectors}, "schedule": rules, "default": {"replicas": default}}
    return thing("scheduledscaling.int128.github.io/v1", "ScheduledPodScaler", name, spec=spec)


def job(schedule, size, **more):
    return {"name": f"to-{size}", "schedule": schedule, "targetSize": size, **more}


def cron_hpa(*jobs, name="web", **spec):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "jobs": list(jobs), **spec}
    return thing("autoscaling.alibabacloud.com/v1beta1", "CronHorizontalPodAutoscaler", name, spec=spec)


def cron_hpa_controller(zone="UTC", name="cronhpa"):
    container = {"image": "example.test/kubernetes-cronhpa-controller:v1", "env": [{"name": "TZ", "value": zone}]}
    return thing("apps/v1", "Deployment", name, "kube-system", spec={"template": {"spec": {"containers": [container]}}})


def imported(*objects):
    return convert(objects, NOW)


def said(result, remark):
    return "\n".join(f"{note.subject}: {note.message}" for note in result.notes if note.kind == remark)


def takers(result, name="web", namespace="shop", kind="Deployment", labels=None):
    """By the matching that a pass does."""
    found = SimpleNamespace(kind=normal_kind(kind), name=name, namespace=namespace, labels=labels or {})
    place = SimpleNamespace(labels={"kubernetes.io/metadata.name": namespace})
    return [scaler for scaler in result.scalers if any(matches(target, found, place) for target in scaler.targets)]


def counts(result, own=7, **which):
    """A workload's count at each of the instants."""
    scalers = takers(result, **which)
    if not scalers:
        return [own] * len(INSTANTS)
    [scaler] = scalers
    found = list(spans(scaler.schedule, INSTANTS[0], INSTANTS[-1] + HALF_HOUR))
    due = []
    for instant in INSTANTS:
        while found[0].end <= instant:
            found.pop(0)
        due.append(count_due(found[0].replicas, own))
    return due


def at(result, when, **which):
    [scaler] = takers(result, **which)
    return scaler.schedule.at(datetime.fromisoformat(f"{when}+00:00")).replicas


def rules(result):
    [scaler] = result.scalers
    return scaler.schedule.model_dump(mode="json", exclude_none=True)["rules"]


def assert_agrees(result, ours, theirs, zones, days=1):
    """They may part only within some days of a clock change, and only if a note says so."""
    warned = "clocks change" in said(result, "differs") or "skips or repeats" in said(result, "differs")
    for instant, our, their in zip(INSTANTS, ours, theirs, strict=True):
        if our != their:
            around = [instant - timedelta(days), instant + timedelta(days)]
            near = any(len({end.astimezone(ZoneInfo(zone)).utcoffset() for end in around}) > 1 for zone in zones)
            assert warned, (instant, our, their)
            assert near, (instant, our, their)
