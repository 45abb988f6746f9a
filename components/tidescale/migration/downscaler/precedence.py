"""Which of a workload's, its namespace's and the controller's settings count, and what they add up to."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.migration.downscaler.controller import Controller
from tidescale.migration.downscaler.layers import Layer, layered, period_layers
from tidescale.migration.downscaler.spans import Spans, instant, read_spans, today
from tidescale.migration.fields import Field
from tidescale.migration.inventory import SCALED_OBJECT, Manifest
from tidescale.migration.notes import Notes
from tidescale.plan.kinds import kind_for
from tidescale.schedule import Bounds, Replicas, Schedule, parse_duration
from tidescale.schedule.replicas import Share

PREFIX = "downscaler/"

_PERIODS = ("upscale-period", "downscale-period")
_FORCES = ("force-uptime", "force-downtime")
_SHARED = ("uptime", "downtime", *_PERIODS, "exclude", "exclude-until")
_UNTIL = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}Z|[T ][0-9]{2}:[0-9]{2})?"


@dataclass(frozen=True)
class Timing:
    schedule: Schedule
    grace: timedelta | None


@dataclass(frozen=True)
class _Level:
    source: object
    settings: Mapping[str, str]


def annotations_read(controller: Controller, *, on_namespace: bool) -> tuple[str, ...]:
    if controller.is_go:
        return (*_SHARED, *_FORCES, "downscale-replicas", "grace-period")
    return (*_SHARED, "downtime-replicas", *(_FORCES if on_namespace else ("grace-period",)))


def settings_of(found: Manifest, controller: Controller) -> dict[str, str]:
    names = annotations_read(controller, on_namespace=found.kind == "Namespace")
    return {
        name.replace("downscale-replicas", "downtime-replicas"): found.annotations[PREFIX + name]
        for name in names
        if PREFIX + name in found.annotations
    }


def _share(text: str) -> Replicas:
    found = re.fullmatch("([0-9]{1,9}) *%", text.strip())
    if not found or (percent := int(found[1])) > 100:
        raise InputError(f"kube-downscaler refuses {shown(text)}. Write a whole percentage from 0% to 100%.")
    return 0 if percent == 0 else "original" if percent == 100 else Share(f"{percent}%")


class Precedence:
    """`objects` are a workload and its namespace, or as many of them as there are."""

    def __init__(self, controller: Controller, objects: Sequence[Manifest], now: datetime, notes: Notes) -> None:
        self._controller, self._now, self._notes = controller, now, notes
        self._annotated = [_Level(found, settings_of(found, controller)) for found in objects]
        self._own = [_Level(controller.deployment, part) for part in (controller.flags, controller.variables)]
        self._levels = self._annotated + self._own

    def timing(self, kind: str) -> Timing | None:
        """None if it is never scaled down."""
        excluded = self._exclusions()
        if any(layer.spans.always for layer in excluded):
            return None
        forced, (usual, is_up) = self._forced(), self._usual()
        subject = next((level.source for level in self._levels if level.settings), None)
        asleep = self._asleep(kind)
        schedule = layered([*excluded, *forced, *usual], is_up, asleep, subject, self._now, self._notes)
        if not schedule.rules and schedule.default == "original":
            return None
        if self._text("downtime-replicas", "").strip().endswith("%") and kind_for(kind).has_count:
            self._notes.differs(
                self._first("downtime-replicas").source,
                "kube-downscaler applies a percentage of replicas only to disruption budgets, and left other workloads "
                "running. They now shrink to that share of their own count, rounded up.",
            )
        if forced and (self._has_periods() or (self._controller.is_go and not usual)):
            self._notes.differs(
                subject, "the usual count now comes back when a forced time ends. The old tool kept the forced count."
            )
        return Timing(schedule, self._grace() or None)

    def _first(self, *names: str) -> _Level:
        return next((level for level in self._levels if level.settings.keys() & names), _Level(None, {}))

    def _text(self, name: str, usual: str) -> str:
        return self._first(name).settings.get(name, usual)

    def _spans(self, name: str, level: _Level | None = None, usual: str = "never") -> Spans:
        level = level or self._first(name)
        text = level.settings.get(name, usual)
        if name in _FORCES and not self._controller.is_go:
            text = {"true": "always", "false": "never", "": "never"}.get(text.lower(), text)
        with Field(text, (name,)).located():
            return read_spans(
                text,
                self._controller,
                self._now,
                idle=lambda why: self._notes.no_effect(level.source, f"{name}: {why}"),
                odd=lambda why: self._notes.differs(level.source, f"{name}: {why}"),
            )

    def _exclusions(self) -> list[Layer]:
        if self._controller.is_go:
            spans = self._spans("exclude")
            if spans and not spans.always:
                self._notes.differs(
                    self._first("exclude").source, "a sleeping workload now wakes for the time that it is excluded."
                )
        else:
            words = (level.settings.get("exclude", "false").lower() for level in self._annotated)
            spans = Spans(always=any(word != "false" for word in words))
        for level in self._annotated:
            if (text := level.settings.get("exclude-until")) is None:
                continue
            until = None
            if self._controller.is_go:
                until = Field(text, ("exclude-until",)).parsed(instant)
            elif re.fullmatch(_UNTIL, text):
                with suppress(InputError):
                    until = instant(text)
            if until is None or until <= self._now:
                why = "is over" if until else "is not a time that the tool reads"
                self._notes.no_effect(level.source, f"exclude-until: {shown(text)} {why}.")
            else:
                spans.dated.append((today(self._now), until))
        return [Layer(spans, True, "excluded")]

    def _forced(self) -> list[Layer]:
        level = self._first(*_FORCES)
        up, down = (self._spans(name, level) for name in _FORCES)
        return [layer for layer in (Layer(up, True, "forced up"), Layer(down, False, "forced down")) if layer.spans]

    def _has_periods(self) -> bool:
        if self._controller.is_go:
            return bool(self._first("uptime", "downtime", *_PERIODS).settings.keys() & _PERIODS)
        return any(self._text(name, "never") != "never" for name in _PERIODS)

    def _usual(self) -> tuple[list[Layer], bool]:
        """The layers below exclusions and forced times, and whether it is up outside them."""
        level = None
        if self._controller.is_go:
            level = self._first("uptime", "downtime", *_PERIODS)
            given = [name for name in ("uptime", "downtime", *_PERIODS) if name in level.settings]
            if not given:
                return [], True
            if len(given) > 1 and given[0] not in _PERIODS:
                raise InputError(f"GoKubeDownscaler refuses {given[0]} beside {given[1]}. Keep one of them.")
        if self._has_periods():
            up, down = (self._spans(name, level) for name in _PERIODS)
            return period_layers(up, down), True
        down, up = self._spans("downtime", level), self._spans("uptime", level, "always")
        return [Layer(down, False), Layer(up, True)], False

    def _asleep(self, kind: str) -> Replicas:
        written = Field(self._text("downtime-replicas", "0"), ("downtime-replicas",))
        count = written.parsed(_share) if written.text().strip().endswith("%") else written.count()
        if not kind_for(kind).has_count and self._controller.is_go:
            return 0
        if not isinstance(count, int):
            return count
        # The tool never scales up for the night, but it pauses a ScaledObject at exactly that count.
        return count if not count or kind == SCALED_OBJECT else Bounds.model_validate({"max": count})

    def _grace(self) -> timedelta:
        is_go = self._controller.is_go
        text = self._text("grace-period", "900") if is_go else self._controller.setting("grace-period", "900")
        grace = Field(f"{text}s" if text.strip().isdigit() else text, ("grace-period",)).parsed(parse_duration)
        # The Python version lets a workload shorten it, and no more.
        own = self._text("grace-period", "")
        if not is_go and re.fullmatch("0*[1-9][0-9]{0,8}", own):
            return min(grace, timedelta(seconds=int(own)))
        return grace
