import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
import yaml

import tidescale
from tests.harness.stack import MORNING, NIGHT
from tests.migration import estates
from tidescale.cli.entry import main
from tidescale.scalers_file.reading import read_file

ESTATE = Path(estates.__file__).with_name("estate.yaml")


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIDESCALE_NOW", NIGHT)

    def run(*words, objects=None):
        if objects is not None:
            Path("objects.json").write_text(json.dumps({"kind": "List", "items": objects}))
            words = ("objects.json", *words)
        code = main(["import", *map(str, words)])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def declared(monkeypatch):
    """Runs a program, and gives its scalers as `--json` does."""

    def declared(source):
        found = []

        def record(name, schedule, targets, grace=None):
            schedule = schedule.model_dump(mode="json", exclude_none=True)
            targets = [target.model_dump(mode="json", exclude_defaults=True) for target in targets]
            found.append({"name": name, "schedule": schedule, "targets": targets, "grace": grace})

        monkeypatch.setitem(vars(tidescale), "ScheduledScaler", record)
        exec(source, {})
        return found

    return declared


def loaded(text):
    """Checks a scalers file, and gives its scalers as `--json` does."""
    Path("scalers.yaml").write_text(text)
    with redirect_stdout(io.StringIO()):
        assert main(["check", "scalers.yaml"]) == 0
    return [
        {
            "name": scaler.name,
            "schedule": scaler.schedule.model_dump(mode="json", exclude_none=True),
            "targets": [target.model_dump(mode="json", exclude_defaults=True) for target in scaler.targets],
            "grace": scaler.grace,
        }
        for scaler in read_file("scalers.yaml").scalers
    ]


def test_the_program_the_schedule_files_and_the_json_say_the_same(run, declared):
    code, source, errors = run(ESTATE)
    data = json.loads(run(ESTATE, "--json")[1])
    assert (code, data["complete"]) == (1, False)
    assert [scaler["name"] for scaler in data["scalers"]] == [
        "shop-web",
        "shop-till",
        "echo",
        "previews",
        "py-kube-downscaler",
        "staging-db",
    ]
    scalers = [{key: value for key, value in scaler.items() if key != "sources"} for scaler in data["scalers"]]
    assert declared(source) == declared(run(ESTATE, "--schedules", "new/folder")[1]) == scalers
    assert len(list(Path("new/folder").iterdir())) == 6
    for text in (source.replace("#", ""), errors):
        assert all(note["message"] in " ".join(text.split()) for note in data["notes"])


@pytest.mark.parametrize("words", [(), ("--schedules", "new/folder")])
def test_the_scalers_file_has_the_scalers_and_the_notes_of_the_program(run, declared, words):
    code, source, errors = run(ESTATE)
    yaml_code, text, yaml_errors = run(ESTATE, "--yaml", *words)
    assert (yaml_code, yaml_errors) == (code, errors)
    assert text.partition("\n\n")[0] == source.partition("\n\n")[0]
    assert ("schedule: new/folder/echo.yaml" in text) == bool(words)
    assert loaded(text) == declared(source)


def test_values_that_yaml_would_take_for_something_else_stay_what_they_are(run, declared):
    words = ["no", "on", "null", "true", "1e3", "010", "1.10", "2027-01-01"]
    values = [*words, "~", "", "07:30", "a: b #c", "*x", "\x85\u2028", True, 0, 1.5e-07, {"1": ["1", 1]}]
    patch = "\n".join(f"- {json.dumps({'op': 'add', 'path': f'/spec/f{n}', 'value': v})}" for n, v in enumerate(values))
    patches = [{"target": {"group": "example.com", "kind": "Pool"}, "patch": f"{patch}\n- {{op: remove, path: /a/b}}"}]
    objects = [estates.scaled_object(estates.cron(count=n, name=word), name=word) for n, word in enumerate(words, 1)]
    objects.append(estates.sleep_info(namespace="null", patches=patches))
    code, text, errors = run("--yaml", objects=objects)
    assert code == 0, errors
    wanted = declared(run(objects=objects)[1])
    assert json.dumps(loaded(text)) == json.dumps(wanted)
    assert {scaler["targets"][0]["name"] for scaler in yaml.safe_load(text)["scalers"]} == {*words, "*"}


def test_yaml_beside_json_or_beyond_the_limits_of_a_scalers_file_is_refused(run):
    assert run(ESTATE, "--yaml", "--json")[0] == 2
    many = [estates.scaled_object(estates.cron(), name=f"web-{number}") for number in range(1500)]
    code, text, errors = run("--yaml", "--schedules", "folder", objects=many)
    assert (code, text, Path("folder").exists()) == (1, "", False)
    assert "10,000 values" in errors
    assert "Leave out --yaml" in errors


def test_the_program_needs_no_formatting(run):
    source = run(ESTATE)[1]
    ruff = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=120", "-"]
    assert subprocess.run(ruff, input=source, capture_output=True, text=True, check=True).stdout == source


def test_names_stay_text(run, declared):
    name = "\"'''\\ <b>\U0001f30a</b> {x}\nraise SystemExit\r\x1b[2J"
    objects = [estates.scaled_object(estates.cron(name=name)), estates.sleep_info(name, "9lab")]
    objects.append(estates.sleep_info(f"{name}2", wakeUpAt=name))
    for words in ((), ("--schedules", 'it\'s "here"')):
        _, source, errors = run(*words, objects=objects)
        assert source.isascii()
        assert "\x1b" not in source + errors
        scaler, _ = declared(source)
        assert scaler["schedule"]["rules"][0]["name"] == "\"'''\\ <b>\U0001f30a</b> {x} raise SystemExit  [2J"
        text = run("--yaml", *words, objects=objects)[1]
        assert text.isascii()
        assert loaded(text) == declared(source)


def test_only_what_is_not_carried_over_fails_the_command(run):
    code, _, errors = run(objects=[estates.sleep_info()])
    assert code == 0
    assert "Behaves differently" in errors
    Path("broken.yaml").write_text("kind: [")
    code, source, errors = run("missing.yaml", "broken.yaml", objects=[estates.sleep_info()])
    assert code == 1
    assert 'ScheduledScaler("shop"' in source
    assert "missing.yaml: cannot be read" in errors
    assert "# - broken.yaml" in source
    code, source, errors = run(objects=[estates.workload()])
    assert (code, source) == (1, "")
    assert "Nothing was imported" in errors
    assert "The notes above say why" in run(objects=[estates.sleep_info(sleepAt="26:00")])[2]
    assert run(ESTATE, "-n", "a*")[0] == 2


def test_an_edited_schedule_file_is_not_overwritten(run):
    Path("staging-db.yaml").write_text("edited")
    code, source, errors = run(ESTATE, "--schedules", ".")
    assert (code, source) == (1, "")
    assert "staging-db.yaml exists" in errors
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"staging-db.yaml": "edited"}


def test_the_program_scales_a_real_cluster_as_the_tools_did(run, stack, namespace):
    place, label = namespace.name, {"imported": namespace.name}
    for name, count, labels in (("web", 3, {}), ("api", 4, {}), ("shop", 1, {}), ("echo", 1, label), ("kept", 2, {})):
        namespace.add(name, count, labels=labels)
    namespace.add("till", 2)
    namespace.add("db", 2, "StatefulSet")
    namespace.kubectl("annotate", "deployment/api", "downscaler/downtime-replicas=25%")
    namespace.kubectl("annotate", "deployment/kept", "downscaler/exclude=true")
    live = json.loads(namespace.kubectl("get", "deployments,statefulsets", "-o", "json"))["items"]
    flags = [f"--namespace={place}", "--default-uptime=Mon-Fri 07:30-20:30 CET", "--grace-period=0"]
    scaled = estates.scaled_object(estates.cron("0 7 * * 1-5", "0 19 * * 1-5", 3), name="shop")
    jobs = estates.cron_hpa(estates.job("0 0 7 * * *", 5), estates.job("0 0 19 * * *", 1), name="till")
    scaled["metadata"]["namespace"] = jobs["metadata"]["namespace"] = place
    patch = {"target": {"group": "apps", "kind": "StatefulSet"}, "patch": "[{op: add, path: /spec/replicas, value: 1}]"}
    objects = [
        *live,
        scaled,
        jobs,
        estates.cron_hpa_controller("Europe/Berlin"),
        estates.downscaler(*flags, "--exclude-deployments=shop,echo,till"),
        estates.sleep_info(namespace=place, suspendDeployments=False, patches=[patch]),
        estates.pod_scaler(("21:00:00", "07:00:00", "UTC", 0), labels=label, default=2),
    ]
    code, source, errors = run(objects=objects)
    assert code == 0, errors
    (stack.folder / "__main__.py").write_text(source)

    stack.up(at=NIGHT)
    assert namespace.counts() == {"web": 0, "api": 1, "shop": 0, "echo": 0, "kept": 2, "till": 1, "db": 1}
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3, "api": 4, "shop": 3, "echo": 2, "kept": 2, "till": 5, "db": 2}
