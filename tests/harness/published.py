"""A namespace of records. It publishes as Pulumi's passes do, for the tests that need no stack."""

import json
import os
import uuid
from datetime import timedelta

from tests.harness.passes import Passes
from tidescale import Rule, Schedule, Target
from tidescale.plan.spec import ScalerSpec
from tidescale.published.publisher import publisher_of, withdraw
from tidescale.published.record import Record
from tidescale.schedule.clock import read_clock

OFFICE = Schedule(
    timezone="UTC", default=0, rules=[Rule(name="office", start="07:30", end="19:00", replicas="original")]
)


class Published:
    def __init__(self, sandbox):
        self.sandbox, self.name = sandbox, f"records-{uuid.uuid4().hex[:8]}"
        self.cluster = Passes(sandbox).connect()

    @property
    def flag(self):
        return f"--published={self.name}"

    def publish(self, name, *targets, schedule=OFFICE, **fields):
        """Its owner id, and so its record, has its name."""
        if not isinstance(schedule, Schedule):
            schedule = Schedule(timezone="UTC", default=schedule)
        fields.setdefault("ready_timeout", timedelta(seconds=5))
        spec = ScalerSpec(name, name, tuple(map(Target.model_validate, targets)), schedule, **fields)
        publisher_of(self.cluster, self.name, name).publish(Record(spec, "shop/test", self.cluster.identity))

    def withdraw(self, name):
        withdraw(self.cluster, self.name, name, read_clock(os.environ).now)

    def path(self, name=""):
        return f"/api/v1/namespaces/{self.name}/configmaps/{name}".rstrip("/")

    def contents(self, part):
        """By the ConfigMap's name, what each `spec` or each `status` says."""
        found = self.sandbox.api.get(f"{self.path()}?labelSelector=tidescale/record={part}")["items"]
        return {one["metadata"]["name"]: json.loads(one.get("data", {}).get(f"{part}.json", "{}")) for one in found}

    def overwrite(self, name, text):
        self.sandbox.api.patch(self.path(name), {"data": {"spec.json": text}})

    def edit(self, name, /, **fields):
        self.overwrite(name, json.dumps(self.contents("spec")[name] | fields))


def everything_in(namespace, **fields):
    return {"namespace": namespace.name, "name": "*", **fields}
