"""The MutatingAdmissionPolicy behind a DeployGuard.

It does to a deploy what the next pass would do: the deployer's count or bounds become the original, and the object
gets what is due. All that it knows is in the object's labels. Its variables are lists, with one item for a count and
two for an autoscaler's bounds.
"""

import json
import re
from collections.abc import Iterable

from tidescale.kube.autoscalers import PAUSED_AT
from tidescale.kube.kubeconfig import Json
from tidescale.kube.managed_fields import CLIENT_SIDE, ERASERS, LAST_APPLIED
from tidescale.plan.autoscaling import DEFAULTS, FIELDS, PAUSED
from tidescale.plan.deployers import AUTOSCALERS, DEPLOYERS, HELM
from tidescale.plan.kinds import KINDS
from tidescale.plan.labels import APPLIED, BOUNDS, FIELD_MANAGER, ORIGINAL, OWNER, RECORD, STATE_LABELS
from tidescale.plan.user_overrides import HOLD_NOTE, HOLD_UNTIL, KEEP_AWAKE, OVERRIDE_KEYS, WOKEN_FROM
from tidescale.plan.workload import HPA, SCALED_OBJECT

_COUNTED_IN_REPLICAS = ("apps", "apps.kruise.io", "argoproj.io")
_OWN_FIELDS = {f"{kind.group}/{kind.name}": [kind.field] for kind in KINDS if not kind.through_scale}
_SWITCHES = json.dumps(sorted({kind.field for kind in KINDS if kind.is_switch}))
_SORTS = ("labels", "annotations")
_MANAGER = "request.options.?fieldManager.orValue('')"


def _list(items: Iterable[object]) -> str:
    return json.dumps(list(items))


def _starts(name: str, prefixes: Iterable[str]) -> str:
    return f"{_list(prefixes)}.exists(prefix, {name}.lowerAscii().startsWith(prefix))"


def _owns(entry: str, *keys: str) -> str:
    return f"{entry}.?fieldsV1" + "".join(f"[?('f:' + {key})]" for key in keys) + ".hasValue()"


def _entries(of: str) -> str:
    return f"{of}.metadata.?managedFields.orValue([])"


def _patch(op: str, path: str, value: str | None = None) -> str:
    return f"JSONPatch{{op: '{op}', path: {path}" + (f", value: {value}}}" if value else "}")


_APPLIES = f"{_entries('object')}.exists(e, e.manager == {_MANAGER} && e.operation == 'Apply')"
_DEPLOYS = f"(({_APPLIES} || {_starts(_MANAGER, DEPLOYERS)}) && !{_starts(_MANAGER, AUTOSCALERS)})"
_CONDITIONS = {
    # A copy has our labels too, but no scaler would ever wake it.
    "written-by-tidescale": f"{_entries('oldObject')}.exists(e, e.manager == '{FIELD_MANAGER}')",
    "a-deploy-or-kubectl": f"{_DEPLOYS} || {_MANAGER}.startsWith('kubectl')",
}


def _values(of: str) -> str:
    return f"""fields.transformList(i, f, f in {_SWITCHES}
        ? ({of}.spec[?f].orValue(false) ? 0 : 1) : int({of}.spec[?f].orValue(defaults[i])))"""


def _numbers(texts: str) -> str:
    return f"{texts}.transformList(i, text, text == 'none' ? defaults[i] : int(text))"


_VARIABLES = {
    "manager": _MANAGER,
    "serverSide": _APPLIES,
    "deploys": _DEPLOYS,
    "position": f"""{_entries("object")}.map(e,
        e.manager == manager && (e.operation == 'Apply') == serverSide && !has(e.subresource)).indexOf(true)""",
    "entry": "position < 0 ? dyn({}) : object.metadata.managedFields[position]",
    "entryPath": "'/metadata/managedFields/' + string(position) + '/fieldsV1'",
    "kind": "request.kind.kind",
    "groupKind": "request.kind.group + '/' + kind",
    "before": "oldObject.metadata.labels",
    "saved": f"'{ORIGINAL}' in before",
    "appliedText": f"before[?'{APPLIED}'].orValue('')",
    "record": f"oldObject.metadata.?annotations[?'{RECORD}'].orValue('')",
    "paused": f"appliedText.endsWith('{PAUSED}')",
    # Another kind's /scale may lead elsewhere than to spec.replicas.
    "fields": f"""!saved && !('{BOUNDS}' in before) ? []
        : kind == '{HPA}' ? {_list(FIELDS[HPA])}
        : kind == '{SCALED_OBJECT}' ? {_list(FIELDS[SCALED_OBJECT])}
        : record != ''
            ? (record.contains('"count":"/spec/replicas"') && !record.contains('"sleep":') ? ['replicas'] : [])
        : groupKind in {json.dumps(_OWN_FIELDS)} ? {json.dumps(_OWN_FIELDS)}[groupKind]
        : request.kind.group in {_list(_COUNTED_IN_REPLICAS)}
            || appliedText == string(oldObject.?spec.?replicas.orValue(-1)) ? ['replicas'] : []""",
    "defaults": f"kind == '{SCALED_OBJECT}' ? {_list(DEFAULTS[SCALED_OBJECT])} : {_list(DEFAULTS[HPA])}",
    "live": _values("oldObject"),
    "asked": _values("object"),
    "savedTexts": f"before['{ORIGINAL}'].split('-')",
    "savedValues": _numbers("savedTexts"),
    "lastSet": _numbers(f"appliedText.replace('{PAUSED}', '').split('-')"),
    "replaces": f"!object.metadata.?labels[?'{OWNER}'].hasValue()",
    # A manifest that has lost a field resets it to its default, which nobody declared.
    "stated": f"""fields.transformList(i, f, serverSide
        ? {_owns("entry", "'spec'", "f")}
        : {_starts("manager", CLIENT_SIDE)} && object.metadata.?annotations[?'{LAST_APPLIED}'].hasValue()
        ? object.metadata.annotations['{LAST_APPLIED}'].contains('"' + f + '":')
        : !(replaces && asked[i] == defaults[i]))""",
    # As in find_original: a repeated value says something only if it is Helm's, and above the original.
    "taken": f"""fields.transformList(i, f, asked[i] != live[i] ? stated[i] || !saved
        : saved && stated[i] && serverSide && manager.startsWith('{HELM}') && asked[i] > savedValues[i])""",
    "limits": f"before['{BOUNDS}'].split('-')",
    # There is no clock, so a hold that is over counts too. The next pass then lowers the count.
    "heldAt": f"""fields.transformList(i, f, {_list(_SORTS)}.exists(sort,
        oldObject.metadata[?sort][?'{HOLD_UNTIL}'].hasValue()) ? live[i] : 0)""",
    "pinned": "size(fields) == 1 || lastSet[0] == lastSet[1]",
    "allowed": f"""fields.transformList(i, f,
        !taken[i] ? live[i]
        : '{BOUNDS}' in before ? [heldAt[i], [[asked[i], limits[0] == 'none' ? 0 : int(limits[0])].max(),
            limits[1] == 'none' ? 2147483647 : int(limits[1])].min()].max()
        : paused ? asked[i]
        : appliedText == '' ? live[i]
        : lastSet[i] > savedValues[i] && (size(fields) == 1 || !pinned) ? [asked[i], lastSet[i]].max()
        : lastSet[i] == savedValues[i] && !pinned ? asked[i]
        : live[i])""",
    "granted": "size(fields) == 2 ? [allowed[0], allowed.max()] : allowed",
    "recounts": "taken.exists(t, t) && (saved || granted != asked)",
    "newOriginal": """fields.transformList(i, f, saved && !taken[i] ? savedTexts[i]
        : size(fields) == 1 || f in object.spec ? string(asked[i]) : 'none').join('-')""",
    "newApplied": f"""fields.transformList(i, f,
        string(saved && !taken[i] && granted[i] == live[i] ? lastSet[i] : granted[i])).join('-')
        + (paused ? '{PAUSED}' : '')""",
    "erased": f"{_entries('object')}.exists(e, {_starts('e.manager', ERASERS)})",
    # The users' marks that the deployer never declared are not its to remove.
    "kept": f"""{_list(_SORTS)}.transformList(i, sort,
        ({_list([*OVERRIDE_KEYS, RECORD, HOLD_NOTE, WOKEN_FROM])} + (paused ? ['{PAUSED_AT}'] : [])
            + oldObject.metadata[?sort].orValue({{}}).filter(key, key.startsWith('{KEEP_AWAKE}'))).filter(key,
            oldObject.metadata[?sort][?key].hasValue() && !object.metadata[?sort][?key].hasValue()
            && !{_entries("oldObject")}.exists(e,
                e.manager == manager && {_owns("e", "'metadata'", "sort", "key")})))""",
}

_KEY = "jsonpatch.escapeKey(key)"
_OF_A_DEPLOY = (
    f"""{_list(_SORTS)}.transformList(i, sort, !(sort in object.metadata) && (i == 0 || size(kept[i]) > 0),
        {_patch("add", "'/metadata/' + sort", "{}")})""",
    *(
        f"""kept[{index}].map(key,
            {_patch("add", f"'/metadata/{sort}/' + {_KEY}", f"oldObject.metadata.{sort}[key]")})"""
        for index, sort in enumerate(_SORTS)
    ),
    f"""{_list(STATE_LABELS)}.filter(key, key in before || object.metadata.?labels[?key].hasValue())
        .map(key, key in before ? {_patch("add", f"'/metadata/labels/' + {_KEY}", "before[key]")}
        : {_patch("remove", f"'/metadata/labels/' + {_KEY}")})""",
    f"""(!recounts ? [] : saved && appliedText == '' ? ['{ORIGINAL}'] : ['{ORIGINAL}', '{APPLIED}']).map(key,
        {_patch("add", f"'/metadata/labels/' + {_KEY}", f"key == '{ORIGINAL}' ? newOriginal : newApplied")})""",
    f"""fields.transformList(i, f, granted[i] != asked[i],
        {_patch("add", "'/spec/' + f", f"f in {_SWITCHES} ? dyn(granted[i] == 0) : dyn(granted[i])")})""",
    # The value is not the deployer's, and the next pass must not take it for that.
    f"""fields.transformList(i, f, granted[i] != asked[i] && {_owns("entry", "'spec'", "f")},
        {_patch("remove", "entryPath + '/f:spec/f:' + f")})""",
    # Our entry went with our labels, and the next deploy is guarded only while it is there.
    f"""{_entries("oldObject")}.filter(e, e.manager == '{FIELD_MANAGER}'
        && !{_entries("object")}.exists(other, other.manager == '{FIELD_MANAGER}'))
        .map(e, {_patch("add", "'/metadata/managedFields/-'", "e")})""",
)
# As a pass would: a mark that no kubectl manager owns is not erased by Pulumi or Flux.
_OF_KUBECTL = [
    f"""{_list(OVERRIDE_KEYS)}.filter(key, erased && {_owns("entry", "'metadata'", repr(sort), "key")})
        .map(key, {_patch("remove", f"entryPath + '/f:metadata/f:{sort}/f:' + {_KEY}")})"""
    for sort in _SORTS
]


def policy_spec() -> Json:
    patches = f"deploys ? {' + '.join(_OF_A_DEPLOY)} : {' + '.join(_OF_KUBECTL)}"
    # No subresource is matched, which leaves `kubectl scale` and autoscalers alone.
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["UPDATE"]}
    return {
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {"matchExpressions": [{"key": OWNER, "operator": "Exists"}]},
            "resourceRules": [{**rule, "scope": "Namespaced"}],
        },
        "matchConditions": [{"name": name, "expression": _cel(text)} for name, text in _CONDITIONS.items()],
        "variables": [{"name": name, "expression": _cel(text)} for name, text in _VARIABLES.items()],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _cel(patches)}}],
    }


def _cel(text: str) -> str:
    """On one line, and with each variable under its full name."""
    return re.sub(rf"(?<![\w.?'\"/-])({'|'.join(_VARIABLES)})\b", r"variables.\1", " ".join(text.split()))
