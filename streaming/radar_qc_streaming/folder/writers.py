"""Telling a finished file from one whose writer has only paused."""

import fcntl
import os
import signal
import sys
from functools import cache
from pathlib import Path

import numpy as np

from radar_qc.volume import Sweep, Volume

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


def shape_of(volume: Volume) -> str:
    """What a cut would change: the number of sweeps, and how far the last one got."""
    last = volume.sweeps[-1]
    return f"{len(volume.sweeps)} sweeps, {'a full turn' if is_full_turn(last) else len(last.azimuth)}"


def is_full_turn(sweep: Sweep) -> bool:
    """Whether there is no gap beside the ray that was written last."""
    if len(sweep.azimuth) < 3:
        return False
    around = np.sort((sweep.azimuth - sweep.azimuth[-1]) % 360)
    gaps = np.diff(around, append=360)
    return bool(max(gaps[0], gaps[-1]) < 1.75 * np.median(gaps))


@cache
def _is_on_network(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    return any(line.split()[2] == number and line.split(" - ")[1].startswith(NETWORK_FILE_SYSTEMS) for line in mounts)
