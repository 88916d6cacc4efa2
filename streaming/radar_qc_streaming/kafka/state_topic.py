"""The compacted topic that holds each radar's manifest, and how far each partition of the input has been processed.

Kafka forgets a group's own offsets after a week of silence. These last as long as the manifests that they belong with.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from radar_qc.errors import UsageError
from radar_qc_streaming.core.manifest import Manifest, decode_manifest
from radar_qc_streaming.kafka.cluster import Cluster

OFFSET_KEY = b"@next-offset"  # no radar has such a name


@dataclass
class Committed:
    manifests: dict[str, Manifest] = field(default_factory=dict)
    offsets: dict[int, int] = field(default_factory=dict)  # by partition


def read_committed(
    cluster: Cluster, partitions: list[int] | None = None, on_poll: Callable[[], None] = lambda: None
) -> Committed:
    wanted = [
        TopicPartition(cluster.state, n) for n in (range(cluster.partitions) if partitions is None else partitions)
    ]
    return _fold(cluster, cluster.read(wanted, on_poll=on_poll) if wanted else ())


class ManifestUpdates:
    """Each call gives the manifests, of all partitions, that have been committed since the last."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._offsets: dict[TopicPartition, int] = {}

    def __call__(self) -> Iterable[Manifest]:
        records = list(self._cluster.read(self._cluster.all_of(self._cluster.state), self._offsets))
        self._offsets |= {TopicPartition(record.topic, record.partition): record.offset + 1 for record in records}
        return _fold(self._cluster, records).manifests.values()


def _fold(cluster: Cluster, records: Iterable[ConsumerRecord]) -> Committed:
    committed = Committed()
    for (partition, key), value in {(record.partition, record.key): record.value for record in records}.items():
        if key == OFFSET_KEY:
            committed.offsets[partition] = int(value)
        elif value:
            manifest = decode_manifest(value)
            if cluster.partition_of(manifest.radar) != partition:
                raise UsageError(f"{cluster.state} has had partitions added, which parts radars from their states")
            committed.manifests[manifest.radar] = manifest
    return committed
