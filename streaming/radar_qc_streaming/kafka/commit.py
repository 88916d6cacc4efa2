"""From one record of the input topic to the records that answer it."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from msgspec.structs import replace

from radar_qc import formats
from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.settings import Config
from radar_qc.state import folder as state_folder
from radar_qc_streaming.core.inputs import Arrival, Parsed, Reader, Rejected
from radar_qc_streaming.core.manifest import Manifest, read_checkpoints, save_state
from radar_qc_streaming.core.messages import (
    Applied,
    Blob,
    DeadLetter,
    Notice,
    Order,
    Request,
    Result,
    decode,
    encode,
    new_id,
)
from radar_qc_streaming.core.names import safe_name
from radar_qc_streaming.core.orders import carry_out, overlaps
from radar_qc_streaming.core.store import FolderStore
from radar_qc_streaming.core.worker import CLOCK_TOLERANCE, Change, Worker
from radar_qc_streaming.kafka.cluster import Cluster
from radar_qc_streaming.kafka.publisher import store_input
from radar_qc_streaming.kafka.state_topic import OFFSET_KEY
from radar_qc_streaming.kafka.stores import Stores
from radar_qc_streaming.kafka.transactions import Record

JSON_OBJECT = re.compile(rb'\s*\{\s*"(?!UF)')  # a UF record's length can look like those two characters
FORWARDED = ("radar-qc-forwarded", b"1")


class KafkaFeed:
    def __init__(self, cluster: Cluster, stores: Stores, config: Config, crashes: Path) -> None:
        self._cluster, self._stores, self._service = cluster, stores, cluster.service
        self.worker = Worker(Reader(config, crashes), cluster.service, stores.own, self._publish)

    def handle(self, record: ConsumerRecord, heads: dict[str, Manifest]) -> Change | Record:
        """A Record passes the work on to the partition where its radar's state is."""
        arrival = _inline_arrival(record)
        try:
            request = decode(record.value, Request) if JSON_OBJECT.match(record.value or b"") else None
        except InputError as error:
            return self.worker.reject(Rejected(arrival, str(error)))
        if isinstance(request, Order):
            if self._cluster.partition_of(request.radar) != record.partition:
                return self._forward(request.radar, request)
            return carry_out(
                request, self._head(request.radar, heads), self._stores.own, self, self._service.keep_states
            )
        reading = self._fetch(request, arrival.arrived) if request else self._parse_inline(arrival, record)
        if isinstance(reading, Rejected):
            return self.worker.reject(reading)
        if self._cluster.partition_of(reading.radar) == record.partition:
            return self.worker.take(reading, self._head(reading.radar, heads))
        if FORWARDED in record.headers:
            cause = f"the workers disagree on whether this is {reading.radar}; give them the same aliases"
            return self.worker.reject(Rejected(reading.arrival, cause, reading.radar))
        notice = request or store_input(self._stores.own, reading.radar, arrival.name, record.value)
        return self._forward(reading.radar, replace(notice, radar=reading.radar))

    def records(self, outcome: Change | Record, partition: int, next_offset: int) -> list[Record]:
        cluster = self._cluster
        records = [Record(cluster.state, partition, OFFSET_KEY, b"%d" % next_offset)]
        if isinstance(outcome, Record):
            return [*records, outcome]
        if outcome.head:
            records.append(Record(cluster.state, partition, outcome.head.radar.encode(), encode(outcome.head)))
        for event in outcome.events:
            key, value = event.radar.encode() if event.radar else None, encode(event)
            records.append(Record(cluster.results, partition, key, value))
            if isinstance(event, Applied):
                records.append(Record(cluster.actions, 0, key, value))
            elif isinstance(event, DeadLetter) or event.resends:
                records.append(Record(cluster.dead_letters, 0, key, value))
        return records

    def results(self, radar: str, start: datetime, end: datetime) -> Iterator[Result]:
        source = TopicPartition(self._cluster.results, self._cluster.partition_of(radar))
        since = max(start, datetime.fromtimestamp(86400, UTC)) - CLOCK_TOLERANCE
        for record in self._cluster.read([source], since):
            event = decode(record.value) if record.key == radar.encode() else None
            if isinstance(event, Result) and overlaps(event, start, end):
                yield event

    def read(self, blob: Blob) -> bytes:
        return self._stores.read(blob)

    def _publish(self, radar: str, name: str, result_id: str, data: Bytes, /) -> tuple[str, Blob]:
        """Under a new key, so a worker that has lost its partition cannot overwrite what another has committed."""
        return name, self._stores.own.put(f"outputs/{radar}/{new_id()}/{name}", data)

    def _head(self, radar: str, heads: dict[str, Manifest]) -> Manifest:
        """A radar that is new here starts from the state folder, if one was given and has it."""
        if radar in heads:
            return heads[radar]
        head = Manifest(radar)
        if not self._service.state or not state_folder.path(Path(self._service.state), radar).exists():
            return head
        state = state_folder.load(Path(self._service.state), radar)
        checkpoints = read_checkpoints(FolderStore(Path(self._service.state)), head, state)
        return save_state(self._stores.own, replace(head, latest=state.latest), state, checkpoints, 1)

    def _fetch(self, notice: Notice, arrived: datetime) -> Parsed | Rejected:
        arrival, started = Arrival.announced(notice, arrived), time.perf_counter()
        try:
            arrival.data = self._stores.read(notice.input)
        except InputError as error:
            return Rejected(arrival, str(error), notice.radar)
        arrival.seconds["fetch"] = time.perf_counter() - started
        reading = self.worker.reader.parse(arrival)
        return Rejected(arrival, reading.cause, notice.radar) if isinstance(reading, Rejected) else reading

    def _parse_inline(self, arrival: Arrival, record: ConsumerRecord) -> Parsed | Rejected:
        reading = self.worker.reader.parse(arrival)
        if isinstance(reading, Parsed) and not dict(record.headers).get("name"):
            suffix = formats.WRITERS.get(reading.volume.format, "")
            arrival.name = f"{reading.radar}_{reading.volume.time:%Y%m%dT%H%M%SZ}{suffix}"
        return reading

    def _forward(self, radar: str, request: Request) -> Record:
        partition = self._cluster.partition_of(radar)
        return Record(self._cluster.volumes, partition, radar.encode(), encode(request), [FORWARDED])


def arrival_time(record: ConsumerRecord) -> datetime:
    return datetime.fromtimestamp(record.timestamp / 1000, UTC)


def _inline_arrival(record: ConsumerRecord) -> Arrival:
    name = (dict(record.headers).get("name") or b"message-%d-%d" % (record.partition, record.offset)).decode(
        errors="replace"
    )
    data = record.value or b""
    blob = Blob.of(f"kafka://{record.topic}/{record.partition}/{record.offset}", data)
    return Arrival(safe_name(name), arrival_time(record), blob, data)
