"""A process of low priority for all work on volumes, so that the page can neither slow cleaning nor crash it."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from radar_qc.errors import InputError, UsageError
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.store import Unavailable

NICENESS = 15  # which Linux gives 3.4% of a core that cleaning also wants
# Even on another core, drawing competes for memory. So while volumes wait, the painter rests after each call.
REST_FACTOR, LEAST_REST, MOST_REST = 9, 0.2, 1.5  # times the call's length; seconds
PATIENCE_SECONDS = 600


class Renderer:
    """Calls the methods of `Pictures`, one at a time. The process starts on demand, and again if it has died."""

    def __init__(self, service: ServiceSettings, is_cleaning: Callable[[], bool]) -> None:
        self._service, self._is_cleaning = service, is_cleaning
        self._rested = 0.0
        self._process: BaseProcess | None = None
        self._turn, self._starting = asyncio.Lock(), threading.Lock()

    async def ask(self, method: str, *arguments: object) -> bytes:
        async with self._turn:
            if self._is_cleaning():
                await asyncio.sleep(self._rested - time.monotonic())
            started = time.monotonic()
            try:
                return await asyncio.to_thread(self._call, method, arguments)
            finally:
                ended = time.monotonic()
                self._rested = ended + min(max(REST_FACTOR * (ended - started), LEAST_REST), MOST_REST)

    def start(self) -> None:
        with self._starting:
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._pipe, far_end = context.Pipe()
                with far_end:
                    self._process = context.Process(target=_paint, args=(self._service, far_end), daemon=True)
                    self._process.start()

    def close(self) -> None:
        with self._starting:
            if self._process:
                self._process.kill()
                self._process.join()

    def _call(self, method: str, arguments: tuple[object, ...]) -> bytes:
        self.start()
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(PATIENCE_SECONDS):
                raise TimeoutError
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise Unavailable("drawing was interrupted; try again") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def _paint(service: ServiceSettings, pipe: Connection) -> None:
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
    os.nice(NICENESS)
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = pipe.recv()
            try:
                answer = getattr(pictures, method)(*arguments)
            except (InputError, UsageError, Unavailable) as error:
                answer = error
            except Exception as error:
                answer = Unavailable(cause_of(error))
            pipe.send(answer)
