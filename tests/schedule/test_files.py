import json

import pytest

from tidescale.errors import InputError
from tidescale.schedule import Rule, Schedule

HEAD = "timezone: Europe/Berlin\ndefault: 0\n"
OFFICE = Schedule(
    timezone="Europe/Berlin", default=0, rules=[Rule(name="Büro 🏢", start="07:30", end="19:00", replicas=3)]
)
YAML = HEAD + "rules:\n  - name: Büro 🏢\n    start: 07:30\n    end: 19:00\n    replicas: 3\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content):
        (tmp_path / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return Schedule.from_file("s.yaml")

    return read


@pytest.fixture
def refusal(read):
    def refusal(content):
        with pytest.raises(InputError) as error:
            read(content)
        return str(error.value)

    return refusal


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_however_an_editor_saved_it(read, encoding, mark, newline):
    assert read((mark + YAML.replace("\n", newline)).encode(encoding)) == OFFICE


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"indent": "\t"}, {"ensure_ascii": False}])
def test_json_is_read_in_any_layout(read, layout):
    text = json.dumps(OFFICE.model_dump(mode="json"), **layout)

    assert read(text) == OFFICE
    assert Schedule.model_validate_json(text) == OFFICE


def test_document_markers_around_one_schedule_are_allowed(read):
    assert read(f"---\n{YAML}---\n") == OFFICE


def test_values_mean_what_they_do_in_yaml_1_2(read):
    rules = read(
        HEAD + "rules:\n"
        "- {name: no, start: 7:30, end: 19:00:00, replicas: 010}\n"
        "- {name: 1.10, start: 2027-03-01 06:00:00, end: 2027-03-01T09:00:00Z, replicas: 0x10, lead: ~}\n"
    ).rules

    assert rules == (
        Rule(name="no", start="07:30", end="19:00", replicas=10),
        Rule(name="1.10", start="2027-03-01 06:00", end="2027-03-01 09:00+00:00", replicas=16),
    )


def test_rules_can_share_fields_through_anchors(read):
    rules = read(
        HEAD + "rules:\n"
        "- &a {name: a, skip: &closed [2026-12-24], replicas: 1}\n"
        "- {name: b, <<: *a, replicas: 2}\n"
        "- {name: c, days: *closed, replicas: 3}\n"
    ).rules

    assert rules[1:] == (Rule(name="b", skip="2026-12-24", replicas=2), Rule(name="c", days="2026-12-24", replicas=3))


def test_every_problem_is_reported_at_once_with_its_line_and_field(refusal):
    message = refusal(
        """\
timezone: CST
default: 0
default: 1
rules:
  - name: office
    strat: 07:30
    skip:
      - 2026-12-24
      - 03/04/2027
    replicas: true
  - name: office
    start: 09:00
    replicas:
      min: -1
"""
    )

    assert [line.split(": ")[:2] for line in message.splitlines()] == [
        ["s.yaml:1", "timezone"],
        ["s.yaml:3", "default"],
        ["s.yaml:6", "rules[0].strat"],
        ["s.yaml:9", "rules[0].skip[1]"],
        ["s.yaml:10", "rules[0].replicas"],
        ["s.yaml:11", "rules[1].name"],
        ["s.yaml:11", "rules[1].end"],
        ["s.yaml:14", "rules[1].replicas.min"],
    ]


def test_json_text_is_refused_like_a_file():
    with pytest.raises(InputError) as error:
        Schedule.model_validate_json('{"timezone": "UTC",\n"timezone": "UTC",\n"default": -1}')

    assert str(error.value).splitlines() == [
        "line 2: timezone: is repeated; it is also on line 1. Keep one of the two.",
        "line 3: default: '-1' is negative. Write a count of 0 or more.",
    ]


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("# nothing\n", 1, "is empty"),
        ("- 1\n", 1, "must be a mapping"),
        (HEAD + "---\n" + HEAD, 4, "second YAML document"),
        (HEAD + "rules: [\n", 3, "is not valid YAML or JSON"),
        (HEAD + "rules:\n\t- replicas: 1\n", 4, "not tabs"),
        (HEAD + "rules:\n- start: @daily\n", 4, "in quotes"),
        (HEAD + "rules:\n- start: */30 * * * *\n", 4, "in quotes"),
        ("timezone:\xa0UTC\ndefault: 0\n", 2, "no-break space"),
        (f"```yaml\n{HEAD}```\n", 1, "Markdown"),
        ('{\n// night\n"default": 0}', 3, "comment with #"),
        (HEAD + "rules: {{ rules }}\n", 3, "template"),
        (HEAD + "rules: !!python/tuple []\n", 3, "YAML tag"),
        (HEAD + "rules: &loop [*loop]\n", 3, "no YAML anchor"),
        (HEAD + "<<: 3\n", 3, "only mappings"),
        (HEAD + "# \x01\n", 3, "special characters"),
        (HEAD.encode() + b"# B\xfcro\n", 3, "Save it as UTF-8"),
        ("%YAML 1.3\n---\n" + HEAD, 1, "version"),
        pytest.param(HEAD + "rules: " + "{a: " * 100_000, 3, "nested over 20 levels", id="deep"),
    ],
)
def test_text_that_holds_no_schedule_is_refused_at_its_line(refusal, content, line, words):
    message = refusal(content)

    assert message.startswith(f"s.yaml:{line}: ")
    assert words in message


def test_one_megabyte_is_the_largest_file(read, refusal):
    largest = (HEAD + "#").ljust(1_000_000, "x")

    assert read(largest).default == 0
    assert "larger than the limit of 1 MB" in refusal(largest + "x")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (HEAD + "rules:\n" + "- {days: mon, replicas: 1}\n" * 1001, "rules: has more rules than the limit of 1,000"),
        ("packages:\n" + "- left-pad\n" * 10_000, "has over 10,000 values outside `rules`"),
    ],
    ids=["rules", "another file"],
)
def test_reading_stops_at_a_limit_and_never_reaches_the_rest(refusal, content, said):
    message = refusal(content + "- {days: tue}\n- [unclosed\n")

    assert said in message
    assert "not valid YAML" not in message


def test_a_file_may_have_a_thousand_rules_of_many_days_each(read):
    days = ", ".join(f"2027-03-{day:02}" for day in range(1, 12))

    assert len(read(HEAD + "rules:\n" + f"- {{days: [{days}], replicas: 1}}\n" * 1000).rules) == 1000


def test_aliases_count_towards_the_size_of_a_file(refusal):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 10)]

    assert "1 MB once its YAML aliases are expanded" in refusal(HEAD + "l0: &l0 [ha]\n" + "".join(levels))


@pytest.mark.parametrize(("name", "cause"), [("absent.yaml", "No such file"), (".", "Is a directory")])
def test_a_path_that_cannot_be_read_is_refused_with_the_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"cannot be read: {cause}"):
        Schedule.from_file(tmp_path / name)
