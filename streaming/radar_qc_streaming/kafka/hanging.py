"""Ending transactions that a crashed broker has left open for good.

On its way back from a crash, Kafka 4.3 can take leaderless partitions for deleted ones, and record a transaction as
ended without telling them. Every read-committed consumer of those partitions then waits for ever. The verdict is still
on record, so it is written where it is missing.
"""

import logging
import threading
from contextlib import closing, suppress

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import AbortTransactionSpec, ProducerState, TransactionDescription, TransactionState

from radar_qc.errors import UsageError
from radar_qc_streaming.core.store import Unavailable
from radar_qc_streaming.kafka.cluster import Cluster

log = logging.getLogger(__name__)
GROUP_OFFSETS = "__consumer_offsets"
CLOCK_SLACK_MS = 2000
ENDED = TransactionState.COMPLETE_COMMIT, TransactionState.COMPLETE_ABORT


def watch_transactions(cluster: Cluster, stop: threading.Event) -> None:
    while not stop.wait(cluster.service.session_seconds):
        with suppress(Unavailable, UsageError):  # the worker itself reports a broker that is away
            end_hanging(cluster)


def end_hanging(cluster: Cluster) -> None:
    with cluster.reaching(), closing(cluster.admin()) as admin:
        if not (before := _open_transactions(cluster, admin)):
            return
        listed = admin.list_transactions(producer_id_filters=[producer.producer_id for _, producer in before])
        ours = [one.transactional_id for on_broker in listed.values() for one in on_broker]
        ours = [name for name in ours if name.startswith(f"{cluster.group}.")]
        described = admin.describe_transactions(ours).values() if ours else ()
        ended = {one.producer_id: one for one in described if one.state in ENDED}
        for partition, producer in before & _open_transactions(cluster, admin):  # open before and after it had ended
            if producer.producer_id in ended:
                _end(admin, partition, producer, ended[producer.producer_id])


def _open_transactions(cluster: Cluster, admin: KafkaAdminClient) -> set[tuple[TopicPartition, ProducerState]]:
    states = admin.describe_producers([partition for topic in cluster.topics for partition in cluster.all_of(topic)])
    with suppress(errors.AuthorizationError):
        numbers = [one["partition_index"] for one in admin.describe_topics([GROUP_OFFSETS])[0]["partitions"]]
        states |= admin.describe_producers([TopicPartition(GROUP_OFFSETS, number) for number in numbers])
    producers = ((partition, producer) for partition, state in states.items() for producer in state.active_producers)
    return {
        (partition, producer) for partition, producer in producers if producer.current_transaction_start_offset >= 0
    }


def _end(
    admin: KafkaAdminClient, partition: TopicPartition, producer: ProducerState, last: TransactionDescription
) -> None:
    """A transactional id is given up at its first failure, so all but its last transaction were committed."""
    where = f"{partition.topic}-{partition.partition}"
    commit = last.state is TransactionState.COMPLETE_COMMIT
    if not commit and last.transaction_start_time_ms > producer.last_timestamp + CLOCK_SLACK_MS:
        log.error("a transaction hangs on %s, and the verdict on record may be that of a later one", where)
        return
    spec = AbortTransactionSpec(
        partition, producer.producer_id, producer.producer_epoch, max(producer.coordinator_epoch, 0)
    )
    request = admin._abort_transaction_request(spec)  # the client has no public way to write a commit
    request.markers[0].transaction_result = commit

    async def write_marker() -> None:
        (leader,) = await admin._async_get_leader_for_partitions([partition])
        admin._abort_transaction_process_response(await admin._manager.send(request, node_id=leader), spec)

    try:
        admin._manager.run(write_marker)
        log.warning("a transaction was left hanging on %s, and is now %s", where, "committed" if commit else "aborted")
    except errors.KafkaError as error:
        log.error("a transaction hangs on %s, and could not be ended: %s", where, error)
