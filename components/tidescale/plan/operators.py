"""The operators' kinds that are known to sleep, or not to. docs/reference/kinds.md says how each was checked."""

from dataclasses import dataclass
from typing import NamedTuple

from tidescale.plan.recipe import Recipe


@dataclass(frozen=True)
class Traits:
    """What a recipe cannot say about a kind."""

    pods: str = "/status/replicas"
    """Where its status counts its pods."""
    default_count: int = 1
    acknowledges: bool = True
    """An `observedGeneration` in its status says that its controller has seen its spec."""
    scale_field: str | None = None
    """Where its `/scale` leads, if that is not its count."""
    deletes_volumes: tuple[tuple[str, str], ...] = ()
    """The pointers, and the values there, with which shrinking it deletes volumes."""
    is_batch: bool = False
    """It makes runs that end, so nothing is down while it sleeps."""
    no_sleep: str | None = None
    """Why it cannot go to zero."""
    no_resize: str | None = None
    """Why it takes no count but zero and its own."""


class Operated(NamedTuple):
    key: str
    plural: str
    recipes: tuple[Recipe, ...] = ()
    """Without any, its `/scale` is its count."""
    traits: Traits = Traits()


_RETENTION = "persistentVolumeClaimRetentionPolicy/whenScaled"
_MONITORED = (Recipe(count="/spec/replicas", ready="Available"),)
_RETAINS = ((f"/spec/{_RETENTION}", "Delete"),)
_SHARDED = Traits(scale_field="/spec/shards", deletes_volumes=_RETAINS)
_PAUSED = Recipe(sleep={"/spec/pause": True}, ready={"/status/state": "ready"})
_HIBERNATING = Recipe(
    count="/spec/instances", sleep={"/metadata/annotations/cnpg.io~1hibernation": "on"}, ready="/status/readyInstances"
)
_SHUT_DOWN = Recipe(
    sleep={"/spec/shutdown": True}, ready={"/status/instances/*/readyReplicas": "/spec/instances/*/replicas"}
)
_BATCH = Traits(is_batch=True)
_PSMDB_FINALIZERS = tuple(("/metadata/finalizers", f"{prefix}delete-psmdb-pvc") for prefix in ("percona.com/", ""))

OPERATED = (
    Operated("Cluster.postgresql.cnpg.io", "clusters", (_HIBERNATING,), Traits("/status/readyInstances")),
    Operated("Pooler.postgresql.cnpg.io", "poolers"),
    Operated(
        "postgresql.acid.zalan.do",
        "postgresqls",
        (Recipe(count="/spec/numberOfInstances", ready={"/status/PostgresClusterStatus": "Running"}),),
    ),
    Operated(
        "PostgresCluster.postgres-operator.crunchydata.com",
        "postgresclusters",
        (_SHUT_DOWN,),
        Traits("/status/instances/*/replicas"),
    ),
    Operated(
        "PerconaXtraDBCluster.pxc.percona.com",
        "perconaxtradbclusters",
        (_PAUSED.model_copy(update={"count": "/spec/pxc/size"}),),
        Traits("/status/pxc/ready"),
    ),
    Operated(
        "PerconaServerMongoDB.psmdb.percona.com",
        "perconaservermongodbs",
        (_PAUSED,),
        Traits("/status/ready", deletes_volumes=_PSMDB_FINALIZERS),
    ),
    Operated("PerconaPGCluster.pgv2.percona.com", "perconapgclusters", (_PAUSED,), Traits("/status/postgres/ready")),
    Operated("Prometheus.monitoring.coreos.com", "prometheuses", _MONITORED, _SHARDED),
    Operated("PrometheusAgent.monitoring.coreos.com", "prometheusagents", _MONITORED, _SHARDED),
    Operated("Alertmanager.monitoring.coreos.com", "alertmanagers", _MONITORED, Traits(deletes_volumes=_RETAINS)),
    Operated("ThanosRuler.monitoring.coreos.com", "thanosrulers", _MONITORED),
    Operated(
        "RabbitmqCluster.rabbitmq.com",
        "rabbitmqclusters",
        (Recipe(count="/spec/replicas", ready="AllReplicasReady"),),
        Traits(
            deletes_volumes=((f"/spec/override/statefulSet/spec/{_RETENTION}", "Delete"),),
            no_resize="its operator shrinks it only to zero, and wakes it only to the count that it had",
        ),
    ),
    Operated(
        "Kibana.kibana.k8s.elastic.co",
        "kibanas",
        (Recipe(count="/spec/count", ready="/status/availableNodes"),),
        Traits("/status/count", default_count=0),
    ),
    Operated("KafkaConnect.kafka.strimzi.io", "kafkaconnects"),
    Operated("KafkaMirrorMaker2.kafka.strimzi.io", "kafkamirrormaker2s"),
    Operated("KafkaBridge.kafka.strimzi.io", "kafkabridges"),
    Operated(
        "ScaledJob.keda.sh",
        "scaledjobs",
        (Recipe(sleep={"/metadata/annotations/autoscaling.keda.sh~1paused": "true"}),),
        _BATCH,
    ),
    Operated("CronWorkflow.argoproj.io", "cronworkflows", (Recipe(sleep={"/spec/suspend": True}),), _BATCH),
    Operated(
        "VirtualMachine.kubevirt.io",
        "virtualmachines",
        tuple(Recipe(sleep=one, ready="Ready") for one in ({"/spec/running": False}, {"/spec/runStrategy": "Halted"})),
        Traits(acknowledges=False),
    ),
    *(
        Operated(key, plural, traits=Traits(no_sleep=why))
        for key, plural, why in (
            (
                "Elasticsearch.elasticsearch.k8s.elastic.co",
                "elasticsearches",
                "its operator keeps a master node, and deletes the volumes of the nodes that go",
            ),
            ("Kafka.kafka.strimzi.io", "kafkas", "its operator has no way to stop it"),
            ("KafkaNodePool.kafka.strimzi.io", "kafkanodepools", "Kafka must keep a broker and a controller"),
            ("KafkaConnector.kafka.strimzi.io", "kafkaconnectors", "its count is a number of tasks, not of pods"),
        )
    ),
)
