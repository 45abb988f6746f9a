"""Kinds of workload. All that differs between them is here, so a new kind is a row in `KINDS`, or in `OPERATED`.

A kind's *key* is its bare name for those that need no discovery, and otherwise `Name.group`.
"""

import difflib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import ClassVar

from tidescale.plan.labels import ASLEEP
from tidescale.plan.operators import OPERATED, Operated, Traits
from tidescale.plan.pointers import Json, is_same, keys_of, total_at, value_at
from tidescale.plan.readiness import Readiness, by_convention, by_recipe, conditions_of, is_current
from tidescale.plan.recipe import Recipe
from tidescale.plan.selector import EVERYTHING

DEPLOYMENT = "Deployment"
STATEFUL_SET = "StatefulSet"
CRON_JOB = "CronJob"
ALL_KINDS = "*"
_USUAL = Traits()
_CLAIMS, _WHEN_SCALED = "/spec/volumeClaimTemplates", "/spec/persistentVolumeClaimRetentionPolicy/whenScaled"

_KIND = re.compile(r"[a-z][a-z0-9-]{0,62}(\.[a-z0-9-]{1,63}){0,20}")


@dataclass(frozen=True)
class APIResource:
    """Where the API serves a type of object."""

    name: str
    group: str
    version: str
    plural: str

    @functools.cached_property
    def key(self) -> str:
        return kind_key(self.name, self.group)

    def path(self, namespace: str, name: str | None = None) -> str:
        root = f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"
        scope = "" if namespace == EVERYTHING else f"/namespaces/{namespace}"
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")


@dataclass(frozen=True)
class Kind(APIResource):
    """A kind whose count only its `/scale` subresource can find. Any that is not in `KINDS` is one of these."""

    other_names: tuple[str, ...] = ()
    built_in: bool = False
    """Every cluster serves it, so it needs no discovery, and the commands look for it unasked."""
    by_default: bool = False
    """A target without a `kind` takes it."""
    field: str = "replicas"
    """The field of its spec that a pass changes."""
    template_path: tuple[str, ...] = ("spec", "template")
    omits_zero_ready: bool = False
    """Its status leaves `readyReplicas` out when that is 0."""
    has_scale: bool = True
    in_wildcard: bool = True
    """If it is in `KINDS`, `kind="*"` takes it."""
    recipes: tuple[Recipe, ...] = ()
    """An object gets the first whose field it has, or else the last."""
    traits: Traits = _USUAL
    template_ref: str | None = None
    """Where it may name another workload, which is then only its pod template."""
    ended_by: tuple[str, ...] = ()
    """The conditions with which it has run to its end."""
    is_budget: bool = False
    """It is a disruption budget, which is lifted while its workloads are shrunk, whatever is due."""

    through_scale: ClassVar[bool] = True
    is_switch: ClassVar[bool] = False
    """It is only on or off, which count as 1 and 0. It has no replicas, and no autoscaler."""
    has_ordinals: ClassVar[bool] = False
    has_firings: ClassVar[bool] = False
    """Its spec has a CronJob's schedule."""

    @property
    def is_custom(self) -> bool:
        """Only such a kind takes a user's recipe."""
        return "." in self.group and not self.group.endswith(".k8s.io")

    @property
    def has_count(self) -> bool:
        """Whether it is more than on or off."""
        return self.count_pointer is not None

    @property
    def count_pointer(self) -> str | None:
        """Where a manifest has its count, by its built-in recipe or by custom."""
        return None if self.is_switch else self.recipes[0].count if self.recipes else f"/spec/{self.field}"

    @property
    def keeps_pods(self) -> bool:
        """Whether something is down while it sleeps."""
        return not (self.is_budget or self.traits.is_batch)

    @property
    def volume_pointers(self) -> tuple[str, ...]:
        """The fields that decide its `volume_loss`."""
        return tuple(pointer for pointer, _ in self.traits.deletes_volumes)

    @property
    def takes_autoscaler(self) -> bool:
        return not (self.is_switch or self.traits.scale_field)

    def with_recipe(self, recipe: Recipe) -> "ByRecipe":
        own = {one.name: getattr(self, one.name) for one in fields(Kind)}
        if not any(map(recipe.writes_as, self.recipes)):  # its user knows better
            own["traits"] = replace(self.traits, no_resize=None)
        own["field"] = keys_of(recipe.count or recipe.pointers[0])[-1]
        return (ByRecipe if recipe.count else SwitchedByRecipe)(**own, recipe=recipe)

    def recipe_for(self, raw: Json) -> Recipe | None:
        fitting = (one for one in self.recipes if value_at(raw, one.pointers[0]) is not None)
        return next(fitting, self.recipes[-1] if self.recipes else None)

    def scaled_paths(self) -> tuple[tuple[str, ...], ...]:
        """The fields of its spec that a deploy must leave to a schedule. A budget or a template may be put back."""
        if not self.recipes:
            return (("spec", self.field),)
        paths = (keys_of(pointer) for recipe in self.recipes for pointer in recipe.pointers)
        return () if self.is_budget else tuple(one for one in paths if one[0] == "spec" and one[1] != "template")

    def refusal(self, count: int, original: int) -> str | None:
        """Why it cannot take that count."""
        if self.traits.no_sleep and count == 0 < original:
            return f"no {self.name} can sleep, because {self.traits.no_sleep}. Take it out of the targets."
        if self.traits.no_resize and count not in (0, original):
            return (
                f"a {self.name} cannot go from {original} to {count} and back, because {self.traits.no_resize}. "
                "Ask only for 0 and for its original."
            )
        return None

    def lacks_recipe(self) -> str:
        return self.refusal(0, 1) or (
            f"{self.key} has no /scale subresource, so it has no count. "
            f"{'Give its target a recipe, or take' if self.is_custom else 'Take'} it out of `kind`."
        )

    def has_ended(self, raw: Json) -> bool:
        return any(one.get("status") == "True" for one in conditions_of(raw, *self.ended_by))

    def read_count(self, raw: Json, scale: Json | None = None) -> tuple[int, tuple[str, ...] | None]:
        """The count, and where it is in the spec if that can be told."""
        # A Scale at zero has no count.
        spec, replicas = raw.get("spec") or {}, ((scale or {}).get("spec") or {}).get("replicas", 0)
        paths = [(self.field,)] if spec.get(self.field) == replicas else list(_paths_to(replicas, spec))
        return replicas, paths[0] if len(paths) == 1 else None

    def count_patch(self, replicas: int) -> Json:
        return {self.field: replicas}

    def readiness(self, raw: Json, scale: Json | None) -> Readiness:
        if scale is None:
            return Readiness(0, 0, True)
        pods = (scale.get("status") or {}).get("replicas", 0)
        return Readiness(pods, by_convention(raw, 0 if self.omits_zero_ready else pods), is_current(raw))

    def volume_loss(self, raw: Json) -> str | None:
        """Why shrinking it deletes the volumes of the pods that go, and what else to do."""
        for pointer, value in self.traits.deletes_volumes:
            if (found := value_at(raw, pointer)) == value or (isinstance(found, list) and value in found):
                return f"it has {value} in {pointer}. Remove that value"
        return None

    def describe(self, replicas: int) -> str:
        return str(replicas)


class Replicated(Kind):
    """A kind whose count is a field of its spec, and whose status is like a Deployment's."""

    through_scale = False

    def read_count(self, raw: Json, scale: Json | None = None) -> tuple[int, tuple[str, ...]]:
        return (raw.get("spec") or {}).get(self.field, 1), (self.field,)

    def readiness(self, raw: Json, scale: Json | None) -> Readiness:
        status = raw.get("status") or {}
        pods = status.get("replicas", 0) + status.get("terminatingReplicas", 0)
        seen = status.get("observedGeneration", 0) >= raw["metadata"].get("generation", 0)
        return Readiness(pods, status.get("readyReplicas", 0), seen)


class Stateful(Replicated):
    has_ordinals = True
    volume_pointers = (_CLAIMS, _WHEN_SCALED)

    def volume_loss(self, raw: Json) -> str | None:
        if value_at(raw, _WHEN_SCALED) == "Delete" and value_at(raw, _CLAIMS):
            return "its persistentVolumeClaimRetentionPolicy.whenScaled is Delete. Set that to Retain"
        return None


class Cloned(Kind):
    """OpenKruise's CloneSet, whose claims always go with their pods."""

    volume_pointers = (_CLAIMS,)

    def volume_loss(self, raw: Json) -> str | None:
        return "a CloneSet deletes each pod's claims with it. Exclude it" if value_at(raw, _CLAIMS) else None


class Suspendable(Kind):
    """A CronJob, which is off while its `field` is true."""

    through_scale = False
    is_switch = True
    has_firings = True

    def read_count(self, raw: Json, scale: Json | None = None) -> tuple[int, tuple[str, ...]]:
        return int(not (raw.get("spec") or {}).get(self.field)), (self.field,)

    def count_patch(self, replicas: int) -> Json:
        return {self.field: replicas == 0}

    def readiness(self, raw: Json, scale: Json | None) -> Readiness:
        return Readiness(0, self.read_count(raw)[0], True)

    def describe(self, replicas: int) -> str:
        return "running" if replicas else "suspended"


@dataclass(frozen=True, kw_only=True)
class ByRecipe(Kind):
    """A kind as one object's recipe has it. `plan/content.py` works out the writes."""

    recipe: Recipe

    through_scale = False

    def is_asleep(self, raw: Json) -> bool:
        sleep = self.recipe.sleep or {}
        return bool(sleep) and all(is_same(value_at(raw, pointer), value) for pointer, value in sleep.items())

    def count_when_awake(self, raw: Json) -> int:
        found = total_at(raw, self.recipe.count) if self.recipe.count else None
        return self.traits.default_count if found is None else found

    def read_count(self, raw: Json, scale: Json | None = None) -> tuple[int, tuple[str, ...] | None]:
        asleep, count = self.is_asleep(raw), self.recipe.count
        deciding = [count] if count and not asleep else self.recipe.sleep or ()
        paths = (keys_of(one) for one in deciding if value_at(raw, one) is not None)
        # In managedFields, an item of a list has no index.
        usable = (path[1:] for path in paths if path[0] == "spec" and not any(map(str.isdecimal, path)))
        return 0 if asleep else self.count_when_awake(raw), next(usable, None)

    def readiness(self, raw: Json, scale: Json | None) -> Readiness:
        count, sign = self.read_count(raw)[0], self.recipe.ready
        ready, pods = by_recipe(raw, self.recipe, count), total_at(raw, self.traits.pods)
        # The pods of a switch, and of several shards, are not in the unit of the count.
        if pods is None or (count and not self.takes_autoscaler):
            pods = count or ready
        seen = not self.traits.acknowledges or is_current(raw, *([sign] if isinstance(sign, str) else ()))
        return Readiness(pods, ready, seen)


class SwitchedByRecipe(ByRecipe):
    is_switch = True

    def describe(self, replicas: int) -> str:
        awake, asleep = ("in force", "lifted") if self.is_budget else ("awake", "asleep")
        return awake if replicas else asleep


def _operated(row: Operated) -> Kind:
    name, _, group = row.key.partition(".")
    return Kind(
        name, group, "", row.plural, recipes=row.recipes, traits=row.traits, in_wildcard=not row.traits.no_sleep
    )


_NO_NODE = Recipe(
    sleep={f"/spec/template/spec/nodeSelector/{ASLEEP.replace('/', '~1')}": "true"},
    ready={"/status/numberReady": "/status/desiredNumberScheduled"},
)
_SUSPEND = Recipe(sleep={"/spec/suspend": True})
# The API refuses a budget with both fields, so each keeps the one that its deploys declare.
_LIFT = (Recipe(sleep={"/spec/minAvailable": 0}), Recipe(sleep={"/spec/maxUnavailable": "100%"}))
_JOB_TEMPLATE = ("spec", "jobTemplate", "spec", "template")

KINDS = (
    Replicated(DEPLOYMENT, "apps", "v1", "deployments", ("deploy",), built_in=True, by_default=True),
    Stateful(STATEFUL_SET, "apps", "v1", "statefulsets", ("sts",), built_in=True, by_default=True),
    Suspendable(
        CRON_JOB,
        "batch",
        "v1",
        "cronjobs",
        ("cj",),
        built_in=True,
        field="suspend",
        template_path=_JOB_TEMPLATE,
        traits=Traits(is_batch=True),
    ),
    Kind(
        "DaemonSet",
        "apps",
        "v1",
        "daemonsets",
        ("ds",),
        built_in=True,
        recipes=(_NO_NODE,),
        traits=Traits("/status/numberMisscheduled"),
    ),
    Kind(
        "Job",
        "batch",
        "v1",
        "jobs",
        built_in=True,
        in_wildcard=False,
        recipes=(_SUSPEND,),
        traits=Traits("/status/active", is_batch=True),
        ended_by=("Complete", "Failed"),
    ),
    Kind(
        "PodDisruptionBudget",
        "policy",
        "v1",
        "poddisruptionbudgets",
        ("pdb",),
        built_in=True,
        recipes=_LIFT,
        is_budget=True,
    ),
    Kind("ReplicaSet", "apps", "v1", "replicasets", omits_zero_ready=True, in_wildcard=False),
    Kind(
        "ReplicationController", "", "v1", "replicationcontrollers", ("rc",), omits_zero_ready=True, in_wildcard=False
    ),
    Stateful("StatefulSet", "apps.kruise.io", "v1beta1", "statefulsets"),
    Cloned("CloneSet", "apps.kruise.io", "v1alpha1", "clonesets"),
    Kind("Rollout", "argoproj.io", "v1alpha1", "rollouts", template_ref="/spec/workloadRef"),
    *map(_operated, OPERATED),
)
BUILT_IN = {kind.name: kind for kind in KINDS if kind.built_in}
DEFAULT_KINDS = tuple(name for name, kind in BUILT_IN.items() if kind.by_default)

_SPELLINGS = {
    word + suffix: name
    for name, kind in BUILT_IN.items()
    for word in (name.lower(), kind.plural, *kind.other_names)
    for suffix in ("", f".{kind.group}", f".{kind.version}.{kind.group}")
}


def kind_key(name: str, group: str) -> str:
    return name if not group or (name in BUILT_IN and BUILT_IN[name].group == group) else f"{name}.{group}"


@functools.lru_cache(maxsize=1024)
def kind_for(key: str) -> Kind:
    """How a kind behaves. Unless it is built in, only a cluster's discovery tells where it is served."""
    name, _, group = key.partition(".")
    return next((kind for kind in KINDS if kind.key == key), None) or Kind(name, group, "", "")


def kind_of_type(token: str) -> Kind:
    """By Pulumi's type token, such as `kubernetes:apps/v1:Deployment` or that of its patch."""
    api_version, _, name = token.removeprefix("kubernetes:").partition(":")
    group = api_version.rpartition("/")[0]
    return kind_for(kind_key(name.removesuffix("Patch"), "" if group == "core" else group))


def plural_of(key: str) -> str:
    return f"objects of the kind {key}" if "." in key else f"{key}s"


def wildcard_kinds() -> tuple[str, ...]:
    return tuple(kind.key for kind in KINDS if kind.in_wildcard)


def kinds_meant(spelling: str) -> tuple[Kind, ...]:
    """What a target's spelling stands for, as far as can be told without a cluster. Empty for an unknown kind."""
    if spelling == ALL_KINDS:
        return tuple(map(kind_for, wildcard_kinds()))
    word, _, group = spelling.lower().partition(".")
    called = (kind for kind in KINDS if word in (kind.name.lower(), kind.plural, *kind.other_names))
    return tuple(
        kind for kind in called if group == kind.group or (not group and kind.built_in == (spelling in BUILT_IN))
    )


def normal_kind(written: str) -> str:
    """A built-in kind's key, or else the spelling in lower case, for the cluster to resolve as kubectl would."""
    word = written.strip().lower()
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if not _KIND.fullmatch(word):
        raise ValueError(f"{written[:80]!r} is not a kind. Spell it as for kubectl: sts, rollouts.argoproj.io.")
    # Short names, such as OpenKruise's asts, are all near each other.
    if "." not in word and len(word) > 5 and (near := difflib.get_close_matches(word, _SPELLINGS, n=1, cutoff=0.85)):
        raise ValueError(
            f"{written!r} is not a built-in kind. Did you mean {_SPELLINGS[near[0]]!r}? "
            f"If it is a custom one, add its group: {word}.example.com."
        )
    return word


def _paths_to(count: int, found: Json) -> Iterator[tuple[str, ...]]:
    for key, value in found.items():
        if isinstance(value, dict) and key != "template":
            yield from ((key, *path) for path in _paths_to(count, value))
        elif type(value) is int and value == count:
            yield (key,)
