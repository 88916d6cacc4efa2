"""Committing records and an offset together, around the ways in which kafka-python 3.0.13 loses data or hangs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from radar_qc_streaming.core.messages import new_id
from radar_qc_streaming.kafka.cluster import Cluster
from radar_qc_streaming.kafka.patches import close_producer


class Record(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes
    headers: list[tuple[str, bytes]] | None = None


class Transactions:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: KafkaProducer | None = None

    def open(self) -> KafkaProducer:
        """Each producer has an id of its own, which keeps the verdict on its last transaction on record."""
        if self._producer is None:
            self._producer = self._cluster.producer(
                transactional_id=f"{self._cluster.group}.{new_id()}",
                transaction_timeout_ms=round(1000 * max(self._cluster.service.session_seconds, 5)),
                retry_backoff_ms=10,  # the broker asks for a retry while it completes the last transaction
            )
            self._bounded(self._producer.init_transactions)
        return self._producer

    def commit(self, records: list[Record], source: TopicPartition, offset: int, member: ConsumerGroupMetadata) -> None:
        """If this raises, it may or may not have committed. The broker refuses a `member` of a past generation."""
        producer = self.open()

        def transact() -> None:
            producer.begin_transaction()
            try:
                for future in [producer.send(**record._asdict()) for record in records]:
                    future.get()  # nothing else reports a record that timed out: the commit would succeed without it
                producer.send_offsets_to_transaction({source: OffsetAndMetadata(offset)}, member)
            except errors.KafkaError:
                with suppress(errors.KafkaError):
                    producer.abort_transaction()  # or readers would wait until it expires
                raise
            producer.commit_transaction()

        self._bounded(transact)

    def close(self) -> None:
        if self._producer is not None:
            producer, self._producer = self._producer, None
            close_producer(producer)

    def _bounded(self, work: Callable[[], None]) -> None:
        """The client waits for ever on a broker that is down, so the work runs in a thread that can be left behind."""
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                work()
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="transaction", daemon=True).start()
        try:
            outcome.result(self._cluster.failover_ms / 1000)
        except Exception as error:
            self.close()  # a producer keeps the offsets of a failed transaction, and would commit them with the next
            if isinstance(error, errors.KafkaError):
                raise
            raise errors.KafkaError(f"the transaction did not end: {error!r}") from error
