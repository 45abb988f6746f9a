"""Turns the API server's error replies into errors that name the cause and the fix."""

import re

from tidescale.kube.errors import MissingRightError, RefusedError, WebhookError
from tidescale.kube.redaction import redacted

_RBAC = re.compile(
    r'User "(?P<user>.*)" cannot (?P<verb>\S+) resource "(?P<resource>[^"]*)" in API group "(?P<group>[^"]*)" '
    r"(?P<scope>in the namespace \S+\"|at the cluster scope)"
)
_UNANSWERED = re.compile(r'failed calling webhook "([^"]*)": (.*)', re.DOTALL)
_DENIED = re.compile(r'admission webhook "([^"]*)" denied the request')
_FIX = "Narrow the targets, or grant it: `tidescale rbac` prints roles, and `pulumi up --refresh` renews a Runner's."


def refusal(status: int, said: str) -> RefusedError:
    # A gateway may quote the request's headers.
    message = redacted(said, {})
    if status == 403 and (right := _RBAC.search(message)):
        resource = ".".join(filter(None, (right["resource"], right["group"])))
        return MissingRightError(
            f'"{right["user"]}" lacks the right to {right["verb"]} {resource} {right["scope"]} (403). {_FIX}',
            403,
        )
    if webhook := _UNANSWERED.search(message):
        return WebhookError(
            f"the admission webhook {webhook[1]} fails closed, and does not answer ({webhook[2]}). Bring its "
            "server up, which `kubectl scale` can do past most webhooks; or set its failurePolicy to Ignore.",
            status,
            answered=False,
        )
    if webhook := _DENIED.search(message):
        text = f"the API server answered {status}: {message.rstrip('.')}. Have {webhook[1]} allow this write."
        return WebhookError(text, status, answered=True)
    return RefusedError(f"the API server answered {status}: {message}", status)


def without_advice(error: Exception) -> str:
    """What a missing right's message says before its fix, for a caller that knows a better one."""
    return str(error).partition(" (403)")[0]
