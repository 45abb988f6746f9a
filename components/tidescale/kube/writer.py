"""Changes a cluster: the order of a step's writes, and what follows them."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tidescale.kube.api_resources import AUTOSCALERS, CONFIG_MAPS, EVENTS
from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, RefusedError, UnreachableError, is_forbidden
from tidescale.kube.events import as_warning, event_for, warning_name
from tidescale.kube.kubeconfig import Json
from tidescale.kube.managed_fields import mending_patch, read_ownership
from tidescale.kube.workloads import read_workload
from tidescale.kube.writes import Reply, Writes, retry_on_conflict
from tidescale.plan.autoscaling import only_describes, was_overruled
from tidescale.plan.headless import Definitions
from tidescale.plan.kinds import APIResource, Kind
from tidescale.plan.labels import DECLARED_BY, FIELD_MANAGER, ORIGINAL, StateLabels
from tidescale.plan.step import Action, Step
from tidescale.plan.workload import Autoscaler, Workload


class ClusterWriter:
    races_deploys = False
    """Whether Pulumi may be deploying a declared workload meanwhile."""
    shares_lists = True
    """Whether later passes plan from lists that are older than its writes."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._client, self._writes = cluster, cluster.client, Writes(cluster.client)

    @property
    def versions(self) -> dict[str, str]:
        """Of the objects that it has written, by UID."""
        return self._writes.versions

    def admit(self, step: Step) -> Step | None:
        """The step to take in the place of one that was planned. None leaves its workload out of the pass."""
        return step

    def doubt(self, since: float) -> None:
        """A wait ended then, on the monotonic clock, so what was known of the scaler before may be out of date."""

    def may_go_on(self) -> bool:
        """False once it refuses every write, so that no wait is worth finishing."""
        return True

    def write(self, step: Step) -> str | None:
        """Raises `StaleError` if an object has changed or gone since it was read.

        Returns what was left undone, where that must not keep a count from being written.
        """
        workload, autoscaler = step.workload, step.workload.autoscaler
        undone = []
        # The bounds first, or the autoscaler would undo a count that is outside its old ones.
        if autoscaler:
            reply = None
            if step.writes_autoscaler and step.autoscaler:
                try:
                    reply = self._writes.autoscaler(autoscaler, step.autoscaler)
                    if self.shares_lists:
                        self.cluster.remember(autoscaler, replace(step.autoscaler, managers=((), ())), reply.metadata)
                except RefusedError as error:
                    if not (is_forbidden(error) and only_describes(autoscaler, step.autoscaler)):
                        raise
                    undone.append(f"the labels of its {autoscaler} are out of date: {error}")
            after = step.autoscaler if reply and step.autoscaler else autoscaler
            check = functools.partial(self._writes.check_autoscaler, autoscaler, after)
            undone += self._finish(AUTOSCALERS[autoscaler.kind], autoscaler, reply, check)
        if not workload.stands_in:
            reply, kind = None, _kind_of(self.cluster, workload)
            if step.writes_workload:
                reply = self._writes.workload(kind, step)
            if reply and self.shares_lists:
                as_created = workload.as_created and step.replicas == workload.replicas
                bare = replace(step.result, managers=(), autoscaler=None, named_pods=None, as_created=as_created)
                if workload.content and reply.whole:
                    bare = read_workload(workload.content.served, reply.whole)
                self.cluster.remember(workload, bare, reply.metadata)
            undone += self._finish(kind, workload, reply, functools.partial(self._check_again, kind, step))
        return " ".join(undone) or None

    def check_lost_reply(self, step: Step, fresh: Workload) -> None:
        """Raises, with the original made safe, if `fresh` shows that our write arrived and was overruled."""
        workload, before, after = step.workload, step.workload.autoscaler, step.autoscaler
        if before and after and fresh.autoscaler and was_overruled(before, after, fresh.autoscaler):
            path = AUTOSCALERS[before.kind].path(before.namespace, before.name)
            self._writes.check_autoscaler(before, after, self._client.get(path))
        if (is_half_done := step.was_overruled(fresh)) or step.stripped_original(fresh):
            kind = _kind_of(self.cluster, workload)
            check = self._writes.check_workload if is_half_done else self._writes.check_original
            check(kind, step, self._client.get(kind.path(workload.namespace, workload.name)))

    def put_labels_back(self, before: Workload | Autoscaler, version: str) -> None:
        """For an object whose count or bounds are, in that version, again as they were before our write."""
        kind = AUTOSCALERS[before.kind] if isinstance(before, Autoscaler) else self.cluster.kind(before.kind)
        self._writes.put_labels_back(kind.path(before.namespace, before.name), before, version)

    def scale(self, workload: Workload, replicas: int) -> None:
        """Through `/scale` alone, which few webhooks see. Its labels stay as they are."""
        self._writes.scale(self.cluster.kind(workload.kind), workload, workload.version, replicas)

    def mend(self, workload: Workload) -> str | None:
        return self.write(Step(workload, Action.SKIP, "", workload.replicas))

    def write_definitions(self, definitions: Definitions, entries: Mapping[str, str]) -> None:
        path, reply = CONFIG_MAPS.path(definitions.namespace, definitions.name), None
        if entries:
            reply = Reply(self._writes.patch(path, definitions.version, {"data": entries})["metadata"])
        if undone := self._finish(CONFIG_MAPS, definitions, reply):
            raise ClusterError(undone[0])

    def leave_events(
        self, messages: Sequence[tuple[Workload, str]], reason: str, correlation_id: str, warning: bool = False
    ) -> str | None:
        """Returns why some could not be written, which fails nothing. A `warning` is left only once."""
        refusals: dict[str | None, ClusterError] = {}
        recent = self.cluster.recent_warnings
        if warning:
            recent.forget_old()
            messages = [one for one in messages if warning_name(*one) not in recent]

        def warn(path: str, event: Json, name: str) -> None:
            try:
                self._client.create_once(path, as_warning(event, name))
            except RefusedError as error:
                if error.status != 409:
                    raise
            recent.add(name)

        def leave(message: tuple[Workload, str]) -> None:
            workload, text = message
            if workload.stands_in or workload.namespace in refusals or None in refusals:
                return
            try:
                event = event_for(self.cluster.kind(workload.kind), workload, text, correlation_id, reason)
                if warning:
                    warn(EVENTS.path(workload.namespace), event, warning_name(workload, text))
                else:
                    self._client.create_once(EVENTS.path(workload.namespace), event)
            except ClusterError as error:
                refusals[None if isinstance(error, UnreachableError) else workload.namespace] = error

        self.cluster.each(leave, messages)
        return next(map(str, refusals.values()), None)

    def give_up_fields(self, workload: Workload) -> None:
        """Leave a workload that outlives its component to whoever declares it next, without a conflict."""
        path = self.cluster.kind(workload.kind).path(workload.namespace, workload.name)

        def attempt(_: bool) -> None:
            metadata = (self._client.find(path) or {}).get("metadata", {})
            if metadata.get("uid") == workload.uid and "deletionTimestamp" not in metadata:
                others = [one for one in metadata.get("managedFields") or () if one.get("manager") != FIELD_MANAGER]
                changes = {"managedFields": others, "labels": {DECLARED_BY: None}}
                self._writes.patch(path, metadata["resourceVersion"], {"metadata": changes})

        retry_on_conflict(attempt, lead=f"{workload} is released, but still has the label {DECLARED_BY}, because ")

    def _check_again(self, kind: Kind, step: Step, found: Json) -> None:
        """A step that only mends was to leave the labels as they are."""
        with contextlib.suppress(ValueError):  # labels that could not be read held no original
            state = step.state or StateLabels.read(step.workload.saved)
            self._writes.check_workload(kind, replace(step, state=state), found)

    def _finish(
        self,
        kind: APIResource,
        known: Workload | Autoscaler | Definitions,
        reply: Reply | None,
        check: Callable[[Json], object] = lambda _: None,
    ) -> list[str]:
        """Put its `managedFields` right. Returns what is left undone.

        That write meets admission too. If it has cost the saved original, `check` gets the object, and raises.
        """
        undone = [reply.warning] if reply and reply.warning else []
        path, seen = kind.path(known.namespace, known.name), []

        def attempt(is_retry: bool) -> None:
            seen.append(reply.metadata if reply and not is_retry else self._client.get(path)["metadata"])
            if operations := mending_patch(seen[-1], known.ownership.applied):
                seen.append(self._writes.send(path, operations)["metadata"])

        try:
            if reply or known.ownership.needs_mending:
                # A test that fails is a 422, as the entries are sorted by the time of their last write.
                retry_on_conflict(attempt, statuses=(409, 422))
        except ClusterError as error:
            if not (isinstance(error, RefusedError) and error.status == 404):
                risk = "a deploy may conflict with tidescale or erase a hold"
                undone.append(f"its managedFields could not be put right, so {risk}: {error}")
        if len(seen) > 1 and ORIGINAL in (seen[0].get("labels") or ()) and read_ownership(seen[-1]).stripped:
            check(self._client.get(path))
        return undone


def dry_run(cluster: Cluster, step: Step) -> None:
    """Raises as a write would, since it goes through admission, but leaves everything as it is."""
    workload, dry = step.workload, Writes(cluster.client, dry_run=True)
    if step.writes_autoscaler and workload.autoscaler and step.autoscaler:
        dry.autoscaler(workload.autoscaler, step.autoscaler)
    if step.writes_workload:
        dry.workload(_kind_of(cluster, workload), step)


def _kind_of(cluster: Cluster, workload: Workload) -> Kind:
    return workload.content.kind if workload.content else cluster.kind(workload.kind)
