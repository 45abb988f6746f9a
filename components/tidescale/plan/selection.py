"""The workloads that a command line names, written as for kubectl."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidescale.errors import InputError
from tidescale.inputs import DNS_NAME, shown
from tidescale.plan.kinds import BUILT_IN, normal_kind
from tidescale.plan.selector import normal_selector

WAYS = "Write deploy/web, deploy web api, -l tier=web or --all; a namespace goes after -n."
_NOT_WORKLOADS = {
    word: advice
    for words, advice in (
        ("ns namespace namespaces", "For all of a namespace's workloads, write --all -n NAME."),
        ("hpa horizontalpodautoscaler horizontalpodautoscalers so scaledobject scaledobjects", "Name what it scales."),
        ("po pod pods", "Name the Deployment or StatefulSet that it belongs to."),
    )
    for word in words.split()
}


@dataclass(frozen=True)
class Selection:
    namespace: str | None = None
    """None for the context's, and `*` for all."""
    named: tuple[tuple[str, str], ...] = ()
    """Kinds and names. Without any, the selection is all that `kinds` and `selector` leave."""
    kinds: tuple[str, ...] = ()
    """None at all stands for every kind."""
    selector: str | None = None


def read_selection(
    words: Sequence[str],
    namespace: str | None = None,
    selector: str | None = None,
    everything: bool = False,
    everywhere: bool = False,
    all_by_default: bool = False,
) -> Selection:
    if namespace is not None and not DNS_NAME.fullmatch(namespace):
        raise InputError(f"{shown(namespace)} is not a namespace's name. Give one, or -A for all.")
    kinds, named = _kinds_and_names(words)
    if named and (everything or selector is not None or everywhere):
        raise InputError(f"a name cannot go with --all, -l or -A. {WAYS}")
    if not (named or everything or all_by_default) and selector is None:
        raise InputError(f"{_why_incomplete(words, kinds)}. {WAYS}")
    if selector is not None and not selector.strip():
        raise InputError("-l is empty, which would select everything. If you mean that, write --all.")
    try:
        selector = None if selector is None else normal_selector(selector)
    except ValueError as error:
        raise InputError(f"-l: {error}") from None
    return Selection("*" if everywhere else namespace, tuple(dict.fromkeys(named)), kinds, selector)


def read_named(words: Sequence[str], namespace: str | None) -> Selection:
    """For a command that has no -l and no --all."""
    kinds, named = _kinds_and_names(words)
    if not named:
        raise InputError(f"{_why_incomplete(words, kinds)}. Write deploy/web; a namespace goes after -n.")
    return read_selection(words, namespace)


def _why_incomplete(words: Sequence[str], kinds: Sequence[str]) -> str:
    if not kinds:
        return "no workload is named"
    return f"{shown(words[0])} {'is only a kind' if kinds[0] in BUILT_IN else 'needs a kind before it'}"


def _kinds_and_names(words: Sequence[str]) -> tuple[tuple[str, ...], list[tuple[str, str]]]:
    if not words or list(words) == ["all"]:
        return (), []
    for word in words:
        # As the commands print a workload.
        if word.count("/") == 2 and all(map(DNS_NAME.fullmatch, word.split("/"))):
            namespace, _, rest = word.partition("/")
            raise InputError(f"{shown(word)} has its namespace in it. Write {rest} -n {namespace}.")
    if all("/" in word for word in words):
        return (), [(_kind(kind), _name(name)) for kind, _, name in (word.partition("/") for word in words)]
    if any("/" in word for word in words):
        raise InputError("give every name its kind, as in deploy/web sts/db, or one kind first, as in deploy web api.")
    kinds = tuple(dict.fromkeys(map(_kind, words[0].split(","))))
    return kinds, [(kind, _name(name)) for kind in kinds for name in words[1:]]


def _kind(written: str) -> str:
    if advice := _NOT_WORKLOADS.get(written.lower()):
        raise InputError(f"{shown(written)} is not a kind of workload. {advice}")
    try:
        return normal_kind(written)
    except ValueError as error:
        raise InputError(str(error)) from None


def _name(written: str) -> str:
    if not DNS_NAME.fullmatch(written):
        raise InputError(f"{shown(written)} is not a workload's name. {WAYS}")
    return written
