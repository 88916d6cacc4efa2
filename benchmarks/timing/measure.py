"""Timers, the floor, and a row of the table."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radar_qc import formats
from radar_qc._util import direct_io
from radar_qc._util.files import write_atomically

Job = Callable[[], object]
Rows = Iterator[list[str]]
RADAR_QC = Path(sys.executable).with_name("radar-qc")
_PATIENCE = 0.5  # seconds, after which a job is not repeated
# A process counts its parent's peak memory as its own, so a small one stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss / 1000)
sys.exit(status != 0)
"""


class Usage(NamedTuple):
    cpu: float  # seconds
    wall: float
    megabytes: float


def seconds(job: Job, timer: Callable[[], float] = time.process_time) -> float:
    """The least of up to ten runs. A job is run twice at least, unless it takes over a second."""
    times: list[float] = []
    while len(times) < 10 and sum(times) < _PATIENCE * (2 if len(times) == 1 else 1):
        started = timer()
        job()
        times.append(timer() - started)
    return min(times)


def ours(job: Job) -> float:
    job()  # may compile
    return seconds(job)


def process(*command: object) -> Usage:
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    said = subprocess.run(words, capture_output=True, text=True, check=False)
    assert not said.returncode, said.stderr
    return Usage(*map(float, said.stdout.split()[-3:]))


def clean(paths: list[Path], folder: Path, jobs: int = 1) -> Usage:
    return process(RADAR_QC, "clean", *paths, "--out", _cleared(folder / "out"), "--jobs", jobs)


def replay(paths: list[Path], folder: Path, jobs: int | None = 1) -> Usage:
    out, state = _cleared(folder / "out"), _cleared(folder / "state")
    return process(RADAR_QC, "replay", *paths, "--out", out, "--state", state, *(["--jobs", jobs] if jobs else []))


def _cleared(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def floor(source: Path | None, size: int, target: Path | None = None) -> float:
    """Reading and unpacking the source, filling so many bytes, and writing those to the target."""
    made = direct_io.aligned(size)

    def move() -> None:
        if source:
            formats.unpack(np.fromfile(source, np.uint8).data)
        made.fill(1)
        if target:
            write_atomically(target, made.data)

    return seconds(move)


def row(job: str, own: float, peers: dict[str, float], least: float) -> list[str]:
    """Times in seconds. The fastest peer is shown."""
    peer = min(peers, key=peers.__getitem__)
    return [job, figure(1000 * own), peer, figure(1000 * peers[peer]), figure(peers[peer] / own), figure(1000 * least)]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.095 else f"{value:.2f}"
