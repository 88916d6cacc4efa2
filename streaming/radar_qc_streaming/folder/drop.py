"""Noticing new files in a folder, at a cost that does not grow with the files already there."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import watchfiles

from radar_qc_streaming.folder.spool import Spool
from radar_qc_streaming.folder.writers import signature_of

log = logging.getLogger(__name__)
UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", "~")
RESCAN_SECONDS = 2  # a network share sends no word of its changes
RESCAN_SHARE = 0.002  # of the time, at most: a full folder is rescanned less often


@dataclass
class Sighting:
    path: Path
    signature: str
    since: float  # when it was first seen like this, in seconds since 1970
    due: float  # when to look at it next

    @property
    def modified(self) -> float:
        return int(self.signature.split()[1]) / 1e9


def is_input_name(name: str) -> bool:
    return not name.startswith(".") and not name.lower().endswith(UNFINISHED)


def files_in(folder: Path, leave_out: Collection[Path] = ()) -> Iterator[Path]:
    """Those at any depth that are neither hidden nor named as unfinished."""
    visited = set(leave_out)
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited and parent != str(folder):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(is_input_name, folders))
        yield from (Path(parent, name) for name in names if is_input_name(name))


class DropFolder:
    def __init__(
        self,
        folder: Path,
        settle_seconds: float,
        is_known: Callable[[Path, str], bool],
        leave_out: Collection[Path],
        spool: Spool,
    ) -> None:
        self.folder = folder
        self.sightings: dict[Path, Sighting] = {}
        self._settle, self._is_known, self._spool = settle_seconds, is_known, spool
        self._has_scanned = False  # what the first scan finds has lain there for a while, and is not copied
        self._leave_out = [other for other in leave_out if not folder.is_relative_to(other)]
        self._changes: queue.SimpleQueue[Path] = queue.SimpleQueue()
        self._next_scan = 0.0
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="drop-folder", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()

    def settled(self) -> list[Sighting]:
        """Hand over the files that have stopped changing. Those that came together go together, to be sorted."""
        if time.monotonic() >= self._next_scan:
            self._rescan()
        for path in {self._changes.get() for _ in range(self._changes.qsize())}:
            self.look_at(path)
        moment = time.time()
        for path in [path for path, sighting in self.sightings.items() if sighting.due <= moment]:
            self.look_at(path, moment)
        due = [sighting for sighting in self.sightings.values() if sighting.due <= moment]
        batch_end = min((sighting.since for sighting in due), default=0) + self._settle
        if any(moment - self._settle < other.since <= batch_end for other in self.sightings.values()):
            return []
        return [self.sightings.pop(sighting.path) for sighting in due]

    def look_at(self, path: Path, moment: float | None = None) -> None:
        signature = signature_of(path)
        sighting = self.sightings.get(path)
        if signature is None or self._is_known(path, signature) or not path.is_file():
            self.sightings.pop(path, None)
            if signature is None:
                self._spool.notice([path])
        elif sighting is None or sighting.signature != signature:
            self._spool.notice([path], copy=self._has_scanned)
            since = moment or time.time()
            self.sightings[path] = Sighting(path, signature, since, since + self._settle)

    def _rescan(self) -> None:
        started = time.time()
        for path in files_in(self.folder, self._leave_out):
            self.look_at(path, started)  # all at one moment, so that a backlog is sorted as a whole
        self._has_scanned = True
        self._next_scan = time.monotonic() + max(RESCAN_SECONDS, (time.time() - started) / RESCAN_SHARE)

    def _is_wanted(self, _: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        inside = all(is_input_name(part) for part in path.relative_to(self.folder).parts)
        return inside and path != self.folder and not any(path.is_relative_to(other) for other in self._leave_out)

    def _watch(self) -> None:
        while not self._closed.is_set():
            try:
                for index, changes in enumerate(self._notifications()):
                    if index == 0:
                        self._next_scan = 0  # for what came before the watch was set
                    self._take_note(changes)
            except Exception as error:
                log.warning("%s: %s; relying on rescans for a minute", self.folder, error)
                self._closed.wait(60)

    def _take_note(self, changes: set[tuple[watchfiles.Change, str]]) -> None:
        """On the watcher's thread, so that a file is copied at once, however busy the service is."""
        added = {Path(name) for change, name in changes if change == watchfiles.Change.added}
        paths = added | {Path(name) for _, name in changes if not os.path.isdir(name)}  # noqa: PTH112
        files = set(self._spool.still_open())
        for path in paths:
            files.update(files_in(path, self._leave_out) if os.path.isdir(path) else [path])  # noqa: PTH112
        self._spool.notice_added(added)
        self._spool.notice(files)
        for file in files:
            self._changes.put(file)

    def _notifications(self) -> Iterator[set[tuple[watchfiles.Change, str]]]:
        return watchfiles.watch(
            self.folder,
            watch_filter=self._is_wanted,
            debounce=200,
            stop_event=self._closed,
            rust_timeout=250,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
