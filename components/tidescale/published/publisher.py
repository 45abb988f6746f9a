"""Writes a scaler's record, and removes it. That is for Pulumi's commands alone."""

import contextlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from tidescale.engine.engine import Engine, Mode
from tidescale.engine.report import Report
from tidescale.errors import TidescaleError
from tidescale.kube.api_resources import NAMESPACES
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, MissingRightError, RefusedError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.refusals import without_advice
from tidescale.kube.writes import retry_on_conflict
from tidescale.plan.labels import FIELD_MANAGER
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.step import Step
from tidescale.plan.target import Target
from tidescale.published import ledgers
from tidescale.published.last_pass import SUFFIX, LastPass
from tidescale.published.ledgers import LedgerError, Ledgers
from tidescale.published.record import KEY, LABEL, Former, Record, RecordError, read_record, record_name, write_record
from tidescale.published.records import Records
from tidescale.savings.rates import rates_after

if TYPE_CHECKING:
    from tidescale.kube.client import Client

_HAND_OVER = timedelta(minutes=10)
"""How long an update may take to reach the scaler that is to have what another has let go of."""

_Label = tuple[str, str]
_SPEC, _STATUS, _LEDGER = (LABEL, "spec"), (LABEL, "status"), (ledgers.LABEL, "true")


@dataclass(frozen=True)
class Publisher:
    records: Records
    name: str
    """Of the record."""

    def is_current(self, record: Record) -> bool:
        raw = self._find(self.name)
        return _says(raw, self._read(raw), record) and self._find(self.name + SUFFIX) is not None

    def publish(self, record: Record) -> tuple[Target, ...] | None:
        """If it had to write, returns the targets that a direct pass may have followed until now."""

        def attempt(_: bool) -> tuple[Target, ...] | None:
            raw = self._find(self.name)
            old = self._read(raw)
            former = _former(old, record)
            if old and _says(raw, old, record) and old.former == former:
                return None
            data = {KEY: write_record(replace(record, former=former))}
            if raw is None:
                self._create(self.name, _SPEC, data)
                self._create_status()
                with contextlib.suppress(ClusterError):  # the pass warns of that
                    self._create_ledger()
                return ()
            metadata = {"resourceVersion": raw["metadata"]["resourceVersion"], "labels": _labels(_SPEC)}
            body = {"metadata": metadata, "data": data}
            self._check(self._client.patch(self.records.path(self.name), body, FIELD_MANAGER), _SPEC, data)
            return (*old.spec.targets, *(old.former.targets if old.former else ())) if old else ()

        return retry_on_conflict(attempt, statuses=(409,))

    def note(self, record: Record, report: Report) -> tuple[str, ...]:
        """A pass of Pulumi's, in the ledger and the status. Returns warnings."""
        last, earlier = LastPass.of(report, "pulumi", report.all_failures()), self.records.find_last_pass(self.name)
        with contextlib.suppress(ClusterError):
            if self._find(self.name + ledgers.SUFFIX) is None:
                self._create_ledger()
        rates = rates_after(report.steps, record.spec.owner)
        last, warnings = Ledgers(self.records).count(record, report, rates, last, earlier, opens=True)
        if not self.records.note(self.name, last):
            self._create_status()
            self.records.note(self.name, last)
        return warnings

    def withdraw(self, now: datetime) -> tuple[Target, ...] | None:
        old = self._read(raw := self._find(self.name))
        # A ledger that stays open shows the rest of its time as unknown, which holds no destroy up.
        with contextlib.suppress(ClusterError, LedgerError):
            if raw:
                steps = self._observe(old, now) if old else ()
                Ledgers(self.records).close(self.name, now, self.records.find_last_pass(self.name), steps)
        for name in (self.name + SUFFIX, self.name) if raw or self._find(self.name + SUFFIX) else ():
            try:
                self._client.delete(self.records.path(name))
            except RefusedError as error:
                if error.status != 404:
                    raise
        return old.spec.targets if old else () if raw else None

    def _observe(self, record: Record, now: datetime) -> tuple[Step, ...]:
        """No further pass will enter a `wake` or a `sleep` that came after the last one."""
        engine, scaler = Engine().knowing([], now), self.records.stored(record)
        try:
            return engine.run(scaler, now, Mode.OBSERVE, cache=self.records.cluster).steps
        except TidescaleError:
            return ()

    @property
    def _client(self) -> "Client":
        return self.records.cluster.client

    def _find(self, name: str) -> Json | None:
        return self._client.find(self.records.path(name))

    def _read(self, raw: Json | None) -> Record | None:
        """The stack is the truth, so whatever cannot be read is written over."""
        with contextlib.suppress(RecordError):
            return read_record(raw, self.records.cluster.identity) if raw else None
        return None

    def _create_status(self) -> None:
        self._create_if_missing(self.name + SUFFIX, _STATUS)

    def _create_ledger(self) -> None:
        self._create_if_missing(self.name + ledgers.SUFFIX, _LEDGER)

    def _create_if_missing(self, name: str, label: _Label) -> None:
        try:
            self._create(name, label, {})
        except RefusedError as error:
            if error.status != 409:
                raise

    def _create(self, name: str, part: _Label, data: Json) -> None:
        body = {"metadata": {"name": name, "labels": _labels(part)}, "data": data}
        try:
            reply = self._client.create(self.records.path(), body)
        except RefusedError as error:
            # Nobody has a Role in a namespace that does not exist.
            if not (error.status == 404 or (isinstance(error, MissingRightError) and self._lacks_namespace())):
                raise
            self._create_namespace()
            reply = self._client.create(self.records.path(), body)
        self._check(reply, part, data)

    def _lacks_namespace(self) -> bool:
        with contextlib.suppress(MissingRightError):
            return self._client.find(NAMESPACES.path(EVERYTHING, self.records.namespace)) is None
        return False

    def _create_namespace(self) -> None:
        name = self.records.namespace
        try:
            self._client.create(NAMESPACES.path(EVERYTHING), {"metadata": {"name": name}})
        except RefusedError as error:
            if error.status != 409:
                raise ClusterError(
                    f"the namespace {name} does not exist, and cannot be created: "
                    f"{without_advice(error).rstrip('.')}. Have an administrator run "
                    f'`kubectl create namespace {name}`, or name one that exists, as in publish="platform".'
                ) from None

    def _check(self, reply: Json, part: _Label, data: Json) -> None:
        metadata = reply["metadata"]
        if "deletionTimestamp" in metadata:
            raise ClusterError(f"the ConfigMap {metadata['name']} is being deleted. Remove its finalizers.")
        if (metadata.get("labels") or {}).get(part[0]) != part[1] or not data.items() <= (
            reply.get("data") or {}
        ).items():
            raise ClusterError(
                f"the API server did not keep what was written to the ConfigMap {metadata['name']}. Have mutating "
                f"admission webhooks and policies leave its data and its label {part[0]} alone."
            )


def publisher_of(cluster: Cluster, namespace: str, owner: str) -> Publisher:
    return Publisher(Records(cluster, namespace), record_name(owner))


def withdraw(cluster: Cluster, namespace: str, owner: str, now: datetime) -> tuple[Target, ...] | None:
    """Remove a scaler's record. If there was one, returns its targets."""
    try:
        return publisher_of(cluster, namespace, owner).withdraw(now)
    except ClusterError as error:
        raise ClusterError(explained(f"cannot remove its record from the namespace {namespace}", error)) from None


def explained(lead: str, error: ClusterError) -> str:
    if isinstance(error, MissingRightError):
        rights = "the rights to get, create, patch and delete configmaps there"
        return f"{lead}: {without_advice(error)}. Create that namespace if it is missing, and grant {rights}."
    return f"{lead}: {error}"


def _says(raw: Json | None, found: Record | None, record: Record) -> bool:
    if raw is None or found is None or "deletionTimestamp" in raw["metadata"]:
        return False
    is_labelled = LABEL in (raw["metadata"].get("labels") or ())
    return is_labelled and write_record(replace(found, former=None)) == write_record(record)


def _former(old: Record | None, new: Record) -> Former | None:
    if old is None:
        return None
    now = datetime.now(UTC).replace(microsecond=0)
    running = old.former if old.former and old.former.until > now else None
    if not (dropped := [target for target in old.spec.targets if target not in new.spec.targets]):
        return running
    earlier = (one for one in (running.targets if running else ()) if one not in dropped)
    return Former((*dropped, *earlier), now + _HAND_OVER)


def _labels(part: _Label) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": FIELD_MANAGER, part[0]: part[1]}
