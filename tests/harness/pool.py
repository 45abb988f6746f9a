"""Nodes of a test's own in a shared sandbox, which no other test's pods can land on."""

from tidescale.sandbox import statuses


class Pool:
    def __init__(self, namespace):
        self.namespace, self.nodes = namespace, []

    def add_node(self, cpu):
        name = f"{self.namespace.name}-{len(self.nodes)}"
        room = {"cpu": str(cpu), "memory": "64Gi", "pods": "100"}
        node = {
            "metadata": {"name": name, "labels": {"pool": self.namespace.name}},
            "spec": {"taints": [{"key": "pool", "effect": "NoSchedule"}]},
            "status": {**statuses.node(1)["status"], "capacity": room, "allocatable": room},
        }
        self.namespace.api.create("/api/v1/nodes", node)
        self.nodes.append(name)
        return name

    def template(self, name, cpu):
        container = {"name": "app", "image": "app:1", "resources": {"requests": {"cpu": str(cpu)}}}
        placement = {
            "nodeSelector": {"pool": self.namespace.name},
            "tolerations": [{"key": "pool", "operator": "Exists"}],
        }
        return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **placement}}

    def add(self, name, replicas, cpu=1, **options):
        return self.namespace.add(name, replicas, template=self.template(name, cpu), **options)

    def pods(self):
        """How many are bound, and how many the scheduler has turned down."""
        pods = self.namespace.api.get(f"/api/v1/namespaces/{self.namespace.name}/pods")["items"]
        conditions = [one for pod in pods for one in pod["status"].get("conditions", ())]
        verdicts = [one["status"] for one in conditions if one["type"] == "PodScheduled"]
        return verdicts.count("True"), verdicts.count("False")

    def remove(self):
        for name in self.nodes:
            self.namespace.api.delete(f"/api/v1/nodes/{name}")
