"""From an input's bytes to a volume, or to the reason why there is none."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from radar_qc import formats
from radar_qc.errors import InputError
from radar_qc.settings import RADAR_ID, Config, Settings
from radar_qc.volume import Volume
from radar_qc_streaming.core.crashes import crash_guard
from radar_qc_streaming.core.messages import Blob, Notice, id_of, now
from radar_qc_streaming.core.names import safe_name
from radar_qc_streaming.core.store import Unavailable, read_limited

log = logging.getLogger(__name__)
PEEK_BYTES = 100_000  # more than a UF record


@dataclass
class Arrival:
    name: str
    arrived: datetime
    input: Blob | None = None  # None if there is nothing to point at
    data: bytes | None = None
    resends: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def announced(cls, notice: Notice, arrived: datetime) -> Self:
        return cls(safe_name(notice.name), arrived, notice.input, resends=(notice.resends,) if notice.resends else ())

    @property
    def id(self) -> str:
        return input_id(self.name, self.input)


@dataclass(frozen=True)
class Parsed:
    arrival: Arrival
    radar: str
    volume: Volume
    settings: Settings


@dataclass(frozen=True)
class Rejected:
    arrival: Arrival
    cause: str
    radar: str | None = None


class ArchivePosition(NamedTuple):
    """Where a file belongs in an archive. Sorts by time."""

    time: float  # seconds since 1970; 0 if the file cannot be read
    radar: str  # "" if the file cannot be read
    path: Path


@dataclass(frozen=True)
class Reader:
    config: Config
    crashes: Path  # a folder for crash_guard's notes

    def parse(self, arrival: Arrival) -> Parsed | Rejected:
        started = time.perf_counter()
        try:
            with crash_guard(self.crashes / f"{arrival.id}.read"):
                radar, volume, settings = formats.load(arrival.data or b"", self.config)
                if not (RADAR_ID.fullmatch(radar) and volume.start <= volume.end):
                    raise InputError("its site or its times make no sense")
        except Unavailable:
            raise
        except Exception as error:
            return Rejected(arrival, cause_of(error))
        arrival.seconds["read"] = time.perf_counter() - started
        return Parsed(arrival, radar, volume, settings)

    def open(self, path: Path, arrived: datetime | None = None) -> Parsed | Rejected:
        arrival, started = Arrival(safe_name(path.name), arrived or now()), time.perf_counter()
        try:
            arrival.data = read_limited(path)
        except (InputError, OSError) as error:
            return Rejected(arrival, f"{safe_name(path.name)} cannot be read: {getattr(error, 'strerror', error)}")
        arrival.input = Blob.of(path.absolute().as_uri(), arrival.data)
        arrival.seconds["fetch"] = time.perf_counter() - started
        return self.parse(arrival)

    def place(self, path: Path) -> ArchivePosition:
        """UF tells its site and time in its first record, which spares reading the rest."""
        with suppress(Exception), path.open("rb") as file:
            start = file.read(PEEK_BYTES)
            if b"UF" in start[:6] or start.startswith(b"\x1f\x8b"):
                radar, volume, _ = formats.load(start, self.config)
                if volume.format == "uf":
                    return ArchivePosition(volume.time.timestamp(), radar, path)
        whole = self.open(path)
        return (
            ArchivePosition(whole.volume.time.timestamp(), whole.radar, path)
            if isinstance(whole, Parsed)
            else ArchivePosition(0, "", path)
        )


def input_id(name: str, blob: Blob | None) -> str:
    """The same for the same bytes under the same name."""
    return id_of(name, blob.sha256.lower() if blob else "")


def cause_of(error: Exception) -> str:
    """An error in words. One that is not the input's fault also goes to the log, with its traceback."""
    if not isinstance(error, InputError):
        log.error("unexpected error", exc_info=error)
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return cause[:1000].encode(errors="replace").decode()
