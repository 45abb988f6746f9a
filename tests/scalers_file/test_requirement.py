import json
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

from tidescale.scalers_file.requirement import requirement_of

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}}


def installed(record=None):
    Path("METADATA").write_text("Name: tidescale\nVersion: 0.2.0\n")
    if record:
        Path("direct_url.json").write_text(json.dumps(record))
    return requirement_of(PathDistribution(Path()))


@pytest.mark.parametrize(
    ("url", "more", "written", "note"),
    [
        ("https://example.com/t.git", GIT, "git+https://example.com/t.git@abc123", None),
        ("ssh://git@example.com:22/t", GIT, "git+ssh://git@example.com:22/t@abc123", None),
        ("https://${A}:${B}@example.com/t", GIT, "git+https://${A}:${B}@example.com/t@abc123", None),
        (
            "https://example.com/t",
            GIT | {"subdirectory": "a b"},
            "git+https://example.com/t@abc123#subdirectory=a%20b",
            None,
        ),
        ("https://me:s3cr@t@example.com/t", GIT, "git+https://example.com/t@abc123", "credentials"),
        ("https://s3cret@example.com/t", GIT, "git+https://example.com/t@abc123", "credentials"),
        ("ssh://git:s3cret@example.com/t", GIT, "git+ssh://git@example.com/t@abc123", "credentials"),
        ("https://example.com/t.whl?token=s3cret", {"archive_info": {}}, "https://example.com/t.whl", "credentials"),
        ("file:///my%20code/t", GIT, "git+file://localhost/my%20code/t@abc123", "this machine"),
        ("file:///my code/t", {"dir_info": {"editable": True}}, "file:///my%20code/t", "this machine"),
    ],
)
def test_the_requirement_names_the_source_without_its_credentials(url, more, written, note):
    requirement = installed({"url": url, **more})

    assert requirement.line == f"tidescale[policy] @ {written}"
    assert note in requirement.note if note else requirement.note is None


def test_a_copy_from_an_index_is_pinned_to_its_version_with_a_note():
    line, note = installed()

    assert line == "tidescale[policy]==0.2.0"
    assert "same index" in note
