"""`check`, `at` and `timeline` on a scalers file."""

import json
import os
from pathlib import Path

import pytest

from tidescale.cli import main

SCALERS = """\
scalers:
- name: web
  schedule: &office
    timezone: UTC
    default: 0
    rules:
    - {name: office, days: mon-fri, start: 08:00, end: 18:00, replicas: 2}
  targets: [{namespace: staging, name: web}]
- name: db
  schedule: always.yaml
  presets: {office: *office}
  targets: [{namespace: staging, name: db}]
"""


@pytest.fixture(autouse=True)
def _files():
    Path("scalers.yaml").write_text(SCALERS)
    Path("always.yaml").write_text("timezone: Asia/Tokyo\ndefault: 1\n")
    Path("config.json").write_text("{}")


def edit(old, new, file="scalers.yaml"):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def as_json(capsys, *words, code=0):
    assert main([*words, "--json"]) == code
    return json.loads(capsys.readouterr().out)


def findings(capsys, *words, code):
    (report,) = as_json(capsys, "check", "scalers.yaml", *words, code=code)
    problems = (one for one in report["problems"] if one["level"] != "not-checked")
    return [(one["policy"] or one["level"], one["file"], one["line"], one["field"]) for one in problems]


def test_the_keys_and_not_the_name_tell_a_scalers_file_from_a_schedule(capsys):
    Path("scalers.yaml").rename("night.yaml")
    Path("scalers.yaml").write_text("timezone: UTC\ndefault: 0\n")

    assert main(["check", "night.yaml", "scalers.yaml"]) == 0
    assert capsys.readouterr().out == "night.yaml: ok\nscalers.yaml: ok\n"


@pytest.mark.parametrize("content", ["", "scaler: []\n"])
def test_a_broken_scalers_file_is_not_told_to_be_a_schedule(capsys, content):
    Path("scalers.yaml").write_text(content)

    assert main(["check", "scalers.yaml"]) == 1
    assert "timezone" not in capsys.readouterr().err


def test_a_warning_names_its_line_once_in_whichever_file(capsys):
    edit("default: 0", "default: 0\n    skip: holidays:GB")
    edit("default: 1", "default: 1\nskip: holidays:GB", "always.yaml")

    assert findings(capsys, code=0) == [
        ("warning", "scalers.yaml", 6, "scalers[0].schedule.skip"),
        ("warning", "always.yaml", 3, "skip"),
    ]


def test_the_policies_judge_schedules_presets_and_targets(capsys):
    assert findings(capsys, "--policy-config", "config.json", code=0) == []
    edit("replicas: 2", "replicas: 5000")
    edit("default: 1", "default: 5000", "always.yaml")
    edit("{namespace: staging, name: db}", "{namespace: staging, name: '*'}, {namespace: kube-system, name: a}")

    assert set(findings(capsys, "--policy-config", "config.json", code=1)) == {
        ("replica-ceiling", "scalers.yaml", 7, "scalers[0].schedule.rules[0]"),
        ("replica-ceiling", "always.yaml", 2, "default"),
        ("replica-ceiling", "scalers.yaml", 7, "scalers[1].presets.office.rules[0]"),
        ("protected-namespaces", "scalers.yaml", 12, "scalers[1].targets"),
        ("single-owner", "scalers.yaml", 12, "scalers[1].targets"),
    }


def test_the_policies_judge_a_scalers_file_from_a_pipe(capsys):
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write("scalers: [{name: a, schedule: {timezone: UTC, default: 5000}, targets: [{namespace: a, name: a}]}]")
        pipe.close()
        assert main(["check", f"/dev/fd/{reading}", "--policy-config", "config.json"]) == 1
    assert "replica-ceiling" in capsys.readouterr().err


def test_production_is_told_by_the_stack_or_by_a_namespace(capsys):
    floor = ("production-floor", "scalers.yaml", 5, "scalers[0].schedule.default")
    assert floor in findings(capsys, "--policy-config", "config.json", "--stack", "acme/shop/prod", code=1)
    edit("namespace: staging, name: web", "namespace: prod, name: web")
    assert findings(capsys, "--policy-config", "config.json", code=1) == [floor]


def test_at_shows_each_scaler(capsys):
    assert as_json(capsys, "at", "scalers.yaml", "2027-01-04 19:00") == [
        {"scaler": "web", "replicas": 0, "rule": None, "until": "2027-01-05T08:00:00Z"},
        {"scaler": "db", "replicas": 1, "rule": None, "until": None},
    ]
    assert main(["at", "scalers.yaml"]) == 0
    assert "scaler    db\nat        Mon 2027-01-04 21:00+09:00 (Asia/Tokyo)\nreplicas  1\n" in capsys.readouterr().out


def test_the_timeline_has_a_row_for_each_scaler_and_preset(capsys):
    def rows(*words):
        return [one["name"] for one in as_json(capsys, "timeline", "scalers.yaml", *words)["scalers"]]

    assert rows() == ["web", "db", "db (office)"]
    assert rows("--scaler", "w*") == ["web"]
    assert main(["timeline", "scalers.yaml", "--scaler", "wbe"]) == 1
    assert "scalers.yaml has no scaler 'wbe'. Did you mean 'web'?" in capsys.readouterr().err


def test_the_timeline_compares_a_scaler_with_its_namesake_in_an_older_file(capsys):
    Path("old.yaml").write_text(SCALERS.replace("always.yaml", "{timezone: UTC, default: 3}"))
    Path("three.yaml").write_text("timezone: UTC\ndefault: 3\n")

    def against(file):
        assert main(["timeline", "scalers.yaml", "--scaler", "db", "--against", file]) == 0
        return capsys.readouterr().out.replace(file, "OLD").split()

    assert against("old.yaml") == against("three.yaml") != against("always.yaml")
    assert main(["timeline", "scalers.yaml", "--against", "old.yaml"]) == 1
    assert "Choose one of db, web with --scaler" in capsys.readouterr().err
