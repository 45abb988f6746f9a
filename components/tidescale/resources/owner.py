"""The resource that puts a scaler's owner id, and the places where it may label workloads, in the stack first.

The path of its provider class is stored in users' stacks, and so is its type token.
"""

import contextlib
import time

import pulumi
from pulumi import contains_unknowns, dynamic

from tidescale.engine.engine import REBIND, check_same_cluster
from tidescale.engine.stored import History
from tidescale.errors import TidescaleError
from tidescale.kube.connection import ClusterRef
from tidescale.kube.errors import ClusterError
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.labels import new_owner_id
from tidescale.plan.target import scopes
from tidescale.plan.workload import ListScope
from tidescale.published.publisher import withdraw
from tidescale.resources import this_stack
from tidescale.resources.deletion import delete_owner
from tidescale.resources.passes import command_is
from tidescale.resources.provider_process import ENGINE, Provider, call, is_on, now
from tidescale.resources.this_stack import predecessor
from tidescale.resources.unfinished import releasing_unfinished
from tidescale.stack import searched, state
from tidescale.stack.state import INTENT, OWNER_INPUTS, WORKLOAD_SCOPE, Props, pick

_OLDEST_LIST = 2.0
_about_to_update: dict[str, Props] = {}


class OwnerProvider(Provider):
    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        if (scope := news.pop(WORKLOAD_SCOPE, None)) and command_is("up") and not contains_unknowns(news):
            _about_to_update[news["anchor"]] = scope
        retargeted = news.get("targets") != _olds.get("targets") and "cluster" in news
        if retargeted and command_is("up") and not contains_unknowns(news):
            # Its scaling resource may come much later, after another scaler has let go of what it wants.
            with call(news):
                ENGINE.registry.propose(state.read_leaving_scaler(news, news["anchor"], History()), now())
        return dynamic.CheckResult(news, [])

    def create(self, props: Props) -> dynamic.CreateResult:
        with call(props):
            if old := predecessor("Owner", props):
                return dynamic.CreateResult(old["id"], _outputs(old["outputs"], props))
            project_and_stack = props["stack"].split("/")[1:]
            return dynamic.CreateResult(
                new_owner_id(".".join([*project_and_stack, props["name"]])), _outputs({}, props)
            )

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        with call(_news, _olds):
            if scope := _about_to_update.pop(str(_news.get("anchor")), None):
                _protect_marks(_id, _olds, _news, scope)
            olds, news = pick(_olds, OWNER_INPUTS), pick(_news, OWNER_INPUTS)
            return dynamic.DiffResult(changes=contains_unknowns(news) or olds != news)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with call(_news, _olds):
            outputs = _outputs(_forgetting(_id, _olds), _news)
            # An `up` that was killed may have left a record that the scaling resource knows nothing of.
            if (namespace := state.read_published_in(_olds)) and namespace != state.read_published_in(_news):
                ref = ClusterRef(state.read_connection(_news).overridden(), state.read_identity(_news))
                withdraw(ENGINE.connect(ref), namespace, _id, now())
            return dynamic.UpdateResult(outputs)

    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        with call(props), releasing_unfinished(id_):
            return dynamic.ReadResult(id_, props)

    def delete(self, _id: str, _props: Props) -> None:
        with call(_props):
            delete_owner(_id, _props)


def _protect_marks(owner: str, olds: Props, news: Props, scope: Props) -> None:
    """Pulumi's update of a declared workload would erase a hold or an exclusion that was set with kubectl.

    That update waits for the owner, of which nothing but the diff is called unless its own inputs have changed.
    """
    try:
        cluster = ENGINE.connect(ClusterRef(state.read_connection(news).overridden(), state.read_identity(olds)))
        listed = ListScope(scope["kind"], scope.get("namespace") or cluster.default_namespace())
        found = cluster.workloads(listed, time.monotonic() - _OLDEST_LIST)
    except ClusterError:
        return  # the scaler's own pass meets the same error, and reports it
    for workload in found:
        if workload.owner == owner and workload.ownership.exposed and (error := ClusterWriter(cluster).mend(workload)):
            raise ClusterError(f"{workload} was not updated, as that would erase its hold or exclusion: {error}")


def _outputs(olds: Props, news: Props) -> Props:
    # A scaler that is given another provider has another binding, which knows nothing of its earlier cluster.
    if olds and not is_on(REBIND):
        check_same_cluster(state.read_identity(olds), state.read_identity(news))
    return {**pick(news, OWNER_INPUTS), "searched": searched.with_targets(olds, news)}


def _forgetting(owner: str, olds: Props) -> Props:
    """Without the places that the scaling resource has cleared. One that is kept does no harm."""
    entries = olds.get("searched")
    if state.read_scopes(entries) - scopes(state.read_targets(olds)):
        with contextlib.suppress(TidescaleError):
            for scaling in this_stack.stored("Scaling"):
                if scaling["id"] == owner:
                    entries = searched.without(entries, scaling["outputs"].get("cleared"))
    return {**olds, "searched": entries}


class Owner(dynamic.Resource, module="tidescale", name="Owner"):
    """Its id is the value of the label `tidescale/owner`."""

    searched: pulumi.Output[list[Props]]

    def __init__(self, name: str, inputs: Props, opts: pulumi.ResourceOptions) -> None:
        super().__init__(
            OwnerProvider(), name, {**pick(inputs, (*OWNER_INPUTS, *INTENT, WORKLOAD_SCOPE)), "searched": None}, opts
        )
