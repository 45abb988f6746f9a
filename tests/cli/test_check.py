import json
from pathlib import Path

import pytest

from tidescale.cli import main

HEAD = "timezone: UTC\ndefault: 0\n"


@pytest.fixture(autouse=True)
def _in_a_folder_in_2027(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIDESCALE_NOW", "2027-01-01T00:00Z")


def test_good_files_pass(capsys):
    Path("a.yaml").write_text(HEAD)
    Path("b.json").write_text('{"timezone": "UTC", "default": 1}')

    assert main(["check", "a.yaml", "b.json"]) == 0
    assert capsys.readouterr().out == "a.yaml: ok\nb.json: ok\n"


def test_every_problem_in_every_file_is_reported(capsys):
    Path("bad.yaml").write_text("timezone: CST\ndefault: -1\n")
    Path("good.yaml").write_text(HEAD)

    assert main(["check", "bad.yaml", "absent.yaml", "good.yaml"]) == 1
    out, err = capsys.readouterr()
    assert [line.split(": ")[0] for line in err.splitlines()[1:]] == ["bad.yaml:1", "bad.yaml:2", "absent.yaml"]
    assert out == "good.yaml: ok\n"


def test_a_bare_country_that_lacks_widely_kept_days_passes_with_a_warning(capsys):
    Path("a.yaml").write_text(HEAD + "rules:\n- replicas: 1\n  skip: holidays:GB\n")

    assert main(["check", "a.yaml"]) == 0
    warning = capsys.readouterr().err.splitlines()[-1]
    assert warning.startswith("a.yaml:5: rules[0].skip: warning: holidays:GB lacks")
    assert all(words in warning for words in ("Easter Monday (2027-03-29)", "2027-08-30", "holidays:GB-ENG"))


@pytest.mark.parametrize("skip", ["holidays:GB-ENG", "holidays:FR", "holidays:JP", "holidays:GB, holidays:GB-SCT"])
def test_holidays_that_lack_nothing_get_no_warning(capsys, skip):
    Path("a.yaml").write_text(HEAD + f"rules:\n- replicas: 1\n  skip: {skip}\n")

    assert main(["check", "a.yaml"]) == 0
    assert "warning" not in capsys.readouterr().err


def check_with(config, *arguments):
    Path("config.json").write_bytes(config if isinstance(config, bytes) else json.dumps(config).encode())
    return main(["check", "--policy-config", "config.json", *arguments])


def test_a_mandatory_violation_fails_and_names_its_line(capsys):
    Path("big.yaml").write_text(HEAD + "rules:\n- {name: launch, days: 2027-03-01, replicas: 21}\n")
    Path("twin.yaml").write_text(HEAD + "rules:\n- {name: launch, days: 2027-03-01, replicas: 20}\n")

    assert check_with({"replica-ceiling": {"ceiling": 20}}, "-s", "dev", "big.yaml", "twin.yaml") == 1
    out, err = capsys.readouterr()
    assert out == "twin.yaml: ok\n"
    assert err.splitlines()[1:] == [
        "big.yaml:4: rules[0]: [mandatory] replica-ceiling: the schedule scales to 21, over the ceiling of 20, "
        "first on Mon 2027-03-01 00:00+00:00, by the rule 'launch'. Lower the count, or raise the setting \"ceiling\"."
    ]


@pytest.mark.parametrize(
    ("config", "code", "levels"),
    [
        ({}, 0, {"replica-ceiling": "not-checked", "dead-rules": "advisory", "flapping": "advisory"}),
        ({"flapping": "mandatory", "all": "disabled"}, 1, {"flapping": "mandatory"}),
        ({"all": "disabled", "replica-hour-budget": {"enforcementLevel": "advisory", "replica_hours": 0}}, 0, None),
    ],
)
def test_the_config_sets_each_policys_level(capsys, config, code, levels):
    rules = "- {days: 2020-01-01, replicas: 1}\n- {start: 09:00, duration: 5m, replicas: {min: 1}}\n"
    Path("a.yaml").write_text(f"{HEAD}rules:\n{rules}")

    assert check_with(config, "--json", "--stack", "dev", "a.yaml") == code
    (report,) = json.loads(capsys.readouterr().out)
    assert report["ok"] == (code == 0)
    found = {problem["policy"]: problem["level"] for problem in report["problems"]}
    assert found == (levels or {"replica-hour-budget": "advisory"})


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["web.yaml"], 0),
        (["web-prod.yaml"], 1),
        (["web.prod.yaml"], 1),
        (["schedules/prod/eu/web.yaml"], 1),
        (["schedules/products/web.yaml"], 0),
        (["-s", "acme/shop/prod", "web.yaml"], 1),
        (["-s", "dev", "web-prod.yaml"], 0),
    ],
)
def test_production_is_told_from_the_stack_or_else_from_the_files_name(arguments, code):
    Path(arguments[-1]).parent.mkdir(parents=True, exist_ok=True)
    Path(arguments[-1]).write_text(HEAD)
    assert check_with({}, *arguments) == code


def test_a_folder_above_the_project_does_not_make_it_production(monkeypatch):
    Path("prod").mkdir()
    monkeypatch.chdir("prod")
    Path("web.yaml").write_text(HEAD)
    assert check_with({}, str(Path("web.yaml").absolute())) == 0


def test_a_file_that_may_be_productions_does_not_pass_the_floor_in_silence(capsys):
    Path("web.yaml").write_text(HEAD)
    Path("safe.yaml").write_text("timezone: UTC\ndefault: 2\n")

    assert check_with({}, "web.yaml", "safe.yaml") == 0
    assert capsys.readouterr().err.splitlines()[1:] == [
        "web.yaml: [not-checked] production-floor: no --stack says whether this is production."
    ]


def test_a_stack_without_a_config_is_a_wrong_command_line():
    Path("a.yaml").write_text(HEAD)
    assert main(["check", "--stack", "prod", "a.yaml"]) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_is_read_however_it_was_saved(encoding):
    Path("prod.yaml").write_text(HEAD)
    assert check_with('{\r\n\t"production-floor": {"floor": 0}\r\n}\r\n'.encode(encoding), "prod.yaml") == 0
    assert check_with(b'{"production-floor": " Advisory"}', "prod.yaml") == 0
    assert check_with(b"", "prod.yaml") == 1


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"flaping": "mandatory"}, "config.json:1: flaping: unknown policy. Did you mean 'flapping'?"),
        ({"flapping": "error"}, "flapping: 'error' is not a level"),
        ({"flapping": {"interval": 15}}, "flapping.interval: '15' is a bare number"),
        ({"replica-ceiling": {"max": 3}}, "replica-ceiling.max: unknown key"),
        ({"production-floor": {"floor": -1}}, "production-floor.floor: '-1' is negative"),
        ({"protected-namespaces": {"namespaces": "a"}}, "namespaces: must be a list"),
        ({"protected-namespaces": {"namespaces": ["a, b"]}}, "'a, b', which no stack or namespace can match"),
        ({"production-floor": {"production": ["acme/shop/live"]}}, "which no stack or namespace can match"),
        ({"production-floor": {"production": ["!prod-demo"]}}, "production: matches nothing"),
        ({"flapping": {"exempt": ["!web"]}}, "exempt: matches nothing"),
        ({"production-floor": {"production": ["^prod.*$"]}}, "which no stack or namespace can match"),
        ({"volume-safety": {"quorum": {"db": "most"}}}, "volume-safety.quorum.db: 'most' is not a count"),
        ({"replica-hour-budget": {"cpu_hours": "1e999"}}, "is not a number of hours"),
        ({"all": {"floor": 3}}, "all.floor: unknown key"),
        ([], "must be a mapping"),
        (b'{"all": ', "is not valid YAML or JSON"),
    ],
)
def test_a_bad_config_is_refused_before_any_file_passes(capsys, config, words):
    Path("a.yaml").write_text(HEAD)

    assert check_with(config, "a.yaml") == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert words in err
