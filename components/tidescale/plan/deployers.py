"""The tools that deploy manifests, known by their field managers, and how each can be kept from undoing a schedule."""

from collections.abc import Iterable
from dataclasses import dataclass

from tidescale.plan.workload import FieldManager

ARGO_CD = ("argocd-controller", "argocd-application-controller")
FLUX = "kustomize-controller"
HELM = "helm"
PULUMI = "pulumi-kubernetes"
KUBECTL_APPLY = "kubectl-client-side-apply"
REPEATERS = (PULUMI, FLUX, *ARGO_CD)
"""They can be told to ignore a field, and then write back the value that they find."""
AUTOSCALERS = ("kube-controller-manager", "keda")
UNGUARDABLE = "To keep deploys from undoing the schedule, have the deployer ignore the fields by which it sleeps."
"""The advice for a recipe's fields, which a DeployGuard does not hold."""


@dataclass(frozen=True, slots=True)
class Deployer:
    name: str
    way: str = "add a DeployGuard to the stack"
    """`{0}` stands for the field. No way takes a field out of a manifest, which would reset it to its default."""

    def advice(self, field: str) -> str:
        return f"To keep deploys from undoing the schedule, {self.way.format(field)}."


_GUARD_OR = "add a DeployGuard to the stack; or, if the manifest's value need not count any more, "
_ARGO_CD = Deployer(
    "Argo CD",
    "add /spec/{0} to the Application's ignoreDifferences, with the sync option RespectIgnoreDifferences=true",
)
DEPLOYERS = {
    **dict.fromkeys(ARGO_CD, _ARGO_CD),
    FLUX: Deployer("Flux", _GUARD_OR + "add /spec/{0} to the Kustomization's spec.ignore"),
    "helm-controller": Deployer("Flux", "add a DeployGuard, and /spec/{0} to the HelmRelease's driftDetection.ignore"),
    HELM: Deployer("Helm"),
    # A program that embeds Helm writes under its own name.
    "pulumi-resource-kubernetes": Deployer("Pulumi's Helm release"),
    "terraform-provider-helm": Deployer("Terraform's Helm release"),
    KUBECTL_APPLY: Deployer("kubectl apply"),
    "kubectl-replace": Deployer("kubectl replace"),
    PULUMI: Deployer("Pulumi", _GUARD_OR + 'use transforms=[ignore_scaling] or ignore_changes=["spec.{0}"]'),
}
"""By the start of the field manager's name. Any server-side apply is a deployer's too."""


def find_deployer(managers: Iterable[FieldManager]) -> Deployer | None:
    for manager in managers:
        for prefix, deployer in DEPLOYERS.items():
            if manager.name.lower().startswith(prefix):
                return deployer
        if manager.server_side:
            return Deployer(f"a server-side apply by {manager.name!r}")
    return None


def deployer_name(manager: str) -> str:
    """A field manager, as people call it."""
    deployer = find_deployer([FieldManager(manager)])
    return deployer.name if deployer else manager
