"""Commits the worker's changes to a state folder and an output folder. The caller holds the state folder's lock."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from radar_qc.errors import InputError, UsageError
from radar_qc.settings import Config
from radar_qc.state import folder as state_folder
from radar_qc_streaming.core.inputs import Arrival, Parsed, Reader, Rejected
from radar_qc_streaming.core.manifest import Manifest, save_state
from radar_qc_streaming.core.messages import Blob, Event, Notice, Order, Result, id_of, now
from radar_qc_streaming.core.orders import carry_out
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.store import FolderStore, read_local
from radar_qc_streaming.core.worker import Change, Worker
from radar_qc_streaming.folder.journal import Journal, KnownFile
from radar_qc_streaming.folder.outbox import Outbox
from radar_qc_streaming.folder.writers import shape_of

log = logging.getLogger(__name__)


class FolderFeed:
    def __init__(self, state: Path, out: Path, config: Config, service: ServiceSettings) -> None:
        self.service = service
        self.store = FolderStore(state.resolve())
        self.journal = Journal(state)
        self.reader = Reader(config, self.store.folder / "crashes")
        self._outbox = Outbox(out.resolve(), self.journal, id_of(self.store.root)[:8])
        self.worker = Worker(self.reader, service, self.store, self._outbox.stage)

    def close(self) -> None:
        self.journal.close()

    def recover(self) -> None:
        """Finish what was committed, drop what was not, and take up states that other commands have saved."""
        self._outbox.moves.clear()
        _move(self.journal.moves())
        self._outbox.sweep()
        for radar in state_folder.radars(self.store.folder):
            self._adopt(self.journal.head(radar))
        needed = {key for head in self.journal.heads().values() for key in head.files}
        for key in self.store.listing("radars").keys() - needed:
            if key.count("/") == 3 or key.endswith(".next"):
                self.store.delete(key)

    def take_file(
        self,
        path: Path,
        signature: str,
        reading: Parsed | Rejected,
        *,
        more_parts: bool = False,
        contested: bool = False,
    ) -> list[Event]:
        arrival, earlier = reading.arrival, self.journal.file(path)
        if self.journal.has_taken(arrival.id):
            log.info("%s: the same file has been taken before", arrival.name)
            self.journal.set_file(path, KnownFile(signature, arrival.input, None))
            return []
        grown_from = earlier.output if earlier and _has_grown(earlier.input, arrival) else None
        self._outbox.replaces, self._outbox.contested = grown_from, contested
        try:
            change = self._take(reading, more_parts)
        finally:
            self._outbox.replaces, self._outbox.contested = None, False
        own = (event.name for event in change.events if isinstance(event, Result) and event.inputs == (arrival.input,))
        known = KnownFile(signature, arrival.input, next(own, None))

        def note_file() -> None:
            self.journal.set_file(path, known)
            if isinstance(reading, Parsed) and not reading.volume.partial:
                self.journal.add_shape(reading.radar, shape_of(reading.volume))

        return self._commit(change, note_file)

    def answer_requests(self, *, orders_only: bool = False) -> list[Event]:
        events = []
        for number, request in self.journal.requests():
            if isinstance(request, Order) or not orders_only:
                change = self._order(request) if isinstance(request, Order) else self._take(self._resent(request))
                events += self._commit(change, lambda: self.journal.remove_request(number))  # noqa: B023
        return events

    def carry_out(self, order: Order) -> list[Event]:
        return self._commit(self._order(order))

    def release(self, radar: str, moment: datetime) -> list[Event]:
        """Stop waiting for the parts that are overdue at `moment`."""
        head = self.journal.head(radar)
        overdue = self.worker.overdue(head, moment)
        return self._commit(self.worker.release(head, overdue)) if overdue else []

    def forget_old(self) -> None:
        before = time.time() - 3600 * self.service.keep_hours
        self.journal.forget_events(before)
        for key, written in self.store.listing("set-aside").items():
            if written < before:
                self.store.delete(key)

    def results(self, radar: str, start: datetime, end: datetime) -> list[Result]:
        return self.journal.results(radar, start, end)

    def read(self, blob: Blob) -> bytes:
        return read_local(blob)

    def _take(self, reading: Parsed | Rejected, more_parts: bool = False) -> Change:
        if isinstance(reading, Rejected):
            return self.worker.reject(reading)
        return self.worker.take(reading, self.journal.head(reading.radar), more_parts=more_parts)

    def _order(self, order: Order) -> Change:
        return carry_out(order, self.journal.head(order.radar), self.store, self, self.service.keep_states)

    def _resent(self, notice: Notice) -> Parsed | Rejected:
        arrival = Arrival.announced(notice, now())
        try:
            arrival.data = self.read(notice.input)
        except InputError as error:
            return Rejected(arrival, str(error), notice.radar)
        return self.reader.parse(arrival)

    def _adopt(self, head: Manifest) -> None:
        if head.holds(state_folder.path(self.store.folder, head.radar).read_bytes()):
            return
        try:
            state = state_folder.load(self.store.folder, head.radar)
        except InputError as error:
            if not head.states:
                raise UsageError(f"{error}; move it away to start this radar afresh") from error
            log.error("%s; using the journal's", error)
        else:
            head = replace(head, latest=head.latest or state.latest)
            self._commit(Change(save_state(self.store, head, state, {}, self.service.keep_states)))

    def _commit(self, change: Change, also: Callable[[], None] = lambda: None) -> list[Event]:
        moves, self._outbox.moves = self._outbox.moves, []
        head, before = change.head, change.head and self.journal.head(change.head.radar)
        if head and before and head.state_key != before.state_key:
            moves.append(self._stage_current_state(head))
        with self.journal.transaction():
            also()
            for event in change.events:
                self.journal.add_event(event)
                if isinstance(event, Result):
                    self.journal.add_output(event.name)
            if head and before:
                self.journal.set_head(head)
                self.journal.set_moves(head.radar, moves)
                for input_id in _finished_with(before, head):
                    self.journal.add_taken(input_id)
        _move(moves)
        for key in before.files - head.files if head and before else ():
            self.store.delete(key)
        return change.events

    def _stage_current_state(self, head: Manifest) -> tuple[Path, Path]:
        """A second name for the newest state, where `clean --state` and `groundmap` look for it."""
        current = state_folder.path(self.store.folder, head.radar)
        link = current.with_name(f"{head.sequence}.next")
        link.unlink(missing_ok=True)
        link.hardlink_to(self.store.folder / str(head.state_key))
        return link, current


def _finished_with(before: Manifest, after: Manifest) -> set[str]:
    """The ids of what has now been taken for good. A part that is still waiting may yet be set aside."""
    waited, waiting = ({part.id for part in head.waiting} for head in (before, after))
    return (set(after.seen) - set(before.seen) | waited & set(after.seen)) - waiting


def _has_grown(earlier: Blob | None, arrival: Arrival) -> bool:
    start = memoryview(arrival.data or b"")[: earlier.size if earlier else 0]
    return (
        earlier is not None
        and earlier.size < len(arrival.data or b"")
        and hashlib.sha256(start).hexdigest() == earlier.sha256
    )


def _move(moves: list[tuple[Path, Path]]) -> None:
    for source, target in moves:
        with suppress(FileNotFoundError):  # it has been moved already
            source.replace(target)
