"""Remembers the input that crashed or hung the process, so that it cannot do so at every restart."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from radar_qc_streaming.core.status import STUCK_SECONDS
from radar_qc_streaming.core.store import Unavailable

REMEMBERED_SECONDS = 3600
MAX_KILLS = 5  # in a row on one input, after which it is taken to be the cause: it may use up the memory


@contextmanager
def crash_guard(note: Path) -> Iterator[None]:
    """Raise RuntimeError in place of work that lately ended the process.

    Each try adds an empty line to the note, and a crash adds its traceback. A kill from outside adds nothing more.
    """
    try:
        note.parent.mkdir(parents=True, exist_ok=True)
        is_recent = note.exists() and time.time() - note.stat().st_mtime < REMEMBERED_SECONDS
        crashed = is_recent and note.stat().st_size >= MAX_KILLS
        file = note.open("ab" if is_recent else "wb", buffering=0)
    except OSError as error:
        raise Unavailable(str(error)) from error
    with file:
        if crashed:
            raise RuntimeError(f"it crashed or hung the process; any traceback is in {note}")
        with suppress(OSError):  # a full disk is reported where it matters
            file.write(b"\n")
        faulthandler.enable(file)
        faulthandler.dump_traceback_later(STUCK_SECONDS / 2, exit=True, file=file)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.enable(2)
            note.unlink(missing_ok=True)
