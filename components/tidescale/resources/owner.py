"""The resource that puts a scaler's owner id, and the places where it may label workloads, in the stack first.

The path of its provider class is stored in users' stacks, and so is its type token.
"""

import pulumi
from pulumi import dynamic
from pulumi.output import contains_unknowns

from tidescale.plan.marks import new_owner_id
from tidescale.plan.target import places
from tidescale.reconcile.run import REBIND, check_same_cluster
from tidescale.resources import state
from tidescale.resources.deletion import delete_owner
from tidescale.resources.predecessor import predecessor
from tidescale.resources.provider_process import call, is_on, set_up
from tidescale.resources.state import INTENT, OWNER_INPUTS, Props, pick


class OwnerProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        set_up()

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
            olds, news = pick(_olds, OWNER_INPUTS), pick(_news, OWNER_INPUTS)
            return dynamic.DiffResult(changes=contains_unknowns(news) or olds != news)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with call(_news, _olds):
            return dynamic.UpdateResult(_outputs(_olds, _news))

    def delete(self, _id: str, _props: Props) -> None:
        with call(_props):
            delete_owner(_id, _props)


def _outputs(olds: Props, news: Props) -> Props:
    # A scaler that is given another provider has another binding, which knows nothing of its earlier cluster.
    if olds and not is_on(REBIND):
        check_same_cluster(state.read_identity(olds), state.read_identity(news))
    searched = state.read_places(olds.get("searched")) | places(state.read_targets(news))
    return {**pick(news, OWNER_INPUTS), "searched": state.write_places(searched)}


class Owner(dynamic.Resource, module="tidescale", name="Owner"):
    """Its id is the value of the label `tidescale/owner`."""

    searched: pulumi.Output[list[Props]]

    def __init__(self, name: str, inputs: Props, opts: pulumi.ResourceOptions) -> None:
        super().__init__(OwnerProvider(), name, {**pick(inputs, OWNER_INPUTS + INTENT), "searched": None}, opts)
