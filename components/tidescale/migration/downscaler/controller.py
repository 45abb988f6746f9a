"""The settings in kube-downscaler's own Deployment."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from tidescale.errors import InputError
from tidescale.inputs import listed, shown
from tidescale.migration.fields import Field
from tidescale.migration.inventory import Inventory, Manifest
from tidescale.migration.notes import Notes

# A mirror often puts the former owner's name in front of an image's.
_IMAGE = re.compile(r"(?:^|[/_.-])(?:go)?kube-?downscaler(?:[:@]|$)")
_GO = re.compile(r"(?:^|[/_.-])go-?kube")
_OWN_SETTING = re.compile(r"(?:--)?default[-_](?:up|down)time(?:=|$)", re.IGNORECASE)
_GO_VARIABLES = {
    "DEFAULT_UPTIME": "uptime",
    "DEFAULT_DOWNTIME": "downtime",
    "UPSCALE_PERIOD": "upscale-period",
    "DOWNSCALE_PERIOD": "downscale-period",
    "DEFAULT_TIMEZONE": "timezone",
    "DEFAULT_WEEKFRAME": "weekframe",
    "EXCLUDE_NAMESPACES": "exclude-namespaces",
    "EXCLUDE_DEPLOYMENTS": "exclude-deployments",
}
_LATER_VARIABLES = {"NAMESPACE": "namespace", "INCLUDE_RESOURCES": "include-resources", "GRACE_PERIOD": "grace-period"}
_PYTHON_VARIABLES = (
    _GO_VARIABLES | _LATER_VARIABLES | {"DOWNTIME_REPLICAS": "downtime-replicas", "MATCHING_LABELS": "matching-labels"}
)
_RENAMED = {"default-uptime": "uptime", "default-downtime": "downtime", "explicit-include": "exclude"}
_SETTINGS = {*_PYTHON_VARIABLES.values(), "exclude", "force-uptime", "force-downtime"}
_LISTS = ("namespace", "include-resources", "exclude-namespaces", "exclude-deployments", "matching-labels")
_SWITCHES = (
    "dry-run debug d once enable-events json-logs upscale-target-only leader-election metrics scale-children "
    "upscale-excluded"
)
_UNRELATED = (
    "interval api-server-timeout max-retries-on-conflict max-retries-on-throttling qps burst k admission-controller"
)


@dataclass(frozen=True)
class Controller:
    """Settings are called as the annotations are, without `downscaler/`."""

    deployment: Manifest | None = None
    is_go: bool = False
    flags: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    is_known: bool = True
    """Whether all of its settings are in the files."""
    is_first_version: bool = False

    def setting(self, name: str, usual: str = "") -> str:
        return self.flags.get(name, self.variables.get(name, usual))

    def items(self, name: str, usual: str = "") -> list[str]:
        """Without spaces and empty items, which nobody means. `read_controller` notes where the tool kept them."""
        return [item.strip() for item in self.setting(name, usual).split(",") if item.strip()]


def downscaler_containers(deployment: Manifest) -> Iterator[Field]:
    for container in deployment.body["spec"]["template"]["spec"]["containers"].entries():
        image, name = container["image"].text().lower(), container["name"].text()
        # The Go version's webhook has the same settings, and scales nothing on a schedule.
        if _IMAGE.search(image) or (
            "webhook" not in f"{image} {name}" and (_IMAGE.search(name) or _has_its_settings(container))
        ):
            yield container


def _has_its_settings(container: Field) -> bool:
    with suppress(InputError):  # it is none of our business what other containers hold
        words = [*container["args"].entries(), *(variable["name"] for variable in container["env"].entries())]
        return any(_OWN_SETTING.match(word.text()) for word in words)
    return False


def read_controller(deployment: Manifest, container: Field, inventory: Inventory, notes: Notes) -> Controller:
    image = container["image"].text().lower()
    is_go = bool(_GO.search(image))
    is_first_version = "hjacobs" in image
    if not _IMAGE.search(image):
        version = "Go" if is_go else "Python"
        notes.differs(deployment, f"its image {shown(image)} is taken for the {version} version of kube-downscaler.")
    known = _GO_VARIABLES if is_go else _PYTHON_VARIABLES
    environment, missing = _environment(deployment, container, inventory, known)
    flags = _flags(deployment, container, environment, notes)
    if missing:
        notes.not_carried_over(
            deployment,
            f"takes settings from {', '.join(missing)}, which could not be read. Its defaults are left out, and so are "
            "the exclusions that may be there. Add the ConfigMap to the files, or put the values in env.",
        )
    if is_first_version and (later := sorted(_LATER_VARIABLES.keys() & environment)):
        notes.differs(deployment, f"{', '.join(later)} counts here, though early versions did not read it.")
    variables = {setting: environment[name] for name, setting in known.items() if name in environment}
    controller = Controller(deployment, is_go, flags, variables, not missing, is_first_version)
    _note_slips(controller, notes)
    return controller


def _note_slips(controller: Controller, notes: Notes) -> None:
    for name in _LISTS:
        items = controller.setting(name).split(",")
        spaced = [repr(item[:80]) for item in items if item.strip() not in ("", item)]
        if spaced and not controller.is_go:
            notes.differs(
                controller.deployment,
                f"{name} has spaces in {listed(spaced, 20)}. kube-downscaler kept the spaces, so it never matched "
                "those items. The targets read them without the spaces. Check that this is what you meant, and switch "
                "while the workloads are awake.",
            )
        if controller.is_go and name.startswith("exclude-") and len(items) > 1 and not all(map(str.strip, items)):
            notes.differs(
                controller.deployment,
                f"{name} has an empty item, which matches every name, so GoKubeDownscaler scaled nothing. The targets "
                "exclude only the other items.",
            )


def _environment(
    deployment: Manifest, container: Field, inventory: Inventory, known: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The variables, and the sources that are not at hand. A Secret is never read."""
    values: dict[str, str] = {}
    missing = []

    def data(reference: Field) -> dict[str, str]:
        name = reference["name"].text()
        if found := inventory.get("ConfigMap", deployment.namespace, name):
            return found.body["data"].texts()
        missing.append(f"the ConfigMap {shown(name)}")
        return {}

    for source in container["envFrom"].entries():
        if source["configMapRef"]:
            values |= {source["prefix"].text() + key: text for key, text in data(source["configMapRef"]).items()}
        else:
            missing.append("a Secret")
    words = " ".join(word.text() for part in ("command", "args") for word in container[part].entries())
    for variable in container["env"].entries():
        name, source = variable["name"].text(), variable["valueFrom"]
        if not source:
            values[name] = _expanded(variable["value"].text(), values)
        elif source["fieldRef"]["fieldPath"].text() == "metadata.namespace":
            values[name] = deployment.namespace
        elif name not in known and f"$({name})" not in words:
            continue
        elif reference := source["configMapKeyRef"]:
            if (text := data(reference).get(reference["key"].text())) is not None:
                values[name] = text
        else:
            missing.append(f"the source of {shown(name)}")
    return values, list(dict.fromkeys(missing))


def _expanded(text: str, environment: Mapping[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: environment.get(found[1], found[0]), text)[:100_000]


def _flags(deployment: Manifest, container: Field, environment: Mapping[str, str], notes: Notes) -> dict[str, str]:
    words = [_expanded(word.text(), environment) for part in ("command", "args") for word in container[part].entries()]
    if words[1:2] == ["-c"]:
        with container["command"].located():
            words = shlex.split(" ".join(words[2:3]))
    flags = {}
    while words:
        word = words.pop(0)
        if not word.startswith("-") or word in ("-m", "-u"):  # those two are the interpreter's
            continue
        flag, equals, value = word.lstrip("-").partition("=")
        if not equals and flag not in _SWITCHES.split():
            value = words.pop(0) if words and not words[0].startswith("-") else "true"
        if (setting := _RENAMED.get(flag, flag)) in _SETTINGS:
            flags[setting] = value
        elif flag == "dry-run" and value != "false":
            notes.differs(deployment, "with --dry-run it changed nothing. The scalers will.")
        elif flag == "deployment-time-annotation":
            notes.not_carried_over(deployment, "--deployment-time-annotation: grace counts only from creation.")
        elif flag not in f"{_SWITCHES} {_UNRELATED}".split():
            notes.not_carried_over(deployment, f"the flag {shown(flag)} is not known. Check what it did.")
    return flags
