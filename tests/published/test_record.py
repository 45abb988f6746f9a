"""A record is a stored format. `format_1.json` has every key of the first one, and never changes."""

import json
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tidescale.kube.identity import Identity
from tidescale.plan.spec import Declared, ScalerSpec
from tidescale.published.record import RecordError, read_record, write_record

TEXT = Path(__file__).with_name("format_1.json").read_text()
ADDED = {"presets": {"emea": {"timezone": "Europe/London", "default": 1, "rules": []}}, "custom_hours": True}
"""Since then. A runner refuses a key that it does not know, so each is written only where it is used."""


def read(text):
    metadata = {"namespace": "tidescale", "name": "shop-test-web-0a1b", "resourceVersion": "7"}
    return read_record({"metadata": metadata, "data": {"spec.json": text}}, Identity("https://elsewhere", "the-uid"))


def test_format_1_opens_whole():
    record = read(TEXT)
    spec = record.spec
    assert (spec.owner, spec.grace, spec.declared) == (
        "shop.test.web-0a1b",
        timedelta(hours=1),
        Declared(3, "uid", True),
    )
    assert spec.at(datetime(2027, 1, 4, 12, tzinfo=UTC)).due.replicas == "original"
    assert spec.targets[1].recipe.count == "/spec/size"
    assert json.loads(write_record(record)) == json.loads(TEXT)


def test_presets_and_custom_hours_are_published():
    record = read(json.dumps(json.loads(TEXT) | ADDED))
    assert (record.spec.presets["emea"].default, record.spec.custom_hours) == (1, True)
    assert json.loads(write_record(record)) == json.loads(TEXT) | ADDED


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"presets": {"emea": {"default": 1}}}, "presets.emea.timezone: is required"),
        ({"of_a_later_version": 1}, "upgrade"),
    ],
)
def test_a_record_is_refused_rather_than_followed_in_part(more, cause):
    with pytest.raises(RecordError, match=cause):
        read(json.dumps(json.loads(TEXT) | more))


def test_every_field_of_a_spec_is_published_or_is_known_not_to_be():
    left_out = {field.name for field in fields(ScalerSpec)} - json.loads(TEXT).keys() - ADDED.keys()
    assert left_out == {"capacity", "leaving", "published_in"}
