"""The compacted topic that holds each radar's head, and how far each partition of the input has been processed.

Kafka forgets a group's own offsets after a week of silence. These last as long as the heads that they belong with.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from kafka import TopicPartition

from radar_qc.errors import UsageError
from radar_qc_streaming.core.manifest import Manifest
from radar_qc_streaming.core.messages import decode
from radar_qc_streaming.kafka.cluster import Cluster

OFFSET_KEY = b"@next-offset"  # no radar has such a name


@dataclass
class Committed:
    heads: dict[str, Manifest] = field(default_factory=dict)
    offsets: dict[int, int] = field(default_factory=dict)  # by partition


def read_committed(
    cluster: Cluster, partitions: list[int] | None = None, on_poll: Callable[[], None] = lambda: None
) -> Committed:
    wanted = [
        TopicPartition(cluster.state, n) for n in (range(cluster.partitions) if partitions is None else partitions)
    ]
    records = cluster.read(wanted, on_poll=on_poll) if wanted else ()
    committed = Committed()
    for (partition, key), value in {(record.partition, record.key): record.value for record in records}.items():
        if key == OFFSET_KEY:
            committed.offsets[partition] = int(value)
        elif value:
            head = decode(value, Manifest)
            if cluster.partition_of(head.radar) != partition:
                raise UsageError(f"{cluster.state} has had partitions added, which parts radars from their states")
            committed.heads[head.radar] = head
    return committed
