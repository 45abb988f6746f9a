"""Requests to one API server: timeouts, retries, fresh credentials and pages."""

import copy
import functools
import json
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote, urlencode

import urllib3
from pydantic_core import from_json
from urllib3.exceptions import HTTPError, InvalidHeader, SSLError

from tidescale.kube.connection import OVERRIDE
from tidescale.kube.errors import RefusedError, UnreachableError
from tidescale.kube.kubeconfig import Context, Json
from tidescale.kube.login import Login, log_in
from tidescale.kube.refusals import refusal
from tidescale.kube.watch import Watch
from tidescale.kube.worker_pool import MOST, in_background

PAGE_SIZE = 500

_NO_RETRY = urllib3.Retry(False, redirect=False)
_PASSING = (429, 500, 502, 503, 504)
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"

Item = TypeVar("Item")
Body = Mapping[str, object] | Sequence[Json]


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    connect: float = 10
    read: float = 35
    first_contact: float = 2
    """How long to keep trying a server that has never answered."""
    outage: float = 30
    """How long to keep trying one that has, as it may be restarting."""
    error: float = 3
    """How long to keep trying after a server error that names no time."""
    retry_after: float = 120
    """How long to keep trying a server that says when to come back."""
    watch: int = 75
    """How long a watch lasts. On a quiet collection, only its failure to end shows that the connection is dead."""


class Client:
    """Safe to share among threads. Every request may be repeated: reads are harmless, and writes are conditional."""

    def __init__(self, context: Context | None, patience: Timeouts | None = None) -> None:
        self._context = context
        self._timeouts = patience or Timeouts()
        self._login = log_in(context, MOST)
        self._renewing = threading.Lock()
        self._answered = False
        self._gone: str | None = None
        self._gives_up = True

    def persistent(self) -> "Client":
        """A twin that never gives the server up for good, for work that outlasts an outage."""
        twin = copy.copy(self)
        twin._gone, twin._gives_up = None, False
        return twin

    def try_again(self) -> None:
        """Even if the server has been given up."""
        self._gone = None

    @property
    def server(self) -> str:
        return self._login.server

    @property
    def authorities(self) -> bytes:
        return self._login.authorities

    def get(self, path: str, accept: str = "application/json") -> Json:
        return self._call("GET", path, accept)

    def find(self, path: str, absent: tuple[int, ...] = (404,)) -> Json | None:
        try:
            return self.get(path)
        except RefusedError as error:
            if error.status in absent:
                return None
            raise

    def resources(self, api_version: str) -> set[str]:
        """The plurals that a group's version serves."""
        try:
            reply = self._reply(
                lambda login: self._send(login, "GET", f"/apis/{api_version}", "application/json", None)
            )
        except RefusedError as error:
            if error.status == 404:
                return set()
            raise
        return {resource["name"] for resource in (_json(reply) or {}).get("resources") or ()}

    def patch(self, path: str, body: Body, manager: str, dry_run: bool = False) -> Json:
        """A mapping is a merge patch. A list is a JSON patch, whose answer may hold the object's metadata only."""
        # By default the server looks for unknown fields, only to warn of them in a header that nobody here reads.
        query = f"fieldManager={quote(manager)}&fieldValidation=Ignore{'&dryRun=All' if dry_run else ''}"
        accept = "application/json" if isinstance(body, Mapping) else _METADATA.format("")
        return self._call("PATCH", f"{path}?{query}", accept, body)

    def create(self, path: str, body: Mapping[str, object]) -> Json:
        """Of an object with a name, so that a repetition meets a conflict."""
        return self._call("POST", path, "application/json", body)

    def delete(self, path: str, version: str | None = None) -> None:
        self._call("DELETE", path, "application/json", {"preconditions": {"resourceVersion": version}})

    def create_once(self, path: str, body: Mapping[str, object]) -> None:
        """One attempt, for what is not worth a wait, or a double."""
        try:
            reply = self._send(self._current_login(), "POST", path, _METADATA.format(""), body)
        except HTTPError as error:
            raise self._no_answer(error) from None
        if reply.status >= 300:
            raise self._refusal(reply)

    def list(
        self, path: str, read: Callable[[Json], Item], *, metadata_only: bool = False, selector: str | None = None
    ) -> list[Item]:
        """Every item of a collection, each page passing through `read` so that its JSON need not be kept."""
        filters = {"labelSelector": selector} if selector else {}
        return self.listing(path, lambda raws: [*map(read, raws)], filters=filters, metadata_only=metadata_only)[0]

    def listing(
        self,
        path: str,
        consume: Callable[[Iterator[Json]], Item],
        *,
        filters: Mapping[str, str],
        metadata_only: bool = False,
    ) -> tuple[Item, str]:
        """What `consume` makes of a collection, and its version. It is called again if a page token expires."""
        accept = _METADATA.format("List") if metadata_only else "application/json"
        first = {"limit": PAGE_SIZE, **filters}
        version = ""

        def fetch(query: Mapping[str, object]) -> urllib3.BaseHTTPResponse:
            return self._reply(lambda login: self._send(login, "GET", f"{path}?{urlencode(query)}", accept, None))

        def items() -> Iterator[Json]:
            nonlocal version
            reply = fetch(first)
            while True:
                page = self._decode(reply)
                version, token = page["metadata"].get("resourceVersion", ""), page["metadata"].get("continue")
                # The server makes the next page while this one is read.
                following = in_background(functools.partial(fetch, {**first, "continue": token})) if token else None
                yield from page.pop("items", None) or ()
                if following is None:
                    return
                reply = following.result()

        restarts = 0
        while True:
            try:
                return consume(items()), version
            except RefusedError as error:
                if error.status != 410 or restarts == 3:
                    raise
                restarts += 1

    def watch(self, path: str, version: str, filters: Mapping[str, str]) -> Watch:
        """A collection's changes after that version."""
        query = {"resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": self._timeouts.watch}
        url = f"{path}?{urlencode({'watch': 'true', **query, **filters})}"
        return Watch(self._reply(lambda login: self._open_stream(login, url)))

    def _call(self, method: str, path: str, accept: str, body: Body | None = None) -> Json:
        return self._decode(self._reply(lambda login: self._send(login, method, path, accept, body)))

    def _reply(self, send: Callable[[Login], urllib3.BaseHTTPResponse]) -> urllib3.BaseHTTPResponse:
        renewed, pause = False, 0.1
        failing_since: float | None = None
        while True:
            login = self._current_login()
            wait = pause * random.uniform(1, 1.5)
            try:
                reply = send(login)
            except HTTPError as error:
                problem: Exception = self._no_answer(error)
                patience = self._timeouts.outage if self._answered else self._timeouts.first_contact
                if isinstance(error, SSLError) and "CERTIFICATE" in str(error):
                    patience = 0
            else:
                self._answered = True
                if reply.status < 300:
                    return reply
                if reply.status == 401 and not renewed:
                    renewed = True
                    self._renew(login)
                    continue
                problem = self._refusal(reply)
                patience = self._timeouts.error if reply.status in _PASSING else 0
                if patience and (asked := _retry_after(reply)) is not None:
                    wait, patience = max(wait, asked), self._timeouts.retry_after
            failing_since = failing_since or time.monotonic()
            if time.monotonic() + wait - failing_since > patience:
                if isinstance(problem, UnreachableError):
                    self._give_up(problem)
                raise problem from None
            time.sleep(wait)
            pause = min(pause * 2, 2)

    def _send(self, login: Login, method: str, path: str, accept: str, body: Body | None) -> urllib3.BaseHTTPResponse:
        headers = login.common_headers | {"Accept": accept}
        if body is not None:
            patch = "merge-patch+json" if isinstance(body, Mapping) else "json-patch+json"
            headers["Content-Type"] = f"application/{patch if method == 'PATCH' else 'json'}"
        pool, prefix = login.route
        return pool.urlopen(
            method,
            prefix + path,
            body=None if body is None else json.dumps(body).encode(),
            headers=headers,
            timeout=urllib3.Timeout(connect=self._timeouts.connect, read=self._timeouts.read),
            retries=_NO_RETRY,
            assert_same_host=False,
            redirect=False,
        )

    def _open_stream(self, login: Login, path: str) -> urllib3.BaseHTTPResponse:
        patience = self._timeouts
        reply = login.streams.urlopen(
            "GET",
            login.server + path,
            headers=login.headers | {"Accept": "application/json", "User-Agent": "tidescale"},
            timeout=urllib3.Timeout(connect=patience.connect, read=patience.watch + patience.read),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        if reply.status >= 300:
            reply.read(cache_content=True)
        return reply

    def _give_up(self, error: UnreachableError) -> None:
        if self._gives_up:
            self._gone = str(error)

    def _current_login(self) -> Login:
        # Once the server is given up, the rest of a fleet must not each wait for it in turn.
        if self._gone is not None:
            raise UnreachableError(self._gone)
        login = self._login
        if login.expires is not None and login.expires <= datetime.now(UTC):
            self._renew(login)
        return self._login

    def _renew(self, stale: Login) -> None:
        with self._renewing:
            if self._login is stale and self._gone is None:
                try:
                    self._login = log_in(self._context, MOST)
                except UnreachableError as error:
                    self._give_up(error)
                    raise

    def _decode(self, reply: urllib3.BaseHTTPResponse) -> Json:
        answer = _json(reply)
        if answer is None or "metadata" not in answer:
            raise UnreachableError(
                f"{self.server} does not answer as a Kubernetes API server does. Check the address, and any proxy."
            )
        return answer

    def _no_answer(self, error: HTTPError) -> UnreachableError:
        cause = re.sub(r"<?(urllib3\.\S+ object at \w+>|\w+Connection(Pool)?\([^)]*\)):? ?", "", str(error))
        return UnreachableError(
            f"cannot reach the cluster at {self.server}: {cause}. Check that kubectl reaches it from here, "
            f"or set {OVERRIDE} to a kubeconfig that does."
        )

    def _refusal(self, reply: urllib3.BaseHTTPResponse) -> Exception:
        if reply.status == 401:
            return UnreachableError(
                f"the cluster at {self.server} refused the credentials. Log in again; if they are stored in the stack "
                f"and have expired, run `pulumi up`, or set {OVERRIDE} to a current kubeconfig."
            )
        return refusal(reply.status, str((_json(reply) or {}).get("message") or reply.reason))


def _json(reply: urllib3.BaseHTTPResponse) -> Json | None:
    try:
        answer = from_json(reply.data)
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None


def _retry_after(reply: urllib3.BaseHTTPResponse) -> float | None:
    try:
        return urllib3.Retry().get_retry_after(reply)
    except InvalidHeader:
        return None
