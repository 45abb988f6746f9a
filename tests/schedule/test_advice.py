import pytest

from tidescale.schedule.advice import check_file


def warnings_about(tmp_path, text):
    (path := tmp_path / "a.yaml").write_text(f"timezone: UTC\ndefault: 2\n{text}")
    return [f"{one.line}: {one.field}: {one.message}" for one in check_file(str(path), 2027)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("skip: holidays:GB", "3: skip: warning: holidays:GB lacks"),
        ("skip: 12-31..12-24", "nearly all of it. Did you mean 12-24..12-31?"),
        ("rules:\n- days: mon\n  ramp: 30m\n  replicas: 3", "5: rules[0].ramp: warning: is a single jump"),
        *(
            (f"skip: [12-24..01-02, 'holidays:FR']\nrules:\n- {{{when}, replicas: 9}}", "5: rules[0]: warning: never")
            for when in ("start: 2027-12-31 20:00, duration: 6h", "days: 12-31", "days: 'holidays:FR'")
        ),
    ],
)
def test_what_is_allowed_but_hardly_meant_gets_a_warning_at_its_line(tmp_path, text, words):
    [warning] = warnings_about(tmp_path, text)

    assert words in warning


@pytest.mark.parametrize(
    "when",
    ["days: mon, ramp: 30m", "days: 12-23..12-24", "days: 2027-12-24..2028-12-24", "start: 2027-12-23, duration: 2d"],
)
def test_a_rule_that_is_only_partly_skipped_gets_no_warning(tmp_path, when):
    assert warnings_about(tmp_path, f"skip: 12-24..01-02\nrules:\n- {{{when}, replicas: 4}}") == []
