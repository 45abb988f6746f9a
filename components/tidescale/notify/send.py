"""Sends one message to one receiver, as a process of its own. It prints why that failed, and never the URL.

Given a URL without a message, it only checks that Apprise can use that URL.

Apprise takes a second and 50 MB to load, logs URLs, and waits for a slow receiver without an overall limit. None of
that belongs in the process that scales.
"""

import json
import logging
import re
import sys

NO_RETRY = 2

_FOR_A_WEBHOOK = " For a plain webhook, write json:// in place of http://, or jsons:// in place of https://."


class _Statuses(logging.Handler):
    """Apprise tells of a refusal only in its log."""

    status: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"error=([1-5][0-9]{2})\b", record.getMessage()):
            self.status = found[1]


def main() -> int:
    url, *message = json.load(sys.stdin)
    try:
        import apprise
    except ImportError:
        print("Apprise is not installed. Install tidescale with its extra, as tidescale[notify].")
        return NO_RETRY
    logging.getLogger("apprise").addHandler(statuses := _Statuses())
    receiver = apprise.Apprise()
    if not receiver.add([url]):
        fix = _FOR_A_WEBHOOK if url.lower().startswith(("http://", "https://")) else ""
        print(f"Apprise cannot use its URL. Compare it with Apprise's page for that service.{fix}")
        return NO_RETRY
    if not message:
        return 0
    level, title, body = message
    if receiver.notify(body, title, notify_type=apprise.NotifyType(level), body_format=apprise.NotifyFormat.TEXT):
        return 0
    cause = f"it answered with the status {statuses.status}" if statuses.status else "it is out of reach, or refused"
    print(f"{cause}. Check its URL, and try `tidescale notify --test`.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
