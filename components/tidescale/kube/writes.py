"""The writes of a step. Each is conditional on the version that was read, and its reply is checked."""

import contextlib
import functools
import random
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from tidescale.kube.api_resources import AUTOSCALERS
from tidescale.kube.autoscalers import autoscaler_patch, read_autoscaler
from tidescale.kube.errors import ClusterError, OverruledError, RefusedError, StaleError
from tidescale.kube.kubeconfig import Json
from tidescale.kube.managed_fields import without_deployed
from tidescale.kube.replies import about_labels, check_labels, overruled, wrong_labels
from tidescale.plan.autoscaling import as_overruled, effective, restored
from tidescale.plan.content import Content
from tidescale.plan.downscaler import SAVED
from tidescale.plan.kinds import ByRecipe, Kind
from tidescale.plan.labels import APPLIED, FIELD_MANAGER, ORIGINAL, RECORD, STATE_LABELS, UNTIL, StateLabels, read_count
from tidescale.plan.step import Step
from tidescale.plan.workload import Autoscaler, Workload
from tidescale.schedule.instants import format_instant

if TYPE_CHECKING:
    from tidescale.kube.client import Body, Client

ATTEMPTS = 10

Result = TypeVar("Result")


class Reply(NamedTuple):
    metadata: Json
    warning: str | None = None
    whole: Json | None = None


@dataclass(frozen=True)
class Writes:
    client: "Client"
    dry_run: bool = False
    versions: dict[str, str] = field(default_factory=dict)

    def send(self, path: str, body: "Body") -> Json:
        reply = self.client.patch(path, body, FIELD_MANAGER, self.dry_run)
        self.versions[reply["metadata"].get("uid")] = reply["metadata"].get("resourceVersion")
        return reply

    def patch(self, path: str, version: str, body: Json) -> Json:
        try:
            return self.send(path, _with_metadata(body, resourceVersion=version))
        except RefusedError as error:
            if error.status in (404, 409):
                raise StaleError(str(error)) from None
            raise

    def autoscaler(self, before: Autoscaler, after: Autoscaler) -> Reply:
        path, version = AUTOSCALERS[before.kind].path(before.namespace, before.name), before.version
        if before.ownership.stripped and ORIGINAL in after.labels:
            version = self._save_first(path, version, {**after.labels, APPLIED: None})
        return self.check_autoscaler(before, after, self.patch(path, version, autoscaler_patch(before, after)))

    def check_autoscaler(self, before: Autoscaler, after: Autoscaler, reply: Json) -> Reply:
        path = AUTOSCALERS[before.kind].path(before.namespace, before.name)
        got, labels = read_autoscaler(before.kind, reply), {label: after.labels.get(label) for label in STATE_LABELS}
        if ORIGINAL in after.labels and ORIGINAL in (wrong := wrong_labels(labels, reply)):
            own = restored(after)
            bounds = "{}..{}".format(*effective(own))
            then = self._put_back(path, reply, autoscaler_patch(got, own), f"It has its own bounds back, {bounds}.")
            raise overruled(f"on its {before}, {about_labels(wrong)}", then)
        if (effective(got), got.paused_at) != (effective(after), after.paused_at):
            kept = as_overruled(before, after, got)
            done = f"Its own bounds, {kept.labels[ORIGINAL]}, are saved in {ORIGINAL}."
            asked, found = (
                "{}..{}".format(*effective(one)) + (", paused" if one.paused_at else "") for one in (after, got)
            )
            then = self._repair(path, got.uid, autoscaler_patch(got, kept), done)
            raise overruled(f"its {before} was to be {asked}, and is {found}", then)
        return Reply(reply["metadata"], check_labels(labels, reply))

    def workload(self, kind: Kind, step: Step) -> Reply:
        workload, state = step.workload, step.state
        path, version = kind.path(workload.namespace, workload.name), workload.version
        body, by_recipe = _metadata(step.labels(), step.dropped), isinstance(kind, ByRecipe)
        if step.annotate:
            body = _merged(body, {"metadata": {"annotations": dict(step.annotate)}})
        before, after = workload.content, step.content
        if before and after:
            body = _merged(before.patch_to(after), body)
        if step.skips_firing:
            # Its controller starts no firing from before the last one that it has started.
            last = {"status": {"lastScheduleTime": format_instant(datetime.now(UTC).replace(microsecond=0))}}
            version = self.patch(f"{path}/status", version, last)["metadata"]["resourceVersion"]
        if state is not None and step.replicas != workload.replicas:
            # One write, so that the count never changes without its original being saved. Where that cannot be, or
            # labels have been stripped before, the original goes first. Until the last write there is no applied
            # count, so that a pass which is cut off leaves nothing that the next could take for someone else's change.
            # Nor is there a hold on a half-done change.
            if kind.through_scale or (workload.ownership.stripped and state.original is not None):
                pending = replace(step, state=_saving(step), relabel={}).labels()
                record = before.record_beside(after) if before and after else None
                dropped = [key for key in step.dropped if key == SAVED]
                check = functools.partial(self.check_original, kind, step)
                version = self._save_first(path, version, pending, dropped, record, check)
            if kind.through_scale:
                version = self.scale(kind, workload, version, step.replicas)
            elif not by_recipe:
                body["spec"] = kind.count_patch(step.replicas)
        reply = self.check_workload(kind, step, self.patch(path, version, body))
        kept = reply.metadata.get("annotations") or {}
        if not reply.warning and (lost := [key for key, value in step.annotate.items() if kept.get(key) != value]):
            return reply._replace(warning=f"{about_labels(lost)}, so its hold has no author or reason.")
        return reply

    def check_workload(self, kind: Kind, step: Step, reply: Json) -> Reply:
        workload, state, labels = step.workload, step.state, step.labels()
        if state is None:
            self.check_original(kind, step, reply)
            return Reply(reply["metadata"], check_labels(labels, reply), reply)
        if isinstance(kind, ByRecipe) and workload.content and (after := step.content):
            self._check_recipe(kind, step, workload.content, after, reply)
            return Reply(reply["metadata"], check_labels(labels, reply), reply)
        path, got = kind.path(workload.namespace, workload.name), step.replicas
        if not kind.through_scale:
            got = kind.read_count(reply)[0]
        elif state.original is None and step.replicas != workload.replicas and not self.dry_run:
            got = kind.read_count({}, self.client.get(f"{path}/scale"))[0]

        if state.original is not None and ORIGINAL in (wrong := wrong_labels(labels, reply)):
            then = ""
            # Only the count itself can hold the original now. An autoscaler's workload is not shrunk for that.
            if got < state.original or (got > state.original and state.applied is not None):
                count = {"spec": kind.count_patch(state.original)}
                done = f"It has its own count back, {state.original}."
                then = self._put_back(f"{path}/scale" if kind.through_scale else path, reply, count, done)
            raise overruled(about_labels(wrong), then)
        if got != step.replicas:
            raise overruled(f"its count was to be {step.replicas}, and is {got}", self._keep_original(path, step, got))
        return Reply(reply["metadata"], check_labels(labels, reply), reply)

    def check_original(self, kind: Kind, step: Step, found: Json) -> None:
        """After a write that left the count alone. Raises, with the count put back, if it cost the saved original."""
        workload = step.workload
        original = read_count(workload.saved.get(ORIGINAL))
        if original is not None and ORIGINAL in workload.labels.keys() - (found["metadata"].get("labels") or ()):
            saving = _saving(step) if step.state else StateLabels(workload.owner, original)
            state = replace(saving, applied=None if workload.autoscaler else workload.replicas)
            self.check_workload(kind, replace(step, state=state, replicas=workload.replicas), found)

    def _check_recipe(self, kind: ByRecipe, step: Step, before: Content, after: Content, reply: Json) -> None:
        workload, state = step.workload, step.state or StateLabels()
        path, lost = kind.path(workload.namespace, workload.name), wrong_labels(step.labels(), reply)
        if _record_of(reply) != _record_of(after.raw):
            lost.append(RECORD)
        if state.original is not None and {ORIGINAL, RECORD} & set(lost):
            # Only the fields themselves can hold the original now.
            body = after.patch_to(after.after(state.original, StateLabels()))
            body["metadata"].get("annotations", {}).pop(RECORD, None)
            raise overruled(about_labels(lost), self._put_back(path, reply, body, "It has its own values back."))
        if wrong := after.differences(reply):
            then = self._keep_original(path, step, kind.read_count(reply)[0], before.record_beside(after))
            check = "Check with `kubectl explain` that its kind has that field"
            raise overruled(f"{' and '.join(wrong)} did not change as asked. {check}", then)

    def _keep_original(self, path: str, step: Step, got: int, record: str | None = None) -> str:
        """After a write that left the count at `got`."""
        workload, state = step.workload, step.state or StateLabels()
        by_autoscaler = state.original is not None and state.applied is None
        saving = replace(_saving(step), applied=None if by_autoscaler else got)
        # The end of the step that it is still in, so that it shows as overdue.
        until = workload.labels.get(UNTIL, step.until)
        body = _metadata(replace(step, state=saving, until=until, relabel={}).labels(), record=record)
        return self._repair(path, workload.uid, body, f"Its own count, {saving.original}, is saved in {ORIGINAL}.")

    def scale(self, kind: Kind, workload: Workload, version: str, replicas: int) -> str:
        """For a workload whose original is saved. Returns the new version."""
        path = f"{kind.path(workload.namespace, workload.name)}/scale"
        reply = self.patch(path, version, {"spec": {"replicas": replicas}})
        if (got := (reply.get("spec") or {}).get("replicas", 0)) != replicas:
            raise overruled(f"its count was to be {replicas}, and is {got}")
        return str(reply["metadata"]["resourceVersion"])

    def put_labels_back(self, path: str, before: Workload | Autoscaler, version: str) -> None:
        record = before.annotations.get(RECORD) if isinstance(before, Workload) else None
        body = _metadata({label: before.labels.get(label) for label in STATE_LABELS}, record=record)
        self.patch(path, version, body)

    def _save_first(
        self,
        path: str,
        version: str,
        labels: Mapping[str, str | None],
        dropped: Sequence[str] = (),
        record: str | None = None,
        check: Callable[[Json], object] = lambda _: None,
    ) -> str:
        reply = self.patch(path, version, _metadata(labels, dropped, record))
        check(reply)
        check_labels(labels, reply)
        if record and _record_of(reply) != record:
            raise overruled(about_labels([RECORD]))
        return str(reply["metadata"]["resourceVersion"])

    def _put_back(self, path: str, reply: Json, body: Json, done: str) -> str:
        """Write the original into the fields themselves, apart from any that a deploy has set since that reply."""
        uid = reply["metadata"]["uid"]

        def attempt(is_retry: bool) -> str:
            found = self.client.get(path) if is_retry else reply
            rest = without_deployed(body, reply, found)
            self.patch(path, found["metadata"]["resourceVersion"], _with_metadata(rest, uid=uid))
            return done if rest == body else "A deploy has changed it since, and what that set stays."

        if not self.dry_run:
            with contextlib.suppress(ClusterError):
                return retry_on_conflict(attempt)
        return self._repair(path, uid, body, done)

    def _repair(self, path: str, uid: str, body: Json, done: str) -> str:
        """Whatever the version, as a controller has updated the object by now, and the original is nowhere else."""
        if self.dry_run:
            return ""
        try:
            retry_on_conflict(lambda _: self.send(path, _with_metadata(body, uid=uid)), statuses=(409,))
        except ClusterError as error:
            raise OverruledError(
                f"the write did not take, and the one that was to keep the original safe failed: {error} "
                f"See to it by hand that this holds: {done}"
            ) from None
        return done


def retry_on_conflict(attempt: Callable[[bool], Result], statuses: Container[int] = (), lead: str = "") -> Result:
    """`attempt` is told whether it is a retry. A `StaleError` is a conflict, and so are the `statuses`."""
    for count in range(ATTEMPTS):
        try:
            return attempt(count > 0)
        except StaleError:
            pass
        except RefusedError as error:
            if error.status not in statuses or count == ATTEMPTS - 1:
                raise
        # So as not to keep meeting the same other writer.
        time.sleep(random.uniform(0, 0.02 * count))
    raise ClusterError(f"{lead}it changed under each of {ATTEMPTS} writes. Find what keeps updating it, and run again.")


def _saving(step: Step) -> StateLabels:
    """The marks that keep the original, and its owner, while the count is not yet what the step wants."""
    state = step.state or StateLabels()
    return StateLabels(state.owner or step.workload.owner, step.replicas if state.original is None else state.original)


def _metadata(labels: Mapping[str, str | None], dropped: Sequence[str] = (), record: str | None = None) -> Json:
    annotations = dict.fromkeys(dropped) | ({RECORD: record} if record else {})
    return {"metadata": {"labels": labels} | ({"annotations": annotations} if annotations else {})}


def _merged(one: Json, other: Json) -> Json:
    """Two merge patches as one."""
    both = {key: _merged(one[key], part) for key, part in other.items() if isinstance(one.get(key), dict)}
    return one | other | both


def _record_of(raw: Json) -> str | None:
    return (raw["metadata"].get("annotations") or {}).get(RECORD)


def _with_metadata(body: Json, **fields: str) -> Json:
    return {**body, "metadata": {**body.get("metadata", {}), **fields}}
