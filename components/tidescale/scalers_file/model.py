"""The keys of a scalers file. The docstrings of the fields are what an editor shows, by way of the JSON Schema."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from tidescale.errors import InputError
from tidescale.inputs import InputModel, shown
from tidescale.plan.arguments import READERS, read_targets
from tidescale.plan.presets import read_presets
from tidescale.plan.target import Target
from tidescale.schedule import Schedule
from tidescale.schedule.rule import read_name

TO_RELEASE_ALL = "To remove every scaler and put all counts back, run `pulumi destroy`."


def _name(value: object) -> str:
    name = read_name(value)
    if "::" in name:
        raise InputError(f"{shown(name)} has '::', which Pulumi puts between the parts of a URN. Take it out.")
    return name


def _schedule_reader(info: ValidationInfo) -> Callable[[object], Schedule]:
    """The context of a validation, since only the file's reader knows where a path leads."""
    reader: Any = info.context
    return reader  # type: ignore[no-any-return]


def _argument(value: object, info: ValidationInfo) -> object:
    return READERS[str(info.field_name)](value)


_AS_IN_PYTHON = PlainValidator(_argument)


class ScalerEntry(InputModel):
    """One scaler. Its keys are the arguments of ScheduledScaler."""

    name: Annotated[str, PlainValidator(_name)] = Field(description="Write a name for the scaler, such as staging.")
    """The scaler's name in Pulumi and in tidescale's output. Each scaler needs its own."""
    schedule: Annotated[Schedule, PlainValidator(lambda value, info: _schedule_reader(info)(value))] = Field(
        description="Write a schedule here, or the path of a schedule file."
    )
    """How many replicas are due when: a schedule, or the path of a schedule file from this file's folder."""
    targets: Annotated[list[Target], PlainValidator(lambda value: read_targets(value, Target.model_validate))] = Field(
        description='Write a list such as [{namespace: staging, name: "*"}].'
    )
    """The workloads to scale. A workload belongs to the first target that matches it."""
    presets: Annotated[
        dict[str, Schedule], PlainValidator(lambda value, info: read_presets(value, _schedule_reader(info)))
    ] = Field(default_factory=dict)
    """Other schedules, by name. A team chooses one with the annotation or label tidescale/schedule."""
    custom_hours: Annotated[bool | None, _AS_IN_PYTHON] = False
    """Whether that annotation may also give hours, such as Mon-Fri 09:00-18:00 America/New_York."""
    ready_timeout: Annotated[str, _AS_IN_PYTHON] = "5m"
    """How long a target with a higher order waits for a lower one, before it wakes anyway and the run fails."""
    grace: Annotated[str | None, _AS_IN_PYTHON] = None
    """How long a newly created workload keeps its own count, such as 15m."""
    headless_services: Annotated[str | None, _AS_IN_PYTHON] = None
    """The name of a ConfigMap of Skupper 1.x service definitions, whose headless sizes are kept up to date."""
    capacity: Annotated[str | None, _AS_IN_PYTHON] = "off"
    """What to do if the coming week's pods do not fit on the nodes."""
    events: Annotated[bool, _AS_IN_PYTHON] = True
    """Whether each change of count leaves a Kubernetes Event."""
    correlation_id: Annotated[str | None, _AS_IN_PYTHON] = None
    """An id for log lines and Events. By default each pass makes its own."""
    publish: Annotated[bool | str | None, _AS_IN_PYTHON] = False
    """Whether to keep the scaler in the cluster too, for tidescale apply: true, or the namespace to keep it in."""

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty_keys(cls, value: object) -> object:
        """`events:` with no value means the default, and not false."""
        if not isinstance(value, Mapping):
            return value
        return {key: inner for key, inner in value.items() if inner is not None or key not in cls.model_fields}

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that the file gives, for ScheduledScaler."""
        return {key: value for key, value in self if key in self.model_fields_set}


class Contents(InputModel):
    """The scalers of a Pulumi project, which declares them with tidescale.load_scalers."""

    scalers: tuple[ScalerEntry, ...] = Field(description=f"Write a list of scalers. {TO_RELEASE_ALL}")
    """One or more. Taking a scaler out puts its workloads back to their own counts at the next pulumi up."""

    @field_validator("scalers", mode="before")
    @classmethod
    def _is_a_list_of_some(cls, value: object) -> object:
        if value is None or value == []:
            raise InputError(f"is empty. Add a scaler. {TO_RELEASE_ALL}")
        if not isinstance(value, list):
            raise InputError(f"must be a list of scalers, not {shown(value)}. Begin each with a dash: `- name: web`.")
        return value
