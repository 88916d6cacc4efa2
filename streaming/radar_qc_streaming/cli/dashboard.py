"""radar-qc dashboard."""

from collections import Counter

from radar_qc.cli.options import ConfigFile
from radar_qc_streaming.cli.options import Host, Kafka, Port, Store, Topics, load_settings
from radar_qc_streaming.core.logs import start_logging
from radar_qc_streaming.core.status import Status

BACKLOG_SECONDS = 5


def dashboard(
    kafka: Kafka = None,
    store: Store = None,
    topics: Topics = None,
    host: Host = None,
    port: Port = None,
    config_file: ConfigFile = None,
) -> None:
    """Serve the operator's page for all the workers of a Kafka deployment. A folder service serves its own."""
    _, service = load_settings(**locals())
    from radar_qc_streaming.core.store import Unavailable
    from radar_qc_streaming.dashboard.routes import Dashboard
    from radar_qc_streaming.kafka.client import KafkaDeployment
    from radar_qc_streaming.monitoring.server import monitored

    status, deployment = Status(), KafkaDeployment(service)
    service.required("store")
    start_logging(service.log_format)
    status.stop_on_signals()
    with monitored(service, status, page=Dashboard, cleans=False):
        while not status.stop.is_set():
            status.beat()
            try:
                waiting = deployment.waiting()
                status.lag = {partition: len(keys) for partition, keys in waiting.items()}
                status.backlog = Counter(key for keys in waiting.values() for key in keys)
                deployment.store.check()
                status.report(None)
            except Unavailable as error:
                status.report(str(error))
            status.stop.wait(BACKLOG_SECONDS)
