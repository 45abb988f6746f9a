"""The line of requirements.txt that installs tidescale from where this copy came."""

import json
import re
from importlib.metadata import Distribution
from typing import NamedTuple
from urllib.parse import quote, urlsplit

_NAME = "tidescale[policy]"
# pip fills these in from the environment, and records them in place of the credentials.
_VARIABLES = re.compile(r"\$\{[A-Z0-9_]+\}(:\$\{[A-Z0-9_]+\})?")


class Requirement(NamedTuple):
    line: str
    note: str | None = None
    """What to do before another machine can install it."""


def requirement_of(installed: Distribution) -> Requirement:
    """An installer records a URL or a folder in direct_url.json (PEP 610), and records nothing of an index."""
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    if "url" not in record:
        return Requirement(
            f"{_NAME}=={installed.version}",
            "requirements.txt names only tidescale's version, because it was installed from a package index. "
            "Point pip at that same index: a package of this name on PyPI is not this one.",
        )
    parts, vcs = urlsplit(record["url"]), record.get("vcs_info")
    login, _, host = parts.netloc.rpartition("@")
    kept = _without_secrets(login, parts.scheme)
    # An older pip refuses a repository's URL without a host.
    host = host or ("localhost" if vcs else "")
    url = f"{parts.scheme}://{kept}{'@' if kept else ''}{host}{quote(parts.path, safe='/%:+~=,')}"
    if vcs:
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := record.get("subdirectory"):
        url += f"#subdirectory={quote(subdirectory)}"
    note = None
    if kept != login or parts.query:
        note = "The URL in requirements.txt is without its credentials. Give them to pip another way, such as .netrc."
    elif parts.scheme == "file":
        note = "requirements.txt names a path on this machine. Change it to a Git URL before a job runs elsewhere."
    return Requirement(f"{_NAME} @ {url}", note)


def _without_secrets(login: str, scheme: str) -> str:
    """Over HTTP, a token often stands in the place of the user's name."""
    if _VARIABLES.fullmatch(login):
        return login
    return login.partition(":")[0] if scheme == "ssh" else ""
