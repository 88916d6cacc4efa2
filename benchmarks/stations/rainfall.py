"""CPU time of `radar-qc rainfall` on a real series, and a check that pysteps imports what it writes.

OMP_NUM_THREADS=1 python benchmarks/stations/rainfall.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from cases import STATIONS
from pysteps.io.importers import import_odim_hdf5

SERIES = STATIONS.parent / "radar/originals/series-helchteren"


def cpu_seconds(*arguments):
    before = os.times()
    subprocess.run([Path(sys.executable).with_name("radar-qc"), *arguments], check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    cpu_seconds("clean", *SERIES.iterdir(), "--out", folder / "cleaned")
    volumes = sorted((folder / "cleaned").iterdir())
    one = cpu_seconds("rainfall", volumes[0], "--out", folder / "one.nc")
    every = cpu_seconds("rainfall", *volumes, "--out", folder / "all.nc")
    print(f"One volume: {one:.1f} s; each further one: {(every - one) / (len(volumes) - 1):.2f} s")

    cpu_seconds("rainfall", *volumes, "--format", "odim", "--out", folder / "odim")
    ours = xr.load_dataset(folder / "all.nc")
    expected = {"RATE": (ours.rain_rate[0], ours.quality[0]), "ACRR": (ours.accumulation, ours.coverage)}
    for quantity, layers in expected.items():
        *imported, about = import_odim_hdf5(min((folder / "odim").glob(f"{quantity}*")), qty=quantity)
        np.testing.assert_allclose(imported, layers, rtol=1e-6)
        np.testing.assert_allclose(about["x1"] + about["xpixelsize"] / 2, ours.x[0], atol=0.01)
        print(f"pysteps imports {quantity} in {about['unit']} and QIND, equal to the NetCDF file's")
