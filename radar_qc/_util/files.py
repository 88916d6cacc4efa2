"""Writing a file so that nobody ever sees half of it."""

import os
import threading
from pathlib import Path

from radar_qc._util import direct_io

Bytes = bytes | bytearray | memoryview


def write_atomically(path: Path, data: Bytes, *, durable: bool = False) -> None:
    """Write under a hidden name, then rename. With `durable`, the file also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".radar-qc-{os.getpid()}-{threading.get_native_id()}.part")
    try:
        with draft.open("wb") as file:
            direct_io.write(file, data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable and os.name == "posix":  # Windows cannot open a folder
        sync(path.parent)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
