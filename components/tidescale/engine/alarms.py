"""The alarms of `tidescale status` that take further requests, none of which changes anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tidescale.kube.cluster import Cluster
from tidescale.kube.errors import ClusterError, MissingRightError, StaleError
from tidescale.kube.writer import dry_run
from tidescale.plan.alarms import about_outage, down_for
from tidescale.plan.step import Step
from tidescale.plan.workload import ListScope, Workload


@dataclass
class Alarms:
    cluster: Cluster
    _read_only: set[ListScope] = field(default_factory=set)
    _found: dict[str, list[str]] = field(default_factory=dict)

    def add(self, workload: Workload, alarm: str | None) -> None:
        if alarm:
            self._found.setdefault(str(workload), []).append(alarm)

    def of(self, workload: Workload) -> str | None:
        return " ".join(self._found.get(str(workload), ())) or None

    def warnings(self) -> list[str]:
        if not self._read_only:
            return []
        return [
            "some pending writes were not tried as dry runs, because this user may not patch. So status cannot tell "
            "whether admission would refuse them."
        ]

    def check_pods(self, steps: Sequence[Step], grace: timedelta, skipped: timedelta = timedelta(0)) -> None:
        """`skipped` is how far TIDESCALE_NOW has moved since the last pass. An outage counts as at least that long."""
        wall_clock = datetime.now(UTC)
        for step in steps:
            if (lasted := down_for(step, wall_clock)) is not None and (lasted := max(lasted, skipped)) > grace:
                self.add(step.workload, about_outage(step.workload, lasted, pod_trouble(self.cluster, step.workload)))

    def try_writes(self, steps: Sequence[Step]) -> None:
        """As dry runs, which go through admission."""
        pending = [step for step in steps if step.writes and not (step.failure or step.only_tidies)]
        self.cluster.each(self._try_write, pending)

    def _try_write(self, step: Step) -> None:
        scope = ListScope(step.workload.kind, step.workload.namespace)
        try:
            if scope not in self._read_only:
                dry_run(self.cluster, step)
        except StaleError:
            pass
        except MissingRightError:
            self._read_only.add(scope)
        except ClusterError as error:
            self.add(step.workload, f"a dry run of its pending write failed: {error}")


def pod_trouble(cluster: Cluster, workload: Workload, since: float = 0) -> str | None:
    """What is wrong with the worst of its pods, if our role may list them."""
    try:
        pods = cluster.pods(workload.namespace, since) if workload.pod_labels else []
    except ClusterError:
        return None
    own = [pod for pod in pods if pod.trouble and workload.pod_labels.items() <= pod.labels.items()]
    if (worst := min(own, key=lambda pod: (pod.terminating, pod.fault is None), default=None)) is None:
        return None
    return worst.fault[1] if worst.fault else f"the pod {worst.name} {worst.trouble}"
