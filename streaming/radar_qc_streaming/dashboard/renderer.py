"""A process for all work on volumes, so that the page can neither hold up cleaning nor crash it."""

import asyncio
import multiprocessing
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from radar_qc.errors import InputError, UsageError
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.store import Unavailable
from radar_qc_streaming.dashboard.budget import BURST_SECONDS, CpuBudget

# The share of the budget that less urgent methods leave untouched, so that a view can always open.
RESERVES = {"thumbnail": 0.8, "explanation": 0.4}
RECHECK_SECONDS = 0.1
PATIENCE_SECONDS = 600


class Renderer:
    """Calls the methods of `Pictures`, one at a time. The process starts on demand, and again if it has died."""

    def __init__(self, service: ServiceSettings, has_backlog: Callable[[], bool]) -> None:
        self._service, self._has_backlog = service, has_backlog
        self._budget = CpuBudget()
        self._process: BaseProcess | None = None
        self._queues: dict[float, asyncio.Lock] = defaultdict(asyncio.Lock)  # by reserve
        self._turn = asyncio.Lock()
        self._starting = threading.Lock()

    async def ask(self, method: str, *arguments: object) -> bytes:
        reserve = RESERVES.get(method, 0) * BURST_SECONDS
        async with self._queues[reserve]:
            while self._has_backlog() and self._budget.balance < reserve:
                await asyncio.sleep(RECHECK_SECONDS)
            async with self._turn:
                answer, cpu_seconds = await asyncio.to_thread(self._call, method, arguments)
            if self._has_backlog():
                self._budget.spend(cpu_seconds)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def start(self) -> None:
        with self._starting:
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._pipe, far_end = context.Pipe()
                with far_end:
                    self._process = context.Process(target=_render, args=(self._service, far_end), daemon=True)
                    self._process.start()

    def close(self) -> None:
        with self._starting:
            if self._process:
                self._process.kill()
                self._process.join()

    def _call(self, method: str, arguments: tuple[object, ...]) -> tuple[bytes | Exception, float]:
        self.start()
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(PATIENCE_SECONDS):
                raise TimeoutError
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise Unavailable("drawing was interrupted; try again") from error


def _render(service: ServiceSettings, pipe: Connection) -> None:
    """Ends when the pipe does, so it never outlives the service."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from radar_qc.cli.process import quick_start, reuse_memory

    reuse_memory()
    with quick_start():
        from radar_qc_streaming.core.inputs import cause_of
        from radar_qc_streaming.core.logs import start_logging
        from radar_qc_streaming.dashboard.pictures import Pictures

    start_logging(service.log_format)
    pictures = Pictures(service)
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = pipe.recv()
            started = time.process_time()
            try:
                answer = getattr(pictures, method)(*arguments)
            except (InputError, UsageError, Unavailable) as error:
                answer = error
            except Exception as error:
                answer = Unavailable(cause_of(error))
            pipe.send((answer, time.process_time() - started))
