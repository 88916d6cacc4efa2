"""Running an archive through the worker in scan-time order, as the service would have."""

import multiprocessing
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from radar_qc import formats
from radar_qc.batch.jobs import FORK, follow
from radar_qc.errors import InputError, UsageError
from radar_qc.settings import Config
from radar_qc.state import folder as state_folder
from radar_qc_streaming.core.inputs import ArchivePosition, Arrival, Rejected, fetch
from radar_qc_streaming.core.messages import Applied, Event, Order, now
from radar_qc_streaming.core.names import safe_name
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.folder.archive import Progress, archive_files, in_scan_order
from radar_qc_streaming.folder.commit import FolderFeed
from radar_qc_streaming.folder.writers import signature_of

END_OF_TIME = datetime.max.replace(tzinfo=UTC)
SAME_SCAN_SECONDS = 300  # the files of one volume are no further apart


@dataclass(frozen=True)
class RadarRun:
    """One radar's share of a replay."""

    radar: str
    places: list[ArchivePosition]
    contested: set[Path]
    actions: list[Applied]


@dataclass(frozen=True)
class Replay:
    state: Path
    out: Path
    config: Config
    service: ServiceSettings

    def run(self, paths: Sequence[Path], actions: list[Applied], jobs: int, progress: Progress) -> Iterator[Event]:
        """Files that an earlier run on this state folder has taken are passed over."""
        own = [self.out.resolve(), self.state.resolve()]
        files = archive_files(paths, own)
        if any(file.parent == own[0] for file in files) or own[0] == own[1]:
            raise UsageError(f"{self.out}: the outputs need a folder of their own")
        self.out.mkdir(parents=True, exist_ok=True)
        with state_folder.locked(self.state):
            with closing(self._feed()) as feed:
                feed.recover()
                runs = _plan(feed, files, actions, progress)
            total = sum(len(run.places) + 1 for run in runs)
            steps = self._side_by_side(runs, jobs) if min(jobs, len(runs)) > 1 else self._in_turn(runs)
            for events in progress(steps, "Cleaning", total):
                yield from events

    def _feed(self) -> FolderFeed:
        return FolderFeed(self.state, self.out, self.config, self.service)

    def _in_turn(self, runs: list[RadarRun]) -> Iterator[list[Event]]:
        with closing(self._feed()) as feed:
            for run in runs:
                yield from _replay_radar(feed, run)

    def _side_by_side(self, runs: list[RadarRun], jobs: int) -> Iterator[list[Event]]:
        """Each job is forked, and so holds the state folder's lock until it has ended too."""
        steps = FORK.SimpleQueue()
        pool = ProcessPoolExecutor(min(jobs, len(runs)), FORK, _start_job, (steps, os.getpid()))
        futures = [pool.submit(_job, self, run) for run in sorted(runs, key=lambda run: -len(run.places))]

        def collect() -> Iterator[list[Event]]:
            try:
                while futures or not steps.empty():
                    if not steps.empty():
                        yield steps.get()
                    elif done := [future for future in futures if future.done()]:
                        futures.remove(done[0])
                        done[0].result()
                    else:
                        time.sleep(0.02)
            except BrokenProcessPool as error:
                raise InputError("a job was killed; run the same command again to resume") from error
            finally:
                for job in multiprocessing.active_children() if futures else ():
                    job.kill()
                pool.shutdown(cancel_futures=True)

        return collect()


def _plan(feed: FolderFeed, files: list[Path], actions: list[Applied], progress: Progress) -> list[RadarRun]:
    places = in_scan_order(files, feed.reader, feed.journal, progress)
    assembling = [radar for radar, manifest in feed.journal.manifests().items() if manifest.waiting]
    radars = [*(place.radar for place in places), *assembling, *(action.radar for action in actions)]
    runs = {radar: RadarRun(radar, [], set(), []) for radar in radars}
    owners: dict[str, str] = {}
    for place in places:
        runs[place.radar].places.append(place)
        if place.radar and owners.setdefault(_stem(place.path), place.radar) != place.radar:
            runs[place.radar].contested.add(place.path)  # settled here, so that the order of jobs does not matter
    for action in actions:
        if not feed.journal.has_taken(action.id):
            runs[action.radar].actions.append(action)
    return list(runs.values())


def _replay_radar(feed: FolderFeed, run: RadarRun) -> Iterator[list[Event]]:
    actions = deque(run.actions)

    def act_before(next_scan: float) -> list[Event]:
        events = []
        while actions and _is_due(actions[0], feed.journal.manifest(run.radar).latest, next_scan):
            action = actions.popleft()
            events += feed.carry_out(Order(radar=run.radar, action=action.action, id=action.id, note=action.note))
        return events

    for (place, signature, arrival), following in zip_longest(_read_ahead(run.places), run.places[1:]):
        events = act_before(place.time)
        reading = arrival if isinstance(arrival, Rejected) else feed.reader.parse(arrival, place.radar)
        more_parts = following is not None and following.time == place.time
        contested = place.path in run.contested
        yield events + feed.take_file(place.path, signature, reading, more_parts=more_parts, contested=contested)
    yield feed.release(run.radar, END_OF_TIME) + act_before(0) if run.radar else []


def _read_ahead(places: list[ArchivePosition]) -> Iterator[tuple[ArchivePosition, str, Arrival | Rejected]]:
    """Each file with its signature and its bytes. The next is read and hashed while the caller works on this one."""

    def read(place: ArchivePosition) -> tuple[ArchivePosition, str, Arrival | Rejected]:
        return place, signature_of(place.path) or "", fetch(place.path, now())

    with ThreadPoolExecutor(1) as pool:
        reads = (pool.submit(read, place) for place in places)
        current = next(reads, None)
        while current:
            following = next(reads, None)
            yield current.result()
            current = following


def _is_due(action: Applied, latest: datetime | None, next_scan: float) -> bool:
    """Once the volume that it followed is done, or has turned out not to be in the archive."""
    if action.after is None or (latest and latest >= action.after):
        return True
    return next_scan > action.after.timestamp() + SAME_SCAN_SECONDS


def _stem(path: Path) -> str:
    return Path(formats.unpacked_name(safe_name(path.name))).stem.lower()


_steps: "multiprocessing.SimpleQueue[list[Event]]"


def _start_job(steps: "multiprocessing.SimpleQueue[list[Event]]", parent: int) -> None:
    global _steps
    _steps = steps
    follow(parent)


def _job(replay: Replay, run: RadarRun) -> None:
    for events in replay._in_turn([run]):
        _steps.put(events)
