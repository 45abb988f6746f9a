"""Resources as the Pulumi CLI shows them to an analyzer. test_pack.py holds these shapes to the real thing."""

from dataclasses import dataclass
from datetime import UTC, datetime

from tidescale import Schedule, Target
from tidescale.plan.labels import DECLARED_BY
from tidescale.policy.configuration import read_configuration
from tidescale.policy.reading import OWNER, SCALING, Resource, read_declaration
from tidescale.policy.review import Review

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
EVENING = "first on Mon 2027-01-04 19:00+00:00, when no rule applies"


def secret(value):
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value}


def schedule(default, *rules, timezone="UTC"):
    return Schedule(timezone=timezone, default=default, rules=rules).model_dump(mode="json", exclude_none=True)


def by_day(replicas, default, start="07:30", end="19:00"):
    return schedule(default, {"name": "office", "days": "mon-fri", "start": start, "end": end, "replicas": replicas})


def target(namespace="staging", name="*", **fields):
    fields = {"namespace": None if "namespace_selector" in fields else namespace, **fields}
    fields["name"] = None if "selector" in fields else name
    return Target.model_validate(fields).model_dump(mode="json", exclude_none=True)


def urn(type_, name, parent=None):
    return f"urn:pulumi:test::shop::{f'tidescale:index:{parent}$' if parent else ''}{type_}::{name}"


def scaler(name, due, *targets, **inputs):
    inputs = {"schedule": due, "targets": list(targets) or [target(name)], **inputs}
    return Resource(urn(SCALING, name, "ScheduledScaler"), inputs)


def thing(type_, name, spec=None, namespace="staging", labels=None, parent=None, **options):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return Resource(urn(f"kubernetes:{type_}", name, parent), {"metadata": metadata, "spec": spec}, **options)


def workload(name, replicas=None, kind="Deployment", container=None, spec=None, **fields):
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, **(container or {})}]}}
    fields.setdefault("ignore_changes", ["spec.replicas"])
    return thing(f"apps/v1:{kind}", name, {"replicas": replicas, "template": pod, **(spec or {})}, **fields)


def declared(name, due, replicas, kind="Deployment", namespace="staging", parent=None, targets=UNKNOWN, **fields):
    """In a first preview, a component's targets are often unknown."""
    parent = parent or f"Scaled{kind}"
    inputs = {"schedule": due, "targets": targets, "declared": {"replicas": replicas}}
    made = workload(name, 0, kind, namespace=namespace, parent=parent, labels={DECLARED_BY: UNKNOWN}, **fields)
    intent = {"intended_schedule": due, "intended_replicas": replicas, "intended_namespace": namespace}
    return [Resource(urn(OWNER, name, parent), intent), made, Resource(urn(SCALING, name, parent), inputs)]


def balancer(name, due, backend=None, host=None, **fields):
    """In front of a component's pods, or of a Service by its name."""
    parent = "ScaledLoadBalancer"
    spec = {"clusterIP": "None", "selector": {"app": backend}}
    services = [thing("core/v1:Service", f"{name}-80", spec, parent=parent)] if backend else []
    config = f"    server-template pod 32 {host}.staging.svc.cluster.local:80 check" if host else UNKNOWN
    routes = Resource(urn("kubernetes:core/v1:ConfigMap", name, parent), {"data": {"haproxy.cfg": config}})
    owner, *rest = declared(name, due, 2, parent=parent, **fields)
    return [owner, *services, routes, *rest]


@dataclass
class PolicyResult:
    early: list
    """The violations that were reported before the end, and so before a write."""
    violations: list
    unchecked: list
    notice: list


def run_policy(policy, *resources, stack="test", config=None, **settings):
    given = {"all": "disabled", "not-checked": "advisory", policy: {"enforcementLevel": "mandatory", **settings}}
    review = Review(stack, read_configuration(given | (config or {})))
    early = []
    for entry in resources:
        for resource in entry if isinstance(entry, list) else [entry]:
            if declaration := read_declaration(resource, NOW):
                early += [str(violation) for _, violation in review.add(declaration)]
    late = [str(violation) for _, violation in review.finish()]
    return PolicyResult(early, early + late, [reason for _, reason, _ in review.not_checked()], review.notice())


def outcome(result):
    return "fails" if result.violations else "not checked" if result.unchecked else "passes"
