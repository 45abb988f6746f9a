"""Reads the records of one namespace, and writes the statuses beside them."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from tidescale.engine.stored import History, StoredScaler
from tidescale.kube.api_resources import CONFIG_MAPS
from tidescale.kube.cluster import Cluster
from tidescale.kube.connection import ClusterRef
from tidescale.kube.errors import ClusterError, MissingRightError, RefusedError, WrongClusterError
from tidescale.kube.identity import Identity
from tidescale.kube.kubeconfig import Json
from tidescale.kube.refusals import without_advice
from tidescale.kube.single_flight import SingleFlight
from tidescale.plan.labels import FIELD_MANAGER
from tidescale.plan.target import scopes
from tidescale.published import last_pass
from tidescale.published.last_pass import SUFFIX, LastPass, read_last_pass, write_last_pass
from tidescale.published.record import LABEL, REPUBLISH, Record, RecordError, read_record, record_name


@dataclass(frozen=True)
class Entry:
    """One of the namespace's ConfigMaps, as it was read."""

    name: str
    content: Record | LastPass | RecordError | None


@dataclass(frozen=True)
class Listing:
    records: tuple[Record, ...] = ()
    """In the order of their scalers' names."""
    last_passes: dict[str, LastPass] = field(default_factory=dict)
    """By the record's name, and likewise `problems`."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why records cannot be followed."""
    others: tuple[Record, ...] = ()
    """Those that were not chosen."""


@dataclass(frozen=True)
class Records:
    cluster: Cluster
    namespace: str
    chosen: Sequence[str] = ()
    """Scalers' names, globs of those, or owner ids. Without any, all."""

    @functools.cached_property
    def _identities(self) -> SingleFlight[None, Identity]:
        return SingleFlight(lambda _: self.cluster.read_identity())

    def check_cluster(self, since: float) -> None:
        """That the address led to the same cluster at some moment after `since`, as a tunnel may be moved."""
        try:
            found = self._identities.get(None, since)
        except ClusterError:
            self._identities.clear()
            raise
        if difference := self.cluster.identity.difference(found):
            raise WrongClusterError(
                f"the cluster at {found.server} is no longer the one that this command began with: {difference}. "
                "Nothing was scaled there. If the new cluster is the right one, start the command again."
            )

    def errors_in(self, listing: Listing) -> list[str]:
        """For a command that runs once, to which no record at all is an error too."""
        if listing.records or listing.problems:
            return list(listing.problems.values())
        return [
            f"the namespace {self.namespace} of the cluster at {self.cluster.identity.server} has no records. Give a "
            "scaler publish=True and run `pulumi up`; or name the namespace of the records with --published."
        ]

    def read(self) -> Listing:
        try:
            return self.listing(self.cluster.client.list(self.path(), self.entry, selector=LABEL))
        except MissingRightError as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: ClusterError) -> ClusterError:
        cause = without_advice(error)
        return ClusterError(f"cannot read the records: {cause}. `tidescale rbac --published` prints the roles.")

    def find(self, name: str) -> Record | None:
        """As it is now. Raises `RecordError` and `ClusterError`."""
        raw = self.cluster.client.find(self.path(name))
        return read_record(raw, self.cluster.identity) if raw and _lasts(raw) else None

    def find_last_pass(self, name: str) -> LastPass | None:
        raw = self.cluster.client.find(self.path(name + SUFFIX))
        return read_last_pass(raw) if raw else None

    def note(self, name: str, last: LastPass) -> bool:
        """Returns whether there was a status to write to. Only Pulumi makes one, so a runner need create nothing."""
        body = {"data": {last_pass.KEY: write_last_pass(last)}}
        try:
            self.cluster.client.patch(self.path(name + SUFFIX), body, FIELD_MANAGER)
        except RefusedError as error:
            if error.status != 404:
                raise
            return False
        return True

    def entry(self, raw: Json) -> Entry | None:
        if not _lasts(raw):
            return None
        if (name := raw["metadata"]["name"]).endswith(SUFFIX):
            return Entry(name, read_last_pass(raw))
        try:
            return Entry(name, read_record(raw, self.cluster.identity))
        except RecordError as error:
            return Entry(name, error.with_traceback(None))

    def listing(self, entries: Iterable[Entry | None]) -> Listing:
        found = {entry.name: entry.content for entry in entries if entry}
        records = [one for one in found.values() if isinstance(one, Record)]
        problems = {name: str(one) for name, one in found.items() if isinstance(one, RecordError)}
        # Pulumi makes a status after its record, and removes it before.
        for name in {name.removesuffix(SUFFIX) for name in found} - found.keys():
            problems[name] = (
                f"the record {self.namespace}/{name} has been deleted, so nothing scales its workloads. {REPUBLISH} "
                f"If that stack is gone, delete the ConfigMap {name}{SUFFIX}, and see `tidescale status -A`."
            )
        others: tuple[Record, ...] = ()
        if self.chosen:
            kept, problems = self._choose(records, problems)
            owners = {one.spec.owner for one in kept}
            records, others = kept, tuple(one for one in records if one.spec.owner not in owners)
        last = {name.removesuffix(SUFFIX): one for name, one in found.items() if isinstance(one, LastPass)}
        return Listing(tuple(sorted(records, key=lambda one: (one.spec.name, one.name))), last, problems, others)

    def stored(self, record: Record) -> StoredScaler:
        history = History(searched=scopes(record.former.targets) if record.former else frozenset())
        spec = replace(record.spec, published_in=self.namespace)
        return StoredScaler(spec, ClusterRef(self.cluster.connection, record.cluster), history)

    def path(self, name: str = "") -> str:
        return CONFIG_MAPS.path(self.namespace, name) if name else CONFIG_MAPS.path(self.namespace)

    def _choose(self, records: list[Record], problems: dict[str, str]) -> tuple[list[Record], dict[str, str]]:
        """A record that cannot be read does not tell its scaler's name, so only owner ids rule it out."""
        by_owner, kept, wrong = {one.spec.owner: one for one in records}, {}, {}
        for word in self.chosen:
            if word in by_owner:
                kept[word] = by_owner[word]
            elif (name := record_name(word)) in problems:
                wrong[name] = problems[name]
            elif named := [one for one in records if one.spec.name == word or fnmatchcase(one.spec.name, word)]:
                kept |= {one.spec.owner: one for one in named}
                wrong |= problems
            else:
                wrong[name] = (
                    f"the namespace {self.namespace} has no record of the scaler {word!r}. Check that name, and that "
                    f"the scaler has publish=True. If its record was deleted, {REPUBLISH}"
                )
        return list(kept.values()), wrong


def _lasts(raw: Json) -> bool:
    """A finalizer may keep a record that Pulumi has deleted."""
    return "deletionTimestamp" not in raw["metadata"]
