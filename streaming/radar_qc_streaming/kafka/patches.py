"""Mending what kafka-python 3.0.13, to which the project is pinned, gets wrong. See also transactions.py."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from kafka import KafkaProducer, errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient

Client = TypeVar("Client")


class _BootstrapFailures(logging.Filter):
    """Why a first connection failed (a wrong password, an unknown certificate) is only ever logged."""

    cause: Exception | None = None  # a refusal, which not every try hears before the hang-up; else the first error

    def filter(self, record: logging.LogRecord) -> bool:
        error = next((value for value in record.args or () if isinstance(value, Exception)), None)
        if self.cause is None or isinstance(error, errors.SaslAuthenticationFailedError):
            self.cause = error
        return False


def _contains_abort_marker(_: object, batch: Any) -> bool:
    """The client's own raises on the empty control batches that compaction leaves."""
    record = next(batch, None) if batch.is_control_batch else None
    return bool(record and record.abort)


_failures = _BootstrapFailures()
logging.getLogger("kafka").setLevel(logging.CRITICAL)  # at DEBUG it logs its configuration, passwords included
logging.getLogger("kafka.net.manager").setLevel(logging.WARNING)
logging.getLogger("kafka.net.manager").addFilter(_failures)
Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


def cause_of(error: errors.KafkaError) -> Exception:
    return (_failures.cause if "Unable to bootstrap" in str(error) else None) or error


def connect(kind: Callable[..., Client], options: dict[str, object]) -> Client:
    """A client that cannot reach a broker would leave its thread and sockets behind, at every try of a long outage."""
    networks: list[KafkaNetClient] = []

    def network(**configs: object) -> KafkaNetClient:
        networks.append(KafkaNetClient(**configs))
        return networks[-1]

    _failures.cause = None
    try:
        return kind(**options, kafka_client=network)
    except BaseException:
        for one in networks:
            one.close()
        raise


def close_producer(producer: KafkaProducer) -> None:
    """At once: every record that matters has been waited for."""
    try:
        producer.close(timeout=0)
    except errors.KafkaError:  # it gives up before it has stopped its thread
        producer._sender.force_close()
