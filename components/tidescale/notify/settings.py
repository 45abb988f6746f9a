"""Whom to tell, and of what, from the environment. A mistake in it is a warning, since no pass may depend on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from tidescale.errors import InputError
from tidescale.inputs import shown
from tidescale.schedule.durations import parse_duration

URLS = "TIDESCALE_NOTIFY"
CHANGES = "TIDESCALE_NOTIFY_CHANGES"
BEFORE_SLEEP = "TIDESCALE_NOTIFY_BEFORE_SLEEP"
MOST_RECEIVERS = 10

# One URL may have commas and spaces of its own, as between the addresses of a mail. One with a slip in its `://`
# is still a URL of its own, or its token would go to the receiver before it.
_BETWEEN_URLS = re.compile(r"""(?<![\s,;])[\s,;]+(?=["']?[A-Za-z][A-Za-z0-9]{0,31}[:/]/)""")
# `#ops` within a line is a channel.
_COMMENT = re.compile(r"^[ \t]*#.*|[ \t]#[ \t].*", re.MULTILINE)
# `kubectl create secret --from-env-file` and `docker run --env-file` keep a value's quotes.
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")


@dataclass(frozen=True)
class Settings:
    urls: tuple[str, ...] = field(default=(), repr=False)
    changes: bool = False
    before_sleep: timedelta | None = None
    mistakes: tuple[str, ...] = ()


def read_settings(environ: Mapping[str, str]) -> Settings:
    text, changes, lead = (environ.get(name, "").strip() for name in (URLS, CHANGES, BEFORE_SLEEP))
    parts = _BETWEEN_URLS.split(_bare(_COMMENT.sub("", text.removeprefix("\ufeff"))))
    urls = list(dict.fromkeys(filter(None, map(_bare, parts))))
    if not urls:
        given = CHANGES if changes else BEFORE_SLEEP
        return Settings(
            mistakes=(f"{URLS} is empty, so nobody is told. Set it, or unset {given}.",) if changes or lead else ()
        )
    mistakes, before_sleep = [], None
    if len(urls) > MOST_RECEIVERS:
        mistakes.append(f"{URLS} has {len(urls):,} URLs, and only the first {MOST_RECEIVERS} are told.")
    if changes.lower() not in (*_YES, *_NO):
        mistakes.append(f"{CHANGES} is {shown(changes)}, so no change is told. Write true or false.")
    try:
        before_sleep = parse_duration(lead) if lead else None
    except InputError as error:
        mistakes.append(f"{BEFORE_SLEEP}: {error} Until then, nobody is warned of a sleep.")
    return Settings(tuple(urls[:MOST_RECEIVERS]), changes.lower() in _YES, before_sleep or None, tuple(mistakes))


def _bare(text: str) -> str:
    text = text.strip(",; \t\r\n")
    return text[1:-1] if _QUOTED.fullmatch(text) else text
