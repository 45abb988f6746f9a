"""The objects of the user's files that bear on a schedule."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tidescale.errors import InputError
from tidescale.inputs import DNS_NAME, shown
from tidescale.migration.fields import Field
from tidescale.migration.notes import Notes
from tidescale.plan.kinds import BUILT_IN, DEPLOYMENT, KINDS, kind_key

HPA = "HorizontalPodAutoscaler.autoscaling"
SCALED_OBJECT = "ScaledObject.keda.sh"
SCALED_JOB = "ScaledJob.keda.sh"
SLEEP_INFO = "SleepInfo.kube-green.com"
POD_SCALER = "ScheduledPodScaler.scheduledscaling.int128.github.io"
CRON_HPA = "CronHorizontalPodAutoscaler.autoscaling.alibabacloud.com"
WORKLOAD_KINDS = tuple(kind.key for kind in KINDS if (kind.built_in or kind.in_wildcard) and kind.key != SCALED_JOB)
TOOLS_KINDS = (SCALED_OBJECT, SCALED_JOB, SLEEP_INFO, POD_SCALER, CRON_HPA)

_TOOLS_ANNOTATIONS = ("downscaler/", "autoscaling.keda.sh/")


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: str
    """A kind's key, as in `plan.kinds`."""
    namespace: str
    name: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    owned: bool
    """Whether another controller owns it."""
    placed: bool
    """Whether it names its namespace."""
    body: Field = field(compare=False)

    def __str__(self) -> str:
        return f"{self.kind.partition('.')[0]} {self.namespace}{'/' if self.namespace else ''}{self.name}"


class Inventory:
    """Of two objects with one name, the later counts, as it does for `kubectl apply`."""

    def __init__(self, objects: Iterable[Mapping[str, Any]], namespace: str, notes: Notes) -> None:
        self._kinds: dict[str, dict[tuple[str, str], Manifest]] = {}
        for number, raw in enumerate(objects, 1):
            with notes.isolating(called(raw, number)):
                if (new := _manifest(Field(raw), namespace)) is None:
                    continue
                old = self.get(new.kind, new.namespace, new.name)
                if old and (old != new or any(old.body[part] != new.body[part] for part in ("spec", "data"))):
                    notes.differs(new, "is in the files twice, with different contents. The later one counts.")
                self._kinds.setdefault(new.kind, {})[new.namespace, new.name] = new

    def get(self, kind: str, namespace: str, name: str) -> Manifest | None:
        return self._kinds.get(kind, {}).get((namespace, name))

    def of(self, *kinds: str) -> list[Manifest]:
        """In the order of their names, so that the order of the files does not change the program."""
        return [found[key] for kind in kinds for found in [self._kinds.get(kind, {})] for key in sorted(found)]

    def everything(self) -> list[Manifest]:
        return self.of(*sorted(self._kinds))

    def namespaces(self) -> list[str]:
        """Those that are in the files, or have something in them that is."""
        return sorted({found.namespace or found.name for found in self.everything()})


def literal_name(written: Field) -> str:
    """A target would read other text as a glob or a list."""
    if not DNS_NAME.fullmatch(written.text()):
        raise written.refusal(f"{shown(written.value)} is not a Kubernetes name. Correct it.")
    return written.text()


def namespace_name(written: Field) -> str:
    if "." in literal_name(written) or len(written.text()) > 63:
        raise written.refusal(f"{shown(written.value)} is not a namespace's name. Correct it.")
    return written.text()


def scale_target(autoscaler: Manifest) -> tuple[str, str]:
    """The kind and name of the workload that an autoscaler scales."""
    reference = autoscaler.body["spec"]["scaleTargetRef"]
    group = (reference["apiVersion"].text() or "apps/v1").rpartition("/")[0]
    return kind_key(reference["kind"].text() or DEPLOYMENT, group), literal_name(reference["name"])


def key_of(body: Field) -> str:
    """That of an object's kind."""
    return kind_key(body["kind"].text(), body["apiVersion"].text().rpartition("/")[0])


def _manifest(body: Field, namespace: str) -> Manifest | None:
    kind = key_of(body)
    _refuse_near_miss(kind)
    metadata = body["metadata"]
    annotations = metadata["annotations"].texts()
    needed = kind in (*WORKLOAD_KINDS, HPA, "Namespace", "ConfigMap", *TOOLS_KINDS)
    if not needed and not any(key.startswith("downscaler/") for key in annotations):
        return None
    name = literal_name(metadata["name"]) if kind in WORKLOAD_KINDS else metadata["name"].text()
    if kind == "Namespace":
        namespace, name = "", namespace_name(metadata["name"])
    elif metadata["namespace"]:
        namespace = namespace_name(metadata["namespace"])
    return Manifest(
        kind=kind,
        namespace=namespace,
        name=name,
        labels=metadata["labels"].texts(),
        annotations={key: text for key, text in annotations.items() if key.startswith(_TOOLS_ANNOTATIONS)},
        owned=any(owner["controller"].flag() for owner in metadata["ownerReferences"].entries()),
        placed=kind == "Namespace" or bool(metadata["namespace"]),
        body=Field({part: body[part].value for part in ("spec", "status", "data")}),
    )


def _refuse_near_miss(kind: str) -> None:
    """It would otherwise count as some other kind, which import does not read."""
    name, _, group = kind.partition(".")
    for built_in in BUILT_IN.values():
        if name != built_in.name and (name.lower(), group) == (built_in.name.lower(), built_in.group):
            raise InputError(f"its kind is in the wrong letter case. Write {built_in.name}.")
    # Other vendors have a CronHorizontalPodAutoscaler too.
    for known in () if kind in TOOLS_KINDS else (SCALED_OBJECT, SCALED_JOB, SLEEP_INFO, POD_SCALER):
        its_name, _, its_group = known.partition(".")
        # KEDA alone has other kinds.
        if name.lower() == its_name.lower() or group.lstrip(".") == its_group != "keda.sh":
            raise InputError(f"is not a {its_name} of {its_group}. Check its kind and its apiVersion.")


def called(raw: Mapping[str, Any], number: int) -> str:
    try:
        body = Field(raw)
        place = "/".join(filter(None, (body["metadata"][part].text()[:253] for part in ("namespace", "name"))))
        return f"{body['kind'].text()[:63]} {place or f'(object {number})'}"
    except InputError:
        return f"object {number}"
