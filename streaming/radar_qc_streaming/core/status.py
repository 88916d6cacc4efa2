"""How a running service is doing, for whoever watches it from another thread."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from radar_qc_streaming.core.messages import Event

log = logging.getLogger(__name__)
Observer = Callable[[Event], None]
IDLE_SECONDS = 0.05
RETRY_SECONDS = 1
STUCK_SECONDS = 600  # no volume takes this long


@dataclass
class Status:
    observers: list[Observer] = field(default_factory=list)  # called after each commit, in the worker's thread
    stop: threading.Event = field(default_factory=threading.Event)  # set it to end after the volume in hand
    backlog: dict[str, int] = field(default_factory=dict)  # inputs waiting, by radar; "" where that is not yet known
    parts: dict[str, int] = field(default_factory=dict)  # files that wait for the rest of their volume, by radar
    lag: dict[int, int] = field(default_factory=dict)  # Kafka: records waiting in each of this worker's partitions
    problem: str | None = "starting"  # why volumes cannot be cleaned just now
    stall_seconds: float = STUCK_SECONDS
    waiting_since: float | None = None  # on the monotonic clock: since when some work has waited with no progress
    _last_heartbeat: float = field(default_factory=time.monotonic)

    @property
    def alive(self) -> bool:
        """The loop is turning, if only to wait for a broker or a disk."""
        return time.monotonic() - self._last_heartbeat < STUCK_SECONDS

    @property
    def healthy(self) -> bool:
        """Alive, and getting on with whatever work waits."""
        since = self.waiting_since
        return self.alive and (since is None or time.monotonic() - since < self.stall_seconds)

    @property
    def ready(self) -> bool:
        return self.healthy and self.problem is None and not self.stop.is_set()

    def heartbeat(self) -> None:
        self._last_heartbeat = time.monotonic()

    def report(self, problem: str | None) -> None:
        """Say what is in the way, or that nothing is. Only a change is logged."""
        if problem != self.problem:
            log.log(logging.WARNING if problem else logging.INFO, f"waiting: {problem}" if problem else "ready")
        self.problem = problem

    def announce(self, events: Iterable[Event]) -> None:
        for event in events:
            for observer in self.observers:
                try:
                    observer(event)
                except Exception:
                    log.exception("an observer failed")

    def stop_on_signals(self) -> None:
        """The first SIGTERM or Ctrl-C lets the volume in hand finish; the second does not."""

        def request_stop(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            threading.Thread(target=self.stop.set).start()  # the interrupted code may hold the event's lock

        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, request_stop)
