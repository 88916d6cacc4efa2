"""Remembers the input that crashed or hung the process, so that it cannot do so at every restart."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radar_qc_streaming.core.status import STUCK_SECONDS
from radar_qc_streaming.core.store import Unavailable

REMEMBERED_SECONDS = 3600


@contextmanager
def crash_guard(note: Path) -> Iterator[None]:
    """Raise RuntimeError in place of work that lately ended the process. A kill from outside leaves the note empty."""
    try:
        note.parent.mkdir(parents=True, exist_ok=True)
        crashed = note.exists() and note.stat().st_size and time.time() - note.stat().st_mtime < REMEMBERED_SECONDS
        file = note.open("a" if crashed else "w")
    except OSError as error:
        raise Unavailable(str(error)) from error
    with file:
        if crashed:
            raise RuntimeError(f"it crashed or hung the process; the traceback is in {note}")
        faulthandler.enable(file)
        faulthandler.dump_traceback_later(STUCK_SECONDS / 2, exit=True, file=file)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.enable(2)
            note.unlink(missing_ok=True)
