"""Logs in with `auth-provider: oidc`, as kubectl does.

The official client does not verify an issuer that has no authority of its own, and loses a rotated refresh token.
"""

import base64
import json
import ssl
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote_plus

import urllib3
from urllib3.exceptions import HTTPError, SSLError

from tidescale.kube.errors import UnreachableError
from tidescale.kube.kubeconfig import Context, Json
from tidescale.kube.oidc_tokens import ID_TOKEN, REFRESH_TOKEN, saved_tokens
from tidescale.kube.redaction import redacted
from tidescale.kube.transport import choose_proxy, new_pool, new_tls

_MARGIN = timedelta(seconds=10)
_TIMEOUT = 30


def uses_oidc(user: Json) -> bool:
    provider = user.get("auth-provider")
    return isinstance(provider, dict) and provider.get("name") == "oidc" and bool(provider.get("config"))


def id_token(context: Context) -> tuple[str, datetime | None]:
    """A token that has not expired, and when it will."""
    config = context.user["auth-provider"]["config"]
    fix = "Log in again, until kubectl works with that context."
    try:
        if not _is_good(config.get(ID_TOKEN)):
            with saved_tokens(context) as tokens:
                config.update(tokens)
                if not _is_good(config.get(ID_TOKEN)):
                    tokens.update(_renewed(config))
                    config.update(tokens)
                    if not tokens.get(ID_TOKEN):
                        raise ValueError("the issuer gave no id_token")
        return config[ID_TOKEN], _expiry(config[ID_TOKEN])
    except KeyError as error:
        cause = f"there is no {error.args[0]}"
    except SSLError as error:
        cause, fix = str(error), "If the issuer has an authority of its own, name that in idp-certificate-authority."
    except (HTTPError, OSError, ValueError, TypeError, AttributeError) as error:
        cause = str(error)
    raise UnreachableError(
        f"cannot renew the OIDC token of the context {context.name!r}: {redacted(cause, context.user)}. {fix}"
    )


def _is_good(token: object) -> bool:
    if not isinstance(token, str) or not token:
        return False
    expires = _expiry(token)
    return expires is None or expires > datetime.now(UTC) + _MARGIN


def _expiry(token: str) -> datetime | None:
    """None for a token that does not say, which is then the cluster's to judge."""
    try:
        return datetime.fromtimestamp(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"], UTC)
    except (LookupError, ValueError, TypeError, OverflowError):
        return None


def _renewed(config: Json) -> Json:
    grant = {"grant_type": "refresh_token", "refresh_token": config[REFRESH_TOKEN]}
    name, secret = str(config["client-id"]), str(config.get("client-secret") or "")
    status, answer = _request(config, "GET", f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration")
    if not (endpoint := answer.get("token_endpoint")):
        raise ValueError(f"its idp-issuer-url answered {status}, and named no token_endpoint")
    # An issuer takes the client's secret in a header or in the form, and kubectl tries both.
    header = urllib3.make_headers(basic_auth=f"{quote_plus(name)}:{quote_plus(secret)}")
    form = {"client_id": name, "client_secret": secret} if secret else {"client_id": name}
    refusals = []
    for headers, fields in ((header, grant), ({}, grant | form)):
        status, answer = _request(config, "POST", endpoint, headers=headers, fields=fields, encode_multipart=False)
        if status == 200:
            return {
                ID_TOKEN: answer.get("id_token", ""),
                REFRESH_TOKEN: answer.get("refresh_token") or config[REFRESH_TOKEN],
            }
        refusals.append(f"{status} {answer.get('error', '')}".strip())
    raise ValueError(f"the issuer answered {', then '.join(dict.fromkeys(refusals))}")


def _request(config: Json, method: str, url: str, **request: Any) -> tuple[int, Json]:
    if not url.startswith("https://"):
        raise ValueError(f"{url} is not an https address")
    with new_pool(_tls(config), choose_proxy(url)) as pool:
        reply = pool.request(method, url, timeout=_TIMEOUT, retries=False, redirect=False, **request)
    try:
        return reply.status, dict(reply.json())
    except (ValueError, TypeError):
        return reply.status, {}


def _tls(config: Json) -> ssl.SSLContext:
    if data := config.get("idp-certificate-authority-data"):
        return new_tls(pem=base64.b64decode(data).decode("ascii", "ignore"))
    return new_tls(file=config.get("idp-certificate-authority") or None)
