"""The JSON patches of a kube-green SleepInfo, as counts and recipes."""

from dataclasses import dataclass

import yaml

from tidescale.errors import InputError
from tidescale.files import load_yaml
from tidescale.inputs import shown
from tidescale.migration.fields import Field
from tidescale.migration.inventory import HPA, SCALED_OBJECT, Manifest
from tidescale.migration.notes import Notes
from tidescale.plan.kinds import BUILT_IN, Kind, kind_for, kind_key, normal_kind
from tidescale.plan.pointers import is_same
from tidescale.plan.recipe import Recipe
from tidescale.schedule.replicas import read_replicas

_NODE_SELECTOR = "/spec/template/spec/nodeSelector/"


@dataclass(frozen=True)
class Sleep:
    """What a kind does at night."""

    count: int = 0
    recipe: Recipe | None = None
    """None where the built-in way will do."""


def patched_kinds(info: Manifest, notes: Notes) -> dict[str, Sleep | None]:
    """By each kind's key. None leaves a kind alone: its patch is left out, and had replaced the usual one."""
    patches: dict[str, tuple[int, Field]] = {}
    for index, entry in enumerate(info.body["spec"]["patches"].entries()):
        name, group = entry["target"]["kind"].text(), entry["target"]["group"].text()
        if name in BUILT_IN and not group:
            notes.no_effect(info, f"patches[{index}] lacks the group {BUILT_IN[name].group}, so it matched nothing.")
            continue
        if earlier := patches.get(key := kind_key(name, group)):
            notes.no_effect(info, f"patches[{earlier[0]}] never ran, because kube-green takes a kind's last patch.")
        patches[key] = index, entry["patch"]
    sleeps: dict[str, Sleep | None] = dict.fromkeys(patches)
    for key, (_, patch) in patches.items():
        if key in (HPA, SCALED_OBJECT):
            notes.differs(
                info,
                f"its patch for {shown(key)} is left out. tidescale moves an autoscaler's bounds "
                "with its workload's schedule.",
            )
            continue
        try:
            normal_kind(key)
            sleeps[key] = _sleep(kind_for(key), _values(patch.text()))
        except ValueError as error:
            notes.not_carried_over(info, f"no target takes {shown(key)}, because of its patch: {error}")
    return sleeps


def _values(patch: str) -> dict[str, object]:
    values = {}
    for operation in Field(load_yaml(patch, yaml.SafeLoader)).entries():
        if (verb := operation["op"].text()) not in ("add", "replace", "remove"):
            raise InputError(f"a recipe sets and removes fields, and cannot {shown(verb)}. Write one by hand.")
        values[operation["path"].text()] = None if verb == "remove" else operation["value"].value
    return values


def _sleep(kind: Kind, values: dict[str, object]) -> Sleep:
    count = values.get(kind.count_pointer or "") if len(values) == 1 else None
    if type(count) is int and count != 0:
        read_replicas(count)
        if refusal := kind.refusal(count, count + 1):
            raise InputError(refusal)
        return Sleep(count, Recipe(count=kind.count_pointer) if kind.is_custom and not kind.plural else None)
    return Sleep(0, _recipe(kind, values))


def _recipe(kind: Kind, values: dict[str, object]) -> Recipe | None:
    zeroed = [pointer for pointer, value in values.items() if is_same(value, 0) or value == "0"]
    if refusal := kind.refusal(0, 1):
        raise InputError(refusal)
    if kind.plural and _is_built_in(kind, values, zeroed):
        return None
    if not kind.is_custom:
        raise InputError(
            f"a {kind.name} can be scaled or put to sleep only in tidescale's own way, and the patch does something "
            "else. Write a target for it by hand."
        )
    is_count = len(values) == len(zeroed) == 1 and isinstance(values[zeroed[0]], int)
    return Recipe.model_validate({"count": zeroed[0]} if is_count else {"sleep": values})


def _is_built_in(kind: Kind, values: dict[str, object], zeroed: list[str]) -> bool:
    if list(values) == zeroed == [kind.count_pointer]:
        return True
    own = [one.sleep for one in kind.recipes if one.sleep] or [{f"/spec/{kind.field}": True}] * kind.is_switch
    # Any key that no node has will do, and a patch may have to add the whole selector.
    return values in own or any(_selects_nodes(one) and _selects_nodes(values) for one in own)


def _selects_nodes(values: dict[str, object]) -> bool:
    return bool(values) and all(f"{pointer}/".startswith(_NODE_SELECTOR) for pointer in values)
