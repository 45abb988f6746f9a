"""A published scaler's record: the ConfigMap with its spec. It is a stored format."""

import functools
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AwareDatetime, Field, StrictBool

from tidescale.errors import InputError, TidescaleError, printable
from tidescale.inputs import DNS_NAME, InputModel, listed, under
from tidescale.kube.identity import Identity
from tidescale.kube.kubeconfig import Json
from tidescale.plan.presets import read_presets
from tidescale.plan.spec import Declared, ScalerSpec
from tidescale.plan.target import Target, stored_target
from tidescale.schedule import Schedule, parse_duration
from tidescale.schedule.durations import format_duration
from tidescale.schedule.instants import format_instant

FORMAT = 1
LABEL = "tidescale/record"
"""`spec` on a record, and `status` on the ConfigMap beside it."""
KEY = "spec.json"
REPUBLISH = "`pulumi up --refresh` on its stack writes it again."

_Read = TypeVar("_Read")


class RecordError(TidescaleError):
    """A record cannot be followed."""


@dataclass(frozen=True)
class Former:
    """The targets before the last edit. What only they match is Pulumi's to hand over or release, until then."""

    targets: tuple[Target, ...]
    until: datetime


@dataclass(frozen=True)
class Record:
    spec: ScalerSpec
    stack: str
    cluster: Identity
    former: Former | None = None
    version: str = field(default="", compare=False)
    """Of the ConfigMap that it was read from."""
    read_at: float = field(default_factory=time.monotonic, compare=False)

    @property
    def name(self) -> str:
        return record_name(self.spec.owner)


def record_name(owner: str) -> str:
    """It has no dot, so a status, which a runner may write, can never pass for a record."""
    return re.sub(r"[^a-z0-9]+", "-", owner.lower()).strip("-")


def write_record(record: Record) -> str:
    spec, former = record.spec, record.former
    fields = {
        "format": FORMAT,
        "name": spec.name,
        "owner": spec.owner,
        "stack": record.stack,
        "cluster": vars(record.cluster) | {"authorities": sorted(record.cluster.authorities)},
        "schedule": _stored(spec.schedule),
        # An older runner refuses these keys, and follows a record without them.
        "presets": {name: _stored(spec.presets[name]) for name in sorted(spec.presets)} or None,
        "custom_hours": spec.custom_hours or None,
        "targets": list(map(stored_target, spec.targets)),
        "grace": format_duration(spec.grace) if spec.grace else None,
        "ready_timeout": format_duration(spec.ready_timeout),
        "headless_services": spec.headless_services,
        "declared": spec.declared and vars(spec.declared),
        "balancer_service": spec.balancer_service,
        "events": spec.events,
        "correlation_id": spec.correlation_id or None,
        "former": former and {"targets": [*map(stored_target, former.targets)], "until": format_instant(former.until)},
    }
    return json.dumps({key: value for key, value in fields.items() if value is not None}, indent=1)


def _stored(schedule: Schedule) -> Json:
    return schedule.model_dump(mode="json", exclude_none=True)


def read_record(raw: Json, cluster: Identity) -> Record:
    """From its ConfigMap, which was found in that cluster. Raises `RecordError`."""
    metadata = raw["metadata"]
    lead = f"the record {metadata['namespace']}/{metadata['name']}"
    try:
        fields = json.loads((raw.get("data") or {})[KEY])
        if isinstance(found := fields["format"], int) and found > FORMAT:
            raise RecordError(
                f"{lead} is in format {found}, and this tidescale reads up to format {FORMAT}, so nothing was scaled "
                "for it. Upgrade tidescale here to the version that published it."
            )
        record = _Fields.model_validate(fields).record(metadata["resourceVersion"])
    except InputError as error:
        cause = listed([printable(str(problem)).rstrip(".") for problem in error.problems], 3)
        fix = "If a later tidescale published it, upgrade tidescale here. Otherwise"
        raise RecordError(f"{lead} cannot be read, so nothing was scaled for it: {cause}. {fix} {REPUBLISH}") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        cause = f"it has no {KEY} with a JSON object that names its format"
        raise RecordError(f"{lead} cannot be read, so nothing was scaled for it: {cause}. {REPUBLISH}") from None
    if difference := record.cluster.difference(cluster):
        raise RecordError(
            f"{lead} was published for the cluster at {printable(record.cluster.server)}, and this is another "
            f"cluster: {difference}. Nothing was scaled for it. Delete this copy; or, if the cluster was rebuilt, "
            "accept it with `TIDESCALE_REBIND=1 pulumi up`."
        )
    if record.name != metadata["name"]:
        raise RecordError(f"{lead} is a copy of {record.name}, so nothing was scaled for it. Delete the copy.")
    return record


_Name = Annotated[str, Field(pattern=f"^{DNS_NAME.pattern}$")]


class _Cluster(InputModel):
    server: str
    uid: str | None = None
    authorities: tuple[str, ...] = ()


class _Declared(InputModel):
    replicas: Annotated[int, Field(strict=True, ge=0, lt=2**31)] | None = None
    settled_on: str | None = None
    retained: StrictBool = False


class _Former(InputModel):
    targets: tuple[Target, ...]
    until: AwareDatetime


class _Fields(InputModel):
    format: Annotated[int, Field(strict=True, ge=1)]
    name: str
    owner: Annotated[str, Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$")]
    stack: str
    cluster: _Cluster
    schedule: dict[str, Any]
    presets: dict[str, Any] | None = None
    custom_hours: StrictBool = False
    targets: Annotated[tuple[Target, ...], Field(min_length=1)]
    grace: str | None = None
    ready_timeout: str
    headless_services: _Name | None = None
    declared: _Declared | None = None
    balancer_service: _Name | None = None
    events: StrictBool
    correlation_id: str = ""
    former: _Former | None = None

    def record(self, version: str) -> Record:
        spec = ScalerSpec(
            name=self.name,
            owner=self.owner,
            targets=self.targets,
            schedule=_field("schedule", _schedule, self.schedule),
            presets=_field("presets", lambda stored: read_presets(stored, _schedule), self.presets),
            custom_hours=self.custom_hours,
            grace=_duration(self.grace or ScalerSpec.grace),
            ready_timeout=_duration(self.ready_timeout),
            headless_services=self.headless_services,
            declared=Declared(**dict(self.declared)) if self.declared else None,
            balancer_service=self.balancer_service,
            events=self.events,
            correlation_id=self.correlation_id,
        )
        former = Former(self.former.targets, self.former.until) if self.former else None
        return Record(spec, self.stack, Identity(**dict(self.cluster)), former, version)


_duration = functools.lru_cache(maxsize=64)(parse_duration)


def _field(name: str, read: Callable[[Any], _Read], stored: object) -> _Read:
    try:
        return read(stored)
    except InputError as error:
        raise InputError(under((name,), error)) from None


def _schedule(stored: object) -> Schedule:
    return _schedule_in(json.dumps(stored))


@functools.lru_cache(maxsize=256)
def _schedule_in(text: str) -> Schedule:
    """Many scalers share one."""
    return Schedule.model_validate(json.loads(text))
