"""The folder that holds what has been learned about each radar. Anyone may read it; one process at a time writes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radar_qc._util.files import write_atomically
from radar_qc.errors import InputError, UsageError
from radar_qc.settings import RADAR_ID
from radar_qc.state.site import SiteState


class FolderInUse(UsageError):
    """Another process holds the state folder."""


def path(folder: Path, radar: str) -> Path:
    if not RADAR_ID.fullmatch(radar):
        raise UsageError(f"{radar!r} is not a radar's name")
    return folder / "radars" / radar / "current.state"


def radars(folder: Path) -> list[str]:
    return sorted(file.parent.name for file in folder.glob("radars/*/current.state"))


def load(folder: Path, radar: str) -> SiteState:
    """The radar's state, or a new radar's if the folder has none."""
    file = path(folder, radar)
    try:
        return SiteState.from_bytes(file.read_bytes())
    except FileNotFoundError:
        return SiteState()
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def save(folder: Path, radar: str, state: SiteState) -> None:
    """Replace the radar's state. A service takes it up when it next starts."""
    with locked(folder):
        write_atomically(path(folder, radar), state.to_bytes(), durable=True)


@contextmanager
def locked(folder: Path, wait_seconds: float = 3) -> Iterator[None]:
    """Hold the folder. The system lets go of it when the process ends, however it ends."""
    import fcntl  # here, since reading a state must work where there is none

    folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + wait_seconds
    with (folder / "lock").open("a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise FolderInUse(f"{folder}: another service or replay is using this state folder") from None
                time.sleep(0.05)
        yield
