"""Which service, and which of its radars, an operator means."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from radar_qc.errors import UsageError
from radar_qc_streaming.cli.options import load_settings

if TYPE_CHECKING:
    from radar_qc_streaming.core.client import Deployment
    from radar_qc_streaming.core.manifest import Manifest


def open_target(config_file: Path | None, *, state: str | None, kafka: str | None, **flags: object) -> "Deployment":
    """A --state flag wins over a Kafka that the settings name."""
    from radar_qc_streaming.connect import open_deployment

    if state and kafka:
        raise UsageError("give --state or --kafka, not both")
    _, service = load_settings(config_file, state=state, kafka=kafka, **flags)
    return open_deployment(replace(service, kafka=None) if state else service)


def choose_radar(heads: dict[str, "Manifest"], typed: str | None) -> "Manifest":
    matches = [radar for radar in heads if radar.lower().startswith((typed or "").lower())]
    matches = [radar for radar in matches if radar.lower() == (typed or "").lower()] or matches
    if typed in heads or len(matches) == 1:
        return heads[typed if typed in heads else matches[0]]
    if not heads:
        raise UsageError("this service has seen no radar yet")
    problem = "say which radar with --radar" if matches else f"no radar is called {typed!r}"
    raise UsageError(f"{problem}: {', '.join(sorted(matches or heads))}")
