"""Telling a finished file from one whose writer has only paused."""

import fcntl
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from radar_qc_streaming.core.endings import OPEN_ENDED_FORMATS, Ending
from radar_qc_streaming.core.inputs import Parsed
from radar_qc_streaming.core.settings import ServiceSettings

COMPRESSED = (b"\x1f\x8b", b"BZh")  # these mark their own end
NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb")  # they refuse a lease whether or not anyone writes


def signature_of(path: Path) -> str | None:
    """Changes whenever the file does. None if it is gone."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. It tells only the file's owner, or a process with CAP_LEASE."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            if _is_on_network(os.fstat(file.fileno()).st_dev):
                return False
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a writer's arrival would otherwise end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def was_put_in_place(path: Path) -> bool:
    """Whether it was renamed, or given its times, after the last write: that is how a finished file is delivered."""
    with suppress(OSError):
        facts = path.stat()
        return sys.platform == "linux" and facts.st_ctime_ns > facts.st_mtime_ns and not _is_on_network(facts.st_dev)
    return False


def doubt_about(
    path: Path, reading: Parsed, recent: Sequence[Ending], service: ServiceSettings, *, grew: bool, is_followed: bool
) -> tuple[str, float]:
    """Why a file may not be finished, and for how many seconds it must lie unchanged.

    `grew` says that its writer has paused before, and `is_followed` that a later file of the radar is there.
    """
    volume = reading.volume
    patience = service.patience_seconds
    if volume.partial:
        return "it is cut short", patience
    if volume.format not in OPEN_ENDED_FORMATS or (reading.arrival.data or b"").startswith(COMPRESSED):
        return "", 0
    ending = Ending.of(volume)
    others = [other for other in recent if not ending.continues(other)]
    alike = sum(ending.matches(other, by_a_ray=True) for other in others)
    is_short = any(ending.is_short_of(other, by_a_ray=True) for other in others)
    if not is_short and (alike > 1 or (is_followed and (alike or ending.full_turn))):
        return "", 0
    came_at_once = not (is_short or grew) and ending.sweeps > 1 and ending.full_turn
    if came_at_once and was_put_in_place(path):
        return "", 0
    if alike > (1 if is_short else 0):  # once may have been a writer that died
        return "not all of this radar's volumes are known to end here", patience
    doubt = "it ends where no volume of this radar has ended" if others else "it is this radar's first volume"
    return doubt, patience if is_followed or came_at_once else max(patience, service.part_wait_seconds)


@cache
def _is_on_network(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    return any(line.split()[2] == number and line.split(" - ")[1].startswith(NETWORK_FILE_SYSTEMS) for line in mounts)
