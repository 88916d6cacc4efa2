"""Collecting a Kafka deployment's outputs into a folder."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from kafka import OffsetAndMetadata, TopicPartition
from msgspec import Struct

from radar_qc._util.files import write_atomically
from radar_qc.errors import InputError
from radar_qc_streaming.core.messages import Blob, Event, NewerRelease, decode
from radar_qc_streaming.core.names import safe_name, tagged
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.status import RETRY_SECONDS, Status
from radar_qc_streaming.kafka.cluster import Cluster
from radar_qc_streaming.kafka.stores import Stores


class _Output(Struct):
    """All that is needed of a result, so that a newer release's outputs are collected too."""

    name: str
    output: Blob


def subscribe(
    service: ServiceSettings, out: Path, group: str, status: Status, *, once: bool
) -> Iterator[Event | InputError]:
    """Each event once its output is in `out`, or why it is not. The group's offsets hold retention back."""
    cluster = Cluster(service)
    stores = Stores(service)
    while not status.stop.is_set():
        try:
            yield from _collect(cluster, stores, out, group, status, once)
            return
        except OSError as error:
            if once:
                raise
            status.report(str(error))
            status.stop.wait(RETRY_SECONDS)


def _collect(
    cluster: Cluster, stores: Stores, out: Path, group: str, status: Status, once: bool
) -> Iterator[Event | InputError]:
    sources = cluster.all_of(cluster.results)
    timeout = cluster.timeout_ms
    with cluster.reaching(), closing(cluster.consumer(group_id=group)) as offsets:
        starts = cluster.group_offsets(group, sources)
        offsets.commit({source: OffsetAndMetadata(start) for source, start in starts.items()}, timeout)
        status.report(None)
        for record in cluster.read(sources, starts, None if once else status.stop):
            try:
                _save(record.value or b"", stores, out)
                yield decode(record.value or b"")
            except InputError as error:
                yield error
            offsets.commit(
                {TopicPartition(record.topic, record.partition): OffsetAndMetadata(record.offset + 1)}, timeout
            )
            if status.stop.is_set():
                return


def _save(message: bytes, stores: Stores, out: Path) -> None:
    """Doing this twice for one result changes nothing."""
    if decode(message, dict[str, object]).get("type") != "result":
        return
    try:
        result = decode(message, _Output)
    except InputError as error:  # going on would pass over the output for good
        raise NewerRelease(error) from error
    data = stores.read(result.output)
    path = out / safe_name(result.name)
    if path.exists() and path.read_bytes() != data:
        path = path.with_name(tagged(path.name, result.output.sha256))
    if not path.exists():
        write_atomically(path, data, durable=True)
