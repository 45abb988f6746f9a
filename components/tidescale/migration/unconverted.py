"""Notes on the objects that no converter reads, so that none of another scaler's is dropped in silence.

There are too many scalers to know each. So every custom kind is listed, and a guess decides only how loudly.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tidescale.errors import InputError
from tidescale.migration.fields import Field
from tidescale.migration.inventory import TOOLS_KINDS, WORKLOAD_KINDS, called, key_of
from tidescale.migration.notes import Notes
from tidescale.plan.kinds import CRON_JOB, kind_for

_SLEEPS = re.compile("Sleep|Hibernat|Turndown|Downscal")
_SCALES = re.compile("Scal(e|ing)|Autoscal|HPA|Hpa")
_TIMED = re.compile("Cron|Schedul|Timed")
_COUNT_FIELD = re.compile("replica|scale|targetsize", re.IGNORECASE)
_TIME_FIELD = re.compile("cron|schedul|timezone|starttime|weekday", re.IGNORECASE)
_KUBECTL_SCALE = re.compile(r"\b(?:kubectl|oc)\s[^\n;|&]{0,300}(?<=\s)scale\s")
_SCHEDULE_ACTIONS = "zalando.org/schedule-actions"
_BY_HAND = "Write its schedule by hand, and remove it when you switch."


def noting(objects: Iterable[Mapping[str, Any]], notes: Notes) -> Iterator[Mapping[str, Any]]:
    """Hands on every object."""
    for number, raw in enumerate(objects, 1):
        with suppress(InputError):  # the inventory reports what is wrong with an object
            _note(Field(raw), called(raw, number), notes)
        yield raw


def _note(body: Field, subject: str, notes: Notes) -> None:
    kind = key_of(body)
    if body["metadata"]["annotations"][_SCHEDULE_ACTIONS]:
        notes.not_carried_over(subject, f"import does not convert the annotation {_SCHEDULE_ACTIONS}. {_BY_HAND}")
    if kind == CRON_JOB and _runs_kubectl_scale(body):
        notes.not_carried_over(subject, f"it runs `kubectl scale`, and import does not convert scripts. {_BY_HAND}")
    if kind in (*TOOLS_KINDS, *WORKLOAD_KINDS) or not kind_for(kind).group.count(".") or _is_kubernetes_own(kind):
        return
    if _scales_on_a_schedule(body["kind"].text(), body["spec"].value):
        notes.not_carried_over(subject, f"it looks like a scheduled scaler that import does not convert. {_BY_HAND}")
    else:
        notes.passed_over(kind[:320], "import does not read this kind. Check that it scales nothing on a schedule.")


def _is_kubernetes_own(kind: str) -> bool:
    return not kind_for(kind).is_custom and not kind.endswith(".autoscaling.k8s.io")


def _scales_on_a_schedule(name: str, spec: object) -> bool:
    fields = " ".join(_keys(spec))
    if _SCALES.search(name) or "scaleTargetRef" in fields:
        return bool(_TIMED.search(name) or _SLEEPS.search(name) or _TIME_FIELD.search(fields))
    return bool(_SLEEPS.search(name) or (_TIMED.search(name) and _COUNT_FIELD.search(fields)))


def _keys(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _keys(item)


def _runs_kubectl_scale(cron_job: Field) -> bool:
    for container in cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"].entries():
        words = [word.text() for part in ("command", "args") for word in container[part].entries()]
        if not container["command"] and "kubectl" in container["image"].text():
            words.insert(0, "kubectl")
        if _KUBECTL_SCALE.search(" ".join(words).replace("\\\n", " ")):
            return True
    return False
