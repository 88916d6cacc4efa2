"""A service as seen from outside, by the operator's commands and the dashboard. It need not be running."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, timedelta

from radar_qc import formats
from radar_qc.cleaned import Cleaned
from radar_qc.errors import InputError
from radar_qc.state.site import SiteState
from radar_qc.volume import Volume
from radar_qc_streaming.core.manifest import Manifest, load_state, read_state
from radar_qc_streaming.core.messages import Applied, Blob, DeadLetter, Event, Notice, Order, Request, Result, now
from radar_qc_streaming.core.orders import stored_volume
from radar_qc_streaming.core.store import Store


class Deployment(ABC):
    """Any thread may call any method."""

    @property
    @abstractmethod
    def store(self) -> Store:
        """Where the states lie."""

    @abstractmethod
    def events(self, since: datetime, stop: threading.Event | None = None) -> Iterator[Event]:
        """Those published from `since` on, each radar's in order. With `stop`, new ones follow until it is set."""

    @abstractmethod
    def submit(self, request: Request) -> None:
        """Queue it, durably. The event that answers has the order's id, or the dead letter's in `resends`."""

    @abstractmethod
    def heads(self) -> dict[str, Manifest]:
        """By radar."""

    @abstractmethod
    def actions(self) -> list[Applied]:
        """Every action ever carried out, each radar's in order."""

    @abstractmethod
    def dead_letters(self) -> list[DeadLetter]:
        """Those kept that nothing has settled since."""

    @abstractmethod
    def read(self, blob: Blob) -> bytes:
        """What an event points at. Raises InputError if it is gone or altered."""

    def stand_in(self) -> bool:
        """Carry out the queued orders in place of a service that is stopped, if that can be done, and say so."""
        return False

    def ask(self, request: Request, wait_seconds: float) -> Event | None:
        """Submit a request and wait for its outcome. None if it is still queued."""
        since, stop = now() - timedelta(minutes=1), threading.Event()  # the workers' clocks may trail ours
        self.submit(request)
        timer = threading.Timer(0 if self.stand_in() else wait_seconds, stop.set)
        timer.start()
        try:
            return next((event for event in self.events(since, stop) if _answers(event, request)), None)
        finally:
            timer.cancel()

    def state(self, head: Manifest) -> SiteState:
        return load_state(self.store, head)[0]

    def state_used(self, result: Result) -> SiteState:
        """The state that a volume was cleaned with. Raises InputError once that is no longer kept."""
        return read_state(self.store, result.state and "/".join(result.state.split("/")[-4:]))

    def volume(self, result: Result) -> Volume:
        return stored_volume(result, self.read)

    def cleaned(self, result: Result) -> Cleaned:
        return formats.read_cleaned(self.read(result.output))


def another_try(letter: DeadLetter) -> Notice:
    """The request that sends a dead letter again."""
    if letter.input is None:
        raise InputError(f"{letter.name}: nothing could be kept of it; mend the file and deliver it again")
    return Notice(name=letter.name, input=letter.input, radar=letter.radar, resends=letter.id)


def _answers(event: Event, request: Request) -> bool:
    return event.id == request.id if isinstance(request, Order) else request.resends in getattr(event, "resends", ())


def unsettled(events: Iterator[Event]) -> list[DeadLetter]:
    letters, settled = {}, set[str]()
    for event in events:
        settled.update(getattr(event, "resends", ()))
        if isinstance(event, DeadLetter):
            letters[event.id] = event
    return sorted((letter for letter in letters.values() if letter.id not in settled), key=lambda one: one.published)
