"""Writing a large buffer straight to the disk, since copying it into the page cache can cost more than cleaning it."""

import os
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_PAGE = 4096
_WORTHWHILE = 4 << 20  # bytes
_DIRECT = getattr(os, "O_DIRECT", 0)


def aligned(size: int) -> NDArray[np.uint8]:
    """Memory that `write` can send directly."""
    memory = np.empty(size + _PAGE, np.uint8)
    return memory[-memory.ctypes.data % _PAGE :][:size]


def write(file: BinaryIO, data: bytes | bytearray | memoryview) -> None:
    """Fill a new file. Whatever cannot go directly goes the usual way."""
    content, sent = np.frombuffer(data, np.uint8), 0
    if _DIRECT and len(content) >= _WORTHWHILE and content.ctypes.data % _PAGE == 0:
        import fcntl  # which Windows lacks

        flags = fcntl.fcntl(file, fcntl.F_GETFL)
        with suppress(OSError):  # not every file system can; a real fault recurs below
            fcntl.fcntl(file, fcntl.F_SETFL, flags | _DIRECT)
            sent = os.write(file.fileno(), content[: len(content) // _PAGE * _PAGE].data)
        fcntl.fcntl(file, fcntl.F_SETFL, flags)
    file.write(content[sent:].data)
