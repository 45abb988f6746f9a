"""What kube-downscaler and py-kube-downscaler leave on an object that they have scaled down.

They save a workload's count, 1 for a CronJob, an autoscaler's floor, or a stand-in for a ScaledObject that was not
paused. They restore it only while the object is as they left it, so the annotation can outlive its meaning.
"""

from dataclasses import dataclass

from tidescale.plan.labels import read_count

SAVED = "downscaler/original-replicas"
DOWNTIME = "downscaler/downtime-replicas"
EARLIER_PAUSE = "downscaler/original-pause-replicas"

STOP_IT = (
    "If kube-downscaler still runs, set downscaler/exclude=true here, or it and tidescale will undo each other's "
    "changes."
)


@dataclass(frozen=True, slots=True)
class DownscalerState:
    text: str
    downtime: str | None = None
    """The count to sleep at, where the object names it. A namespace or a flag may do so instead."""
    untouched: bool = False
    """Whether the field manager that saved the count is still the one that owns the live one."""
    earlier_pause: str | None = None
    """The count at which someone had paused a ScaledObject before."""

    @property
    def count(self) -> int | None:
        return read_count(self.text.strip())

    def explains(self, live: int | str) -> bool:
        """Whether the live value is the one that kube-downscaler set."""
        return self.untouched or str(live) in ("0", self.downtime)

    def saved_above(self, live: int) -> int | None:
        """The saved count, unless it is junk or someone has set another since."""
        return self.count if self.count is not None and self.count > live and self.explains(live) else None

    def remark(self, taken: bool) -> str:
        if taken:
            return (
                f"kube-downscaler left it asleep, and its annotation {SAVED} is replaced by tidescale's labels. "
                f"{STOP_IT}"
            )
        return f"its annotation {SAVED}, {self.text[:40]!r}, is out of date or not a count, and is removed. {STOP_IT}"
