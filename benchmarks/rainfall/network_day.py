"""Time and peak memory for 20 radars, over two hours and over a day. Each replays Feldberg's storms from its own place.

OMP_NUM_THREADS=1 python benchmarks/rainfall/network_day.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import h5py
import numpy as np
from common import DATA, command

RADARS, START = 20, datetime(2024, 5, 1)


def copy(source, target, radar, time):
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        file["where"].attrs.update(lat=47.0 + 1.5 * (radar // 5), lon=6.0 + 2.2 * (radar % 5))
        for group, prefix in ("what", ""), ("dataset1/what", "start"), ("dataset1/what", "end"):
            file[group].attrs[f"{prefix}date"] = np.bytes_(f"{time:%Y%m%d}")
            file[group].attrs[f"{prefix}time"] = np.bytes_(f"{time:%H%M%S}")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    command("clean", *(DATA / "network/germany").glob("fbg*"), "--out", folder / "cleaned", "--jobs", 1)
    sources = sorted((folder / "cleaned").iterdir())
    (folder / "in").mkdir()
    for first, last in (0, 24), (24, 288):
        for step, radar in np.ndindex(last - first, RADARS):
            time = START + timedelta(minutes=5 * (first + step), seconds=10 * radar)
            copy(sources[(first + step) % len(sources)], folder / f"in/{radar}-{first + step}.h5", radar, time)
        arguments = Path(sys.executable).with_name("radar-qc"), "rainfall", folder / "in", "--out", folder / "rain.nc"
        _, status, used = os.wait4(subprocess.Popen(arguments, stderr=subprocess.DEVNULL).pid, 0)
        assert not status
        print(f"{RADARS * last} volumes: {used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1024:.0f} MB")
