import copy
import inspect
import itertools
import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from tidescale import InputError, ScheduledScaler
from tidescale.cli import main
from tidescale.scalers_file.reading import read_file
from tidescale.scalers_file.schema import schema_text

SCHEMA = json.loads(schema_text())
VALIDATOR = Draft7Validator(SCHEMA)
# As an editor reads it: YAML 1.2, in which a date is text.
EVERYTHING = json.loads(
    json.dumps(YAML(typ="safe", pure=True).load(Path(__file__).with_name("everything.yaml")), default=str)
)
SMALL = {
    "scalers": [
        {
            "name": "a",
            "schedule": {"timezone": "UTC", "default": {"min": 1}, "rules": [{"replicas": 1}]},
            "targets": [{"namespace": "a", "name": "b", "kind": "pools.example.com", "recipe": {"count": "/spec/n"}}],
        }
    ]
}
VALUES = [
    *(None, True, False, 0, 3, 3.0, 2027, "3", " 50 %", "Original", "TRUE", "no", "*", "15m", "Mon-Fri", "utc"),
    *("OFF", "Skip", "/spec/size", "a=b", [], ["mon", "tue"], [123], {}, {"min": "1"}, {"a": 1}, {"/spec/a": None}),
    {"namespace": 123, "name": True},
]


def keys_in(value, path=()):
    """The path of each key that a model defines."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from keys_in(item, (*path, index))
    elif isinstance(value, dict) and path[-1:] not in (("selector",), ("sleep",)):
        for key, inner in value.items():
            if path[-1:] != ("presets",):
                yield (*path, key)
            yield from keys_in(inner, (*path, key))


def holder(data, path):
    for step in path[:-1]:
        data = data[step]
    return data


def is_read(data):
    Path("scalers.json").write_text(json.dumps(data))
    try:
        return bool(read_file("scalers.json"))
    except InputError:
        return False


def test_the_command_prints_a_valid_schema(capsys):
    assert main(["schema"]) == 0
    assert json.loads(capsys.readouterr().out) == SCHEMA
    Draft7Validator.check_schema(SCHEMA)


def test_the_schema_has_every_argument_of_a_scheduled_scaler():
    assert {*SCHEMA["definitions"]["ScalerEntry"]["properties"], "opts"} == {
        *inspect.signature(ScheduledScaler).parameters
    }


def test_an_editor_has_a_description_for_the_keys_of_scalers_targets_and_rules():
    for model in ("ScalerEntry", "Target", "Rule", "Recipe"):
        assert all(one["description"] for one in SCHEMA["definitions"][model]["properties"].values())


def test_the_sample_has_every_key_and_the_schema_accepts_it():
    known = {key for model in (SCHEMA, *SCHEMA["definitions"].values()) for key in model["properties"]}

    assert {path[-1] for path in keys_in(EVERYTHING)} == known
    VALIDATOR.validate(EVERYTHING)


def test_the_schema_accepts_every_value_that_tidescale_accepts():
    scaler = ("scalers", 0)
    models = {
        "ScalerEntry": scaler,
        "Schedule": (*scaler, "schedule"),
        "Rule": (*scaler, "schedule", "rules", 0),
        "Bounds": (*scaler, "schedule", "default"),
        "Target": (*scaler, "targets", 0),
        "Recipe": (*scaler, "targets", 0, "recipe"),
    }
    refused = []
    for model, definition in SCHEMA["definitions"].items():
        for key, value in itertools.product(definition["properties"], VALUES):
            data, path = copy.deepcopy(SMALL), (*models[model], key)
            holder(data, path)[key] = value
            # Only the one key can be at fault, and checking it alone is much quicker.
            if not VALIDATOR.evolve(schema=definition["properties"][key]).is_valid(value):
                refused.append((path, value, data))

    assert is_read(SMALL)
    assert refused
    assert [(path, value) for path, value, data in refused if is_read(data)] == []


def test_the_schema_refuses_a_typo_in_any_key():
    for path in keys_in(EVERYTHING):
        data = copy.deepcopy(EVERYTHING)
        holder(data, path)[f"{path[-1]}x"] = holder(data, path).pop(path[-1])
        assert not VALIDATOR.is_valid(data), path


@pytest.mark.parametrize(
    "change",
    [
        {"capacity": "warm"},
        {"events": "ture"},
        {"grace": 15},
        {"targets": []},
        {"schedule": {"timezone": "UTC", "default": "orignal"}},
    ],
)
def test_the_schema_refuses_a_typo_in_a_word(change):
    assert VALIDATOR.is_valid(SMALL)
    assert not VALIDATOR.is_valid({"scalers": [SMALL["scalers"][0] | change]})
