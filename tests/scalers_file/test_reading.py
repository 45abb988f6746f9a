import inspect
import json
import re
from pathlib import Path

import pytest

import tidescale
from tidescale import InputError, Schedule, ScheduledScaler
from tidescale.components import from_file
from tidescale.components.arguments import checked_inputs
from tidescale.scalers_file.model import ScalerEntry
from tidescale.scalers_file.reading import read_file

EVERYTHING = Path(__file__).with_name("everything.yaml")
ASLEEP = "{timezone: UTC, default: 0}"


def scaler(name="a", schedule=ASLEEP, targets="[{namespace: a, name: web}]", **more):
    keys = {"schedule": schedule, "targets": targets, **more}
    return f"- name: {name}\n" + "".join(f"  {key}: {value}\n" for key, value in keys.items())


def read(*scalers):
    Path("scalers.yaml").write_text("scalers:\n" + "".join(scalers))
    return read_file("scalers.yaml").scalers


def refusal(*scalers):
    with pytest.raises(InputError) as error:
        read(*scalers)
    return str(error.value)


def places(message):
    return [" ".join(line.split(": ")[:2]) for line in message.splitlines()]


@pytest.fixture
def declared(monkeypatch):
    """A stand-in for ScheduledScaler. tests/cli/test_init.py runs the real one."""
    calls = []
    monkeypatch.setattr(from_file, "ScheduledScaler", lambda **arguments: calls.append(arguments) or arguments)
    return calls


def test_the_file_takes_every_argument_of_a_scheduled_scaler_with_its_default():
    parameters = {name: one for name, one in inspect.signature(ScheduledScaler).parameters.items() if name != "opts"}

    assert list(ScalerEntry.model_fields) == list(parameters)
    assert read_file(EVERYTHING).scalers[0].arguments.keys() == parameters.keys()
    for name, field in ScalerEntry.model_fields.items():
        if field.is_required():
            assert parameters[name].default is inspect.Parameter.empty
        else:
            default = field.get_default(call_default_factory=True)
            assert checked_inputs("a", **{name: default}) == checked_inputs("a", **{name: parameters[name].default})


def test_the_reference_has_every_key_and_an_example_that_reads():
    page = (Path(__file__).parents[2] / "docs/reference/scalers-file.md").read_text()
    Path("scalers.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    table = page.partition("## Keys")[2].partition("\n## ")[0]

    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == list(ScalerEntry.model_fields)
    assert [entry.name for entry in read_file("scalers.yaml").scalers] == ["staging", "demo"]


def test_each_key_reaches_the_scaler_as_the_same_argument_in_python_would(declared):
    options = object()
    scalers = tidescale.load_scalers(EVERYTHING, options)
    given = scalers["staging"]
    in_python = {
        "presets": {"late": Schedule(timezone="UTC", default="50%")},
        "custom_hours": True,
        "ready_timeout": "90s",
        "grace": "15m",
        "headless_services": "skupper-services",
        "capacity": "warn",
        "events": False,
        "correlation_id": "nightly",
        "publish": "records",
    }

    assert list(scalers) == ["staging", "previews"]
    assert checked_inputs("a", **{key: given[key] for key in in_python}) == checked_inputs("a", **in_python)
    assert scalers["previews"] == {
        "name": "previews",
        "schedule": given["schedule"],
        "targets": [tidescale.Target(namespace="pr-*", name="*")],
        "opts": options,
    }


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read: No such file"),
        ("", "pulumi destroy"),
        ("# scalers:\n", "pulumi destroy"),
        ("scalers:\n", "pulumi destroy"),
        ("scalers: []\n", "pulumi destroy"),
        ("{}", "pulumi destroy"),
        ("scaler:\n" + scaler(), "Did you mean 'scalers'?"),
        ("scalers:\n  name: a\n", "Begin each with a dash"),
        (scaler(), "must be a mapping with the keys scalers"),
        ("scalers:\n" + scaler() + "-\n", "scalers[1]: must be a mapping"),
        ("scalers:\n" + scaler() + "- name: b\n", "scalers[1].schedule: is required"),
        ("scalers:\n" + scaler() + "scalers:\n" + scaler("b"), "is repeated"),
        ("scalers:\n" + scaler() + "---\nscalers:\n" + scaler("b"), "second YAML document"),
        ("scalers:\n" + scaler(targets="[]"), "Give at least one target"),
    ],
)
def test_a_file_that_is_missing_emptied_or_cut_short_declares_nothing(declared, content, said):
    if content is not None:
        Path("scalers.yaml").write_text(content)

    with pytest.raises(InputError) as error:
        tidescale.load_scalers("scalers.yaml")

    assert said in str(error.value)
    assert declared == []


def test_every_problem_is_reported_at_once_with_its_line():
    message = refusal(
        scaler(schedule="\n    timezone: CST\n    default: 0", graec=""),
        scaler(targets="\n  - {namespace: a}\n  - {namespace: a, nmae: b}", capacity="loud"),
    )

    assert places(message) == [
        "scalers.yaml:4 scalers[0].schedule.timezone",
        "scalers.yaml:7 scalers[0].graec",
        "scalers.yaml:8 scalers[1].name",
        "scalers.yaml:11 scalers[1].targets[0]",
        "scalers.yaml:12 scalers[1].targets[1].nmae",
        "scalers.yaml:13 scalers[1].capacity",
    ]
    assert "Did you mean 'grace'?" in message
    assert "'a' is also the name of scalers[0]" in message


@pytest.mark.parametrize("text", ["no", "on", "123", "010", "1e3", "0x10", "true", "2027-01-04"])
def test_names_and_labels_stay_the_text_that_was_typed(text):
    (entry,) = read(scaler(text, targets=f"[{{namespace: {text}, selector: {{v: {text}}}}}]"))

    assert (entry.name, entry.targets[0].namespace, entry.targets[0].selector) == (text, text, f"v={text}")


def test_the_values_of_a_recipe_keep_their_yaml_types():
    values = '{/spec/a: true, /spec/b: "true", /spec/c: 0, /spec/d: "0", /spec/e: on, /spec/f: ~, /spec/g: [0.5]}'
    (entry,) = read(
        scaler(targets=f"[{{namespace: a, name: b, kind: pools.example.com, recipe: {{sleep: {values}}}}}]")
    )

    assert json.dumps(list(entry.targets[0].recipe.sleep.values())) == '[true, "true", 0, "0", "on", null, [0.5]]'


def test_a_key_without_a_value_keeps_its_default():
    assert read(scaler(events="", ready_timeout="~"))[0].arguments.keys() == {"name", "schedule", "targets"}


def test_publish_no_does_not_publish_in_a_namespace_called_no():
    assert "scalers[0].publish: 'no' could be a switch" in refusal(scaler(publish="no"))
    assert read(scaler(publish='"no"'))[0].publish == "no"
    assert read(scaler(publish="False"))[0].publish is None


@pytest.mark.parametrize("key", ["context", "cluster", "kubeconfig"])
def test_a_key_that_would_choose_the_cluster_is_refused_with_the_way_to_do_that(key):
    assert "pulumi config set kubernetes:context" in refusal(scaler(**{key: "prod"}))


def test_a_name_that_would_break_a_urn_is_refused():
    assert "scalers[0].name: 'a::b' has '::'" in refusal(scaler("a::b"))


def test_a_time_in_utc_is_read_as_in_a_schedule_file():
    rule = "{start: 2027-03-01T06:00:00Z, duration: 1h, replicas: 0x10}"
    (entry,) = read(scaler(schedule=f"{{timezone: Asia/Tokyo, default: 0, rules: [{rule}]}}"))

    assert (entry.schedule.rules[0].start, entry.schedule.rules[0].replicas) == ("2027-03-01 06:00+00:00", 16)


def test_a_scaler_can_take_over_the_keys_of_another():
    first, second = read(
        f"- &a {{name: a, grace: 1h, schedule: {ASLEEP}, targets: {{namespace: a, name: b}}}}\n",
        "- {<<: *a, name: b}\n",
    )

    assert second.arguments == first.arguments | {"name": "b"}


def test_a_schedule_file_is_found_from_the_folder_of_the_scalers_file():
    Path("project/hours").mkdir(parents=True)
    Path("project/hours/a.yaml").write_text("timezone: UTC\ndefault: 3\n")
    Path("project/s.yaml").write_text("scalers:\n" + scaler(schedule="hours/a.yaml", presets="{b: hours/a.yaml}"))

    (entry,) = read_file("project/s.yaml").scalers

    assert entry.schedule == entry.presets["b"] == Schedule(timezone="UTC", default=3)


def test_a_mistake_in_a_shared_schedule_is_reported_once_where_it_was_made():
    Path("bad.yaml").write_text("timezone: UTC\ndefault: -1\n")

    message = refusal(
        scaler("a", "&bad {timezone: CST, default: 0}"),
        scaler("b", "*bad", presets="{p: bad.yaml}"),
        scaler("c", "bad.yaml"),
        scaler("d", "absent.yaml"),
    )

    assert places(message) == [
        "scalers.yaml:3 scalers[0].schedule.timezone",
        "scalers.yaml:13 scalers[3].schedule",
        "bad.yaml:2 default",
    ]


def test_a_bad_schedule_file_is_refused_even_as_a_preset_alone():
    Path("bad.yaml").write_text("")

    assert refusal(scaler(presets="{p: bad.yaml}")).startswith("bad.yaml:1: is empty")


def test_reading_stops_at_the_limit_of_a_schedules_rules():
    rules = "\n    rules:\n" + "    - {replicas: 1}\n" * 1001 + "    - [unclosed"

    assert refusal(scaler(schedule=rules)).startswith("scalers.yaml:1005: scalers[0].schedule.rules: has more rules")


def test_aliases_count_towards_the_depth_of_a_file():
    levels = "".join(f"- &l{n} {'[' * 15}{f'*l{n - 1}' if n else 1}{']' * 15}\n" for n in range(100))

    assert "nested over 20 levels deep" in refusal(levels)
