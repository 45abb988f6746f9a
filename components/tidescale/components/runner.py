"""The component that runs `tidescale watch --published` in the cluster."""

import functools
import hashlib
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import pulumi
from pulumi_kubernetes.apps import v1 as apps
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.rbac import v1 as rbac

from tidescale.balancer.manifests import NO_WAITING
from tidescale.components.arguments import checked
from tidescale.components.cluster_choice import provider_of
from tidescale.components.resource_targets import with_their_provider
from tidescale.components.runner_rights import rules_of
from tidescale.components.scaled import Scaled
from tidescale.errors import InputError
from tidescale.inputs import DNS_NAME, shown
from tidescale.jobs.runner import notifying_env, runner_spec
from tidescale.plan.selector import EVERYTHING
from tidescale.plan.user_overrides import EXCLUDE
from tidescale.published.runners import LABELS
from tidescale.resources import pulumi_internals as sdk
from tidescale.schedule.durations import format_duration, parse_duration


class Runner(pulumi.ComponentResource):
    """Applies published scalers' schedules from inside the cluster, with no Pulumi, backend or lock.

    It is a Deployment in the namespace of their records, with an account that has the smallest roles for their
    targets. `pulumi up` does not wait for its pod.

    :param scalers: Components with `publish`, all on one cluster and with their records in one namespace.
    :param image: One that is built from the Dockerfile of this version of tidescale.
    :param image_pull_secret: The name of a Secret in the namespace of the records, for a private registry.
    :param notify_secret: The name of a Secret there whose key `TIDESCALE_NOTIFY` has Apprise URLs. They are told of
        failures.
    :param notify_changes: Also tell them of each change.
    :param notify_before_sleep: Also warn them so long before a sleep, such as "15m".
    """

    deployment: apps.Deployment
    service_account: core.ServiceAccount

    def __init__(
        self,
        name: str,
        *,
        scalers: Sequence[Scaled],
        image: pulumi.Input[str],
        image_pull_secret: pulumi.Input[str] | None = None,
        notify_secret: pulumi.Input[str] | None = None,
        notify_changes: pulumi.Input[bool] = False,
        notify_before_sleep: pulumi.Input[str | timedelta] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        scalers = _read_scalers(name, scalers)
        image = checked(functools.partial(_read_image, name), image)
        env = checked(functools.partial(_read_notifying, name), notify_secret, notify_changes, notify_before_sleep)
        namespace = checked(
            functools.partial(_one_namespace, name, [one._name_of_scaler for one in scalers]),
            *(one._published_in for one in scalers),
        )
        opts = with_their_provider(opts or pulumi.ResourceOptions(), scalers)
        super().__init__("tidescale:index:Runner", name, None, opts)
        if any(provider_of(one) is not provider_of(self) for one in scalers):
            raise InputError(f"the runner {name!r} and its scalers have different Kubernetes providers. Give all one.")

        # A scaler makes the namespace. Its binding has also checked that this is the right cluster.
        own = pulumi.ResourceOptions(
            parent=self, retain_on_delete=opts.retain_on_delete, deleted_with=opts.deleted_with
        )
        own = own.merge(pulumi.ResourceOptions(depends_on=[one._scaling for one in scalers]))
        label = _label(name)
        metadata: Any = {"namespace": namespace, "labels": LABELS}
        self.service_account = account = core.ServiceAccount(label, metadata=metadata, opts=own)
        subject: Any = {"kind": "ServiceAccount", "name": account.metadata.name, "namespace": namespace}

        async def bind(records: str) -> list[pulumi.Resource]:
            rules = await rules_of(name, scalers, records)
            return [_bind(label, where, found, subject, own) for where, found in sorted(rules.items())]

        known: pulumi.Output[str] = pulumi.Output.from_input(namespace)
        bindings: pulumi.Output[list[pulumi.Resource]] = known.apply(bind)
        spec: Any = runner_spec(
            account.metadata.name, image, image_pull_secret, namespace, [one.owner for one in scalers], env
        )
        # A scaler that put its own runner to sleep would never wake anything again.
        metadata = {"namespace": namespace, "labels": {**LABELS, EXCLUDE: "true"}, "annotations": NO_WAITING}
        after = own.merge(pulumi.ResourceOptions(depends_on=bindings))
        self.deployment = apps.Deployment(label, metadata=metadata, spec=spec, opts=after)
        self.register_outputs({})


def _label(name: str) -> str:
    """Pulumi makes the objects' names from it, and refuses two that are the same."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:36].strip("-")
    mark = "" if plain == name else hashlib.sha256(name.encode()).hexdigest()[:6]
    return "-".join(filter(None, ("tidescale", plain, mark)))


def _bind(name: str, namespace: str, rules: Any, subject: Any, opts: pulumi.ResourceOptions) -> pulumi.Resource:
    role: rbac.Role | rbac.ClusterRole
    is_wide = namespace == EVERYTHING
    rules = pulumi.Output.from_input(sdk.UNKNOWN) if rules is None else rules
    metadata: Any = {"labels": LABELS} if is_wide else {"labels": LABELS, "namespace": namespace}
    name = name if is_wide else f"{name}.{namespace}"
    role = (rbac.ClusterRole if is_wide else rbac.Role)(name, metadata=metadata, rules=rules, opts=opts)
    kind = "ClusterRole" if is_wide else "Role"
    reference: Any = {"api_group": "rbac.authorization.k8s.io", "kind": kind, "name": role.metadata.name}
    binding = rbac.ClusterRoleBinding if is_wide else rbac.RoleBinding
    return binding(name, metadata=metadata, role_ref=reference, subjects=[subject], opts=opts)


def _read_scalers(name: str, given: object) -> list[Scaled]:
    scalers = [given] if isinstance(given, Scaled) else given
    if not isinstance(scalers, list | tuple) or not scalers or not all(isinstance(one, Scaled) for one in scalers):
        raise InputError(
            f"the runner {name!r}: scalers: must be a list of one or more tidescale components, such as "
            "ScheduledScaler(..., publish=True)."
        )
    return list(dict.fromkeys(scalers))


def _read_image(name: str, known: Sequence[Any]) -> str:
    [image] = known
    if not isinstance(image, str) or not re.fullmatch(r"\S+", image.strip()):
        raise InputError(
            f"the runner {name!r}: image: {shown(image)} is not an image. Build one from tidescale's Dockerfile, push "
            "it, and give its name."
        )
    return image.strip()


def _read_notifying(name: str, known: Sequence[Any]) -> list[dict[str, Any]] | None:
    (secret, changes, before_sleep), lead = known, f"the runner {name!r}"
    if not isinstance(changes, bool):
        raise InputError(f"{lead}: notify_changes: {shown(changes)} is not True or False.")
    if secret is None:
        if changes or before_sleep is not None:
            raise InputError(f"{lead} has nobody to tell. Give it notify_secret.")
        return None
    if not isinstance(secret, str) or not DNS_NAME.fullmatch(secret.strip()):
        # Not quoted, since it may be the URL itself.
        raise InputError(
            f"{lead}: notify_secret: must be the name of a Secret, whose key TIDESCALE_NOTIFY has the URLs."
        )
    try:
        length = None if before_sleep is None else format_duration(parse_duration(before_sleep))
    except InputError as error:
        raise InputError(f"{lead}: notify_before_sleep: {error}") from None
    return notifying_env(secret.strip(), changes, length)


def _one_namespace(name: str, scalers: Sequence[str], namespaces: Sequence[Any]) -> str:
    for scaler, namespace in zip(scalers, namespaces, strict=True):
        if namespace is None:
            raise InputError(f"the runner {name!r} cannot run the scaler {scaler!r}. Give that scaler publish=True.")
        if namespace != namespaces[0]:
            raise InputError(
                f"the runner {name!r} has scalers that are published in {namespaces[0]} and in {namespace}. Publish "
                "them in one namespace, or give each namespace a runner."
            )
    return str(namespaces[0])
