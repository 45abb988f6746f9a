"""The writes of a recipe. They are worked out on the whole object, so that they can be undone exactly.

What they overwrite goes into the annotation `tidescale/saved`, as JSON, which is a stored format. A namespace's users
can write to that annotation, so it decides no field by itself: the recipe in it counts only if it is the target's, is
built in, or has a seal that they cannot make.
"""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tidescale.plan.kinds import ByRecipe, Kind
from tidescale.plan.labels import APPLIED, ORIGINAL, PREFIX, RECORD, StateLabels, read_count
from tidescale.plan.pointers import Json, depth_reached, is_same, keys_of, merge_patch, value_at, with_value
from tidescale.plan.recipe import Recipe

_IN_METADATA = f"/metadata/annotations/{RECORD.replace('/', '~1')}"
_OWNED = f"/fieldsV1/f:metadata/f:annotations/f:{RECORD.replace('/', '~1')}"
_UNSEALED = (
    f"the recipe in its annotation {RECORD} differs from its target's, and has no valid seal, so the recipe is not "
    "followed. Put that recipe in a target, and run a pass with a role that may get the namespace kube-system."
)


class RecipeChoice(NamedTuple):
    given: Recipe | None = None
    """The target's."""
    secret: str | None = None
    """The UID of kube-system, which a namespace's users cannot read."""
    stackless: bool = False
    """A command has no target, and so follows the object's own record."""


class Former(NamedTuple):
    """A field before it was overwritten."""

    value: Any
    depth: int = 0
    """For one that was absent, how many of its pointer's keys existed."""


@dataclass(frozen=True)
class Record:
    recipe: Recipe
    former: Mapping[str, Former] = field(default_factory=dict)
    dormant: int | None = None
    """What its count's field had when it fell asleep through other fields."""
    seal: str | None = None

    @classmethod
    def read(cls, text: str) -> "Record":
        try:
            found = json.loads(text)
            former = {key: Former(value) for key, value in found.get("values", {}).items()}
            former |= {key: Former(None, int(depth)) for key, depth in found.get("absent", {}).items()}
            dormant = read_count(str(found.get("dormant")))
            return cls(Recipe.model_validate(found["recipe"]), former, dormant, str(found.get("seal", "")) or None)
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
            raise ValueError(
                f"its annotation {RECORD} cannot be read. Restore the annotation; or wake the object by hand, and "
                "remove the annotation."
            ) from None

    def as_text(self) -> str:
        parts = {
            "recipe": json.loads(self.recipe.as_text()),
            "values": {key: one.value for key, one in self.former.items() if one.value is not None},
            "absent": {key: one.depth for key, one in self.former.items() if one.value is None},
            "dormant": self.dormant,
            "seal": self.seal,
        }
        return json.dumps({key: part for key, part in parts.items() if part}, separators=(",", ":"), sort_keys=True)


@dataclass(frozen=True)
class Content:
    """The whole of an object whose kind has a recipe, or may be given one."""

    raw: Json = field(compare=False)
    served: Kind
    choice: RecipeChoice
    kind: Kind
    """As its recipe makes it."""
    base: Json = field(compare=False)
    """What a write starts from: `raw`, with the work of any earlier recipe undone."""
    annotations: Mapping[str, str]
    """So that two readings differ if any of them does."""
    record: Record | None = None
    stays_recorded: bool = False
    """A user's recipe is on the object for as long as a scaler has it."""
    saved: Mapping[str, str] | None = None
    """What takes the place of its labels, as far as they tell its original."""
    warning: str | None = None
    doubt: str | None = None
    """Why none of its fields may be written."""

    @classmethod
    def bare(cls, served: Kind, raw: Json, choice: RecipeChoice) -> "Content":
        return cls(raw, served, choice, served, raw, raw["metadata"].get("annotations") or {})

    @property
    def is_marked_asleep(self) -> bool:
        """Asleep by a key of ours, which `kubectl rollout undo` can bring back without the labels."""
        kind = self.kind
        return isinstance(kind, ByRecipe) and kind.is_asleep(self.base) and all(map(_is_ours, kind.recipe.pointers))

    @property
    def absent_count(self) -> str | None:
        """The pointer of a user's count that leads nowhere, and so may be misspelt."""
        count = self.record.recipe.count if self.record and self.stays_recorded else None
        return count if count and value_at(self.base, count) is None else None

    def after(self, count: int, state: StateLabels) -> "Content":
        """As a step leaves it. Raises `ValueError` if the step cannot be taken."""
        kind, record, changed = self.kind, self.record, self.base
        if isinstance(kind, ByRecipe) and record is not None:
            acting = state.original is not None
            changed, former = _with_count(kind, self.base, dict(record.former), count, acting)
            if self.doubt and (changed != self.raw or acting):
                raise ValueError(self.doubt)
            dormant = kind.count_when_awake(changed) if kind.recipe.count and kind.is_asleep(changed) else None
            record = replace(record, former=former if acting else {}, dormant=dormant if acting else None)
        is_kept = record is not None and (state.original is not None or (state.owner and self.stays_recorded))
        changed = with_value(changed, _IN_METADATA, record.as_text() if record and is_kept else None)
        # A patch that removed all of the labels or annotations would take those of the same write with it.
        emptied: Json = {sort: {} for sort in ("labels", "annotations") if sort in self.raw["metadata"]}
        changed = {**changed, "metadata": emptied | changed["metadata"]}
        return replace(self, raw=changed, base=changed, record=record, saved=None, warning=None)

    def patch_to(self, other: "Content") -> Json:
        return merge_patch(self.raw, other.raw)

    def record_beside(self, later: "Content") -> str | None:
        """The annotation that loses nothing, whichever part of the write from here to `later` has taken."""
        if self.record is None or later.record is None:
            return None
        former = {**self.record.former, **later.record.former}
        return replace(later.record, former=former, dormant=later.record.dormant or self.record.dormant).as_text()

    def has_the_status_of(self, earlier: "Content") -> bool:
        """Some operators go on saying that all is well while it sleeps, so `ready` counts only in a newer status."""
        has_sign = self.record is not None and self.record.recipe.ready is not None
        return has_sign and _last_report(self.raw) == _last_report(earlier.raw)

    def differences(self, reply: Json) -> list[str]:
        """The recipe's fields in which a reply is not as this."""
        pointers = self.kind.recipe.pointers if isinstance(self.kind, ByRecipe) else ()
        return [one for one in pointers if not is_same(value_at(reply, one), value_at(self.raw, one))]


def read_content(served: Kind, raw: Json, subject: str, choice: RecipeChoice) -> Content:
    """Raises `ValueError` if it has a saved original, and what goes with that cannot be read."""
    labels, annotations = (raw["metadata"].get(sort) or {} for sort in ("labels", "annotations"))
    content = Content.bare(served, raw, choice)
    built_in, acting = served.recipe_for(raw), ORIGINAL in labels
    try:
        found = Record.read(annotations[RECORD]) if RECORD in annotations else None
    except ValueError:
        if acting:
            raise
        found = None
    if not acting and found and found.former and served.with_recipe(found.recipe).is_asleep(raw):
        acting, labels = True, {**labels, ORIGINAL: str(found.dormant or 1), APPLIED: "0"}
        content = replace(
            content, saved=labels, warning=f"it has lost its labels, so the copy in its annotation {RECORD} is used."
        )
    given = choice.given if served.is_custom else None
    recipe, is_users = given or built_in, given is not None

    if found is None:
        if acting and served.traits.scale_field and _was_through_scale(served, raw, built_in):
            content = _undone(content, Record(Recipe(count=served.traits.scale_field)))
        elif acting and given and (served.has_scale or built_in) and not _continues(given, raw, built_in):
            recipe, is_users = built_in, False  # what saved the original goes on until that is back
    elif not found.recipe.writes_as(recipe):
        is_built_in = any(map(found.recipe.writes_as, served.recipes))
        doubt = None if is_built_in or _is_sealed(found, served, subject, choice) else _UNSEALED
        if recipe is None or (choice.stackless and not is_built_in and served.is_custom):
            if acting or choice.stackless or not served.has_scale:
                recipe, is_users, content = found.recipe, choice.stackless, replace(content, doubt=doubt)
        elif acting and doubt:
            raise ValueError(doubt)
        elif acting:
            content = _undone(content, found)
    elif choice.stackless and _is_sealed(found, served, subject, choice) and found.seal:
        recipe, is_users = found.recipe, True  # it differs from the built-in one in its `ready`
    if recipe is None:
        return content

    kind = served.with_recipe(recipe)
    record = replace(found, recipe=recipe) if found and found.recipe.writes_as(recipe) else Record(recipe)
    if is_users and choice.secret and not content.doubt:
        record = replace(record, seal=_seal(recipe, subject, choice.secret))
    count = recipe.count and value_at(content.base, recipe.count)
    if not (count is None or (type(count) is int and count >= 0)):
        raise ValueError(f"its {recipe.count} is not a count. Compare the recipe with `kubectl get -o yaml`.")
    if acting and record.dormant and kind.is_asleep(raw) and (now := kind.count_when_awake(raw)) != record.dormant:
        warning = f"its {kind.field} was set to {now} while it slept, which is now the original."
        content = replace(content, saved={**labels, ORIGINAL: str(now)}, warning=warning)
    return replace(content, kind=kind, record=record, stays_recorded=is_users)


def _with_count(
    kind: ByRecipe, document: Json, former: dict[str, Former], count: int, acting: bool
) -> tuple[Json, dict[str, Former]]:
    recipe, before = kind.recipe, document
    sleep, was_asleep = recipe.sleep or {}, kind.is_asleep(document)
    former = {pointer: one for pointer, one in former.items() if pointer in recipe.pointers}
    if was_asleep and (acting or count):
        for pointer in sleep.keys() - former.keys():
            if not _is_ours(pointer):
                raise ValueError(
                    f"it is asleep, and what {pointer} was before is not saved in its annotation {RECORD}. "
                    "Wake it with `kubectl edit`; the next pass carries on from there."
                )
            former[pointer] = Former(None, len(keys_of(pointer)) - 2)
    if sleep and count == 0:
        for pointer, value in sleep.items() if acting else ():
            if pointer not in former or not is_same(value_at(before, pointer), value):
                former[pointer] = _former(before, pointer)
            document = with_value(document, pointer, value)
        return document, former
    for pointer, value in sleep.items():
        # One that somebody has changed meanwhile is theirs.
        if (old := former.pop(pointer, None)) and is_same(value_at(document, pointer), value):
            document = with_value(document, pointer, old.value, old.depth)
    if kind.is_asleep(document):
        raise ValueError(f"the values in its annotation {RECORD} would not wake it. Wake it with `kubectl edit`.")
    if recipe.count and count != kind.count_when_awake(document):
        if value_at(document, recipe.count) is None:
            former[recipe.count] = _former(before, recipe.count)
        absent = former.get(recipe.count) if count == kind.traits.default_count else None
        document = with_value(document, recipe.count, None if absent else count, absent.depth if absent else None)
    return document, former


def _former(document: Json, pointer: str) -> Former:
    value = value_at(document, pointer)
    return Former(value, depth_reached(document, pointer) if value is None else 0)


def _undone(content: Content, earlier: Record) -> Content:
    """As if it had been released under the earlier recipe."""
    raw, kind = content.raw, content.served.with_recipe(earlier.recipe)
    state = StateLabels.read(content.saved or raw["metadata"]["labels"])
    live = kind.read_count(raw)[0]
    count = state.original if state.original is not None and state.applied in (None, live) else live
    base = _with_count(kind, raw, dict(earlier.former), count, acting=False)[0]
    moved = [pointer for pointer in earlier.recipe.pointers if value_at(base, pointer) != value_at(raw, pointer)]
    warning = f"it gets its own {' and '.join(moved)} back, because its recipe no longer sets that." if moved else None
    return replace(content, base=base, saved={}, warning=warning)


def _was_through_scale(served: Kind, raw: Json, recipe: Recipe | None) -> bool:
    """Otherwise its labels are a recipe's, whose record has been removed."""
    applied = read_count(raw["metadata"]["labels"].get(APPLIED))
    by_recipe = recipe is not None and served.with_recipe(recipe).read_count(raw)[0] == applied
    return not by_recipe or value_at(raw, served.traits.scale_field or "") == applied


def _continues(given: Recipe, raw: Json, built_in: Recipe | None) -> bool:
    """Whether the labels of an object without a record are about this recipe, and not about its kind's own way."""
    entries = raw["metadata"].get("managedFields") or ()
    was_stripped = any(value_at(entry, _OWNED) is not None for entry in entries)
    if was_stripped or (given.sleep and all(is_same(value_at(raw, key), one) for key, one in given.sleep.items())):
        return True
    if built_in:
        return given.writes_as(built_in)
    applied = read_count(raw["metadata"]["labels"].get(APPLIED))
    return given.count is not None and not given.sleep and value_at(raw, given.count) == applied


def _last_report(raw: Json) -> object:
    entries = raw["metadata"].get("managedFields") or ()
    return raw.get("status"), [one.get("time") for one in entries if "f:status" in (one.get("fieldsV1") or ())]


def _is_ours(pointer: str) -> bool:
    return keys_of(pointer)[-1].startswith(PREFIX)


def _is_sealed(record: Record, served: Kind, subject: str, choice: RecipeChoice) -> bool:
    if not served.is_custom:
        return False
    if choice.secret is None:
        # Who cannot read the secret is one of a namespace's users, and a command writes with their own rights.
        return choice.stackless
    return hmac.compare_digest((record.seal or "").encode(), _seal(record.recipe, subject, choice.secret).encode())


def _seal(recipe: Recipe, subject: str, secret: str) -> str:
    signed = json.dumps([subject, recipe.count, recipe.sleep], sort_keys=True)
    return hmac.new(secret.encode(), signed.encode(), "sha256").hexdigest()[:32]
