"""Which file of a drop folder to take next: only a finished one, each radar's in scan order, the radars in turn."""

import heapq
import logging
import time
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from radar_qc.errors import UsageError
from radar_qc_streaming.core.inputs import ArchivePosition, Parsed, Reader, Rejected
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.status import Status
from radar_qc_streaming.folder.drop import DropFolder, Sighting
from radar_qc_streaming.folder.journal import Journal
from radar_qc_streaming.folder.writers import is_full_turn, is_open_for_writing, shape_of, signature_of

log = logging.getLogger(__name__)
OPEN_SECONDS = 900  # after which a writer that neither writes nor closes is given up on
GROWING_FORMATS = ("uf", "nexrad", "sigmet")  # a file of these that is cut between records still looks whole
COMPRESSED = (b"\x1f\x8b", b"BZh")  # these mark their own end


class Finished(NamedTuple):
    path: Path
    signature: str
    reading: Parsed | Rejected
    more_parts: bool  # the radar's next file is of the same time


class Intake:
    def __init__(
        self, service: ServiceSettings, reader: Reader, journal: Journal, status: Status, leave_out: Collection[Path]
    ) -> None:
        folder = Path(service.required("watch")).resolve()
        if not folder.is_dir():
            raise UsageError(f"{service.watch}: no such folder to watch")
        self._patience, self._reader, self._journal, self._status = service.patience_seconds, reader, journal, status
        self._queues: dict[str, list[ArchivePosition]] = {}  # heaps, by radar
        self._queued: dict[Path, Sighting] = {}
        self._firsts: set[Path] = set()  # held back only because their radar is new
        self._drop = DropFolder(folder, service.settle_seconds, self._is_known, [path.resolve() for path in leave_out])

    def close(self) -> None:
        self._drop.close()

    def next(self) -> Finished | None:
        """A file that is not then noted in the journal comes again at the next rescan."""
        self._enqueue(self._drop.settled())
        finished = None
        while self._queues and not finished and not self._status.stop.is_set():
            finished = self._examine(*self._pop())
        backlog = {radar: len(places) for radar, places in self._queues.items()}
        self._status.backlog = backlog | {"": backlog.get("", 0) + len(self._drop.sightings)}
        return finished

    def put_back(self, finished: Finished) -> None:
        """Have it next, ahead of its radar's later files."""
        reading, arrived = finished.reading, finished.reading.arrival.arrived.timestamp()
        self._queued[finished.path] = Sighting(finished.path, finished.signature, arrived, arrived)
        radar = reading.radar if isinstance(reading, Parsed) else ""
        heapq.heappush(self._queues.setdefault(radar, []), ArchivePosition(0, radar, finished.path))

    def _is_known(self, path: Path, signature: str) -> bool:
        return (path in self._queued and self._queued[path].signature == signature) or self._journal.knows(
            path, signature
        )

    def _enqueue(self, sightings: list[Sighting]) -> None:
        sightings = [sighting for sighting in sightings if not self._is_held_open(sighting)]
        if sightings:  # a later volume shows that its radar's first was whole
            sightings += [self._drop.sightings.pop(path) for path in self._firsts & self._drop.sightings.keys()]
            self._firsts.clear()
        for sighting in sightings:
            if self._status.stop.is_set():
                break
            if sighting.path not in self._queued:
                alone = len(sightings) == 1 and not self._queues  # and so in no need of sorting
                place = ArchivePosition(0, "", sighting.path) if alone else self._reader.place(sighting.path)
                heapq.heappush(self._queues.setdefault(place.radar, []), place)
            self._queued[sighting.path] = sighting
            self._status.beat()

    def _pop(self) -> tuple[ArchivePosition, ArchivePosition | None]:
        radar = next(iter(self._queues))
        places = self._queues.pop(radar)
        place = heapq.heappop(places)
        if places:
            self._queues[radar] = places
        return place, places[0] if places and radar else None

    def _examine(self, place: ArchivePosition, following: ArchivePosition | None) -> Finished | None:
        sighting = self._queued.pop(place.path)
        if self._is_held_open(sighting):
            return None
        reading = self._reader.open(place.path, datetime.fromtimestamp(sighting.since, UTC))
        if signature_of(place.path) != sighting.signature:
            self._drop.look_at(place.path)
            return None
        doubt, seconds = self._doubt(place.path, reading, following)
        written = min(sighting.since, int(sighting.signature.split()[1]) / 1e9)
        if seconds and time.time() < written + seconds:
            log.info("%s: %s, so waiting up to %.0f s for more of it", reading.arrival.name, doubt, seconds)
            self._defer(sighting, written + seconds)
            return None
        return Finished(place.path, sighting.signature, reading, following is not None and following.time == place.time)

    def _doubt(self, path: Path, reading: Parsed | Rejected, following: ArchivePosition | None) -> tuple[str, float]:
        """Why the writer may only have paused, and how long the file must lie unchanged."""
        if isinstance(reading, Rejected):
            return "it cannot be read yet", self._patience / 3
        volume, shapes = reading.volume, self._journal.shapes(reading.radar)
        if volume.partial:
            return "it is cut short", self._patience
        sealed = volume.format not in GROWING_FORMATS or (reading.arrival.data or b"").startswith(COMPRESSED)
        if sealed or shape_of(volume) in shapes:
            return "", 0
        if shapes or not is_full_turn(volume.sweeps[-1]):
            return "it ends where no volume of this radar has ended before", self._patience
        if following:
            return "", 0
        self._firsts.add(path)
        return "it is this radar's first volume", self._patience / 3

    def _is_held_open(self, sighting: Sighting) -> bool:
        if held := time.time() < sighting.since + OPEN_SECONDS and is_open_for_writing(sighting.path):
            self._defer(sighting, time.time() + 0.5)
        return held

    def _defer(self, sighting: Sighting, until: float) -> None:
        sighting.due = until
        self._drop.sightings.setdefault(sighting.path, sighting)
