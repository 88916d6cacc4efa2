"""Opening the client of whichever service the settings name."""

from pathlib import Path

from radar_qc.errors import UsageError
from radar_qc_streaming.core.client import Deployment
from radar_qc_streaming.core.settings import ServiceSettings


def open_deployment(service: ServiceSettings) -> Deployment:
    if service.kafka:
        from radar_qc_streaming.kafka.client import KafkaDeployment

        return KafkaDeployment(service)
    if service.state:
        from radar_qc_streaming.folder.client import FolderDeployment

        return FolderDeployment(Path(service.state), service)
    raise UsageError("say which service: --state FOLDER, or --kafka HOST:PORT")
