"""Which workloads a scaler takes."""

import functools
import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, Self, TypeAlias, TypeVar

from pydantic import WrapValidator, model_validator

from tidescale.errors import InputError, Problem
from tidescale.inputs import DNS_LABEL, DNS_NAME, InputModel, shown
from tidescale.plan.kinds import ALL_KINDS, BUILT_IN, DEFAULT_KINDS, Kind, kind_for, kinds_meant, normal_kind
from tidescale.plan.labels import STATE_LABELS
from tidescale.plan.recipe import Recipe
from tidescale.plan.selector import EVERYTHING, normal_selector, requirements, selects
from tidescale.plan.workload import ListScope, Namespace, Workload


class _Output(Protocol):
    """What a Pulumi Output looks like to a package that does not import Pulumi."""

    def is_known(self) -> Awaitable[bool]: ...


_T = TypeVar("_T")
Input: TypeAlias = _T | Awaitable[_T] | _Output

WHERE = ("namespace", "namespace_selector", "kind")
"""The fields of a target that say which lists it looks at."""

_GLOB = re.compile(r"(?=.{1,253}$)([a-z0-9.*?-]|\[!?[a-z0-9.-]+\])+")
_SCALED_OBJECT = re.compile(r"(scaledobjects?|so)(\.(v1alpha1\.)?keda\.sh)?$")
_LARGEST_ORDER = 1_000_000


@functools.cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Compiling a plain name would be most of the work of a scaler with one workload."""
    return functools.partial(fnmatchcase, pat=pattern) if _is_glob(pattern) else pattern.__eq__


def _is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[")


def _pattern(written: object, literal: re.Pattern[str]) -> str:
    if not isinstance(written, str):
        raise ValueError(
            f"must be one name or glob, as text, not {shown(written)}. For several, use a target for each."
        )
    text = written.strip().lower()
    if not text:
        raise ValueError('is empty. Give a name, or "*" for all.')
    if not (_GLOB if _is_glob(text) else literal).fullmatch(text):
        raise ValueError(
            f"{shown(written)} is neither a Kubernetes name nor a glob. Use letters, digits and '-', "
            "with * for any text, such as web-*."
        )
    return text


def _namespace(written: object) -> str | None:
    if written is None:
        return None
    pattern = _pattern(written, DNS_LABEL)
    if _is_glob(pattern) and pattern.startswith("kube-"):
        raise ValueError("a glob never matches kube-* namespaces. Name each one that you mean in a target of its own.")
    return pattern


def _name(written: object) -> str | None:
    return None if written is None else _pattern(written, DNS_NAME)


def _selector(written: object) -> str | None:
    if written is None:
        return None
    selector = normal_selector(written)
    for requirement in requirements(selector):
        if requirement.key in STATE_LABELS:
            raise ValueError(f"cannot use {requirement.key}, which each pass changes. Select by a label of your own.")
    return selector


def _texts(written: object) -> list[str]:
    items = written.split(",") if isinstance(written, str) else written
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"must be text or a list of texts, not {shown(written)}.")
    return list(items)


def _kind(written: str) -> str:
    return ALL_KINDS if written.strip() == ALL_KINDS else normal_kind(written)


def _recipe(written: object) -> Recipe | None:
    """A stack stores it as JSON text, as Pulumi would drop a None inside it."""
    if isinstance(written, str) and written.startswith("{"):
        written = json.loads(written)
    return None if written is None else Recipe.model_validate(written)


def _missed_runs(written: object) -> str | None:
    word = written.strip().lower() if isinstance(written, str) else written
    if word not in (None, "run", "skip"):
        raise ValueError(f'must be "run" or "skip", not {shown(written)}.')
    return "skip" if word == "skip" else None


def _kinds(written: object) -> tuple[str, ...]:
    kinds = DEFAULT_KINDS if written is None else tuple(dict.fromkeys(map(_kind, _texts(written))))
    if not kinds:
        raise ValueError("is empty. Name a kind, or leave it out for Deployments and StatefulSets.")
    return kinds


def _excluded(written: object) -> tuple[str, ...]:
    return () if written is None else tuple(_pattern(item, DNS_NAME) for item in _texts(written))


def _order(written: object) -> int:
    text = "0" if written is None else str(written).strip().removesuffix(".0")
    if not re.fullmatch(r"[+-]?[0-9]{1,7}", text) or abs(int(text)) > _LARGEST_ORDER:
        raise ValueError(
            f"must be a whole number of at most {_LARGEST_ORDER:,}, not {shown(written)}. Lower wakes first."
        )
    return int(text)


def read_flag(written: object) -> bool:
    text = "false" if written is None else str(written).strip().lower()
    if text not in ("true", "false"):
        raise InputError(f"must be true or false, not {shown(written)}.")
    return text == "true"


def is_pending(value: object) -> bool:
    """Whether a value is or holds a Pulumi Output, or an awaitable, and so cannot be checked yet."""
    if isinstance(value, Target):
        return is_pending(dict(value))
    if isinstance(value, Mapping):
        return any(map(is_pending, value.values()))
    if isinstance(value, list | tuple):
        return any(map(is_pending, value))
    return hasattr(type(value), "is_known") or hasattr(type(value), "__await__")


def _by(read: Callable[[object], object]) -> WrapValidator:
    return WrapValidator(lambda written, _: written if is_pending(written) else read(written))


class Target(InputModel):
    """Where to look (`namespace`, `namespace_selector` or both) and what to take there (`name` or `selector`).

    Everything is spelt `"*"`. Only a literal `namespace` reaches a `kube-*` namespace. Any field may be a Pulumi
    Output, which is checked once it is known.
    """

    namespace: Annotated[str | None, _by(_namespace)] = None
    """A name or a glob."""
    namespace_selector: Annotated[str | None, _by(_selector)] = None
    """A selector on the namespace's labels: kubectl's syntax, or a mapping. With `namespace`, both must match."""
    name: Annotated[str | None, _by(_name)] = None
    """A name or a glob."""
    selector: Annotated[str | None, _by(_selector)] = None
    """A selector on the workload's own labels (not its pods'): kubectl's syntax, or a mapping."""
    kind: Annotated[tuple[str, ...], _by(_kinds)] = DEFAULT_KINDS
    """One kind or a list of them, spelt as for kubectl. `"*"` is every kind that is known to sleep, but for Jobs."""
    exclude: Annotated[tuple[str, ...], _by(_excluded)] = ()
    """Names or globs to leave out."""
    order: Annotated[int, _by(_order)] = 0
    """Lower orders wake first and sleep last."""
    allow_volume_deletion: Annotated[bool, _by(read_flag)] = False
    """Whether to shrink a workload that deletes the volumes of the pods that go."""
    recipe: Annotated[Recipe | None, _by(_recipe)] = None
    """How its custom kinds are counted or put to sleep."""
    missed_runs: Annotated[str | None, _by(_missed_runs)] = None
    """`"skip"` drops the firing that a CronJob has slept through, which otherwise runs as it is resumed."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            namespace: Input[str] | None = None,
            namespace_selector: Input[str | Mapping[str, Any]] | None = None,
            name: Input[str] | None = None,
            selector: Input[str | Mapping[str, Any]] | None = None,
            kind: Input[str | Sequence[Input[str]]] = DEFAULT_KINDS,
            exclude: Input[str | Sequence[Input[str]]] = (),
            order: Input[int] = 0,
            allow_volume_deletion: Input[bool] = False,
            recipe: Input[Recipe | Mapping[str, Any]] | None = None,
            missed_runs: Input[Literal["run", "skip"]] | None = None,
        ) -> None: ...

    @model_validator(mode="after")
    def _says_where_and_what(self) -> Self:
        problems = []
        for question, one, other in (("where", "namespace", "namespace_selector"), ("what", "name", "selector")):
            if getattr(self, one) is None and getattr(self, other) is None:
                problems.append(Problem(f'a target must say {question}: give {one} or {other} ({one}="*" for all).'))
        if self.name is not None and self.selector is not None:
            problems.append(Problem("a target takes name or selector, not both. Remove one."))
        if self.recipe is not None and not is_pending(self.kind) and {ALL_KINDS, *BUILT_IN} & set(self.kind):
            problems.append(
                Problem(
                    'a recipe is for a custom kind. Give the target only that kind, as in kind="pools.example.com".'
                )
            )
        elif self.recipe is not None and not is_pending(self.kind) and any(map(_SCALED_OBJECT.match, self.kind)):
            problems.append(Problem("a ScaledObject is paused while its workload sleeps. Target the workload instead."))
        if problems:
            raise InputError(problems)
        return self

    def __str__(self) -> str:
        what = f"name {self.name}" if self.name else f"selector {self.selector}"
        where = f"namespace {self.namespace}" if self.namespace else "namespaces"
        return f"{what} in {where} with {self.namespace_selector}" if self.namespace_selector else f"{what} in {where}"


def stored_target(value: object) -> dict[str, Any]:
    target = Target.model_validate(value)
    stored = target.model_dump(mode="json", exclude_none=True)
    return stored | {"recipe": target.recipe.as_text()} if target.recipe else stored


def literal_namespace(target: Target) -> str | None:
    return None if target.namespace is None or _is_glob(target.namespace) else target.namespace


def literal_namespaces(targets: Sequence[Target]) -> set[str]:
    return {name for target in targets if (name := literal_namespace(target))}


def lists_namespaces(target: Target) -> bool:
    """Whether it tests the labels of namespaces that it does not name."""
    return target.namespace_selector is not None and literal_namespace(target) is None


def names_one(target: Target) -> bool:
    return target.name is not None and not _is_glob(target.name)


def has_replicas(target: Target) -> bool:
    """Whether it can take anything that is more than on or off."""
    return target.recipe.count is not None if target.recipe else any(one.has_count for one in kinds_of(target))


def keeps_pods(target: Target) -> bool:
    """Whether it can take anything that is down while it sleeps."""
    return any(one.keeps_pods for one in kinds_of(target))


def kinds_of(target: Target) -> list[Kind]:
    """As far as can be told without a cluster. One that is not known has its spelling for a key."""
    return [kind for spelling in target.kind for kind in kinds_meant(spelling) or [kind_for(spelling)]]


def scopes(targets: Sequence[Target]) -> frozenset[ListScope]:
    """The lists that hold everything these targets can match."""
    return frozenset(
        ListScope(kind, literal_namespace(target) or EVERYTHING) for target in targets for kind in target.kind
    )


def reaches(target: Target, name: str, namespace: Namespace | None) -> bool | None:
    """Whether the target covers a namespace. None if that depends on labels that could not be read."""
    if target.namespace != name:
        if name.startswith("kube-"):
            return False
        if target.namespace is not None and not _matcher(target.namespace)(name):
            return False
    if target.namespace_selector in (None, EVERYTHING):
        return True
    return None if namespace is None else selects(target.namespace_selector, namespace.labels)


def matches(target: Target, workload: Workload, namespace: Namespace | None) -> bool | None:
    """None if that depends on namespace labels that could not be read."""
    if workload.kind not in target.kind:
        return False
    if target.name is not None and not _matcher(target.name)(workload.name):
        return False
    if target.selector is not None and not selects(target.selector, workload.labels):
        return False
    if any(_matcher(pattern)(workload.name) for pattern in target.exclude):
        return False
    return reaches(target, workload.namespace, namespace)
