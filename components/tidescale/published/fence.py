"""A writer that stops when the record that its pass was planned from has changed or gone."""

import contextlib
import time
from collections.abc import Callable, Mapping

from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, StaleError
from tidescale.kube.single_flight import SingleFlight
from tidescale.kube.writer import ClusterWriter
from tidescale.plan.headless import Definitions
from tidescale.plan.step import Step

SUPERSEDED = "its pass was cut short"

_FRESH = 1.0
"""For how many seconds a check holds, if nothing has been waited for and no write has met a conflict."""


class FencedWriter(ClusterWriter):
    races_deploys = True
    shares_lists = False

    def __init__(
        self,
        cluster: Cluster,
        check: Callable[[], bool],
        admit: Callable[[Step], Step | None],
        is_stopping: Callable[[], bool],
    ) -> None:
        """`check` tells whether the record, and what is due, are still the same."""
        super().__init__(cluster)
        self._admit, self._is_stopping = admit, is_stopping
        self._checks: SingleFlight[None, bool] = SingleFlight(lambda _: check())
        self._doubted = time.monotonic()
        self.is_superseded = False
        self.was_asked = False
        """Whether the pass had anything to write."""
        self.touched: set[str] = set()
        """The UIDs of the workloads that a write may have reached."""

    def admit(self, step: Step) -> Step | None:
        return self._admit(step)

    def doubt(self, since: float) -> None:
        self._doubted = max(self._doubted, since)

    def may_go_on(self) -> bool:
        with contextlib.suppress(ClusterError):  # a record that cannot be checked just now is no reason to stop
            self._confirm()
        return not (self.is_superseded or self._is_stopping())

    def write(self, step: Step) -> str | None:
        self._confirm()
        self.touched.add(step.workload.uid)
        try:
            return super().write(step)
        except StaleError:
            self.doubt(time.monotonic())
            raise

    def write_definitions(self, definitions: Definitions, entries: Mapping[str, str]) -> None:
        self._confirm()
        super().write_definitions(definitions, entries)

    def _confirm(self) -> None:
        self.was_asked = True
        if self.is_superseded or self._is_stopping():
            raise ClusterError(SUPERSEDED)
        try:
            is_same = self._checks.get(None, max(self._doubted, time.monotonic() - _FRESH))
        except ClusterError as error:
            raise ClusterError(f"it was not written, as its scaler's record cannot be checked: {error}") from None
        if not is_same:
            self.is_superseded = True
            raise ClusterError(SUPERSEDED)
